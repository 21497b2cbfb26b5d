//! Answers that need only the journal. They have connections of their own, so a long read holds up no
//! turn, and they work the same when no service runs.

mod checkpoints;
mod explain;
mod files;
mod images;
mod inbox;
mod passages;
mod review;
mod search;
pub mod transcript;
mod tree;
mod usage;

use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

pub use inbox::{ReviewCounts, git_activity, git_files};
use parking_lot::Mutex;
pub use review::Hidden;
use serde::Serialize;
use sidekeep_engine::Session;
use sidekeep_host::Store;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{self, Capabilities, Greeting, SessionList, Sessions, State, StateAt};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Fact, PROTOCOL_VERSION, Refusal, Sequence, SessionId, Status, VERSION};
use sidekeep_undo::Versions;
pub use tree::as_node;

use crate::past::{self, check_reached, unreadable};
use crate::request::{Call, Request};
use crate::secrets::SecretFiles;
use crate::transfer;

/// Connections that stay open between reads.
const SPARE_CONNECTIONS: usize = 2;

pub struct Reader {
    /// This is absent for a workspace that has never had a session.
    store: Option<Store>,
    pub versions: Versions,
    /// Calls and reviews share what either has learnt.
    pub secret_files: Mutex<SecretFiles>,
    /// The setting `sandbox.writable`, as the writer last read it. No program is taken from those folders.
    pub writable: Mutex<Vec<String>>,
    pub imports: transfer::Claims,
    /// This runs to free what the forks and imports of earlier services have left.
    pub earlier_copies: Once,
    spare: Mutex<Vec<Journal>>,
    paging: Mutex<Option<files::Paging>>,
    /// Whether open turns are being worked on.
    awake: AtomicBool,
    /// The journal's last commit when this service last brought the search index up to date.
    indexed_commits: AtomicI64,
}

impl Reader {
    pub fn new(store: Option<Store>) -> Self {
        let versions = Versions::new(store.as_ref().map(Store::versions).unwrap_or_default());
        Self {
            store,
            versions,
            secret_files: Mutex::default(),
            writable: Mutex::default(),
            imports: transfer::Claims::default(),
            earlier_copies: Once::new(),
            spare: Mutex::default(),
            paging: Mutex::default(),
            awake: AtomicBool::new(false),
            indexed_commits: AtomicI64::new(0),
        }
    }

    pub fn is_awake(&self) -> bool {
        self.awake.load(Ordering::Relaxed)
    }

    pub fn store(&self) -> Option<&Store> {
        self.store.as_ref()
    }

    pub fn wake(&self) {
        self.awake.store(true, Ordering::Relaxed);
    }

    /// Whether the writer has nothing to add to the answer.
    pub fn suffices_for(&self, call: &Call) -> bool {
        match &call.request {
            Request::State(state) => state.at_sequence.is_some() || !self.is_awake(),
            Request::Detach(_) => false,
            _ => call.kind == Some(methods::Kind::Reads),
        }
    }

    /// `root` is the workspace as the client knows it.
    pub fn answer(&self, request: &Request, root: &Path) -> Answer {
        fn raw(result: Result<impl Serialize, Refusal>) -> Answer {
            result.map(|result| to_raw(&result))
        }
        match request {
            Request::Hello(_) => raw(Ok(greeting())),
            Request::Sessions(query) => raw(self.sessions(query)),
            Request::Events(query) => raw(self.events(query)),
            Request::State(query) => raw(self.state(query)),
            Request::Transcript(query) => raw(self.transcript(query)),
            Request::RevertPoints(query) => raw(self.revert_points(&query.session_id)),
            Request::GetUsage(query) => raw(self.usage(query)),
            Request::Why(query) => raw(self.why(query)),
            Request::Context(query) => raw(self.context(query)),
            Request::Checkpoints(query) => raw(self.checkpoints(&query.session_id)),
            Request::GetAssist(query) => raw(self.session(&query.session_id).map(|session| session.assist())),
            Request::Tree(query) => raw(self.tree(&query.session_id)),
            Request::Handover(query) => raw(self.handover(&query.node_id)),
            Request::Diff(query) => raw(self.diff(query, root)),
            Request::GetReview(query) => raw(self.review(query, root)),
            Request::GetInbox(_) => raw(self.inbox(root, &mut ReviewCounts::default())),
            Request::Search(query) => raw(self.search(query)),
            Request::FileVersion(query) => raw(self.versions.text(&query.digest)),
            Request::Revert(revert) if revert.dry_run == Some(true) => {
                raw(self.plan_revert(revert, root).map(|planned| planned.restoration))
            }
            Request::RevertHunk(revert) if revert.dry_run == Some(true) => {
                raw(self.plan_hunk(revert, root, &Hidden::default()).map(|planned| planned.restoration))
            }
            Request::ExportSession(export) => {
                raw(self.read(|journal| Ok(transfer::export(journal, &self.versions, export)))?)
            }
            Request::Detach(_) => raw(Ok(())),
            _ => Err(Refusal::new(ErrorCode::ServiceStopped, "the service is not running")),
        }
    }

    /// Does the slow part of a change, so that the writer has only to commit it.
    pub fn prepare(&self, call: Call, root: &Path, hidden: &Hidden) -> Result<Call, Refusal> {
        if let Some(receipt) = &call.receipt
            && self.read(|journal| journal.receipt(receipt))?.is_some()
        {
            return Ok(call);
        }
        let request = match call.request {
            Request::Prompt(prompt) => Request::Prompt(images::read_images(prompt, root)?),
            Request::Revert(revert) => Request::PlannedRevert(self.plan_revert(&revert, root)?.into()),
            Request::RevertHunk(revert) => {
                Request::PlannedRevert(self.plan_hunk(&revert, root, hidden)?.into())
            }
            Request::Reject(reject) => {
                Request::PlannedRevert(self.plan_rejection(reject, root, hidden)?.into())
            }
            Request::Keep(keep) => {
                self.plan_keep(keep, root).map(|(id, kept)| Request::PlannedKeep(id, kept))?
            }
            Request::Comment(comment) => {
                Request::Prompt(images::read_images(self.prompt_of_comments(comment, root, hidden)?, root)?)
            }
            Request::ImportSession(import) => {
                Request::StagedImport(Box::new(transfer::stage(&import.path, self)?))
            }
            request => request,
        };
        Ok(Call { request, ..call })
    }

    /// Lets the writer's connection be the last to close, which folds the log into the database.
    pub fn close(&self) {
        self.spare.lock().clear();
    }

    fn sessions(&self, query: &Sessions) -> Result<SessionList, Refusal> {
        let mut sessions = self.read(Journal::sessions)?;
        sessions.retain(|session| !session.archived || query.include_archived == Some(true));
        sessions.retain(|session| session.node.is_none() || query.include_subsessions == Some(true));
        for session in &mut sessions {
            self.mark_if_abandoned(&mut session.status, &mut session.detail);
        }
        Ok(SessionList { sessions })
    }

    fn state(&self, State { session_id, at_sequence }: &State) -> Result<StateAt, Refusal> {
        let sequence = self.point("atSequence", session_id, *at_sequence)?;
        let loaded = self.read(|journal| past::load(journal, session_id, sequence))?;
        let mut state = loaded.session.state(None);
        if at_sequence.is_none() {
            state.draft = self.read(|journal| journal.draft(session_id))?;
            self.mark_if_abandoned(&mut state.status, &mut state.detail);
        }
        Ok(StateAt { sequence, state, warnings: loaded.warning.into_iter().collect() })
    }

    fn session(&self, id: &SessionId) -> Result<Session, Refusal> {
        self.read(|journal| Ok(past::load(journal, id, journal.last_sequence(id)?)?.session))
    }

    /// The sequence that a client means: by default, the last.
    fn point(&self, field: &str, id: &SessionId, wanted: Option<Sequence>) -> Result<Sequence, Refusal> {
        let last = self.read(|journal| journal.last_sequence(id))?;
        check_reached(field, wanted.unwrap_or(last), last).map(|()| wanted.unwrap_or(last))
    }

    /// A turn that nobody works on is not shown as running.
    fn mark_if_abandoned(&self, status: &mut Status, detail: &mut Option<String>) {
        if *status == Status::Running && !self.is_awake() {
            *status = Status::Interrupted;
            *detail = Some("the service went down; the turn goes on at its next start".to_owned());
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Journal) -> Result<T, Error>) -> Result<T, Refusal> {
        let path = self.store.as_ref().map(Store::journal);
        let refuse = |error| unreadable(path.as_deref().unwrap_or(Path::new("")), error);
        let spare = self.spare.lock().pop();
        let journal = spare.map_or_else(|| Journal::open_for_reading(path.as_deref()), Ok).map_err(refuse)?;
        let result = read(&journal).map_err(refuse);
        let mut spare = self.spare.lock();
        if spare.len() < SPARE_CONNECTIONS && !journal.is_frozen() {
            spare.push(journal);
        }
        result
    }
}

fn greeting() -> Greeting {
    let methods = methods::ALL.iter().map(|(name, _)| (*name).to_owned()).collect();
    let event_types = Fact::TYPES.iter().map(|name| (*name).to_owned()).collect();
    let capabilities = Capabilities { methods, event_types };
    Greeting { version: VERSION.to_owned(), protocol_version: PROTOCOL_VERSION, capabilities }
}
