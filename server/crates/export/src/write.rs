//! Writes a file. A blob must come before the commit that names it.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::RawValue;
use sidekeep_protocol::{Event, SessionId};

use crate::line::{Content, FORMAT, Header, LINE_BYTES, Line, Signature, Totals, VERSION};

pub struct Writer<W> {
    output: W,
    totals: Totals,
    /// The journal's number for the last commit.
    last_commit: Option<u64>,
    commits: u64,
}

impl<W: Write> Writer<W> {
    /// The root comes first.
    pub fn new(output: W, sessions: &[SessionId]) -> io::Result<Self> {
        let mut writer = Self { output, totals: Totals::default(), last_commit: None, commits: 0 };
        writer.write(&Header {
            signature: Signature { format: FORMAT.to_owned(), version: VERSION },
            sidekeep: sidekeep_protocol::VERSION.to_owned(),
            sessions: sessions.to_vec(),
        })?;
        Ok(writer)
    }

    pub fn blob(&mut self, session: &SessionId, bytes: &[u8]) -> io::Result<()> {
        self.totals.blobs += 1;
        self.write(&Line { blob: Some(Content::of(session, bytes)), ..Line::default() })
    }

    /// Commits are numbered afresh, so the file tells nothing of the workspace's other sessions. The first
    /// event of a decision comes with its recorded `input`.
    pub fn event(&mut self, commit: u64, event: &Event, input: Option<&RawValue>) -> io::Result<()> {
        self.totals.events += 1;
        self.commits += u64::from(self.last_commit.replace(commit) != Some(commit));
        self.write(&Line {
            commit: Some(self.commits),
            event: Some(Cow::Borrowed(event)),
            decided_from: input.map(RawValue::to_owned),
            ..Line::default()
        })
    }

    pub fn file(&mut self, session: &SessionId, bytes: &[u8]) -> io::Result<()> {
        self.totals.files += 1;
        self.write(&Line { file: Some(Content::of(session, bytes)), ..Line::default() })
    }

    /// Gives the output back, with the number of events in it.
    pub fn finish(mut self) -> io::Result<(W, u64)> {
        self.write(&Line { end: Some(self.totals), ..Line::default() })?;
        Ok((self.output, self.totals.events))
    }

    fn write(&mut self, line: &impl Serialize) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        if bytes.len() >= LINE_BYTES {
            let limit = LINE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "a line would pass {limit} MiB, so no import could read it"
            )));
        }
        bytes.push(b'\n');
        self.output.write_all(&bytes)
    }
}
