//! Keeps a turn on the git branch where it began.

use sidekeep_permissions::can_switch_branch;
use sidekeep_protocol::facts::{Access, Decision, OnApproval, Reason, SessionEvent};

use super::Decider;
use crate::state::PendingCall;

impl Decider<'_> {
    /// Whether the turn may go on. If someone has switched the branch, it asks first.
    pub(super) fn check_branch(&mut self) -> bool {
        let Some(turn) = self.turn() else { return false };
        let (Some(from), Some(to)) = (&turn.branch, self.world.branch()) else { return true };
        if *from == to {
            return true;
        }
        // `allow` is consent to the agent's own calls, not to doing them on another branch.
        let access = Access::Branch { from: from.clone(), to };
        match self.progress.person() {
            _ if turn.on_approval == OnApproval::Deny => self.stop_turn(Reason::BranchChanged),
            Some(person) => drop(self.emit(self.question(person, None, access))),
            None => {
                // It goes on to its last step, in which it can change nothing.
                self.block(None, &access);
                return self.is_in_its_last_step();
            }
        }
        false
    }

    pub(super) fn answer_branch(&mut self, access: &Access, decision: Decision) {
        match access {
            _ if decision == Decision::Deny => self.stop_turn(Reason::BranchChanged),
            // If it was switched back there is nothing to record, and if on again the turn asks again.
            Access::Branch { to, .. } if self.world.branch().as_ref() == Some(to) => self.adopt_branch(),
            _ => {}
        }
    }

    /// A switch during a command is the agent's own if it was recorded, or else if the command can switch. An
    /// unrecorded script that does it out of sight makes the turn ask, which is the safe way to be wrong.
    pub(super) fn adopt_own_switch(&mut self, call: &PendingCall, wrote_head: bool) {
        let command = call.command();
        let switched = self.turn().is_some_and(|turn| turn.branch != self.world.branch());
        if switched && (wrote_head || command.is_some_and(can_switch_branch)) {
            self.adopt_branch();
        }
    }

    fn adopt_branch(&mut self) {
        self.emit(SessionEvent::BranchChanged { branch: self.world.branch() });
    }
}
