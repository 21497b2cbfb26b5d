//! The runner: a process that sees one command through, whatever becomes of the service.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, wait};
use serde::{Deserialize, Serialize};

use super::output::Output;
use super::processes::{self, Identity};
use super::spool::{Claim, Ended, Ending, Entry, Leftovers, Spool};
use crate::RUNNER_ARGUMENT;
use crate::sandbox::{Bubblewrap, Guard, Sandbox};

/// Carries the command. As an argument, a `pkill -f` in it would match the runner.
const COMMAND_VARIABLE: &str = "__SIDEKEEP_COMMAND";
const TASK_VARIABLE: &str = "__SIDEKEEP_TASK";

/// For what outlives the shell by a moment, like the `tee` in `> >(tee log)`.
const LINGER: Duration = Duration::from_millis(100);
/// Between SIGTERM and SIGKILL: enough to remove a lock file, within the 200 ms of an interrupt.
const GRACE: Duration = Duration::from_millis(80);
/// SIGKILL is repeated, as a process can fork while it is being looked for.
const KILL_ROUNDS: u32 = 50;
const KILL_ROUND: Duration = Duration::from_millis(20);
/// For the pipe's end, which never comes if the pipe was handed to a process that is not ours.
const DRAIN: Duration = Duration::from_millis(250);

/// How a runner is to run its command.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub timeout: Duration,
    pub deadline: Option<SystemTime>,
    /// It lasts as long as any of its processes, not only as long as its shell.
    pub in_background: bool,
    pub sandbox: Option<(Sandbox, Bubblewrap)>,
}

impl Task {
    /// How long the command may run from now, and how it ends after that.
    fn allowance(&self) -> (Duration, Ending) {
        match self.deadline.map(|deadline| deadline.duration_since(SystemTime::now()).unwrap_or_default()) {
            Some(left) if left < self.timeout => (left, Ending::Stopped),
            _ => (self.timeout, Ending::TimedOut),
        }
    }
}

/// Gives a runner its task, in the form that `run` reads.
pub fn instruct(runner: &mut Command, spool: &Spool, command: &str, task: &Task) -> io::Result<()> {
    runner.arg(RUNNER_ARGUMENT).arg(std::path::absolute(spool.folder())?);
    runner.env(COMMAND_VARIABLE, command).env(TASK_VARIABLE, serde_json::to_string(task)?);
    Ok(())
}

/// The whole life of a runner. Its folder and environment are the command's, and its input is the line.
pub fn run() -> io::Result<()> {
    let (spool, command, task) = instructions()
        .ok_or_else(|| io::Error::other(format!("{RUNNER_ARGUMENT} is for Sidekeep's own use")))?;
    let Some(claim) = spool.claim()? else { return Ok(()) };
    let ended = shell(&command, &task, &spool).and_then(|(shell, guard)| {
        let ended = Running::start(&spool, &claim, shell)?.finish(&task);
        Ok(Ended { put_back: guard.map(Guard::release).unwrap_or_default(), ..ended })
    });
    claim.add(&Entry::Ended(ended.unwrap_or_else(|error| Ended {
        how: Ending::Failed(error.to_string()),
        leftovers: Leftovers::None,
        output_bytes: 0,
        put_back: Vec::new(),
    })))
}

fn instructions() -> Option<(Spool, String, Task)> {
    let spool = Spool::at(std::env::args_os().nth(2)?.as_ref());
    let task = serde_json::from_str(&std::env::var(TASK_VARIABLE).ok()?).ok()?;
    Some((spool, std::env::var(COMMAND_VARIABLE).ok()?, task))
}

/// The one place that says how a command's text becomes a process.
fn shell(command: &str, task: &Task, spool: &Spool) -> io::Result<(Command, Option<Guard>)> {
    let bash = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "bash" };
    let sandbox =
        task.sandbox.as_ref().map(|(sandbox, bubblewrap)| sandbox.prepare(bubblewrap, spool.folder()));
    let (mut sandbox, guard) = sandbox.transpose()?.unzip();
    sandbox.as_mut().map(|sandbox| sandbox.arg(bash));
    let mut shell = sandbox.unwrap_or_else(|| Command::new(bash));
    // The last argument is the name by which it speaks of itself.
    shell.args(["-c", "--", command, "bash"]).env_remove(COMMAND_VARIABLE).env_remove(TASK_VARIABLE);
    Ok((shell, guard))
}

/// What the threads that block on the line, the pipe and the children have seen.
enum News {
    Stop,
    ShellEnded(Ending),
    Childless,
    OutputEnded,
}

struct Running {
    /// Also the id of its process group.
    shell: Pid,
    output: Arc<Mutex<Output>>,
    news: Receiver<News>,
    ending: Option<Ending>,
    stopped: bool,
    childless: bool,
    output_ended: bool,
}

impl Running {
    /// Everything that can fail comes before the shell, so an error means that nothing ran.
    fn start(spool: &Spool, claim: &Claim, mut shell: Command) -> io::Result<Self> {
        processes::adopt_orphans();
        let file = File::create(spool.output())?;
        let (reader, writer) = io::pipe()?;
        let output = Arc::new(Mutex::new(Output::new()));
        let (sender, news) = mpsc::channel();
        let (started, shell_id) = mpsc::channel();
        let kept = output.clone();
        watch(&sender, move |_| Some(record(reader, &kept, &file)))?;
        watch(&sender, |_| io::stdin().read_exact(&mut [0]).ok().map(|()| News::Stop))?;
        watch(&sender, move |news| Some(reap(shell_id.recv().ok()?, news)))?;

        let child = shell
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .map_err(|error| {
                io::Error::other(format!("cannot run {}: {error}", shell.get_program().display()))
            })?;
        // It holds the pipe's writing end.
        drop(shell);
        let shell = Pid::from_child(&child);
        if let Some(identity) = Identity::of(shell) {
            claim.add(&Entry::Started(identity)).ok();
        }
        started.send(shell).ok();
        Ok(Self { shell, output, news, ending: None, stopped: false, childless: false, output_ended: false })
    }

    fn finish(mut self, task: &Task) -> Ended {
        let (time, overdue) = task.allowance();
        let is_over = |running: &Self| running.ending.is_some() && (running.childless || !task.in_background);
        self.wait_until(time, |running| running.stopped || is_over(running));
        let cut_short = if self.stopped { Ending::Stopped } else { overdue };
        let how = self.ending.clone().filter(|_| is_over(&self)).unwrap_or(cut_short);
        let by_itself = matches!(how, Ending::Exited(_) | Ending::Signalled(_));
        let leftovers =
            if by_itself && self.is_childless_within(LINGER) { Leftovers::None } else { self.end_all() };
        self.wait_until(DRAIN, |running| running.output_ended);
        // The lock is never given back, so that the file stays as the count describes it.
        let output_bytes = parking_lot::MutexGuard::leak(self.output.lock()).total();
        Ended { how, leftovers, output_bytes, put_back: Vec::new() }
    }

    fn end_all(&mut self) -> Leftovers {
        // A stopped process would not act on SIGTERM.
        processes::signal_descendants(self.shell, &[Signal::TERM, Signal::CONT]);
        let ended = self.is_childless_within(GRACE)
            || (0..KILL_ROUNDS).any(|_| {
                processes::signal_descendants(self.shell, &[Signal::KILL]);
                self.is_childless_within(KILL_ROUND)
            });
        if ended { Leftovers::Ended } else { Leftovers::Survived }
    }

    fn is_childless_within(&mut self, time: Duration) -> bool {
        self.wait_until(time, |running| running.childless);
        self.childless
    }

    fn wait_until(&mut self, time: Duration, done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            match self.news.recv_timeout(time.saturating_sub(started.elapsed())) {
                Ok(News::Stop) => self.stopped = true,
                Ok(News::ShellEnded(ending)) => self.ending = Some(ending),
                Ok(News::Childless) => self.childless = true,
                Ok(News::OutputEnded) => self.output_ended = true,
                Err(_) => return,
            }
        }
    }
}

/// Runs `work` on a thread, and sends the news that it ends with.
fn watch(
    news: &Sender<News>,
    work: impl FnOnce(&Sender<News>) -> Option<News> + Send + 'static,
) -> io::Result<()> {
    let news = news.clone();
    thread::Builder::new().spawn(move || work(&news).map(|last| news.send(last).ok())).map(drop)
}

fn record(mut pipe: PipeReader, output: &Mutex<Output>, file: &File) -> News {
    let mut piece = vec![0; 64 << 10];
    loop {
        match pipe.read(&mut piece) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return News::OutputEnded,
            Ok(length) => {
                let mut output = output.lock();
                output.push(&piece[..length]);
                // A full disk must not stop the command. The result will say that output is missing.
                output.save(file).ok();
            }
        }
    }
}

/// Adopted orphans are reaped as they end, or a script that waits for one to go would wait for ever.
fn reap(shell: Pid, news: &Sender<News>) -> News {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == shell => {
                let signalled = || Ending::Signalled(status.terminating_signal().unwrap_or(0));
                news.send(News::ShellEnded(status.exit_status().map_or_else(signalled, Ending::Exited))).ok();
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return News::Childless,
        }
    }
}
