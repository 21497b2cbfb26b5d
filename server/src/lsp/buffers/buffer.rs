//! How one buffer stands to its file.
//!
//! `base` is the version that the buffer's text grew from. What lies between the two is the person's, and
//! what lies between `base` and the disk is what the buffer has missed. Only texts decide where `base`
//! stands, never an editor's word: Neovim says that it applied an edit when it has not.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use sidekeep_domain::digest;
use sidekeep_files::merge::{carry, same_lines};
use sidekeep_protocol::link::UnsavedBuffer;
use sidekeep_protocol::{Digest, SessionId};

use super::disk::{Disk, Stamp};
use crate::lsp::documents::Document;

/// Typing can outrun an edit, which is then sent again.
const ATTEMPTS: u32 = 8;
/// A reload can lag this many versions behind the agent.
const MISSED: usize = 4;
/// An undo takes the latest changes out first, so the latest are enough to notice it.
const RECEIVED: usize = 4;

pub struct Buffer {
    disk: Disk,
    base: Arc<str>,
    state: State,
    saving: Option<Saving>,
    owed: Option<Owed>,
    sent: Option<Sent>,
    /// The agent's changes that have reached the buffer since it was saved, which an undo can take out again.
    received: VecDeque<Received>,
    /// The buffer became the file, without a change that it was owed. That is a reload, unless word of a
    /// save follows that did not write the file again.
    suspected_loss: Option<(SessionId, Stamp)>,
}

/// Whether the editor considers the buffer unsaved.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Saved,
    OpenedDifferent,
    ChangedAt(SystemTime),
}

pub struct Saving {
    pub taken: String,
    pub after: Digest,
    pub session: SessionId,
}

/// The agent's changes that the buffer lacks.
struct Owed {
    session: SessionId,
    /// What they made of the file, the newest first.
    versions: VecDeque<Arc<str>>,
    attempts: u32,
    has_warned: bool,
}

struct Received {
    session: SessionId,
    before: Arc<str>,
    after: Arc<str>,
}

/// A `workspace/applyEdit`.
struct Sent {
    result: String,
    /// The version of the file that it brings in.
    brings: Arc<str>,
    version: i32,
    is_answered: bool,
}

pub enum Remedy {
    /// Make this the text.
    Edit(String),
    Conflict,
    Rejected,
}

impl Buffer {
    pub fn open(path: &Path, text: &str) -> Self {
        let disk = Disk::at(path);
        let on_disk = disk.text.clone().unwrap_or_default();
        let is_converted = disk.text.is_none() && disk.stamp.is_some();
        let (base, state) = match same_lines(text, &on_disk) || is_converted {
            true if *text == *on_disk => (on_disk, State::Saved),
            true => (text.into(), State::Saved),
            false => (on_disk, State::OpenedDifferent),
        };
        let received = VecDeque::new();
        Self { disk, base, state, saving: None, owed: None, sent: None, received, suspected_loss: None }
    }

    pub fn path(&self) -> &Path {
        &self.disk.path
    }

    pub fn unsaved(&mut self, name: &str, text: &str) -> Option<UnsavedBuffer> {
        self.finish_saving();
        let changed_at = if let State::ChangedAt(time) = self.state { Some(time) } else { None };
        (*text != *self.base).then(|| UnsavedBuffer {
            name: name.to_owned(),
            path: self.disk.path.clone(),
            base: self.base.to_string(),
            text: text.to_owned(),
            changed_at,
        })
    }

    /// This is called for each part of a `didChange`, since typing may follow our edit within one.
    pub fn changed(&mut self, text: &str) {
        self.finish_saving();
        if self.state == State::Saved && *text == *self.base {
            return;
        }
        self.suspected_loss = None;
        self.state = State::ChangedAt(SystemTime::now());
        if let Some(sent) = self.sent.take_if(|sent| same_lines(&sent.result, text)) {
            return self.rebase(sent.brings);
        }
        let missed = self.owed.iter().flat_map(|owed| &owed.versions);
        let is_loaded = |version: &Arc<str>| same_lines(version, text);
        if self.disk.text.iter().chain(missed).any(is_loaded) && !same_lines(&self.base, text) {
            self.suspected_loss = self.overwritten_session().map(|session| (session, self.disk.stamp));
            self.settle(text);
        }
    }

    /// Gives the session whose change the save has overwritten.
    pub fn saved(&mut self, text: &str) -> Option<SessionId> {
        self.disk.read();
        self.finish_saving();
        let suspected = self.suspected_loss.take().filter(|(_, stamp)| *stamp == self.disk.stamp);
        let overwritten_session = self.overwritten_session().or(suspected.map(|(session, _)| session));
        self.owed.take_if(|_| overwritten_session.is_some());
        self.settle(text);
        self.received.clear();
        overwritten_session
    }

    pub fn expect(&mut self, saving: Saving) {
        self.saving = Some(saving);
    }

    /// The session has edited or reverted the file.
    pub fn overtaken_by(&mut self, session: SessionId) {
        self.disk.read();
        self.finish_saving();
        self.owe(session);
    }

    /// An editor that has nothing to save would reload the file, and would need to save after an edit.
    pub fn remedy(&mut self, document: &Document) -> Option<Remedy> {
        if !matches!(self.state, State::ChangedAt(_)) || self.awaits_edit(document) {
            return None;
        }
        let (owed, on_disk) = (self.owed.as_mut()?, self.disk.text.clone()?);
        if owed.attempts == ATTEMPTS {
            return owed.warn(Remedy::Rejected);
        }
        owed.attempts += 1;
        let Some(result) = carry(&self.base, &on_disk, &document.text) else {
            return owed.warn(Remedy::Conflict);
        };
        self.edit_to(result, on_disk, document)
    }

    /// Brings a buffer up to date with its file, in an editor that does not reload. The buffer then needs saving.
    pub fn catch_up(&mut self, document: &Document) -> Option<Remedy> {
        self.finish_saving();
        let on_disk = self.disk.text.clone().filter(|on_disk| !same_lines(on_disk, &self.base))?;
        if self.awaits_edit(document) {
            return None;
        }
        self.edit_to(carry(&self.base, &on_disk, &document.text)?, on_disk, document)
    }

    pub fn awaits_edit(&self, document: &Document) -> bool {
        self.sent.as_ref().is_some_and(|sent| !sent.is_answered || sent.version == document.version)
    }

    fn edit_to(&mut self, result: String, on_disk: Arc<str>, document: &Document) -> Option<Remedy> {
        if same_lines(&result, &document.text) {
            self.rebase(on_disk);
            return None;
        }
        let version = document.version;
        self.sent = Some(Sent { result: result.clone(), brings: on_disk, version, is_answered: false });
        Some(Remedy::Edit(result))
    }

    /// Takes the editor's answer to the edit that was sent for `version`.
    pub fn answered(&mut self, version: i32, applied: bool, document: &Document) -> Option<Remedy> {
        self.sent.as_mut().filter(|sent| sent.version == version)?.is_answered = true;
        if applied {
            // Its `didChange` is still to come.
            return None;
        }
        self.sent = None;
        if version == document.version {
            self.owed.as_mut()?.warn(Remedy::Rejected)
        } else {
            self.remedy(document)
        }
    }

    fn finish_saving(&mut self) {
        self.disk.refresh();
        let on_disk = self.disk.text.as_deref();
        let is_made =
            |saving: &mut Saving| on_disk.is_some_and(|text| digest(text.as_bytes()) == saving.after);
        if let Some(Saving { taken, session, .. }) = self.saving.take_if(is_made) {
            self.base = taken.into();
            if self.state == State::OpenedDifferent {
                self.state = State::ChangedAt(SystemTime::now());
            }
            self.owe(session);
        }
    }

    fn owe(&mut self, session: SessionId) {
        let mut versions = self.owed.take().map(|owed| owed.versions).unwrap_or_default();
        // An edit on its way may yet take the buffer away from a version that the file has returned to.
        let is_news = |text: &Arc<str>| self.sent.is_some() || !same_lines(text, &self.base);
        if let Some(text) = self.disk.text.clone().filter(is_news) {
            versions.push_front(text);
            versions.truncate(MISSED);
            self.owed = Some(Owed { session, versions, attempts: 0, has_warned: false });
        }
    }

    /// The session of a change that the file no longer has, and that the buffer never got or has undone.
    fn overwritten_session(&self) -> Option<SessionId> {
        self.overwritten_among_owed().or_else(|| self.overwritten_among_received())
    }

    /// Lines that the person has reworked are theirs. Only those that are back as they were count as lost.
    fn overwritten_among_received(&self) -> Option<SessionId> {
        let on_disk = self.disk.text.as_deref()?;
        let is_lost = |change: &&Received| {
            let is_in =
                |text: &str| carry(&change.before, &change.after, text).map(|with| same_lines(&with, text));
            is_in(&self.base) == Some(true) && is_in(on_disk) == Some(false)
        };
        self.received.iter().find(is_lost).map(|change| change.session.clone())
    }

    fn overwritten_among_owed(&self) -> Option<SessionId> {
        let (owed, on_disk) = (self.owed.as_ref()?, self.disk.text.as_deref()?);
        let mended = carry(&self.base, owed.versions.front()?, on_disk);
        mended.is_none_or(|mended| !same_lines(&mended, on_disk)).then(|| owed.session.clone())
    }

    /// Marks the buffer as saved, after a load or a save.
    fn settle(&mut self, text: &str) {
        self.state = State::Saved;
        self.sent = None;
        self.rebase(
            self.disk.text.clone().filter(|on_disk| **on_disk == *text).unwrap_or_else(|| text.into()),
        );
    }

    fn rebase(&mut self, base: Arc<str>) {
        if let Some(owed) =
            self.owed.as_ref().filter(|owed| owed.versions.iter().any(|it| same_lines(it, &base)))
        {
            let session = owed.session.clone();
            self.received.push_front(Received { session, before: self.base.clone(), after: base.clone() });
            self.received.truncate(RECEIVED);
        }
        self.owed.take_if(|_| self.disk.text.as_ref().is_some_and(|on_disk| same_lines(on_disk, &base)));
        self.base = base;
    }
}

impl Owed {
    fn warn(&mut self, remedy: Remedy) -> Option<Remedy> {
        (!std::mem::replace(&mut self.has_warned, true)).then_some(remedy)
    }
}
