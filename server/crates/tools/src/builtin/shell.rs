//! `shell` runs a command.

use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Shell as Arguments};
use sidekeep_protocol::facts::ToolStarted;
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::{Call, Pending, Step, Tool, failed};

pub const NAME: &str = "shell";

pub struct Shell;

impl Tool for Shell {
    fn descriptor(&self) -> Descriptor {
        let description = "Run a bash command in the workspace root. It has no terminal and no input, and what it \
            leaves running is ended. It usually runs in a sandbox, with no network, its own /tmp, \
            and only the workspace writable.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "command": { "type": "string" },
                "timeout_seconds": { "type": "integer", "description": "Default 120, at most 3600" },
                "background": {
                    "type": "boolean",
                    "description": "Leave it running, as for a server or a watcher",
                },
                "network": {
                    "type": "boolean",
                    "description": "Ask for the network. A server and its clients need it too",
                },
                "unsandboxed": {
                    "type": "boolean",
                    "description": "Ask to run outside the sandbox, if that refused it",
                },
            },
            "required": ["command"],
        });
        Descriptor {
            effect: Effect::RunsCommands,
            ..Descriptor::new::<Arguments>(NAME, description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let detail = match call.result.filter(|_| call.answer().is_some()) {
            Some(result) if result.exit_code.is_none() && call.arguments["background"] == true => {
                "in the background"
            }
            Some(result) if result.output.trim().is_empty() => "no output",
            _ => "",
        };
        Headline {
            detail: detail.to_owned(),
            body: block(BlockKind::Output, call.output()).into_iter().collect(),
            ..headline(Topic::Command, "Run", call.text("/command"))
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let arguments: Arguments = call.arguments()?;
        sidekeep_runner::check(&arguments)?;
        Ok(Step::Needs(call.host.plan_command(&arguments)))
    }

    fn perform<'a>(&'a self, call: Call<'a>, started: &'a ToolStarted) -> Pending<'a> {
        match call.arguments() {
            Ok(arguments) => call.host.run_command(arguments, &started.access),
            Err(error) => failed(error),
        }
    }
}
