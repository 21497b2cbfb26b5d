//! Events outside any turn, which need neither the conversation nor the settings.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{
    Answer, AssistGenerated, Changes, Checkpoint, FilesChanged, Kept, PinsChanged, SessionEvent,
    SuggestionDismissed, SystemError, Trigger,
};
use sidekeep_protocol::{ErrorCode, EventId, Fact, Record, Refusal, Sequence, SnapshotId, Timestamp, limits};

use crate::decide::hosts::resolution;
use crate::recording::{Given, RecordedInput};
use crate::state::Progress;
use crate::{Decision, Session};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chore {
    Create {
        title: Option<String>,
        model: Option<String>,
    },
    Attached {
        client: String,
    },
    Detached {
        client: String,
    },
    Rename {
        title: String,
    },
    Archive {
        archived: bool,
    },
    Pin {
        text: String,
    },
    Unpin {
        text: String,
    },
    /// The caller stores `Session::snapshot`, from before the decision, with the event.
    Checkpoint {
        trigger: Trigger,
        label: Option<String>,
    },
    Keep(Kept),
    /// The first release left the turn open, and its commands have changed these files.
    Surveyed(FilesChanged),
    Report(SystemError),
    /// A background command has ended, or is to end.
    EndCommand {
        id: String,
        message: String,
    },
    /// A command in the background has changed files. It may have ended since.
    BackgroundChanged {
        id: String,
        batch: u32,
        before: Option<Sequence>,
        changes: Changes,
    },
    /// The recap is recorded only if its answer is still `Session::assistable`.
    Assist(AssistGenerated),
    Dismiss {
        for_message: Option<EventId>,
    },
    /// A child has given no sign of life for `retire_timeout`. The event keeps that for a sweep after a restart.
    Silent,
}

/// The decision has one event, or none if the chore would change nothing. If that event ends a background command, a
/// second withdraws the command's question.
pub fn decide_chore(session: &Session, chore: Chore, now: Timestamp) -> Result<Decision, Refusal> {
    let (id, sequence) = (session.id(), session.sequence().next());
    let record = |fact| Record {
        id: EventId::new(id, sequence),
        sequence,
        timestamp: now,
        source: if let Fact::AssistGenerated(said) = &fact {
            Some(said.for_message_id.clone())
        } else {
            None
        },
        turn: session.open_turn().filter(|_| matches!(fact, Fact::FilesChanged(_))).cloned(),
        fact,
    };
    let recorded = RecordedInput { given: Given::Chore(chore.clone()), readings: Vec::new(), outline: None };
    let mut records: Vec<_> = fact(session, chore)?.map(record).into_iter().collect();
    let mut progress = session.progress.clone();
    records.iter().for_each(|record| progress.apply(record));
    let moot = progress.moot_host_question().and_then(|open| resolution(open, Answer::Withdrawn, None));
    if let Some((source, fact)) = moot {
        let sequence = progress.sequence.next();
        let id = EventId::new(id, sequence);
        let withdrawn = Record { id, sequence, timestamp: now, source: Some(source), turn: None, fact };
        progress.apply(&withdrawn);
        records.push(withdrawn);
    }
    Ok(Decision {
        records,
        blobs: Vec::new(),
        summary: progress.summary(id),
        accepted: None,
        spawned: None,
        mail: Vec::new(),
        inputs: vec![(sequence, recorded)],
    })
}

fn fact(session: &Session, chore: Chore) -> Result<Option<Fact>, Refusal> {
    let progress = &session.progress;
    let check_label = |field, text: &Option<String>| {
        Refusal::check_size(field, text.as_deref().unwrap_or_default(), limits::LABEL)
    };
    Ok(Some(match chore {
        Chore::Create { title, model } => {
            check_label("title", &title)?;
            SessionEvent::Created { title: title.filter(|title| !title.trim().is_empty()), model }.into()
        }
        Chore::Attached { client } => SessionEvent::Attached { client }.into(),
        Chore::Detached { client } => SessionEvent::Detached { client }.into(),
        Chore::Rename { title } => {
            SessionEvent::Renamed { title: required_text("title", &title, limits::LABEL)? }.into()
        }
        Chore::Archive { archived } if archived == progress.archived => return Ok(None),
        Chore::Archive { archived: true } if progress.is_busy() => return Err(progress.busy("archived")),
        Chore::Archive { archived: true } => SessionEvent::Archived.into(),
        Chore::Archive { archived: false } => SessionEvent::Unarchived.into(),
        Chore::Pin { text } => return pin(progress, required_text("text", &text, limits::PIN)?),
        Chore::Unpin { text } => unpin(progress, text.trim())?,
        Chore::Checkpoint { trigger, label } => {
            check_label("label", &label)?;
            let base_sequence = progress.sequence;
            let snapshot_id = SnapshotId(format!("{}-c{base_sequence}", session.id()));
            Checkpoint { snapshot_id, base_sequence, trigger, label }.into()
        }
        Chore::EndCommand { id, .. } if !session.runs_in_background(&id) => {
            let message = "no command with that id runs in this session's background; it may have ended";
            return Err(Refusal::new(ErrorCode::CommandNotFound, message));
        }
        Chore::EndCommand { id, message } => SessionEvent::BackgroundEnded { id, message }.into(),
        Chore::BackgroundChanged { id, batch, before, changes } => {
            SessionEvent::BackgroundChanged { id, batch, before, changes: changes.into() }.into()
        }
        Chore::Keep(kept) => kept.into(),
        Chore::Surveyed(changed) => changed.into(),
        Chore::Report(error) => error.into(),
        Chore::Assist(said) if session.assistable() == Some(&said.for_message_id) => said.into(),
        Chore::Assist(_) => return Ok(None),
        Chore::Dismiss { for_message } => return Ok(dismiss(session, for_message)),
        Chore::Silent => SessionEvent::Silent.into(),
    }))
}

fn dismiss(session: &Session, meant: Option<EventId>) -> Option<Fact> {
    let for_message_id = session.assist().filter(|assist| !assist.suggestion.is_empty())?.for_message_id;
    meant.is_none_or(|meant| meant == for_message_id).then(|| SuggestionDismissed { for_message_id }.into())
}

fn pin(progress: &Progress, text: String) -> Result<Option<Fact>, Refusal> {
    progress.check_root("given a pin")?;
    if progress.pins.contains(&text) {
        return Ok(None);
    }
    if progress.pins.len() >= limits::PINS {
        let message =
            format!("this session already has {} pins; unpin one, or move some to AGENTS.md", limits::PINS);
        return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::PINS));
    }
    Ok(Some(PinsChanged { pins: progress.pins.iter().cloned().chain([text]).collect() }.into()))
}

fn unpin(progress: &Progress, text: &str) -> Result<Fact, Refusal> {
    let pins: Vec<_> = progress.pins.iter().filter(|pin| *pin != text).cloned().collect();
    if pins.len() == progress.pins.len() {
        return Err(Refusal::new(ErrorCode::PinNotFound, "this session has no pin with that text"));
    }
    Ok(PinsChanged { pins }.into())
}

fn required_text(field: &str, text: &str, limit: usize) -> Result<String, Refusal> {
    Refusal::check_size(field, text, limit)?;
    match text.trim() {
        "" => Err(Refusal::new(ErrorCode::InvalidParams, format!("{field} is empty")).with("field", field)),
        text => Ok(text.to_owned()),
    }
}
