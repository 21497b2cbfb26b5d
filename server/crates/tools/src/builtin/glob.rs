//! `glob` lists the files whose paths match a pattern.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline};
use crate::tool::Tool;

pub struct Glob;

impl Tool for Glob {
    fn name(&self) -> &'static str {
        "glob"
    }

    fn headline(&self, call: Recorded) -> Headline {
        Headline {
            detail: call.measure("file", "nothing found"),
            body: call.folded_output(),
            ..headline(Topic::Search, "Find", call.text("/pattern"))
        }
    }
}
