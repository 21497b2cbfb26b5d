//! Names and deletes the folders that macOS makes for a session's commands.
//!
//! Apple's programs take their temporary folder and their cache from the system, whatever `TMPDIR` says. The system
//! adds a name of our choosing to both. That name is kept in the session's scratch folder, and goes when that does.

use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::Path;

use sidekeep_host::{random_id, remove_all};

use crate::subfolders;

/// A user's folders lie two levels below this one.
pub const ROOT: &str = "/private/var/folders";
/// Each letter names one of them. They are for settings, caches and temporary files.
pub const KINDS: &str = "0CT";

/// The name is the target of this link, since only one of two commands that start together can make a link.
const LINK: &str = "apples-folders";
const PREFIX: &str = "sidekeep-";
const RANDOM_LENGTH: usize = 12;

/// Gives the name of the session's folders, which holds only letters, digits and a dash.
pub fn name(scratch: &Path) -> io::Result<String> {
    match symlink(format!("{PREFIX}{}", random_id(RANDOM_LENGTH)), scratch.join(LINK)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => kept_name(scratch).ok_or_else(|| {
            io::Error::other(format!("{} is damaged. Remove it", scratch.join(LINK).display()))
        }),
    }
}

/// Call this before the scratch folder is removed. It does nothing for one whose commands never ran in Seatbelt.
pub fn delete_apples_folders(scratch: &Path) {
    let Some(name) = kept_name(scratch) else { return };
    for user in subfolders(Path::new(ROOT)).flat_map(|group| subfolders(&group)) {
        KINDS.chars().for_each(|kind| _ = remove_all(&user.join(kind.to_string()).join(&name)));
    }
}

/// Only a name of the very form that we give counts, so that no other folder is ever opened or deleted.
fn kept_name(scratch: &Path) -> Option<String> {
    let name = scratch.join(LINK).read_link().ok()?.into_os_string().into_string().ok()?;
    let random = name.strip_prefix(PREFIX)?;
    (random.len() == RANDOM_LENGTH && random.chars().all(|c| c.is_ascii_alphanumeric())).then_some(name)
}
