//! The commands that people and scripts run. They reach a session only through `client`, and a terminal
//! only through `show`.

mod answer;
mod approve;
mod arguments;
mod attach;
mod choice;
mod completions;
mod doctor;
mod events;
pub mod failure;
mod help;
mod init;
mod input;
mod interrupt;
mod layer;
mod mcp;
mod models;
mod one_word;
mod output;
pub mod past;
mod pins;
mod ps;
mod recap;
mod replay;
mod review;
mod run;
mod search;
mod server;
mod session;
mod setup;
mod transfer;
mod tree;
mod trust;
mod usage;
pub mod workspace;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use arguments::{Arguments, Command, ServerCommand};
use clap::{CommandFactory, FromArgMatches};
use failure::{Exit, Failure};
use sidekeep_host::Folders;
use workspace::Workspace;

use crate::show::{Line, style};
use crate::{acp, lsp, rpc};

pub fn main() -> ExitCode {
    let matches = help::grouped(Arguments::command()).try_get_matches();
    match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => execute(arguments).unwrap_or_else(|failure| failure.report().into()),
        Err(error) => report_parse_error(&error).into(),
    }
}

fn execute(Arguments { workspace: folder, command }: Arguments) -> Result<ExitCode, Failure> {
    let workspace = || Workspace::find(folder.as_deref());
    let command = match command {
        Some(command) => command,
        None if io::stdin().is_terminal() => Command::Attach(arguments::Attach::default()),
        // A script that names no command has made a slip, and its input must not become prompts.
        None => {
            output::remark(Line::default(), &help::grouped(Arguments::command()).render_help().to_string());
            return Ok(Exit::Usage.into());
        }
    };
    let exit = match command {
        Command::Lsp { .. } => return block_on(async { Ok(lsp::serve(folder.clone()).await) }),
        Command::Acp if folder.is_some() => {
            Err(Failure::usage("acp takes no --workspace: each session names its own"))
        }
        Command::Acp => return block_on(async { Ok(acp::serve(Folders::from_environment()?).await) }),
        Command::Rpc => return block_on(async { Ok(rpc::serve(workspace()?.target).await) }),
        Command::Run(options) => block_on(run::run(&workspace()?, options)),
        Command::Resume(options) => block_on(run::resume(&workspace()?, options)),
        Command::Attach(options) => block_on(attach::attach(&workspace()?, options)),
        Command::Approve(options) => block_on(approve::approve(&workspace()?, options)),
        Command::Answer(options) => block_on(answer::answer(&workspace()?, options)),
        Command::Interrupt(session) => block_on(interrupt::interrupt(&workspace()?, session)),
        Command::Ps { all, format } => block_on(ps::list(&workspace()?, all, format)),
        Command::Recap(options) => block_on(recap::recap(&workspace()?, options)),
        Command::Tree(options) => block_on(tree::tree(&workspace()?, options)),
        Command::Handover(options) => block_on(tree::handover(&workspace()?, options)),
        Command::Succeed(options) => block_on(tree::succeed(&workspace()?, options)),
        Command::Events(command) => block_on(events::execute(&workspace()?, command)),
        Command::Diff(options) => block_on(past::diff::diff(&workspace()?, options)),
        Command::Review(session) => block_on(review::review(&workspace()?, session)),
        Command::Context(options) => block_on(past::context::context(&workspace()?, options)),
        Command::State { at, format } => block_on(past::state::state(&workspace()?, at, format)),
        Command::Revert(options) => block_on(past::revert::revert(&workspace()?, options)),
        Command::Fork(options) => block_on(past::fork::fork(&workspace()?, options)),
        Command::Checkpoint(command) => block_on(past::checkpoint::execute(&workspace()?, command)),
        Command::Compact(options) => block_on(run::compact(&workspace()?, options)),
        Command::Pin { text, session, format } => block_on(pins::pin(&workspace()?, text, session, format)),
        Command::Unpin { pin, session, format } => block_on(pins::unpin(&workspace()?, pin, session, format)),
        Command::Server(ServerCommand::Start { foreground: true, format }) => {
            server::serve(&workspace()?, format)
        }
        Command::Server(ServerCommand::Start { format, .. }) => {
            block_on(server::start(&workspace()?, format))
        }
        Command::Server(ServerCommand::Stop) => block_on(server::stop(&workspace()?)),
        Command::Server(ServerCommand::Status(format)) => block_on(server::status(&workspace()?, format)),
        Command::Session(command) => block_on(session::execute(&workspace()?, command)),
        Command::Replay(options) => replay::replay(options),
        Command::Doctor(format) => block_on(doctor::doctor(&workspace()?, format)),
        Command::Usage(options) => block_on(usage::usage(&workspace()?, options)),
        Command::Models(format) => block_on(models::models(&workspace()?, format)),
        Command::Mcp(command) => block_on(mcp::execute(&workspace()?, command)),
        Command::Completions { shell } => completions::completions(shell),
        Command::Init => init::init(),
        Command::Trust(options) => trust::trust(&workspace()?, options),
        Command::Layer(options) => layer::layer(&workspace()?, options),
        Command::Setup(options) => setup::setup(options),
    };
    exit.map(ExitCode::from)
}

fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of stdin may never return.
    runtime.shutdown_background();
    result
}

/// clap reports `--help` and `--version` as errors too, so they are printed here.
fn report_parse_error(error: &clap::Error) -> Exit {
    let text = error.render().to_string();
    // Only errors quote the arguments, which may hold anything.
    match text.strip_prefix("error: ") {
        Some(message) => output::remark(Line::of(style::BAD.bold(), "error: "), message),
        None => drop(error.print()),
    }
    if error.use_stderr() { Exit::Usage } else { Exit::Done }
}
