//! `shell`: the service's side. It starts a runner or adopts one, waits for it, and reads its spool.

mod environment;
mod output;
mod processes;
mod report;
mod runner;
mod spool;

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStderr, Command, Stdio};
use std::time::Duration;

use sidekeep_domain::{Environment, Shell, ToolOutcome};
use sidekeep_host::process::{detach, own_image};
use sidekeep_protocol::facts::ToolStatus;
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use self::spool::Spool;
use crate::limits;

pub use runner::run as run_runner;

/// How long a runner gets to obey a stop, or its own time-out, before it counts as lost.
const PATIENCE: Duration = Duration::from_secs(5);

/// Checks a call's arguments, and gives its time-out.
pub fn check(call: &Shell) -> Result<Duration, String> {
    if call.command.trim().is_empty() {
        return Err("the command is empty".to_owned());
    }
    if call.command.contains('\0') {
        return Err("the command holds a NUL character".to_owned());
    }
    if call.command.len() > limits::COMMAND {
        let limit = limits::COMMAND;
        return Err(format!("the command is longer than {limit} bytes. Write it to a file, and run that"));
    }
    // Some models fill every optional number with zero, and some count in milliseconds.
    match call.timeout_seconds.filter(|seconds| *seconds != 0.0) {
        None => Ok(limits::DEFAULT_TIMEOUT),
        Some(seconds) if seconds > 0.0 => {
            Ok(Duration::from_secs_f64(seconds.min(limits::LONGEST_TIMEOUT.as_secs_f64())))
        }
        Some(seconds) => Err(format!("timeout_seconds is {seconds}, but must be more than 0")),
    }
}

/// Runs the command, unless one was started for `spool` before: then it gives that one's result.
///
/// Dropping the future leaves the command running. `stop` ends it.
pub async fn run_command(
    root: &Path,
    call: &Shell,
    environment: &Environment,
    spool: &Path,
    stop: CancellationToken,
) -> ToolOutcome {
    let timeout = match check(call) {
        Ok(timeout) => timeout,
        Err(error) => return ToolOutcome::error(error),
    };
    let spool = Spool::at(spool);
    let command = || runner_command(root, call, timeout, environment, &spool);
    supervise(&spool, command, timeout, &stop).await.unwrap_or_else(|error| match spool.is_claimed() {
        true => report::unknown(&spool, &format!("its result cannot be read ({error})")),
        false => ToolOutcome::error(format!("the command could not be started: {error}")),
    })
}

async fn supervise(
    spool: &Spool,
    command: impl FnOnce() -> io::Result<Command>,
    timeout: Duration,
    stop: &CancellationToken,
) -> io::Result<ToolOutcome> {
    // A runner that was started just before a crash may not have made its claim yet, or may never.
    if let Some(line) = spool.line_to_runner()? {
        wait(spool, line, timeout, stop).await?;
    }
    if !spool.is_claimed() {
        if stop.is_cancelled() {
            return Ok(ToolOutcome::not_ok(
                ToolStatus::NotStarted,
                "the command was stopped before it started",
            ));
        }
        let (command, place) = (command()?, spool.clone());
        let (line, errors) = spawn_blocking(move || launch(command, &place)).await??;
        if wait(spool, line, timeout, stop).await? && !spool.is_claimed() {
            return Err(io::Error::other(last_words(errors)));
        }
    }
    report::outcome(spool, timeout)
}

fn runner_command(
    root: &Path,
    call: &Shell,
    timeout: Duration,
    environment: &Environment,
    spool: &Spool,
) -> io::Result<Command> {
    if !root.is_dir() {
        return Err(io::Error::other(format!("the workspace {} is gone", root.display())));
    }
    let mut command = Command::new(own_image()?);
    command.arg0("sidekeep").current_dir(root).env_clear().envs(environment::for_command(environment, root));
    runner::instruct(&mut command, spool, &call.command, timeout)?;
    Ok(command)
}

/// Takes `command` whole, because it holds the runner's end of the line until it is dropped.
fn launch(mut command: Command, spool: &Spool) -> io::Result<(File, Option<ChildStderr>)> {
    let (runners_end, line) = spool.open_line()?;
    let mut child =
        detach(&mut command).stdin(runners_end).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let errors = child.stderr.take();
    child.wait()?;
    Ok((line, errors))
}

/// Waits for the runner to go, and says whether it did. One that was frozen must not hold a turn for ever.
async fn wait(spool: &Spool, line: File, timeout: Duration, stop: &CancellationToken) -> io::Result<bool> {
    let line = pipe::Sender::from_file(line)?;
    let give_up = async {
        tokio::time::timeout(timeout + PATIENCE, stop.cancelled()).await.ok();
        spool.ask_to_stop()?;
        tokio::time::sleep(PATIENCE).await;
        Ok(false)
    };
    tokio::select! {
        biased;
        gone = line.ready(Interest::ERROR) => gone.map(|_| true),
        gave_up = give_up => gave_up,
    }
}

/// What a runner that has exited wrote to its standard error.
fn last_words(errors: Option<ChildStderr>) -> String {
    let mut words = Vec::new();
    if let Some(errors) = errors {
        errors.take(1000).read_to_end(&mut words).ok();
    }
    match String::from_utf8_lossy(&words).trim() {
        "" => "its runner ended at once".to_owned(),
        words => words.to_owned(),
    }
}
