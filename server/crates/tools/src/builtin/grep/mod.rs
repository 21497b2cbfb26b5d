//! `grep` finds the lines that match a regular expression.

mod hits;
mod long_lines;

use std::ffi::OsString;
use std::fs::{File, FileType};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use grep_matcher::LineTerminator;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use parking_lot::RwLock;
use rustix::fs::OFlags;
use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, ToolOutcome};
use sidekeep_files::location::Location;
use sidekeep_files::open::{self, unreadable};
use sidekeep_files::text::{self, add_note};
use sidekeep_files::unsaved::Unsaved;
use sidekeep_protocol::transcript::Topic;

use self::hits::{Hits, Line};
use self::long_lines::Guarded;
use crate::first::First;
use crate::headline::{Recorded, headline, joined};
use crate::host::{Host, MayShow};
use crate::kept::KeptOutput;
use crate::limits;
use crate::search::pattern::{PathPattern, check_size};
use crate::search::walk::Walk;
use crate::tool::{Call, Step, Tool};
use crate::watch::Watch;

/// The matches are ordered by path, and then by line.
type Found = RwLock<First<(OsString, u64)>>;

pub struct Grep;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    ignore_case: Option<bool>,
    context: Option<usize>,
    before: Option<usize>,
    after: Option<usize>,
    files_only: Option<bool>,
    limit: Option<usize>,
}

impl Tool for Grep {
    fn descriptor(&self) -> Descriptor {
        let description = "Search files for a regular expression. Ignored files are left out.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "pattern": { "type": "string" },
                "path": { "type": "string", "description": "A file or folder" },
                "glob": { "type": "string", "description": "Only files that match, such as *.rs" },
                "ignore_case": { "type": "boolean" },
                "context": { "type": "integer", "description": "Lines on each side of a match" },
                "before": { "type": "integer" },
                "after": { "type": "integer" },
                "files_only": { "type": "boolean" },
                "limit": { "type": "integer", "description": "Most lines to show" },
            },
            "required": ["pattern"],
        });
        Descriptor { effect: Effect::Reads, ..Descriptor::new::<Arguments>("grep", description, parameters) }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = joined(&[call.text("/pattern"), call.text("/path"), call.text("/glob")], " in ");
        let noun = if call.arguments["files_only"] == true { "file" } else { "line" };
        Headline {
            detail: call.measure(noun, "nothing found"),
            body: call.folded_output(),
            ..headline(Topic::Search, "Search", subject)
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let arguments: Arguments = call.arguments()?;
        // Some models fill every optional string with "".
        let start =
            call.host.locate(arguments.path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."))?;
        let search = GrepSearch::new(call.root, &start, &arguments, &|_| false)?;
        if let Some(kept) = KeptOutput::at(call.host, arguments.path.as_deref().unwrap_or_default())? {
            return search.run_on(&kept, &Watch::new(call.stop, limits::LOOK_TIME)).map(Step::Done);
        }
        Ok(call.read(&start, true, |sight| {
            GrepSearch::new(call.root, &start, &arguments, sight.may_show)?.run(
                call.host,
                sight.unsaved,
                sight.watch,
            )
        }))
    }
}

struct GrepSearch<'a> {
    root: &'a Path,
    start: &'a Location,
    matcher: RegexMatcher,
    /// The flag is true if a file must match the pattern, and false if it must not.
    glob: Option<(PathPattern, bool)>,
    may_show: MayShow<'a>,
    form: Form,
}

impl<'a> GrepSearch<'a> {
    fn new(
        root: &'a Path,
        start: &'a Location,
        call: &Arguments,
        may_show: MayShow<'a>,
    ) -> Result<Self, String> {
        check_size(&call.pattern)?;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .case_insensitive(call.ignore_case == Some(true))
            .size_limit(limits::REGEX_MEMORY)
            .dfa_size_limit(limits::REGEX_MEMORY)
            .build(&call.pattern)
            .map_err(|error| format!("the pattern is not a regular expression for one line: {error}"))?;
        let glob = call.glob.as_deref().filter(|glob| !glob.is_empty()).map(|glob| {
            let (glob, wanted) = glob.strip_prefix('!').map_or((glob, true), |rest| (rest, false));
            let inside = Path::new(glob).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(glob);
            PathPattern::new(inside.trim_start_matches("./"), glob.contains('/')).map(|glob| (glob, wanted))
        });
        Ok(Self { root, start, matcher, glob: glob.transpose()?, may_show, form: Form::of(call) })
    }

    fn run_on(&self, kept: &KeptOutput, watch: &Watch) -> Result<ToolOutcome, String> {
        let found = Found::new(First::new(self.form.lines));
        let mut searcher = self.form.searcher(BinaryDetection::none());
        self.search(&mut searcher, &self.matcher, &kept.location.path, kept.text.as_bytes(), watch, &found)
            .map_err(unreadable(&kept.location))?;
        let (mut output, left_out) = found.into_inner().into_text();
        if left_out > 0 {
            add_note(&mut output, "There are more matches. Narrow the pattern.");
        } else if output.is_empty() {
            add_note(&mut output, "No matches.");
        }
        Ok(ToolOutcome::ok(output))
    }

    fn run(&self, host: &dyn Host, unsaved: &Unsaved, watch: &Watch) -> Result<ToolOutcome, String> {
        let found = Found::new(First::new(self.form.lines));
        let walk = Walk::new(self.root, self.start, host, watch);
        // A walk finds no file that has never been saved.
        let unwalked =
            |path: &Path, is_new: bool| path == self.start.path || (is_new && self.is_chosen(path));
        for (path, file) in unsaved.iter().filter(|(path, file)| unwalked(path, file.on_disk.is_none())) {
            self.search(
                &mut self.form.searcher(BinaryDetection::quit(0)),
                &self.matcher,
                path,
                file.text.as_bytes(),
                watch,
                &found,
            )
            .unwrap_or_else(|error| walk.failed(path, error));
        }
        if self.start.path.is_dir() {
            self.search_folder(&walk, unsaved, watch, &found);
        } else if !unsaved.contains_key(&self.start.path) {
            let file = self.open_named_file()?;
            let mut searcher = self.form.searcher(BinaryDetection::convert(0));
            if let Err(error) =
                self.search(&mut searcher, &self.matcher, &self.start.path, file, watch, &found)
            {
                walk.failed(&self.start.path, error);
            }
        }
        let (mut output, left_out) = found.into_inner().into_text();
        if left_out > 0 {
            add_note(&mut output, "There are more matches. Narrow the pattern, the path or the glob.");
            return Ok(ToolOutcome::ok(output));
        }
        if output.is_empty() {
            add_note(&mut output, "No matches.");
            if self.start.path.is_dir() {
                let others = ", binary files, and files that may hold secrets or that a rule denies";
                walk.note_left_out(others, &mut output);
            }
        }
        walk.note_failures(&mut output);
        Ok(ToolOutcome::ok(output))
    }

    fn open_named_file(&self) -> Result<File, String> {
        let (file, _) = open::regular(&self.start.path).map_err(unreadable(self.start))?;
        let mut sample = [0; text::SAMPLE];
        let length = file.read_at(&mut sample, 0).map_err(unreadable(self.start))?;
        match text::other_than_text(&sample[..length]) {
            Some(kind) => Err(format!("{} is {kind}", self.start.name)),
            None => Ok(file),
        }
    }

    fn search_folder(&self, walk: &Walk, unsaved: &Unsaved, watch: &Watch, found: &Found) {
        walk.run(None, || {
            // A matcher of its own spares each thread a lock on the regex's cache.
            let (mut searcher, matcher) =
                (self.form.searcher(BinaryDetection::quit(0)), self.matcher.clone());
            move |path: &Path, kind: FileType| {
                let too_late = || found.read().cutoff().is_some_and(|(last, _)| path.as_os_str() > last);
                if kind.is_file() && self.is_chosen(path) && !too_late() {
                    let mut search =
                        |text: &mut dyn Read| self.search(&mut searcher, &matcher, path, text, watch, found);
                    let searched = match unsaved.get(path) {
                        Some(file) => search(&mut file.text.as_bytes()),
                        None => open::exactly(path, OFlags::RDONLY).and_then(|mut file| search(&mut file)),
                    };
                    searched.unwrap_or_else(|error| walk.failed(path, error));
                }
            }
        });
    }

    /// Models write a glob from the workspace root as often as from the folder that they search.
    fn is_chosen(&self, path: &Path) -> bool {
        self.glob.as_ref().is_none_or(|(glob, wanted)| {
            let from_root = || self.start.path != self.root && glob.matches(path, self.root);
            (glob.matches(path, &self.start.path) || from_root()) == *wanted
        }) && (self.may_show)(&self.start.name_below(self.root, path))
    }

    fn search(
        &self,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        path: &Path,
        file: impl Read,
        watch: &Watch,
        found: &Found,
    ) -> io::Result<()> {
        // One line more than an answer can hold shows that there are more.
        let enough = if self.form.files_only { 1 } else { self.form.lines + 1 };
        let mut hits = Hits { matcher, enough, lines: Vec::new() };
        let mut file = Guarded::new(file);
        let result = searcher.search_reader(matcher, watch.over(&mut file), &mut hits);
        if file.has_a_long_line() {
            *searcher = self.form.searcher(searcher.binary_detection().clone());
        }
        drop(file);
        if !hits.lines.is_empty() {
            let (name, mut found) = (self.start.name_below(self.root, path), found.write());
            for line in hits.lines {
                found.offer((path.as_os_str().to_owned(), line.number), || self.form.show(&name, &line));
            }
        }
        result
    }
}

/// What an answer shows of the matches.
#[derive(Clone, Copy)]
struct Form {
    files_only: bool,
    before: usize,
    after: usize,
    /// The most lines in the answer.
    lines: usize,
}

impl Form {
    /// Some models fill every optional number with zero.
    fn of(call: &Arguments) -> Self {
        let files_only = call.files_only == Some(true);
        let given = |number: Option<usize>| number.filter(|number| *number > 0);
        let [before, after] = [call.before, call.after].map(|side| {
            given(side).or(call.context).filter(|_| !files_only).unwrap_or(0).min(limits::CONTEXT)
        });
        let most = match (files_only, before + after) {
            (true, _) => limits::NAMES,
            (false, 0) => limits::MATCHES,
            (false, _) => limits::LINES_WITH_CONTEXT,
        };
        Self { files_only, before, after, lines: given(call.limit).map_or(most, |limit| limit.min(most)) }
    }

    fn searcher(self, binary: BinaryDetection) -> Searcher {
        SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(binary)
            .heap_limit(Some(limits::SEARCHED_LINE))
            .before_context(self.before)
            .after_context(self.after)
            .build()
    }

    /// As in grep, colons mark a match and hyphens its context.
    fn show(self, name: &str, line: &Line) -> String {
        let mark = if line.is_match { ':' } else { '-' };
        if self.files_only {
            name.to_owned()
        } else {
            format!("{name}{mark}{}{mark}{}", line.number, line.text)
        }
    }
}
