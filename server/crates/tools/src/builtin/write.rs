//! `write` creates a file, or replaces all of it.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline};
use sidekeep_files::text;
use sidekeep_protocol::facts::ToolStarted;
use sidekeep_protocol::transcript::Topic;

use crate::headline::Recorded;
use crate::revision::{Revised, Revision, is_mostly_crlf, with_crlf};
use crate::tool::{Call, Pending, Step, Tool};

pub struct Write;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

impl Tool for Write {
    fn descriptor(&self) -> Descriptor {
        let description = "Create a file, or replace all of it.";
        let parameters = json!({
            "type": "object",
            "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
            "required": ["path", "content"],
        });
        Descriptor {
            effect: Effect::ReplacesFile,
            ..Descriptor::new::<Arguments>("write", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        call.file_headline(Topic::Change, "Write")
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
        &self.content
    }

    fn revise(&self, before: Option<&[u8]>) -> Result<Revised, String> {
        rewritten(before.unwrap_or_default(), &self.content)
    }

    fn verb(&self, existed: bool) -> &'static str {
        if existed { "Wrote" } else { "Created" }
    }
}

/// `read` shows neither a BOM nor carriage returns, so content that lacks them does not mean to drop them.
fn rewritten(before: &[u8], content: &str) -> Result<Revised, String> {
    if text::other_than_text(before).is_some() || content.is_empty() {
        return Ok(Revised { bytes: Some(content.into()), remark: String::new() });
    }
    if content.contains('\u{fffd}') && str::from_utf8(before).is_err() {
        return Err("it has bytes that are not UTF-8, which \u{fffd} would destroy. Use edit".to_owned());
    }
    let bom = before.starts_with(text::BOM) && !content.starts_with('\u{feff}');
    let crlf = is_mostly_crlf(before) && content.contains('\n') && !content.contains('\r');
    let mut bytes = if crlf { with_crlf(content.as_bytes()) } else { content.into() };
    if bom {
        bytes.splice(..0, text::BOM.iter().copied());
    }
    let remark = match (bom, crlf) {
        (true, true) => ", keeping its BOM and CRLF line ends",
        (true, false) => ", keeping its BOM",
        (false, true) => ", keeping its CRLF line ends",
        (false, false) => "",
    };
    Ok(Revised { bytes: Some(bytes), remark: remark.to_owned() })
}
