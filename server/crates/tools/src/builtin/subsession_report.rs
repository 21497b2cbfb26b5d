//! `subsession_report` tells of a child's progress, or ends its work.

use serde::Deserialize;
use serde_json::{Value, json};
use sidekeep_domain::{Descriptor, Effect, Headline, Route, TreeCall};
use sidekeep_protocol::facts;
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::Tool;

pub struct Report;

impl Tool for Report {
    fn descriptor(&self) -> Descriptor {
        let description = "Report progress, or end your work with the final report. Your parent sees only the final \
            one.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "kind": { "type": "string", "enum": ["progress", "final"] },
                "outcome": { "type": "string", "enum": ["done", "failed", "blocked"] },
                "summary": { "type": "string" },
                "sections": {
                    "type": "object",
                    "description": "Text for each section that the brief names",
                },
                "blockers": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["kind", "summary"],
        });
        Descriptor {
            effect: Effect::Reports,
            route: |_| Ok(Route::Tree(TreeCall::Report)),
            ..Descriptor::new::<Value>("subsession_report", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject =
            Some(call.text("/outcome")).filter(|outcome| !outcome.is_empty()).unwrap_or(call.text("/kind"));
        let accepted = call.answer().and_then(|_| facts::Report::deserialize(call.arguments).ok());
        Headline {
            body: accepted.and_then(|report| block(BlockKind::Quote, &report.text())).into_iter().collect(),
            ..headline(Topic::Subsession, "Report", subject)
        }
    }
}
