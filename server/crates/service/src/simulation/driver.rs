//! Runs one service after another on a machine, and passes their messages.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use sidekeep_journal::{Eraser, Journal};
use sidekeep_protocol::SessionId;

use super::checks::Request;
use super::client::Client;
use super::history::History;
use super::machine::{Machine, Settings};
use super::model;
use super::schedule::{Schedule, Step, Theme};
use super::workers::{FakeExecutor, Workers};
use crate::inbox::{ClientId, Message};
use crate::reader::Reader;
use crate::request::Request::ImportSession;
use crate::writer::{Outside, Writer};

/// With slices this short, other steps come in the middle of most forks.
const SLICE_EVENTS: u64 = 8;

pub struct Simulation {
    pub theme: Theme,
    pub writer: Writer,
    pub reader: Arc<Reader>,
    pub executor: FakeExecutor,
    eraser: Eraser,
    pub workers: Workers,
    /// This client makes the requests, and reads its answers after each step.
    pub person: Client,
    /// This client follows the roots and waits for turns. It reads only when the schedule says so.
    pub watcher: Client,
    pub history: History,
    pub commits_checked: i64,
    pub last_requests: BTreeMap<SessionId, Request>,
    /// What has happened that no event shows.
    pub occasions: BTreeSet<&'static str>,
    /// The number of steps so far, which makes texts unique.
    pub steps: usize,
    /// While commits are limited, the step at which that ends.
    pub disk_mended_at: Option<usize>,
    pub has_asked_for_a_recap: bool,
    crashes_at_every_commit: bool,
    connections: u64,
    /// This comes last, so that its folder is removed after the files in it are closed.
    pub machine: Machine,
}

impl Simulation {
    pub fn new(&Schedule { theme, crashes_at_every_commit, .. }: &Schedule) -> Self {
        let machine = Machine::new(match theme {
            Theme::Session => {
                Settings { provider: "p", window: 2500, max_steps: 2000, recap: false, suggestion: false }
            }
            Theme::Tree => {
                Settings { provider: "p", window: 3500, max_steps: 12, recap: true, suggestion: true }
            }
        });
        let (writer, reader, executor, eraser) = start_service(&machine);
        let journal = Journal::open_for_reading(Some(&machine.store().journal())).unwrap();
        let mut simulation = Self {
            theme,
            writer,
            reader,
            executor,
            eraser,
            workers: Workers::default(),
            person: Client::default(),
            watcher: Client::default(),
            history: History { journal, streams: BTreeMap::new() },
            commits_checked: 0,
            last_requests: BTreeMap::new(),
            occasions: crashes_at_every_commit.then_some("crash at every commit").into_iter().collect(),
            steps: 0,
            disk_mended_at: None,
            has_asked_for_a_recap: false,
            crashes_at_every_commit,
            connections: 0,
            machine,
        };
        simulation.connect_person();
        simulation.request("createSession", json!({}));
        simulation.watch(0);
        simulation
    }

    pub fn take(&mut self, step: Step, number: usize) {
        self.steps += 1;
        if self.disk_mended_at.is_some_and(|due| due <= self.steps) {
            self.mend_disk();
        }
        match step {
            Step::Settle => self.settle(),
            Step::StartOver => {
                [Step::Prompt, Step::Interrupt, Step::Prompt]
                    .into_iter()
                    .for_each(|step| self.take(step, number));
            }
            Step::Recap => {
                self.settle();
                self.take(if number.is_multiple_of(2) { Step::TimePasses } else { Step::AskForRecap }, 100);
                self.take(Step::FinishRecap, number);
            }
            step => {
                self.crash_if_it_commits(|simulation| simulation.act(step, number));
                self.wait_for_a_slice();
            }
        }
    }

    /// Says whether a long change was under way.
    fn wait_for_a_slice(&mut self) -> bool {
        let pause = self.writer.time_to_slice();
        pause.inspect(|pause| self.crash_if_it_commits(|simulation| simulation.pass(*pause))).is_some()
    }

    /// Whatever came before, all work must end once the faults do. One more turn must then get its answer and its
    /// recap, the clients must hear of everything, and the service must exit when they have left.
    pub fn demand_progress(&mut self) {
        self.settle();
        self.crashes_at_every_commit = false;
        self.machine.change_settings(|settings| (settings.recap, settings.suggestion) = (true, true));
        let (root, occasions) = (self.root(), self.occasions.clone());
        self.take(Step::Prompt, 100);
        self.settle();
        self.take(Step::TimePasses, 0);
        // The first run may only make way for the second.
        (0..2).for_each(|_| self.take(Step::FinishRecap, 0));
        let recap = self.history.session(&root).assist().map(|assist| assist.recap);
        assert_eq!(recap.as_deref(), Some(model::RECAP), "one more turn got no answer, or no recap");
        while !self.workers.commands.is_empty() {
            self.take(Step::EndBackgroundCommand, 0);
        }
        self.watch(usize::MAX);
        self.check_whole();
        assert!(self.walk_away(), "the service stays up with no work and no client");
        self.occasions = occasions;
    }

    /// With a willing person and no trouble but crashes, all work must end.
    fn settle(&mut self) {
        self.mend_disk();
        if !self.machine.has_key {
            self.act(Step::ToggleKey, 0);
        }
        assert!((0..10_000).any(|_| !self.wait_for_a_slice()), "a long change never ends");
        for _ in 0..1000 {
            let busy = self.history.streams.keys().filter(|id| self.history.session(id).is_busy());
            let busy: Vec<_> = busy.cloned().collect();
            if busy.is_empty() {
                return;
            }
            if busy.iter().any(|id| self.is_held_up(id) || self.history.session(id).retry_at().is_some()) {
                self.pass(Duration::from_secs(1));
            }
            self.resume_paused_roots();
            for id in &busy {
                self.crash_if_it_commits(|simulation| simulation.answer(id, 0));
                self.crash_if_it_commits(|simulation| simulation.finish(id, 0));
            }
        }
        panic!("a turn never ends");
    }

    /// In a schedule that crashes at every commit, the service dies right after the action's first one. Only the
    /// commits of the recovery itself are spared, or no schedule would get past its first.
    fn crash_if_it_commits(&mut self, action: impl FnOnce(&mut Self)) {
        let before = self.machine.commits();
        if self.crashes_at_every_commit {
            self.machine.allow_commits(Some(1));
        }
        action(self);
        if self.crashes_at_every_commit {
            self.mend_disk();
            if self.machine.commits() > before {
                self.crash();
                self.resume_paused_roots();
            }
        }
        self.person.read(usize::MAX);
    }

    fn resume_paused_roots(&mut self) {
        let paused = self.history.streams.keys().filter(|id| self.history.session(id).is_paused());
        for id in paused.cloned().collect::<Vec<_>>() {
            self.request("resume", json!({"sessionId": id}));
        }
    }

    /// The latest root, in which the schedule goes on.
    pub fn root(&self) -> SessionId {
        self.history.streams.keys().rfind(|id| self.history.session(id).root() == *id).unwrap().clone()
    }

    /// Whether the writer knows that the session must wait for the disk, a key, a first client or a long read.
    pub fn is_held_up(&self, id: &SessionId) -> bool {
        let is_held_up = |id| {
            let Some(loaded) = self.writer.sessions().get(id) else { return false };
            loaded.stall_notice().is_some() || loaded.recover_at().is_some()
        };
        let is_reading = !self.executor.reads.borrow().is_empty();
        !self.reader.is_awake() || is_reading || is_held_up(id) || is_held_up(self.history.session(id).root())
    }

    /// Lets the writer take one step, and checks all that comes of it.
    pub fn deliver(&mut self, message: Option<Message>) {
        let message = message.map(|message| self.stage_an_import(message));
        self.writer.step(message);
        self.check_new_commits();
        self.check_memory();
        if !self.writer.is_exiting() {
            self.check_jobs();
            self.run_errands();
        }
    }

    fn stage_an_import(&self, message: Message) -> Message {
        match message {
            Message::Called { client, call, done } if matches!(call.request, ImportSession(_)) => {
                let call =
                    self.reader.prepare(*call, &self.machine.workspace(), &Default::default()).unwrap();
                Message::Called { client, call: Box::new(call), done }
            }
            message => message,
        }
    }

    fn run_errands(&mut self) {
        if !self.executor.after_erasing.borrow().is_empty() && self.eraser.erase().unwrap() {
            self.executor.after_erasing.take().into_iter().for_each(|then| then());
        }
        // The others stay listed meanwhile, since the writer still waits for them.
        let next = |reads: &mut Vec<_>| (!reads.is_empty()).then(|| reads.remove(0));
        let read = next(&mut self.executor.reads.borrow_mut());
        if let Some(read) = read {
            self.deliver(Some(read(&self.reader)));
        }
    }

    pub fn request(&mut self, method: &'static str, params: Value) {
        let message = self.person.send(method, params);
        self.deliver(Some(message));
    }

    /// The time passes at once, as it does for a service whose process was stopped.
    pub fn pass(&mut self, time: Duration) {
        self.machine.clock.advance(time);
        self.deliver(None);
    }

    pub fn mend_disk(&mut self) {
        self.disk_mended_at = None;
        self.machine.allow_commits(None);
    }

    /// The service dies with all that is not in the journal, and the person's front starts another.
    pub fn crash(&mut self) {
        if self.theme == Theme::Tree {
            self.history.streams.values().for_each(|stream| stream.check_it_can_be_reloaded());
        }
        if !std::mem::take(&mut self.workers).recaps.is_empty() {
            self.occasions.insert("recap that a crash cut off");
        }
        self.person.disconnect();
        self.watcher.disconnect();
        if self.machine.rows("sessions") > self.history.streams.len() as u64 {
            self.occasions.insert("fork that a crash cut off");
        }
        (self.writer, self.reader, self.executor, self.eraser) = start_service(&self.machine);
        self.connect_person();
        if self.steps.is_multiple_of(2) && !self.crashes_at_every_commit {
            self.watch(0);
        }
    }

    /// Both clients leave for a long time. Returns whether the service exited meanwhile.
    pub fn walk_away(&mut self) -> bool {
        for left in [self.person.disconnect(), self.watcher.disconnect()] {
            self.deliver(left);
        }
        self.pass(Duration::from_mins(4));
        if self.writer.sessions().all().count() < self.history.streams.len() {
            self.occasions.insert("unloaded session");
        }
        self.pass(Duration::from_mins(2));
        // The last checkpoints leave events to compress, with a pause after each batch.
        while !self.writer.is_exiting()
            && let Some(pause) = self.writer.time_to_next_timer().filter(|pause| pause.as_millis() < 100)
        {
            self.pass(pause);
        }
        self.writer.is_exiting()
    }

    pub fn connect_person(&mut self) {
        self.connections += 1;
        for message in self.person.connect(ClientId(self.connections), &self.machine) {
            self.deliver(Some(message));
        }
    }

    /// The watcher comes back if it has left, follows the latest root, and reads up to `limit` messages.
    pub fn watch(&mut self, limit: usize) {
        if !self.watcher.is_connected() {
            self.connections += 1;
            for message in self.watcher.connect(ClientId(self.connections), &self.machine) {
                self.deliver(Some(message));
            }
        }
        let root = self.root();
        if !self.watcher.followed.contains_key(&root) {
            let message = self.watcher.follow(&root);
            self.deliver(Some(message));
        }
        while let Some(caught_up) = self.watcher.read(limit) {
            self.deliver(Some(caught_up));
        }
    }
}

fn start_service(machine: &Machine) -> (Writer, Arc<Reader>, FakeExecutor, Eraser) {
    let (store, executor) = (machine.store(), FakeExecutor::default());
    let journal = Journal::open(&store.journal()).unwrap().with_slices_of(SLICE_EVENTS);
    let (eraser, reader) = (journal.eraser(), Arc::new(Reader::new(Some(store))));
    let outside = Outside {
        clock: machine.clock.clone(),
        executor: Box::new(executor.clone()),
        new_session_id: machine.session_ids(),
    };
    (Writer::new(machine.options(), journal, reader.clone(), outside), reader, executor, eraser)
}
