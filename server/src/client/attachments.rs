//! How far each attached session has been delivered, so that nothing is delivered twice.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sidekeep_protocol::link::Reattach;
use sidekeep_protocol::methods::Attach;
use sidekeep_protocol::notifications::{Delta, DeltaKind, Items, Notice, Notification};
use sidekeep_protocol::{Draft, ErrorCode, Event, ReplyId, Sequence, SessionId, rpc};

/// The request of a front, which draws a session's items and not its events.
pub fn attach_with_items(session_id: SessionId, after_sequence: Option<Sequence>) -> Attach {
    Attach { session_id, after_sequence, transcript: Some(true) }
}

#[derive(Default)]
pub struct Attachments(BTreeMap<SessionId, Attachment>);

struct Attachment {
    cursor: Sequence,
    /// The session's last event when it was attached.
    head: Sequence,
    reply: Option<Reply>,
    /// How far items have been delivered, if the client asked for them.
    items: Option<Sequence>,
}

/// The bytes delivered of the reply that is arriving.
struct Reply {
    id: ReplyId,
    text: usize,
    reasoning: usize,
}

/// These types read no more of a message than they need, since the service may be of a later release.
#[derive(Deserialize)]
struct Attached {
    sequence: Sequence,
    state: State,
}

#[derive(Deserialize)]
struct State {
    draft: Option<Draft>,
}

#[derive(Deserialize)]
struct Place {
    session_id: SessionId,
    sequence: Sequence,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    session_id: SessionId,
    sequence: Sequence,
    items: Vec<Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Attachments {
    pub fn begin(&mut self, request: Attach, result: &RawValue) {
        let Ok(Attached { sequence: head, state }) = serde_json::from_str(result.get()) else { return };
        let reply = state.draft.map(|draft| Reply {
            id: draft.reply_id,
            text: draft.text.len(),
            reasoning: draft.reasoning.len(),
        });
        let cursor = request.after_sequence.unwrap_or(head);
        let items = (request.transcript == Some(true)).then_some(cursor);
        self.0.insert(request.session_id, Attachment { cursor, head, reply, items });
    }

    pub fn end(&mut self, session: &SessionId) {
        self.0.remove(session);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_behind(&self) -> bool {
        self.0.values().any(|attachment| attachment.cursor < attachment.head)
    }

    pub fn sessions(&self) -> impl Iterator<Item = &SessionId> {
        self.0.keys()
    }

    /// The requests that take up each attachment where it stands.
    pub fn reattachments(&self) -> impl Iterator<Item = Reattach> {
        self.0.iter().map(|(session, attachment)| Reattach {
            session_id: session.clone(),
            after_sequence: attachment.cursor,
            transcript: attachment.items.is_some(),
        })
    }

    /// The part of a notification that has not been delivered before.
    pub fn news(&mut self, method: &str, params: Box<RawValue>) -> Option<Box<RawValue>> {
        if method == Event::NAME
            && let Ok(event) = serde_json::from_str::<Place>(params.get())
            && let Some(attachment) = self.0.get_mut(&event.session_id)
        {
            let is_new = event.sequence > attachment.cursor;
            attachment.cursor = attachment.cursor.max(event.sequence);
            return is_new.then_some(params);
        }
        if method == Items::NAME
            && let Ok(mut batch) = serde_json::from_str::<Batch>(params.get())
            && let Some(attachment) = self.0.get_mut(&batch.session_id)
            && let Some(delivered) = attachment.items
        {
            attachment.items = Some(delivered.max(batch.sequence));
            // Items come before their events, so a crash between the two makes the next service repeat some.
            if delivered <= attachment.cursor {
                return Some(params);
            }
            batch.items.retain(|item| item["revision"].as_u64() > Some(delivered.0));
            return (batch.sequence > delivered).then(|| rpc::to_raw(&batch));
        }
        if method == Notice::NAME
            && let Ok(notice) = serde_json::from_str::<Notice>(params.get())
            && notice.code == ErrorCode::SessionNotFound
        {
            self.end(&notice.session_id);
        }
        if method == Delta::NAME
            && let Ok(delta) = serde_json::from_str::<Delta>(params.get())
            && let Some(attachment) = self.0.get_mut(&delta.session_id)
        {
            let repeated = attachment.take(&delta);
            if repeated == 0 {
                return Some(params);
            }
            let text = delta.text.get(repeated..).filter(|rest| !rest.is_empty())?.to_owned();
            return Some(rpc::to_raw(&Delta { offset: delta.offset + repeated, text, ..delta }));
        }
        Some(params)
    }
}

impl Attachment {
    /// Counts `delta` as delivered, and returns how far past its start delivery had already come.
    fn take(&mut self, delta: &Delta) -> usize {
        self.reply.take_if(|reply| reply.id != delta.reply_id);
        let reply =
            self.reply.get_or_insert_with(|| Reply { id: delta.reply_id.clone(), text: 0, reasoning: 0 });
        let delivered = match delta.kind {
            DeltaKind::Text => &mut reply.text,
            DeltaKind::Reasoning => &mut reply.reasoning,
        };
        let repeated = delivered.saturating_sub(delta.offset);
        *delivered = (*delivered).max(delta.offset + delta.text.len());
        repeated
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn attached(after: Option<u64>, draft: Value) -> Attachments {
        let mut attachments = Attachments::default();
        let request = attach_with_items("s".into(), after.map(Sequence));
        attachments.begin(request, &rpc::to_raw(&json!({"sequence": 3, "state": {"draft": draft}})));
        attachments
    }

    fn delta(
        to: &mut Attachments,
        reply: &str,
        kind: &str,
        offset: usize,
        text: &str,
    ) -> Option<(usize, String)> {
        let params =
            json!({"sessionId": "s", "replyId": reply, "offset": offset, "kind": kind, "text": text});
        let news: Delta = serde_json::from_str(to.news(Delta::NAME, rpc::to_raw(&params))?.get()).unwrap();
        Some((news.offset, news.text))
    }

    #[test]
    fn an_event_passes_once() {
        let mut attachments = attached(Some(1), Value::Null);
        assert!(attachments.are_behind());
        let passed: Vec<_> = [1, 2, 3, 2, 3, 4]
            .into_iter()
            .filter(|sequence| {
                let event = rpc::to_raw(&json!({"session_id": "s", "sequence": sequence}));
                attachments.news(Event::NAME, event).is_some()
            })
            .collect();
        assert_eq!(passed, [2, 3, 4]);
        assert!(!attachments.are_behind());
    }

    #[test]
    fn a_reply_that_is_sent_again_is_trimmed_to_what_is_new() {
        let to = &mut attached(None, json!({"replyId": "r", "text": "né", "reasoning": ""}));
        assert_eq!(delta(to, "r", "text", 3, "e "), Some((3, "e ".into())));
        assert_eq!(delta(to, "r", "text", 0, "né"), None);
        assert_eq!(delta(to, "r", "text", 0, "née "), None);
        assert_eq!(delta(to, "r", "text", 0, "née à"), Some((5, "à".into())));
        assert_eq!(delta(to, "r", "reasoning", 0, "hm"), Some((0, "hm".into())));
        assert_eq!(delta(to, "retry", "text", 0, "né"), Some((0, "né".into())));
    }
}
