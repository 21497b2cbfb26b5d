//! A workspace's private folder of state, and how it is found again.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::paths::{create_private, name_for};
use crate::{Folders, ServiceLock, failed_to, random_id};

/// `STATE/stores/ID`. The link `STATE/paths/HASH` leads to it from a workspace's path.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// Where the workspace was last seen.
#[derive(PartialEq, Serialize, Deserialize)]
struct Hints {
    path: PathBuf,
    identity: Identity,
}

/// What a rename keeps. Inode numbers are reused, so the time of birth is part of it.
#[derive(PartialEq, Serialize, Deserialize)]
struct Identity {
    inode: u64,
    born: Option<SystemTime>,
}

impl Hints {
    fn of(root: &Path) -> io::Result<Self> {
        let metadata = root.metadata().map_err(failed_to("use the workspace", root))?;
        let identity = Identity { inode: metadata.ino(), born: metadata.created().ok() };
        Ok(Self { path: root.to_owned(), identity })
    }

    /// Something else may stand at the old path by now, such as a symbolic link to the new one.
    fn was_renamed_to(&self, now: &Self) -> bool {
        let is_still_there = || {
            self.path.canonicalize().is_ok_and(|path| path == self.path)
                && Self::of(&self.path).is_ok_and(|there| there == *self)
        };
        self.identity == now.identity && now.identity.born.is_some() && !is_still_there()
    }
}

impl Store {
    pub const RECORDINGS: &str = "recordings";

    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The store of the workspace at `root`, also after a rename. Creates nothing.
    pub fn find(folders: &Folders, root: &Path) -> io::Result<Option<Self>> {
        if let Some(store) = Self::linked(folders, root) {
            return Ok(Some(store));
        }
        let now = Hints::of(root)?;
        let renamed = |store: &Self| store.hints().is_some_and(|hints| hints.was_renamed_to(&now));
        Ok(Self::all(folders)?.into_iter().find(renamed))
    }

    pub fn find_or_create(folders: &Folders, root: &Path) -> io::Result<Self> {
        let now = Hints::of(root)?;
        if let Some(store) = Self::linked(folders, root).filter(|store| store.hints().as_ref() == Some(&now))
        {
            return Ok(store);
        }
        Self::register(folders, &now).map_err(failed_to("set up the state folder", &folders.state))
    }

    /// Makes this the store of the workspace at `root`, in the place of any that it had.
    pub fn relink(&self, folders: &Folders, root: &Path) -> io::Result<()> {
        let now = Hints::of(root)?;
        let _stopped = self.keep_stopped()?;
        let relink = || lock_paths(folders).and_then(|lock| self.record(folders, &now, &lock));
        relink().map_err(failed_to("relink", &self.folder))
    }

    /// Deletes it with all that it holds.
    pub fn remove(self) -> io::Result<()> {
        let _stopped = self.keep_stopped()?;
        crate::remove_all(&self.folder).map_err(failed_to("remove", &self.folder))
    }

    /// Every workspace's store.
    pub fn all(folders: &Folders) -> io::Result<Vec<Self>> {
        let stores = folders.state.join("stores");
        match fs::read_dir(&stores) {
            Ok(entries) => entries.map(|entry| Ok(Self::at(entry?.path()))).collect(),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(failed_to("list", &stores)(error)),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the workspace was last seen.
    pub fn workspace(&self) -> Option<PathBuf> {
        self.hints().map(|hints| hints.path)
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join("journal.db")
    }

    /// The folder for earlier versions of files.
    pub fn versions(&self) -> PathBuf {
        self.folder.join("versions")
    }

    /// What commands in the background have changed, by session and command, until it is in the journal.
    pub fn recordings(&self) -> PathBuf {
        self.folder.join(Self::RECORDINGS)
    }

    /// It holds, for each session, how far a person has seen it.
    pub fn seen(&self) -> PathBuf {
        self.folder.join("seen")
    }

    /// It holds, for each session, a folder of the prompts that were written and not sent.
    pub fn drafts(&self) -> PathBuf {
        self.folder.join("drafts")
    }

    pub fn lock(&self) -> PathBuf {
        self.folder.join("service.lock")
    }

    pub fn log(&self) -> PathBuf {
        self.folder.join("service.log")
    }

    /// Holds the process id of the last service that was stopped on purpose.
    pub fn stop_mark(&self) -> PathBuf {
        self.folder.join("service.stopped")
    }

    /// It holds an empty file for each address of a provider that has answered.
    pub fn answered(&self) -> PathBuf {
        self.folder.join("answered")
    }

    /// The folder in which running commands ask about hosts.
    pub fn hosts(&self) -> PathBuf {
        self.folder.join("hosts")
    }

    pub fn spool(&self) -> PathBuf {
        self.folder.join("spool")
    }

    /// The folder for what each session's commands keep between calls.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    /// Shuts out other users, whatever the umask or a restored backup did.
    pub fn make_private(&self) -> io::Result<()> {
        if self.folder.metadata().map_err(failed_to("open", &self.folder))?.mode() & 0o077 == 0 {
            return Ok(());
        }
        fs::set_permissions(&self.folder, Permissions::from_mode(0o700))
            .map_err(failed_to("protect", &self.folder))
    }

    /// The store that this path leads to. Unlike `find`, it does not look for a renamed workspace.
    pub fn linked(folders: &Folders, root: &Path) -> Option<Self> {
        let target = fs::read_link(link_path(folders, root)).ok()?;
        Some(Self::at(folders.state.join("stores").join(target.file_name()?))).filter(|s| s.folder.is_dir())
    }

    fn hints(&self) -> Option<Hints> {
        serde_json::from_slice(&fs::read(self.folder.join("workspace.json")).ok()?).ok()
    }

    fn keep_stopped(&self) -> io::Result<ServiceLock> {
        ServiceLock::take(self)?.ok_or_else(|| {
            io::Error::other(format!("a service has started in {}; try again", self.folder.display()))
        })
    }

    fn register(folders: &Folders, now: &Hints) -> io::Result<Self> {
        let lock = lock_paths(folders)?;
        let new = || Self::at(folders.state.join("stores").join(random_id(12)));
        let store = Self::find(folders, &now.path)?.unwrap_or_else(new);
        create_private(&store.folder)?;
        store.record(folders, now, &lock)?;
        Ok(store)
    }

    /// Notes where the workspace is now. `paths` is from `lock_paths`.
    fn record(&self, folders: &Folders, now: &Hints, paths: &File) -> io::Result<()> {
        let old_path = self.workspace();
        let mut hints = tempfile::NamedTempFile::new_in(&self.folder)?;
        hints.as_file_mut().write_all(&serde_json::to_vec(now)?)?;
        hints.persist(self.folder.join("workspace.json"))?.sync_all()?;

        let staged = folders.state.join("paths").join(random_id(12));
        symlink(Path::new("../stores").join(self.folder.file_name().unwrap_or_default()), &staged)?;
        fs::rename(staged, link_path(folders, &now.path))?;
        if let Some(old_path) = old_path.filter(|old| *old != now.path) {
            // Left behind, the link would give these sessions to a new folder of the old name.
            fs::remove_file(link_path(folders, &old_path)).ok();
        }
        File::open(folders.state.join("stores"))?.sync_all()?;
        paths.sync_all()
    }
}

/// The folder of links, locked so that fronts that start together agree on one store.
fn lock_paths(folders: &Folders) -> io::Result<File> {
    let paths = folders.state.join("paths");
    create_private(&paths)?;
    let lock = File::open(&paths)?;
    lock.lock()?;
    Ok(lock)
}

fn link_path(folders: &Folders, root: &Path) -> PathBuf {
    folders.state.join("paths").join(name_for(root.as_os_str().as_encoded_bytes()))
}
