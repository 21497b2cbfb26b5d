//! The questions of a call that has started.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sidekeep_domain::{Ask, Settings, ToolOutcome};
use sidekeep_protocol::facts::{
    Access, AgentAction, Briefed, Inquiry, Origin, SessionEvent, ToolStarted, UserInput,
};
use sidekeep_protocol::{ErrorCode, EventId, Fact, Record, Refusal, Status, Timestamp};

use crate::{Conversation, Input, Permit, Session, Standing, Work, World, decide};

struct Running(Session);

fn payload<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn host() -> Access {
    payload(json!({ "kind": "host", "host": "example.test" }))
}

fn ask(ask: Ask) -> Input {
    Input::Ask { call: "c".into(), ask }
}

impl Running {
    /// Makes a session whose command has started, after the events `first`.
    fn after(first: Option<Fact>) -> Self {
        let call = json!({ "call_id": "c", "action_type": "shell", "params": { "command": "make" } });
        let started = json!({ "call_id": "c", "access": { "kind": "command", "command": "make" } });
        let mut session = Session::new("s".into());
        for fact in first.into_iter().chain([
            UserInput::new(Origin::Person, "Go", None).into(),
            SessionEvent::TurnStarted { branch: None }.into(),
            payload::<AgentAction>(call).into(),
            payload::<ToolStarted>(started).into(),
        ]) {
            let sequence = session.sequence().next();
            let id = EventId::new(session.id(), sequence);
            let turn = Some("s-t1".into());
            session.apply(&Record { id, sequence, timestamp: Timestamp(0), source: None, turn, fact });
        }
        Self(session)
    }

    fn feed(&mut self, input: &Input) -> Result<Vec<Fact>, Refusal> {
        let world = World {
            now: Timestamp(1),
            settings: &Settings::default(),
            instructions: &|_| None,
            situation: &|| None,
            branch: None,
            tools: sidekeep_tools::catalog(),
            mcp_tools: &[],
            draft: None,
            root: None,
            others_spending: Default::default(),
            model: &|_, _| Err(Refusal::new(ErrorCode::NoModel, "no test here asks one")),
        };
        let decision = decide(&self.0, &Conversation::default(), input, &world)?;
        decision.records.iter().for_each(|record| self.0.apply(record));
        Ok(decision.records.into_iter().map(|record| record.fact).collect())
    }

    fn types(&mut self, input: &Input) -> Vec<&'static str> {
        self.feed(input).unwrap().iter().map(Fact::event_type).collect()
    }

    fn answer(&self, option: Option<&str>, text: Option<&str>) -> Input {
        let id = self.0.state(None).questions[0].question_id.clone();
        Input::Answer { id, option: option.map(str::to_owned), text: text.map(str::to_owned) }
    }

    /// Asserts that the call is still wanted, by a service that has only a snapshot of the session.
    #[track_caller]
    fn standing(&self) -> Standing {
        let restarted = Session::from_snapshot("s".into(), &self.0.snapshot()).unwrap();
        assert!(restarted.needs_recovery());
        match &restarted.work(&Conversation::default(), sidekeep_tools::catalog())[..] {
            [Work::Perform { standing, stop: false, .. }] => standing.clone(),
            work => panic!("the call does not run on: {work:?}"),
        }
    }
}

#[test]
fn the_call_runs_on_while_a_permission_is_open_and_hears_the_answer() {
    let refused = Permit::Refused("the user said no: use the mirror".to_owned());
    for (option, expected) in [("once", Permit::Given), ("always", Permit::Given), ("deny", refused)] {
        let mut running = Running::after(None);
        assert_eq!(running.types(&ask(Ask::Permission(host()))), ["ApprovalRequested"]);
        assert_eq!(running.0.summary().status, Status::Waiting);
        assert_eq!(running.standing().permit(&host()), Permit::MustAsk);
        assert!(running.types(&ask(Ask::Permission(host()))).is_empty());

        assert_eq!(
            running.types(&running.answer(Some(option), Some("use the mirror"))),
            ["ApprovalResolved"]
        );
        assert_eq!(running.standing().permit(&host()), expected);
        assert!(running.types(&ask(Ask::Permission(host()))).is_empty());
    }
}

#[test]
fn a_choice_that_the_call_needs_takes_only_its_options_and_neither_expires_nor_yields_to_a_prompt() {
    let mut running = Running::after(None);
    let options = payload(json!([{ "id": "keep", "label": "Keep", "tone": "plain" }]));
    let choice = ask(Ask::Inquiry(Inquiry { key: "k".into(), options, ..Inquiry::default() }));
    assert_eq!(running.types(&choice), ["QuestionAsked"]);
    assert_eq!(running.0.deadline(), None);
    let (attachments, delivery, options) = Default::default();
    assert_eq!(
        running.types(&Input::Prompt { text: "Also".into(), attachments, delivery, options }),
        ["UserInput"]
    );

    assert_eq!(running.feed(&running.answer(None, Some("words"))).unwrap_err().details["field"], "text");
    assert_eq!(running.types(&running.answer(Some("keep"), None)), ["QuestionAnswered"]);
    assert_eq!(running.standing().answers.inquiries["k"].option.as_deref(), Some("keep"));
    assert!(running.types(&choice).is_empty());
}

#[test]
fn a_call_that_ends_first_withdraws_its_question() {
    let mut running = Running::after(None);
    running.types(&ask(Ask::Permission(host())));
    let late = running.answer(Some("always"), None);
    let finished = Input::Finished { call: "c".into(), outcome: ToolOutcome::error("it timed out") };
    assert_eq!(running.types(&finished)[..2], ["ApprovalResolved", "ToolResult"]);
    assert_eq!(running.feed(&late).unwrap_err().code, ErrorCode::ApprovalNotFound);
}

#[test]
fn a_child_asks_nobody_and_is_blocked_when_its_call_does() {
    let brief = json!({
        "briefVersion": 1, "role": "worker", "mission": "Build", "scope": ["src"], "tokenCap": 1000, "depth": 0,
        "report": { "sections": [], "maxTokens": 100 },
    });
    let briefed =
        json!({ "root_id": "r", "node_id": "s", "parent_id": "r", "brief": brief, "tools": ["shell"] });
    let mut running = Running::after(Some(payload::<Briefed>(briefed).into()));
    assert_eq!(running.standing().permit(&host()), Permit::Blocked);
    assert!(running.types(&ask(Ask::Permission(host()))).is_empty());

    let outcome = ToolOutcome { blocked_on: Some(host().into()), ..ToolOutcome::error("no network") };
    let facts = running.feed(&Input::Finished { call: "c".into(), outcome }).unwrap();
    assert!(
        facts.iter().any(|fact| matches!(fact, Fact::SessionEvent(SessionEvent::Blocking { .. }))),
        "{facts:?}"
    );
}
