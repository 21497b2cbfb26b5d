//! `grep` finds the lines that match a regular expression.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline, joined};
use crate::tool::Tool;

pub struct Grep;

impl Tool for Grep {
    fn name(&self) -> &'static str {
        "grep"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = joined(&[call.text("/pattern"), call.text("/path"), call.text("/glob")], " in ");
        Headline {
            detail: call.measure("line", "nothing found"),
            body: call.folded_output(),
            ..headline(Topic::Search, "Search", subject)
        }
    }
}
