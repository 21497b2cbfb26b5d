//! The usual steps with a session, each of which must succeed.

use serde_json::{Value, json};

use super::{Project, Rpc, kind, kinds, wait_for};

impl Rpc {
    /// Gives its id.
    #[track_caller]
    pub fn create_session(&mut self) -> String {
        self.call("createSession", json!({}))["sessionId"].as_str().unwrap().to_owned()
    }

    /// Creates a session, attaches from its first event, and prompts. Gives the session's id.
    #[track_caller]
    pub fn start_turn(&mut self, text: &str) -> String {
        let session = self.create_session();
        self.attach(&session, 0);
        self.prompt(&session, text);
        session
    }

    #[track_caller]
    pub fn attach(&mut self, session: &str, after: u64) -> Value {
        self.call("attach", json!({ "sessionId": session, "afterSequence": after }))
    }

    #[track_caller]
    pub fn prompt(&mut self, session: &str, text: &str) -> Value {
        self.call("prompt", json!({ "sessionId": session, "text": text }))
    }

    /// The result of `wait` for the last turn.
    #[track_caller]
    pub fn wait(&mut self, session: &str) -> Value {
        self.call("wait", json!({ "sessionId": session }))
    }

    /// Waits for the last turn, which must succeed, and gives its answer.
    #[track_caller]
    pub fn answer(&mut self, session: &str) -> String {
        let waited = self.wait(session);
        assert_eq!(waited["outcome"], "succeeded", "{waited}");
        waited["text"].as_str().unwrap_or_default().to_owned()
    }

    /// Prompts, and gives the result of `wait`.
    #[track_caller]
    pub fn turn(&mut self, session: &str, text: &str) -> Value {
        self.prompt(session, text);
        self.wait(session)
    }

    /// Waits for the last turn, which must need an approval, and gives that approval.
    #[track_caller]
    pub fn question(&mut self, session: &str) -> Value {
        let mut waited = self.wait(session);
        assert_eq!(waited["outcome"], "waiting", "{waited}");
        waited["approvals"][0].take()
    }

    /// Waits for a question, and answers `once`, `always` or `deny`. Gives the approval.
    #[track_caller]
    pub fn decide(&mut self, session: &str, decision: &str) -> Value {
        let approval = self.question(session);
        let id = &approval["approvalId"];
        self.call("approve", json!({ "sessionId": session, "approvalId": id, "decision": decision }));
        approval
    }

    #[track_caller]
    pub fn state(&mut self, session: &str) -> Value {
        self.call("state", json!({ "sessionId": session }))["state"].take()
    }

    /// That of the session's last event.
    #[track_caller]
    pub fn sequence(&mut self, session: &str) -> u64 {
        self.call("state", json!({ "sessionId": session }))["sequence"].as_u64().unwrap()
    }

    /// Asks for a compaction, and waits for it to succeed.
    #[track_caller]
    pub fn compact(&mut self, session: &str) {
        self.call("compact", json!({ "sessionId": session }));
        self.answer(session);
    }

    /// Gives the new session's id.
    #[track_caller]
    pub fn fork(&mut self, session: &str, at: u64) -> String {
        let created = self.call("fork", json!({ "sessionId": session, "atSequence": at }));
        created["sessionId"].as_str().unwrap().to_owned()
    }

    /// All of the session's events, through the `events` method.
    #[track_caller]
    pub fn journal(&mut self, session: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        loop {
            let after = events.last().map_or(json!(0), |event| event["sequence"].clone());
            let mut page = self.call("events", json!({ "sessionId": session, "afterSequence": after }));
            events.append(page["events"].as_array_mut().unwrap());
            if page["hasMore"] == false {
                return events;
            }
        }
    }

    /// The first `event` notification of this [`kind`].
    #[track_caller]
    pub fn event(&mut self, wanted: &str) -> Value {
        let is_it =
            |message: &Value| message["method"] == "sidekeep/event" && kind(&message["params"]) == wanted;
        self.message(&format!("the event {wanted}"), is_it)["params"].take()
    }

    /// Waits for a `delta` notification that holds `text`.
    #[track_caller]
    pub fn delta(&mut self, text: &str) -> Value {
        self.notification("delta", |delta| delta["text"].as_str().is_some_and(|all| all.contains(text)))
    }
}

impl Project {
    /// A session's events, by `sidekeep events dump`: it starts no service, and resumes no turn.
    #[track_caller]
    pub fn events(&self, session: &str) -> Vec<Value> {
        self.run(&["events", "dump", "--session", session]).success().json_lines()
    }

    /// Polls [`Project::events`] until they hold one of this [`kind`], and gives them all.
    #[track_caller]
    pub fn wait_for_event(&self, session: &str, wanted: &str) -> Vec<Value> {
        wait_for(wanted, || Some(self.events(session)).filter(|events| kinds(events).contains(&wanted)))
    }
}
