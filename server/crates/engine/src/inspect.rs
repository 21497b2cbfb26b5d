//! Shows parts of the engine's private state to the service's simulation, which checks invariants of them.

use sidekeep_domain::Message;
use sidekeep_protocol::EventId;

use crate::conversation::Kind;
use crate::state::Hold;
use crate::{Conversation, Session, context};

/// Whether the session has an open turn that is not ending.
pub fn is_at_work(session: &Session) -> bool {
    session.progress.turn.as_ref().is_some_and(|turn| !turn.is_ending())
}

pub fn is_suspended(session: &Session) -> bool {
    session.progress.turn.as_ref().is_some_and(|turn| turn.hold == Some(Hold::Suspended))
}

/// Whether the open turn has nothing to do until a child reports.
pub fn is_awaiting(session: &Session) -> bool {
    session.progress.turn.as_ref().is_some_and(|turn| turn.is_awaiting)
}

/// The steers that are yet to be delivered.
pub fn waiting_steers(session: &Session) -> &[EventId] {
    session.progress.turn.as_ref().map_or(&[], |turn| &turn.steers)
}

pub fn context_window(session: &Session) -> Option<u64> {
    session.progress.rules.as_ref()?.context_window
}

pub fn estimated_tokens(conversation: &Conversation) -> u64 {
    conversation.estimated_tokens()
}

/// The first thing that a person asked for.
pub fn first_request(conversation: &Conversation) -> Option<&Message> {
    let mut entries = conversation.entries();
    entries.find(|(entry, _)| matches!(entry.kind, Kind::Request { by_person: true, .. }))?.1.first()
}

/// Compaction drops whole entries, trims output and adds one summary. It neither rewords nor reorders. `whole` is
/// the conversation as it would be had nothing been compacted.
pub fn check_compaction(compacted: &Conversation, whole: &Conversation) -> Result<(), String> {
    match compacted.entries().filter(|(entry, _)| entry.kind == Kind::Summary).count() {
        0 if compacted.messages().len() != whole.messages().len() => return Err("a gap is not marked".into()),
        0 | 1 => {}
        summaries => return Err(format!("there are {summaries} summaries")),
    }
    let mut originals = whole.entries();
    for (entry, messages) in compacted.entries().filter(|(entry, _)| entry.kind != Kind::Summary) {
        let original = originals.find(|(original, _)| original.id == entry.id);
        let mut expected = original.ok_or_else(|| format!("event {} is out of order", entry.id))?.1.to_vec();
        for (mark, message) in entry.results.iter().zip(&mut expected[1..]) {
            if let (true, Message::Tool { text, .. }) = (mark.is_trimmed, message) {
                *text = context::trimmed_text(mark.sequence);
            }
        }
        if messages != expected {
            return Err(format!("{expected:?} became {messages:?}"));
        }
    }
    Ok(())
}
