//! Follows a command that has started: its output, its time and its processes.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal};
use sidekeep_host::Channel;
use sidekeep_host::os::processes;

use super::children::{Reaper, Report};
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
const PIECE: usize = 64 << 10;

/// The processes of a command that has been started.
pub struct Started {
    /// The process group of the shell, or of its sandbox.
    pub group: Pid,
    pub reports: Arc<Channel>,
}

pub struct Running<'a> {
    group: Pid,
    /// Each of these three is dropped once it has nothing more to say.
    line: Option<&'a File>,
    pipe: Option<PipeReader>,
    reports: Option<Arc<Channel>>,
    output: Output,
    spool: &'a Spool,
    /// It is made for the first piece of output.
    output_file: Option<File>,
    log: Log,
    piece: Vec<u8>,
    ending: Option<Ending>,
    has_begun: bool,
    childless: bool,
    pub stopped: bool,
    /// The sandbox has ended before it began the command.
    pub nothing_ran: bool,
}

impl<'a> Running<'a> {
    /// `start` gets the pipe for the command's output. An error means that nothing ran.
    pub fn start(
        spool: &'a Spool,
        line: &'a File,
        start: impl FnOnce(OwnedFd) -> io::Result<Started>,
    ) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let Started { group, reports } = start(writer.into())?;
        Ok(Self {
            group,
            line: Some(line),
            pipe: Some(reader),
            reports: Some(reports),
            output: Output::new(),
            spool,
            output_file: None,
            log: Log::new(spool),
            piece: vec![0; PIECE],
            ending: None,
            has_begun: false,
            childless: false,
            stopped: false,
            nothing_ran: false,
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
        self.wait_until(DRAIN, |running| running.pipe.is_none());
        Ended { leftovers, output_bytes: self.output.total(), ..Ended::plain(how) }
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
            let left = time.saturating_sub(started.elapsed());
            let [has_a_stop, has_output, has_a_report] = self.wait_for_news(left);
            if has_a_stop {
                (self.stopped, self.line) = (true, None);
            }
            if has_output {
                self.take_output();
            }
            if has_a_report {
                self.take_report();
            }
            if left.is_zero() {
                return;
            }
        }
    }

    /// Says which of the line, the pipe and the reports can be read.
    fn wait_for_news(&self, time: Duration) -> [bool; 3] {
        let sources = [
            self.line.map(AsFd::as_fd),
            self.pipe.as_ref().map(AsFd::as_fd),
            self.reports.as_ref().map(AsFd::as_fd),
        ];
        let mut watched: Vec<_> =
            sources.iter().flatten().map(|source| PollFd::new(source, PollFlags::IN)).collect();
        // A wait that is interrupted finds nothing, and is repeated.
        poll(&mut watched, Timespec::try_from(time).ok().as_ref()).ok();
        let mut found = watched.iter().map(|source| !source.revents().is_empty());
        sources.map(|source| source.is_some() && found.next() == Some(true))
    }

    fn take_output(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(&mut self.piece) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => self.pipe = None,
            Ok(length) => {
                self.log.add(&self.output, &self.piece[..length]);
                self.output.push(&self.piece[..length]);
                // A full disk must not stop the command. The result will say that output is missing.
                self.output_file = self.output_file.take().or_else(|| File::create(self.spool.output()).ok());
                self.output_file.iter().for_each(|file| _ = self.output.save(file));
            }
        }
    }

    fn take_report(&mut self) {
        match self.reports.as_ref().and_then(|reports| reports.receive().ok().flatten()) {
            Some((Report::Begun, _)) => self.has_begun = true,
            Some((Report::ShellEnded(ending), _)) => self.ending = Some(ending),
            Some((Report::Childless, _)) => (self.childless, self.reports) = (true, None),
            // The sandbox's first process has ended, so the kernel kills all the others.
            None => {
                self.nothing_ran = !self.has_begun;
                self.ending.get_or_insert(match self.has_begun {
                    true => Ending::Signalled(Signal::KILL.as_raw()),
                    false => Ending::Failed("its sandbox could not be made".to_owned()),
                });
                self.reports = Reaper::ready().ok().map(|reaper| reaper.begin(None));
            }
        }
    }
}
