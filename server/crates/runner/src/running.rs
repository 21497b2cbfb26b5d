//! Follows a command that has started: its output, its time and its processes.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal};
use sidekeep_host::os::processes;

use super::hogs::Hogs;
use super::log::Log;
use super::output::Output;
use super::spool::{Ended, Ending, Leftovers, Spool};
use super::task::Task;

/// A process may outlive the shell by this long, as the `tee` in `> >(tee log)` does.
const LINGER: Duration = Duration::from_millis(100);
/// The time from SIGTERM to SIGKILL is enough to remove a lock file, and fits the 200 ms of an interrupt.
const GRACE: Duration = Duration::from_millis(80);
/// SIGKILL is repeated, as a process can fork while it is being looked for.
const KILL_ROUNDS: u32 = 50;
const KILL_ROUND: Duration = Duration::from_millis(20);
/// The wait for the output's end is bounded, since the pipe may have been handed to a process that is not ours.
const DRAIN: Duration = Duration::from_millis(250);

/// What the threads that block on the line, the pipe and the processes have seen.
pub enum News {
    Stop,
    ShellEnded(Ending),
    /// The sandbox has ended before it began the command.
    NothingRan,
    Childless,
    OutputEnded,
}

pub struct Running<'a> {
    /// The process group of the shell, or of its sandbox.
    group: Pid,
    output: Arc<Mutex<Output>>,
    news: &'a Receiver<News>,
    ending: Option<Ending>,
    childless: bool,
    pub stopped: bool,
    pub nothing_ran: bool,
    pub output_ended: bool,
}

impl<'a> Running<'a> {
    /// `start` gets the pipe for the command's output, and gives its process group. An error means that nothing ran.
    pub fn start(
        spool: &Spool,
        sender: &Sender<News>,
        news: &'a Receiver<News>,
        start: impl FnOnce(OwnedFd) -> io::Result<Pid>,
    ) -> io::Result<Self> {
        let file = File::create(spool.output())?;
        let (reader, writer) = io::pipe()?;
        let output = Arc::new(Mutex::new(Output::new()));
        let (kept, log) = (output.clone(), Log::new(spool));
        watch(sender, move |_| Some(record(reader, &kept, &file, log)))?;
        Ok(Self {
            group: start(writer.into())?,
            output,
            news,
            ending: None,
            childless: false,
            stopped: false,
            nothing_ran: false,
            output_ended: false,
        })
    }

    pub fn finish(&mut self, task: &Task, time_waited: impl Fn() -> Duration) -> Ended {
        let started = Instant::now();
        let is_over = |running: &Self| running.ending.is_some() && (running.childless || !task.in_background);
        let mut hogs =
            task.sandbox.as_ref().map(|(sandbox, _)| Hogs::new([task.root.as_ref(), &sandbox.state]));
        let overdue = loop {
            // The wait for a person's answer is not the command's own time.
            let used = started.elapsed().saturating_sub(time_waited());
            let (time, overdue) = task.allowance(used);
            if time.is_zero() || self.stopped || is_over(self) {
                break overdue;
            }
            let time = hogs.as_ref().map_or(time, |hogs| time.min(hogs.pause()));
            self.wait_until(time, |running| running.stopped || is_over(running));
            if let Some(why) = hogs.as_mut().filter(|_| !is_over(self)).and_then(Hogs::look) {
                break Ending::TooLarge(why);
            }
        };
        let cut_short = if self.stopped { Ending::Stopped } else { overdue };
        let how = self.ending.clone().filter(|_| is_over(self)).unwrap_or(cut_short);
        let by_itself = !matches!(how, Ending::Stopped | Ending::TimedOut | Ending::TooLarge(_));
        let leftovers =
            if by_itself && self.is_childless_within(LINGER) { Leftovers::None } else { self.end_all() };
        self.wait_until(DRAIN, |running| running.output_ended);
        // The lock is never given back, so that the file stays as the count describes it.
        let output_bytes = parking_lot::MutexGuard::leak(self.output.lock()).total();
        Ended { leftovers, output_bytes, ..Ended::plain(how) }
    }

    fn end_all(&mut self) -> Leftovers {
        // A stopped process would not act on SIGTERM.
        processes::signal_descendants(self.group, &[Signal::TERM, Signal::CONT]);
        let ended = self.is_childless_within(GRACE)
            || (0..KILL_ROUNDS).any(|_| {
                processes::signal_descendants(self.group, &[Signal::KILL]);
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
                Ok(News::NothingRan) => {
                    self.ending = Some(Ending::Failed("its sandbox could not be made".to_owned()));
                    self.nothing_ran = true;
                }
                Ok(News::Childless) => self.childless = true,
                Ok(News::OutputEnded) => self.output_ended = true,
                Err(_) => return,
            }
        }
    }
}

/// Runs `work` on a thread, and sends the news that it ends with.
pub fn watch(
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
