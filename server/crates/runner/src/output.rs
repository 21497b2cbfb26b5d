//! The head and the tail of a command's output, in bounded memory and a bounded file.
//!
//! The file is the count of all bytes (eight bytes, little-endian) and then those that are kept. It is
//! brought up to date with each piece, so it is there even if the runner is killed.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use sidekeep_files::text::add_note;

use crate::limits::{OUTPUT_HEAD, OUTPUT_TAIL};

const COUNT: usize = size_of::<u64>();
/// A cut moves this far to fall between two lines.
const SLACK: usize = 500;

/// The bytes of the file.
pub struct Output(Vec<u8>);

impl Output {
    pub fn new() -> Self {
        Self(vec![0; COUNT])
    }

    /// A missing file counts as no output.
    pub fn load(path: &Path) -> Self {
        std::fs::read(path).ok().filter(|bytes| bytes.len() >= COUNT).map_or_else(Self::new, Self)
    }

    pub fn save(&self, file: &File) -> io::Result<()> {
        file.write_all_at(&self.0, 0)
    }

    pub fn total(&self) -> u64 {
        self.0.first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    /// Whether this many more bytes would leave the output whole.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.total() + bytes as u64 <= (OUTPUT_HEAD + OUTPUT_TAIL) as u64
    }

    pub fn kept(&self) -> &[u8] {
        &self.0[COUNT..]
    }

    pub fn tail(&self) -> &[u8] {
        self.kept().get(OUTPUT_HEAD..).unwrap_or_default()
    }

    pub fn push(&mut self, piece: &[u8]) {
        let total = self.total() + piece.len() as u64;
        self.0[..COUNT].copy_from_slice(&total.to_le_bytes());
        self.0.extend_from_slice(piece);
        if self.0.len() > COUNT + OUTPUT_HEAD + OUTPUT_TAIL {
            self.0.drain(COUNT + OUTPUT_HEAD..self.0.len() - OUTPUT_TAIL);
        }
    }

    /// Bytes that are not UTF-8 grow on the way, so the text is bounded once more.
    pub fn text(&self) -> String {
        let (kept, total) = (self.kept(), self.total());
        let text = String::from_utf8_lossy(kept);
        if text.len() <= OUTPUT_HEAD + OUTPUT_TAIL && total <= (OUTPUT_HEAD + OUTPUT_TAIL) as u64 {
            return text.into_owned();
        }
        let (head, tail) = text.split_at(text.floor_char_boundary(OUTPUT_HEAD));
        let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(OUTPUT_TAIL))..];
        let head =
            head.rsplit_once('\n').filter(|(_, part)| part.len() < SLACK).map_or(head, |(lines, _)| lines);
        let tail =
            tail.split_once('\n').filter(|(part, _)| part.len() < SLACK).map_or(tail, |(_, lines)| lines);
        let mut text = head.to_owned();
        add_note(&mut text, &format!("The middle of {total} bytes of output is left out."));
        text + tail
    }
}

/// How many bytes the command with this spool has printed so far, and the two ends of them.
pub fn output_so_far(spool: &Path) -> (u64, String) {
    let output = Output::load(&crate::spool::Spool::at(spool).output());
    (output.total(), output.text())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(bytes: &[u8], piece: usize) -> String {
        let mut output = Output::new();
        bytes.chunks(piece).for_each(|piece| output.push(piece));
        output.text()
    }

    #[test]
    fn output_that_fits_is_whole_however_it_arrives() {
        let whole = "€".repeat((OUTPUT_HEAD + OUTPUT_TAIL) / 3);
        for piece in [1, 7, 65_536] {
            assert_eq!(text(whole.as_bytes(), piece), whole);
        }
    }

    #[test]
    fn long_output_keeps_whole_lines_from_both_ends() {
        let lines: String = (0..50_000).map(|n| format!("é{n}\n")).collect();
        let kept = text(lines.as_bytes(), 999);
        assert_eq!(kept, text(lines.as_bytes(), 65_536));
        let (head, tail) = kept.split_once("[The middle of 388890 bytes of output is left out.]\n").unwrap();
        assert!(lines.starts_with(head) && head.len() > OUTPUT_HEAD - SLACK);
        assert!(lines.ends_with(tail) && tail.len() > OUTPUT_TAIL - SLACK && tail.starts_with('é'));
    }

    #[test]
    fn bytes_that_are_not_text_are_bounded_too() {
        assert!(text(&[0xff; 25_000], 4096).len() < OUTPUT_HEAD + OUTPUT_TAIL + 100);
    }
}
