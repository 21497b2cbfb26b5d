//! What a replay found.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use sidekeep_protocol::{Event, Sequence, SessionId};
use similar::TextDiff;

/// The counts are of what came before any difference.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub decisions: u64,
    pub events: u64,
    /// These requests to the model were rebuilt byte for byte.
    pub requests: u64,
    /// What the verdict leaves open.
    pub notes: BTreeSet<String>,
    pub difference: Option<Box<Difference>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub session_id: SessionId,
    pub sequence: Sequence,
    pub message: String,
    pub recorded: Option<Event>,
    /// What today's engine puts in its place.
    pub decided: Option<Event>,
    /// If a request differs, these are the messages that today's adds to the last one that matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Value>,
}

impl Difference {
    /// Both events as one text, each line led by `-` (recorded), `+` (today) or a space (both).
    pub fn comparison(&self) -> Vec<String> {
        let [recorded, decided] =
            [&self.recorded, &self.decided].map(|e| e.as_ref().map(text).unwrap_or_default());
        let diff = TextDiff::from_lines(&recorded, &decided);
        diff.iter_all_changes().map(|line| format!("{} {}", line.tag(), line.value().trim_end())).collect()
    }
}

/// Writes only the fields that a decision chooses.
fn text(event: &Event) -> String {
    let Event { event_id, event_type, source_event_id, turn_id, payload, .. } = event;
    let chosen = json!({
        "event_id": event_id, "event_type": event_type, "source_event_id": source_event_id,
        "turn_id": turn_id, "payload": payload,
    });
    format!("{chosen:#}\n")
}
