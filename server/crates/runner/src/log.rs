//! A command's output from its start, up to a bound. It is written only once the head and the tail do not hold all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use sidekeep_files::text::add_note;

use crate::limits;
use crate::output::Output;
use crate::spool::Spool;

/// The runner's end of it.
pub struct Log {
    path: PathBuf,
    file: Option<File>,
    room: u64,
}

impl Log {
    pub fn new(spool: &Spool) -> Self {
        Self { path: spool.log(), file: None, room: limits::LOG }
    }

    /// Adds a piece that `output` is about to get. The first failure ends the log, so it never has a gap.
    pub fn add(&mut self, output: &Output, piece: &[u8]) {
        if self.file.is_none() && self.room > 0 && !output.has_room_for(piece.len()) {
            self.file = File::create(&self.path).ok();
            self.write(output.kept());
        }
        if self.file.is_some() {
            self.write(piece);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..self.room.min(bytes.len() as u64) as usize];
        let is_written = self.file.as_mut().is_some_and(|file| file.write_all(bytes).is_ok());
        self.room = if is_written { self.room - bytes.len() as u64 } else { 0 };
    }
}

/// If the result of the command whose spool this is has only the two ends of its output, this gives a function that
/// reads all that is kept.
pub fn output_if_cut(spool: &Path) -> Option<impl FnOnce() -> String + use<>> {
    let spool = Spool::at(spool);
    spool.log().exists().then_some(move || whole_output(&spool))
}

pub fn whole_output(spool: &Spool) -> String {
    // The log is written first, so one that is read second is short only if it is full.
    let output = Output::load(&spool.output());
    let Ok(mut log) = fs::read(spool.log()) else { return output.text() };
    let total = output.total();
    if log.len() as u64 >= total {
        return String::from_utf8_lossy(&log).into_owned();
    }
    // Only whole words are given, since a part of a key would not be recognised as one.
    log.truncate(log.iter().rposition(u8::is_ascii_whitespace).map_or(log.len(), |end| end + 1));
    let mut text = String::from_utf8_lossy(&log).into_owned();
    add_note(&mut text, &format!("Of {total} bytes, only the first {} and the end were kept.", log.len()));
    let tail = String::from_utf8_lossy(output.tail());
    text + tail.split_once(char::is_whitespace).map_or(&*tail, |(_, words)| words)
}
