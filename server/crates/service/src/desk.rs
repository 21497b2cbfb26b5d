//! What a person leaves on their desk: how far they have seen each session, and what they have written unsent.
//!
//! Neither bears on a conversation, so neither is an event. They are small files that a front writes itself, and
//! so typing and looking start no service.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sidekeep_domain::digest;
use sidekeep_host::{Store, create_private, random_id};
use sidekeep_protocol::methods::{Front, PromptDraft, ReadDraft, SaveDraft};
use sidekeep_protocol::rpc::to_raw;
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId};

use crate::reader::Reader;

/// The extension of a draft that is whole.
const DRAFT: &str = "json";

/// Whoever looks at a subsession has not yet seen how its root ended, so the mark is for the session itself.
pub fn mark_seen(store: Option<Store>, session: &SessionId) -> Result<(), Refusal> {
    let last = last_sequence(store.as_ref(), session)?;
    let Some(store) = store.filter(|store| seen(store, session) != last) else { return Ok(()) };
    replace(&store.seen().join(file_name(session)), &last.to_string())
}

/// The session's last event when it was last seen.
pub(crate) fn seen(store: &Store, session: &SessionId) -> Sequence {
    let mark = fs::read_to_string(store.seen().join(file_name(session))).unwrap_or_default();
    Sequence(mark.parse().unwrap_or(0))
}

/// `None` if the request leaves nothing to keep.
pub fn draft_in(request: &SaveDraft) -> Option<PromptDraft> {
    let SaveDraft { text, attachments, comments, .. } = request.clone();
    let draft = PromptDraft {
        text,
        attachments: attachments.unwrap_or_default(),
        comments: comments.unwrap_or_default(),
    };
    (draft != PromptDraft::default()).then_some(draft)
}

pub fn save_draft(store: &Store, request: &SaveDraft) -> Result<(), Refusal> {
    let path = draft_path(store, request.session_id.as_ref(), request.front);
    let Some(draft) = draft_in(request) else {
        return fs::remove_file(&path).or_else(unless_missing).map_err(|error| unwritable(&path, &error));
    };
    // A late save must not bring back the text of a session that was deleted.
    if let Some(session) = request.session_id.as_ref().filter(|_| !path.exists()) {
        last_sequence(Some(store), session)?;
    }
    replace(&path, to_raw(&draft).get())
}

pub fn read_draft(store: &Store, request: &ReadDraft) -> PromptDraft {
    let own = draft_path(store, request.session_id.as_ref(), request.front);
    if !own.exists() {
        let others =
            own.parent().into_iter().flat_map(Path::read_dir).flatten().flatten().map(|entry| entry.path());
        let whole = others.filter(|path| path.extension().is_some_and(|extension| extension == DRAFT));
        // Moving it keeps a draft that is sent from here from coming back in the other front.
        if let Some(latest) = whole.max_by_key(|path| path.metadata().and_then(|found| found.modified()).ok())
        {
            fs::rename(latest, &own).ok();
        }
    }
    serde_json::from_slice(&fs::read(own).unwrap_or_default()).unwrap_or_default()
}

pub(crate) fn forget(store: &Store, session: &SessionId) -> io::Result<()> {
    fs::remove_file(store.seen().join(file_name(session))).or_else(unless_missing)?;
    fs::remove_dir_all(store.drafts().join(file_name(session))).or_else(unless_missing)
}

fn last_sequence(store: Option<&Store>, session: &SessionId) -> Result<Sequence, Refusal> {
    Reader::new(store.cloned()).read(|journal| journal.last_sequence(session))
}

fn draft_path(store: &Store, session: Option<&SessionId>, front: Option<Front>) -> PathBuf {
    let front = front.map_or("other".to_owned(), |front| format!("{front:?}").to_lowercase());
    store.drafts().join(session.map_or("new".to_owned(), file_name)).join(front).with_extension(DRAFT)
}

/// A client may send any text as an id.
fn file_name(session: &SessionId) -> String {
    digest(session.0.as_bytes()).0
}

/// A reader finds the old text or the new one, whenever the writer dies.
fn replace(path: &Path, text: &str) -> Result<(), Refusal> {
    let partial = path.with_extension(random_id(8));
    let written = path.parent().map_or(Ok(()), create_private).and_then(|()| fs::write(&partial, text));
    written.and_then(|()| fs::rename(&partial, path)).map_err(|error| {
        fs::remove_file(&partial).ok();
        unwritable(path, &error)
    })
}

fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

fn unwritable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::new(ErrorCode::JournalWriteFailed, format!("cannot write {}: {error}", path.display()))
}
