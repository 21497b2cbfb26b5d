//! `grep` finds the lines that match a regular expression.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use parking_lot::RwLock;
use rustix::fs::OFlags;
use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, ToolOutcome};
use sidekeep_files::location::{Location, name_of};
use sidekeep_files::open::{self, unreadable};
use sidekeep_files::text::{self, add_note};
use sidekeep_files::unsaved::Unsaved;
use sidekeep_protocol::transcript::Topic;

use crate::first::First;
use crate::headline::{Recorded, headline, joined};
use crate::host::MayShow;
use crate::limits;
use crate::search::pattern::{PathPattern, check_size};
use crate::search::walk::Walk;
use crate::tool::{Call, Step, Tool};
use crate::watch::Watch;

/// What a compiled expression, and each thread's cache for it, may take.
const REGEX_MEMORY: usize = 16 << 20;

/// By path, then by line.
type Found = RwLock<First<(OsString, u64)>>;

pub struct Grep;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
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
            },
            "required": ["pattern"],
        });
        Descriptor { effect: Effect::Reads, ..Descriptor::new::<Arguments>("grep", description, parameters) }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = joined(&[call.text("/pattern"), call.text("/path"), call.text("/glob")], " in ");
        Headline {
            detail: call.measure("line", "nothing found"),
            body: call.folded_output(),
            ..headline(Topic::Search, "Search", subject)
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let arguments: Arguments = call.arguments()?;
        let start = GrepSearch::new(call.root, &arguments, &|_| false)?.start;
        Ok(call.read(&start, true, |sight| {
            GrepSearch::new(call.root, &arguments, sight.may_show)?.run(sight.unsaved, sight.watch)
        }))
    }
}

struct GrepSearch<'a> {
    root: &'a Path,
    start: Location,
    matcher: RegexMatcher,
    /// With whether a file must match it, or must not.
    glob: Option<(PathPattern, bool)>,
    may_show: MayShow<'a>,
}

impl<'a> GrepSearch<'a> {
    fn new(root: &'a Path, call: &Arguments, may_show: MayShow<'a>) -> Result<Self, String> {
        check_size(&call.pattern)?;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .size_limit(REGEX_MEMORY)
            .dfa_size_limit(REGEX_MEMORY)
            .build(&call.pattern)
            .map_err(|error| format!("the pattern is not a regular expression for one line: {error}"))?;
        // Some models fill every optional string with "".
        let [path, glob] =
            [&call.path, &call.glob].map(|given| given.as_deref().filter(|text| !text.is_empty()));
        let glob = glob.map(|glob| {
            let (glob, wanted) = glob.strip_prefix('!').map_or((glob, true), |rest| (rest, false));
            let inside = Path::new(glob).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(glob);
            PathPattern::new(inside.trim_start_matches("./"), glob.contains('/')).map(|glob| (glob, wanted))
        });
        Ok(Self {
            root,
            start: Location::find(root, path.unwrap_or("."))?,
            matcher,
            glob: glob.transpose()?,
            may_show,
        })
    }

    fn run(&self, unsaved: &Unsaved, watch: &Watch) -> Result<ToolOutcome, String> {
        let found = Found::new(First::new(limits::MATCHES));
        let walk = Walk::new(self.root, watch);
        // A walk finds no file that has never been saved.
        let unwalked =
            |path: &Path, is_new: bool| path == self.start.path || (is_new && self.is_chosen(path));
        for (path, file) in unsaved.iter().filter(|(path, file)| unwalked(path, file.on_disk.is_none())) {
            self.search(
                &mut searcher(BinaryDetection::quit(0)),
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
            let mut searcher = searcher(BinaryDetection::convert(0));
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
        }
        walk.note_failures(&mut output);
        Ok(ToolOutcome::ok(output))
    }

    fn open_named_file(&self) -> Result<File, String> {
        let (file, _) = open::regular(&self.start.path).map_err(unreadable(&self.start))?;
        let mut sample = [0; text::SAMPLE];
        let length = file.read_at(&mut sample, 0).map_err(unreadable(&self.start))?;
        match text::other_than_text(&sample[..length]) {
            Some(kind) => Err(format!("{} is {kind}", self.start.name)),
            None => Ok(file),
        }
    }

    fn search_folder(&self, walk: &Walk, unsaved: &Unsaved, watch: &Watch, found: &Found) {
        walk.run(&self.start, None, || {
            // A matcher of its own spares each thread a lock on the regex's cache.
            let (mut searcher, matcher) = (searcher(BinaryDetection::quit(0)), self.matcher.clone());
            move |entry: &ignore::DirEntry| {
                let path = entry.path();
                let too_late = || found.read().cutoff().is_some_and(|(last, _)| path.as_os_str() > last);
                if entry.file_type().is_some_and(|kind| kind.is_file()) && self.is_chosen(path) && !too_late()
                {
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
        }) && (self.may_show)(&name_of(self.root, path))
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
        let mut hits = Hits { matcher, lines: Vec::new() };
        let result = searcher.search_reader(matcher, watch.over(file), &mut hits);
        if !hits.lines.is_empty() {
            let (name, mut found) = (name_of(self.root, path), found.write());
            for (number, line) in hits.lines {
                found.offer((path.as_os_str().to_owned(), number), || format!("{name}:{number}:{line}"));
            }
        }
        result
    }
}

fn searcher(binary: BinaryDetection) -> Searcher {
    SearcherBuilder::new()
        .line_terminator(LineTerminator::crlf())
        .binary_detection(binary)
        .heap_limit(Some(limits::SEARCHED_LINE))
        .build()
}

/// One file's matches, up to one more than an answer can hold.
struct Hits<'a> {
    matcher: &'a RegexMatcher,
    lines: Vec<(u64, String)>,
}

impl Hits<'_> {
    /// Of a long line, the part around its first match.
    fn excerpt(&self, line: &[u8]) -> String {
        let first = || self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let from =
            if line.len() > limits::MATCH_LINE { first().saturating_sub(limits::MATCH_LINE / 4) } else { 0 };
        let within_character = line[from..].iter().take(from.min(3)).take_while(|byte| **byte & 0xc0 == 0x80);
        let (text, whole) = text::clip(&line[from + within_character.count()..], limits::MATCH_LINE);
        format!("{}{text}{}", if from > 0 { "[…]" } else { "" }, if whole { "" } else { "[…]" })
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch) -> io::Result<bool> {
        self.lines.push((hit.line_number().unwrap_or(0), self.excerpt(text::without_line_end(hit.bytes()))));
        Ok(self.lines.len() <= limits::MATCHES)
    }

    /// How many matches come before the searcher sees a NUL depends on its buffer, so none are kept.
    fn binary_data(&mut self, searcher: &Searcher, _: u64) -> io::Result<bool> {
        if searcher.binary_detection().quit_byte().is_some() {
            self.lines.clear();
        }
        Ok(true)
    }
}
