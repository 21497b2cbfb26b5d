//! Makes room in the model's window.

use sidekeep_protocol::facts::{CompactionRequested, Ending, SystemError, Usage};
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::{ErrorCode, Refusal};

use super::Decider;
use crate::compaction::{Plan, Pressure};

/// Compactions in answer to one request's overflow.
const ATTEMPTS: usize = 3;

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

    /// Whether a compaction may cure this error.
    pub(super) fn can_make_room(&self, error: &SystemError) -> bool {
        error.error_code == ErrorCode::ContextOverflow
            && self.turn().is_some_and(|turn| turn.overflows < ATTEMPTS)
            && Plan::new(self.conversation, Pressure::utmost(&self.progress)).gain() > 0
    }
}
