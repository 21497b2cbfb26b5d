//! `subsession_succeed` starts a child that continues one that did not finish.

use serde_json::{Value, json};
use sidekeep_domain::{Descriptor, Effect, Headline, Route, TreeCall};

use super::subsession_spawn::starting_a_child;
use crate::headline::Recorded;
use crate::tool::Tool;

pub struct Succeed;

impl Tool for Succeed {
    fn descriptor(&self) -> Descriptor {
        let description = "Start a new child that continues a closed one. One that is done needs a new mission in \
            patch. Only the user can grant what needs approval.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "nodeId": { "type": "string" },
                "patch": { "type": "object", "description": "Fields of the brief to replace" },
            },
            "required": ["nodeId"],
        });
        Descriptor {
            effect: Effect::Delegates,
            route: |arguments| {
                let node = arguments["nodeId"].as_str().unwrap_or_default().into();
                Ok(Route::Tree(TreeCall::Succeed { node, patch: arguments["patch"].clone() }))
            },
            ..Descriptor::new::<Value>("subsession_succeed", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        starting_a_child(call, "Succeed", call.text("/nodeId"))
    }
}
