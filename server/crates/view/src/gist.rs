//! What an event says, in one line, for those who inspect the journal.

use serde::Serialize;
use sidekeep_protocol::facts::{
    Access, AgentAction, Delivery, Ending, Finish, ModelReply, NodeClosed, NodeSpawned, Origin, Outcome,
    SessionEvent, TodoStatus, TodosChanged, ToolResult, ToolStatus,
};
use sidekeep_protocol::methods::Gist;
use sidekeep_protocol::transcript::Tone;
use sidekeep_protocol::{Event, Fact, TokenTotals};

use crate::{subsession, words};

/// No row shows more of a gist than this.
const GIST_BYTES: usize = 1000;

/// An event that only keeps the books has no tone.
type Worded = (Option<Tone>, String);

const MINOR: Option<Tone> = None;
const PLAIN: Option<Tone> = Some(Tone::Plain);
const GOOD: Option<Tone> = Some(Tone::Good);
const WARNING: Option<Tone> = Some(Tone::Warning);
const BAD: Option<Tone> = Some(Tone::Bad);

/// What a later release has added is shown as it is stored.
pub fn gist(event: &Event) -> Gist {
    let worded = event.fact().ok().and_then(|fact| of_fact(&fact));
    let (tone, whole) = worded.unwrap_or_else(|| (MINOR, event.payload.get().to_owned()));
    let start = &whole[..whole.floor_char_boundary(GIST_BYTES)];
    let mark = if start.len() < whole.len() { "…" } else { "" };
    Gist { text: start.split_ascii_whitespace().collect::<Vec<_>>().join(" ") + mark, tone }
}

fn of_fact(fact: &Fact) -> Option<Worded> {
    Some(match fact {
        Fact::SessionEvent(change) => return lifecycle(change),
        Fact::UserInput(input) if input.origin == Origin::Brief => {
            (MINOR, format!("brief: {}", input.content))
        }
        Fact::UserInput(input) if input.origin != Origin::Person => (MINOR, input.content.clone()),
        Fact::UserInput(input) => {
            let when = match input.delivery {
                None => "",
                Some(Delivery::Steer) => "steers: ",
                Some(Delivery::Queue) => "queued: ",
            };
            let attached = match input.attachments.len() {
                0 => String::new(),
                count => format!("[{}] ", words::count(count, "attachment")),
            };
            (PLAIN, format!("› {when}{attached}{}", input.content))
        }
        Fact::InputDelivered(delivered) => {
            let input = delivered.input_event_id.sequence()?;
            (MINOR, format!("the model gets the input of event {input}"))
        }
        Fact::RulesChanged(rules) => (
            MINOR,
            format!("edit: {}, shell: {}", name(rules.permissions.edit), name(rules.permissions.shell)),
        ),
        Fact::ContextEpoch(epoch) => (MINOR, epoch.model.clone()),
        Fact::InstructionsChanged(changed) if changed.content.is_empty() => (MINOR, "removed".to_owned()),
        Fact::InstructionsChanged(changed) => (MINOR, changed.content.clone()),
        Fact::SituationChanged(now) => {
            let parts = [Some(&now.date), now.folder.as_ref(), now.branch.as_ref()];
            (MINOR, parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(", "))
        }
        Fact::ModelReply(reply) => (MINOR, cost(reply)),
        Fact::ReplyCut(cut) => (WARNING, format!("{}: {}", name(cut.reason), cut.text)),
        Fact::AgentAction(action) => (PLAIN, action_summary(action)),
        Fact::ApprovalRequested(asked) => (WARNING, format!("{}?", asked.summary)),
        Fact::ApprovalResolved(resolved) => {
            (PLAIN, with(name(resolved.decision), resolved.reason.as_deref()))
        }
        Fact::QuestionAsked(asked) => (WARNING, asked.inquiry.title.clone()),
        Fact::QuestionAnswered(answered) => {
            (PLAIN, with(name(answered.outcome), answered.text.as_deref().or(answered.option.as_deref())))
        }
        Fact::ToolStarted(started) => match &started.access {
            Access::Read { path, .. } | Access::Write { path, .. } => (MINOR, path.clone()),
            Access::Command { command, .. } => (MINOR, command.clone()),
            Access::Mcp { server, tool, .. } => (MINOR, format!("{server}/{tool}")),
            Access::Branch { to, .. } => (MINOR, to.clone()),
            Access::Credential { name } => (MINOR, name.clone()),
            Access::Unkept { path, .. } => (MINOR, path.clone()),
            Access::Host { host } => (MINOR, host.to_string()),
            Access::Fetch { url } => (MINOR, url.clone()),
            Access::Other { kind, .. } => (MINOR, kind.clone()),
        },
        Fact::ToolResult(result) => outcome(result),
        Fact::SystemError(error) => (BAD, error.message.clone()),
        Fact::PinsChanged(changed) => {
            (PLAIN, with(words::count(changed.pins.len(), "pin"), changed.pins.last().map(String::as_str)))
        }
        Fact::CompactionRequested(_) => (PLAIN, "on request".to_owned()),
        Fact::Compacted(compacted) => (PLAIN, words::compaction(compacted)),
        Fact::Checkpoint(checkpoint) => match &checkpoint.label {
            Some(label) => (PLAIN, format!("of event {}: {label}", checkpoint.base_sequence)),
            None => (MINOR, format!("of event {} ({})", checkpoint.base_sequence, name(checkpoint.trigger))),
        },
        Fact::FilesChanged(changed) if changed.files.is_empty() => {
            (MINOR, with("none".to_owned(), changed.incomplete.as_deref()))
        }
        Fact::FilesChanged(changed) => {
            (PLAIN, words::first_few(changed.files.iter().map(|file| &file.delta.path)))
        }
        Fact::Reverted(reverted) => {
            (WARNING, words::reversal(reverted, &format!("event {}", reverted.to_sequence)))
        }
        Fact::Kept(kept) => match (&kept.path, &kept.part) {
            (Some(path), Some(_)) => (PLAIN, format!("a hunk of {path}")),
            (Some(path), None) => (PLAIN, path.clone()),
            (None, _) => (PLAIN, "all changes".to_owned()),
        },
        Fact::FilesRestored(restored) if restored.failed.is_empty() => (MINOR, "all".to_owned()),
        Fact::FilesRestored(restored) => {
            (WARNING, format!("all but {}", words::first_few(restored.failed.iter().map(|file| &file.path))))
        }
        Fact::TodosChanged(TodosChanged { items }) => {
            let done = items.iter().filter(|item| item.status == TodoStatus::Done).count();
            let doing = items.iter().find(|item| item.status == TodoStatus::Doing);
            (PLAIN, with(format!("{done} of {} done", items.len()), doing.map(|item| item.text.as_str())))
        }
        Fact::AssistGenerated(assist) => {
            let recap =
                assist.recap.clone().filter(|recap| !recap.is_empty()).unwrap_or("no recap".to_owned());
            match assist.suggestion.as_ref().filter(|suggestion| !suggestion.is_empty()) {
                Some(suggestion) => (PLAIN, format!("{recap} · suggests: {suggestion}")),
                None => (PLAIN, recap),
            }
        }
        Fact::SuggestionDismissed(dismissed) => {
            (MINOR, format!("for the answer of event {}", dismissed.for_message_id.sequence()?))
        }
        Fact::NodeSpawned(NodeSpawned { node_id, brief, .. }) => {
            (PLAIN, format!("{node_id} {}: {}", brief.role, brief.mission))
        }
        Fact::NodeReported(reported) => (MINOR, format!("{}: {}", reported.node_id, reported.report.summary)),
        Fact::NodeCheckpointed(pointer) => (MINOR, format!("{}: {}", pointer.node_id, pointer.phase)),
        Fact::NodeClosed(NodeClosed { node_id, status, report, .. }) => {
            let said = report.blockers.first().unwrap_or(&report.summary);
            (Some(subsession::appearance(*status).1), format!("{node_id} {}: {said}", status.name()))
        }
        Fact::Briefed(briefed) => {
            (PLAIN, format!("under {} · {}", briefed.node.parent_id, words::terms(&briefed.node)))
        }
        Fact::SubsessionCheckpoint(checkpoint) => {
            (PLAIN, with(checkpoint.phase.clone(), Some(&checkpoint.status)))
        }
        _ => return None,
    })
}

/// What a tool call is about, if one of its arguments says so.
fn subject(action: &AgentAction) -> Option<&str> {
    let places = [
        "/command",
        "/pattern",
        "/path",
        "/brief/mission",
        "/nodeId",
        "/summary",
        "/phase",
        "/query",
        "/id",
        "/url",
    ];
    places.iter().find_map(|place| action.params.pointer(place)?.as_str())
}

/// A value's name in an event, as words.
pub fn name(value: impl Serialize) -> String {
    serde_json::to_value(value).unwrap_or_default().as_str().unwrap_or_default().replace('_', " ")
}

fn with(text: String, detail: Option<&str>) -> String {
    match detail.filter(|detail| !detail.trim().is_empty()) {
        Some(detail) => format!("{text}: {detail}"),
        None => text,
    }
}

fn lifecycle(change: &SessionEvent) -> Option<Worded> {
    Some(match change {
        SessionEvent::Created { title, .. } => (MINOR, with("created".to_owned(), title.as_deref())),
        SessionEvent::Attached { client } => (MINOR, format!("`{client}` attached")),
        SessionEvent::Detached { client } => (MINOR, format!("`{client}` detached")),
        SessionEvent::TurnStarted { branch: None } => (MINOR, "turn started".to_owned()),
        SessionEvent::TurnStarted { branch: Some(branch) } => (MINOR, format!("turn started on {branch}")),
        SessionEvent::BranchChanged { branch } => {
            (PLAIN, with("branch changed".to_owned(), branch.as_deref()))
        }
        SessionEvent::Interrupting { reason } => (WARNING, format!("interrupting ({})", name(reason))),
        SessionEvent::Suspended => (WARNING, "suspended: the service was stopped".to_owned()),
        SessionEvent::Paused { message, .. } => (WARNING, format!("paused: {message}")),
        SessionEvent::Resumed { reason } => (PLAIN, format!("resumed ({})", name(reason))),
        SessionEvent::Closing(_) => (MINOR, "looking for what commands changed".to_owned()),
        SessionEvent::TurnEnded(Ending { outcome, message, .. }) => {
            let tone = match outcome {
                Outcome::Succeeded => GOOD,
                Outcome::Failed => BAD,
                Outcome::Interrupted | Outcome::Waiting => WARNING,
            };
            (tone, with(format!("turn {}", name(outcome)), message.as_deref()))
        }
        SessionEvent::Renamed { title } => (PLAIN, format!("renamed: {title}")),
        SessionEvent::Archived => (PLAIN, "archived".to_owned()),
        SessionEvent::Unarchived => (PLAIN, "brought back from the archive".to_owned()),
        SessionEvent::Forked { from, at, .. } => (PLAIN, format!("forked from session {from} at event {at}")),
        SessionEvent::Imported => (PLAIN, "imported".to_owned()),
        SessionEvent::Delayed { attempt, message, .. } => (WARNING, format!("wait {attempt}: {message}")),
        SessionEvent::NodeDelayed { node_id, message, .. } => {
            (WARNING, format!("{node_id} waits: {message}"))
        }
        SessionEvent::Retrying => (MINOR, "asking again".to_owned()),
        SessionEvent::Refused { message, trial } if trial.is_empty() => {
            (WARNING, format!("asking again: {message}"))
        }
        SessionEvent::Refused { message, .. } => (WARNING, format!("trying a repair: {message}")),
        SessionEvent::SizeSuspected => (PLAIN, "a shorter request was accepted".to_owned()),
        SessionEvent::Repaired { message, .. } => (WARNING, format!("repaired: {message}")),
        SessionEvent::Awaiting => (MINOR, "waiting for its subsessions".to_owned()),
        SessionEvent::ModelChosen { model } => (PLAIN, format!("model changed to {model}")),
        SessionEvent::WindowLearned { model, tokens, .. } => {
            (WARNING, format!("the window of {model} is {tokens} tokens"))
        }
        SessionEvent::EffortChosen { effort } => {
            (PLAIN, format!("effort changed to {}", effort.as_ref().map_or("default".to_owned(), name)))
        }
        SessionEvent::VerifyChosen { command } => {
            (PLAIN, format!("check changed to {}", command.as_deref().unwrap_or("none")))
        }
        SessionEvent::ModeChosen { mode } => (PLAIN, format!("mode changed to {}", name(mode))),
        SessionEvent::BackgroundStarted { id, command } => (PLAIN, format!("{id} runs on: {command}")),
        SessionEvent::BackgroundChanged { id, changes, .. } => {
            let paths: Vec<_> = changes.files.iter().map(|change| change.path.as_str()).collect();
            (PLAIN, format!("{id} changed {}", paths.join(", ")))
        }
        SessionEvent::BackgroundEnded { id, message } => (PLAIN, format!("{id} is over: {message}")),
        SessionEvent::Blocking { blocker, .. } => (WARNING, blocker.clone()),
        SessionEvent::HostAllowed { id, host } => (PLAIN, format!("{id} may connect to {host}")),
        SessionEvent::HostRefused { id, host, message, .. } => {
            (WARNING, format!("{id} may not connect to {host}: {message}"))
        }
        SessionEvent::Silent => (WARNING, "no sign of life".to_owned()),
        SessionEvent::Closed { status } => (PLAIN, format!("closed: {}", status.name())),
        SessionEvent::Unknown => return None,
    })
}

fn cost(reply: &ModelReply) -> String {
    let usage = reply.usage.map_or("no usage reported".to_owned(), |usage| {
        let mut totals = TokenTotals::default();
        totals.add(usage);
        words::usage(totals)
    });
    match reply.finish {
        Finish::Stop => usage,
        Finish::Length => format!("{usage}; ended by the output limit"),
        Finish::CallLost => format!("{usage}; its call did not arrive"),
        Finish::Filtered => format!("{usage}; ended by the content filter"),
    }
}

fn action_summary(action: &AgentAction) -> String {
    match (action.text(), subject(action).or(action.malformed.as_deref())) {
        (Some(text), _) => text.to_owned(),
        (None, Some(subject)) => format!("{} {subject}", action.action_type),
        (None, None) => format!("{} {}", action.action_type, action.params),
    }
}

fn outcome(result: &ToolResult) -> Worded {
    let (tone, status) = match (result.exit_code.filter(|code| *code != 0), result.status) {
        (Some(code), _) => (BAD, format!("exit {code}")),
        (None, ToolStatus::Ok) => (MINOR, name(result.status)),
        (None, ToolStatus::Error) => (BAD, name(result.status)),
        (None, status) => (WARNING, name(status)),
    };
    let said = result.error.as_deref().unwrap_or(result.output.trim_start());
    (tone, with(format!("{} {status}", result.tool_name), Some(said)))
}
