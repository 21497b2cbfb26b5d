//! `background` reads or stops a command that runs on after its call.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::{Block, BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::Tool;

pub struct Background;

impl Tool for Background {
    fn name(&self) -> &'static str {
        "background"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let verb = if call.arguments["stop"] == true { "Stop" } else { "Check on" };
        Headline {
            body: block(BlockKind::Output, call.output()).map(Block::folded).into_iter().collect(),
            ..headline(Topic::Background, verb, call.text("/id"))
        }
    }
}
