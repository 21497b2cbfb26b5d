//! Notes: the items that one event says all of.

use sidekeep_protocol::facts::{
    Checkpoint, Compacted, FilesChanged, Mode, Origin, Reason, SessionEvent, SystemError, UserInput,
    WindowSource,
};
use sidekeep_protocol::transcript::{Action, Block, BlockKind, Item, ItemKind, RevertPoint, Tone, Topic};
use sidekeep_protocol::{ErrorCode, Fact, Record};

use crate::files::ChangedFiles;
use crate::view::new_item;
use crate::words::CheckpointName;
use crate::{subsession, trouble, words};

pub(crate) fn of(record: &Record) -> Option<Item> {
    Some(match &record.fact {
        Fact::SessionEvent(event) => return lifecycle(record, event),
        // Any other error of a turn is mended by a compaction, or is told when the turn waits or ends.
        Fact::SystemError(error)
            if record.turn.is_none() || error.error_code == ErrorCode::ImagesRejected =>
        {
            warning(record, error)
        }
        Fact::PinsChanged(changed) if changed.pins.is_empty() => {
            note(record, Topic::Setting, "Pinned", "nothing")
        }
        Fact::PinsChanged(changed) => Item {
            body: (1..)
                .zip(&changed.pins)
                .map(|(number, pin)| Block::new(BlockKind::Text, format!("{number}. {pin}")))
                .collect(),
            ..note(record, Topic::Setting, "Pinned", &words::count(changed.pins.len(), "constraint"))
        },
        Fact::Compacted(compacted) => compaction(record, compacted),
        Fact::FilesChanged(changed) => files_changed(record, changed),
        Fact::Briefed(briefed) => Item {
            detail: words::terms(&briefed.node),
            body: vec![Block::new(BlockKind::Quote, &briefed.node.brief.mission)],
            linked_session: Some(briefed.node.parent_id.clone()),
            ..note(record, Topic::Subsession, "Brief", "")
        },
        _ => return None,
    })
}

fn lifecycle(record: &Record, event: &SessionEvent) -> Option<Item> {
    let setting = |verb, subject: &str| note(record, Topic::Setting, verb, subject);
    Some(match event {
        SessionEvent::BranchChanged { branch: Some(branch) } => {
            note(record, Topic::Branch, "Now on the branch", branch)
        }
        SessionEvent::Paused { reason, message } => Item {
            error_code: (*reason == Reason::NoModel).then_some(ErrorCode::NoModel),
            tone: Tone::Warning,
            body: vec![Block::new(BlockKind::Text, words::sentence(message))],
            actions: vec![action("Continue the turn", "/resume")],
            ..note(record, Topic::Pause, "Paused", "")
        },
        // A crash loses nothing, so a reader need not hear of it.
        SessionEvent::Resumed { reason } if *reason != Reason::Crash => {
            note(record, Topic::Resume, "Resumed", "")
        }
        SessionEvent::Renamed { title } => setting("Renamed to", title),
        SessionEvent::ModelChosen { model } => setting("The model is now", model),
        SessionEvent::WindowLearned { model, tokens, source } => window(record, model, *tokens, *source)?,
        SessionEvent::EffortChosen { effort } => {
            setting("The effort is now", effort.map_or("that of your settings", |effort| effort.name()))
        }
        SessionEvent::VerifyChosen { command: Some(command) } => setting("Each turn must now pass", command),
        SessionEvent::VerifyChosen { command: None } => setting("Turns are no longer checked", ""),
        SessionEvent::ModeChosen { mode: Mode::Plan } => {
            Item { detail: "the agent can change nothing".to_owned(), ..setting("Plan mode is on", "") }
        }
        SessionEvent::ModeChosen { mode: Mode::Normal } => setting("Plan mode is off", ""),
        SessionEvent::BackgroundEnded { id, message } => Item {
            detail: words::first_line(message),
            ..note(record, Topic::Background, "The background command", &format!("{id} is over"))
        },
        SessionEvent::Forked { from, .. } => Item {
            linked_session: Some(from.clone()),
            ..note(record, Topic::Fork, "Forked", "from another session")
        },
        SessionEvent::Closed { status } => Item {
            detail: status.name().to_owned(),
            tone: subsession::appearance(*status).1,
            ..note(record, Topic::Subsession, "Closed", "")
        },
        _ => return trouble::of(record, event),
    })
}

/// What the service or a child says to the model. None of it may pass for the person's words.
pub(crate) fn service_input(record: &Record, input: &UserInput, source: Option<&Record>) -> Option<Item> {
    if let (Origin::Service, Some(Fact::SystemError(error))) =
        (input.origin, source.map(|source| &source.fact))
        && error.error_code == ErrorCode::ReplyIncomplete
    {
        return Some(Item { verb: "Asked again".to_owned(), ..warning(record, error) });
    }
    let follows_a_report = source.is_some_and(|source| matches!(source.fact, Fact::NodeClosed(_)));
    let verb = match input.origin {
        Origin::Service if input.delivery.is_none() => {
            return Some(note(record, Topic::Resume, "Resumed", ""));
        }
        Origin::Service => "Reminded",
        Origin::Brief if input.delivery.is_some() => "Its parent says",
        Origin::Report if !follows_a_report => "A subsession reports",
        // The note for `NodeClosed` or for `Briefed` has said it.
        Origin::Report | Origin::Brief | Origin::Person => return None,
    };
    let body = vec![Block::new(BlockKind::Quote, &input.content)];
    Some(Item { body, ..note(record, Topic::Subsession, verb, "") })
}

/// A root's error does not end its turn while children run, so no end of a turn tells of it.
pub(crate) fn error_while_awaiting(record: &Record, source: Option<&Record>) -> Option<Item> {
    let Fact::SystemError(error) = &source?.fact else { return None };
    Some(Item { detail: "the turn goes on at the next report".to_owned(), ..warning(record, error) })
}

fn warning(record: &Record, error: &SystemError) -> Item {
    let body = vec![Block::new(BlockKind::Error, words::sentence(&error.message))];
    Item {
        tone: Tone::Warning,
        body,
        error_code: Some(error.error_code),
        ..note(record, Topic::Error, "Warning", "")
    }
}

/// A refusal is followed by a compaction, whose note says enough.
fn window(record: &Record, model: &str, tokens: u64, source: WindowSource) -> Option<Item> {
    let detail = match source {
        WindowSource::Server => "as its server says",
        WindowSource::Count => "its server dropped older messages without a word",
        _ => return None,
    };
    Some(Item {
        detail: detail.to_owned(),
        tone: Tone::Warning,
        body: vec![Block::new(BlockKind::Text, words::HOW_TO_RAISE_A_WINDOW)],
        ..note(
            record,
            Topic::Setting,
            "The window of",
            &format!("{model} is {} tokens", words::tokens(tokens)),
        )
    })
}

fn compaction(record: &Record, compacted: &Compacted) -> Item {
    let summary = compacted.summary.iter().filter(|summary| !summary.text.is_empty());
    Item {
        detail: words::compaction(compacted),
        body: summary.map(|summary| Block::new(BlockKind::Markdown, &summary.text).folded()).collect(),
        ..note(record, Topic::Compaction, "Compacted", "")
    }
}

pub(crate) fn mark(record: &Record, checkpoint: &Checkpoint, name: CheckpointName) -> Item {
    let (subject, separator) = match name {
        CheckpointName::Label(label) => (words::first_line(&label), ": "),
        CheckpointName::Number(number) => (number.to_string(), " "),
    };
    let point = RevertPoint {
        sequence: checkpoint.base_sequence,
        topic: Topic::Checkpoint,
        label: format!("Checkpoint{separator}{subject}"),
        time: record.timestamp,
        prompt: None,
        turn_id: None,
        files_only: false,
        unfinished: None,
    };
    Item {
        actions: vec![action("Come back to it", &format!("/revert {}", point.sequence))],
        revert_point: Some(point),
        ..note(record, Topic::Checkpoint, "Checkpoint", &subject)
    }
}

fn files_changed(record: &Record, changed: &FilesChanged) -> Item {
    let paths = words::first_few(changed.files.iter().map(|file| &file.delta.path));
    let mut item = match changed.files.is_empty() {
        true => note(record, Topic::Change, "Commands may have changed files", ""),
        false => note(record, Topic::Change, "Changed while commands ran:", &paths),
    };
    if let Some(why) = &changed.incomplete {
        item.tone = Tone::Warning;
        item.body
            .push(Block::new(BlockKind::Text, format!("Not all that commands changed can be undone: {why}")));
    }
    let mut files = ChangedFiles::default();
    changed.files.iter().for_each(|file| files.add_delta(&file.delta));
    files.show_on(&mut item);
    item
}

pub(crate) fn note(record: &Record, topic: Topic, verb: &str, subject: &str) -> Item {
    Item { subject: subject.to_owned(), ..new_item(record, ItemKind::Note, topic, verb) }
}

pub(crate) fn action(label: &str, command: &str) -> Action {
    Action { label: label.to_owned(), command: command.to_owned() }
}
