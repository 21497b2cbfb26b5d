//! The commands that should be running in the background. The service stops any other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{BackgroundCommand, Fact, Sequence};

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

impl Session {
    pub fn background(&self) -> &[BackgroundCommand] {
        self.progress.background.running()
    }

    pub fn runs_in_background(&self, id: &str) -> bool {
        self.background().iter().any(|command| command.id == id)
    }
}
