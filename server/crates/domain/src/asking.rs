//! What a call asks of a person, and what it has been told.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{Access, Inquiry, QuestionAnswered};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// A call that has started needs more than it was allowed at its start.
    Permission(Access),
    Inquiry(Inquiry),
}

/// The answers that one call has had. They are a fold of events, so a call that is taken up again after a
/// restart does not ask twice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answers {
    /// These are by the key of their inquiry.
    pub inquiries: BTreeMap<String, QuestionAnswered>,
    /// These were asked for while the call ran. An error is the refusal, in words for the model.
    pub permissions: Vec<(Access, Result<(), String>)>,
}

impl Answers {
    pub fn permission(&self, access: &Access) -> Option<&Result<(), String>> {
        self.permissions.iter().find(|(asked, _)| asked == access).map(|(_, answer)| answer)
    }
}

/// Tells the model that a person denied it something.
pub fn denial_text(reason: Option<&str>) -> String {
    reason.map_or("the user said no".into(), |why| format!("the user said no: {why}"))
}
