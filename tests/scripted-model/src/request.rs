//! A request as it arrived.

use std::sync::OnceLock;
use std::time::Instant;

use serde_json::Value;

#[derive(Debug)]
pub struct Request {
    /// Its place among all requests to this server, from 1.
    pub number: usize,
    /// The TCP connection that carried it, from 1.
    pub connection: usize,
    /// When its headers had come.
    pub began: Instant,
    /// When its last byte came.
    pub received: Instant,
    pub method: String,
    pub path: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Parsed on first use, so that a benchmark does not measure this server.
    pub(crate) json: OnceLock<Value>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    pub fn body_text(&self) -> &str {
        str::from_utf8(&self.body).expect("the request's body is not UTF-8")
    }

    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| serde_json::from_slice(&self.body).expect("the request's body is not JSON"))
    }

    pub fn messages(&self) -> &[Value] {
        self.json()["messages"].as_array().expect("the request has no messages")
    }

    /// The content of each message of one role: `system`, `user`, `assistant` or `tool`.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        self.messages().iter().filter(|message| message["role"] == role).map(content).collect()
    }

    /// Whether its first `user` message starts with this text.
    pub fn opens_with(&self, text: &str) -> bool {
        let is_chat = self.path.contains("/chat/completions");
        is_chat && self.texts("user").first().is_some_and(|first| first.starts_with(text))
    }

    pub fn last_role(&self) -> &str {
        self.messages().last().and_then(|message| message["role"].as_str()).unwrap_or_default()
    }

    pub fn last_text(&self) -> &str {
        self.messages().last().map(content).unwrap_or_default()
    }

    /// Whether it asks for a compaction's summary.
    pub fn wants_summary(&self) -> bool {
        self.tools().is_empty() && self.last_text().starts_with("<transcript>")
    }

    /// Whether it asks a blocked child for its checkpoint.
    pub fn is_last_step(&self) -> bool {
        self.path.contains("/chat/completions") && self.last_text().starts_with("You are blocked until")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        let tools = self.json()["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }
}

fn content(message: &Value) -> &str {
    message["content"].as_str().unwrap_or_default()
}
