//! Plays the service: feeds a session its inputs, and commits what it decides.

use std::time::Duration;

use sidekeep_domain::{Endpoint, Model, ModelSettings, Provider, Settings};
use sidekeep_protocol::facts::{Api, Decision, Delivery, Reverted, SessionEvent, Trigger, TurnOptions};
use sidekeep_protocol::{Draft, Fact, Sequence, SessionId, Timestamp};

use super::journal::Journal;
use super::requests::{self, Request};
use super::schedule::Step;
use super::stand_ins;
use crate::{Chore, Input, Session, Work, World, decide, keep_house, summary_request};

pub struct Simulation {
    pub journal: Journal,
    now: Timestamp,
    branch: String,
    provider: &'static str,
    window: Option<u64>,
    instructions: Option<String>,
    draft: Option<Draft>,
    last_request: Option<Request>,
    /// Grows with each step, to make texts and ids unique.
    steps: usize,
}

impl Simulation {
    pub fn new() -> Self {
        let mut simulation = Self {
            journal: Journal::new("s".into()),
            now: Timestamp(0),
            branch: "main".into(),
            provider: "p",
            window: Some(2500),
            instructions: None,
            draft: None,
            last_request: None,
            steps: 0,
        };
        simulation.journal.reopens_at_each_event = true;
        simulation.do_chore(Chore::Create { title: None, model: None });
        simulation
    }

    pub fn take(&mut self, step: &Step) {
        self.steps += 1;
        let (number, events) = (self.steps, self.session().sequence().0);
        match *step {
            Step::Prompt { queue, timed } => self.feed(Input::Prompt {
                attachments: Vec::new(),
                text: format!("prompt {number}{}", " and so on".repeat(number % 4 * 15)),
                delivery: if queue { Delivery::Queue } else { Delivery::Steer },
                options: TurnOptions { timeout_ms: timed.then_some(90_000), ..TurnOptions::default() },
            }),
            Step::Finish(choice) => self.finish(choice),
            Step::Settle => self.heal(),
            Step::Stream if matches!(self.work()[..], [Work::Reply { .. }]) => {
                self.draft =
                    Some(Draft { reply_id: "r".into(), text: "so far".into(), reasoning: String::new() });
            }
            Step::Stream => {}
            Step::Answer(decision) => {
                if let Some(approval) = self.session().state(None).approvals.pop() {
                    self.feed(Input::Approve { id: approval.approval_id, decision, reason: None });
                }
            }
            Step::Interrupt => self.feed(Input::Interrupt { turn: None }),
            Step::Resume => self.feed(Input::Resume),
            Step::Compact => self.feed(Input::Compact),
            Step::TogglePin(pin) => {
                let text = format!("constraint {pin}");
                let is_pinned = self.session().state(None).pins.contains(&text);
                self.do_chore(if is_pinned { Chore::Unpin { text } } else { Chore::Pin { text } });
            }
            Step::Checkpoint => self.do_chore(Chore::Checkpoint { trigger: Trigger::Interval, label: None }),
            Step::Revert { to, conversation, files } => {
                let files = files.then(stand_ins::changed_file).into_iter().collect();
                let reverted = Reverted {
                    to_sequence: Sequence(to.among(events)),
                    conversation,
                    files,
                    ..Reverted::default()
                };
                self.feed(Input::Revert { reverted, planned_at: Sequence(events) });
            }
            Step::Fork(at) => self.fork(Sequence(at.among(events))),
            Step::Crash => self.feed(Input::Recover),
            Step::Restart => [Input::Suspend, Input::Recover].into_iter().for_each(|input| self.feed(input)),
            Step::SwitchBranch => self.branch.push('x'),
            Step::SwitchProvider => self.provider = if self.provider == "p" { "q" } else { "p" },
            Step::SetWindow(window) => self.window = window,
            Step::EditInstructions => self.instructions = (number % 4 > 0).then(|| format!("rule {number}.")),
            Step::TimePasses => {
                self.now = self.now.plus(Duration::from_mins(1));
                self.feed(Input::Deadline);
            }
        }
    }

    /// With no further trouble and a willing person, all work must end.
    pub fn heal(&mut self) {
        for _ in 0..1000 {
            if !self.session().is_busy() {
                return assert_eq!(self.session().unfinished_turns().count(), 0, "a prompt is stranded");
            }
            for step in [Step::Resume, Step::Answer(Decision::Once), Step::Finish(0)] {
                self.take(&step);
            }
        }
        panic!("a turn never ends");
    }

    fn session(&self) -> &Session {
        &self.journal.live().session
    }

    fn work(&self) -> Vec<Work> {
        self.session().work(&self.journal.live().conversation, sidekeep_tools::catalog())
    }

    fn finish(&mut self, choice: usize) {
        let (wanted, conversation) = (self.work(), &self.journal.live().conversation);
        let Some(work) = wanted.get(choice % wanted.len().max(1)) else { return };
        if let Work::Compact { needs_summary: true, .. } = work {
            let (_, transcript) =
                summary_request(self.session(), conversation, requests::frame(&self.journal));
            let window = self.session().progress.rules.as_ref().and_then(|rules| rules.context_window);
            let tokens = crate::context::message_tokens(&transcript);
            assert!(window.is_none_or(|window| tokens <= window / 2), "{tokens} tokens to summarise");
        }
        let frame = self.session().epoch().map_or(0, |(_, epoch)| epoch.estimated_tokens);
        self.feed(stand_ins::finish(work, choice, frame + conversation.estimated_tokens()));
    }

    fn fork(&mut self, at: Sequence) {
        let from = self.session().id().clone();
        self.journal.fork(&SessionId(format!("fork{}", self.steps)), at);
        (self.draft, self.last_request) = (None, None);
        self.feed(Input::Copied(SessionEvent::Forked { from, at }));
        assert!(!self.session().is_busy() && self.work().is_empty(), "a fork must be at rest");
    }

    fn do_chore(&mut self, chore: Chore) {
        self.journal.commit(keep_house(self.session(), chore, self.now).unwrap());
    }

    fn feed(&mut self, input: Input) {
        let world = World {
            tools: sidekeep_tools::catalog(),
            mcp_tools: &[],
            others_spending: Default::default(),
            root: None,
            now: self.now,
            settings: &Settings::default(),
            instructions: self.instructions.as_deref(),
            branch: Some(&self.branch),
            draft: self.draft.as_ref(),
            model: &|name, _| Ok(self.model(name)),
        };
        let before = self.work();
        let Ok(decision) = decide(self.session(), &self.journal.live().conversation, &input, &world) else {
            return;
        };
        if decision
            .records
            .iter()
            .any(|record| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)))
        {
            self.draft = None;
        }
        self.journal.commit(decision);

        let work = self.work();
        if let [Work::Reply { .. }] = work[..] {
            let request = Request::of(&self.journal);
            if work != before
                || matches!(input, Input::Replied { .. } | Input::ModelFailed(_) | Input::Recover)
            {
                assert_eq!(requests::waiting(&self.journal), [], "a steer was left behind");
                request.check(self.last_request.as_ref(), &self.journal, self.instructions.as_deref());
            } else {
                assert_eq!(self.last_request.as_ref(), Some(&request), "it changed under a running reply");
            }
            self.last_request = Some(request);
        }
    }

    fn model(&self, name: Option<&str>) -> Model {
        let name = name.map_or(self.provider, |name| crate::context::split_model(name).0).to_owned();
        let endpoint =
            Endpoint { name, provider: Provider::new(Api::OpenAiChat, "http://localhost"), key: None };
        let settings = ModelSettings { context_window: self.window, ..ModelSettings::default() };
        Model { name: "m".into(), settings, endpoint, known: Default::default() }
    }
}
