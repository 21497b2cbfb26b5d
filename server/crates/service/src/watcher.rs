//! Follows a workspace's inbox from a front's own process.
//!
//! An open editor must neither start a service nor keep one alive, and must still hear of work that another front
//! begins. So the watcher is no client: it looks at a few small files, and reads the journal when one has changed.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sidekeep_host::{Folders, ServiceLock, Store};
use sidekeep_protocol::methods::Inbox;
use sidekeep_protocol::{Refusal, SessionId};

use crate::reader::{Reader, ReviewCounts, git_activity};

/// A service that has crashed is back within this many looks, and its turns have not stopped.
const LOOKS_WITHOUT_A_SERVICE: u32 = 5;

pub struct Watcher {
    folders: Folders,
    root: PathBuf,
    store: Option<Store>,
    signs: Signs,
    looks_without_a_service: u32,
    inbox: Inbox,
    counts: ReviewCounts,
}

/// The inbox stays the same while these do.
#[derive(Default, PartialEq)]
struct Signs {
    commits: i64,
    has_service: bool,
    times: Vec<Option<SystemTime>>,
}

/// What has changed since the last look.
#[derive(Default)]
pub struct Sighting {
    pub inbox: Option<Inbox>,
    pub reviews: Vec<SessionId>,
}

impl Watcher {
    pub fn start(folders: Folders, root: PathBuf) -> Result<(Self, Inbox), Refusal> {
        let (store, signs, inbox, counts) = Default::default();
        let looks_without_a_service = LOOKS_WITHOUT_A_SERVICE;
        let mut watcher = Self { folders, root, store, signs, looks_without_a_service, inbox, counts };
        watcher.signs = watcher.signs();
        let inbox = watcher.read()?;
        watcher.inbox.clone_from(&inbox);
        Ok((watcher, inbox))
    }

    /// A journal that cannot be read is tried again when it next changes.
    pub fn look(&mut self) -> Sighting {
        let signs = self.signs();
        if signs == self.signs {
            return Sighting::default();
        }
        self.signs = signs;
        let before = self.counts.clone();
        let Ok(inbox) = self.read() else { return Sighting::default() };
        let is_new = std::mem::replace(&mut self.inbox, inbox.clone()) != inbox;
        Sighting { inbox: is_new.then_some(inbox), reviews: self.counts.changed_since(&before) }
    }

    fn signs(&mut self) -> Signs {
        if self.store.as_ref().is_none_or(|store| !store.folder().exists()) {
            self.store = Store::linked(&self.folders, &self.root);
        }
        let Some(store) = &self.store else { return Signs::default() };
        self.looks_without_a_service = match ServiceLock::holder(store) {
            Ok(Some(_)) => 0,
            _ => LOOKS_WITHOUT_A_SERVICE.min(self.looks_without_a_service + 1),
        };
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        Signs {
            commits: sidekeep_journal::commits(&store.journal()),
            has_service: self.looks_without_a_service < LOOKS_WITHOUT_A_SERVICE,
            // A deletion is no commit, but it writes the database anew.
            times: [modified(&store.journal()), modified(&store.seen())]
                .into_iter()
                .chain(git_activity(&self.root))
                .collect(),
        }
    }

    /// No connection stays open, since one would keep the service from folding its log into the database.
    fn read(&mut self) -> Result<Inbox, Refusal> {
        let reader = Reader::new(self.store.clone().or_else(|| Store::find(&self.folders, &self.root).ok()?));
        if self.signs.has_service {
            reader.wake();
        }
        reader.inbox(&self.root, &mut self.counts)
    }
}
