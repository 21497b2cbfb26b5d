//! Plays exported sessions through today's engine, and finds the first decision that differs. Internal.
//!
//! A journal holds decisions, not what they answered. So each decision's `cause` and `circumstances` are
//! read back off its own events, and the engine must arrive at those same events.
//!
//! It reads its input and nothing else: no settings, no workspace, no network and no service.

mod cause;
mod circumstances;
mod player;
mod report;
mod requests;
mod wording;

use std::collections::BTreeMap;
use std::io::BufRead;

use player::Player;
pub use report::{Difference, Report};
pub use sidekeep_export::Error;
use sidekeep_export::{Item, Reader};
use sidekeep_protocol::{Digest, SessionId};

type Blobs = BTreeMap<Digest, Vec<u8>>;

/// An error means that the file is not a sound export.
pub fn replay(input: impl BufRead) -> Result<Report, Error> {
    let mut reader = Reader::new(input)?;
    let (mut players, mut blobs) = (BTreeMap::<SessionId, Player>::new(), Blobs::new());
    let mut report = Report::default();
    while let Some(item) = reader.next_item()? {
        match item {
            Item::Blob(_, blob) => drop(blobs.insert(blob.digest, blob.bytes)),
            Item::File(..) => {}
            Item::Commit(entries) => {
                for own in entries.chunk_by(|a, b| a.event.session_id == b.event.session_id) {
                    let id = &own[0].event.session_id;
                    let player = players.entry(id.clone()).or_insert_with(|| Player::new(id.clone()));
                    let records: Vec<_> = own.iter().map(|entry| entry.record.clone()).collect();
                    if let Err(difference) = player.play(&records, &blobs, &mut report) {
                        return Ok(Report { difference: Some(difference), ..report });
                    }
                }
            }
        }
    }
    Ok(Report { difference: players.into_values().find_map(Player::finish), ..report })
}

#[cfg(test)]
mod tests;
