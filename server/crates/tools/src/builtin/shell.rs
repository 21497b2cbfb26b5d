//! `shell` runs a command.

use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Shell as Arguments};
use sidekeep_files::location::Location;
use sidekeep_protocol::facts::{Access, ToolStarted};
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::{Call, Pending, Step, Tool, failed};

pub const NAME: &str = "shell";

pub struct Shell;

impl Tool for Shell {
    fn descriptor(&self) -> Descriptor {
        let description = match sidekeep_host::os::IS_MACOS {
            false => {
                "Run a bash command. It has no terminal and no input, and what it \
                 leaves running is ended. It usually runs in a sandbox, with its own localhost and /tmp, \
                 and only the workspace writable. Other hosts work through a proxy, which asks the user."
            }
            true => {
                "Run a command in macOS's bash 3.2. It has no terminal and no input, and what it leaves running is \
                 ended. It usually runs in a sandbox, with only the workspace and $TMPDIR writable, not /tmp. Hosts \
                 work through a proxy, which asks the user. To listen on a port, set `network`."
            }
        };
        let parameters = json!({
            "type": "object",
            "properties": {
                "command": { "type": "string" },
                "workdir": { "type": "string", "description": "Default: the workspace root" },
                "timeout_seconds": { "type": "number", "description": "Default 120, at most 3600" },
                "background": {
                    "type": "boolean",
                    "description": "Leave it running, as for a server or a watcher",
                },
                "network": {
                    "type": "boolean",
                    "description": "Ask for the machine's network, if the proxy cannot do",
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
        let mut arguments: Arguments = call.arguments()?;
        sidekeep_runner::check(&arguments)?;
        if let Some(workdir) = call.params["workdir"].as_str().filter(|workdir| !workdir.is_empty()) {
            arguments.command.insert_str(0, &change_of_folder(&Location::find(call.root, workdir)?)?);
        }
        Ok(Step::Needs(call.host.plan_command(&arguments)))
    }

    fn perform<'a>(&'a self, call: Call<'a>, started: &'a ToolStarted) -> Pending<'a> {
        match (call.arguments::<Arguments>(), &started.access) {
            (Ok(arguments), Access::Command { command, .. }) => {
                call.host.run_command(Arguments { command: command.clone(), ..arguments }, &started.access)
            }
            (Ok(_), _) => failed("the journal does not say how this command was to run"),
            (Err(error), _) => failed(error),
        }
    }
}

/// A `workdir` becomes the start of the command. Thus the text that rules judge, that a person approves and that
/// bash runs is one and the same.
fn change_of_folder(folder: &Location) -> Result<String, String> {
    // The sandbox has its own /tmp, so only the command can tell whether a folder outside exists.
    if folder.is_in_the_workspace() && !folder.path.is_dir() {
        return Err(format!("the workdir {} is not a folder, so nothing ran", folder.name));
    }
    // With its `./`, a name is neither an option nor looked up in CDPATH.
    let path = match folder.name.as_str() {
        "." => return Ok(String::new()),
        name if name.starts_with('/') => name.to_owned(),
        name => format!("./{name}"),
    };
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let quoted = if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) };
    Ok(format!("cd {quoted} || exit; "))
}
