//! The large fold: what the model has been told.

use std::collections::{BTreeMap, BTreeSet};

use sidekeep_domain::{Call, Message};
use sidekeep_protocol::facts::{AgentAction, CutReason, Opaque, SessionEvent, ToolResult, ToolStatus};
use sidekeep_protocol::{CallId, Digest, EventId, Fact, Record, TurnId};

use crate::context;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Conversation {
    messages: Vec<Message>,
    /// The provider of the current epoch.
    provider: String,
    undelivered: Vec<Undelivered>,
    /// A reply's opaque fields, until its first action. A reply with no action leaves no message.
    reply: Option<Opaque>,
    /// Results wait here until all are in, so that they follow their calls in the calls' order.
    results: Vec<(CallId, Option<Message>)>,
    call_ids: BTreeSet<CallId>,
    files_seen: BTreeMap<String, Digest>,
}

#[derive(Clone, Debug, PartialEq)]
struct Undelivered {
    event: EventId,
    turn: Option<TurnId>,
    /// It came to an idle session, and enters when its turn starts.
    direct: bool,
    text: String,
}

impl Conversation {
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn has_call(&self, id: &CallId) -> bool {
        self.call_ids.contains(id)
    }

    /// The version of a file that the model last saw.
    pub fn seen(&self, path: &str) -> Option<&Digest> {
        self.files_seen.get(path)
    }

    pub fn apply(&mut self, record: &Record) {
        match &record.fact {
            Fact::UserInput(input) => self.undelivered.push(Undelivered {
                event: record.id.clone(),
                turn: record.turn.clone(),
                direct: input.delivery.is_none(),
                text: input.content.clone(),
            }),
            Fact::SessionEvent(SessionEvent::TurnStarted { .. }) => self.deliver(|input| input.direct),
            Fact::InputDelivered(delivered) => self.deliver(|input| input.event == delivered.input_event_id),
            Fact::SessionEvent(SessionEvent::TurnEnded { .. }) => {
                self.undelivered.retain(|input| input.turn != record.turn);
            }
            Fact::ContextEpoch(epoch) => self.provider = context::split_model(&epoch.model).0.to_owned(),
            Fact::InstructionsChanged(changed) => {
                self.messages.push(Message::User { text: context::changed_instructions(&changed.content) });
            }
            Fact::ModelReply(reply) => self.reply = Some(reply.opaque.clone()),
            Fact::AgentAction(action) => self.add_action(action),
            // The user has read this text, and their next message may refer to it.
            Fact::ReplyCut(cut) if cut.reason == CutReason::Interrupted => {
                self.begin_reply(format!("{}\n[Interrupted here.]", cut.text), Opaque::new());
            }
            Fact::ToolResult(result) => self.add_result(result),
            _ => {}
        }
    }

    fn deliver(&mut self, wanted: impl Fn(&Undelivered) -> bool) {
        let inputs = self.undelivered.extract_if(.., |input| wanted(input));
        self.messages.extend(inputs.map(|input| Message::User { text: input.text }));
    }

    fn begin_reply(&mut self, text: String, opaque: Opaque) {
        let provider = self.provider.clone();
        self.messages.push(Message::Assistant { text, calls: Vec::new(), provider, opaque });
    }

    fn add_action(&mut self, action: &AgentAction) {
        if let Some(opaque) = self.reply.take() {
            self.begin_reply(action.text().unwrap_or_default().to_owned(), opaque);
        }
        if let (Some(id), Some(Message::Assistant { calls, .. })) =
            (&action.call_id, self.messages.last_mut())
        {
            calls.push(Call {
                id: id.clone(),
                name: action.action_type.clone(),
                params: action.params.clone(),
                opaque: action.opaque.clone(),
            });
            self.results.push((id.clone(), None));
            self.call_ids.insert(id.clone());
        }
    }

    fn add_result(&mut self, result: &ToolResult) {
        if let Some(seen) = &result.seen {
            self.files_seen.insert(seen.path.clone(), seen.hash.clone());
        }
        if let Some((id, slot)) = self.results.iter_mut().find(|(id, _)| *id == result.call_id) {
            let failed = result.status != ToolStatus::Ok;
            *slot = Some(Message::Tool { call_id: id.clone(), text: context::result_text(result), failed });
        }
        if self.results.iter().all(|(_, slot)| slot.is_some()) {
            self.messages.extend(self.results.drain(..).filter_map(|(_, slot)| slot));
        }
    }
}
