//! Finds the steps that the work in progress depends on, however long ago they were.

use std::collections::BTreeSet;

use sidekeep_domain::{Call, Message};

use super::Part;
use crate::conversation::{Kind, READ_TOOL};

/// Returns indexes into `parts`, the most needed first.
///
/// From the latest step it follows `source_event_id` back through every failed attempt, to the result that
/// the first attempt acted on. To that it adds the latest reading of each file that those steps name.
pub(super) fn of_work_in_progress(parts: &[Part]) -> Vec<usize> {
    let mut needed = Vec::new();
    let mut next = step_up_to(parts, parts.len());
    while let Some(place) = next {
        needed.push(place);
        let is_answer = calls(&parts[place]).is_empty();
        next = source(parts, place)
            .filter(|source| !is_answer && (failed(&parts[place]) || failed(&parts[*source])));
    }

    let mut unread: BTreeSet<_> =
        needed.iter().flat_map(|place| calls(&parts[*place])).filter_map(path).collect();
    let on_chain: BTreeSet<_> = needed.iter().copied().collect();
    for (place, part) in parts.iter().enumerate().rev() {
        let reads = calls(part).iter().filter(|call| call.name == READ_TOOL).filter_map(path);
        if reads.filter(|path| unread.remove(path)).count() > 0 && !on_chain.contains(&place) {
            needed.push(place);
        }
    }
    needed
}

/// A step that a request caused goes on from the step before that request: "try again" needs what failed.
fn source(parts: &[Part], place: usize) -> Option<usize> {
    let event = parts[place].entry.source?;
    let source = parts[..place].iter().rposition(|part| part.entry.events.contains(&event))?;
    step_up_to(parts, source + 1)
}

fn step_up_to(parts: &[Part], end: usize) -> Option<usize> {
    parts[..end].iter().rposition(|part| part.entry.kind == Kind::Step)
}

fn calls<'a>(part: &Part<'a>) -> &'a [Call] {
    match part.messages.first() {
        Some(Message::Assistant { calls, .. }) => calls,
        _ => &[],
    }
}

fn failed(part: &Part) -> bool {
    part.messages.iter().any(|message| matches!(message, Message::Tool { failed: true, .. }))
}

fn path(call: &Call) -> Option<&str> {
    call.params["path"].as_str()
}
