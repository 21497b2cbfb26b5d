//! Notes on a provider that is away, and on requests that had to be repaired.

use sidekeep_protocol::facts::{Quirk, Repair, SessionEvent};
use sidekeep_protocol::transcript::{Block, BlockKind, Item, Tone, Topic};
use sidekeep_protocol::{Record, Timestamp};

use crate::note::{action, note};
use crate::words;

/// An outage has one note, at its start. The session's state says how it goes on.
pub(crate) fn of(record: &Record, event: &SessionEvent) -> Option<Item> {
    Some(match event {
        SessionEvent::Delayed { model, error_code, message, attempt: 1, retry_at, .. } => {
            Item { error_code: Some(*error_code), ..wait(record, "Waiting for", model, message, *retry_at) }
        }
        SessionEvent::NodeDelayed { model, message, retry_at, .. } => {
            wait(record, "A subsession waits for", model, message, *retry_at)
        }
        SessionEvent::Repaired { model, message, repairs } => Item {
            detail: repairs.iter().map(repair).collect::<Vec<_>>().join("; "),
            actions: vec![action("Undo the repair", &format!("/model {model}"))],
            ..warning(record, "Repaired a request for", model, message)
        },
        _ => return None,
    })
}

fn wait(record: &Record, verb: &str, model: &str, message: &str, retry_at: Timestamp) -> Item {
    let pause = retry_at.since(record.timestamp).max(std::time::Duration::from_secs(1));
    Item {
        detail: format!("next try in {}", words::elapsed(pause)),
        actions: vec![action("Try now", "/resume"), action("Change the model", "/models")],
        ..warning(record, verb, model, message)
    }
}

fn warning(record: &Record, verb: &str, model: &str, message: &str) -> Item {
    let body = vec![Block::new(BlockKind::Error, words::sentence(message))];
    Item { tone: Tone::Warning, body, ..note(record, Topic::Error, verb, model) }
}

fn repair(repair: &Repair) -> String {
    let done = match repair {
        Repair::Images { digests } => return format!("left out {}", words::count(digests.len(), "image")),
        Repair::Tools { names } => return format!("left out {}", words::first_few(names.iter())),
        Repair::RoleOrder => "made the roles take turns",
        Repair::Extras => "left out optional fields, such as those for caching and reasoning",
        Repair::Quirk { quirk: Quirk::PlainPropertyNames } => "mended the names in the schemas of tools",
        Repair::Quirk { quirk: Quirk::ShortCallIds } => "shortened the ids of calls",
        Repair::Quirk { quirk: Quirk::ReasoningContent } => "gave earlier replies an empty reasoning_content",
        Repair::Quirk { quirk: Quirk::SignedCalls } => "marked earlier calls as unsigned",
        Repair::Quirk { quirk: Quirk::NoStreamOptions } => {
            "left out stream_options, so tokens may go uncounted"
        }
        Repair::Quirk { .. } | Repair::Unknown => "changed its form",
    };
    done.to_owned()
}
