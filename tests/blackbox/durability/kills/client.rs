//! A client that remembers all that it was told, and goes on with a new front when its own is killed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::workload::DENIED_HOST;
use crate::harness::{Project, Rpc, Signal, is_alive, kind, payloads, with};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    Service,
    Front,
    Both,
}

pub struct Heard {
    /// By session, as they came. The root is first.
    pub events: Vec<(String, Vec<Value>)>,
    pub requests: Vec<Request>,
}

/// One that changes something. Each new front is sent it again, under the same `requestId`.
pub struct Request {
    pub method: String,
    pub params: Value,
    pub results: Vec<Value>,
}

impl Heard {
    pub fn of_the_root(&self) -> &[Value] {
        &self.events[0].1
    }

    fn add_request(&mut self, method: &str, params: Value) {
        let params = with(params, json!({ "sessionId": self.events[0].0, "requestId": self.requests.len() }));
        self.requests.push(Request { method: method.to_owned(), params, results: Vec::new() });
    }

    fn add_event(&mut self, event: &Value) {
        match kind(event) {
            "NodeSpawned" => {
                self.events.push((event["payload"]["node_id"].as_str().unwrap().to_owned(), Vec::new()));
            }
            // A turn's third crash pauses it.
            "paused" => self.add_request("resume", json!({})),
            _ => {}
        }
        let (_, events) = self.events.iter_mut().find(|(id, _)| event["session_id"] == *id).unwrap();
        events.push(event.clone());
    }
}

pub struct Client<'a> {
    project: &'a Project,
    front: Front,
    pub heard: Heard,
}

struct Front {
    rpc: Rpc,
    /// How many of its messages are in `Heard`.
    read: usize,
    /// How many of the sessions it was told to attach.
    attached: usize,
    /// The place of each request that it was sent, by its JSON-RPC id.
    sent: BTreeMap<u64, usize>,
}

impl Front {
    fn new(rpc: Rpc) -> Self {
        Self { read: rpc.received().len(), rpc, attached: 0, sent: BTreeMap::new() }
    }
}

impl<'a> Client<'a> {
    pub fn new(project: &'a Project) -> Self {
        let mut rpc = project.rpc();
        let heard = Heard { events: vec![(rpc.create_session(), Vec::new())], requests: Vec::new() };
        Self { project, front: Front::new(rpc), heard }
    }

    pub fn request(&mut self, method: &str, params: Value) {
        self.heard.add_request(method, params);
        self.speak();
    }

    /// Answers each question that it has heard, once.
    pub fn answer_questions(&mut self) {
        let answered = self.heard.requests.iter().filter(|request| request.method == "approve").count();
        let asked: Vec<_> =
            payloads(self.heard.of_the_root(), "ApprovalRequested").into_iter().cloned().collect();
        for question in &asked[answered..] {
            let is_denied = question["summary"].as_str().unwrap().contains(DENIED_HOST);
            let decision = if is_denied { "deny" } else { "once" };
            self.request("approve", json!({ "approvalId": question["approval_id"], "decision": decision }));
        }
    }

    /// Waits for one message.
    pub fn listen(&mut self) {
        while self.front.read == self.front.rpc.received().len() {
            self.front.rpc.next();
        }
        self.take_in();
        self.speak();
    }

    pub fn kill(&mut self, victim: Victim) {
        if victim != Victim::Service {
            assert!(is_alive(self.front.rpc.front.pid()), "the front died by itself");
            self.front.rpc.front.signal(Signal::KILL);
        }
        if victim != Victim::Front {
            self.project.kill_service();
        }
    }

    /// What the killed front wrote before it died counts as heard.
    pub fn come_back(&mut self, connect: fn(&Project) -> Rpc) {
        self.front.rpc.wait_for_exit();
        self.take_in();
        self.front = Front::new(connect(self.project));
        self.speak();
    }

    /// Its front goes with it.
    pub fn leave(self) -> Heard {
        self.heard
    }

    fn take_in(&mut self) {
        let Front { rpc, read, sent, .. } = &mut self.front;
        for message in &rpc.received()[std::mem::replace(read, rpc.received().len())..] {
            assert!(message.get("error").is_none(), "a request was refused: {message}");
            if message["method"] == "sidekeep/event" {
                self.heard.add_event(&message["params"]);
            } else if let Some(result) = message.get("result")
                && let Some(place) = sent.get(&message["id"].as_u64().unwrap())
            {
                self.heard.requests[*place].results.push(result.clone());
            }
        }
    }

    /// Sends what this front has not yet been sent.
    fn speak(&mut self) {
        let Front { rpc, attached, sent, .. } = &mut self.front;
        for (session, events) in &self.heard.events[std::mem::replace(attached, self.heard.events.len())..] {
            let after = events.last().map_or(json!(0), |event| event["sequence"].clone());
            rpc.begin("attach", json!({ "sessionId": session, "afterSequence": after }));
        }
        for (place, request) in self.heard.requests.iter().enumerate().skip(sent.len()) {
            sent.insert(rpc.begin(&request.method, request.params.clone()), place);
        }
    }
}
