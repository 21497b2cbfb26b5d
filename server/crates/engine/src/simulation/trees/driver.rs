//! Plays the service for one tree.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;
use sidekeep_domain::{Endpoint, Model, ModelSettings, Provider, Settings};
use sidekeep_protocol::facts::{self, Api, Delivery, OnApproval, Trigger, TurnOptions};
use sidekeep_protocol::{Draft, ErrorCode, Fact, Record, Refusal, SessionId, Status, Timestamp};

use super::assist::Assisting;
use super::{Step, model};
use crate::simulation::journal::Journal;
use crate::simulation::requests::Request;
use crate::{Chore, Decision, Input, Session, SpawnRequest, Work, World, decide, keep_house, settle};

pub const ROOT: &str = "root";

pub struct Simulation {
    pub journals: BTreeMap<SessionId, Journal>,
    pub settings: Settings,
    /// Those that the last service left at work, and this one has not yet taken up.
    pub unrecovered: BTreeSet<SessionId>,
    pub assisting: Assisting,
    /// What has happened that no event shows.
    pub occasions: BTreeSet<&'static str>,
    pub now: Timestamp,
    crashes_at_every_commit: bool,
    branch: String,
    has_key: bool,
    drafts: BTreeMap<SessionId, Draft>,
    /// Results whose commit failed.
    kept: Vec<(SessionId, Work, Input)>,
    last_requests: BTreeMap<SessionId, Request>,
}

impl Simulation {
    pub fn new(crashes_at_every_commit: bool) -> Self {
        let mut settings = Settings { max_steps: 12, ..Settings::default() };
        (settings.subsessions.max_concurrent, settings.subsessions.max_total) = (3, 5);
        settings.subsessions.tree_budget = 100_000;
        settings.service.resume_within = Duration::from_secs(90);
        let mut simulation = Self {
            journals: BTreeMap::from([(ROOT.into(), Journal::new(ROOT.into()))]),
            settings,
            unrecovered: BTreeSet::new(),
            assisting: Assisting::new(),
            occasions: BTreeSet::new(),
            crashes_at_every_commit,
            now: Timestamp(0),
            branch: "main".into(),
            has_key: true,
            drafts: BTreeMap::new(),
            kept: Vec::new(),
            last_requests: BTreeMap::new(),
        };
        simulation.do_chore(&ROOT.into(), Chore::Create { title: None, model: None });
        simulation
    }

    pub fn root(&self) -> &Journal {
        &self.journals[&ROOT.into()]
    }

    pub fn session(&self, id: &SessionId) -> &Session {
        &self.journals[id].live().session
    }

    pub fn work(&self, id: &SessionId) -> Vec<Work> {
        self.session(id).work(&self.journals[id].live().conversation, sidekeep_tools::catalog())
    }

    pub fn note(&mut self, occasion: &'static str) {
        self.occasions.insert(occasion);
    }

    pub fn take(&mut self, step: Step, number: usize) {
        self.crash_if_it_commits(|simulation| simulation.act(step, number));
    }

    /// With a willing person and no trouble but crashes, all work must end.
    pub fn heal(&mut self) {
        self.has_key = true;
        for _ in 0..1000 {
            let busy: Vec<_> =
                self.journals.keys().filter(|id| self.session(id).is_busy()).cloned().collect();
            if busy.is_empty() {
                return;
            }
            self.resume_if_paused();
            self.take(Step::Answer, 0);
            for id in &busy {
                self.crash_if_it_commits(|simulation| simulation.finish(id, 0, true));
            }
        }
        panic!("a turn never ends");
    }

    /// For a tree at rest. Whatever came before, one more turn must get its answer, and that its recap.
    pub fn work_once_more(&mut self) {
        self.crashes_at_every_commit = false;
        (self.settings.assist.recap, self.settings.assist.suggestion) = (true, true);
        self.request(&ROOT.into(), prompt(0));
        self.take(Step::Rest, 0);
        // The first may only make way for the second.
        (0..2).for_each(|_| self.take(Step::FinishRecap, 0));
        self.check_it_has_its_recap();
    }

    /// Only the commits of the recovery itself are spared, or no schedule would get past its first.
    fn crash_if_it_commits(&mut self, action: impl FnOnce(&mut Self)) {
        let events = self.event_count();
        action(self);
        self.fire_assist();
        if self.crashes_at_every_commit && self.event_count() > events {
            self.crash(1);
            self.resume_if_paused();
        }
    }

    fn resume_if_paused(&mut self) {
        if self.root().live().session.is_paused() {
            self.request(&ROOT.into(), Input::Resume);
        }
    }

    fn act(&mut self, step: Step, number: usize) {
        let (root, all): (SessionId, Vec<_>) = (ROOT.into(), self.journals.keys().cloned().collect());
        let busy: Vec<_> = all.iter().filter(|id| !self.work(id).is_empty()).cloned().collect();
        let pick = |ids: &[SessionId]| ids.get(number % ids.len().max(1)).unwrap_or(&root).clone();
        let (anyone, worker, choice) = (pick(&all), pick(&busy), number / 100);
        let mostly_root = if choice % 3 == 0 { &anyone } else { &root };
        match step {
            Step::Prompt => self.request(mostly_root, prompt(choice / 3)),
            Step::Spawn => {
                let request = SpawnRequest::Brief(model::brief(choice / 3, *mostly_root == root));
                self.request(
                    &root,
                    Input::Spawn { parent: Some(mostly_root.clone()), request, grant: Vec::new() },
                );
            }
            Step::Succeed => {
                let request = SpawnRequest::Successor { of: anyone, patch: Value::Null };
                self.request(&root, Input::Spawn { parent: None, request, grant: vec!["make".into()] });
            }
            Step::Finish => self.finish(&worker, choice, true),
            Step::FailToCommit => self.finish(&worker, choice, false),
            Step::Stream if matches!(self.work(&worker)[..], [Work::Reply { .. }]) => {
                let draft =
                    Draft { reply_id: "r".into(), text: model::secret(&worker), reasoning: String::new() };
                self.drafts.insert(worker, draft);
            }
            Step::Stream => {}
            Step::Answer => {
                if let Some(approval) = self.session(&root).state(None).approvals.pop() {
                    let decision =
                        [facts::Decision::Once, facts::Decision::Always, facts::Decision::Deny][choice % 3];
                    self.request(&root, Input::Approve { id: approval.approval_id, decision, reason: None });
                }
            }
            Step::Interrupt => self.request(&anyone, Input::Interrupt { turn: None }),
            Step::Resume => self.request(mostly_root, Input::Resume),
            Step::Compact => self.request(mostly_root, Input::Compact),
            Step::Checkpoint => {
                self.do_chore(&anyone, Chore::Checkpoint { trigger: Trigger::Interval, label: None })
            }
            Step::Sweep => self.feed(&root, &Input::Sweep(vec![anyone, worker])),
            Step::Crash => self.crash(choice),
            Step::Restart => {
                let taken_up: Vec<_> = all.iter().filter(|id| !self.unrecovered.contains(id)).collect();
                // Nothing runs between these, so each counts as left behind at once.
                for id in taken_up {
                    self.unrecovered.extend(self.session(id).is_busy().then(|| id.clone()));
                    self.feed(id, &Input::Suspend);
                }
                self.crash(1);
            }
            Step::ToggleKey => self.has_key = !self.has_key,
            Step::SwitchBranch => self.branch.push('x'),
            Step::TimePasses => {
                self.now = self.now.plus(Duration::from_mins(1));
                self.request(&root, Input::Deadline);
            }
            Step::Rest => {
                self.heal();
                self.act(Step::TimePasses, 0);
            }
            Step::Recap => {
                self.heal();
                self.act(if choice % 2 == 0 { Step::TimePasses } else { Step::AskForRecap }, 100);
                self.fire_assist();
                self.finish_recap(choice / 2);
            }
            Step::AskForRecap => self.ask_for_recap(mostly_root, choice / 3),
            Step::FinishRecap => self.finish_recap(choice),
            Step::Dismiss => self.do_chore(&root, Chore::Dismiss { for_message: None }),
            Step::SwitchAssist => {
                (self.settings.assist.recap, self.settings.assist.suggestion) =
                    (choice % 2 == 0, choice % 3 == 0)
            }
        }
    }

    /// For some `choice`s, the commits that take up the children fail at first.
    fn crash(&mut self, choice: usize) {
        self.journals.values_mut().for_each(Journal::reopen);
        let is_running = |id: &&SessionId| self.session(id).summary().status == Status::Running;
        self.unrecovered = self.journals.keys().filter(is_running).cloned().collect();
        self.kept.clear();
        self.forget_assist();
        self.recover(&ROOT.into());
        for id in self.unrecovered.clone().iter().filter(|_| !choice.is_multiple_of(3)) {
            self.recover(id);
        }
    }

    fn recover(&mut self, id: &SessionId) {
        if self.unrecovered.remove(id) {
            self.feed(id, &Input::Recover);
        }
    }

    fn finish(&mut self, id: &SessionId, choice: usize, commits: bool) {
        self.recover(id);
        let wanted = self.work(id);
        let Some(work) = wanted.get(choice % wanted.len().max(1)) else { return };
        let kept = self.kept.extract_if(.., |(owner, kept, _)| owner == id && kept.is_same(work)).next();
        let result = kept.map_or_else(|| model::finish(self, id, work, choice), |(.., result)| result);
        if commits {
            return self.feed(id, &result);
        }
        let records =
            || self.consider(id, &result).unwrap().into_iter().flat_map(|decision| decision.records);
        assert!(records().eq(records()), "a second attempt decided otherwise");
        self.note("failed commit");
        self.kept.push((id.clone(), work.clone(), result));
    }

    /// From a client, so it may be refused.
    fn request(&mut self, id: &SessionId, input: Input) {
        self.recover(id);
        self.consider(id, &input).into_iter().for_each(|decisions| self.commit(decisions));
    }

    fn feed(&mut self, id: &SessionId, input: &Input) {
        self.commit(self.consider(id, input).expect("only a client is ever refused"));
    }

    fn consider(&self, id: &SessionId, input: &Input) -> Result<Vec<Decision>, Refusal> {
        settle(id, input, |id, input, moved| {
            let unborn = LazyCell::new(|| Journal::new(id.clone()));
            assert_eq!(
                input.begins_a_session(),
                !self.journals.contains_key(id) && moved.session(id).is_none()
            );
            let live = self.journals.get(id).unwrap_or_else(|| &unborn).live();
            let (session, root) = (moved.session(id).unwrap_or(&live.session), SessionId::from(ROOT));
            let world = World {
                tools: sidekeep_tools::catalog(),
                mcp_tools: &[],
                root: (*id != root).then(|| moved.session(&root).unwrap_or(self.session(&root))),
                now: self.now,
                others_spending: Default::default(),
                settings: &self.settings,
                instructions: None,
                branch: Some(&self.branch),
                draft: self.drafts.get(id),
                model: &|_, _| self.model(),
            };
            Ok((session.clone(), decide(session, &live.conversation, input, &world)?))
        })
    }

    fn commit(&mut self, decisions: Vec<Decision>) {
        for decision in decisions {
            let id = decision.summary.session_id.clone();
            let has_ended = |record: &Record| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_));
            let ends_draft = decision.records.iter().any(has_ended);
            self.observe_for_assist(&id, &decision.records);
            self.journals.entry(id.clone()).or_insert_with(|| Journal::new(id.clone())).commit(decision);
            let wanted = self.work(&id);
            if matches!(wanted[..], [Work::Reply { .. }]) && !self.unrecovered.contains(&id) {
                self.check_request(&id);
            }
            self.kept.retain(|(owner, kept, _)| *owner != id || wanted.iter().any(|work| work.is_same(kept)));
            if ends_draft || !matches!(wanted[..], [Work::Reply { .. }]) {
                self.drafts.remove(&id);
            }
        }
        self.check_commit();
        self.check_recaps();
    }

    fn check_request(&mut self, id: &SessionId) {
        let request = Request::of(&self.journals[id]);
        request.check(self.last_requests.get(id), &self.journals[id], None);
        self.last_requests.insert(id.clone(), request);
    }

    pub fn do_chore(&mut self, id: &SessionId, chore: Chore) {
        self.commit(vec![keep_house(self.session(id), chore, self.now).unwrap()]);
    }

    fn event_count(&self) -> usize {
        self.journals.values().map(|journal| journal.records().len()).sum()
    }

    pub fn model(&self) -> Result<Model, Refusal> {
        let provider = Provider::new(Api::OpenAiChat, "http://localhost");
        let endpoint = Endpoint { name: "p".into(), provider, key: None };
        let settings = ModelSettings { context_window: Some(3500), ..ModelSettings::default() };
        let model =
            self.has_key.then(|| Model { name: "m".into(), settings, endpoint, known: Default::default() });
        model.ok_or_else(|| Refusal::new(ErrorCode::ModelAuth, "no key"))
    }
}

fn prompt(choice: usize) -> Input {
    let options = TurnOptions {
        timeout_ms: (choice % 5 == 1).then_some(90_000),
        on_approval: (choice % 7 == 1).then_some(OnApproval::Allow),
        ..TurnOptions::default()
    };
    let delivery = if choice % 4 == 1 { Delivery::Queue } else { Delivery::Steer };
    Input::Prompt { text: format!("prompt {choice}"), attachments: Vec::new(), delivery, options }
}
