//! Lets the recorder read what a command has closed to its own user, as `chmod 000` does.

use std::borrow::Borrow;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sidekeep_protocol::facts::EntryKind;

use crate::touches::Found;

/// A file or folder that its owner can read until this is dropped.
pub struct Opened<F: Borrow<Found>>(F);

impl<F: Borrow<Found>> Opened<F> {
    /// `None` if it is readable as it is, or cannot be made so.
    pub fn new(held: F) -> Option<Self> {
        let found = held.borrow();
        let needed = match found.stamp.kind {
            EntryKind::Folder => 0o500,
            EntryKind::File => 0o400,
            EntryKind::Link | EntryKind::Pipe => 0,
        };
        let is_opened = found.stamp.mode & needed != needed && set_mode(found, found.stamp.mode | needed);
        is_opened.then(|| Self(held))
    }
}

impl<F: Borrow<Found>> Drop for Opened<F> {
    fn drop(&mut self) {
        let found = self.0.borrow();
        set_mode(found, found.stamp.mode);
    }
}

fn set_mode(found: &Found, mode: u32) -> bool {
    fs::set_permissions(found.place.path(), Permissions::from_mode(mode & 0o7777)).is_ok()
}
