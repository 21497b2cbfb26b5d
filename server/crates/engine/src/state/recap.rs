//! The answer that Session Assist may speak of, and what it has said.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{AssistGenerated, Outcome, SessionEvent};
use sidekeep_protocol::{Assist, EventId, Fact, Record, SessionId, Timestamp};

use super::Turn;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recap {
    /// A whole, successful answer with text, while it is the session's last content.
    pub answer: Option<EventId>,
    /// What was generated for `answer`, and when.
    generated: Option<(Timestamp, AssistGenerated)>,
    /// The recap as it stood before the open turn. A compaction says nothing new, so its end brings that back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    before_turn: Option<Box<Self>>,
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
            Fact::SessionEvent(SessionEvent::TurnStarted { .. }) => {
                let before = Self { before_turn: None, ..std::mem::take(self) };
                self.before_turn = before.answer.is_some().then(|| Box::new(before));
            }
            Fact::Reverted(_) => *self = Self::default(),
            Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => {
                let Some(turn) = turn.filter(|turn| record.turn.as_ref() == Some(&turn.id)) else { return };
                let before = self.before_turn.take();
                if turn.is_compaction {
                    *self = *before.unwrap_or_default();
                } else if ending.outcome == Outcome::Succeeded && turn.is_answered {
                    self.answer.clone_from(&record.source);
                }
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
