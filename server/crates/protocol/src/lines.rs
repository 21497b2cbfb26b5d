//! Reads lines of bounded length.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// Without its `\n`.
    Whole(Vec<u8>),
    /// Reported as soon as the limit is passed. The rest of the line is skipped, never held.
    TooLong,
}

pub struct Lines<R> {
    reader: R,
    limit: usize,
    line: Vec<u8>,
    skipping: bool,
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader, limit, line: Vec::new(), skipping: false }
    }

    /// For the bytes that follow a whole line.
    pub fn reader(&mut self) -> &mut R {
        &mut self.reader
    }

    /// `None` at the end of input. Dropping the future loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let buffer = self.reader.fill_buf().await?;
            if buffer.is_empty() {
                return Ok((!self.line.is_empty()).then(|| Line::Whole(std::mem::take(&mut self.line))));
            }
            let end = buffer.iter().position(|byte| *byte == b'\n');
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            let was_skipping = self.skipping;
            let overflows = !was_skipping && self.line.len() + piece.len() > self.limit;
            if !was_skipping && !overflows {
                self.line.extend_from_slice(piece);
            }
            let used = piece.len() + usize::from(end.is_some());
            self.reader.consume(used);
            self.skipping = (was_skipping || overflows) && end.is_none();
            if overflows {
                self.line = Vec::new();
                return Ok(Some(Line::TooLong));
            }
            if end.is_some() && !was_skipping {
                return Ok(Some(Line::Whole(std::mem::take(&mut self.line))));
            }
        }
    }
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

#[cfg(test)]
mod tests {
    use tokio::io::BufReader;

    use super::*;

    #[tokio::test]
    async fn a_long_line_is_reported_once_and_its_neighbours_survive_any_buffer_size() {
        for capacity in 1..24 {
            let input = BufReader::with_capacity(capacity, &b"four\n0123456789\n\nlast"[..]);
            let mut lines = Lines::new(input, 4);
            let mut seen = Vec::new();
            while let Some(line) = lines.next().await.unwrap() {
                seen.push(line);
            }
            let whole = |text: &str| Line::Whole(text.into());
            assert_eq!(seen, [whole("four"), Line::TooLong, whole(""), whole("last")]);
        }
    }
}
