//! What an event says, in one line, for those who inspect the journal.

use serde::Serialize;
use sidekeep_protocol::facts::{
    Access, AgentAction, Delivery, Ending, Finish, ModelReply, NodeClosed, NodeSpawned, Origin, Outcome,
    SessionEvent, TodoStatus, TodosChanged, ToolResult, ToolStatus,
};
use sidekeep_protocol::{Fact, TokenTotals};

use super::{Line, nodes, style, words};

/// `None` for what a later release has added.
pub fn gist(fact: &Fact) -> Option<Line> {
    let (style, text) = match fact {
        Fact::SessionEvent(change) => return lifecycle(change),
        Fact::UserInput(input) if input.origin == Origin::Brief => {
            (style::DIM, format!("brief: {}", input.content))
        }
        Fact::UserInput(input) if input.origin != Origin::Person => (style::DIM, input.content.clone()),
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
            let lead = Line::of(style::ACCENT.bold(), "› ").and(style::DIM, when).and(style::DIM, attached);
            return Some(lead.then(Line::start_of(style::BOLD, &input.content)));
        }
        Fact::InputDelivered(delivered) => {
            let input = delivered.input_event_id.sequence()?;
            (style::DIM, format!("the model gets the input of event {input}"))
        }
        Fact::RulesChanged(rules) => (
            style::DIM,
            format!("edit: {}, shell: {}", name(rules.permissions.edit), name(rules.permissions.shell)),
        ),
        Fact::ContextEpoch(epoch) => (style::DIM, epoch.model.clone()),
        Fact::InstructionsChanged(changed) if changed.content.is_empty() => {
            (style::DIM, "removed".to_owned())
        }
        Fact::InstructionsChanged(changed) => (style::DIM, changed.content.clone()),
        Fact::ModelReply(reply) => (style::DIM, cost(reply)),
        Fact::ReplyCut(cut) => (style::WARNING, format!("{}: {}", name(cut.reason), cut.text)),
        Fact::AgentAction(action) => return Some(deed(action)),
        Fact::ApprovalRequested(asked) => (style::WARNING, format!("{}?", asked.summary)),
        Fact::ApprovalResolved(resolved) => {
            (style::PLAIN, with(name(resolved.decision), resolved.reason.as_deref()))
        }
        Fact::QuestionAsked(asked) => (style::WARNING, asked.inquiry.title.clone()),
        Fact::QuestionAnswered(answered) => (
            style::PLAIN,
            with(name(answered.outcome), answered.text.as_deref().or(answered.option.as_deref())),
        ),
        Fact::ToolStarted(started) => match &started.access {
            Access::Read { path, .. } | Access::Write { path, .. } => (style::DIM, path.clone()),
            Access::Command { command, .. } => (style::DIM, command.clone()),
            Access::Mcp { server, tool, .. } => (style::DIM, format!("{server}/{tool}")),
            Access::Branch { to, .. } => (style::DIM, to.clone()),
            Access::Unkept { path, .. } => (style::DIM, path.clone()),
            Access::Other { kind, .. } => (style::DIM, kind.clone()),
        },
        Fact::ToolResult(result) => return Some(outcome(result)),
        Fact::SystemError(error) => (style::BAD, error.message.clone()),
        Fact::PinsChanged(changed) => (
            style::PLAIN,
            with(words::count(changed.pins.len(), "pin"), changed.pins.last().map(String::as_str)),
        ),
        Fact::CompactionRequested(_) => (style::PLAIN, "on request".to_owned()),
        Fact::Compacted(compacted) => (style::PLAIN, words::compaction(compacted)),
        Fact::Checkpoint(checkpoint) => match &checkpoint.label {
            Some(label) => (style::PLAIN, format!("of event {}: {label}", checkpoint.base_sequence)),
            None => {
                (style::DIM, format!("of event {} ({})", checkpoint.base_sequence, name(checkpoint.trigger)))
            }
        },
        Fact::FilesChanged(changed) if changed.files.is_empty() => {
            (style::DIM, with("none".to_owned(), changed.incomplete.as_deref()))
        }
        Fact::FilesChanged(changed) => {
            (style::PLAIN, words::some(changed.files.iter().map(|file| &file.delta.path)))
        }
        Fact::Reverted(reverted) => (style::WARNING, words::reversal(reverted)),
        Fact::FilesRestored(restored) if restored.failed.is_empty() => (style::DIM, "all".to_owned()),
        Fact::FilesRestored(restored) => (
            style::WARNING,
            format!("all but {}", words::some(restored.failed.iter().map(|file| &file.path))),
        ),
        Fact::TodosChanged(TodosChanged { items }) => {
            let done = items.iter().filter(|item| item.status == TodoStatus::Done).count();
            let doing = items.iter().find(|item| item.status == TodoStatus::Doing);
            (
                style::PLAIN,
                with(format!("{done} of {} done", items.len()), doing.map(|item| item.text.as_str())),
            )
        }
        Fact::AssistGenerated(assist) => {
            let recap =
                assist.recap.clone().filter(|recap| !recap.is_empty()).unwrap_or("no recap".to_owned());
            match assist.suggestion.as_ref().filter(|suggestion| !suggestion.is_empty()) {
                Some(suggestion) => (style::PLAIN, format!("{recap} · suggests: {suggestion}")),
                None => (style::PLAIN, recap),
            }
        }
        Fact::SuggestionDismissed(dismissed) => {
            (style::DIM, format!("for the answer of event {}", dismissed.for_message_id.sequence()?))
        }
        Fact::NodeSpawned(NodeSpawned { node_id, brief, .. }) => {
            (style::PLAIN, format!("{node_id} {}: {}", brief.role, brief.mission))
        }
        Fact::NodeReported(reported) => {
            (style::DIM, format!("{}: {}", reported.node_id, reported.report.summary))
        }
        Fact::NodeCheckpointed(pointer) => (style::DIM, format!("{}: {}", pointer.node_id, pointer.phase)),
        Fact::NodeClosed(NodeClosed { node_id, status, report, .. }) => {
            let said = report.blockers.first().unwrap_or(&report.summary);
            (nodes::colour(*status), format!("{node_id} {}: {said}", status.name()))
        }
        Fact::Briefed(briefed) => (style::PLAIN, words::terms(&briefed.node)),
        Fact::SubsessionCheckpoint(checkpoint) => {
            (style::PLAIN, with(checkpoint.phase.clone(), Some(&checkpoint.status)))
        }
        _ => return None,
    };
    Some(Line::start_of(style, &text))
}

/// What a tool call is about, if one of its arguments says so.
fn subject(action: &AgentAction) -> Option<&str> {
    let places =
        ["/command", "/pattern", "/path", "/brief/mission", "/nodeId", "/summary", "/phase", "/query", "/id"];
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

fn lifecycle(change: &SessionEvent) -> Option<Line> {
    let (style, text) = match change {
        SessionEvent::Created { title, .. } => (style::DIM, with("created".to_owned(), title.as_deref())),
        SessionEvent::Attached { client } => (style::DIM, format!("`{client}` attached")),
        SessionEvent::Detached { client } => (style::DIM, format!("`{client}` detached")),
        SessionEvent::TurnStarted { branch: None } => (style::DIM, "turn started".to_owned()),
        SessionEvent::TurnStarted { branch: Some(branch) } => {
            (style::DIM, format!("turn started on {branch}"))
        }
        SessionEvent::BranchChanged { branch } => {
            (style::PLAIN, with("branch changed".to_owned(), branch.as_deref()))
        }
        SessionEvent::Interrupting { reason } => (style::WARNING, format!("interrupting ({})", name(reason))),
        SessionEvent::Suspended => (style::WARNING, "suspended: the service was stopped".to_owned()),
        SessionEvent::Paused { message, .. } => (style::WARNING, format!("paused: {message}")),
        SessionEvent::Resumed { reason } => (style::PLAIN, format!("resumed ({})", name(reason))),
        SessionEvent::Closing(_) => (style::DIM, "looking for what commands changed".to_owned()),
        SessionEvent::TurnEnded(Ending { outcome, message, .. }) => {
            let style = match outcome {
                Outcome::Succeeded => style::GOOD,
                Outcome::Failed => style::BAD,
                Outcome::Interrupted | Outcome::Waiting => style::WARNING,
            };
            (style, with(format!("turn {}", name(outcome)), message.as_deref()))
        }
        SessionEvent::Renamed { title } => (style::PLAIN, format!("renamed: {title}")),
        SessionEvent::Archived => (style::PLAIN, "archived".to_owned()),
        SessionEvent::Unarchived => (style::PLAIN, "brought back from the archive".to_owned()),
        SessionEvent::Forked { from, at } => {
            (style::PLAIN, format!("forked from session {from} at event {at}"))
        }
        SessionEvent::Imported => (style::PLAIN, "imported".to_owned()),
        SessionEvent::Awaiting => (style::DIM, "waiting for its subsessions".to_owned()),
        SessionEvent::ModelChosen { model } => (style::PLAIN, format!("model changed to {model}")),
        SessionEvent::WindowLearned { model, tokens, .. } => {
            (style::WARNING, format!("the window of {model} is {tokens} tokens"))
        }
        SessionEvent::EffortChosen { effort } => (
            style::PLAIN,
            format!("effort changed to {}", effort.as_ref().map_or("default".to_owned(), name)),
        ),
        SessionEvent::VerifyChosen { command } => {
            (style::PLAIN, format!("check changed to {}", command.as_deref().unwrap_or("none")))
        }
        SessionEvent::ModeChosen { mode } => (style::PLAIN, format!("mode changed to {}", name(mode))),
        SessionEvent::BackgroundStarted { id, command } => (style::PLAIN, format!("{id} runs on: {command}")),
        SessionEvent::BackgroundChanged { id, changes, .. } => {
            let paths: Vec<_> = changes.files.iter().map(|change| change.path.as_str()).collect();
            (style::PLAIN, format!("{id} changed {}", paths.join(", ")))
        }
        SessionEvent::BackgroundEnded { id, message } => (style::PLAIN, format!("{id} is over: {message}")),
        SessionEvent::Silent => (style::WARNING, "no sign of life".to_owned()),
        SessionEvent::Closed { status } => (style::PLAIN, format!("closed: {}", status.name())),
        SessionEvent::Unknown => return None,
    };
    Some(Line::start_of(style, &text))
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
        Finish::Filtered => format!("{usage}; ended by the content filter"),
    }
}

fn deed(action: &AgentAction) -> Line {
    if let Some(text) = action.text() {
        return Line::start_of(style::PLAIN, text);
    }
    let subject = subject(action)
        .or(action.malformed.as_deref())
        .map_or_else(|| action.params.to_string(), str::to_owned);
    Line::start_of(style::BOLD, &action.action_type)
        .and(style::PLAIN, " ")
        .then(Line::start_of(style::PLAIN, &subject))
}

fn outcome(result: &ToolResult) -> Line {
    let (style, status) = match (result.exit_code.filter(|code| *code != 0), result.status) {
        (Some(code), _) => (style::BAD, format!("exit {code}")),
        (None, ToolStatus::Ok) => (style::GOOD, name(result.status)),
        (None, ToolStatus::Error) => (style::BAD, name(result.status)),
        (None, status) => (style::WARNING, name(status)),
    };
    let said = with(String::new(), result.error.as_deref().or(Some(result.output.trim_start())));
    Line::of(style::DIM, format!("{} ", result.tool_name))
        .and(style, status)
        .then(Line::start_of(style::DIM, &said))
}
