//! Names what happened in a schedule. The checks prove nothing about what no schedule reaches.

use std::collections::BTreeSet;

use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{ErrorCode, Fact, Record};

use super::driver::Simulation;
use super::history::Stream;
use super::schedule::Theme;

const OF_THE_WRITER: &[&str] = &[
    "crash at every commit",
    "failed commit of a result",
    "failed commit of a request",
    "stall that a client heard of",
    "result of abandoned work",
    "second result",
    "repeated request",
    "prompt whose answer was lost",
    "client that fell behind",
    "idle exit",
    "unloaded session",
    "cut reply",
    "model error",
    "question",
];

const OF_A_SESSION: &[&str] = &[
    "trimming",
    "summary",
    "compaction by Usage",
    "compaction by Estimate",
    "compaction by Overflow",
    "compaction by Request",
    "revert of a revert",
    "revert of a compaction",
    "compaction that keeps a revert",
    "compaction that keeps a summary",
    "fork",
    "fork that a crash cut off",
    "change by a command",
    "background command",
    "question of a running call",
];

const OF_A_TREE: &[&str] = &[
    "done",
    "failed",
    "blocked",
    "retired",
    "orphaned",
    "successor",
    "grandchild",
    "pause by RepeatedCrashes",
    "pause by NoModel",
    "compaction",
    "compaction in a child",
    "silent child",
    "recap",
    "recap of a report",
    "recap after a compaction",
    "recap that was overtaken",
    "recap that a crash cut off",
    "recap whose model failed",
    "recap whose commit failed",
    "child, a compaction and a recap",
];

pub fn required(theme: Theme) -> impl Iterator<Item = &'static str> {
    OF_THE_WRITER.iter().chain(if theme == Theme::Tree { OF_A_TREE } else { OF_A_SESSION }).copied()
}

pub fn of(simulation: &Simulation) -> BTreeSet<String> {
    let Simulation { person, watcher, history, .. } = simulation;
    let is_refused_by_the_disk = |answer: &_| {
        matches!(answer, Some(Err(sidekeep_protocol::Refusal { code: ErrorCode::JournalWriteFailed, .. })))
    };
    let of_clients = [
        (
            "failed commit of a request",
            person.requests.iter().any(|sent| is_refused_by_the_disk(&sent.answer)),
        ),
        ("prompt whose answer was lost", person.has_sent_again),
        ("client that fell behind", watcher.has_fallen_behind),
        ("stall that a client heard of", watcher.has_heard_of_a_stall),
    ];
    let of_clients = of_clients.into_iter().filter(|(_, happened)| *happened).map(|(occasion, _)| occasion);
    let mut all: BTreeSet<_> =
        simulation.occasions.iter().copied().chain(of_clients).map(str::to_owned).collect();
    for stream in history.streams.values() {
        all.extend(stream.records.iter().flat_map(|record| of_event(record, stream)));
    }
    if ["child", "compaction", "recap"].into_iter().all(|part| all.contains(part)) {
        all.insert("child, a compaction and a recap".to_owned());
    }
    all
}

fn of_event(record: &Record, stream: &Stream) -> Vec<String> {
    let (records, session) = (&stream.records, stream.session());
    let named = |earlier: &Record| match earlier.fact {
        Fact::Reverted(_) => Some(("revert", "revert")),
        Fact::Compacted(_) => Some(("compaction", "summary")),
        _ => None,
    };
    match &record.fact {
        Fact::Compacted(compacted) => {
            let kept = compacted
                .kept
                .iter()
                .flat_map(|(first, last)| &records[first.0 as usize - 1..last.0 as usize]);
            kept.filter_map(named)
                .map(|(_, kept)| format!("compaction that keeps a {kept}"))
                .chain([format!("compaction by {:?}", compacted.cause)])
                .chain(compacted.summary.as_ref().map(|_| "summary".to_owned()))
                .chain(compacted.trimmed.first().map(|_| "trimming".to_owned()))
                .chain([if session.briefed().is_some() { "compaction in a child" } else { "compaction" }
                    .to_owned()])
                .collect()
        }
        Fact::Reverted(reverted) if reverted.conversation => {
            let undone = &records[reverted.to_sequence.0 as usize..record.sequence.0 as usize - 1];
            undone.iter().filter_map(named).map(|(undone, _)| format!("revert of a {undone}")).collect()
        }
        Fact::SessionEvent(SessionEvent::Paused { reason, .. }) => vec![format!("pause by {reason:?}")],
        fact => {
            let occasion = match fact {
                Fact::SessionEvent(SessionEvent::Forked { .. }) => "fork",
                Fact::SessionEvent(SessionEvent::Silent) => "silent child",
                Fact::SessionEvent(SessionEvent::BackgroundStarted { .. }) => "background command",
                Fact::QuestionAsked(_) => "question",
                Fact::ToolResult(result) if result.changes.is_some() => "change by a command",
                Fact::ReplyCut(_) => "cut reply",
                Fact::NodeClosed(closed) => closed.status.name(),
                Fact::NodeSpawned(node) if node.brief.continues.is_some() => "successor",
                Fact::NodeSpawned(node) if node.parent_id != *session.id() => "grandchild",
                Fact::NodeSpawned(_) => "child",
                Fact::SystemError(error) if error.error_code == ErrorCode::ModelUnavailable => "model error",
                _ => return Vec::new(),
            };
            vec![occasion.to_owned()]
        }
    }
}
