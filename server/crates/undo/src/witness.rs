//! Tells changes that were recorded here from those that an imported file claims.
//!
//! Taking a change back in git's or Sidekeep's folder can make a program run, so it needs a witness: a small version
//! that names the change, and that the session holds as one of git's. No import can bring one, since all that an
//! import brings is held as source. A fork shares its original's.

use std::io;

use rusqlite::params;
use sidekeep_domain::digest;
use sidekeep_files::location::has_protected_name;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::{Area, Changes, Entry, EntryKind, FileChange, PathChange};

use crate::Versions;
use crate::state::SET_ID;
use crate::store::rows::area_number;

pub struct Witness(Vec<u8>);

impl Witness {
    pub const AREA: Area = Area::Git;

    pub fn is_needed_for(change: &PathChange) -> bool {
        let has_set_id = |entry: &Entry| {
            entry.kind == EntryKind::File && entry.mode.is_some_and(|mode| mode & u32::from(SET_ID) != 0)
        };
        has_protected_name(change.path.as_ref()) || change.before.iter().chain(&change.after).any(has_set_id)
    }

    pub fn of_changes(changes: &Changes) -> io::Result<Self> {
        let named = digest(&serde_json::to_vec(&(&changes.files, &changes.more))?);
        Ok(Self(format!("witness of changes {named}").into()))
    }

    pub fn of_edit(change: &FileChange) -> io::Result<Self> {
        let named = digest(&serde_json::to_vec(&(&change.path, &change.before, &change.after))?);
        Ok(Self(format!("witness of an edit {named}").into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Versions {
    /// Whether any of these sessions holds the witness.
    pub(crate) fn has_witness(&self, sessions: &[&SessionId], witness: io::Result<Witness>) -> bool {
        let select = "SELECT 1 FROM holds WHERE digest = ? AND session = ? AND area = ?";
        let Ok(version) = witness.map(|witness| digest(witness.bytes())) else { return false };
        sessions.iter().any(|session| {
            let wanted = params![version.0, session.0, area_number(Witness::AREA)];
            self.read(|db| Ok(db.prepare_cached(select)?.exists(wanted)?)).unwrap_or(false)
        })
    }
}
