//! Makes room in the model's window.

use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::{CompactionRequested, Ending, Usage};
use sidekeep_protocol::methods::Accepted;

use super::Decider;
use crate::compaction::{Plan, Pressure};

/// The most compactions that answer one request's overflow.
const ATTEMPTS: usize = 3;

/// A conversation of fewer tokens than this fits any window.
const NEVER_TOO_LONG: u64 = 1000;

impl Decider<'_> {
    pub(super) fn request_compaction(&mut self) -> Result<Accepted, Refusal> {
        self.progress.check_root("compacted on request")?;
        self.check_room()?;
        self.accept(CompactionRequested {}.into(), None, false)
    }

    pub(super) fn compacted(&mut self, summary: &str, usage: Option<Usage>) {
        let Some(plan) = Pressure::plan(&self.progress, self.conversation) else { return };
        let event = self.emit(plan.into_event(summary, usage));
        if self.turn().is_some_and(|turn| turn.is_compaction) {
            self.end_turn(&event, Ending::SUCCESS);
        }
        self.advance();
    }

    /// Whether a compaction may cure a request that is too long.
    pub(super) fn can_make_room(&self) -> bool {
        self.turn().is_some_and(|turn| turn.overflows < ATTEMPTS)
            && Plan::new(self.conversation, Pressure::utmost(&self.progress)).gain() > 0
    }

    /// Whether size is worth suspecting where nobody has named it.
    pub(super) fn may_be_too_long(&self) -> bool {
        self.conversation.estimated_tokens() >= NEVER_TOO_LONG && self.can_make_room()
    }
}
