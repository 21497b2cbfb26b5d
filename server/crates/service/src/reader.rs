//! Answers that need only the journal. They have a connection of their own, so a long read holds up no
//! turn, and they work the same when no service runs.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use sidekeep_engine::Session;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{self, Capabilities, Greeting, SessionList, State, StateAt};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Fact, PROTOCOL_VERSION, Refusal, Sequence, SessionId, Status, VERSION};

use crate::request::Request;

pub struct Reader {
    path: Option<PathBuf>,
    /// Opened at the first need.
    journal: Mutex<Option<Journal>>,
    /// Whether open turns are being worked on.
    awake: AtomicBool,
}

impl Reader {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self { path, journal: Mutex::new(None), awake: AtomicBool::new(false) }
    }

    pub fn is_awake(&self) -> bool {
        self.awake.load(Ordering::Relaxed)
    }

    pub fn wake(&self) {
        self.awake.store(true, Ordering::Relaxed);
    }

    /// Whether the writer has nothing to add to the answer.
    pub fn suffices_for(&self, request: &Request) -> bool {
        match request {
            Request::Hello(_) | Request::Sessions(_) | Request::Events(_) => true,
            Request::State(state) => state.at_sequence.is_some() || !self.is_awake(),
            _ => false,
        }
    }

    pub fn answer(&self, request: &Request) -> Answer {
        match request {
            Request::Hello(_) => Ok(to_raw(&greeting())),
            Request::Sessions(_) => self.sessions().map(|list| to_raw(&list)),
            Request::Events(query) => self.read(|journal| journal.events(query)).map(|page| to_raw(&page)),
            Request::State(query) => self.state(query).map(|state| to_raw(&state)),
            Request::Detach(_) => Ok(to_raw(&())),
            _ => Err(Refusal::new(ErrorCode::ServiceStopped, "the service is not running")),
        }
    }

    /// Lets the writer's connection be the last to close, which folds the log into the database.
    pub fn close(&self) {
        self.journal.lock().take();
    }

    fn sessions(&self) -> Result<SessionList, Refusal> {
        let mut sessions = self.read(Journal::sessions)?;
        for session in &mut sessions {
            self.own_up(&mut session.status, &mut session.detail);
        }
        Ok(SessionList { sessions })
    }

    fn state(&self, State { session_id, at_sequence }: &State) -> Result<StateAt, Refusal> {
        let session = self.read(|journal| load(journal, session_id, *at_sequence))?;
        let sequence = session.sequence();
        if let Some(wanted) = at_sequence {
            check_reached("atSequence", *wanted, sequence)?;
            return Ok(StateAt { sequence, state: session.state(None) });
        }
        let mut state = session.state(self.read(|journal| journal.draft(session_id))?);
        self.own_up(&mut state.status, &mut state.detail);
        Ok(StateAt { sequence, state })
    }

    /// A turn that nobody works on is not shown as running.
    fn own_up(&self, status: &mut Status, detail: &mut Option<String>) {
        if *status == Status::Running && !self.is_awake() {
            *status = Status::Interrupted;
            *detail = Some("the service went down; the turn goes on at its next start".to_owned());
        }
    }

    fn read<T>(&self, read: impl FnOnce(&Journal) -> Result<T, Error>) -> Result<T, Refusal> {
        let refuse = |error| unreadable(self.path.as_deref().unwrap_or(Path::new("")), error);
        let mut slot = self.journal.lock();
        let journal = match slot.take() {
            Some(journal) => journal,
            None => Journal::open_for_reading(self.path.as_deref()).map_err(refuse)?,
        };
        read(slot.insert(journal)).map_err(refuse)
    }
}

/// A session as it was after an event, or as it is.
pub fn load(journal: &Journal, id: &SessionId, through: Option<Sequence>) -> Result<Session, Error> {
    let mut session = Session::new(id.clone());
    journal.fold(id, through, |record| session.apply(record))?;
    Ok(session)
}

pub fn check_reached(field: &str, wanted: Sequence, last: Sequence) -> Result<(), Refusal> {
    if wanted <= last {
        return Ok(());
    }
    let message = format!("{field} is {wanted}, but the session's last event is {last}");
    Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", field).with("sequence", last.0))
}

pub fn unreadable(journal: &Path, error: Error) -> Refusal {
    match error {
        Error::NoSession(SessionId(mut id)) => {
            id.truncate(id.floor_char_boundary(100));
            let message = format!("this workspace has no session {id:?}; `sidekeep ps` lists them");
            Refusal::new(ErrorCode::SessionNotFound, message).with("sessionId", id)
        }
        error => {
            let message = format!("cannot read the journal {}: {error}", journal.display());
            Refusal::new(ErrorCode::JournalUnreadable, message)
        }
    }
}

fn greeting() -> Greeting {
    let methods = methods::ALL.iter().map(|(name, _)| (*name).to_owned()).collect();
    let event_types = Fact::TYPES.iter().map(|name| (*name).to_owned()).collect();
    let capabilities = Capabilities { methods, event_types };
    Greeting { version: VERSION.to_owned(), protocol_version: PROTOCOL_VERSION, capabilities }
}
