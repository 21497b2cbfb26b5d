//! A turn's model has stopped answering.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Fact, Record, Timestamp};

/// An attempt that seems to have taken longer was probably cut off by a sleep or a stop.
const LONGEST_ATTEMPT: Duration = Duration::from_mins(15);

/// It lasts from the first wait until the model answers, the turn gives up or a person chooses a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outage {
    pub model: String,
    /// What the last failure was.
    pub message: String,
    pub waits: u32,
    /// How many of the last failures in a row the server has not explained.
    pub unexplained: u32,
    /// It is set during a wait, and not during an attempt.
    pub retry_at: Option<Timestamp>,
    /// When the current wait or attempt began.
    since: Timestamp,
    /// The length of the waits and attempts before that.
    earlier: Duration,
}

impl Outage {
    /// The time for which the machine slept, or no service ran, beyond a wait's end does not count.
    pub fn length(&self, now: Timestamp) -> Duration {
        let longest = self.retry_at.map_or(LONGEST_ATTEMPT, |retry_at| retry_at.since(self.since));
        self.earlier.saturating_add(now.since(self.since).min(longest))
    }

    /// Gives the outage as it is after an event of its turn.
    pub fn after(before: Option<Self>, record: &Record) -> Option<Self> {
        let since = record.timestamp;
        let earlier = before.as_ref().map_or(Duration::ZERO, |outage| outage.length(since));
        match &record.fact {
            Fact::SessionEvent(SessionEvent::Delayed {
                model,
                message,
                attempt,
                retry_at,
                is_unexplained,
                ..
            }) => {
                let unexplained = before.map_or(0, |outage| outage.unexplained).saturating_add(1);
                Some(Self {
                    model: model.clone(),
                    message: message.clone(),
                    waits: *attempt,
                    unexplained: if *is_unexplained { unexplained } else { 0 },
                    retry_at: Some(*retry_at),
                    since,
                    earlier,
                })
            }
            Fact::SessionEvent(SessionEvent::Retrying) => {
                before.map(|outage| Self { retry_at: None, since, earlier, ..outage })
            }
            Fact::ModelReply(_)
            | Fact::Compacted(_)
            | Fact::SystemError(_)
            | Fact::SessionEvent(SessionEvent::ModelChosen { .. }) => None,
            _ => before,
        }
    }
}
