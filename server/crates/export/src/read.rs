//! Reads a file, and checks it on the way. It is known to be whole only once its last item is read.

use std::io::{BufRead, Read};
use std::mem;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use sidekeep_domain::Blob;
use sidekeep_protocol::{Event, Record, SessionId};

use crate::Error;
use crate::check::Seen;
use crate::line::{COMMIT_BYTES, Content, FORMAT, Header, LINE_BYTES, Line, Signature, Totals, VERSION};

const CUT: &str = "the file was cut short; export the session again";
const NOT_TEXT: &str = "it is not UTF-8 text; unpack the file, or save it as UTF-8";

#[derive(Debug)]
pub enum Item {
    /// It comes before the events that name it.
    Blob(SessionId, Blob),
    /// Events that were stored together, of one session or several.
    Commit(Vec<Entry>),
    /// A version of a file, for undo.
    File(SessionId, Blob),
}

/// An event as it is stored, and as this build understands it.
#[derive(Debug)]
pub struct Entry {
    pub event: Event,
    pub record: Record,
    /// The first event of a decision has what that was made from. Only a replay looks into it.
    pub input: Option<Box<RawValue>>,
}

pub struct Reader<R> {
    lines: Lines<R>,
    sessions: Vec<SessionId>,
    seen: Seen,
    totals: Totals,
    last_commit: u64,
    /// The line that showed a commit to be over.
    ahead: Option<Line<'static>>,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        let mut lines = Lines { input, text: Vec::new(), number: 0 };
        let header = lines.header().and_then(|header| Ok((Seen::new(&header.sessions)?, header.sessions)));
        let (seen, sessions) = header.map_err(|cause| lines.error(cause))?;
        Ok(Self { lines, sessions, seen, totals: Totals::default(), last_commit: 0, ahead: None })
    }

    /// The root comes first.
    pub fn sessions(&self) -> &[SessionId] {
        &self.sessions
    }

    /// Returns `None` at the end of a file that is whole.
    pub fn next_item(&mut self) -> Result<Option<Item>, Error> {
        self.item().map_err(|cause| self.lines.error(cause))
    }

    fn item(&mut self) -> Result<Option<Item>, String> {
        loop {
            let line = self.line()?;
            return Ok(Some(match line {
                Line { event: Some(_), .. } => Item::Commit(self.commit(line)?),
                Line { blob: Some(content), .. } => {
                    let (session, blob) = self.content(content)?;
                    self.seen.add_blob(&blob.digest);
                    self.totals.blobs += 1;
                    Item::Blob(session, blob)
                }
                Line { file: Some(content), .. } => {
                    let (session, blob) = self.content(content)?;
                    self.totals.files += 1;
                    Item::File(session, blob)
                }
                Line { end: Some(totals), .. } => return self.end(totals).map(|()| None),
                _ => continue,
            }));
        }
    }

    fn line(&mut self) -> Result<Line<'static>, String> {
        match self.ahead.take() {
            Some(line) => Ok(line),
            None if self.lines.advance()? => self.lines.parse(),
            None => Err(format!("the closing line is missing, so {CUT}")),
        }
    }

    fn commit(&mut self, mut line: Line<'static>) -> Result<Vec<Entry>, String> {
        let number = line.commit.ok_or("an event needs a `commit`")?;
        let last = mem::replace(&mut self.last_commit, number);
        if number <= last {
            return Err(format!("commit {number} cannot follow commit {last}"));
        }
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while let Some(event) = line.event.take_if(|_| line.commit == Some(number)) {
            bytes += self.lines.text.len();
            if bytes > COMMIT_BYTES {
                return Err(format!("commit {number} is larger than {} MiB", COMMIT_BYTES >> 20));
            }
            let event = event.into_owned();
            entries.push(Entry { record: self.seen.add_event(&event)?, event, input: line.decided_from });
            self.totals.events += 1;
            line = self.line()?;
        }
        self.ahead = Some(line);
        self.seen.tree.end_commit()?;
        Ok(entries)
    }

    fn content(&self, content: Content) -> Result<(SessionId, Blob), String> {
        self.seen.last(&content.session_id)?;
        content.decode()
    }

    fn end(&mut self, promised: Totals) -> Result<(), String> {
        let words =
            |Totals { events, blobs, files }| format!("{events} events, {blobs} blobs and {files} files");
        if promised != self.totals {
            return Err(format!("it counts {}, but the file has {}", words(promised), words(self.totals)));
        }
        self.seen.check_none_is_empty()?;
        self.seen.tree.end_file()?;
        if self.lines.advance()? {
            return Err("it follows the closing line; a file holds one export".to_owned());
        }
        Ok(())
    }
}

/// Reads as far as the header, and gives that much, so that a stream that is no export need not be stored.
pub fn read_start(input: impl BufRead) -> Result<Vec<u8>, Error> {
    let mut lines = Lines { input, text: Vec::new(), number: 0 };
    lines.header().map_err(|cause| lines.error(cause))?;
    Ok([vec![b'\n'; lines.number as usize - 1], lines.text].concat())
}

struct Lines<R> {
    input: R,
    /// The current line, with its end.
    text: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// Goes to the next line that is not blank, and returns false if there is none.
    fn advance(&mut self) -> Result<bool, String> {
        loop {
            self.text.clear();
            self.number += 1;
            let read = self.input.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.text);
            match read.map_err(|error| error.to_string())? {
                0 => return Ok(false),
                1..=LINE_BYTES => {}
                _ => return Err(format!("it is longer than {} MiB", LINE_BYTES >> 20)),
            }
            // To JSON a bare CR is a blank, but kept in a payload it would end a client's line.
            self.text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b' ');
            if !self.json().is_empty() {
                return Ok(true);
            }
        }
    }

    fn json(&self) -> &[u8] {
        sidekeep_protocol::lines::without_bom(&self.text).trim_ascii()
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_slice(self.json()).map_err(|error| {
            if !self.is_text() {
                NOT_TEXT.to_owned()
            } else if self.text.ends_with(b"\n") || error.is_data() {
                format!("{} at column {}", describe(&error), error.column())
            } else {
                format!("it stops halfway, so {CUT}")
            }
        })
    }

    /// A character that a cut has split does not count against it.
    fn is_text(&self) -> bool {
        !self.text.contains(&0) && !str::from_utf8(&self.text).is_err_and(|error| error.error_len().is_some())
    }

    fn header(&mut self) -> Result<Header, String> {
        if !self.advance()? {
            return Err("the file is empty".to_owned());
        }
        match self.parse::<Signature>().ok().filter(|signature| signature.format == FORMAT) {
            None if !self.is_text() => Err(NOT_TEXT.to_owned()),
            None => Err("this is not a file that `sidekeep session export` wrote".to_owned()),
            Some(Signature { version, .. }) if version > VERSION => {
                Err(format!("it has format {version}, from a newer Sidekeep; upgrade Sidekeep to read it"))
            }
            Some(_) => self.parse(),
        }
    }

    fn error(&self, cause: String) -> Error {
        Error { line: self.number, cause }
    }
}

/// Words the error without the parser's own "line 1", and shortens a long value that it quotes.
pub fn describe(error: &serde_json::Error) -> String {
    let text = error.to_string();
    format!("{:.200}", text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause))
}
