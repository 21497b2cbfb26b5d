//! Follows a workspace's inbox from a front's own process.
//!
//! An open editor must neither start a service nor keep one alive, and must still hear of work that another front
//! begins. So the watcher is no client: it sleeps until one of a few small files changes, and then reads the journal.

use std::io::{self, PipeReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sidekeep_host::os::changes::ChangeWatch;
use sidekeep_host::{Folders, ServiceLock, Store};
use sidekeep_protocol::methods::Inbox;
use sidekeep_protocol::{Refusal, SessionId};

use crate::reader::{Reader, ReviewCounts, git_activity, git_files};

/// The least time between two looks, however busy the service is.
const INTERVAL: Duration = Duration::from_millis(200);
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
        let mut watcher = Self {
            folders,
            root,
            store: None,
            signs: Signs::default(),
            looks_without_a_service: LOOKS_WITHOUT_A_SERVICE,
            inbox: Inbox::default(),
            counts: ReviewCounts::default(),
        };
        watcher.signs = watcher.signs();
        let inbox = watcher.read()?;
        watcher.inbox.clone_from(&inbox);
        Ok((watcher, inbox))
    }

    /// Passes on each look's result until `tell` refuses one. Closing the other end of `stop` brings about a look.
    ///
    /// Where the system has no watch to spare, it looks at every interval.
    pub fn follow(mut self, stop: &PipeReader, mut tell: impl FnMut(Sighting) -> bool) {
        loop {
            let watched = self.store.as_ref().map(|store| store.folder().to_owned());
            let watch = self.watch();
            if !tell(self.look()) {
                return;
            }
            std::thread::sleep(INTERVAL);
            let awaits_a_restart = (1..LOOKS_WITHOUT_A_SERVICE).contains(&self.looks_without_a_service);
            let is_same_store = watched.as_deref() == self.store.as_ref().map(Store::folder);
            if is_same_store && !awaits_a_restart {
                watch.and_then(|watch| watch.wait(stop)).ok();
            }
        }
    }

    /// It covers all that `signs` reads. A service that starts makes its socket in the store's folder.
    fn watch(&self) -> io::Result<ChangeWatch> {
        let mut watch = ChangeWatch::new()?;
        let Some(store) = &self.store else {
            watch.add_new_stores(&self.folders)?;
            return Ok(watch);
        };
        let own = [store.folder().to_owned(), store.journal().with_extension("mark"), store.seen()];
        own.iter().chain(&git_files(&self.root)).try_for_each(|path| watch.add(path))?;
        watch.add_service(store)?;
        Ok(watch)
    }

    /// A journal that cannot be read is tried again when it next changes.
    fn look(&mut self) -> Sighting {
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
            // A deletion is no commit, but it changes the time of the folder `seen`.
            times: [modified(&store.seen())].into_iter().chain(git_activity(&self.root)).collect(),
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
