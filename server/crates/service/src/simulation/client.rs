//! A client that behaves as a front does: after a break it takes up its attachments, and sends again what has
//! no answer. It checks what it is sent as it reads.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sidekeep_protocol::link::{Connect, Reattach};
use sidekeep_protocol::methods::{Attached, Method};
use sidekeep_protocol::notifications::{Delta, Items, Notice, Notification};
use sidekeep_protocol::outbox::{self, Delivery, Outbox, Outgoing};
use sidekeep_protocol::rpc::FromService;
use sidekeep_protocol::transcript::Item;
use sidekeep_protocol::{Assist, ErrorCode, Event, Refusal, SessionId, VERSION};
use tokio::sync::oneshot;

use super::machine::Machine;
use crate::inbox::{ClientId, Message};
use crate::request::{Call, PlannedRevert, Request};

/// More than fills an outbox.
const CLOG_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Client {
    connection: Option<Connection>,
    /// A request's place in this list is its id.
    pub requests: Vec<Sent>,
    pub followed: BTreeMap<SessionId, Followed>,
    request_ids: u64,
    pub has_fallen_behind: bool,
    pub has_heard_of_a_stall: bool,
    pub has_sent_again: bool,
}

struct Connection {
    id: ClientId,
    outbox: Outbox,
    delivery: Delivery,
}

#[derive(Clone)]
pub struct Sent {
    pub method: &'static str,
    pub params: Value,
    pub answer: Option<Result<Value, Refusal>>,
}

impl Sent {
    /// Such a request cannot be refused, and is not sent again on the next connection.
    pub fn belongs_to_its_connection(&self) -> bool {
        [Connect::NAME, Reattach::NAME, "attach"].contains(&self.method)
    }
}

/// What the client has heard of a session.
#[derive(Default)]
pub struct Followed {
    pub events: Vec<Event>,
    /// The items as they were last pushed, by id.
    pub items: BTreeMap<String, Item>,
    /// Whether a revert has changed items that were not pushed again.
    pub must_redraw: bool,
    pub recap: String,
    /// How many bytes of each reply's text have come on this connection.
    streamed: BTreeMap<String, usize>,
}

impl Client {
    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    pub fn connect(&mut self, id: ClientId, machine: &Machine) -> Vec<Message> {
        let (outbox, delivery) = outbox::open();
        let mut messages = vec![Message::Joined(id, outbox.clone())];
        self.connection = Some(Connection { id, outbox, delivery });
        self.requests.retain(|sent| !sent.belongs_to_its_connection());
        let unanswered = (0..self.requests.len()).filter(|place| self.requests[*place].answer.is_none());
        let unanswered: Vec<_> = unanswered.collect();

        let (workspace, environment) = (machine.workspace(), machine.environment());
        let connect =
            json!({"client": "rpc", "version": VERSION, "workspace": workspace, "environment": environment});
        messages.push(self.send(Connect::NAME, connect));
        for id in self.followed.keys().cloned().collect::<Vec<_>>() {
            let followed = self.followed.get_mut(&id).unwrap();
            followed.streamed.clear();
            let reattach =
                json!({"sessionId": id, "afterSequence": followed.events.len(), "transcript": true});
            messages.push(self.send(Reattach::NAME, reattach));
        }
        self.has_sent_again |= unanswered.iter().any(|place| self.requests[*place].method == "prompt");
        messages.extend(unanswered.into_iter().map(|place| self.message(place)));
        messages
    }

    /// Whatever the client has not read is lost.
    pub fn disconnect(&mut self) -> Option<Message> {
        self.connection.take().map(|connection| Message::Left(connection.id))
    }

    /// A request that has no `requestId` is given a new one.
    pub fn send(&mut self, method: &'static str, mut params: Value) -> Message {
        if params.get("requestId").is_none() {
            self.request_ids += 1;
            params["requestId"] = json!(self.request_ids);
        }
        self.requests.push(Sent { method, params, answer: None });
        self.message(self.requests.len() - 1)
    }

    pub fn follow(&mut self, id: &SessionId) -> Message {
        self.followed.insert(id.clone(), Followed::default());
        self.send("attach", json!({"sessionId": id, "afterSequence": 0, "transcript": true}))
    }

    /// Fills the outbox, as unread answers would.
    pub fn clog(&self) {
        self.connection.iter().for_each(|connection| connection.outbox.send(" ".repeat(CLOG_BYTES)));
    }

    /// Reads at most `limit` messages. It stops early at a mark, and then returns what the writer must be told.
    pub fn read(&mut self, limit: usize) -> Option<Message> {
        for _ in 0..limit {
            let connection = self.connection.as_mut()?;
            match connection.delivery.take()? {
                Outgoing::Message(line) if line.len() == CLOG_BYTES => {}
                Outgoing::Message(line) => self.hear(serde_json::from_str(&line).unwrap()),
                Outgoing::Mark => {
                    self.has_fallen_behind = true;
                    return Some(Message::CaughtUp(connection.id));
                }
                Outgoing::Close => return None,
            }
        }
        None
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &Sent> {
        self.requests.iter().filter(|sent| sent.answer.is_none())
    }

    fn message(&self, place: usize) -> Message {
        let Sent { method, params, .. } = &self.requests[place];
        let name =
            if method.starts_with("link/") { (*method).to_owned() } else { format!("sidekeep/{method}") };
        let mut params = params.clone();
        let plan = params.as_object_mut().unwrap().remove("plan");
        let mut call = Call::parse(json!(place), &name, params.clone()).unwrap();
        // The reader plans a revert from real files, which the fake tools do not make.
        if let Some(plan) = plan {
            call.request = Request::PlannedRevert(Box::new(PlannedRevert {
                session: parse(&params["sessionId"]),
                reverted: parse(&plan["reverted"]),
                planned_at: parse(&plan["plannedAt"]),
                restoration: parse(&json!({"restored": [], "conflicts": [], "uncertain": []})),
            }));
        }
        let client = self.connection.as_ref().expect("only a connected client sends").id;
        Message::Called { client, call: Box::new(call), done: oneshot::channel().0 }
    }

    fn hear(&mut self, FromService { id, method, params, result, error }: FromService) {
        if let Some(id) = id {
            let result = result.map_or(Value::Null, |result| serde_json::from_str(result.get()).unwrap());
            let sent = &mut self.requests[id as usize];
            assert!(error.is_none() || !sent.belongs_to_its_connection(), "{error:?}");
            if sent.method == "attach" {
                let Attached { session_id, state, .. } = parse(&result);
                let followed = self.followed.get_mut(&session_id).unwrap();
                followed.streamed.extend(state.draft.map(|draft| (draft.reply_id.0, draft.text.len())));
                followed.recap = state.assist.map(|assist| assist.recap).unwrap_or_default();
            }
            let earlier = sent.answer.replace(error.map_or(Ok(result), Err));
            return assert!(earlier.is_none(), "{} was answered twice", sent.method);
        }
        let params = params.unwrap();
        match method.unwrap().as_str() {
            Event::NAME => self.hear_event(serde_json::from_str(params.get()).unwrap()),
            Items::NAME => self.hear_items(serde_json::from_str(params.get()).unwrap()),
            Delta::NAME => self.hear_delta(serde_json::from_str(params.get()).unwrap()),
            Assist::NAME => {
                let assist: Assist = serde_json::from_str(params.get()).unwrap();
                self.followed.get_mut(&assist.session_id).unwrap().recap = assist.recap;
            }
            Notice::NAME => {
                let notice: Notice = serde_json::from_str(params.get()).unwrap();
                assert_eq!(notice.code, ErrorCode::JournalWriteFailed, "{notice:?}");
                self.has_heard_of_a_stall = true;
            }
            _ => {}
        }
    }

    fn hear_event(&mut self, event: Event) {
        let events = &mut self.followed.get_mut(&event.session_id).unwrap().events;
        assert_eq!(event.sequence.0, events.len() as u64 + 1, "a client missed an event, or got it twice");
        events.push(event);
    }

    fn hear_items(&mut self, pushed: Items) {
        let followed = self.followed.get_mut(&pushed.session_id).unwrap();
        followed.must_redraw |= pushed.earlier_changed;
        followed.items.extend(pushed.items.into_iter().map(|item| (item.id.to_string(), item)));
    }

    fn hear_delta(&mut self, delta: Delta) {
        let followed = self.followed.get_mut(&delta.session_id).unwrap();
        let streamed = followed.streamed.entry(delta.reply_id.0).or_default();
        assert_eq!(delta.offset, *streamed, "a client missed a part of a reply, or got it twice");
        *streamed += delta.text.len();
    }
}

fn parse<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}
