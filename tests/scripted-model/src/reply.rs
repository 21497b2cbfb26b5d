//! What the model is to say, whichever API carries it.

use std::time::Duration;

use serde_json::Value;

use crate::Gate;

/// One HTTP response. Start with a constructor, and add parts with the `and_` methods, in the order in
/// which they are to be sent. A stream gets its proper ending unless it began with [`Reply::raw`].
#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) parts: Vec<Part>,
    pub(crate) ending: Option<Ending>,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Text(String),
    Reasoning(String),
    Call { id: Option<String>, name: String, arguments: String },
    Raw(Vec<u8>),
    Gate(Gate),
    Pause(Duration),
    Cut,
    KeepAlives,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Ending {
    pub reason: Option<String>,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub input: u64,
    pub output: u64,
    pub cached: u64,
}

impl Reply {
    /// A well-formed stream with nothing in it yet.
    pub fn empty() -> Self {
        Self { status: 200, headers: Vec::new(), parts: Vec::new(), ending: Some(Ending::default()) }
            .with_header("content-type", "text/event-stream")
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::empty().and_text(text)
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::empty().and_call(name, arguments)
    }

    /// A `shell` call.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::call("shell", serde_json::json!({ "command": command.into() }))
    }

    /// Sends nothing, not even its headers, until the gate opens.
    pub fn gate(gate: &Gate) -> Self {
        Self::empty().and_gate(gate)
    }

    /// A 200 stream of exactly the bytes given here and by later parts, with no ending added.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self { ending: None, ..Self::empty() }.and_raw(bytes)
    }

    /// A whole response, labelled as JSON unless [`Reply::with_header`] says otherwise.
    pub fn http(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, ..Self::raw(body) }.with_header("content-type", "application/json")
    }

    /// An HTTP error with a body in OpenAI's form.
    pub fn error(status: u16, message: &str) -> Self {
        Self::http(status, serde_json::json!({ "error": { "message": message } }).to_string())
    }

    /// One delta.
    pub fn and_text(self, text: impl Into<String>) -> Self {
        self.and(Part::Text(text.into()))
    }

    pub fn and_reasoning(self, text: impl Into<String>) -> Self {
        self.and(Part::Reasoning(text.into()))
    }

    /// Its id is `call_R_C`: the request's number and the call's, both from 1.
    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and(Part::Call { id: None, name: name.to_owned(), arguments: arguments.to_string() })
    }

    /// A call with a chosen id, and arguments that need not be JSON.
    pub fn and_call_as(self, id: &str, name: &str, arguments: &str) -> Self {
        self.and(Part::Call {
            id: Some(id.to_owned()),
            name: name.to_owned(),
            arguments: arguments.to_owned(),
        })
    }

    /// Bytes as they are, in an HTTP chunk of their own.
    pub fn and_raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.and(Part::Raw(bytes.into()))
    }

    /// One `data:` event that holds this JSON.
    pub fn and_event(self, data: Value) -> Self {
        self.and_raw(format!("data: {data}\n\n"))
    }

    /// Sends what came before, then waits for the gate to open or the client to hang up.
    pub fn and_gate(self, gate: &Gate) -> Self {
        self.and(Part::Gate(gate.clone()))
    }

    /// Sends what came before, then waits for the client to hang up.
    pub fn and_stall(self) -> Self {
        self.and_gate(&Gate::new())
    }

    /// Plays a slow model. To put things in order, use a gate.
    pub fn and_pause(self, time: Duration) -> Self {
        self.and(Part::Pause(time))
    }

    /// Sends what came before, then closes the connection.
    pub fn and_cut(self) -> Self {
        self.and(Part::Cut)
    }

    /// Sends comment lines until the client hangs up.
    pub fn and_endless_keep_alives(self) -> Self {
        self.and(Part::KeepAlives)
    }

    /// Replaces a header of the same name.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(existing, _)| !existing.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// In place of `stop` or `tool_calls`.
    pub fn with_finish(mut self, reason: &str) -> Self {
        self.ending.get_or_insert_default().reason = Some(reason.to_owned());
        self
    }

    /// `input` includes `cached`.
    pub fn with_usage(mut self, input: u64, output: u64, cached: u64) -> Self {
        self.ending.get_or_insert_default().usage = Some(Usage { input, output, cached });
        self
    }

    fn and(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }
}
