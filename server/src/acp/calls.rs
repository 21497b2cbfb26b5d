//! Tool calls as an editor shows them: a title, a kind, a place, and a diff or some output.

use std::collections::BTreeMap;

use anstream::adapter::strip_str;
use serde_json::Value;
use sidekeep_domain::Tool;
use sidekeep_protocol::facts::{
    Access, AgentAction, ApprovalRequested, NodeClosed, NodeSpawned, NodeStatus, ToolResult, ToolStarted,
    ToolStatus,
};
use sidekeep_protocol::{CallId, EventId};

use super::diff;
use super::folder::Folder;
use super::schema::{
    ToolCall, ToolCallContent, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields as Fields, ToolKind,
};
use crate::show::{gist, nodes, safe};

const TITLE_BYTES: usize = 200;

/// The calls that have no result yet.
#[derive(Default)]
pub struct Calls(BTreeMap<CallId, Open>);

struct Open {
    /// Its event's id, since a model may use its own again once the call has left the conversation.
    id: ToolCallId,
    title: String,
    kind: ToolKind,
    shows_change: bool,
}

impl Calls {
    /// `None` for the to-do list, which is shown as a plan.
    pub fn begin(&mut self, event: &EventId, action: &AgentAction, folder: &Folder) -> Option<ToolCall> {
        let (verb, kind) = match Tool::named(&action.action_type) {
            Some(Tool::Todo) => return None,
            Some(Tool::Read) => ("Read", ToolKind::Read),
            Some(Tool::Write) => ("Write", ToolKind::Edit),
            Some(Tool::Edit) => ("Edit", ToolKind::Edit),
            Some(Tool::Shell) => ("Run", ToolKind::Execute),
            Some(Tool::Grep) => ("Search", ToolKind::Search),
            Some(Tool::Glob) => ("Find", ToolKind::Search),
            Some(Tool::Recall) => ("Recall", ToolKind::Search),
            Some(Tool::SubsessionSpawn) => ("Spawn", ToolKind::Other),
            _ => (action.action_type.as_str(), ToolKind::Other),
        };
        let title = title(verb, gist::subject(action).unwrap_or_default());
        let path = action.params["path"].as_str().filter(|_| matches!(kind, ToolKind::Read | ToolKind::Edit));
        let line = action.params["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
        let location = path.map(|path| ToolCallLocation::new(folder.absolute(path)).line(line));
        let id = ToolCallId::new(event.0.clone());
        let call = ToolCall::new(id.clone(), &title)
            .name(action.action_type.clone())
            .kind(kind)
            .locations(Vec::from_iter(location))
            .raw_input(Value::clone(&action.params));
        self.0.insert(action.call_id.clone()?, Open { id, title, kind, shows_change: false });
        Some(call)
    }

    /// All that would be approved, with nothing hidden.
    pub fn question(&self, asked: &ApprovalRequested, folder: &Folder) -> ToolCallUpdate {
        let open = asked.call_id.as_ref().and_then(|call| self.0.get(call));
        let content = match (&asked.access, &asked.diff) {
            (Access::Write { path, .. }, Some(unified)) => {
                diff::contents(&folder.absolute(path), unified, asked.before.is_none(), safe::reveal)
            }
            (Access::Command { command, .. }, _) => {
                vec![verbatim(&command.split('\n').map(safe::reveal).collect::<Vec<_>>().join("\n"))]
            }
            // An editor may clip the title.
            _ => vec![verbatim(&safe::reveal(&asked.summary))],
        };
        let fields = Fields::new()
            .title(safe::reveal(&asked.summary))
            .status(ToolCallStatus::Pending)
            .content(content);
        let id = open.map_or_else(|| ToolCallId::new(asked.approval_id.0.clone()), |open| open.id.clone());
        ToolCallUpdate::new(id, fields.kind(open.map(|open| open.kind)))
    }

    pub fn allow(&self, call: &CallId) -> Option<ToolCallUpdate> {
        self.0.get(call).map(|open| open.update(Fields::new().status(ToolCallStatus::InProgress)))
    }

    pub fn start(&mut self, started: &ToolStarted, folder: &Folder) -> Option<ToolCallUpdate> {
        let open = self.0.get_mut(&started.call_id)?;
        let mut fields = Fields::new().status(ToolCallStatus::InProgress);
        if let Some(change) = &started.change {
            let path = folder.absolute(&change.path);
            fields = fields
                .content(diff::contents(&path, &change.diff, change.before.is_none(), str::to_owned))
                .locations(vec![diff::location(&path, &change.diff)]);
            open.shows_change = true;
        }
        Some(open.update(fields))
    }

    pub fn end(&mut self, result: &ToolResult) -> Option<ToolCallUpdate> {
        let open = self.0.remove(&result.call_id)?;
        let exit = result.exit_code.filter(|code| *code != 0).map(|code| format!("exit {code}"));
        let succeeded = result.status == ToolStatus::Ok && exit.is_none();
        let texts = [Some(&result.output), result.error.as_ref().or(exit.as_ref())].into_iter().flatten();
        let content: Vec<_> =
            texts.filter(|text| !text.trim().is_empty()).map(|text| verbatim(text)).collect();
        let keeps_diff = succeeded && open.shows_change;
        Some(open.update(Fields::new().status(ending(succeeded)).content((!keeps_diff).then_some(content))))
    }
}

impl Open {
    /// A question puts its own words in the place of the title.
    fn update(&self, fields: Fields) -> ToolCallUpdate {
        ToolCallUpdate::new(self.id.clone(), fields.title(self.title.clone()))
    }
}

/// A subsession is shown as a call that lasts until its report.
pub fn spawned(node: &NodeSpawned) -> ToolCall {
    let title = title(&format!("Subsession {}:", node.node_id), &node.brief.mission);
    ToolCall::new(node.node_id.0.clone(), title).kind(ToolKind::Think).status(ToolCallStatus::InProgress)
}

pub fn closed(node: &NodeClosed) -> ToolCallUpdate {
    let report = vec![ToolCallContent::from(nodes::report_text(&node.report))];
    let fields = Fields::new().status(ending(node.status == NodeStatus::Done)).content(report);
    ToolCallUpdate::new(node.node_id.0.clone(), fields)
}

pub fn ending(succeeded: bool) -> ToolCallStatus {
    if succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

fn title(verb: &str, subject: &str) -> String {
    let whole = format!("{verb} {}", subject.trim());
    let line = whole.lines().next().unwrap_or_default().trim_end();
    let shown = &line[..line.floor_char_boundary(TITLE_BYTES)];
    safe::defuse(shown) + if shown.len() < whole.trim_end().len() { "…" } else { "" }
}

/// Editors read text as Markdown, so this is fenced, with a fence that it cannot close.
fn verbatim(text: &str) -> ToolCallContent {
    let text = strip_str(text).to_string();
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n')).into()
}
