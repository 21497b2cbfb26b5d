//! Going to what needs the person.

use sidekeep_protocol::methods::{Choice, GetInbox, InboxEntry};
use sidekeep_protocol::transcript::Topic;
use sidekeep_view::words;

use crate::invocation::{Invocation, Outcome};
use crate::reply;
use crate::run::Caller;

pub async fn list(call: &mut Invocation) -> Outcome {
    let inbox = call.call(&GetInbox {}).await?;
    let option = |entry: InboxEntry| {
        let lines: Vec<_> =
            entry.detail.iter().chain(&entry.recap).map(|text| words::first_line(text)).collect();
        Choice {
            label: entry.title,
            command: format!("/switch {}", entry.session_id),
            description: Some(format!("{} · {}", entry.label, words::ago(entry.time, call.now))),
            detail: Some(lines.join("\n")).filter(|detail| !detail.is_empty()),
            current: call.shown.as_ref() == Some(&entry.session_id),
            actions: entry.actions,
            ..Choice::default()
        }
    };
    let (title, options) =
        (format!("Inbox of {}", inbox.project.name), inbox.entries.into_iter().map(option));
    Ok(reply::choices("inbox", &title, options.collect(), "Nothing needs you, and nothing is running."))
}

/// It goes on from the session on show, so that repeating it visits each in turn.
pub async fn next(call: &mut Invocation) -> Outcome {
    let mut entries = call.call(&GetInbox {}).await?.entries;
    entries.retain(|entry| entry.needs_you);
    let here = entries.iter().position(|entry| call.shown.as_ref() == Some(&entry.session_id));
    let next = here.map_or(0, |here| (here + 1) % entries.len());
    match entries.get(next).filter(|_| here != Some(next)) {
        Some(entry) => {
            call.shown = Some(entry.session_id.clone());
            Ok(reply::compose(String::new()))
        }
        None => Ok(reply::note(Topic::Other, "No other session needs you.")),
    }
}
