//! `diagnostics` gives what the language servers in the person's editor say of a file.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, ToolOutcome};
use sidekeep_files::location::Location;
use sidekeep_files::open;
use sidekeep_protocol::transcript::Topic;

use crate::headline::Recorded;
use crate::tool::{Call, Step, Tool};

pub struct Diagnostics;

#[derive(Deserialize)]
struct Arguments {
    path: String,
}

impl Tool for Diagnostics {
    fn descriptor(&self) -> Descriptor {
        let description = "List the errors and warnings that the user's editor shows for a file.";
        let parameters =
            json!({ "type": "object", "properties": { "path": { "type": "string" } }, "required": ["path"] });
        Descriptor {
            effect: Effect::Reads,
            ..Descriptor::new::<Arguments>("diagnostics", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        Headline {
            detail: call.measure("problem", "no problems"),
            body: call.folded_output(),
            ..call.file_headline(Topic::Read, "Check")
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let file = Location::find(call.root, &call.arguments::<Arguments>()?.path)?;
        Ok(call.if_allowed(file.read_access(), || match open::regular(&file.path) {
            Ok(_) => call.host.diagnostics(&file.path),
            Err(error) => ToolOutcome::error(open::unreadable(&file)(error)),
        }))
    }
}
