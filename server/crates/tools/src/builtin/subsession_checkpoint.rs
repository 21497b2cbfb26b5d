//! `subsession_checkpoint` records where a child's work stands.

use serde_json::{Value, json};
use sidekeep_domain::{Descriptor, Effect, Headline, Route, TreeCall};
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline, joined};
use crate::tool::Tool;

pub struct Checkpoint;

impl Tool for Checkpoint {
    fn descriptor(&self) -> Descriptor {
        let description = "Record where your work stands, so that a successor could take it up.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "phase": { "type": "string" },
                "status": { "type": "string" },
                "decisions": { "type": "array", "items": { "type": "string" } },
                "next": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["phase", "status", "decisions", "next"],
        });
        Descriptor {
            effect: Effect::Reports,
            route: |_| Ok(Route::Tree(TreeCall::Checkpoint)),
            ..Descriptor::new::<Value>("subsession_checkpoint", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = joined(&[call.text("/phase"), call.text("/status")], ": ");
        Headline {
            body: call.arguments_block().into_iter().collect(),
            ..headline(Topic::Checkpoint, "Checkpoint", subject)
        }
    }
}
