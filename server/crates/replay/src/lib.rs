//! Plays exported sessions through today's engine, and finds the first decision that differs. Internal.
//!
//! A journal holds decisions, not what they answered. So each decision's `cause` and `circumstances` are
//! read back off its own events, and the engine must arrive at those same events. In a tree one input can move
//! several sessions, and a `round` finds which of them it came to.
//!
//! A new kind of input needs an arm in `cause`, and a new setting that decisions depend on needs one in
//! `circumstances`. Each new event needs a step in `tests/schedule.rs` that brings it about.
//!
//! It reads its input and nothing else: no settings, no workspace, no network and no service.

mod cause;
mod circumstances;
mod delegation;
mod names;
mod player;
mod report;
mod requests;
mod round;
mod tree;
mod wording;

use std::collections::BTreeMap;
use std::io::BufRead;

pub use report::{Difference, Report};
pub use sidekeep_export::Error;
use sidekeep_export::{Item, Reader};
use sidekeep_protocol::Digest;
use tree::Tree;

type Blobs = BTreeMap<Digest, Vec<u8>>;
type Played<T> = Result<T, Box<Difference>>;

/// An error means that the file is not a sound export.
pub fn replay(input: impl BufRead) -> Result<Report, Error> {
    let mut reader = Reader::new(input)?;
    let (mut tree, mut blobs, mut report) = (Tree::new(reader.sessions()), Blobs::new(), Report::default());
    while let Some(item) = reader.next_item()? {
        match item {
            Item::Blob(_, blob) => drop(blobs.insert(blob.digest, blob.bytes)),
            Item::File(..) => {}
            Item::Commit(entries) => {
                if let Err(difference) = tree.play(entries, &blobs, &mut report) {
                    return Ok(Report { difference: Some(difference), ..report });
                }
            }
        }
    }
    Ok(Report { difference: tree.finish(), ..report })
}

#[cfg(test)]
mod tests;
