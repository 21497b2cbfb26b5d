//! The person's check of a turn: a command that must pass before the turn can succeed.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{ToolResult, ToolStatus};
use sidekeep_protocol::{CallId, EventId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Check {
    /// The command that the turn's prompt named. Without one, the session's holds.
    pub command: Option<String>,
    /// The run that followed the model's last reply.
    pub run: Option<CheckRun>,
    pub failures: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckRun {
    pub call: CallId,
    /// The event with which the model said that it was done.
    pub answer: EventId,
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Verdict {
    Passed,
    Failed,
    /// The rules or a person did not let it run.
    Denied,
}

impl Verdict {
    pub fn of(status: ToolStatus, exit_code: Option<i32>) -> Self {
        match (status, exit_code) {
            (ToolStatus::Ok, Some(0)) => Self::Passed,
            (ToolStatus::Denied, _) => Self::Denied,
            _ => Self::Failed,
        }
    }
}

impl Check {
    pub fn is_run_by(&self, call: &CallId) -> bool {
        self.run.as_ref().is_some_and(|run| run.call == *call)
    }

    /// Returns the verdict, if this is the check's result.
    pub fn take_result(&mut self, result: &ToolResult) -> Option<Verdict> {
        let run = self.run.as_mut().filter(|run| run.call == result.call_id)?;
        run.verdict = Some(Verdict::of(result.status, result.exit_code));
        self.failures += u32::from(run.verdict == Some(Verdict::Failed));
        run.verdict
    }
}
