//! The names of points. People know a point by its prompt or its label, and programs by an event's number.

use sidekeep_protocol::facts::{Checkpoint, Delivery, Origin, Trigger};
use sidekeep_protocol::methods::{Checkpoints, Events, RevertPoints};
use sidekeep_protocol::transcript::{RevertPoint, Topic};
use sidekeep_protocol::{Event, EventId, Fact, Refusal, Sequence, SessionId};
use sidekeep_view::words::{self, CheckpointName};

use crate::invocation::usage;
use crate::run::Caller;

/// A prompt is named by this many of its words, or by all of its first line if they do not tell it from another.
const NAMING_WORDS: usize = 4;

/// A point, in the words of a person.
pub struct PointName {
    /// It stands in a sentence, after "to" or "at".
    pub place: String,
    /// What `resolve_point` takes for it. That is a number only if no words lead there.
    pub typed: String,
}

enum Found {
    Point(Sequence),
    Nothing,
    /// The words begin prompts that differ. A guess could take back work that the person meant to keep.
    Several,
}

/// Reads an event's number, a checkpoint's name or id, or the first words of a prompt.
pub async fn resolve_point(
    service: &mut impl Caller,
    session: &SessionId,
    point: &str,
) -> Result<Sequence, Refusal> {
    let mut found = find(service, session, point).await?;
    // No shell takes the quotes off the argument of a slash command.
    let unquoted = ['"', '\''].into_iter().find_map(|quote| point.strip_prefix(quote)?.strip_suffix(quote));
    if let (Found::Nothing, Some(unquoted)) = (&found, unquoted) {
        found = find_by_words(service, session, unquoted).await?;
    }
    let fault = match found {
        Found::Point(at) => return Ok(at),
        Found::Nothing => "is neither the start of a prompt nor a checkpoint's label",
        Found::Several => "begins several prompts, so give more of the one that you mean",
    };
    Err(usage(format!("{:?} {fault}; `sidekeep revert` lists the points", words::first_line(point))))
}

/// The checkpoints that a person made, the oldest first. They are read from the events, which every copy of a session has.
pub async fn named_checkpoints(
    service: &mut impl Caller,
    session: &SessionId,
) -> Result<Vec<(Sequence, CheckpointName)>, Refusal> {
    let (mut named, mut number) = (Vec::new(), 0);
    for event in events_of_type(service, session, "Checkpoint").await? {
        if let Ok(Fact::Checkpoint(Checkpoint { trigger: Trigger::Request, label, base_sequence, .. })) =
            event.fact()
        {
            number += usize::from(label.is_none());
            named.push((base_sequence, label.map_or(CheckpointName::Number(number), CheckpointName::Label)));
        }
    }
    Ok(named)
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
        Some(Fact::Reverted(_)) => ("before an earlier revert".to_owned(), Vec::new()),
        _ => match named_checkpoints(service, session).await?.iter().find(|(point, _)| *point == at) {
            Some((_, name)) => (name.place(), vec![name.typed()]),
            // Only a person who typed a number comes to a point that has no other name.
            None => (format!("event {at}"), Vec::new()),
        },
    };
    for typed in names.into_iter().filter(|name| words::can_name_a_point(name)) {
        if matches!(find(service, session, &typed).await?, Found::Point(found) if found == at) {
            return Ok(PointName { place, typed });
        }
    }
    Ok(PointName { place, typed: at.to_string() })
}

/// Finds the point before the last revert or rejection. Going there must not take back work that has come since.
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

async fn find(service: &mut impl Caller, session: &SessionId, name: &str) -> Result<Found, Refusal> {
    match name.parse() {
        Ok(number) => Ok(Found::Point(Sequence(number))),
        Err(_) => find_by_words(service, session, name).await,
    }
}

async fn find_by_words(service: &mut impl Caller, session: &SessionId, name: &str) -> Result<Found, Refusal> {
    let named = named_checkpoints(service, session).await?;
    let labelled =
        named.iter().rfind(|(_, one)| matches!(one, CheckpointName::Label(label) if label == name));
    let numbered = || {
        let is_it = |one: &CheckpointName| one.typed().eq_ignore_ascii_case(name);
        named.iter().find(|(_, one)| matches!(one, CheckpointName::Number(_)) && is_it(one))
    };
    if let Some((at, _)) = labelled.or_else(numbered) {
        return Ok(Found::Point(*at));
    }
    let all = service.call(&Checkpoints { session_id: session.clone() }).await?.checkpoints;
    match all.iter().rfind(|one| one.snapshot_id.0 == name) {
        Some(checkpoint) => Ok(Found::Point(checkpoint.base_sequence)),
        None if name.trim().is_empty() => Ok(Found::Nothing),
        None => before_prompt(service, session, name).await,
    }
}

/// A prompt that was reverted counts too, so that a name keeps its meaning through the revert that it was given for.
async fn before_prompt(
    service: &mut impl Caller,
    session: &SessionId,
    start: &str,
) -> Result<Found, Refusal> {
    let (start, mut matches) = (start.to_lowercase(), Vec::new());
    for prompt in events_of_type(service, session, "UserInput").await? {
        let Ok(Fact::UserInput(input)) = prompt.fact() else { continue };
        let text = input.content.trim().to_lowercase();
        let begins_so =
            text.strip_prefix(&start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        if input.origin != Origin::Person || !begins_so {
            continue;
        }
        let began = match input.delivery {
            None => Some(prompt.sequence),
            Some(Delivery::Queue) => delivery_of(service, &prompt).await?,
            // A steer is part of another prompt's turn, and goes back with that one.
            Some(Delivery::Steer) => None,
        };
        matches.extend(began.map(|began| (began.previous(), text)));
    }
    if matches.iter().any(|(_, text)| *text == start) {
        matches.retain(|(_, text)| *text == start);
    }
    let Some((latest, text)) = matches.last() else { return Ok(Found::Nothing) };
    if matches.iter().any(|(_, other)| other != text) {
        return Ok(Found::Several);
    }
    if matches.len() == 1 {
        return Ok(Found::Point(*latest));
    }
    // Once work has gone on, a person means a prompt that they still see, and not one on a path that they left.
    let points = service.call(&RevertPoints { session_id: session.clone() }).await?.points;
    let prompts = || points.iter().filter(|point| point.topic == Topic::Prompt).map(|point| point.sequence);
    let has_gone_on = prompts().any(|at| at > *latest);
    let standing = prompts().find(|at| has_gone_on && matches.iter().any(|(point, _)| point == at));
    Ok(Found::Point(standing.unwrap_or(*latest)))
}

/// Reads all the events of one type, the oldest first.
async fn events_of_type(
    service: &mut impl Caller,
    session: &SessionId,
    name: &str,
) -> Result<Vec<Event>, Refusal> {
    let mut events: Vec<Event> = Vec::new();
    loop {
        let after = events.last().map_or(Sequence(0), |last| last.sequence);
        let query = Events { types: Some(vec![name.to_owned()]), ..Events::after(session.clone(), after) };
        let page = service.call(&query).await?;
        let is_last = !page.has_more || page.events.is_empty();
        events.extend(page.events);
        if is_last {
            return Ok(events);
        }
    }
}

/// Finds where the model first saw a prompt that was queued, if it has.
async fn delivery_of(service: &mut impl Caller, prompt: &Event) -> Result<Option<Sequence>, Refusal> {
    let types = Some(vec!["InputDelivered".to_owned()]);
    let later =
        service.call(&Events { types, ..Events::after(prompt.session_id.clone(), prompt.sequence) }).await?;
    Ok(later.events.iter().find(|one| source_of(one) == Some(prompt.sequence)).map(|one| one.sequence))
}

fn source_of(event: &Event) -> Option<Sequence> {
    event.source_event_id.as_ref().and_then(EventId::sequence)
}
