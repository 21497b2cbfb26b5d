//! The service's Unix socket, which only its own user can reach.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use crate::{ServiceLock, Store, failed_to, os};

const NAME: &str = "service.sock";

/// Replaces whatever a dead service left. Holding the lock is what makes that safe.
pub fn listen(store: &Store, lock: &ServiceLock) -> io::Result<UnixListener> {
    remove(store, lock);
    let (address, _folder) = address(store)?;
    let listener = UnixListener::bind(&address).map_err(failed_to("listen in", store.folder()))?;
    fs::set_permissions(&address, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Listens on the socket `name` in a private folder, in the place of any earlier one.
pub fn listen_in(folder: &Path, name: &str) -> io::Result<UnixListener> {
    crate::create_private(folder)?;
    fs::remove_file(folder.join(name)).ok();
    let handle = File::open(folder)?;
    UnixListener::bind(os::short_path(&handle).join(name)).map_err(failed_to("listen in", folder))
}

pub fn remove(store: &Store, _lock: &ServiceLock) {
    fs::remove_file(store.folder().join(NAME)).ok();
}

pub fn exists(store: &Store) -> bool {
    store.folder().join(NAME).exists()
}

pub async fn connect(store: &Store) -> io::Result<UnixStream> {
    let (address, _folder) = address(store)?;
    let stream = UnixStream::connect(address).await?;
    check_same_user(&stream)?;
    Ok(stream)
}

/// Both ends check: a front sends its keys, and a service runs commands.
pub fn check_same_user(stream: &UnixStream) -> io::Result<()> {
    if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "the socket's other end belongs to another user"))
}

/// A socket's address holds about 100 bytes, so a longer path is reached through an open handle on its
/// folder. The address is good while that handle lives.
fn address(store: &Store) -> io::Result<(PathBuf, Option<File>)> {
    let path = store.folder().join(NAME);
    if path.as_os_str().len() < 100 {
        return Ok((path, None));
    }
    let folder = File::open(store.folder())?;
    Ok((os::short_path(&folder).join(NAME), Some(folder)))
}
