//! What the model has been told: a fold of events, like a session, but as large as the model's window.
//!
//! It is in no checkpoint. It is read back from the journal when a turn needs it, and a `Compacted` event
//! bounds how much that is.

mod entry;
mod load;
mod outline;
mod rewrite;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use entry::{Entry, Kind, ResultMark};
pub use load::{History, lineage};
use sidekeep_domain::{Call, Image, Message, is_skill_file, prompt_text};
use sidekeep_protocol::facts::{
    AgentAction, CutReason, FileSeen, ModelReply, Opaque, Origin, SessionEvent, ToolResult, ToolStatus,
};
use sidekeep_protocol::{CallId, Digest, ErrorCode, EventId, Fact, Record, Sequence, TurnId};

use crate::context;

/// The tool that shows the model a file. A conversation is a fold of events alone, so it cannot ask the catalog.
pub(crate) const READ_TOOL: &str = "read";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    messages: Vec<Message>,
    /// Divides `messages` into the pieces that are kept or dropped whole.
    entries: Vec<Entry>,
    /// The estimate for all messages.
    tokens: u64,
    /// The provider's count for the last request and its reply, and our estimate at that time.
    counted: Option<(u64, u64)>,
    /// The current epoch's event, and its model as `provider/model`.
    epoch: (Sequence, String),
    /// What the latest summary says.
    summary: String,
    undelivered: Vec<Undelivered>,
    /// The latest reply waits here until its first action. A reply with no action leaves no message.
    reply: Option<(Entry, Opaque)>,
    /// Results wait here until all are in, so that they follow their calls in the calls' order.
    awaited: Vec<Awaited>,
    /// The files that the awaited calls have read. The reply's other calls were written without knowing it.
    unseen_reads: Vec<(Sequence, FileSeen)>,
    call_ids: BTreeSet<CallId>,
    /// The version of each file that the model last saw, with a number that grows with time.
    files_seen: BTreeMap<String, (u64, Digest)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Undelivered {
    event: EventId,
    sequence: Sequence,
    turn: Option<TurnId>,
    by_person: bool,
    /// It came to an idle session, and enters when its turn starts.
    direct: bool,
    skill: Option<String>,
    message: Message,
}

#[derive(Clone, Debug, PartialEq)]
struct Awaited {
    call: CallId,
    result: Option<(Sequence, Message)>,
}

impl Conversation {
    /// Within an epoch, the messages only grow.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Entry, &[Message])> {
        let mut rest = &self.messages[..];
        self.entries.iter().map(move |entry| (entry, rest.split_off(..entry.messages).unwrap_or_default()))
    }

    pub(crate) fn estimated_tokens(&self) -> u64 {
        self.tokens
    }

    /// The next request's size by the provider's last count, with an estimate for what came since.
    pub(crate) fn counted_tokens(&self) -> Option<u64> {
        self.counted.map(|(count, estimate)| count.saturating_add(self.tokens.saturating_sub(estimate)))
    }

    /// The provider's count for the last request of this epoch.
    pub(crate) fn last_count(&self) -> Option<u64> {
        self.counted.map(|(count, _)| count)
    }

    pub(crate) fn summary(&self) -> &str {
        &self.summary
    }

    pub(crate) fn has_images(&self) -> bool {
        self.messages.iter().any(|message| !message.images().is_empty())
    }

    pub(crate) fn has_call(&self, id: &CallId) -> bool {
        self.call_ids.contains(id)
    }

    /// The version of a file that the model last saw.
    pub(crate) fn seen(&self, path: &str) -> Option<&Digest> {
        self.files_seen.get(path).map(|(_, hash)| hash)
    }

    pub fn paths_seen(&self) -> impl Iterator<Item = &str> {
        self.files_seen.keys().map(String::as_str)
    }

    /// Whether `apply` is enough for this event. If not, `load` the conversation again.
    pub fn follows(record: &Record) -> bool {
        !matches!(&record.fact, Fact::Reverted(reverted) if reverted.conversation)
    }

    /// The size of the steered and queued prompts, with their images.
    pub(crate) fn undelivered_bytes(&self) -> usize {
        let size = |input: &Undelivered| match &input.message {
            Message::User { text, images } => {
                text.len() + images.iter().map(|image| image.bytes.len()).sum::<usize>()
            }
            _ => 0,
        };
        self.undelivered.iter().map(size).sum()
    }

    pub fn apply(&mut self, record: &Record) {
        let sequence = record.sequence;
        match &record.fact {
            Fact::UserInput(input) => self.undelivered.push(Undelivered {
                event: record.id.clone(),
                sequence,
                turn: record.turn.clone(),
                by_person: matches!(input.origin, Origin::Person | Origin::Brief),
                direct: input.delivery.is_none(),
                skill: input
                    .attachments
                    .iter()
                    .filter_map(|it| it.path.clone())
                    .find(|path| is_skill_file(path)),
                message: Message::User {
                    text: prompt_text(&input.content, &input.attachments),
                    images: images(
                        input.attachments.iter().filter_map(|attachment| attachment.data.as_ref()),
                    ),
                },
            }),
            Fact::SessionEvent(SessionEvent::TurnStarted { .. } | SessionEvent::Forked { .. }) => {
                self.deliver(sequence, |input| input.direct);
            }
            Fact::InputDelivered(delivered) => {
                self.deliver(sequence, |input| input.event == delivered.input_event_id);
            }
            Fact::SessionEvent(SessionEvent::TurnEnded(_)) => {
                self.undelivered.retain(|input| input.turn != record.turn);
            }
            Fact::ContextEpoch(epoch) => self.begin_epoch(sequence, epoch),
            Fact::InstructionsChanged(changed) => {
                self.say(Entry::new(Kind::Instructions, sequence), context::changed_instructions(changed));
            }
            Fact::SituationChanged(situation) => {
                self.say(Entry::new(Kind::Instructions, sequence), context::changed_situation(situation));
            }
            Fact::ModelReply(reply) => self.expect_actions(record, reply),
            Fact::AgentAction(action) => self.add_action(sequence, action),
            // The user has read this text, and their next message may refer to it.
            Fact::ReplyCut(cut) if cut.reason == CutReason::Interrupted && !cut.text.is_empty() => {
                let text = format!("{}\n[Interrupted here.]", cut.text);
                self.begin_reply(Entry::new(Kind::Cut, sequence), text, Opaque::new());
            }
            Fact::ToolResult(result) => self.add_result(sequence, result),
            // Only sessions of format 1 have this event.
            Fact::SystemError(error) if error.error_code == ErrorCode::ImagesRejected => {
                self.drop_images(sequence)
            }
            Fact::Compacted(compacted) => self.compact(sequence, compacted),
            Fact::Reverted(reverted) => self.revert(sequence, reverted),
            _ => {}
        }
    }

    fn deliver(&mut self, by: Sequence, wanted: impl Fn(&Undelivered) -> bool) {
        for input in self.undelivered.extract_if(.., |input| wanted(input)).collect::<Vec<_>>() {
            let kind = Kind::Request { turn: input.turn, by_person: input.by_person };
            let entry = Entry {
                entered: by,
                events: vec![input.sequence, by],
                skill: input.skill,
                ..Entry::new(kind, input.sequence)
            };
            self.entries.push(entry);
            self.add_message(input.message);
        }
    }

    fn say(&mut self, entry: Entry, text: String) {
        self.entries.push(entry);
        self.add_message(Message::user(text));
    }

    fn add_message(&mut self, message: Message) {
        self.grow(context::message_tokens(&message));
        self.entries.last_mut().into_iter().for_each(|entry| entry.messages += 1);
        self.messages.push(message);
    }

    fn grow(&mut self, tokens: u64) {
        self.tokens += tokens;
        self.entries.last_mut().into_iter().for_each(|entry| entry.tokens += tokens);
    }

    fn expect_actions(&mut self, record: &Record, reply: &ModelReply) {
        let source = record.source.as_ref().and_then(EventId::sequence);
        self.reply =
            Some((Entry { source, ..Entry::new(Kind::Step, record.sequence) }, reply.opaque.clone()));
        self.counted = reply.usage.map(|usage| (usage.input_tokens, self.tokens));
    }

    fn begin_reply(&mut self, mut entry: Entry, text: String, opaque: Opaque) {
        let (epoch, (provider, model)) = (self.epoch.0, context::split_model(&self.epoch.1));
        let (provider, model) = (provider.to_owned(), model.to_owned());
        entry.events.insert(0, epoch);
        self.entries.push(entry);
        self.add_message(Message::Assistant { text, calls: Vec::new(), provider, model, opaque });
    }

    fn add_action(&mut self, sequence: Sequence, action: &AgentAction) {
        if let Some((entry, opaque)) = self.reply.take() {
            self.begin_reply(entry, action.text().unwrap_or_default().to_owned(), opaque);
        }
        let (Some(entry), Some(Message::Assistant { calls, .. })) =
            (self.entries.last_mut(), self.messages.last_mut())
        else {
            return;
        };
        entry.events.push(sequence);
        let Some(id) = action.call_id.clone() else { return };
        let (name, params, opaque) =
            (action.action_type.clone(), action.params.clone(), action.opaque.clone());
        let call = Call { id: id.clone(), name, params, opaque };
        let tokens = context::call_tokens(&call);
        calls.push(call);
        self.grow(tokens);
        self.awaited.push(Awaited { call: id.clone(), result: None });
        self.call_ids.insert(id);
    }

    fn add_result(&mut self, sequence: Sequence, result: &ToolResult) {
        match result.seen.clone() {
            Some(seen) if result.tool_name == READ_TOOL => self.unseen_reads.push((sequence, seen)),
            Some(seen) => self.see(sequence, seen),
            None => {}
        }
        result.also_seen.iter().for_each(|seen| self.see(sequence, seen.clone()));
        let (text, failed) = (context::result_text(result), result.status != ToolStatus::Ok);
        self.answer(&result.call_id, sequence, text, images(&result.images), failed);
    }

    fn see(&mut self, at: Sequence, FileSeen { path, hash }: FileSeen) {
        if self.files_seen.get(&path).is_none_or(|(known_at, _)| *known_at < at.0) {
            self.files_seen.insert(path, (at.0, hash));
        }
    }

    fn answer(&mut self, call: &CallId, sequence: Sequence, text: String, images: Vec<Image>, failed: bool) {
        if let Some(awaited) = self.awaited.iter_mut().find(|awaited| awaited.call == *call) {
            awaited.result = Some((sequence, Message::Tool { call_id: call.clone(), text, images, failed }));
        }
        if self.awaited.iter().all(|awaited| awaited.result.is_some()) {
            for (sequence, message) in std::mem::take(&mut self.awaited).into_iter().filter_map(|a| a.result)
            {
                self.entries.last_mut().into_iter().for_each(|entry| entry.add_result(sequence));
                self.add_message(message);
            }
            std::mem::take(&mut self.unseen_reads).into_iter().for_each(|(at, seen)| self.see(at, seen));
        }
    }
}

/// The images were checked before they were committed, so all of them decode.
fn images<'a>(encoded: impl IntoIterator<Item = &'a String>) -> Vec<Image> {
    encoded.into_iter().filter_map(|data| Image::from_base64(data).ok()).collect()
}
