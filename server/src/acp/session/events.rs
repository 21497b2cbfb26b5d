//! What the editor hears of each thing that the service says. History and news take the same path.

use serde_json::value::RawValue;
use sidekeep_protocol::facts::{
    Answer, ApprovalRequested, ApprovalResolved, Ending, Origin, Outcome, Reason, SessionEvent, UserInput,
};
use sidekeep_protocol::notifications::{Delta, Notice, Notification, Stopping};
use sidekeep_protocol::{ErrorCode, Event, Fact, Record, Refusal};

use super::Session;
use crate::acp::schema::{CurrentModeUpdate, SessionUpdate, ToolCall, ToolCallUpdate, ToolCallUpdateFields};
use crate::acp::{calls, choices, prompt};
use crate::client::Arrival;
use crate::show::gist;

impl Session {
    /// `Err` if the session can be followed no longer.
    pub(super) async fn hear(&mut self, arrival: Arrival) -> Result<(), Refusal> {
        let (method, params) = match arrival {
            Arrival::Notification { method, params } => (method, params),
            Arrival::Lost(refusal) => return self.lose_service(refusal),
            Arrival::Answer { .. } => return Ok(()),
        };
        if let Some(event) = parse::<Event>(&method, &params) {
            if let Ok(record) = event.to_record() {
                self.take(record).await;
            }
            if self.replay.as_ref().is_some_and(|replay| replay.end.sequence <= event.sequence) {
                self.catch_up().await;
            }
        } else if let Some(delta) = parse::<Delta>(&method, &params) {
            self.transcript.stream(&delta.reply_id, delta.kind, &delta.text);
        } else if let Some(Notice { code, message, .. }) = parse(&method, &params) {
            self.warn(message.clone());
            if code == ErrorCode::JournalUnreadable || self.client.attached().next().is_none() {
                return Err(Refusal::new(code, message));
            }
        } else if method == Stopping::NAME {
            let message = "the service was stopped; a running turn goes on when it starts again";
            return self.lose_service(Refusal::new(ErrorCode::ServiceStopped, message));
        }
        Ok(())
    }

    /// The editor's next order starts it again, and the events then go on from where they stood.
    fn lose_service(&mut self, refusal: Refusal) -> Result<(), Refusal> {
        if self.replay.is_some() {
            return Err(refusal);
        }
        if !self.turns.give_up(&refusal, &self.peer) && refusal.code != ErrorCode::ServiceStopped {
            self.warn(refusal.message);
        }
        Ok(())
    }

    async fn take(&mut self, record: Record) {
        let is_news = self.replay.is_none();
        let is_answered = self.turns.take(&record, &self.peer);
        match record.fact {
            Fact::UserInput(input @ UserInput { origin: Origin::Person | Origin::Brief, .. }) => {
                let is_own = self.turns.sent(record.sequence);
                let blocks = if is_own { Vec::new() } else { prompt::blocks(input, &self.folder) };
                self.transcript.input(&record.id, blocks);
                if is_news {
                    self.look_at_title().await;
                }
            }
            Fact::ModelReply(reply) => self.transcript.replied(&reply.reply_id),
            Fact::ReplyCut(cut) => self.transcript.cut(&cut),
            Fact::AgentAction(action) => match action.text() {
                Some(text) => self.transcript.finish(text),
                None => {
                    let call = self.calls.begin(&record.id, &action, &self.folder);
                    call.into_iter().for_each(|call| self.transcript.update(SessionUpdate::ToolCall(call)));
                }
            },
            Fact::ApprovalRequested(asked) => self.asked(asked),
            Fact::ApprovalResolved(resolved) => self.resolved(&resolved),
            Fact::ToolStarted(started) => {
                let update = self.calls.start(&started, &self.folder);
                self.update_call(update);
            }
            Fact::ToolResult(result) => {
                let update = self.calls.end(&result);
                self.update_call(update);
            }
            Fact::NodeSpawned(node) => self.transcript.update(SessionUpdate::ToolCall(calls::spawned(&node))),
            Fact::NodeClosed(node) => self.update_call(Some(calls::closed(&node))),
            Fact::TodosChanged(todos) if is_news => self.transcript.plan(&todos.items),
            Fact::Compacted(compacted) => {
                self.transcript.remark(&format!("Compaction {}.", gist::compaction(&compacted)));
            }
            Fact::Reverted(reverted) => {
                self.transcript.remark(&format!("Reverted {}.", gist::reversal(&reverted)))
            }
            Fact::SystemError(error) if error.error_code == ErrorCode::ImagesRejected => {
                self.transcript.remark(&format!("The images have left the conversation: {}", error.message));
            }
            Fact::SessionEvent(event) if !is_answered => self.changed(event, is_news).await,
            _ => {}
        }
    }

    async fn changed(&mut self, event: SessionEvent, is_news: bool) {
        match event {
            SessionEvent::TurnEnded(Ending { outcome, reason, message: Some(message) })
                if outcome == Outcome::Failed || reason != Some(Reason::User) =>
            {
                self.transcript.remark(&format!("The turn ended early: {message}"));
            }
            SessionEvent::Paused { message, .. } => self.transcript.remark(&format!("Paused: {message}")),
            SessionEvent::ModeChosen { mode } if is_news => {
                let update = CurrentModeUpdate::new(choices::mode_id(mode));
                self.transcript.update(SessionUpdate::CurrentModeUpdate(update));
            }
            SessionEvent::Renamed { title } if is_news => self.retitle(title),
            SessionEvent::Resumed { .. } if is_news => self.restore_servers().await,
            _ => {}
        }
    }

    fn asked(&mut self, asked: ApprovalRequested) {
        let shown = self.calls.question(&asked, &self.folder);
        if asked.call_id.is_none() {
            let call = ToolCall::new(shown.tool_call_id.clone(), &asked.summary);
            self.transcript.update(SessionUpdate::ToolCall(call));
        }
        self.questions.add(&self.id, asked, shown);
    }

    fn resolved(&mut self, ApprovalResolved { approval_id, decision, .. }: &ApprovalResolved) {
        let Some(question) = self.questions.close(approval_id, &self.peer) else { return };
        let is_allowed = matches!(decision, Answer::Once | Answer::Always);
        self.update_call(match &question.call {
            Some(call) => self.calls.allow(call).filter(|_| is_allowed),
            None => {
                let fields = ToolCallUpdateFields::new().status(calls::ending(is_allowed));
                Some(ToolCallUpdate::new(approval_id.0.clone(), fields))
            }
        });
    }

    fn update_call(&mut self, update: Option<ToolCallUpdate>) {
        if let Some(update) = update {
            self.transcript.update(SessionUpdate::ToolCallUpdate(update));
        }
    }
}

fn parse<N: Notification>(method: &str, params: &RawValue) -> Option<N> {
    (method == N::NAME).then(|| serde_json::from_str(params.get()).ok())?
}
