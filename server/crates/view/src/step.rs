//! A call of a tool, from the model's reply to its result. The tool words the headline, and this adds what is
//! the same for every tool.

use sidekeep_protocol::facts::{
    Access, AgentAction, Answer, Caution, FileChange, SessionEvent, ToolResult, ToolStatus,
};
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemKind, ItemStatus, Location, Tone, Topic};
use sidekeep_protocol::{Fact, Record, ReplyId, Sequence};

use crate::events::{Events, Order, go_on_if, source_of};
use crate::files::ChangedFiles;
use crate::view::{View, new_item};

/// What happens to a call. The next reply, or the end of the turn, comes after all of it.
const CALL_EVENTS: [&str; 9] = [
    "ApprovalRequested",
    "ApprovalResolved",
    "QuestionAsked",
    "QuestionAnswered",
    "ToolStarted",
    "ToolResult",
    "NodeSpawned",
    "ModelReply",
    "SessionEvent",
];

/// What happened to the calls of one reply.
pub(crate) struct CallsOfReply {
    reply: Sequence,
    reply_id: Option<ReplyId>,
    events: Vec<Record>,
}

/// Where one call stands.
#[derive(Default)]
struct Call<'a> {
    /// The last event that changed it.
    revision: Sequence,
    /// The question about it that is open.
    open_question: Option<Sequence>,
    /// A question has shown its diff, or has shown that it was denied.
    was_asked: bool,
    was_refused: bool,
    has_started: bool,
    cautions: Vec<Caution>,
    /// What the call was judged as.
    access: Option<&'a Access>,
    changes: Vec<&'a FileChange>,
    spawn: Option<&'a Record>,
    result: Option<&'a ToolResult>,
}

impl<E: Events> View<'_, E> {
    pub(crate) fn step(&mut self, record: &Record, action: &AgentAction) -> Result<Item, E::Error> {
        let reply = source_of(record).unwrap_or(record.sequence);
        let calls = match self.last_reply.take().filter(|calls| calls.reply == reply) {
            Some(calls) => calls,
            None => self.calls_of_reply(reply)?,
        };
        let call = Call::follow(record.sequence, &calls.events);
        let headline = (self.describe)(&action.action_type, &action.params, call.result);
        let mut item = Item {
            revision: call.revision,
            subject: headline.subject,
            detail: headline.detail,
            status: call.status(),
            cautions: call.cautions.clone(),
            body: headline.body,
            location: headline.location,
            reply_id: calls.reply_id.clone(),
            tool: Some(action.action_type.clone()),
            ..new_item(record, ItemKind::Step, headline.topic, &headline.verb)
        };
        // This is the text that runs, which also says in which folder.
        if let Some(Access::Command { command, .. }) = call.access {
            item.subject.clone_from(command);
        }
        if action.is_check {
            item.verb = "Verify".to_owned();
        }
        item.body.extend(action.malformed.iter().map(|text| Block::new(BlockKind::Quote, text).folded()));
        if let Some(result) = call.result {
            show_result(&mut item, result, call.was_refused);
        }
        if let Some(changes) = call.result.and_then(|result| result.changes.as_ref()) {
            crate::changes::show(&mut item, changes);
        }
        let warnings = call.result.iter().flat_map(|result| &result.warnings);
        warnings.for_each(|warning| crate::changes::warn(&mut item, warning.clone()));
        if !call.changes.is_empty() && item.status == ItemStatus::Done {
            show_changes(&mut item, &call.changes, call.was_asked);
        }
        if let Some(spawn) = call.spawn {
            self.show_subsession(&mut item, spawn)?;
        } else if item.topic == Topic::Subsession {
            // A tool knows the subsession that it steers or stops only by its id.
            item.subject = self.mission_of(&item.subject, record)?.unwrap_or(item.subject);
        }
        self.last_reply = Some(calls);
        Ok(item)
    }

    fn calls_of_reply(&self, reply: Sequence) -> Result<CallsOfReply, E::Error> {
        let (turn, reply_id) = match self.events.record(reply)? {
            Some(Record { turn, fact: Fact::ModelReply(reply), .. }) => (turn, Some(reply.reply_id)),
            _ => (None, None),
        };
        let mut events = Vec::new();
        self.events.scan(&CALL_EVENTS, reply, self.through, Order::OldestFirst, &mut |record| {
            let is_past_them = match &record.fact {
                Fact::ModelReply(_) => true,
                Fact::SessionEvent(SessionEvent::TurnEnded(_)) => record.turn == turn,
                _ => false,
            };
            events.push(record);
            go_on_if(!is_past_them)
        })?;
        Ok(CallsOfReply { reply, reply_id, events })
    }
}

impl<'a> Call<'a> {
    fn follow(action: Sequence, events: &'a [Record]) -> Self {
        let mut call = Self { revision: action, ..Self::default() };
        for record in events {
            let source = source_of(record);
            if source == Some(action) || (source.is_some() && source == call.open_question) {
                call.apply(record);
            }
        }
        call
    }

    fn apply(&mut self, record: &'a Record) {
        match &record.fact {
            // A call that runs keeps the cautions with which it started, and says itself what came of a denial.
            Fact::ApprovalRequested(_) if self.has_started => self.open_question = Some(record.sequence),
            Fact::ApprovalResolved(_) if self.has_started => self.open_question = None,
            Fact::QuestionAsked(_) => self.open_question = Some(record.sequence),
            Fact::QuestionAnswered(_) => self.open_question = None,
            Fact::ApprovalRequested(asked) => {
                self.open_question = Some(record.sequence);
                self.was_asked = true;
                self.access = Some(&asked.access);
                self.cautions = cautions(asked.cautions.as_deref(), &asked.access);
            }
            Fact::ApprovalResolved(resolved) => {
                self.open_question = None;
                self.was_refused = resolved.decision == Answer::Deny;
            }
            Fact::ToolStarted(started) => {
                self.has_started = true;
                self.access = Some(&started.access);
                self.changes = started.changes().collect();
                self.cautions = cautions(started.cautions.as_deref(), &started.access);
            }
            Fact::NodeSpawned(_) => self.spawn = Some(record),
            Fact::ToolResult(result) => {
                self.access = self.access.or(result.access.as_ref());
                self.result = Some(result);
            }
            _ => return,
        }
        self.revision = record.sequence;
    }

    fn status(&self) -> ItemStatus {
        let Some(result) = self.result else {
            return match (self.open_question, self.has_started) {
                (Some(_), _) => ItemStatus::Waiting,
                (None, true) => ItemStatus::Running,
                (None, false) => ItemStatus::Pending,
            };
        };
        match result.status {
            ToolStatus::Ok if failing_exit_code(result).is_some() => ItemStatus::Failed,
            ToolStatus::Ok => ItemStatus::Done,
            ToolStatus::Error => ItemStatus::Failed,
            ToolStatus::Denied => ItemStatus::Denied,
            ToolStatus::Interrupted => ItemStatus::Interrupted,
            ToolStatus::NotStarted => ItemStatus::Skipped,
            ToolStatus::Unknown => ItemStatus::Unknown,
        }
    }
}

/// An event of format 1 holds no cautions, so they are worked out from its access.
pub(crate) fn cautions(recorded: Option<&[Caution]>, access: &Access) -> Vec<Caution> {
    recorded.map_or_else(|| sidekeep_permissions::cautions(access), <[Caution]>::to_vec)
}

fn failing_exit_code(result: &ToolResult) -> Option<i32> {
    result.exit_code.filter(|code| *code != 0)
}

fn show_result(item: &mut Item, result: &ToolResult, was_refused: bool) {
    let exit_code = failing_exit_code(result).filter(|_| item.status == ItemStatus::Failed);
    let (tone, ending) = match (item.status, exit_code) {
        (ItemStatus::Done, _) => (Tone::Good, std::mem::take(&mut item.detail)),
        (_, Some(code)) => (Tone::Bad, format!("exit {code}")),
        (ItemStatus::Failed, _) => (Tone::Bad, "failed".to_owned()),
        (ItemStatus::Denied, _) => (Tone::Warning, "denied".to_owned()),
        (ItemStatus::Interrupted, _) => (Tone::Warning, "interrupted".to_owned()),
        (ItemStatus::Skipped, _) => (Tone::Plain, "not started".to_owned()),
        _ => (Tone::Warning, "the result is unknown".to_owned()),
    };
    item.tone = tone;
    item.detail = ending;
    // The exit code, the question or the end of the turn has said why already.
    let is_known = exit_code.is_some()
        || was_refused
        || matches!(item.status, ItemStatus::Interrupted | ItemStatus::Skipped);
    let error = result.error.iter().map(|error| Block::new(BlockKind::Error, error));
    item.body.extend(error.map(|block| Block { folded: is_known, ..block }));
}

fn show_changes(item: &mut Item, changes: &[&FileChange], was_shown: bool) {
    let lines = || changes.iter().flat_map(|change| change.diff.lines());
    let count = |sign| lines().filter(|line| line.starts_with(sign)).count();
    let (added, removed) = (count('+'), count('-'));
    if added + removed > 0 {
        item.detail = format!("+{added} -{removed}");
    }
    for change in changes.iter().filter(|change| !change.diff.is_empty()) {
        // The headline names a lone file.
        if changes.len() > 1 {
            item.body.push(Block { folded: was_shown, ..Block::new(BlockKind::Text, &change.path) });
        }
        item.body.push(Block {
            folded: was_shown,
            path: Some(change.path.clone()),
            is_new: change.before.is_none(),
            ..Block::new(BlockKind::Diff, &change.diff)
        });
    }
    let first = changes.iter().find(|change| change.after.is_some());
    item.location =
        first.map(|change| Location { path: change.path.clone(), line: first_changed_line(&change.diff) });
    let mut files = ChangedFiles::default();
    changes.iter().for_each(|change| files.add(&change.path, change.before.as_ref(), change.after.as_ref()));
    files.show_on(item);
}

/// Counts from the first hunk's header, such as `@@ -3,7 +3,8 @@`, past the lines that stay.
fn first_changed_line(diff: &str) -> Option<u32> {
    let mut lines = diff.lines();
    let (_, new_range) = lines.next()?.strip_prefix("@@ -")?.split_once(" +")?;
    let start: u32 = new_range.split([',', ' ']).next()?.parse().ok()?;
    let unchanged = u32::try_from(lines.take_while(|line| line.starts_with(' ')).count()).ok()?;
    Some(start.saturating_add(unchanged).max(1))
}
