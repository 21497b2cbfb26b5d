//! What must be committed though no client waits for it, and what happens when it cannot be.

use std::time::{Duration, Instant};

use sidekeep_engine::Input;
use sidekeep_protocol::notifications::Notice;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};
use tracing::{error, info};

use super::Writer;
use super::commit::now;
use super::live::Stall;
use crate::buffers::{Loss, Scene};

/// Between attempts at a journal that cannot be written.
const RETRY: Duration = Duration::from_secs(1);

impl Writer {
    /// Commits what no client waits to hear of: a recovery, a deadline, the results of work. If the
    /// journal refuses, all of it is kept and tried again.
    pub(super) fn commit_pending(&mut self, id: &SessionId) {
        let committed = self.try_pending(id);
        let Some(live) = self.sessions.get_mut(id) else { return };
        let was_stalled = live.stall.take().is_some();
        let Err(Refusal { code, mut message, .. }) = committed else {
            if was_stalled {
                info!(session = %id, "the journal can be written again");
            }
            return;
        };
        if code == ErrorCode::JournalWriteFailed {
            message += ". Nothing is lost: the turn goes on once that is mended";
        }
        let notice = Notice { session_id: id.clone(), code, message: message.clone() };
        live.stall = Some(Stall { notice, retry_at: Instant::now() + RETRY });
        if !was_stalled {
            error!(session = %id, "{message}");
            self.tell_audience(id, code, &message);
        }
    }

    pub(super) fn try_pending(&mut self, id: &SessionId) -> Result<(), Refusal> {
        if self.live(id)?.needs_recovery {
            self.decide(id, &Input::Recover, None)?;
            self.live(id)?.needs_recovery = false;
        }
        while let Some((number, result)) = self.live(id)?.take_result() {
            let is_of_a_call = matches!(result, Input::Finished { .. });
            let loss = is_of_a_call
                .then(|| self.workers.buffers.loss(Scene { session: id, root: &self.root }))
                .flatten();
            let noted = loss.as_ref().map(|loss| loss.added_to(&result));
            let committed = self.decide(id, noted.as_ref().unwrap_or(&result), None);
            let live = self.live(id)?;
            if let Err(refusal) = committed {
                live.keep_result(number, result);
                return Err(refusal);
            }
            live.retire(number);
            loss.into_iter().for_each(Loss::mark_told);
        }
        if self.live(id)?.session.deadline().is_some_and(|deadline| deadline <= now()) {
            self.decide(id, &Input::Deadline, None)?;
        }
        Ok(())
    }
}
