//! The answer that Session Assist may speak of, and what it has said.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{AssistGenerated, Outcome, SessionEvent};
use sidekeep_protocol::{Assist, EventId, Fact, Record, SessionId, Timestamp};

use super::Turn;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recap {
    /// A whole, successful answer with text, while it is the session's last content.
    pub answer: Option<EventId>,
    /// For `answer`.
    generated: Option<(Timestamp, AssistGenerated)>,
}

impl Recap {
    pub fn view(&self, id: &SessionId) -> Option<Assist> {
        let (generated_at, AssistGenerated { for_message_id, recap, suggestion, .. }) =
            self.generated.clone()?;
        let (recap, suggestion) = (recap.unwrap_or_default(), suggestion.unwrap_or_default());
        Some(Assist { session_id: id.clone(), recap, suggestion, for_message_id, generated_at })
    }

    /// `turn` is the open one, from before the event.
    pub fn apply(&mut self, record: &Record, turn: Option<&Turn>) {
        match &record.fact {
            Fact::SessionEvent(SessionEvent::TurnStarted { .. }) | Fact::Reverted(_) => {
                *self = Self::default()
            }
            Fact::SessionEvent(SessionEvent::TurnEnded(ending)) if ending.outcome == Outcome::Succeeded => {
                self.answer = record.source.clone().filter(|_| turn.is_some_and(|turn| turn.is_answered));
            }
            Fact::AssistGenerated(generated) if self.answer.as_ref() == Some(&generated.for_message_id) => {
                self.generated = Some((record.timestamp, generated.clone()));
            }
            Fact::SuggestionDismissed(_) => {
                self.generated.iter_mut().for_each(|(_, said)| said.suggestion = None)
            }
            _ => {}
        }
    }
}
