//! Requests that have no answer yet, kept so that they can be sent again.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use sidekeep_host::random_id;
use sidekeep_protocol::methods::{
    self, Attach, DeleteSession, Detach, Interrupt, Kind, Method, Revert, Wait,
};
use sidekeep_protocol::{Refusal, SessionId, limits, rpc};

/// This is well above `limits::WAITS`, so that requests that wait never keep out the one that would end them.
const MOST_REQUESTS: usize = 4096;
const MOST_BYTES: usize = 2 * limits::FRAME;
/// The longest line that the service reads. A frame grows by its `requestId`, and where `1e9` is written out in full.
const LONGEST_LINE: usize = 2 * limits::FRAME;

pub struct Request {
    pub line: String,
    pub kind: Kind,
    pub purpose: Purpose,
    is_answered_in_order: bool,
    /// It was made after the service had closed the connection.
    pub came_late: bool,
}

/// What a request means to the client itself.
pub enum Purpose {
    Attach(Attach),
    Detach(SessionId),
    Wait(SessionId),
    /// It ends a turn that the last service left open, before that can go on.
    Interrupt(Interrupt),
    Other,
}

impl Request {
    pub fn new(
        ticket: u64,
        method: &str,
        kind: Kind,
        mut params: Map<String, Value>,
    ) -> Result<Self, Refusal> {
        if kind == Kind::Changes && params.get("requestId").is_none_or(Value::is_null) {
            params.insert("requestId".into(), random_id(24).into());
        }
        let line = rpc::request(ticket, method, &params);
        if line.len() > LONGEST_LINE {
            // The service would refuse it unread, and so could not say which request it meant.
            return Err(rpc::Malformed::too_large().refusal);
        }
        let purpose = match method {
            Attach::NAME => Purpose::Attach(rpc::parse_params(params)?),
            Detach::NAME => Purpose::Detach(rpc::parse_params::<Detach>(params)?.session_id),
            Wait::NAME => Purpose::Wait(rpc::parse_params::<Wait>(params)?.session_id),
            Interrupt::NAME => Purpose::Interrupt(rpc::parse_params(params)?),
            // Whoever wants a session's work gone does not want more of it first.
            Revert::NAME | methods::RevertHunk::NAME | DeleteSession::NAME if kind == Kind::Changes => {
                Purpose::Interrupt(Interrupt { turn_id: None, ..rpc::parse_params(params)? })
            }
            _ => Purpose::Other,
        };
        let is_answered_in_order = methods::is_answered_in_order(method);
        Ok(Self { line, kind, purpose, is_answered_in_order, came_late: false })
    }

    /// The session whose live work it follows.
    pub fn followed(&self) -> Option<&SessionId> {
        match &self.purpose {
            Purpose::Attach(Attach { session_id, .. }) | Purpose::Wait(session_id) => Some(session_id),
            Purpose::Detach(_) | Purpose::Interrupt(_) | Purpose::Other => None,
        }
    }

    pub fn interrupt(&self) -> Option<Interrupt> {
        let Purpose::Interrupt(interrupt) = &self.purpose else { return None };
        Some(interrupt.clone())
    }
}

/// Tickets only grow, so their order is the order of the requests.
#[derive(Default)]
pub struct Pending {
    requests: BTreeMap<u64, Request>,
    bytes: usize,
    last_ticket: u64,
}

impl Pending {
    /// Tickets begin at 1, since the greeting has 0.
    pub fn ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    pub fn insert(&mut self, ticket: u64, request: Request) {
        self.bytes += request.line.len();
        self.requests.insert(ticket, request);
    }

    pub fn remove(&mut self, ticket: u64) -> Option<Request> {
        self.requests.remove(&ticket).inspect(|request| self.bytes -= request.line.len())
    }

    pub fn take_all(&mut self) -> BTreeMap<u64, Request> {
        self.bytes = 0;
        std::mem::take(&mut self.requests)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Request> {
        self.requests.values_mut()
    }

    /// What a connection must allow for all the pending requests, or `None` if there are none.
    pub fn need(&self) -> Option<Kind> {
        let mut kinds = self.requests.values().map(|request| request.kind);
        kinds.clone().find(|kind| *kind != Kind::Reads).or_else(|| kinds.next())
    }

    pub fn interrupts(&self) -> impl Iterator<Item = Interrupt> {
        self.requests.values().filter_map(Request::interrupt)
    }

    pub fn awaits_ordered_answer(&self) -> bool {
        self.requests.values().any(|request| request.is_answered_in_order)
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.requests.len() < MOST_REQUESTS && self.bytes < MOST_BYTES
    }
}
