//! Drives a session through seeded, random schedules of everything that can happen to it.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sidekeep_domain::{
    Endpoint, Intent, Message, Model, ProposedCall, Provider, Reply, Settings, ToolCall, ToolOutcome, digest,
};
use sidekeep_protocol::facts::{
    Access, Api, Decision, Delivery, Finish, Place, SessionEvent, SystemError, TurnOptions,
};
use sidekeep_protocol::{Draft, ErrorCode, Fact, Record, Timestamp};

use crate::{Input, Session, Work, World, create, decide};

#[derive(Clone, Debug)]
enum Step {
    Prompt {
        queue: bool,
        timed: bool,
    },
    /// Finishes one piece of the work that is wanted. The number picks which, and how.
    Finish(usize),
    Stream,
    Answer(Decision),
    Interrupt,
    Resume,
    Crash,
    Restart,
    SwitchBranch,
    TimePasses,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => any::<(bool, bool)>().prop_map(|(queue, timed)| Step::Prompt { queue, timed }),
        14 => (0..1000usize).prop_map(Step::Finish),
        2 => Just(Step::Stream),
        4 => prop::sample::select(vec![Decision::Once, Decision::Always, Decision::Deny]).prop_map(Step::Answer),
        7 => prop::sample::select(vec![
            Step::Interrupt, Step::Resume, Step::Crash, Step::Crash, Step::Restart, Step::SwitchBranch,
            Step::TimePasses,
        ]),
    ]
}

struct Simulation {
    session: Session,
    journal: Vec<Record>,
    now: Timestamp,
    branch: String,
    draft: Option<Draft>,
    last_request: Vec<Message>,
}

impl Simulation {
    fn new() -> Self {
        let mut session = Session::new("s".into());
        let journal = create(&session, None, None, Timestamp(0)).records;
        journal.iter().for_each(|record| session.apply(record));
        Self {
            session,
            journal,
            now: Timestamp(0),
            branch: "main".into(),
            draft: None,
            last_request: Vec::new(),
        }
    }

    fn take(&mut self, step: &Step) {
        match *step {
            Step::Prompt { queue, timed } => self.feed(Input::Prompt {
                text: format!("prompt {}", self.journal.len()),
                delivery: if queue { Delivery::Queue } else { Delivery::Steer },
                options: TurnOptions { timeout_ms: timed.then_some(90_000), ..TurnOptions::default() },
            }),
            Step::Finish(choice) => self.finish(choice),
            Step::Stream if matches!(self.session.work()[..], [Work::Reply { .. }]) => {
                self.draft =
                    Some(Draft { reply_id: "r".into(), text: "so far".into(), reasoning: String::new() });
            }
            Step::Stream => {}
            Step::Answer(decision) => {
                if let Some(approval) = self.session.state(None).approvals.pop() {
                    self.feed(Input::Approve { id: approval.approval_id, decision, reason: None });
                }
            }
            Step::Interrupt => self.feed(Input::Interrupt { turn: None }),
            Step::Resume => self.feed(Input::Resume),
            Step::Crash => self.crash(),
            Step::Restart => {
                self.feed(Input::Suspend);
                self.crash();
            }
            Step::SwitchBranch => self.branch.push('x'),
            Step::TimePasses => {
                self.now = self.now.plus(Duration::from_mins(1));
                self.feed(Input::Deadline);
            }
        }
    }

    fn finish(&mut self, choice: usize) {
        let wanted = self.session.work();
        let Some(work) = wanted.get(choice % wanted.len().max(1)) else { return };
        self.feed(match work {
            Work::Reply { .. } => reply(choice),
            Work::Perform { job, .. } => finished(job),
            Work::Examine { job, clearance } => {
                let access = match job.call().unwrap() {
                    ToolCall::Read(read) if read.path == "in" => {
                        Access::Read { path: read.path, place: Place::Workspace }
                    }
                    ToolCall::Read(read) => Access::Read { path: read.path, place: Place::Outside },
                    ToolCall::Shell(shell) => Access::Command { command: shell.command },
                    call => unreachable!("{call:?} is never proposed"),
                };
                if matches!(access, Access::Read { .. }) && clearance.allows(&access) {
                    finished(job)
                } else {
                    Input::Examined {
                        call: job.call_id.clone(),
                        intent: Intent { access, change: None, problem: None },
                    }
                }
            }
        });
    }

    /// Reads every event back from its stored form.
    fn crash(&mut self) {
        let mut folded = Session::new("s".into());
        for record in &self.journal {
            folded.apply(&record.to_event(&"s".into()).to_record().unwrap());
        }
        assert_eq!(folded, self.session);
        self.feed(Input::Recover);
    }

    fn feed(&mut self, input: Input) {
        let provider = Provider::new(Api::OpenAiChat, "http://localhost");
        let endpoint = Endpoint { name: "p".into(), provider, key: None };
        let model = Model { name: "m".into(), settings: Default::default(), endpoint };
        let world = World {
            now: self.now,
            settings: &Settings::default(),
            instructions: None,
            branch: Some(&self.branch),
            draft: self.draft.as_ref(),
            model: &|_, _| Ok(model.clone()),
        };
        let was_replying = self.session.work().into_iter().find(|work| matches!(work, Work::Reply { .. }));
        let Ok(decision) = decide(&self.session, &input, &world) else { return };
        for record in decision.records {
            self.session.apply(&record);
            self.draft.take_if(|_| matches!(record.fact, Fact::ModelReply(_) | Fact::ReplyCut(_)));
            self.journal.push(record);
        }
        assert_eq!(decision.summary, self.session.summary());
        if let [work @ Work::Reply { .. }] = &self.session.work()[..] {
            let is_new = matches!(input, Input::Replied { .. } | Input::Recover)
                || was_replying.as_ref() != Some(work);
            self.check_request(is_new);
        }
    }

    fn check_request(&mut self, is_new: bool) {
        let messages = self.session.messages();
        assert!(messages.starts_with(&self.last_request), "a request must extend the one before");
        assert!(is_new || messages == self.last_request, "the conversation changed under a running reply");
        let mut unanswered = Vec::new();
        for message in messages {
            match message {
                Message::Tool { call_id, .. } => assert_eq!(unanswered.pop(), Some(call_id)),
                _ => assert!(unanswered.is_empty(), "{unanswered:?} have no result"),
            }
            if let Message::Assistant { calls, .. } = message {
                unanswered = calls.iter().rev().map(|call| &call.id).collect();
            }
        }
        assert!(unanswered.is_empty() && !matches!(messages.last(), Some(Message::Assistant { .. }) | None));
        self.last_request = messages.to_vec();
    }

    /// With no further trouble and a willing person, every turn must end.
    fn heal(&mut self) {
        for _ in 0..1000 {
            if self.session.open_turn().is_none() {
                return;
            }
            for step in [Step::Resume, Step::Answer(Decision::Once), Step::Finish(0)] {
                self.take(&step);
            }
        }
        panic!("a turn never ends");
    }

    fn check_journal(&self) {
        let (mut ids, mut once) = (BTreeSet::new(), BTreeSet::new());
        for (record, sequence) in self.journal.iter().zip(1..) {
            assert_eq!(record.sequence.0, sequence);
            assert!(record.source.as_ref().is_none_or(|source| ids.contains(source)), "{record:?}");
            ids.insert(&record.id);
            let mark = match &record.fact {
                Fact::ToolStarted(started) => ("started", &started.call_id.0),
                Fact::ToolResult(result) => ("result", &result.call_id.0),
                Fact::SessionEvent(SessionEvent::TurnEnded { .. }) => {
                    ("ended", &record.turn.as_ref().unwrap().0)
                }
                _ => continue,
            };
            assert!(once.insert(mark), "{mark:?} happened twice");
        }
        for record in &self.journal {
            assert!(record.turn.as_ref().is_none_or(|turn| once.contains(&("ended", &turn.0))), "{record:?}");
            if let Fact::AgentAction(action) = &record.fact {
                assert!(action.call_id.as_ref().is_none_or(|call| once.contains(&("result", &call.0))));
            }
        }
    }
}

fn finished(job: &crate::Job) -> Input {
    Input::Finished { call: job.call_id.clone(), outcome: ToolOutcome::ok(job.sequence.to_string()) }
}

/// Zero is a plain answer. The calls share one id, as some models' do.
fn reply(choice: usize) -> Input {
    const CALLS: [(&str, &str); 5] = [
        ("read", r#"{"path":"in"}"#),
        ("shell", r#"{"command":"make"}"#),
        ("read", r#"{"path":"out"}"#),
        ("shell", r#"{"command":"#),
        ("fly", ""),
    ];
    if choice % 17 == 1 {
        return Input::ModelFailed(SystemError {
            error_code: ErrorCode::ModelUnavailable,
            message: "down".into(),
        });
    }
    let calls =
        CALLS.iter().cycle().skip(choice % 5).take(choice % 4).map(|(name, arguments)| ProposedCall {
            id: "call".into(),
            name: (*name).into(),
            arguments: (*arguments).into(),
            ..ProposedCall::default()
        });
    let finish = if choice % 19 == 1 { Finish::Length } else { Finish::Stop };
    let reply = Reply {
        text: "text".into(),
        calls: calls.collect(),
        finish,
        usage: None,
        opaque: Default::default(),
    };
    Input::Replied { id: "r".into(), request_hash: digest(b""), reply }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(400) })]

    #[test]
    fn whatever_happens_each_call_has_one_result_each_turn_ends_and_the_fold_equals_the_live_state(
        steps in prop::collection::vec(step(), 1..80),
    ) {
        let mut simulation = Simulation::new();
        steps.iter().for_each(|step| simulation.take(step));
        simulation.heal();
        simulation.crash();
        simulation.check_journal();
    }
}
