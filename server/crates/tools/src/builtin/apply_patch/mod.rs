//! `apply_patch` adds, changes, moves and deletes files, in the form that GPT models are trained on.

mod files;
pub mod hunks;
mod in_shell;
pub mod parse;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Offer};
use sidekeep_protocol::facts::ToolStarted;
use sidekeep_protocol::transcript::Topic;

pub use self::parse::with_paths;
use crate::headline::{Recorded, headline};
use crate::revision::Revision;
use crate::tool::{Call, Pending, Step, Tool};

pub struct ApplyPatch;

#[derive(Deserialize)]
struct Arguments {
    input: String,
}

/// A headline names this many files.
const NAMED_FILES: usize = 3;

impl Tool for ApplyPatch {
    fn descriptor(&self) -> Descriptor {
        let description = "Change files, all or none. Between the lines `*** Begin Patch` and `*** End Patch`, put \
            `*** Add File: PATH` (then +lines), `*** Delete File: PATH`, or `*** Update File: PATH` (then perhaps \
            `*** Move to: PATH`, then hunks: `@@`, and lines that start with a space, - or +).";
        let parameters = json!({ "type": "object", "properties": { "input": { "type": "string" } }, "required": ["input"] });
        let mut descriptor = Descriptor {
            effect: Effect::EditsFile,
            offer: Offer::InPlaceOf("edit"),
            takes_over: in_shell::patch_in,
            ..Descriptor::new::<Arguments>("apply_patch", description, parameters)
        };
        descriptor.spec.grammar = Some(include_str!("grammar.lark").to_owned());
        descriptor
    }

    fn headline(&self, call: Recorded) -> Headline {
        let sections = parse::parse(call.text("/input")).unwrap_or_default();
        let mut paths: Vec<_> = sections.iter().map(|section| section.path.as_str()).collect();
        paths.dedup();
        let more = paths.split_off(paths.len().min(NAMED_FILES)).len();
        let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
        headline(Topic::Change, "Patch", paths.join(", ") + &rest)
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        call.plan_changes(&revisions(call).map_err(|problem| format!("{problem}. Nothing was changed"))?)
    }

    fn perform<'a>(&'a self, call: Call<'a>, started: &'a ToolStarted) -> Pending<'a> {
        call.make_changes(revisions(call), started)
    }
}

fn revisions(call: Call) -> Result<Vec<Box<dyn Revision>>, String> {
    let files = files::gather(parse::parse(&call.arguments::<Arguments>()?.input)?)?;
    Ok(files.into_iter().map(|file| Box::new(file) as Box<dyn Revision>).collect())
}
