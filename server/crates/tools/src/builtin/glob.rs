//! `glob` lists the files whose paths match a pattern.

use std::fs::FileType;
use std::path::Path;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, ToolOutcome};
use sidekeep_files::location::Location;
use sidekeep_files::open::unreadable;
use sidekeep_files::text::add_note;
use sidekeep_protocol::transcript::Topic;

use crate::first::First;
use crate::headline::{Recorded, headline, joined};
use crate::host::Host;
use crate::limits;
use crate::search::pattern::{PathPattern, check_size};
use crate::search::walk::Walk;
use crate::tool::{Call, Step, Tool};
use crate::watch::Watch;

pub struct Glob;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
}

impl Tool for Glob {
    fn descriptor(&self) -> Descriptor {
        let description =
            "List the files that match a pattern, such as src/**/*.rs. Ignored files are left out.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "pattern": { "type": "string" },
                "path": { "type": "string", "description": "The folder to look in" },
            },
            "required": ["pattern"],
        });
        Descriptor { effect: Effect::Reads, ..Descriptor::new::<Arguments>("glob", description, parameters) }
    }

    fn headline(&self, call: Recorded) -> Headline {
        Headline {
            detail: call.measure("file", "nothing found"),
            body: call.folded_output(),
            ..headline(Topic::Search, "Find", joined(&[call.text("/pattern"), call.text("/path")], " in "))
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let search = GlobSearch::new(call.root, call.host, &call.arguments()?)?;
        Ok(call.read(&search.start, false, |sight| search.run(call.host, sight.watch)))
    }
}

struct GlobSearch<'a> {
    root: &'a Path,
    /// The folder that the pattern spells out. Nothing outside it is looked at.
    start: Location,
    pattern: PathPattern,
    depth: Option<usize>,
}

impl<'a> GlobSearch<'a> {
    fn new(root: &'a Path, host: &dyn Host, call: &Arguments) -> Result<Self, String> {
        check_size(&call.pattern)?;
        if call.pattern.is_empty() {
            return Err("the pattern is empty. Use * for every file".to_owned());
        }
        let base = Path::new(call.path.as_deref().unwrap_or_default());
        let (folder, rest) = split(&root.join(base), &call.pattern);
        let folder = base.join(folder).to_string_lossy().into_owned();
        if rest.split('/').any(|part| part == "..") {
            return Err("the pattern has .. after a wildcard, or at its end. Put it at the start".to_owned());
        }
        let rest = if rest.is_empty() || rest.ends_with('/') { format!("{rest}**") } else { rest.to_owned() };
        let anchored = call.pattern.contains('/');
        Ok(Self {
            root,
            start: host.locate(if folder.is_empty() { "." } else { &folder })?,
            pattern: PathPattern::new(&rest, anchored)?,
            depth: (anchored && !rest.contains("**")).then(|| rest.split('/').count()),
        })
    }

    fn run(&self, host: &dyn Host, watch: &Watch) -> Result<ToolOutcome, String> {
        if !self.start.path.try_exists().map_err(unreadable(&self.start))? {
            return Ok(ToolOutcome::ok(format!("[No files match: {} does not exist.]\n", self.start.name)));
        }
        let found = Mutex::new(First::new(limits::NAMES));
        let walk = Walk::new(self.root, &self.start, host, watch);
        walk.run(self.depth, || {
            |path: &Path, _: FileType| {
                if self.pattern.matches(path, &self.start.path) {
                    found
                        .lock()
                        .offer(path.as_os_str().to_owned(), || self.start.name_below(self.root, path));
                }
            }
        });
        let (mut output, left_out) = found.into_inner().into_text();
        if output.is_empty() {
            add_note(&mut output, "No files match.");
            walk.note_left_out("", &mut output);
        } else if left_out > 0 {
            add_note(&mut output, &format!("And {left_out} more. Narrow the pattern."));
        }
        walk.note_failures(&mut output);
        Ok(ToolOutcome::ok(output))
    }
}

/// Splits off the leading folders that are meant as they are written. Web projects have folders
/// with names like `[id]`, so one that exists is not taken for a wildcard.
fn split<'p>(root: &Path, pattern: &'p str) -> (&'p str, &'p str) {
    let mut end = 0;
    for part in pattern.split_inclusive('/').filter(|part| part.ends_with('/')) {
        let is_folder = || root.join(&pattern[..end + part.len()]).is_dir();
        if part.contains(['*', '?', '\\']) || (part.contains(['[', '{']) && !is_folder()) {
            break;
        }
        end += part.len();
    }
    pattern.split_at(end)
}
