//! Asks the model for a summary of what a compaction drops.

use sidekeep_domain::{Frame, Message};
use sidekeep_protocol::facts::Quirk;

use super::{Part, Pressure};
use crate::context::excerpt;
use crate::conversation::Kind;
use crate::{Conversation, Session};

const PROMPT: &str = include_str!("summary.md");
const WORDS_BYTES: usize = 8500;
const ARGUMENTS_BYTES: usize = 300;
const OUTPUT_BYTES: usize = 800;

/// The request for `Work::Compact`, in the frame of the current epoch. It is one message of plain text
/// and offers no tools, so it is small whatever the conversation held.
pub fn summary_request(session: &Session, conversation: &Conversation, mut frame: Frame) -> (Frame, Message) {
    frame.shape.quirks.remove(&Quirk::Abridged);
    let transcript = Pressure::plan(&session.progress, conversation).map(|plan| {
        let whole: String = plan.summarised().flat_map(lines).collect();
        excerpt(&whole, plan.pressure.transcript_bytes()).into_owned()
    });
    let text = format!("<transcript>\n{}</transcript>", transcript.unwrap_or_default());
    (Frame { system: PROMPT.trim_end().to_owned(), tools: Vec::new(), ..frame }, Message::user(text))
}

fn lines(part: &Part) -> Vec<String> {
    let line = |speaker: &str, text: &str, bytes| format!("{speaker}: {}\n", excerpt(text, bytes));
    let mut lines = Vec::new();
    for message in part.messages {
        match message {
            Message::User { text, .. } if part.entry.kind == Kind::Summary => {
                lines.push(line("Earlier summary", text, WORDS_BYTES));
            }
            Message::User { text, .. } => lines.push(line("User", text, WORDS_BYTES)),
            Message::Assistant { text, calls, .. } => {
                lines.extend((!text.is_empty()).then(|| line("Agent", text, WORDS_BYTES)));
                let called = calls.iter().map(|call| format!("{} {}", call.name, call.params));
                lines.extend(called.map(|call| line("Call", &call, ARGUMENTS_BYTES)));
            }
            Message::Tool { text, .. } => lines.push(line("Result", text, OUTPUT_BYTES)),
        }
    }
    lines
}
