//! Says what a revert did to the files, and what a person can do next.

use std::collections::HashSet;

use sidekeep_protocol::methods::{Restoration, Revert};
use sidekeep_protocol::transcript::{Item, Tone, Topic};
use sidekeep_view::words;

use crate::reply;

/// A report lists this many paths of each kind, and as many warnings.
const LISTED: usize = 50;

/// The flags that ask for this revert, each after a space.
pub fn revert_flags(request: &Revert) -> String {
    let flags = [
        (request.dry_run == Some(true), " --dry-run"),
        (request.files_only == Some(true), " --files-only"),
        (request.include_commands == Some(true), " --include-commands"),
        (request.include_commands == Some(false), " --exclude-commands"),
    ];
    flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| *flag).collect()
}

pub(super) fn command(point: &str, request: &Revert, more_flags: &str) -> String {
    let path: String = request.paths.iter().flatten().map(|path| format!(" --path {path}")).collect();
    format!("/revert {point}{}{more_flags}{path}", revert_flags(request))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileOutcome {
    Restored,
    Conflict,
    Uncertain,
}

/// What a revert did, or would do.
pub struct RevertReport {
    pub headline: String,
    /// Each has the word for its outcome, and a path or the count of those that are left out.
    pub files: Vec<(FileOutcome, &'static str, String)>,
    pub warnings: Vec<String>,
    /// The reverts to the same point that a person may want next, each with its label.
    pub next: Vec<(&'static str, Revert)>,
    /// The revert that undoes this one.
    pub undo: Option<Revert>,
}

impl RevertReport {
    pub const WHY_UNCERTAIN: &str = "Uncertain files changed while commands ran, perhaps by others.";

    pub fn new(request: &Revert, done: &Restoration, place: &str) -> Self {
        Self {
            headline: headline(request, done, place),
            files: files(done, request.dry_run == Some(true)),
            warnings: done.warnings.iter().take(LISTED).cloned().collect(),
            next: next_reverts(request, done),
            undo: done.undo_sequence.map(|to_sequence| Revert {
                to_sequence,
                paths: None,
                files_only: Some(!request.takes_conversation()),
                include_commands: None,
                ..request.clone()
            }),
        }
    }

    /// The sentences that follow the files and the warnings.
    pub fn remarks(&self) -> impl Iterator<Item = &'static str> {
        let has_uncertain = self.files.iter().any(|(outcome, ..)| *outcome == FileOutcome::Uncertain);
        has_uncertain.then_some(Self::WHY_UNCERTAIN).into_iter()
    }

    pub(super) fn keep_only_what_was_left(&mut self) {
        self.files.retain(|(outcome, ..)| *outcome != FileOutcome::Restored);
        self.undo = None;
        self.headline = match (self.files.is_empty(), self.warnings.is_empty()) {
            (false, _) => "The revert left these files as they are:".to_owned(),
            (true, false) => "The revert has warnings:".to_owned(),
            (true, true) => String::new(),
        };
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let files = self.files.iter().map(|(_, word, path)| format!("{word:10} {path}"));
        let warnings = self.warnings.iter().map(|warning| format!("! {warning}"));
        files.chain(warnings).chain(self.remarks().map(str::to_owned)).collect()
    }

    /// Its actions name the revert's own point as `point`.
    pub(super) fn note(&self, point: &str) -> Option<Item> {
        let undo =
            |undo: &Revert| reply::button("Undo this", command(&undo.to_sequence.to_string(), undo, ""));
        let is_clean =
            self.warnings.is_empty() && self.files.iter().all(|file| file.0 == FileOutcome::Restored);
        (!self.headline.is_empty()).then(|| Item {
            tone: if is_clean { Tone::Plain } else { Tone::Warning },
            body: reply::text(self.lines()),
            actions: self
                .next
                .iter()
                .map(|(label, revert)| reply::button(*label, command(point, revert, "")))
                .chain(self.undo.iter().map(undo))
                .collect(),
            ..reply::item(Topic::Revert, &self.headline)
        })
    }
}

fn headline(request: &Revert, done: &Restoration, place: &str) -> String {
    let is_dry = request.dry_run == Some(true);
    let count = done.restored.len() + done.more.unwrap_or_default().restored;
    let what = words::reverted(request.takes_conversation(), count, !done.git.is_empty());
    let does_something = request.takes_conversation() || count > 0 || !done.git.is_empty();
    match (does_something, is_dry) {
        (_, false) if done.needs_answer => {
            "Nothing was reverted yet: say whether the uncertain files go back too.".to_owned()
        }
        (true, true) => format!("Would revert {what} to {place}."),
        (true, false) if done.incomplete => {
            format!("Reverted {what} to {place}, but not everything went back.")
        }
        (true, false) => format!("Reverted {what} to {place}."),
        (false, _) if done.incomplete => format!("No file goes back to {place}."),
        (false, _) => format!("There is no file to revert to {place}."),
    }
}

fn files(done: &Restoration, is_dry: bool) -> Vec<(FileOutcome, &'static str, String)> {
    let [restored, deleted, merged] =
        if is_dry { ["restore", "delete", "merge"] } else { ["restored", "deleted", "merged"] };
    let [is_deleted, is_merged] = [&done.deleted, &done.merged].map(HashSet::<&String>::from_iter);
    let word_for = |path: &String| match (is_deleted.contains(path), is_merged.contains(path)) {
        (true, _) => deleted,
        (_, true) => merged,
        _ => restored,
    };
    let (more, mut files) = (done.more.unwrap_or_default(), Vec::new());
    for (outcome, word, paths, unlisted) in [
        (FileOutcome::Restored, restored, &done.restored, more.restored),
        (FileOutcome::Restored, restored, &done.git, 0),
        (FileOutcome::Conflict, "conflict", &done.conflicts, more.conflicts),
        (FileOutcome::Uncertain, "uncertain", &done.uncertain, more.uncertain),
    ] {
        let row = |path: &String| {
            (outcome, if outcome == FileOutcome::Restored { word_for(path) } else { word }, path.clone())
        };
        files.extend(paths.iter().take(LISTED).map(row));
        let rest = paths.len().saturating_sub(LISTED) + unlisted;
        let word = if outcome == FileOutcome::Restored { "" } else { word };
        files.extend((rest > 0).then(|| (outcome, word, format!("… and {rest} more"))));
    }
    files
}

fn next_reverts(request: &Revert, done: &Restoration) -> Vec<(&'static str, Revert)> {
    let with = |include_commands| Revert { include_commands: Some(include_commands), ..request.clone() };
    match (done.uncertain.is_empty(), request.dry_run == Some(true)) {
        (true, _) => Vec::new(),
        (false, true) => vec![("Check them too", with(true))],
        (false, false) if done.needs_answer => {
            vec![("Revert them too", with(true)), ("Leave them", with(false))]
        }
        (false, false) => vec![("Revert them too", Revert { files_only: Some(true), ..with(true) })],
    }
}
