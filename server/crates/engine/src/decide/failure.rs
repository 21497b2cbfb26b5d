//! A request gets no reply. The turn waits, repairs the request, makes room, or ends.

use sidekeep_domain::{FailureKind, ModelFailure};
use sidekeep_protocol::facts::{CutReason, SystemError};

use super::Decider;

impl Decider<'_> {
    pub(super) fn model_failed(&mut self, failure: &ModelFailure) {
        self.cut_reply(CutReason::Failed, failure.usage, failure.bytes_written);
        match failure.kind {
            // A person has chosen another model since the request was sent, so that one is asked.
            _ if self.has_another_model() => {}
            FailureKind::Passing | FailureKind::Unreachable => self.wait_or_fail(failure),
            FailureKind::Unexplained => {
                if !self.repair(failure) {
                    self.wait_or_fail(failure);
                }
            }
            FailureKind::Refused | FailureKind::RefusedForGood => {
                if !self.repair(failure) {
                    self.fail_with(failure.to_error(""));
                }
            }
            FailureKind::TooLong => {
                self.learn_from_overflow();
                // A compaction keeps the images of the current prompt, which may be what is too large.
                if self.can_make_room() || !self.repair(failure) {
                    self.make_room_or_fail(failure.to_error(""));
                }
            }
            FailureKind::Final => self.fail_with(failure.to_error("")),
        }
        self.advance();
    }

    fn has_another_model(&self) -> bool {
        let asked = self.progress.epoch.as_ref().map(|(_, epoch)| &epoch.model);
        asked.is_some_and(|asked| self.turn_model().is_ok_and(|model| model.full_name != *asked))
    }

    /// The error of an overflow makes the turn compact before its next request.
    pub(super) fn make_room_or_fail(&mut self, overflow: SystemError) {
        if self.can_make_room() {
            self.emit(overflow);
        } else {
            self.fail_with(overflow);
        }
    }

    pub(super) fn fail_with(&mut self, error: SystemError) {
        self.fail(error.error_code, error.message);
    }
}
