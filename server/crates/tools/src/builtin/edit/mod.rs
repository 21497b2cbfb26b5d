//! `edit` replaces exact text in a file.

pub mod forgive;
mod nearest;
mod replace;

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline};
use sidekeep_files::{encoding, text};
use sidekeep_protocol::facts::ToolStarted;
use sidekeep_protocol::transcript::Topic;

use crate::headline::Recorded;
use crate::revision::{Revised, Revision};
use crate::tool::{Call, Pending, Step, Tool};

pub struct Edit;

#[derive(Deserialize)]
pub struct Arguments {
    pub path: String,
    pub old: String,
    pub new: String,
    pub all: Option<bool>,
}

impl Tool for Edit {
    fn descriptor(&self) -> Descriptor {
        let description = "Replace exact text in a file. The old text must occur once, unless all is true.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "path": { "type": "string" },
                "old": { "type": "string" },
                "new": { "type": "string" },
                "all": { "type": "boolean" },
            },
            "required": ["path", "old", "new"],
        });
        Descriptor {
            effect: Effect::EditsFile,
            ..Descriptor::new::<Arguments>("edit", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        call.file_headline(Topic::Change, "Edit")
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        call.plan_change::<Arguments>()
    }

    fn perform<'a>(&'a self, call: Call<'a>, started: &'a ToolStarted) -> Pending<'a> {
        call.make_change::<Arguments>(started)
    }
}

impl Revision for Arguments {
    fn path(&self) -> &str {
        &self.path
    }

    fn new_text(&self) -> &str {
        &self.new
    }

    fn revise(&self, before: Option<&[u8]>) -> Result<Revised, String> {
        let before = before.ok_or("it does not exist. Use write to create it")?;
        if let Some(kind) = text::other_than_text(before) {
            return Err(format!("it is {kind}"));
        }
        encoding::check_edit(before, &self.old, &self.new)?;
        let (bytes, count) = match replace::apply(before, self) {
            Ok(replaced) => replaced,
            Err(error) => {
                let bytes = replace::apply_forgivingly(before, self).ok_or(error)?;
                let remark =
                    ", at the one place that old fits but for curly quotes or blanks at the ends of lines";
                return Ok(Revised { bytes: Some(bytes), remark: remark.to_owned() });
            }
        };
        let remark = if count > 1 { format!(" in {count} places") } else { String::new() };
        Ok(Revised { bytes: Some(bytes), remark })
    }

    fn verb(&self, _existed: bool) -> &'static str {
        "Edited"
    }
}
