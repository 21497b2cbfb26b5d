//! The question that a turn has open.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_domain::{call_question, permission_question};
use sidekeep_protocol::facts::{ApprovalRequested, QuestionAsked};
use sidekeep_protocol::{CallId, EventId, Question, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenQuestion {
    /// The event that asked it, which is the source of the answer.
    pub event: EventId,
    pub asked: Asked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Asked {
    Permission(Arc<ApprovalRequested>),
    Inquiry(Arc<QuestionAsked>),
}

impl OpenQuestion {
    pub fn permission(&self) -> Option<&Arc<ApprovalRequested>> {
        match &self.asked {
            Asked::Permission(asked) => Some(asked),
            Asked::Inquiry(_) => None,
        }
    }

    pub fn inquiry(&self) -> Option<&Arc<QuestionAsked>> {
        match &self.asked {
            Asked::Permission(_) => None,
            Asked::Inquiry(asked) => Some(asked),
        }
    }

    /// A question about the turn as a whole has no call.
    pub fn call(&self) -> Option<&CallId> {
        match &self.asked {
            Asked::Permission(asked) => asked.call_id.as_ref(),
            Asked::Inquiry(asked) => Some(&asked.call_id),
        }
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        self.inquiry()?.expires_at
    }

    /// Says what is asked, for a list of sessions.
    pub fn summary(&self) -> &String {
        match &self.asked {
            Asked::Permission(asked) => &asked.summary,
            Asked::Inquiry(asked) => &asked.inquiry.title,
        }
    }

    pub fn for_clients(&self) -> Question {
        match &self.asked {
            Asked::Permission(asked) => {
                // An event of format 1 holds no cautions, so they are worked out from its access.
                let derived = || sidekeep_permissions::cautions(&asked.access);
                permission_question(asked, asked.cautions.clone().unwrap_or_else(derived))
            }
            Asked::Inquiry(asked) => call_question(asked),
        }
    }
}
