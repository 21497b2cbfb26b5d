//! The commands that should be running in the background. The service stops any other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{BackgroundCommand, EventId, Fact, Record, Sequence, limits};

use crate::Session;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Background(Arc<Vec<BackgroundCommand>>);

/// The id of the background command that the call at this sequence starts.
pub fn background_id(call: Sequence) -> String {
    format!("b{call}")
}

impl Background {
    pub fn running(&self) -> &[BackgroundCommand] {
        &self.0
    }

    pub fn apply(&mut self, fact: &Fact) {
        use SessionEvent::{Archived, BackgroundEnded, BackgroundStarted, Closed, Forked, Imported};
        match fact {
            Fact::SessionEvent(BackgroundStarted { id, command }) => {
                Arc::make_mut(&mut self.0)
                    .push(BackgroundCommand { id: id.clone(), command: command.clone() });
            }
            Fact::SessionEvent(BackgroundEnded { id, .. }) => {
                Arc::make_mut(&mut self.0).retain(|command| command.id != *id);
            }
            // A copy has the events, but not the processes.
            Fact::SessionEvent(Archived | Closed { .. } | Forked { .. } | Imported) => {
                self.0 = Arc::default()
            }
            _ => {}
        }
    }
}

/// The latest commands whose end the model has not been told of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EndedCommands(Vec<EndedCommand>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EndedCommand {
    /// The notice names this as its source.
    pub event: EventId,
    pub id: String,
    pub message: String,
}

impl EndedCommands {
    pub fn unannounced(&self) -> &[EndedCommand] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_source_of(&self, record: &Record) -> bool {
        self.0.iter().any(|ended| record.source.as_ref() == Some(&ended.event))
    }

    pub fn apply(&mut self, record: &Record) {
        match &record.fact {
            Fact::SessionEvent(SessionEvent::BackgroundEnded { id, message }) => {
                if self.0.len() >= limits::BACKGROUND_COMMANDS {
                    self.0.remove(0);
                }
                self.0.push(EndedCommand {
                    event: record.id.clone(),
                    id: id.clone(),
                    message: message.clone(),
                });
            }
            Fact::SessionEvent(SessionEvent::Forked { .. } | SessionEvent::Imported) => self.0.clear(),
            Fact::UserInput(_) => self.0.retain(|ended| record.source.as_ref() != Some(&ended.event)),
            _ => {}
        }
    }
}

impl Session {
    pub fn background(&self) -> &[BackgroundCommand] {
        self.progress.background.running()
    }

    pub fn runs_in_background(&self, id: &str) -> bool {
        self.background().iter().any(|command| command.id == id)
    }
}
