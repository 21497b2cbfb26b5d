//! Where a service finds the fronts that hold an editor's buffers.
//!
//! The front listens and the service calls. So a service knows the buffers from its first moment, whoever
//! started it, and an open editor neither starts one nor keeps one running.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use crate::paths::create_private;
use crate::{Folders, ServiceLock, Store, failed_to, random_id, socket};

/// This file is written last, so a folder that has it and no lock belongs to a dead front.
const ROOTS: &str = "roots.json";

/// One front's folder, with a lock and a socket like a service's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EditorAddress(PathBuf);

/// A front's own address. Dropping it withdraws that.
pub struct EditorListing {
    address: EditorAddress,
    _lock: ServiceLock,
}

impl EditorAddress {
    /// The living fronts that have a workspace in or around `root`.
    pub fn all_near(folders: &Folders, root: &Path) -> Vec<Self> {
        let is_near = |other: &PathBuf| other.starts_with(root) || root.starts_with(other);
        living(folders).filter(|(_, roots)| roots.iter().any(is_near)).map(|(address, _)| address).collect()
    }

    pub async fn connect(&self) -> io::Result<UnixStream> {
        socket::connect(&self.store()).await
    }

    fn store(&self) -> Store {
        Store::at(self.0.clone())
    }
}

impl EditorListing {
    /// A process may call this only once, since looking at its own lock would drop that lock.
    pub fn open(folders: &Folders) -> io::Result<(Self, UnixListener)> {
        living(folders).for_each(drop);
        let address = EditorAddress(folders.state.join("editors").join(random_id(12)));
        let created = create_private(&address.0);
        created.map_err(failed_to("create", &address.0))?;
        let lock = ServiceLock::take(&address.store())?.ok_or(io::ErrorKind::AddrInUse)?;
        let listener = socket::listen(&address.store(), &lock)?;
        Ok((Self { address, _lock: lock }, listener))
    }

    pub fn announce(&self, roots: &[PathBuf]) -> io::Result<()> {
        let mut staged = tempfile::NamedTempFile::new_in(&self.address.0)?;
        staged.write_all(&serde_json::to_vec(roots)?)?;
        staged.persist(self.address.0.join(ROOTS))?;
        Ok(())
    }
}

impl Drop for EditorListing {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.address.0).ok();
    }
}

/// Lists the running fronts with their workspaces. Editors kill their fronts, so this also removes what those leave.
fn living(folders: &Folders) -> impl Iterator<Item = (EditorAddress, Vec<PathBuf>)> {
    fs::read_dir(folders.state.join("editors")).into_iter().flatten().flatten().filter_map(|entry| {
        let address = EditorAddress(entry.path());
        let roots = fs::read(address.0.join(ROOTS)).ok()?;
        if ServiceLock::holder(&address.store()).ok()?.is_none() {
            fs::remove_dir_all(&address.0).ok();
            return None;
        }
        Some((address, serde_json::from_slice(&roots).ok()?))
    })
}
