//! The names of points. People know a point by its prompt or its label, and programs by an event's number.

use sidekeep_protocol::facts::{Delivery, Origin, Trigger};
use sidekeep_protocol::methods::{Checkpoints, Events, RevertPoints};
use sidekeep_protocol::transcript::{RevertPoint, Topic};
use sidekeep_protocol::{Event, EventId, Fact, Refusal, Sequence, SessionId};
use sidekeep_view::words;

use crate::invocation::usage;
use crate::run::Caller;

/// A prompt is named by this many of its words, or by all of its first line if they do not tell it from another.
const NAMING_WORDS: usize = 4;
const PAGE: usize = 32;

/// A point, in the words of a person.
pub struct PointName {
    /// It stands in a sentence, after "to" or "at".
    pub place: String,
    /// What `resolve_point` takes for it. That is a number only if no words lead there.
    pub typed: String,
}

/// Reads an event's number, a checkpoint's label or id, or the first words of a prompt. Of several, the latest is meant.
pub async fn resolve_point(
    service: &mut impl Caller,
    session: &SessionId,
    point: &str,
) -> Result<Sequence, Refusal> {
    find(service, session, point).await?.ok_or_else(|| {
        usage(format!(
            "{:?} is neither the start of a prompt nor a checkpoint's label; `sidekeep revert` lists the points",
            words::first_line(point)
        ))
    })
}

/// Of several points at one event, the one before a prompt is meant.
pub async fn point_at(
    service: &mut impl Caller,
    session: &SessionId,
    at: Sequence,
) -> Result<Option<RevertPoint>, Refusal> {
    let points = service.call(&RevertPoints { session_id: session.clone() }).await?.points;
    Ok(points.into_iter().filter(|point| point.sequence == at).min_by_key(|point| point.prompt.is_none()))
}

/// It also names a point that a revert has taken off the list.
pub async fn name_point(
    service: &mut impl Caller,
    session: &SessionId,
    at: Sequence,
) -> Result<PointName, Refusal> {
    let next = match event(service, session, at.next()).await? {
        Some(next) if matches!(next.fact(), Ok(Fact::InputDelivered(_))) => match source_of(&next) {
            Some(source) => event(service, session, source).await?,
            None => None,
        },
        next => next,
    };
    let (place, names) = match next.and_then(|next| next.fact().ok()) {
        Some(Fact::UserInput(input)) if input.origin == Origin::Person => {
            let line = input.content.trim().lines().next().unwrap_or_default().trim_end();
            let end = line.match_indices(' ').nth(NAMING_WORDS - 1).map_or(line.len(), |(end, _)| end);
            (words::before_prompt(&input), vec![line[..end].to_owned(), line.to_owned()])
        }
        Some(Fact::Checkpoint(checkpoint)) if checkpoint.trigger == Trigger::Request => {
            let place = words::checkpoint(checkpoint.label.as_deref());
            (place, vec![checkpoint.label.unwrap_or(words::LAST_CHECKPOINT.to_owned())])
        }
        Some(Fact::Reverted(_)) => ("before an earlier revert".to_owned(), Vec::new()),
        // Only a person who typed a number comes to a point that has no other name.
        _ => (format!("event {at}"), Vec::new()),
    };
    for typed in names.into_iter().filter(|name| words::can_name_a_point(name)) {
        if find(service, session, &typed).await? == Some(at) {
            return Ok(PointName { place, typed });
        }
    }
    Ok(PointName { place, typed: at.to_string() })
}

/// The point before the last revert or rejection. Going there must not take back work that has come since.
pub async fn point_to_unrevert(
    service: &mut impl Caller,
    session: &SessionId,
) -> Result<RevertPoint, Refusal> {
    let points = service.call(&RevertPoints { session_id: session.clone() }).await?.points;
    let has_reverted = points.iter().any(|point| point.topic == Topic::Revert);
    match points.into_iter().find(|point| point.topic != Topic::Checkpoint) {
        Some(point) if point.topic == Topic::Revert => Ok(point),
        _ if has_reverted => Err(usage(
            "a prompt has come since the last revert, and would go back with it; choose a point from the history",
        )),
        _ => Err(usage("nothing has been reverted or rejected in this session")),
    }
}

pub async fn event(
    service: &mut impl Caller,
    session: &SessionId,
    at: Sequence,
) -> Result<Option<Event>, Refusal> {
    let query = Events { limit: Some(1), ..Events::after(session.clone(), at.previous()) };
    Ok(service.call(&query).await?.events.pop())
}

async fn find(
    service: &mut impl Caller,
    session: &SessionId,
    name: &str,
) -> Result<Option<Sequence>, Refusal> {
    if let Ok(number) = name.parse() {
        return Ok(Some(Sequence(number)));
    }
    let all = service.call(&Checkpoints { session_id: session.clone() }).await?.checkpoints;
    let labelled = all.iter().rfind(|one| one.label.as_deref() == Some(name) || one.snapshot_id.0 == name);
    let last = || all.iter().rfind(|one| name == words::LAST_CHECKPOINT && one.trigger == Trigger::Request);
    match labelled.or_else(last) {
        Some(checkpoint) => Ok(Some(checkpoint.base_sequence)),
        None if name.trim().is_empty() => Ok(None),
        None => before_prompt(service, session, name).await,
    }
}

/// A prompt that was reverted counts too, so that a name keeps its meaning through the revert that it was given for.
async fn before_prompt(
    service: &mut impl Caller,
    session: &SessionId,
    start: &str,
) -> Result<Option<Sequence>, Refusal> {
    let mut query = Events {
        types: Some(vec!["UserInput".to_owned()]),
        newest_first: Some(true),
        limit: Some(PAGE),
        ..Events::after(session.clone(), Sequence(0))
    };
    let start = start.to_lowercase();
    loop {
        let page = service.call(&query).await?;
        for prompt in &page.events {
            let Ok(Fact::UserInput(input)) = prompt.fact() else { continue };
            let text = input.content.trim().to_lowercase();
            let begins_so =
                text.strip_prefix(&start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
            if input.origin != Origin::Person || !begins_so {
                continue;
            }
            let began = match input.delivery {
                None => Some(prompt.sequence),
                Some(Delivery::Queue) => delivery_of(service, prompt).await?,
                // A steer is part of another prompt's turn, and goes back with that one.
                Some(Delivery::Steer) => None,
            };
            if let Some(began) = began {
                return Ok(Some(began.previous()));
            }
        }
        query.before_sequence = page.events.last().filter(|_| page.has_more).map(|last| last.sequence);
        if query.before_sequence.is_none() {
            return Ok(None);
        }
    }
}

/// Where the model first saw a prompt that was queued, if it has.
async fn delivery_of(service: &mut impl Caller, prompt: &Event) -> Result<Option<Sequence>, Refusal> {
    let types = Some(vec!["InputDelivered".to_owned()]);
    let later =
        service.call(&Events { types, ..Events::after(prompt.session_id.clone(), prompt.sequence) }).await?;
    Ok(later.events.iter().find(|one| source_of(one) == Some(prompt.sequence)).map(|one| one.sequence))
}

fn source_of(event: &Event) -> Option<Sequence> {
    event.source_event_id.as_ref().and_then(EventId::sequence)
}
