//! Runs commands, each under a runner: a process that outlives the service. Internal.
//!
//! This file is the service's side. It starts a runner or adopts one, waits for it, and reads its spool.

mod background;
mod children;
mod environment;
mod first_process;
mod handle;
mod hogs;
mod hosts;
mod limits;
mod log;
mod output;
mod probe;
mod process;
mod report;
mod running;
mod scratch;
mod spool;
mod standing;
mod task;
mod waiting;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ChildStderr;
use std::time::{Duration, SystemTime};

use sidekeep_domain::{Environment, Shell, ToolOutcome};
use sidekeep_files::text::add_note;
use sidekeep_host::os::waiting::for_the_last_reader;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::ToolStatus;
use sidekeep_recorder::{Order, Recording};
use sidekeep_sandbox::{Confiner, NetworkOrder, Sandbox};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use self::handle::Runner;
use self::spool::Spool;
use self::task::{Script, Task};

pub use background::{BackgroundCommand, held_open};
pub use first_process::run as run_first_process;
pub use handle::IdleRunners;
pub use log::output_if_cut;
pub use output::output_so_far;
pub use probe::can_record;
pub use process::run as run_runner;
pub use scratch::Scratch;
pub use waiting::Waiting;

/// The first argument that makes the binary a runner.
pub const RUNNER_ARGUMENT: &str = "__runner";
/// The one that makes it the first process of a sandbox.
pub const FIRST_PROCESS_ARGUMENT: &str = "__sandbox";

/// How long a runner gets to obey a stop, or its own time-out, before it counts as lost.
const PATIENCE: Duration = Duration::from_secs(5);
/// A runner gets this many more spans of `PATIENCE` while it lists what the command changed.
const LISTING_PATIENCE: u32 = 120;
/// The kernel lets a signal end a call that waits for the recorder, and offers no way to prevent that.
const INTERRUPTED: &str = "Undo stops a sandboxed command for a moment at each change to a file, and a signal in that \
    moment makes the call fail as interrupted. That need not be a fault of the program. Run it again, or ask with \
    `unsandboxed: true`.";
/// How long a background command is waited for. One that fails at once is best reported by its own call.
const FIRST_LOOK: Duration = Duration::from_millis(500);

/// Where and how a command runs.
#[derive(Clone)]
pub struct Surroundings {
    pub root: PathBuf,
    pub environment: Environment,
    /// With one, the command runs in it or not at all.
    pub sandbox: Option<Sandbox>,
    /// The program for that sandbox, or why there is none. A command that was started before needs none.
    pub confiner: Result<Confiner, String>,
    /// The folders in which the runner may look for a program.
    pub trusted_path: Option<String>,
    /// With one, the sandbox has its session's loopback, and a proxy.
    pub network: Option<NetworkOrder>,
    /// When the runner stops it unasked, as there may be no service to ask.
    pub deadline: Option<SystemTime>,
    /// With one, what the command changes is recorded.
    pub recording: Option<Order>,
    /// The root of the session's tree. Its runners wait in `idle` until its turn ends.
    pub tree: SessionId,
    pub idle: IdleRunners,
}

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
    let (default, longest) = match call.runs_in_background() {
        true => (limits::LONGEST_BACKGROUND, limits::LONGEST_BACKGROUND),
        false => (limits::DEFAULT_TIMEOUT, limits::LONGEST_TIMEOUT),
    };
    // Some models fill every optional number with zero, and some count in milliseconds.
    match call.timeout_seconds.filter(|seconds| *seconds != 0.0) {
        None => Ok(default),
        Some(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(longest.as_secs_f64()))),
        Some(seconds) => Err(format!("timeout_seconds is {seconds}, but must be more than 0")),
    }
}

/// Runs the command, unless one was started for `spool` before: then it gives that one's result.
///
/// Dropping the future leaves the command running. `stop` ends it.
pub async fn run_command(
    call: &Shell,
    surroundings: &Surroundings,
    spool: &Path,
    stop: &CancellationToken,
) -> ToolOutcome {
    let spool = Spool::at(spool);
    let outcome = run(&spool, call, surroundings, stop).await;
    let mut outcome = outcome.unwrap_or_else(|| report::unknown(&spool, "it has not ended"));
    surroundings.sandbox.iter().for_each(|sandbox| sandbox.explain(&call.command, &mut outcome));
    if surroundings.recording.is_some()
        && outcome.error.is_some()
        && outcome.output.contains("Interrupted system call")
    {
        add_note(&mut outcome.output, INTERRUPTED);
    }
    outcome
}

/// `None` for a background command that runs on.
async fn run(
    spool: &Spool,
    call: &Shell,
    surroundings: &Surroundings,
    stop: &CancellationToken,
) -> Option<ToolOutcome> {
    let timeout = match check(call) {
        Ok(timeout) => timeout,
        Err(error) => return Some(ToolOutcome::error(error)),
    };
    supervise(spool, call, surroundings, timeout, stop).await.unwrap_or_else(|error| {
        Some(match spool.is_claimed() {
            true => report::unknown(spool, &format!("its result cannot be read ({error})")),
            false => ToolOutcome::error(format!("the command could not be started: {error}")),
        })
    })
}

async fn supervise(
    spool: &Spool,
    call: &Shell,
    surroundings: &Surroundings,
    timeout: Duration,
    stop: &CancellationToken,
) -> io::Result<Option<ToolOutcome>> {
    let look = if call.runs_in_background() { FIRST_LOOK } else { Duration::MAX };
    let recording = surroundings.recording.as_ref().map(|order| &order.recording);
    let attend = async |line| {
        tokio::time::timeout(look, wait(spool, line, timeout, recording, stop)).await.unwrap_or(Ok(false))
    };
    // A runner that was started just before a crash may not have made its claim yet, or may never.
    if let Some(line) = spool.line_to_runner()? {
        attend(line).await?;
    }
    while !spool.is_claimed() {
        if stop.is_cancelled() {
            let error = "the command was stopped before it started";
            return Ok(Some(ToolOutcome::not_ok(ToolStatus::NotStarted, error)));
        }
        let (call, its_surroundings, place) = (call.clone(), surroundings.clone(), spool.clone());
        let start = move || hand_over(&call, its_surroundings, timeout, &place);
        let (runner, line) = spawn_blocking(start).await??;
        if !attend(line).await? {
            break;
        }
        if spool.is_claimed() {
            surroundings.idle.keep(runner);
        } else if let Some(cause) = runner.why_it_failed() {
            return Err(io::Error::other(cause));
        }
    }
    if call.runs_in_background() && spool.has_runner() {
        return Ok(None);
    }
    report::outcome(spool, Some(timeout)).map(Some)
}

/// Gives the command to a runner. It returns that, with the service's end of the line.
fn hand_over(
    call: &Shell,
    surroundings: Surroundings,
    timeout: Duration,
    spool: &Spool,
) -> io::Result<(Runner, File)> {
    let Surroundings {
        root,
        environment,
        sandbox,
        confiner,
        trusted_path,
        network,
        deadline,
        recording,
        tree,
        idle,
    } = surroundings;
    if !root.is_dir() {
        return Err(io::Error::other(format!("the workspace {} is gone", root.display())));
    }
    let sandbox = sandbox
        .map(|sandbox| confiner.map(|found| (sandbox, found)))
        .transpose()
        .map_err(io::Error::other)?;
    let script =
        Script { text: call.command.clone(), variables: environment::for_command(&environment, &root) };
    let runners_variables = environment::for_runner(&script.variables, trusted_path);
    let task = Task {
        root: root.into(),
        spool: std::path::absolute(spool.folder())?.into(),
        script,
        timeout,
        deadline,
        in_background: call.runs_in_background(),
        sandbox,
        network,
        recording,
    };
    let (runners_end, line) = spool.open_line().map_err(|error| spool.unwritable(&error))?;
    let runner = idle.runner_for(&task, tree, runners_variables)?;
    runner.give(&task, runners_end);
    Ok((runner, line))
}

/// Waits for the runner to go, and says whether it did. One that was frozen must not hold a turn for ever.
async fn wait(
    spool: &Spool,
    line: File,
    timeout: Duration,
    recording: Option<&Recording>,
    stop: &CancellationToken,
) -> io::Result<bool> {
    let give_up = async {
        // A runner that has waited for a person's answer may rightly be late, and enforces its own time-out.
        while tokio::time::timeout(timeout + PATIENCE, stop.cancelled()).await.is_err()
            && (recording.is_some_and(Recording::has_asked)
                || spool.waited().exists()
                || spool.hosts().exists())
        {}
        spool.ask_to_stop()?;
        tokio::time::sleep(PATIENCE).await;
        // Listing what a command changed takes a while if it changed much.
        for _ in (0..LISTING_PATIENCE).take_while(|_| recording.is_some_and(Recording::is_listing)) {
            tokio::time::sleep(PATIENCE).await;
        }
        Ok(false)
    };
    tokio::select! {
        biased;
        gone = for_the_last_reader(line, || spool.has_runner()) => gone.map(|()| true),
        gave_up = give_up => gave_up,
    }
}

/// What a process that has exited wrote to its standard error.
fn last_words(errors: Option<ChildStderr>) -> String {
    let mut words = Vec::new();
    if let Some(errors) = errors {
        errors.take(1000).read_to_end(&mut words).ok();
    }
    String::from_utf8_lossy(&words).trim().to_owned()
}

fn not_for_people(argument: &str) -> io::Error {
    io::Error::other(format!("{argument} is for Sidekeep's own use"))
}
