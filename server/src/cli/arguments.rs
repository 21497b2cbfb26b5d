//! The command line. The comments here are its help.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use sidekeep_protocol::facts::Effort;

use super::past::{checkpoint, context, diff, fork, points, revert};
use super::{events, recap, tree};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 usage or config, 3 needs approval, 4 left a subsession blocked,\n\
     130 interrupted.";

/// A coding agent whose work outlives the editor
#[derive(Parser)]
#[command(name = "sidekeep", bin_name = "sidekeep", version)]
#[command(after_help = "`sidekeep` alone opens the conversation. `sidekeep run \"TASK\"` does one task.")]
pub struct Arguments {
    /// The project's folder [default: found from the current folder]
    #[arg(long, global = true, value_name = "DIR", display_order = 100)]
    pub workspace: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Talk with the agent; its work goes on when you leave
    Attach(Attach),
    /// Do one task: the answer goes to stdout, progress to stderr
    #[command(after_help = EXIT_CODES)]
    Run(Run),
    /// Continue an interrupted turn, and follow it as `run` does
    #[command(after_help = EXIT_CODES)]
    Resume(TurnWithoutPrompt),
    /// Allow or refuse what a session waits to do
    Approve(Approve),
    /// Show the question that a session waits on, or answer it
    Answer(Answer),
    /// End a session's turn, and the prompts queued behind it
    Interrupt(Session),
    /// List the workspace's service and sessions
    Ps {
        /// List every workspace
        #[arg(long, short)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Say in a line where a session stands
    Recap(recap::Recap),
    /// Show a session's subsessions, and those that are blocked
    Tree(tree::Tree),
    /// Print a note on a subsession's work, ready to paste
    Handover(tree::Handover),
    /// Start a successor to a blocked, failed or retired subsession
    Succeed(tree::Succeed),
    /// Follow, search or explain what happened in a session
    #[command(subcommand)]
    Events(events::Command),
    /// Show what the agent changed
    Diff(diff::Diff),
    /// Keep, reject or comment on the agent's changes, a hunk at a time
    Review(Session),
    /// Show what the model saw
    Context(context::Context),
    /// Show where the tokens and the money went
    Usage(super::usage::Usage),
    /// Show where a session stands, or stood
    State {
        #[command(flatten)]
        at: points::At,
        #[command(flatten)]
        format: Format,
    },
    /// Take the conversation and the files back to an earlier point
    Revert(revert::Revert),
    /// Copy a session, from any point, and print the copy's id
    Fork(fork::Fork),
    /// Mark points to go back to, and list them
    #[command(subcommand)]
    Checkpoint(checkpoint::Command),
    /// Make room in the model's window now
    Compact(TurnWithoutPrompt),
    /// Keep a constraint before the model for the whole session
    Pin {
        /// The constraint [default: list the pins]
        text: Vec<String>,
        #[command(flatten)]
        session: Session,
        #[command(flatten)]
        format: Format,
    },
    /// Drop a pinned constraint
    Unpin {
        /// Its number in the list, or its text
        #[arg(required = true)]
        pin: Vec<String>,
        #[command(flatten)]
        session: Session,
        #[command(flatten)]
        format: Format,
    },
    /// List, rename, archive, delete or move sessions
    #[command(subcommand)]
    Session(super::session::Command),
    /// Check that an exported session is still decided the same way
    #[command(after_help = super::replay::EXIT_CODES)]
    Replay(super::replay::Replay),
    /// Start, stop or inspect the workspace's service
    #[command(subcommand)]
    Server(ServerCommand),
    /// Check everything that work depends on, and say how to mend it
    #[command(after_help = "It changes nothing and spends no tokens. It exits 1 only for what stops work.")]
    Doctor(Format),
    /// List the models of the providers that are set up
    Models(Format),
    /// List MCP servers, or log in to one
    #[command(subcommand)]
    Mcp(super::mcp::Command),
    /// Write a commented config file, unless you have one
    Init,
    /// Let this workspace's own files do what they ask for
    Trust(super::trust::Options),
    /// List or clear what commands have written under your home folder
    Layer(super::layer::Options),
    /// Set up a model, Neovim, Helix or VS Code; it is safe to repeat
    Setup(crate::cli::setup::Setup),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Serve an editor: LSP on stdin and stdout
    Lsp {
        /// Accepted because editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Serve Zed, JetBrains or Emacs: the Agent Client Protocol on stdin and stdout
    Acp,
    /// Serve a script: one JSON-RPC message a line on stdin and stdout
    Rpc,
}

#[derive(Args, Default)]
pub struct Session {
    /// The session's id, or the start of it [default: the latest]
    #[arg(long = "session", id = "session", value_name = "ID")]
    pub prefix: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Default)]
pub struct Attach {
    #[command(flatten)]
    pub session: Session,
    /// Begin a new session
    #[arg(long, conflicts_with = "session")]
    pub new: bool,
    /// The session's model, from your next prompt on
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
}

#[derive(Args)]
pub struct Run {
    /// The task, or - to read it from stdin. What is piped in is attached; a last - waits for it
    #[arg(required = true)]
    pub text: Vec<String>,
    /// Read nothing from stdin
    #[arg(long)]
    pub no_stdin: bool,
    /// Go on in this session, and not in a new one
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Go on in the latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    pub latest: bool,
    /// The session's model, from this turn on
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// How hard the model thinks, from now on
    #[arg(long, value_name = "LEVEL", value_parser = efforts())]
    pub effort: Option<String>,
    /// Put the session in plan mode, where the agent can change nothing
    #[arg(long)]
    pub plan: bool,
    /// End the session's plan mode
    #[arg(long, conflicts_with = "plan")]
    pub no_plan: bool,
    /// Attach a picture; repeat it for more
    #[arg(long, value_name = "PATH")]
    pub image: Vec<PathBuf>,
    #[command(flatten)]
    pub following: Following,
    /// Allow whatever would need approval; what the settings deny stays denied
    #[arg(long, short, conflicts_with = "on_approval")]
    pub yes: bool,
    /// Succeed only once this command exits 0; the model gets each failure to mend
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// Interrupt the turn after this long, such as 90s or 30m
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    pub timeout: Option<Duration>,
    /// What a call that needs approval does [default: ask on a terminal, else exit 3]
    #[arg(long, value_name = "WHAT")]
    pub on_approval: Option<WhenAsked>,
}

// A turn that needs no prompt.
#[derive(Args)]
pub struct TurnWithoutPrompt {
    #[command(flatten)]
    pub session: Session,
    #[command(flatten)]
    pub following: Following,
}

#[derive(Args, Clone, Copy)]
pub struct Following {
    /// Print the session's id and leave the turn running
    #[arg(long, short)]
    pub detach: bool,
    /// Print events as JSON Lines
    #[arg(long)]
    pub json: bool,
    /// End with one line of JSON: the answer, outcome, changed files and cost
    #[arg(long, conflicts_with = "detach")]
    pub summary: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum WhenAsked {
    /// Stay until some client answers
    Wait,
    /// Refuse the call, and let the model go on
    Deny,
}

#[derive(Args)]
pub struct Approve {
    /// The approval's id [default: the one that waits]
    pub approval: Option<String>,
    #[command(flatten)]
    pub session: Session,
    /// Also allow it from now on, as the question says
    #[arg(long, conflicts_with = "deny")]
    pub always: bool,
    /// Also allow it for the rest of the session, and save no rule
    #[arg(long, conflicts_with_all = ["always", "deny"])]
    pub for_session: bool,
    /// Also allow every other edit in the workspace, for the rest of the session
    #[arg(long, conflicts_with_all = ["always", "for_session", "deny"])]
    pub edits: bool,
    /// Refuse it
    #[arg(long)]
    pub deny: bool,
    /// Tell the model why you refuse
    #[arg(long, requires = "deny", conflicts_with = "always", value_name = "TEXT")]
    pub reason: Option<String>,
}

#[derive(Args)]
pub struct Answer {
    /// The question's id, which can be left out [default: the one that waits]
    pub question: Option<String>,
    /// The number or the label of the option that you choose
    pub option: Option<String>,
    /// Answer in your own words
    #[arg(long, allow_hyphen_values = true)]
    pub text: Option<String>,
    #[command(flatten)]
    pub session: Session,
}

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Start the service, and go on with unfinished turns; other commands do this when they need to
    Start {
        /// Be the service, until SIGINT or SIGTERM
        #[arg(long)]
        foreground: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Stop the service; a running turn goes on at the next start
    Stop,
    /// Say whether the service runs
    Status(Format),
}

pub fn efforts() -> Vec<&'static str> {
    Effort::NAMED.iter().map(|(name, _)| *name).chain(["default"]).collect()
}

fn timeout(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.as_millis() > 0 => Ok(duration),
        Ok(_) => Err("it must be at least 1ms".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_definitions_agree_with_each_other() {
        super::Arguments::command().debug_assert();
    }
}
