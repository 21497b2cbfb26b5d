//! `background` reads or stops a command that runs on after its call.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Offer};
use sidekeep_protocol::transcript::{Block, BlockKind, Topic};

use super::shell;
use crate::headline::{Recorded, block, headline};
use crate::tool::{Call, Step, Tool};

pub struct Background;

#[derive(Deserialize)]
struct Arguments {
    id: String,
    stop: Option<bool>,
}

impl Tool for Background {
    fn descriptor(&self) -> Descriptor {
        let description = "Read a background command's latest output, or stop it.";
        let parameters = json!({
            "type": "object",
            "properties": { "id": { "type": "string" }, "stop": { "type": "boolean" } },
            "required": ["id"],
        });
        Descriptor {
            // It stops only what the session itself started, and stopping again does no harm.
            effect: Effect::Reads,
            offer: Offer::With(shell::NAME),
            ..Descriptor::new::<Arguments>("background", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let verb = if call.arguments["stop"] == true { "Stop" } else { "Check on" };
        Headline {
            body: block(BlockKind::Output, call.output()).map(Block::folded).into_iter().collect(),
            ..headline(Topic::Background, verb, call.text("/id"))
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let Arguments { id, stop } = call.arguments()?;
        Ok(Step::Done(call.host.inspect_background_command(&id, stop == Some(true))))
    }
}
