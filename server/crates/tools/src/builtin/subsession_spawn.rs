//! `subsession_spawn` delegates a task to a child.

use sidekeep_domain::Headline;
use sidekeep_protocol::methods::Spawned;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline, joined};
use crate::tool::Tool;

pub struct Spawn;

impl Tool for Spawn {
    fn name(&self) -> &'static str {
        "subsession_spawn"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = joined(&[call.text("/brief/role"), call.text("/brief/mission")], ": ");
        starting_a_child(call, "Spawn", &subject)
    }
}

/// Makes a headline whose detail is the child's id, once there is a child.
pub fn starting_a_child(call: Recorded, verb: &str, subject: &str) -> Headline {
    let spawned = call.answer().and_then(|answer| serde_json::from_str::<Spawned>(answer).ok());
    Headline {
        detail: spawned.map(|spawned| spawned.node_id.0).unwrap_or_default(),
        body: call.arguments_block().into_iter().collect(),
        ..headline(Topic::Subsession, verb, subject)
    }
}
