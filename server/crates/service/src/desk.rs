//! What a person leaves on their desk: how far they have seen each session, and what they have written unsent.
//!
//! Neither bears on a conversation, so neither is an event. They are small files that a front writes itself, and
//! so typing and looking start no service.

use std::collections::HashMap;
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

/// Returns `None` if the request leaves nothing to keep.
pub fn draft_in(request: &SaveDraft) -> Option<PromptDraft> {
    let SaveDraft { text, attachments, comments, .. } = request.clone();
    let draft = PromptDraft {
        text,
        attachments: attachments.unwrap_or_default(),
        comments: comments.unwrap_or_default(),
    };
    (draft != PromptDraft::default()).then_some(draft)
}

/// The drafts as one window of a front sees them.
///
/// Windows of one kind share a file, so that a reload finds its text. Once another has written there, this one keeps
/// its text beside that, and whoever next has no draft takes it over.
pub struct Drafts {
    window: String,
    /// What this window last read from each shared file, or wrote to it.
    known: HashMap<PathBuf, String>,
}

impl Default for Drafts {
    fn default() -> Self {
        Self { window: random_id(8), known: HashMap::new() }
    }
}

impl Drafts {
    pub fn save(&mut self, store: &Store, request: &SaveDraft) -> Result<(), Refusal> {
        let shared = draft_path(store, request.session_id.as_ref(), request.front);
        let text = draft_in(request).map(|draft| to_raw(&draft).get().to_owned()).unwrap_or_default();
        let stored = fs::read_to_string(&shared).unwrap_or_default();
        // A late save must not bring back the text of a session that was deleted.
        if let Some(session) = request.session_id.as_ref().filter(|_| stored.is_empty() && !text.is_empty()) {
            last_sequence(Some(store), session)?;
        }
        let is_new_here = self.known.get(&shared).is_some_and(|known| *known != stored);
        let aside = self.beside(&shared);
        // A window that closes saves what it has not touched, since another may have taken that over and cleared it.
        let is_untouched = self.known.get(&shared) == Some(&text) && !aside.exists();
        if is_untouched && draft_in(request).is_some_and(|draft| is_held_beside(&shared, &draft)) {
            return Ok(());
        }
        if is_new_here && !stored.is_empty() && stored != text {
            return replace_or_remove(&aside, &text);
        }
        replace_or_remove(&shared, &text)?;
        self.known.insert(shared, text);
        replace_or_remove(&aside, "")
    }

    pub fn read(&mut self, store: &Store, request: &ReadDraft) -> PromptDraft {
        let shared = draft_path(store, request.session_id.as_ref(), request.front);
        let text = fs::read_to_string(self.beside(&shared)).unwrap_or_else(|_| {
            if !shared.exists() {
                take_over_the_latest(&shared);
            }
            let text = fs::read_to_string(&shared).unwrap_or_default();
            self.known.insert(shared, text.clone());
            text
        });
        serde_json::from_str(&text).unwrap_or_default()
    }

    fn beside(&self, shared: &Path) -> PathBuf {
        shared.with_extension(format!("{}.{DRAFT}", self.window))
    }
}

/// Moving it keeps a draft that is sent from here from coming back in the other front.
fn take_over_the_latest(own: &Path) {
    let written = |path: &PathBuf| path.metadata().and_then(|found| found.modified()).ok();
    if let Some(latest) = drafts_of_its_session(own).max_by_key(written) {
        fs::rename(latest, own).ok();
    }
}

/// Whether a draft of the same session has all of this one, perhaps with more that was written since.
fn is_held_beside(own: &Path, draft: &PromptDraft) -> bool {
    let read = |path| serde_json::from_slice::<PromptDraft>(&fs::read(path).ok()?).ok();
    drafts_of_its_session(own).filter_map(read).any(|other| {
        other.text.contains(&draft.text)
            && draft.attachments.iter().all(|attachment| other.attachments.contains(attachment))
            && draft.comments.iter().all(|comment| other.comments.contains(comment))
    })
}

fn drafts_of_its_session(own: &Path) -> impl Iterator<Item = PathBuf> {
    let all = own.parent().into_iter().flat_map(Path::read_dir).flatten().flatten().map(|entry| entry.path());
    all.filter(|path| path.extension().is_some_and(|extension| extension == DRAFT))
}

pub(crate) fn forget(store: &Store, session: &SessionId) -> io::Result<()> {
    fs::remove_dir_all(store.drafts().join(file_name(session))).or_else(unless_missing)?;
    // A mark is made if there is none, since its removal is what tells the watchers of a deletion.
    let mark = store.seen().join(file_name(session));
    create_private(&store.seen())?;
    fs::write(&mark, "")?;
    fs::remove_file(mark)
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

fn replace_or_remove(path: &Path, text: &str) -> Result<(), Refusal> {
    match text {
        "" => fs::remove_file(path).or_else(unless_missing).map_err(|error| unwritable(path, &error)),
        _ => replace(path, text),
    }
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
