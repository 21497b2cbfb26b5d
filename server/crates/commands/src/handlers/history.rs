//! Looking at a session's past, marking points in it, and forking from them.

use std::fmt::Display;

use sidekeep_protocol::methods::{
    Choice, CommandResult, CreateCheckpoint, Fork, FrontAction, RevertPoints, State, Transcript,
};
use sidekeep_protocol::transcript::{Action, Item, ItemKind, ItemStatus, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId, TurnId};
use sidekeep_view::words;

use super::points::{name_point, point_at, resolve_point};
use crate::invocation::{Invocation, Outcome, usage};
use crate::reply;
use crate::run::Caller;

/// A list that is printed into the conversation has only the latest points.
const POINTS_PRINTED: usize = 10;
const PAGE: usize = 32;

pub async fn diff(call: &mut Invocation) -> Outcome {
    let session = call.session()?;
    let turn_id = match (call.arguments.as_str(), call.has_dialogs()) {
        ("all", _) | ("", true) => None,
        ("turn", _) | ("", false) => Some(last_turn(call, &session).await?),
        _ => return Err(usage("/diff turn shows the last turn, and /diff all the whole session.")),
    };
    Ok(reply::action(FrontAction::ShowDiff { turn_id }))
}

pub async fn events(call: &mut Invocation) -> Outcome {
    call.session()?;
    Ok(reply::action(FrontAction::ShowEvents { filter: call.given() }))
}

pub async fn checkpoint(call: &mut Invocation) -> Outcome {
    call.change(&CreateCheckpoint { session_id: call.session()?, label: call.given() }).await
}

pub async fn list(call: &mut Invocation) -> Outcome {
    let session = call.session()?;
    let Some(name) = call.given() else {
        let verb = if call.has_pickers() { "history" } else { "revert" };
        return offer_points(call, "Points to revert to or fork from", verb, None).await;
    };
    let at = resolve_point(call, &session, &name).await?;
    let point = point_at(call, &session, at).await?;
    let is_files_only = point.as_ref().is_some_and(|point| point.files_only);
    let title = match point {
        Some(point) => point.label,
        None => words::sentence(&name_point(call, &session, at).await?.place),
    };
    let option = |Action { label, command }| Choice { label, command, ..Choice::default() };
    let named = if call.has_live_lists() { at.to_string() } else { name };
    let options = ways_back(named, is_files_only).into_iter().map(option).collect();
    Ok(reply::of_session(reply::choices("point", &title, options, ""), session))
}

/// Lists the points, the latest first. Picking one runs the command `verb` on it.
pub async fn offer_points(call: &mut Invocation, title: &str, verb: &str, first: Option<Choice>) -> Outcome {
    let session = call.session()?;
    let mut points = call.call(&RevertPoints { session_id: session.clone() }).await?.points;
    if !call.has_live_lists() {
        points.truncate(POINTS_PRINTED);
    }
    let mut options = Vec::from_iter(first);
    for (place, point) in points.into_iter().enumerate() {
        let flag = if point.files_only && verb == "revert" { " --files-only" } else { "" };
        // The commands of a list that is printed are for a person to read and type.
        let command = match call.has_live_lists() {
            true => format!("/{verb} {}{flag}", point.sequence),
            false if place == 0 && point.topic == Topic::Revert => "/unrevert".to_owned(),
            false => format!("/{verb} {}{flag}", name_point(call, &session, point.sequence).await?.typed),
        };
        options.push(Choice {
            label: point.label,
            command,
            description: Some(words::ago(point.time, call.now)),
            actions: ways_back(point.sequence, point.files_only),
            ..Choice::default()
        });
    }
    let list = reply::choices("history", title, options, "There is no point to go back to yet.");
    Ok(reply::of_session(list, session))
}

/// What can be done with a point. One that undoes a revert of files must leave the conversation alone too.
pub fn ways_back(at: impl Display, is_files_only: bool) -> Vec<Action> {
    let flag = if is_files_only { " --files-only" } else { "" };
    let ways = [
        Some(reply::button("See what a revert to here would do", format!("/revert {at} --dry-run{flag}"))),
        (!is_files_only)
            .then(|| reply::button("Revert the conversation and the files to here", format!("/revert {at}"))),
        Some(reply::button("Revert only the files to here", format!("/revert {at} --files-only"))),
        Some(reply::button("Fork from here", format!("/fork {at}"))),
    ];
    ways.into_iter().flatten().collect()
}

pub async fn fork(call: &mut Invocation) -> Outcome {
    let session_id = call.session()?;
    let at_sequence = match call.given() {
        Some(point) => Some(resolve_point(call, &session_id, &point).await?),
        None if call.has_dialogs() => {
            let now = call.call(&State { session_id, at_sequence: None }).await?.sequence;
            let here = reply::choice("Now", "Fork from here", format!("/fork {now}"));
            return offer_points(call, "Fork from", "fork", Some(here)).await;
        }
        None => None,
    };
    let point = match at_sequence {
        Some(at) => point_at(call, &session_id, at).await?,
        None => None,
    };
    let place = match &point {
        Some(point) => format!(" from {}", name_point(call, &session_id, point.sequence).await?.place),
        None => String::new(),
    };
    let compose = point.and_then(|point| point.prompt).filter(|_| call.has_dialogs());
    let fork =
        call.call(&Fork { session_id: session_id.clone(), at_sequence, title: None }).await?.session_id;
    let mut note = reply::item(Topic::Fork, format!("Now in a fork{place}. The files stay as they are."));
    note.actions.push(reply::button("Back to the original", format!("/switch {session_id}")));
    call.shown = Some(fork);
    Ok(CommandResult {
        items: vec![note],
        compose: Some(compose.unwrap_or_default()),
        ..CommandResult::default()
    })
}

/// Finds where a revert of the last prompt goes. One that includes commands first finishes a revert that left something
/// undone, if no prompt has come since.
pub async fn point_to_undo(
    service: &mut impl Caller,
    session: &SessionId,
    includes_commands: bool,
) -> Result<Sequence, Refusal> {
    let points = service.call(&RevertPoints { session_id: session.clone() }).await?.points;
    let (prompt, revert) = (Topic::Prompt, Topic::Revert);
    let last =
        points.iter().find(|point| point.topic == prompt || (point.topic == revert && !point.files_only));
    let unfinished = last.and_then(|point| point.unfinished).filter(|_| includes_commands);
    let before_prompt = || points.iter().find(|point| point.topic == prompt).map(|point| point.sequence);
    unfinished.or_else(before_prompt).ok_or_else(no_turn)
}

/// Finds the last turn in which the model was prompted, and that no revert has taken back.
pub async fn last_turn(service: &mut impl Caller, session: &SessionId) -> Result<TurnId, Refusal> {
    let turn = |item: Item| {
        let has_begun = !matches!(item.status, ItemStatus::Queued | ItemStatus::Skipped);
        let is_work = matches!(item.kind, ItemKind::Message | ItemKind::Step);
        item.turn_id.filter(|_| is_work && has_begun && !item.reverted)
    };
    find_last(service, session, turn).await?.ok_or_else(no_turn)
}

fn no_turn() -> Refusal {
    Refusal::new(ErrorCode::TurnNotFound, "this session has no turn yet, or each has been taken back")
}

/// Reads the transcript from its end until `pick` takes an item.
pub async fn find_last<T>(
    service: &mut impl Caller,
    session: &SessionId,
    pick: impl Fn(Item) -> Option<T>,
) -> Result<Option<T>, Refusal> {
    let mut query = Transcript { limit: Some(PAGE), ..Transcript::latest(session.clone()) };
    loop {
        let page = service.call(&query).await?;
        query.at_sequence = Some(page.sequence);
        query.before_position = page.items.first().filter(|_| page.has_more).map(|first| first.position);
        let found = page.items.into_iter().rev().find_map(&pick);
        if found.is_some() || query.before_position.is_none() {
            return Ok(found);
        }
    }
}
