//! A session's messages and plan, as updates. The editor cannot take text back, so each piece is sent once.

use std::rc::Rc;

use sidekeep_protocol::facts::{Todo, TodoStatus};
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::transcript::{Item, Topic};
use sidekeep_protocol::{EventId, ReplyId, SessionId};

use super::peer::Peer;
use super::schema::{
    ContentBlock, ContentChunk, MessageId, Notice, NoticeSeverity, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionUpdate,
};
use crate::show::safe;

pub struct Transcript {
    peer: Rc<Peer>,
    session: SessionId,
    reply: Option<Reply>,
    /// The agent's message that the editor shows last, if nothing has followed it.
    last_message: Option<String>,
    remarks: u64,
    /// The to-do list as the editor last heard it.
    plan: Vec<Todo>,
}

/// The reply that is arriving.
struct Reply {
    id: ReplyId,
    shown: String,
}

impl Transcript {
    pub fn new(peer: Rc<Peer>, session: SessionId) -> Self {
        Self { peer, session, reply: None, last_message: None, remarks: 0, plan: Vec::new() }
    }

    pub fn update(&mut self, update: SessionUpdate) {
        use SessionUpdate::{AgentThoughtChunk, ToolCall, UserMessageChunk};
        if matches!(update, UserMessageChunk(_) | AgentThoughtChunk(_) | ToolCall(_)) {
            self.last_message = None;
        }
        self.peer.update(&self.session, update);
    }

    pub fn input(&mut self, event: &EventId, blocks: Vec<ContentBlock>) {
        self.last_message = None;
        for block in blocks {
            self.update(SessionUpdate::UserMessageChunk(chunk(&event.0, block)));
        }
    }

    pub fn stream(&mut self, reply: &ReplyId, kind: DeltaKind, text: &str) {
        let reply = self.switch_to_reply(reply);
        let id = reply.id.0.clone();
        match kind {
            _ if text.is_empty() => {}
            DeltaKind::Text => {
                reply.shown += text;
                self.say(id, text);
            }
            DeltaKind::Reasoning => {
                self.update(SessionUpdate::AgentThoughtChunk(chunk(&format!("{id}-thought"), text.into())));
            }
        }
    }

    /// A reply has made a call, so any other that was arriving is lost.
    pub fn replied(&mut self, reply: &ReplyId) {
        self.switch_to_reply(reply);
    }

    /// Sends what the stream has not sent of a reply that is over.
    pub fn finish(&mut self, reply: &Item) {
        let whole = reply.body.first().map_or("", |block| &block.text);
        self.switch_to_reply(&reply.reply_id.clone().unwrap_or_else(|| ReplyId(reply.id.0.clone())));
        let Some(Reply { id, shown }) = self.reply.take() else { return };
        match whole.strip_prefix(&shown) {
            Some("") => {}
            Some(rest) => self.say(id.0, rest),
            None if whole.trim() == shown.trim() => {}
            None => self.say(format!("{id}-whole"), whole),
        }
    }

    pub fn plan(&mut self, todos: &[Todo]) {
        if todos == self.plan {
            return;
        }
        self.plan = todos.to_vec();
        let entry = |todo: &Todo| {
            let status = match todo.status {
                TodoStatus::Pending => PlanEntryStatus::Pending,
                TodoStatus::Doing => PlanEntryStatus::InProgress,
                TodoStatus::Done => PlanEntryStatus::Completed,
            };
            PlanEntry::new(&todo.text, PlanEntryPriority::Medium, status)
        };
        self.update(SessionUpdate::Plan(Plan::new(todos.iter().map(entry).collect())));
    }

    /// Adds Sidekeep's own words as a part of the conversation.
    pub fn remark(&mut self, text: &str) {
        self.quote(&plain(text));
    }

    /// A note is a quotation with a paragraph for its headline, and one for each line under that.
    pub fn note(&mut self, note: &Item) {
        let cautions = note.cautions.iter().map(|caution| caution.text.as_str());
        let body = note.body.iter().filter(|block| !block.folded).flat_map(|block| block.text.lines());
        let headline = note.headline();
        let remedies = note.actions.iter().filter(|_| matches!(note.topic, Topic::Error | Topic::Revert));
        let remedies: Vec<_> = remedies.map(|action| sidekeep_view::words::hint(note, action)).collect();
        let lines = [headline.as_str()]
            .into_iter()
            .chain(cautions)
            .chain(body)
            .chain(remedies.iter().map(String::as_str));
        self.quote(
            &lines.filter(|line| !line.trim().is_empty()).map(plain).collect::<Vec<_>>().join("\n>\n> "),
        );
    }

    /// Shows text as it is, in a block of code that nothing in the text can close.
    pub fn verbatim(&mut self, language: &str, text: &str) {
        let fence = fence_for(text);
        self.remarks += 1;
        let block =
            format!("{fence}{language}\n{}\n{fence}\n\n", safe::defuse_lines(text).trim_end_matches('\n'));
        self.say(format!("remark-{}", self.remarks), &block);
    }

    /// Reports a passing trouble, as a notice if the editor shows those.
    pub fn warn(&mut self, text: &str) {
        if self.peer.shows_notices.get() {
            self.update(SessionUpdate::Notice(Notice::new(NoticeSeverity::Warning, text)));
        } else {
            self.remark(text);
        }
    }

    fn quote(&mut self, markdown: &str) {
        self.remarks += 1;
        self.say(format!("remark-{}", self.remarks), &format!("> {markdown}\n\n"));
    }

    /// After a crash or a retry, another reply takes the place of the one that was arriving.
    fn switch_to_reply(&mut self, id: &ReplyId) -> &mut Reply {
        if self.reply.take_if(|reply| reply.id != *id).is_some_and(|lost| !lost.shown.trim().is_empty()) {
            self.remark(CUT_OFF);
        }
        self.reply.get_or_insert_with(|| Reply { id: id.clone(), shown: String::new() })
    }

    /// Not every editor parts messages by their ids, so a blank line does too.
    fn say(&mut self, message: String, text: &str) {
        let gap = if self.last_message.as_ref().is_some_and(|last| *last != message) { "\n\n" } else { "" };
        self.update(SessionUpdate::AgentMessageChunk(chunk(&message, format!("{gap}{text}").into())));
        self.last_message = Some(message);
    }
}

pub const CUT_OFF: &str = "That reply was cut off.";

fn chunk(message: &str, content: ContentBlock) -> ContentChunk {
    ContentChunk::new(content).message_id(MessageId::new(message))
}

/// Gives a fence for a block of code, which is longer than any run of backticks in `text`.
pub fn fence_for(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(longest_run.max(2) + 1)
}

/// Makes one line, in which a provider's or a server's words can make no link, image or tag.
pub fn plain(text: &str) -> String {
    let line = safe::defuse(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    line.replace('\\', r"\\").replace('[', r"\[").replace('<', r"\<")
}
