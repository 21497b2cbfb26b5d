//! The service's Unix socket, which only its own user can reach.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tokio::net::{UnixListener, UnixStream};

use crate::os::ShortPath;
use crate::{ServiceLock, Store, failed_to};

const NAME: &str = "service.sock";

/// Replaces whatever a dead service left. Holding the lock is what makes that safe.
pub fn listen(store: &Store, lock: &ServiceLock) -> io::Result<UnixListener> {
    remove(store, lock);
    let address = ShortPath::to(store.folder(), NAME)?;
    let listener = UnixListener::bind(&address.path).map_err(failed_to("listen in", store.folder()))?;
    fs::set_permissions(&address.path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Listens on the socket `name` in a private folder, in the place of any earlier one.
pub fn listen_in(folder: &Path, name: &str) -> io::Result<UnixListener> {
    crate::create_private(folder)?;
    fs::remove_file(folder.join(name)).ok();
    let address = ShortPath::to(folder, name)?;
    UnixListener::bind(&address.path).map_err(failed_to("listen in", folder))
}

pub fn remove(store: &Store, _lock: &ServiceLock) {
    fs::remove_file(store.folder().join(NAME)).ok();
}

pub fn exists(store: &Store) -> bool {
    store.folder().join(NAME).exists()
}

pub async fn connect(store: &Store) -> io::Result<UnixStream> {
    let address = ShortPath::to(store.folder(), NAME)?;
    let stream = UnixStream::connect(&address.path).await?;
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
