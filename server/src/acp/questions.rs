//! Approvals, as permission requests. Any client may answer one, and the first answer holds.

use serde_json::Value;
use sidekeep_protocol::facts::{ApprovalRequested, Decision};
use sidekeep_protocol::{ApprovalId, CallId, SessionId};

use super::peer::Peer;
use super::schema::{
    PermissionOption, PermissionOptionKind as Kind, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, ToolCallUpdate,
};
use crate::show::safe;

const OPTIONS: [(Decision, &str, &str, Kind); 3] = [
    (Decision::Once, "once", "Allow", Kind::AllowOnce),
    (Decision::Always, "always", "Always allow", Kind::AllowAlways),
    (Decision::Deny, "deny", "Deny", Kind::RejectOnce),
];

/// Those that nobody has answered.
#[derive(Default)]
pub struct Questions(Vec<Question>);

pub struct Question {
    approval: ApprovalId,
    /// Absent for a question about the turn as a whole.
    pub call: Option<CallId>,
    request: RequestPermissionRequest,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Unasked,
    Asked(i64),
    /// The editor has had its say, which may have been none.
    Returned,
}

pub enum Reply {
    Decided(ApprovalId, Decision),
    /// Not a denial: editors also say this as they close, and the question is then left for later.
    Cancelled,
    Unusable,
}

impl Questions {
    pub fn add(&mut self, session: &SessionId, asked: ApprovalRequested, shown: ToolCallUpdate) {
        let options = OPTIONS.map(|(decision, id, name, kind)| match decision {
            Decision::Always if !asked.rules.is_empty() => {
                PermissionOption::new(id, format!("{name} {}", safe::reveal(&asked.rules.join(", "))), kind)
            }
            _ => PermissionOption::new(id, name, kind),
        });
        let request = RequestPermissionRequest::new(session.0.clone(), shown, options.into());
        self.0.push(Question {
            approval: asked.approval_id,
            call: asked.call_id,
            request,
            stage: Stage::Unasked,
        });
    }

    pub fn ask(&mut self, peer: &Peer) {
        for question in self.0.iter_mut().filter(|question| question.stage == Stage::Unasked) {
            question.stage = Stage::Asked(peer.ask(&question.request));
        }
    }

    /// Those that came back and are still open will be asked again.
    pub fn renew(&mut self) {
        for question in self.0.iter_mut().filter(|question| question.stage == Stage::Returned) {
            question.stage = Stage::Unasked;
        }
    }

    /// `None` if another client was first.
    pub fn take_reply(&mut self, request: i64, result: Value) -> Option<Reply> {
        let question = self.0.iter_mut().find(|question| question.stage == Stage::Asked(request))?;
        question.stage = Stage::Returned;
        let outcome =
            serde_json::from_value(result).map(|response: RequestPermissionResponse| response.outcome);
        Some(match outcome {
            Ok(RequestPermissionOutcome::Selected(selected)) => OPTIONS
                .iter()
                .find(|(_, id, ..)| *id == &*selected.option_id.0)
                .map_or(Reply::Unusable, |(decision, ..)| {
                    Reply::Decided(question.approval.clone(), *decision)
                }),
            Ok(RequestPermissionOutcome::Cancelled) => Reply::Cancelled,
            _ => Reply::Unusable,
        })
    }

    pub fn close(&mut self, approval: &ApprovalId, peer: &Peer) -> Option<Question> {
        let question = self.0.extract_if(.., |question| question.approval == *approval).next();
        question.inspect(|question| question.withdraw(peer))
    }

    pub fn close_all(&mut self, peer: &Peer) {
        self.0.drain(..).for_each(|question| question.withdraw(peer));
    }
}

impl Question {
    fn withdraw(&self, peer: &Peer) {
        if let Stage::Asked(request) = self.stage {
            peer.withdraw(request);
        }
    }
}
