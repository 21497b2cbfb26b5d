//! Runs the person's check when the model says that it is done.
//!
//! The check is one more call of the model's last reply. So it goes through the usual permissions, sandbox, undo and
//! recovery, it comes after every change of the turn, and the model reads a failure as it reads any result.

use std::sync::Arc;

use serde_json::json;
use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::{AgentAction, Ending, Mode, Opaque, Outcome, Reason, SystemError};
use sidekeep_protocol::{CallId, ErrorCode, EventId, Refusal, limits};

use super::Decider;
use crate::state::check::{CheckRun, Verdict};

/// The turn fails when its check has failed this often.
const MOST_FAILURES: u32 = 5;
const CHECK_SECONDS: u32 = 3600;

const FAILURE_NOTE: &str = "This is the user's own check, which runs whenever you say that you are done, and has to \
    pass. Mend the cause, and do not weaken the check";

impl Decider<'_> {
    /// `answer` is the event with which `reply` said that the model is done. Plan mode changes nothing, so it skips
    /// the session's check. One that the prompt itself named is never skipped.
    pub(super) fn succeed_or_verify(&mut self, reply: &EventId, answer: &EventId) {
        let own = self.turn().and_then(|turn| turn.check.command.clone());
        let Some(command) = own.or(self.progress.verify.clone().filter(|_| self.progress.mode != Mode::Plan))
        else {
            return self.end_turn(answer, Ending::SUCCESS);
        };
        let action = AgentAction {
            call_id: Some(self.call_id("")),
            action_type: "shell".to_owned(),
            params: Arc::new(json!({ "command": command, "timeout_seconds": CHECK_SECONDS })),
            malformed: None,
            is_check: true,
            opaque: Opaque::new(),
        };
        self.emit_from(reply, action);
    }

    /// The model did not make this call, so a failure says what it is.
    pub(super) fn explain_if_check(&self, call: &CallId, outcome: &mut ToolOutcome) {
        let is_check = self.turn().is_some_and(|turn| turn.check.is_run_by(call));
        if is_check && Verdict::of(outcome.status, outcome.exit_code) == Verdict::Failed {
            let cause = outcome.error.take().map(|error| format!("{error}. ")).unwrap_or_default();
            outcome.error = Some(format!("{cause}{FAILURE_NOTE}"));
        }
    }

    /// Ends the turn if its check has decided it, and says whether it did. What a person has said meanwhile goes to
    /// the model first, and the check runs again afterwards.
    pub(super) fn end_if_checked(&mut self) -> bool {
        let Some(turn) = self.turn().filter(|turn| turn.steers.is_empty()) else { return false };
        let message = match turn.check.run.clone() {
            Some(CheckRun { verdict: Some(Verdict::Passed), answer, .. }) => {
                self.end_turn(&answer, Ending { reason: Some(Reason::Verified), ..Ending::SUCCESS });
                return true;
            }
            Some(CheckRun { verdict: Some(Verdict::Denied), .. }) => {
                "the check was not allowed to run, so the work is not verified".to_owned()
            }
            Some(CheckRun { verdict: Some(Verdict::Failed), .. }) if turn.check.failures >= MOST_FAILURES => {
                format!("the check failed {MOST_FAILURES} times, so the work is not verified")
            }
            _ => return false,
        };
        let error = self.emit(SystemError { error_code: ErrorCode::VerifyFailed, message: message.clone() });
        let ending =
            Ending { outcome: Outcome::Failed, reason: Some(Reason::Unverified), message: Some(message) };
        self.end_turn(&error, ending);
        true
    }
}

/// An empty command would pass, and call any work verified.
pub(super) fn check_command(field: &str, command: &str) -> Result<(), Refusal> {
    if command.trim().is_empty() {
        return Err(Refusal::new(ErrorCode::InvalidParams, "the command to verify with is empty")
            .with("field", field));
    }
    Refusal::check_size(field, command, limits::PIN)
}
