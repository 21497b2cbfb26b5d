//! The runner: a process that sees one command through, whatever becomes of the service.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, wait};

use super::output::Output;
use super::processes::{self, Identity};
use super::spool::{Claim, Ended, Ending, Entry, Leftovers, Spool};
use crate::RUNNER_ARGUMENT;

/// Carries the command. As an argument, a `pkill -f` in it would match the runner.
const COMMAND_VARIABLE: &str = "__SIDEKEEP_COMMAND";

/// For what outlives the shell by a moment, like the `tee` in `> >(tee log)`.
const LINGER: Duration = Duration::from_millis(100);
/// Between SIGTERM and SIGKILL: enough to remove a lock file, within the 200 ms of an interrupt.
const GRACE: Duration = Duration::from_millis(80);
/// SIGKILL is repeated, as a process can fork while it is being looked for.
const KILL_ROUNDS: u32 = 50;
const KILL_ROUND: Duration = Duration::from_millis(20);
/// For the pipe's end, which never comes if the pipe was handed to a process that is not ours.
const DRAIN: Duration = Duration::from_millis(250);

/// Gives a runner its task, in the form that `run` reads.
pub fn instruct(runner: &mut Command, spool: &Spool, command: &str, timeout: Duration) -> io::Result<()> {
    runner
        .arg(RUNNER_ARGUMENT)
        .arg(std::path::absolute(spool.folder())?)
        .arg(timeout.as_millis().to_string());
    runner.env(COMMAND_VARIABLE, command);
    Ok(())
}

/// The whole life of a runner. Its folder and environment are the command's, and its input is the line.
pub fn run() -> io::Result<()> {
    let (spool, command, timeout) =
        task().ok_or_else(|| io::Error::other(format!("{RUNNER_ARGUMENT} is for Sidekeep's own use")))?;
    let Some(claim) = spool.claim()? else { return Ok(()) };
    let ended = match Running::start(&spool, &claim, &command) {
        Ok(running) => running.finish(timeout),
        Err(error) => {
            Ended { how: Ending::Failed(error.to_string()), leftovers: Leftovers::None, output_bytes: 0 }
        }
    };
    claim.add(&Entry::Ended(ended))
}

fn task() -> Option<(Spool, String, Duration)> {
    let mut arguments = std::env::args_os().skip(2);
    let spool = Spool::at(arguments.next()?.as_ref());
    let timeout = Duration::from_millis(arguments.next()?.to_str()?.parse().ok()?);
    Some((spool, std::env::var(COMMAND_VARIABLE).ok()?, timeout))
}

/// The one place that says how a command's text becomes a process.
fn shell(command: &str) -> Command {
    let mut shell = Command::new(if Path::new("/bin/bash").exists() { "/bin/bash" } else { "bash" });
    shell.arg0("bash").args(["-c", "--", command]).env_remove(COMMAND_VARIABLE);
    shell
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
    childless: bool,
    output_ended: bool,
}

impl Running {
    /// Everything that can fail comes before the shell, so an error means that nothing ran.
    fn start(spool: &Spool, claim: &Claim, command: &str) -> io::Result<Self> {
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

        let child = shell(command)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .map_err(|error| io::Error::other(format!("cannot run bash: {error}")))?;
        let shell = Pid::from_child(&child);
        if let Some(identity) = Identity::of(shell) {
            claim.add(&Entry::Started(identity)).ok();
        }
        started.send(shell).ok();
        Ok(Self { shell, output, news, ending: None, childless: false, output_ended: false })
    }

    fn finish(mut self, timeout: Duration) -> Ended {
        self.wait_until(timeout, |running| running.ending.is_some());
        let how = self.ending.clone().unwrap_or(Ending::TimedOut);
        let by_itself = matches!(how, Ending::Exited(_) | Ending::Signalled(_));
        let leftovers =
            if by_itself && self.is_childless_within(LINGER) { Leftovers::None } else { self.end_all() };
        self.wait_until(DRAIN, |running| running.output_ended);
        // The lock is never given back, so that the file stays as the count describes it.
        let output_bytes = parking_lot::MutexGuard::leak(self.output.lock()).total();
        Ended { how, leftovers, output_bytes }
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
                Ok(News::Stop) => _ = self.ending.get_or_insert(Ending::Stopped),
                Ok(News::ShellEnded(ending)) => _ = self.ending.get_or_insert(ending),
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
