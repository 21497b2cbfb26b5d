//! `edit` replaces exact text in a file.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::Recorded;
use crate::tool::Tool;

pub struct Edit;

impl Tool for Edit {
    fn name(&self) -> &'static str {
        "edit"
    }

    fn headline(&self, call: Recorded) -> Headline {
        call.file_headline(Topic::Change, "Edit")
    }
}
