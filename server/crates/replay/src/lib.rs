//! Plays exported sessions through today's engine, and finds the first decision that differs. Internal.
//!
//! Each commit records its input and the outside values that its decisions consulted. A replay gives those to
//! the engine, compares the events that come of them, and goes on from the recorded ones. It knows no kinds of
//! input and no settings, so a new one needs no change here. `compare` says what counts as a difference.
//!
//! It reads its input and nothing else: no settings, no workspace, no network and no service.

mod compare;
mod error;
mod names;
mod notes;
mod player;
mod report;
mod requests;
mod round;
mod tree;

use std::collections::BTreeMap;
use std::io::BufRead;

pub use error::Error;
pub use report::{Difference, Report};
use sidekeep_export::{Item, Reader};
use sidekeep_protocol::Digest;
use tree::Tree;

type Blobs = BTreeMap<Digest, Vec<u8>>;

/// The whole file is read first, so one that is not a sound export is an error wherever its fault lies.
pub fn replay(input: impl BufRead) -> Result<Report, Error> {
    let mut reader = Reader::new(input)?;
    let (mut commits, mut blobs) = (Vec::new(), Blobs::new());
    while let Some(item) = reader.next_item()? {
        match item {
            Item::Blob(_, blob) => drop(blobs.insert(blob.digest, blob.bytes)),
            Item::Commit(entries) => commits.push(entries),
            Item::File(..) => {}
        }
    }
    Tree::new(reader.sessions(), &blobs).play(commits)
}

#[cfg(test)]
mod tests;
