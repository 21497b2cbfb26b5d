//! Reads `Content-Length` frames, and finds the next one after a bad one.
//!
//! It never trusts a bad frame's length. It looks for a line that ends in `Content-Length: N`, which no
//! JSON body can hold, since a string has no raw line break.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use crate::ErrorCode;
use crate::lines::without_bom;
use crate::rpc::Malformed;

const LENGTH_HEADER: &[u8] = b"content-length";
const LONGEST_HEADER: usize = 8 << 10;
/// Enough of a skipped line's end to hold a length header.
const TAIL: usize = 128;

/// A body, or why a frame was skipped.
pub type Frame = Result<Vec<u8>, Box<Malformed>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Between,
    Headers {
        length: Option<usize>,
    },
    Body {
        length: usize,
    },
    /// The error has been reported.
    Skipping,
}

pub struct Frames<R> {
    reader: R,
    parser: Parser,
}

struct Parser {
    limit: usize,
    state: State,
    /// The line or the body so far.
    held: Vec<u8>,
}

impl<R: AsyncBufRead + Unpin> Frames<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader, parser: Parser { limit, state: State::Between, held: Vec::new() } }
    }

    /// `None` at the end of input. Dropping the future loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<Frame>> {
        loop {
            let buffer = self.reader.fill_buf().await?;
            if buffer.is_empty() {
                return Ok(None);
            }
            let (used, frame) = self.parser.feed(buffer);
            self.reader.consume(used);
            if frame.is_some() {
                return Ok(frame);
            }
        }
    }
}

impl Parser {
    /// Takes some of `bytes`, and says how many.
    fn feed(&mut self, bytes: &[u8]) -> (usize, Option<Frame>) {
        if let State::Body { length } = self.state {
            let used = bytes.len().min(length - self.held.len());
            self.held.extend_from_slice(&bytes[..used]);
            return (used, (self.held.len() == length).then(|| self.end_body()));
        }
        let used = bytes.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |end| end + 1);
        if self.state != State::Skipping && self.held.len() + used > LONGEST_HEADER {
            return (0, self.skip(&format!("a header is longer than {LONGEST_HEADER} bytes")));
        }
        self.held.extend_from_slice(&bytes[..used]);
        if self.state == State::Skipping {
            self.held.drain(..self.held.len().saturating_sub(TAIL));
        }
        if !self.held.ends_with(b"\n") {
            return (used, None);
        }
        let line = std::mem::take(&mut self.held);
        (used, self.take_line(without_bom(&line).trim_ascii()))
    }

    fn take_line(&mut self, line: &[u8]) -> Option<Frame> {
        let (known, problem) = match self.state {
            State::Between if line.is_empty() => return None,
            State::Headers { length } if line.is_empty() => return self.end_headers(length),
            State::Between => (None, check_header(line, None).err()),
            State::Headers { length } => (length, check_header(line, length).err()),
            State::Skipping | State::Body { .. } => {
                self.resume_at(line);
                return None;
            }
        };
        if let Some(problem) = problem {
            let error = self.skip(problem);
            // The remains of a frame may run straight into the next one's header.
            self.resume_at(line);
            return error;
        }
        let length = final_length(line).filter(|(before, _)| before.is_empty()).map(|(_, length)| length);
        self.state = State::Headers { length: length.or(known) };
        None
    }

    fn end_headers(&mut self, length: Option<usize>) -> Option<Frame> {
        match length {
            None => self.skip("Content-Length is missing"),
            Some(0) => Some(self.end_body()),
            Some(length) if length > self.limit => {
                self.state = State::Skipping;
                Some(Err(Malformed::too_large()))
            }
            Some(length) => {
                self.state = State::Body { length };
                None
            }
        }
    }

    fn end_body(&mut self) -> Frame {
        self.state = State::Between;
        Ok(std::mem::take(&mut self.held))
    }

    fn skip(&mut self, problem: &str) -> Option<Frame> {
        self.state = State::Skipping;
        let advice = r#"a message starts with "Content-Length: BYTES" and an empty line"#;
        Some(Err(Malformed::new(ErrorCode::ParseError, format!("bad header: {problem}; {advice}"))))
    }

    fn resume_at(&mut self, line: &[u8]) {
        if let Some((_, length)) = final_length(line) {
            self.state = State::Headers { length: Some(length) };
        }
    }
}

/// Headers other than the length are allowed, and ignored.
fn check_header(line: &[u8], known: Option<usize>) -> Result<(), &'static str> {
    let name = line.iter().position(|byte| *byte == b':').map(|colon| &line[..colon]).unwrap_or_default();
    if name.is_empty() || !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte)) {
        return Err("a line is not of the form \"Name: value\"");
    }
    match final_length(line) {
        Some(([], length)) if known.is_some_and(|known| known != length) => {
            Err("Content-Length is given twice")
        }
        Some(([], _)) => Ok(()),
        _ if name.eq_ignore_ascii_case(LENGTH_HEADER) => Err("Content-Length is not a number of bytes"),
        Some(([.., last], _)) if *last != b'-' => Err("stray text comes before Content-Length"),
        _ => Ok(()),
    }
}

/// Splits a line that ends in a length header into what comes before it, and the length.
fn final_length(line: &[u8]) -> Option<(&[u8], usize)> {
    let colon = line.iter().rposition(|byte| *byte == b':')?;
    let (before, name) = line[..colon].split_at(colon.checked_sub(LENGTH_HEADER.len())?);
    let digits = line[colon + 1..].trim_ascii();
    if !name.eq_ignore_ascii_case(LENGTH_HEADER)
        || digits.is_empty()
        || !digits.iter().all(u8::is_ascii_digit)
    {
        return None;
    }
    // Only a number that overflows fails to parse, and that is past any limit.
    Some((before, str::from_utf8(digits).ok()?.parse().unwrap_or(usize::MAX)))
}

#[cfg(test)]
mod tests {
    use tokio::io::BufReader;

    use super::*;

    const GOOD: &str = "Content-Length: 4\r\n\r\ngood";

    /// Bodies as they are and errors by their code, which must not depend on how the input is split.
    async fn read(input: &str) -> Vec<String> {
        let mut readings = Vec::new();
        for capacity in [1, 2, 3, 7, 64, 1 << 16] {
            let mut frames = Frames::new(BufReader::with_capacity(capacity, input.as_bytes()), 32);
            let mut seen = Vec::new();
            while let Some(frame) = frames.next().await.unwrap() {
                seen.push(match frame {
                    Ok(body) => String::from_utf8(body).unwrap(),
                    Err(malformed) => format!("{:?}", malformed.refusal.code),
                });
                assert!(frames.parser.held.len() <= LONGEST_HEADER);
            }
            readings.push(seen);
        }
        readings.dedup();
        assert_eq!(readings.len(), 1, "{readings:?}");
        readings.remove(0)
    }

    #[tokio::test]
    async fn harmless_variations_are_read() {
        for frame in [
            "content-length:4\n\ngood",
            "\u{feff}Content-Length: 4\r\n\r\ngood\r\n\r\n",
            "Content-Type: application/vscode-jsonrpc; charset=utf-8\r\nContent-Length: 4\r\n\r\ngood",
            "Content-Length: 4\r\nX-Content-Length: 9\r\nContent-Length: 4\r\n\r\ngood",
        ] {
            assert_eq!(read(&format!("{frame}{GOOD}")).await, ["good", "good"], "{frame:?}");
        }
    }

    #[tokio::test]
    async fn a_bad_frame_costs_one_error_and_not_its_neighbours() {
        let long_line = "x".repeat(3 * LONGEST_HEADER);
        for bad in [
            "Content-Length: four\r\n\r\n{}",
            "Content-Length: -4\r\n\r\n{}",
            "Content-Length:\r\n\r\n",
            "Content-Type: json\r\n\r\n{\"text\": \"Content-Length: 2\\r\\n\\r\\n\"}",
            "Content-Length: 2\r\nnonsense\r\n\r\n{}",
            "Content-Length: 2\r\n",
            "{\"one\": \"line\"}\n{\"and\": \"another\"}\n",
            "\"rest\": 1}",
            "stray",
            &long_line,
        ] {
            assert_eq!(read(&format!("{GOOD}{bad}{GOOD}")).await, ["good", "ParseError", "good"], "{bad:?}");
        }
    }

    #[tokio::test]
    async fn a_frame_past_the_limit_is_refused_whether_or_not_its_body_comes() {
        let body = "x".repeat(32);
        assert_eq!(read(&format!("Content-Length: 32\r\n\r\n{body}")).await, [body.as_str()]);
        for large in [format!("33\r\n\r\n{body}x"), format!("{}\r\n\r\n", "9".repeat(30))] {
            assert_eq!(read(&format!("Content-Length: {large}{GOOD}")).await, ["FrameTooLarge", "good"]);
        }
    }
}
