//! `shell` runs a command.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::Tool;

pub struct Shell;

impl Tool for Shell {
    fn name(&self) -> &'static str {
        "shell"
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
}
