//! The runner: a process that sees a command through, whatever becomes of the service.
//!
//! After a command that has left nothing behind, it stays with its sandbox for the next one. In every other case it
//! exits, which is its way of tidying up.

use std::env;
use std::fs::File;
use std::io;
use std::mem::take;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, getpid};
use sidekeep_host::Channel;
use sidekeep_host::os::loopback::Loopback;
use sidekeep_host::os::processes::{self, Identity};
use sidekeep_host::process::detach_self;
use sidekeep_recorder::{Filter, Recorder};
use sidekeep_sandbox::{Blueprint, Enclosure, Network, Prepared, Released, Survey};

use super::children::Reaper;
use super::hosts::{start_network, wait_for_late_verdicts};
use super::running::{Running, Started};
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
    loopback: Option<Arc<Loopback>>,
    sandbox: Option<StandingSandbox>,
}

/// One command, from its claim on.
struct Job<'a> {
    task: &'a Task,
    spool: &'a Spool,
    claim: &'a Claim,
    recorder: Option<Recorder>,
    network: Option<Network>,
    sandbox: Option<StandingSandbox>,
    /// The folders that the sandbox made for the command, and that the command then put something in.
    made_folders: Vec<PathBuf>,
}

/// This is the main function of a runner. Its input is a channel, on which each task comes with its spool's line.
pub fn run() -> io::Result<()> {
    if !Channel::is_inherited() {
        return Err(not_for_people(RUNNER_ARGUMENT));
    }
    detach_self()?;
    let (service, mut kept) = (Channel::inherited()?, Kept::default());
    while let Some((task, Some(line))) = service.receive::<Task>()? {
        let Some(still_kept) = see_through(&task, line.into(), kept)? else { break };
        kept = still_kept;
    }
    Ok(())
}

/// Gives what is kept, if the runner is to stay.
fn see_through(task: &Task, line: File, kept: Kept) -> io::Result<Option<Kept>> {
    let spool = Spool::at(Path::new(&task.spool));
    let Some(claim) = spool.claim().map_err(|error| spool.unwritable(&error))? else { return Ok(None) };
    if let Some(identity) = task.in_background.then(|| Identity::of(getpid())).flatten() {
        claim.add(&Entry::Runner(identity)).ok();
    }
    let mut job = Job {
        task,
        spool: &spool,
        claim: &claim,
        recorder: None,
        network: None,
        sandbox: None,
        made_folders: Vec::new(),
    };
    let ended = job.get_ready(kept).and_then(|survey| job.run_to_end(survey, &line));
    let ended = ended.unwrap_or_else(|error| Ended::plain(Ending::Failed(error.to_string())));
    let Job { recorder, network, sandbox, made_folders, .. } = job;
    let has_failed = !task.in_background && matches!(ended.how, Ending::Exited(1..));
    let has_left_nothing = matches!(ended.how, Ending::Exited(_)) && ended.leftovers == Leftovers::None;
    let late = network.as_ref().filter(|_| has_failed).map(Network::gate).map(|gate| (gate.awaited(), gate));
    // If this fails, the service makes the list of changes from the recorder's log.
    let (filter, refused) = recorder.and_then(|recorder| recorder.finish(made_folders).ok()).unzip();
    late.into_iter().for_each(|(awaited, gate)| wait_for_late_verdicts(gate, &awaited));
    claim.add(&Entry::Ended(Ended { refused: refused.flatten(), ..ended }))?;
    drop(line);

    let may_stay =
        has_left_nothing && task.may_share_its_runner() && filter.is_some() == task.recording.is_some();
    let loopback = network.as_ref().and_then(|network| network.loopback.clone());
    Ok((may_stay && network.is_none_or(Network::stop)).then_some(Kept { filter, loopback, sandbox }))
}

impl Job<'_> {
    /// Gives a first survey for the sandbox.
    fn get_ready(&mut self, Kept { filter, loopback, sandbox }: Kept) -> io::Result<Option<Survey>> {
        let Self { task, spool, recorder, network, .. } = self;
        self.sandbox = sandbox;
        // Another folder may have taken the workspace's place.
        env::set_current_dir(&task.root)?;
        let start_the_rest = || {
            if let Some(order) = task.recording.clone() {
                let filter = filter.map_or_else(Filter::install, Ok).map_err(unrecorded)?;
                *recorder = Some(Recorder::start(order, filter)?);
            }
            let start = |order| start_network(order, spool, task.in_background, loopback);
            *network = task.network.as_ref().map(start).transpose()?;
            io::Result::Ok(())
        };
        // The survey takes about as long as all the rest.
        thread::scope(|scope| {
            let rest = thread::Builder::new().spawn_scoped(scope, start_the_rest)?;
            let survey = task.survey();
            self.sandbox.iter().for_each(StandingSandbox::announce_a_command);
            rest.join().map_err(|_| io::Error::other("a thread of its runner has ended"))?.and(survey)
        })
    }

    /// An error means that nothing ran.
    fn run_to_end(&mut self, mut survey: Option<Survey>, line: &File) -> io::Result<Ended> {
        let (task, spool) = (self.task, self.spool);
        let mut cause = String::new();
        // A sandbox that stands may find that it has changed, and end.
        for _ in 0..SANDBOX_ATTEMPTS + usize::from(self.sandbox.is_some()) {
            let survey = survey.take().map_or_else(|| task.survey(), |first| Ok(Some(first)))?;
            let (prepared, enclosure) = self.prepare(survey)?.unzip();
            let mut running = Running::start(spool, line, |pipe| self.start(prepared, pipe))?;
            let ended = running.finish(task, || self.time_waited());
            let Some(Enclosure { guard, lookout }) = enclosure else { return Ok(ended) };
            let Released { put_back, made_folders, warning } = guard.release();
            self.made_folders = made_folders;
            if running.stopped || !(running.nothing_ran && matches!(ended.how, Ending::Failed(_))) {
                let warnings = warning.into_iter().chain(lookout.warnings()).collect();
                return Ok(Ended { put_back, warnings, ..ended });
            }
            cause = self.sandbox.take().map(StandingSandbox::last_words).unwrap_or_default();
        }
        Err(io::Error::other(format!(
            "its sandbox could not be made ({cause}). To do without, ask with `unsandboxed: true`"
        )))
    }

    fn prepare(&self, survey: Option<Survey>) -> io::Result<Option<(Prepared, Enclosure)>> {
        let Some(((sandbox, confiner), survey)) = self.task.sandbox.as_ref().zip(survey) else {
            return Ok(None);
        };
        sandbox.prepare(confiner, survey, &self.task.script.text, self.network.as_ref()).map(Some)
    }

    /// Everything that can fail comes before the shell.
    fn start(&mut self, prepared: Option<Prepared>, output: OwnedFd) -> io::Result<Started> {
        self.recorder.iter().try_for_each(Recorder::wait_until_ready).map_err(unrecorded)?;
        match prepared {
            Some(Prepared::Bubblewrap(blueprint)) => self.start_inside(blueprint, output),
            Some(Prepared::Seatbelt(confiner)) => self.start_as_a_child(Some(confiner), output),
            None => self.start_as_a_child(None, output),
        }
    }

    fn start_inside(&mut self, mut blueprint: Blueprint, output: OwnedFd) -> io::Result<Started> {
        let script =
            Script { text: self.task.script.text.clone(), variables: take(&mut blueprint.variables) };
        if let Some(outdated) = self.sandbox.take_if(|standing| !standing.fits(&blueprint)) {
            outdated.end();
        }
        let build = || StandingSandbox::build(blueprint, self.recorder.as_ref());
        let sandbox = self.sandbox.take().map_or_else(build, Ok)?;
        self.note_the_start(sandbox.identity.clone());
        self.wait_for_the_claim()?;
        Ok(self.sandbox.insert(sandbox).run(&script, output))
    }

    fn start_as_a_child(&self, confiner: Option<Command>, output: OwnedFd) -> io::Result<Started> {
        let mut shell = self.task.script.shell(confiner, output)?;
        processes::track_descendants(&mut shell);
        let reaper = Reaper::ready()?;
        self.wait_for_the_claim()?;
        let shell = Pid::from_child(&children::start(shell, |mut shell| shell.spawn())?);
        self.note_the_start(Identity::of(shell));
        Ok(Started { group: shell, reports: reaper.begin(Some(shell)) })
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
