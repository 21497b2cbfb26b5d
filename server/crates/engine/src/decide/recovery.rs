//! A turn meets the end of its service, and the start of the next.

use std::time::Duration;

use sidekeep_protocol::facts::{CutReason, FilesChanged, Reason, SessionEvent};

use super::Decider;
use super::mail::Letter;
use crate::Session;
use crate::state::Hold;

/// A turn may be what brings the service down, so this many crashes pause it.
const CRASHES_THAT_PAUSE: u32 = 3;

impl Decider<'_> {
    pub(super) fn suspend(&mut self) {
        if self.turn().is_some_and(|turn| turn.hold.is_none() && !turn.is_at_rest()) {
            self.cut_draft(CutReason::Restart);
            self.emit(SessionEvent::Suspended);
        }
    }

    pub(super) fn recover(&mut self) {
        if let Some(Hold::Closing { source, ending }) = self.turn().and_then(|turn| turn.hold.clone()) {
            let incomplete = Some("Sidekeep was upgraded before it had compared the workspace".to_owned());
            self.emit_from(&source, FilesChanged { files: Vec::new(), incomplete });
            self.emit_from(&source, SessionEvent::TurnEnded(ending));
            return self.advance();
        }
        let Some(turn) = self.turn().filter(|turn| !turn.is_at_rest()) else { return };
        // A turn that waits for its model is meant to stand still.
        let absence = match turn.outage {
            Some(_) => Duration::ZERO,
            None => self.world.now.since(self.progress.updated_at),
        };
        let (reason, crashes) = match turn.hold {
            None => (Reason::Crash, turn.crashes + u32::from(!turn.is_delayed())),
            Some(Hold::Suspended) => (Reason::Restart, 0),
            Some(Hold::Paused { .. } | Hold::Interrupting { .. } | Hold::Closing { .. }) => return,
        };
        self.cut_draft(CutReason::Restart);
        if self.is_overdue() {
            self.expire();
        } else if self.root_is_paused() {
            self.suspend();
        } else if let Some((reason, message)) = self.reason_to_pause(crashes, absence) {
            self.pause(reason, message);
        } else {
            self.emit(SessionEvent::Resumed { reason });
            self.advance();
        }
    }

    pub(super) fn root_is_paused(&self) -> bool {
        self.world.root.is_some_and(Session::is_paused)
    }

    /// Only a root waits for a person. A child is held, and goes on when its root does.
    pub(super) fn pause(&mut self, reason: Reason, message: String) {
        if self.progress.person().is_some() {
            self.emit(SessionEvent::Paused { reason, message });
            return;
        }
        if self.turn().is_some_and(|turn| turn.hold.is_none()) {
            self.emit(SessionEvent::Suspended);
        }
        self.tell_root(Letter::Pause { reason, message: format!("in subsession {}, {message}", self.id) });
    }

    /// Why the turn should wait for a person.
    fn reason_to_pause(&self, crashes: u32, absence: Duration) -> Option<(Reason, String)> {
        if crashes >= CRASHES_THAT_PAUSE {
            return Some((
                Reason::RepeatedCrashes,
                format!("the service crashed {crashes} times in this turn"),
            ));
        }
        let limit = self.world.consult("resume_within", |world| world.settings.service.resume_within);
        if absence > limit {
            let limit = humantime::format_duration(limit);
            let message = format!("the turn stood still for more than {limit} (service.resume_within)");
            return Some((Reason::LongAbsence, message));
        }
        self.turn_model().err().map(|refusal| (Reason::NoModel, refusal.message))
    }
}
