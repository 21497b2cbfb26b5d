//! Where Sidekeep meets the operating system: folders, locks, sockets and detached processes. Internal.
//!
//! It knows nothing of sessions or the protocol.

mod channel;
mod editors;
mod folders;
mod lock;
pub mod os;
mod overwritten;
mod paths;
pub mod process;
pub mod repository;
pub mod socket;
mod stamp;
mod store;
mod workspace;

use std::io;
use std::path::Path;

pub use channel::Channel;
pub use editors::{EditorAddress, EditorListing};
pub use folders::Folders;
pub use lock::ServiceLock;
pub use overwritten::Overwritten;
pub use paths::{LINKS, create_private, name_for, remove_all, resolved};
pub use stamp::{FileId, Stamp, Stamps};
pub use store::Store;
pub use workspace::{git_branch, workspace_root};

/// Random characters that are easy to read and type: five bits each.
pub fn random_id(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

/// Adds to an error what was being done, and to which path.
fn failed_to(action: &str, path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display()))
}
