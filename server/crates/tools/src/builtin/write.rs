//! `write` creates a file, or replaces all of it.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::Recorded;
use crate::tool::Tool;

pub struct Write;

impl Tool for Write {
    fn name(&self) -> &'static str {
        "write"
    }

    fn headline(&self, call: Recorded) -> Headline {
        call.file_headline(Topic::Change, "Write")
    }
}
