//! `subsession_checkpoint` records where a child's work stands.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline, joined};
use crate::tool::Tool;

pub struct Checkpoint;

impl Tool for Checkpoint {
    fn name(&self) -> &'static str {
        "subsession_checkpoint"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = joined(&[call.text("/phase"), call.text("/status")], ": ");
        Headline {
            body: call.arguments_block().into_iter().collect(),
            ..headline(Topic::Checkpoint, "Checkpoint", subject)
        }
    }
}
