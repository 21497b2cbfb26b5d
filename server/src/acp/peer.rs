//! The editor, as everything here writes to it. Writing never waits, so an editor that has stopped reading
//! can still cancel or leave.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};
use sidekeep_protocol::outbox::{Framing, Outbox};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, rpc};
use tokio::task::JoinHandle;

use super::schema::{
    self, CLIENT_METHOD_NAMES, CancelRequestNotification, PROTOCOL_LEVEL_METHOD_NAMES, SessionNotification,
    SessionUpdate,
};

/// Past this much unread output nothing is taken from a service, which then holds the events back.
const BACKLOG_THAT_PAUSES_SERVICES: usize = 256 << 10;
const BACKLOG_THAT_PAUSES_INPUT: usize = 32 << 20;

pub struct Peer {
    outbox: Outbox,
    /// Our unanswered requests, each with the session that made it.
    asked: RefCell<BTreeMap<i64, SessionId>>,
    last_request: Cell<i64>,
    pub shows_notices: Cell<bool>,
    pub shows_forms: Cell<bool>,
}

impl Peer {
    /// The task writes to standard output, until that is closed or the peer is dropped.
    pub fn new() -> (Rc<Self>, JoinHandle<io::Result<()>>) {
        let (outbox, writing) = crate::rpc::output(Framing::Lines);
        let peer = Self {
            outbox,
            asked: RefCell::default(),
            last_request: Cell::new(0),
            shows_notices: Cell::new(false),
            shows_forms: Cell::new(false),
        };
        (Rc::new(peer), writing)
    }

    /// Waits for room, and returns false once nobody reads the output.
    pub async fn has_room_for_answers(&self) -> bool {
        self.outbox.backlog_below(BACKLOG_THAT_PAUSES_INPUT).await
    }

    pub async fn room_for_updates(&self) {
        if !self.outbox.backlog_below(BACKLOG_THAT_PAUSES_SERVICES).await {
            // Nobody reads the output, so there will never be room.
            std::future::pending::<()>().await;
        }
    }

    pub fn answer(&self, id: &Value, result: &impl Serialize) {
        self.outbox.send(rpc::response(id, &Ok(rpc::to_raw(result))));
    }

    /// `data.code` keeps Sidekeep's name for the cause.
    pub fn refuse(&self, id: &Value, refusal: Refusal) {
        let number = match (refusal.code, refusal.code.number()) {
            (ErrorCode::SessionNotFound, _) => schema::ErrorCode::ResourceNotFound,
            (_, number) => match schema::ErrorCode::from(number as i32) {
                schema::ErrorCode::Other(_) => schema::ErrorCode::InternalError,
                shared => shared,
            },
        };
        let mut error = json!(refusal);
        error["code"] = json!(number);
        self.outbox.send(json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string());
    }

    pub fn update(&self, session: &SessionId, update: SessionUpdate) {
        let notification = SessionNotification::new(session.0.clone(), update);
        self.outbox.send(rpc::notification(CLIENT_METHOD_NAMES.session_update, &notification));
    }

    /// Returns the request's id.
    pub fn ask(&self, session: &SessionId, method: &str, params: &impl Serialize) -> i64 {
        let id = self.last_request.get() + 1;
        self.last_request.set(id);
        self.asked.borrow_mut().insert(id, session.clone());
        self.outbox.send(rpc::request(id as u64, method, params));
        id
    }

    /// Gives the session that made the request, unless that was answered or withdrawn before.
    pub fn settle(&self, request: i64) -> Option<SessionId> {
        self.asked.borrow_mut().remove(&request)
    }

    pub fn withdraw(&self, request: i64) {
        if self.settle(request).is_some() {
            let cancel = CancelRequestNotification::new(request);
            self.outbox.send(rpc::notification(PROTOCOL_LEVEL_METHOD_NAMES.cancel_request, &cancel));
        }
    }
}
