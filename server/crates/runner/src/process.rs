//! The runner: a process that sees a command through, whatever becomes of the service.
//!
//! After a command that has left nothing behind, it stays with its sandbox for the next one. In every other case it
//! exits, which is its way of tidying up.

use std::env;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use rustix::process::{Pid, getpid};
use sidekeep_host::Channel;
use sidekeep_host::os::processes::{self, Identity};
use sidekeep_host::process::detach_self;
use sidekeep_recorder::{Filter, Recorder};
use sidekeep_sandbox::{Blueprint, Enclosure, Network, Prepared, Released};

use super::hosts::{start_network, wait_for_late_verdicts};
use super::running::{News, Running, watch};
use super::spool::{Claim, Ended, Ending, Entry, Leftovers, Spool};
use super::standing::StandingSandbox;
use super::task::{Script, Task};
use super::{RUNNER_ARGUMENT, children, not_for_people};

/// A sandbox cannot be made if something that it is to hide, such as a socket, goes at that very moment.
const SANDBOX_ATTEMPTS: usize = 3;

/// What a runner keeps from one command to the next.
#[derive(Default)]
struct Kept {
    filter: Option<Filter>,
    sandbox: Option<StandingSandbox>,
}

/// One command, from its claim on.
struct Job<'a> {
    task: &'a Task,
    spool: &'a Spool,
    claim: &'a Claim,
    sender: Sender<News>,
    recorder: Option<Recorder>,
    network: Option<Network>,
    sandbox: Option<StandingSandbox>,
    /// The folders that the sandbox made for the command, and that the command then put something in.
    made_folders: Vec<PathBuf>,
    has_left_nothing: bool,
}

/// This is the main function of a runner. Its input is a channel, on which each task comes with its spool's line.
pub fn run() -> io::Result<()> {
    if !Channel::is_inherited() {
        return Err(not_for_people(RUNNER_ARGUMENT));
    }
    detach_self()?;
    let (service, mut kept) = (Channel::inherited()?, None);
    while let Some((task, Some(line))) = service.receive::<Task>()? {
        kept = see_through(&task, line.into(), kept)?;
        if kept.is_none() {
            break;
        }
    }
    Ok(())
}

/// Gives what is kept, if the runner is to stay.
fn see_through(task: &Task, line: File, kept: Option<Kept>) -> io::Result<Option<Kept>> {
    let spool = Spool::at(Path::new(&task.spool));
    let Some(claim) = spool.claim().map_err(|error| spool.unwritable(&error))? else { return Ok(None) };
    if let Some(identity) = task.in_background.then(|| Identity::of(getpid())).flatten() {
        claim.add(&Entry::Runner(identity)).ok();
    }
    let ((sender, news), line) = (mpsc::channel(), Arc::new(line));
    let mut job = Job {
        task,
        spool: &spool,
        claim: &claim,
        sender,
        recorder: None,
        network: None,
        sandbox: None,
        made_folders: Vec::new(),
        has_left_nothing: false,
    };
    let ended = job.get_ready(kept, line.clone()).and_then(|()| job.run_to_end(&news));
    let ended = ended.unwrap_or_else(|error| Ended::plain(Ending::Failed(error.to_string())));
    let Job { recorder, network, sandbox, made_folders, has_left_nothing, .. } = job;
    let has_failed = !task.in_background && matches!(ended.how, Ending::Exited(1..));
    let late = network.as_ref().filter(|_| has_failed).map(Network::gate).map(|gate| (gate.awaited(), gate));
    // If this fails, the service makes the list of changes from the recorder's log.
    let (filter, refused) = recorder.and_then(|recorder| recorder.finish(made_folders).ok()).unzip();
    late.into_iter().for_each(|(awaited, gate)| wait_for_late_verdicts(gate, &awaited));
    claim.add(&Entry::Ended(Ended { refused: refused.flatten(), ..ended }))?;

    if !(has_left_nothing && task.may_share_its_runner() && filter.is_some() == task.recording.is_some()) {
        return Ok(None);
    }
    // This ends the thread that waits for a stop, and the last of the two to let go closes the line.
    (&*line).write_all(b"\n")?;
    drop(line);
    Ok(network.is_none_or(Network::stop).then_some(Kept { filter, sandbox }))
}

impl Job<'_> {
    fn get_ready(&mut self, kept: Option<Kept>, line: Arc<File>) -> io::Result<()> {
        let Self { task, spool, .. } = *self;
        if kept.is_none() {
            task.sandbox.iter().try_for_each(|(sandbox, _)| sandbox.restrict_runner())?;
        }
        let Kept { filter, sandbox } = kept.unwrap_or_default();
        self.sandbox = sandbox;
        // Another folder may have taken the workspace's place.
        env::set_current_dir(&task.root)?;
        // The recorder gets ready on a thread of its own, while this one prepares the sandbox.
        if let Some(order) = task.recording.clone() {
            let filter = filter.map_or_else(Filter::install, Ok).map_err(unrecorded)?;
            self.recorder = Some(Recorder::start(order, filter)?);
        }
        let start = |order| start_network(order, spool, task.in_background);
        self.network = task.network.as_ref().map(start).transpose()?;
        watch(&self.sender, move |_| (&*line).read_exact(&mut [0]).ok().map(|()| News::Stop))
    }

    /// An error means that nothing ran.
    fn run_to_end(&mut self, news: &Receiver<News>) -> io::Result<Ended> {
        let (task, spool, sender) = (self.task, self.spool, self.sender.clone());
        let mut cause = String::new();
        // A sandbox that stands may find that it has changed, and end.
        for _ in 0..SANDBOX_ATTEMPTS + usize::from(self.sandbox.is_some()) {
            let (prepared, enclosure) = self.prepare()?.unzip();
            let mut running = Running::start(spool, &sender, news, |output| self.start(prepared, output))?;
            let ended = running.finish(task, || self.time_waited());
            let Some(Enclosure { guard, lookout }) = enclosure else { return Ok(ended) };
            let Released { put_back, made_folders, warning } = guard.release();
            self.made_folders = made_folders;
            if running.stopped || !(running.nothing_ran && matches!(ended.how, Ending::Failed(_))) {
                self.has_left_nothing = matches!(ended.how, Ending::Exited(_))
                    && ended.leftovers == Leftovers::None
                    && running.output_ended;
                let warnings = warning.into_iter().chain(lookout.warnings()).collect();
                return Ok(Ended { put_back, warnings, ..ended });
            }
            cause = self.sandbox.take().map(StandingSandbox::last_words).unwrap_or_default();
        }
        Err(io::Error::other(format!(
            "its sandbox could not be made ({cause}). To do without, ask with `unsandboxed: true`"
        )))
    }

    fn prepare(&self) -> io::Result<Option<(Prepared, Enclosure)>> {
        let Some((sandbox, confiner)) = &self.task.sandbox else { return Ok(None) };
        let Script { text, variables } = &self.task.script;
        let environment = variables.iter().collect();
        sandbox.prepare(confiner, text, &environment, self.spool.folder(), self.network.as_ref()).map(Some)
    }

    /// Everything that can fail comes before the shell.
    fn start(&mut self, prepared: Option<Prepared>, output: OwnedFd) -> io::Result<Pid> {
        self.recorder.iter().try_for_each(Recorder::wait_until_ready).map_err(unrecorded)?;
        match prepared {
            Some(Prepared::Bubblewrap(blueprint)) => self.start_inside(blueprint, output),
            Some(Prepared::Seatbelt(confiner)) => self.start_as_a_child(Some(confiner), output),
            None => self.start_as_a_child(None, output),
        }
    }

    /// The plan is made afresh for each command, and the sandbox that stands is used only if it is what would be built.
    fn start_inside(&mut self, mut blueprint: Blueprint, output: OwnedFd) -> io::Result<Pid> {
        let variables = std::mem::take(&mut blueprint.variables);
        if let Some(outdated) = self.sandbox.take_if(|standing| standing.shape != blueprint.shape) {
            outdated.end();
        }
        let build = || StandingSandbox::build(blueprint, self.recorder.as_ref());
        let sandbox = self.sandbox.take().map_or_else(build, Ok)?;
        self.note_the_start(sandbox.identity.clone());
        self.wait_for_the_claim()?;
        sandbox.run(&Script { text: self.task.script.text.clone(), variables }, output, &self.sender)?;
        Ok(self.sandbox.insert(sandbox).group())
    }

    fn start_as_a_child(&self, confiner: Option<Command>, output: OwnedFd) -> io::Result<Pid> {
        let mut shell = self.task.script.shell(confiner, output)?;
        processes::track_descendants(&mut shell);
        let (started, its_id) = mpsc::channel();
        watch(&self.sender, move |news| {
            let shell = its_id.recv().ok()?;
            children::reap(|pid, ending| _ = (pid == shell).then(|| news.send(News::ShellEnded(ending))));
            Some(News::Childless)
        })?;
        self.wait_for_the_claim()?;
        let shell = Pid::from_child(&children::start(shell, |mut shell| shell.spawn())?);
        self.note_the_start(Identity::of(shell));
        started.send(shell).ok();
        Ok(shell)
    }

    fn wait_for_the_claim(&self) -> io::Result<()> {
        self.claim.wait_until_durable().map_err(|error| self.spool.unwritable(&error))
    }

    fn note_the_start(&self, identity: Option<Identity>) {
        identity.map(|identity| self.claim.add(&Entry::Started(identity)));
    }

    /// How long the command has waited for a person.
    fn time_waited(&self) -> Duration {
        let for_undo = self.recorder.as_ref().map(Recorder::time_paused).unwrap_or_default();
        let for_hosts = self.network.as_ref().map(|network| network.gate().time_waited()).unwrap_or_default();
        for_undo + for_hosts + super::waiting::time_waited(self.spool)
    }
}

fn unrecorded(error: io::Error) -> io::Error {
    io::Error::other(format!("its changes could not be recorded for undo ({error})"))
}
