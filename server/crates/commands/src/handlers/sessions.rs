//! Starting, finding and keeping sessions.

use sidekeep_protocol::methods::{
    ArchiveSession, Choice, CommandResult, FrontAction, RenameSession, Sessions,
};
use sidekeep_protocol::transcript::Topic;
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionSummary};
use sidekeep_view::words;

use crate::invocation::{Invocation, Outcome, first_word, usage};
use crate::reply;
use crate::run::Caller;

/// A list that is printed into the conversation has only the latest sessions.
const SESSIONS_PRINTED: usize = 20;

pub async fn new(_: &mut Invocation) -> Outcome {
    Ok(reply::action(FrontAction::NewSession))
}

/// A picker can be searched, so it also holds the archived sessions, after the others.
pub async fn list(call: &mut Invocation) -> Outcome {
    let query = Sessions { include_archived: Some(call.has_pickers()), include_subsessions: None };
    let mut sessions = call.call(&query).await?.sessions;
    sessions.sort_by_key(|session| session.archived);
    if !call.has_live_lists() {
        sessions.truncate(SESSIONS_PRINTED);
    }
    let options = sessions.iter().map(|session| option(session, call)).collect();
    Ok(reply::choices(
        "sessions",
        "Sessions",
        options,
        "There is no session yet. Your first prompt begins one.",
    ))
}

fn option(session: &SessionSummary, call: &Invocation) -> Choice {
    let id = &session.session_id;
    let title = words::title(&session.title);
    let status = if session.archived { "archived" } else { words::status(session.status) };
    let more: Vec<_> =
        session.detail.iter().chain(&session.recap).map(|text| words::first_line(text)).collect();
    let mut option = Choice {
        description: Some(format!("{status} · {}", words::ago(session.updated_at, call.now))),
        detail: Some(more.join("\n")).filter(|more| !more.is_empty()),
        current: call.shown.as_ref() == Some(id),
        ..reply::choice(&title, "Switch to this session", format!("/switch {id}"))
    };
    option.actions.push(reply::button("Read its transcript", format!("/transcript {id}")));
    option
}

pub async fn switch(call: &mut Invocation) -> Outcome {
    let Some(arguments) = call.given() else { return list(call).await };
    let (name, position) = first_word(&arguments);
    let position = (!position.is_empty()).then(|| position.parse().map(Sequence)).transpose();
    let position =
        position.map_err(|_| usage("/switch takes a session, and after it only an item's position."))?;
    let SessionSummary { session_id, archived, .. } = find(call, name).await?;
    if archived {
        call.call(&ArchiveSession { session_id: session_id.clone(), archived: Some(false) }).await?;
    }
    call.shown = Some(session_id);
    Ok(CommandResult { position, ..reply::compose(String::new()) })
}

pub async fn transcript(call: &mut Invocation) -> Outcome {
    let session_id = match call.given() {
        Some(name) => find(call, &name).await?.session_id,
        None => call.session()?,
    };
    Ok(reply::action(FrontAction::ShowTranscript { session_id }))
}

/// Finds the session or subsession that has this id, or the only one whose id begins so.
pub async fn find(call: &mut Invocation, prefix: &str) -> Result<SessionSummary, Refusal> {
    let mut found = call.call(&Sessions::ALL).await?.sessions;
    let is_whole = found.iter().any(|session| session.session_id.0 == prefix);
    found.retain(|session| {
        session.session_id.0.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || !is_whole)
    });
    let shown = words::first_line(prefix);
    match found.len() {
        0 => Err(Refusal::new(ErrorCode::SessionNotFound, format!("There is no session {shown:?}."))),
        1 => Ok(found.remove(0)),
        several => Err(usage(format!("{several} sessions begin with {shown:?}; give more of the id."))),
    }
}

pub async fn rename(call: &mut Invocation) -> Outcome {
    match call.given() {
        Some(title) => call.change(&RenameSession { session_id: call.session()?, title }).await,
        None if call.has_live_lists() => Ok(reply::compose(format!("/rename {}", call.state().await?.title))),
        None => Err(usage("/rename takes the new title.")),
    }
}

pub async fn archive(call: &mut Invocation) -> Outcome {
    let session_id = call.session()?;
    let mut note = reply::item(Topic::Setting, "Archived the session.");
    note.actions.push(reply::button("Bring it back", format!("/switch {session_id}")));
    call.call(&ArchiveSession { session_id, archived: None }).await?;
    Ok(CommandResult { items: vec![note], ..reply::action(FrontAction::NewSession) })
}

pub async fn folder(call: &mut Invocation) -> Outcome {
    Ok(reply::action(FrontAction::ChooseFolder { name: call.given() }))
}
