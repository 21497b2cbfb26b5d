//! Packs: payloads that are compressed together, since most are too short to shrink alone.
//!
//! A batch of events gives one pack for each of its types. A query for a rare type then decompresses
//! little more than what it returns.

use std::collections::BTreeMap;

use rusqlite::{OptionalExtension, params};
use sidekeep_protocol::{Event, Sequence};
use zstd::zstd_safe::CParameter;

use crate::place::Stream;
use crate::{Error, Result};

/// Reading one old event costs the decompression of its pack, so batches stay small.
pub(crate) const BATCH_BYTES: usize = 128 << 10;
pub(crate) const BATCH_EVENTS: usize = 512;
const LEVEL: i32 = 3;

/// Ends each entry of a pack. JSON cannot hold this byte.
const END: char = '\0';

#[derive(Default)]
pub(crate) struct Packer {
    /// Each event type has a pack, with the sequence of its first event, which names it.
    packs: BTreeMap<String, (Sequence, String)>,
    bytes: usize,
    events: usize,
    last: Sequence,
}

impl Packer {
    /// Events come in order. Returns the name of the event's pack.
    pub fn add(&mut self, event: &Event) -> Sequence {
        let (name, text) =
            self.packs.entry(event.event_type.clone()).or_insert((event.sequence, String::new()));
        text.push_str(&entry(event.sequence, event.payload.get()));
        self.bytes += event.payload.get().len();
        self.events += 1;
        self.last = event.sequence;
        *name
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= BATCH_BYTES || self.events >= BATCH_EVENTS
    }

    /// Stores the batch, and starts another.
    pub fn flush(&mut self, stream: &Stream) -> Result<()> {
        let Self { packs, last, .. } = std::mem::take(self);
        let mut insert = stream.connection.prepare_cached("INSERT INTO packs VALUES (?, ?)")?;
        for (name, text) in packs.into_values() {
            insert.execute(params![stream.place(name), compress(&text)?])?;
        }
        let mut advance =
            stream.connection.prepare_cached("UPDATE sessions SET packed = max(packed, ?) WHERE key = ?")?;
        advance.execute([last.0.cast_signed(), stream.key])?;
        Ok(())
    }
}

pub(crate) fn entry(sequence: Sequence, json: &str) -> String {
    format!("{sequence} {json}{END}")
}

pub(crate) fn compress(entries: &str) -> Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(LEVEL).map_err(Error::Compression)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true)).map_err(Error::Compression)?;
    compressor.compress(entries.as_bytes()).map_err(Error::Compression)
}

pub(crate) fn decompress(bytes: &[u8]) -> std::io::Result<Pack> {
    let text = zstd::Decoder::with_buffer(bytes).and_then(std::io::read_to_string)?;
    let entry = |entry: &str| {
        let (sequence, payload) = entry.split_once(' ')?;
        Some((Sequence(sequence.parse().ok()?), payload.to_owned()))
    };
    Ok(text.split_terminator(END).filter_map(entry).collect())
}

type Pack = BTreeMap<Sequence, String>;

/// Holds the packs that a walk is in the middle of.
#[derive(Default)]
pub(crate) struct Unpacker {
    open: BTreeMap<Sequence, Pack>,
}

impl Unpacker {
    /// Returns `None` if the pack is missing, or lacks the event.
    pub fn payload(&mut self, stream: &Stream, name: Sequence, sequence: Sequence) -> Result<Option<String>> {
        if !self.open.contains_key(&name) {
            let spans_it = |pack: &Pack| {
                pack.range(..sequence).next().is_some() && pack.range(sequence..).next().is_some()
            };
            self.open.retain(|_, pack| spans_it(pack));
            self.open.insert(name, load(stream, name, sequence)?);
        }
        Ok(self.open.get(&name).and_then(|pack| pack.get(&sequence)).cloned())
    }
}

fn load(stream: &Stream, name: Sequence, wanted: Sequence) -> Result<Pack> {
    let mut select = stream.connection.prepare_cached("SELECT bytes FROM packs WHERE place = ?")?;
    let bytes: Option<Vec<u8>> = select.query_row([stream.place(name)], |row| row.get(0)).optional()?;
    let Some(bytes) = bytes else { return Ok(Pack::new()) };
    decompress(&bytes).map_err(|error| Error::unreadable(stream.id, wanted, error))
}
