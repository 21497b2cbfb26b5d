//! `subsession_spawn` delegates a task to a child.

use serde_json::{Value, json};
use sidekeep_domain::{Catalog, Descriptor, Effect, Headline, Role, Route, Settings, TreeCall};
use sidekeep_protocol::methods::Spawned;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline, joined};
use crate::tool::Tool;

pub struct Spawn;

impl Tool for Spawn {
    fn descriptor(&self) -> Descriptor {
        let description = "Delegate a large, separable task to a child that works in parallel and knows only its \
            brief. Its final report comes as a message; to wait for it, reply without calls.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "brief": {
                    "type": "object",
                    "properties": {
                        "role": { "type": "string" },
                        "mission": {
                            "type": "string",
                            "description": "The task, with all that the child must know",
                        },
                        "scope": {
                            "type": "array",
                            "items": { "type": "string" },
                            "description": "Globs of the files it may change, unless read-only. Siblings may not overlap",
                        },
                        "tokenCap": { "type": "integer" },
                        "depth": { "type": "integer", "description": "Levels of children below it" },
                        "report": {
                            "type": "object",
                            "properties": {
                                "sections": { "type": "array", "items": { "type": "string" } },
                                "maxTokens": { "type": "integer" },
                            },
                        },
                        "verify": {
                            "type": "array",
                            "items": { "type": "string" },
                            "description": "Commands that must pass before it is done",
                        },
                        "allowOverlap": { "type": "boolean" },
                    },
                    "required": ["role", "mission"],
                },
            },
            "required": ["brief"],
        });
        Descriptor {
            effect: Effect::Delegates,
            route: |arguments| Ok(Route::Tree(TreeCall::Spawn { brief: arguments["brief"].clone() })),
            describe_settings: roles,
            ..Descriptor::new::<Value>("subsession_spawn", description, parameters)
        }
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

fn roles(settings: &Settings, _: Catalog) -> String {
    let describe = |(name, role): (&String, &Role)| {
        let read_only = if role.read_only { " (read-only)" } else { "" };
        let depth = (role.depth_cap > 0).then(|| format!(" (depth up to {})", role.depth_cap));
        format!("{name}{read_only}{}", depth.unwrap_or_default())
    };
    format!(" Roles: {}.", settings.subsessions.roles.iter().map(describe).collect::<Vec<_>>().join(", "))
}
