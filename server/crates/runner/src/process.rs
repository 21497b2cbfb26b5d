//! The runner: a process that sees one command through, whatever becomes of the service.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, wait};
use sidekeep_host::os::processes::{self, Identity};
use sidekeep_host::process::detach_self;
use sidekeep_recorder::Recorder;
use sidekeep_sandbox::{Enclosure, Network, Released};

use super::hosts::{start_network, wait_for_late_verdicts};
use super::log::Log;
use super::output::Output;
use super::spool::{Claim, Ended, Ending, Entry, Leftovers, Spool};
use super::task::Task;
use crate::RUNNER_ARGUMENT;

/// A sandbox cannot be made if something that it is to hide, such as a socket, goes at that very moment.
const SANDBOX_ATTEMPTS: usize = 3;

/// A process may outlive the shell by this long, as the `tee` in `> >(tee log)` does.
const LINGER: Duration = Duration::from_millis(100);
/// The time from SIGTERM to SIGKILL is enough to remove a lock file, and fits the 200 ms of an interrupt.
const GRACE: Duration = Duration::from_millis(80);
/// SIGKILL is repeated, as a process can fork while it is being looked for.
const KILL_ROUNDS: u32 = 50;
const KILL_ROUND: Duration = Duration::from_millis(20);
/// The wait for the output's end is bounded, since the pipe may have been handed to a process that is not ours.
const DRAIN: Duration = Duration::from_millis(250);

/// This is the main function of a runner. Its folder is the command's, its environment holds the command's, and its
/// input is the spool's line.
pub fn run() -> io::Result<()> {
    let (spool, command, task) = Task::receive()
        .ok_or_else(|| io::Error::other(format!("{RUNNER_ARGUMENT} is for Sidekeep's own use")))?;
    detach_self()?;
    let Some(claim) = spool.claim().map_err(|error| spool.unwritable(&error))? else { return Ok(()) };
    if let Some(identity) = Identity::of(getpid()).filter(|_| task.in_background) {
        claim.add(&Entry::Runner(identity)).ok();
    }
    let mut recorded = Recorded::default();
    let mut network = None;
    let mut attempt = || {
        task.sandbox.iter().try_for_each(|(sandbox, _)| sandbox.restrict_runner())?;
        // The recorder gets ready on threads of its own, while this one prepares the sandbox.
        recorded.recorder = task.recording.clone().map(Recorder::start).transpose()?;
        let start = |order| start_network(order, &spool, task.in_background);
        network = task.network.as_ref().map(start).transpose()?;
        run_to_end(&spool, &claim, &command, &task, network.as_ref(), &mut recorded)
    };
    let ended = attempt().unwrap_or_else(|error| Ended {
        how: Ending::Failed(error.to_string()),
        leftovers: Leftovers::None,
        output_bytes: 0,
        put_back: Vec::new(),
        warnings: Vec::new(),
        refused: None,
    });
    let has_failed = !task.in_background && matches!(ended.how, Ending::Exited(1..));
    let late = network.as_ref().filter(|_| has_failed).map(Network::gate).map(|gate| (gate.awaited(), gate));
    // If this fails, the service makes the list of changes from the recorder's log.
    let refused = recorded.recorder.and_then(|recorder| recorder.finish(recorded.made_folders).ok()?);
    late.into_iter().for_each(|(awaited, gate)| wait_for_late_verdicts(gate, &awaited));
    claim.add(&Entry::Ended(Ended { refused, ..ended }))
}

#[derive(Default)]
struct Recorded {
    recorder: Option<Recorder>,
    /// The folders that the sandbox made for the command, and that the command then put something in.
    made_folders: Vec<PathBuf>,
}

/// An error means that nothing ran.
fn run_to_end(
    spool: &Spool,
    claim: &Claim,
    command: &str,
    task: &Task,
    network: Option<&Network>,
    recorded: &mut Recorded,
) -> io::Result<Ended> {
    let (sender, news) = mpsc::channel();
    watch(&sender, |_| io::stdin().read_exact(&mut [0]).ok().map(|()| News::Stop))?;
    for _ in 0..SANDBOX_ATTEMPTS {
        let (shell, enclosure) = task.shell(command, spool, network)?;
        let recorder = recorded.recorder.as_ref();
        let mut running = Running::start(spool, claim, shell, recorder, &sender, &news)?;
        let ended = running.finish(task, || {
            let for_undo = recorder.map(Recorder::time_paused).unwrap_or_default();
            let for_hosts = network.map(|network| network.gate().time_waited()).unwrap_or_default();
            for_undo + for_hosts + super::waiting::time_waited(spool)
        });
        let Some(Enclosure { guard, status, lookout, .. }) = enclosure else { return Ok(ended) };
        let Released { put_back, made_folders, warning } = guard.release();
        recorded.made_folders = made_folders;
        let may_be_refused = ended.how == Ending::Exited(1) && ended.leftovers == Leftovers::None;
        if running.stopped || !(may_be_refused && status.nothing_ran()) {
            let warnings = warning.into_iter().chain(lookout.warnings()).collect();
            return Ok(Ended { put_back, warnings, ..ended });
        }
    }
    let cause = Output::load(&spool.output()).text();
    File::create(spool.output())?;
    Err(io::Error::other(format!(
        "its sandbox could not be made ({}). To do without, ask with `unsandboxed: true`",
        cause.trim()
    )))
}

/// What the threads that block on the line, the pipe and the children have seen.
enum News {
    Stop,
    ShellEnded(Ending),
    Childless,
    OutputEnded,
}

struct Running<'a> {
    /// The shell's id is also that of its process group.
    shell: Pid,
    output: Arc<Mutex<Output>>,
    news: &'a Receiver<News>,
    ending: Option<Ending>,
    stopped: bool,
    childless: bool,
    output_ended: bool,
}

impl<'a> Running<'a> {
    /// Everything that can fail comes before the shell, so an error means that nothing ran.
    fn start(
        spool: &Spool,
        claim: &Claim,
        mut shell: Command,
        recorder: Option<&Recorder>,
        sender: &Sender<News>,
        news: &'a Receiver<News>,
    ) -> io::Result<Self> {
        processes::track_descendants(&mut shell);
        let file = File::create(spool.output())?;
        let (reader, writer) = io::pipe()?;
        let output = Arc::new(Mutex::new(Output::new()));
        let (started, shell_id) = mpsc::channel();
        let (kept, log) = (output.clone(), Log::new(spool));
        watch(sender, move |_| Some(record(reader, &kept, &file, log)))?;
        watch(sender, move |news| Some(reap(shell_id.recv().ok()?, news)))?;

        let unrecorded =
            |error| io::Error::other(format!("its changes could not be recorded for undo ({error})"));
        recorder.into_iter().try_for_each(Recorder::wait_until_ready).map_err(unrecorded)?;
        claim.wait_until_durable().map_err(|error| spool.unwritable(&error))?;
        let program = shell.get_program().display().to_string();
        shell.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // Either way the command is dropped, because it holds the pipe's writing end.
        let child = match recorder {
            Some(recorder) => recorder.spawn(shell),
            None => { shell }.spawn(),
        };
        let child = child.map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
        let shell = Pid::from_child(&child);
        if let Some(identity) = Identity::of(shell) {
            claim.add(&Entry::Started(identity)).ok();
        }
        started.send(shell).ok();
        Ok(Self { shell, output, news, ending: None, stopped: false, childless: false, output_ended: false })
    }

    fn finish(&mut self, task: &Task, time_waited: impl Fn() -> Duration) -> Ended {
        let started = Instant::now();
        let is_over = |running: &Self| running.ending.is_some() && (running.childless || !task.in_background);
        let overdue = loop {
            // The wait for a person's answer is not the command's own time.
            let used = started.elapsed().saturating_sub(time_waited());
            let (time, overdue) = task.allowance(used);
            if time.is_zero() || self.stopped || is_over(self) {
                break overdue;
            }
            self.wait_until(time, |running| running.stopped || is_over(running));
        };
        let cut_short = if self.stopped { Ending::Stopped } else { overdue };
        let how = self.ending.clone().filter(|_| is_over(self)).unwrap_or(cut_short);
        let by_itself = matches!(how, Ending::Exited(_) | Ending::Signalled(_));
        let leftovers =
            if by_itself && self.is_childless_within(LINGER) { Leftovers::None } else { self.end_all() };
        self.wait_until(DRAIN, |running| running.output_ended);
        // The lock is never given back, so that the file stays as the count describes it.
        let output_bytes = parking_lot::MutexGuard::leak(self.output.lock()).total();
        Ended { how, leftovers, output_bytes, put_back: Vec::new(), warnings: Vec::new(), refused: None }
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

fn record(mut pipe: PipeReader, output: &Mutex<Output>, file: &File, mut log: Log) -> News {
    let mut piece = vec![0; 64 << 10];
    loop {
        match pipe.read(&mut piece) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return News::OutputEnded,
            Ok(length) => {
                let mut output = output.lock();
                log.add(&output, &piece[..length]);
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
            Err(_) => {
                processes::wait_for_orphans();
                return News::Childless;
            }
        }
    }
}
