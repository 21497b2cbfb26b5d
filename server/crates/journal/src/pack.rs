//! Packs: the payloads of a run of events, compressed together. Most are too short to shrink alone.

use rusqlite::{OptionalExtension, params};
use sidekeep_protocol::Event;
use zstd::zstd_safe::CParameter;

use crate::place::{Stream, sequence};
use crate::{Error, Result};

/// Reading one old event costs the decompression of its pack, so packs stay small.
const PACK_BYTES: usize = 128 << 10;
const PACK_EVENTS: i64 = 512;
const LEVEL: i32 = 3;

/// JSON cannot hold this byte.
const END: char = '\0';

#[derive(Default)]
pub(crate) struct Packer {
    text: String,
    count: i64,
    last: i64,
}

impl Packer {
    /// Events come in order, with no gap.
    pub fn add(&mut self, stream: &Stream, event: &Event) {
        self.text.push_str(event.payload.get());
        self.text.push(END);
        self.count += 1;
        self.last = stream.place(event.sequence);
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= PACK_BYTES || self.count >= PACK_EVENTS
    }

    /// Stores what was added, and starts again.
    pub fn flush(&mut self, stream: &Stream) -> Result<()> {
        let Self { text, count, last } = std::mem::take(self);
        if count > 0 {
            let bytes = compress(text.as_bytes()).map_err(Error::Compression)?;
            let mut insert = stream.connection.prepare_cached("INSERT INTO packs VALUES (?, ?, ?)")?;
            insert.execute(params![last, last - count + 1, bytes])?;
        }
        Ok(())
    }
}

fn compress(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    compressor.compress(bytes)
}

/// Holds the pack that was last needed.
#[derive(Default)]
pub(crate) struct Unpacker {
    first: i64,
    payloads: Vec<String>,
}

impl Unpacker {
    pub fn payload(&mut self, stream: &Stream, place: i64) -> Result<Option<String>> {
        if self.get(place).is_none() {
            *self = Self::load(stream, place)?;
        }
        Ok(self.get(place).map(str::to_owned))
    }

    fn get(&self, place: i64) -> Option<&str> {
        let index = usize::try_from(place.checked_sub(self.first)?).ok()?;
        self.payloads.get(index).map(String::as_str)
    }

    fn load(stream: &Stream, place: i64) -> Result<Self> {
        let mut select = stream.connection.prepare_cached(
            "SELECT first, place, bytes FROM packs WHERE place >= ? ORDER BY place LIMIT 1",
        )?;
        let found: Option<(i64, i64, Vec<u8>)> =
            select.query_row([place], |row| row.try_into()).optional()?;
        let Some((first, last, bytes)) = found else { return Ok(Self::default()) };
        let text = zstd::Decoder::with_buffer(&bytes[..]).and_then(std::io::read_to_string);
        let text = text.map_err(|error| Error::unreadable(stream.id, sequence(place), error))?;
        let payloads: Vec<_> = text.split_terminator(END).map(str::to_owned).collect();
        // Otherwise an event could be shown with its neighbour's payload.
        let lines_up = first.checked_add(payloads.len() as i64 - 1) == Some(last);
        Ok(if lines_up { Self { first, payloads } } else { Self::default() })
    }
}
