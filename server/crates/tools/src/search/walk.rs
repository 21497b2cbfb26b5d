//! Visits the files under a folder, on all cores. It follows no link, so it stays under that folder.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use ignore::WalkState;
use parking_lot::Mutex;
use sidekeep_files::ignoring::walk_from;
use sidekeep_files::location::Location;
use sidekeep_files::text::add_note;

use crate::first::First;
use crate::host::Host;
use crate::watch::Watch;

/// An answer names this many unreadable files and folders.
const NAMED_FAILURES: usize = 5;
/// An empty answer names this many ignored folders.
const NAMED_FOLDERS: usize = 8;

pub struct Walk<'a> {
    root: &'a Path,
    start: &'a Location,
    host: &'a dyn Host,
    watch: &'a Watch<'a>,
    failures: Mutex<First<PathBuf>>,
}

impl<'a> Walk<'a> {
    pub fn new(root: &'a Path, start: &'a Location, host: &'a dyn Host, watch: &'a Watch<'a>) -> Self {
        Self { root, start, host, watch, failures: Mutex::new(First::new(NAMED_FAILURES)) }
    }

    /// Each thread makes one `visitor`, which gets everything but folders.
    pub fn run<V>(&self, depth: Option<usize>, visitor: impl Fn() -> V)
    where
        V: FnMut(&Path, FileType) + Send,
    {
        let (start, tracked) = (self.start, &self.host.tracked_but_ignored());
        walk_from(self.root, &start.path, start.place).max_depth(depth).build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if self.watch.is_over() {
                    return WalkState::Quit;
                }
                match entry {
                    Ok(entry) if start.covered.iter().any(|covered| covered == entry.path()) => {
                        self.failed(entry.path(), "the sandbox has something else there. Give it as path");
                        return WalkState::Skip;
                    }
                    Ok(entry) => {
                        let kind = entry
                            .file_type()
                            .filter(|kind| !kind.is_dir() && !tracked.contains(entry.path()));
                        kind.into_iter().for_each(|kind| visit(entry.path(), kind));
                    }
                    Err(error) => self.walk_failed(&error),
                }
                WalkState::Continue
            })
        });
        let mut visit = visitor();
        for path in tracked.iter().take_while(|_| !self.watch.is_over()) {
            let Ok(below) = path.strip_prefix(&start.path) else { continue };
            let is_in_reach = depth.is_none_or(|depth| below.iter().count() <= depth);
            // A tracked folder may have been replaced by a link.
            let is_direct = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
            if is_in_reach
                && path.parent().is_some_and(is_direct)
                && let Ok(metadata) = path.symlink_metadata()
                && !metadata.is_dir()
            {
                visit(path, metadata.file_type());
            }
        }
    }

    /// An empty answer must not pass for proof that nothing is there. `others` ends the list of what was left out.
    pub fn note_left_out(&self, others: &str, output: &mut String) {
        let start = self.start;
        let walk = walk_from(self.root, &start.path, start.place).max_depth(Some(1)).build();
        let walked: BTreeSet<_> = walk.flatten().map(ignore::DirEntry::into_path).collect();
        let entries = start.path.read_dir().into_iter().flatten().flatten();
        let folders = entries
            .filter(|entry| entry.file_name() != ".git" && entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let ignored: BTreeSet<_> =
            folders.map(|entry| entry.path()).filter(|path| !walked.contains(path)).collect();
        let names: Vec<_> =
            ignored.iter().take(NAMED_FOLDERS).map(|path| start.name_below(self.root, path) + "/").collect();
        let such_as =
            if names.is_empty() { String::new() } else { format!(" (such as {})", names.join(", ")) };
        add_note(
            output,
            &format!(
                "Left out: ignored files{such_as}{others}. To search an ignored folder, give it as path."
            ),
        );
    }

    pub fn failed(&self, path: &Path, cause: impl Display) {
        self.failures
            .lock()
            .offer(path.to_owned(), || format!("{}: {cause}", self.start.name_below(self.root, path)));
    }

    /// A search that could not look everywhere must not pass for one that did.
    pub fn note_failures(self, output: &mut String) {
        let (failures, left_out) = self.failures.into_inner().into_text();
        for failure in failures.lines() {
            add_note(output, &format!("Not searched in full: {failure}"));
        }
        if left_out > 0 {
            add_note(output, &format!("Nor were {left_out} more."));
        }
    }

    /// A bad line in an ignore file is no failure of the search.
    fn walk_failed(&self, error: &ignore::Error) {
        match (error, error.io_error()) {
            (ignore::Error::WithDepth { err, .. }, _) => self.walk_failed(err),
            (ignore::Error::WithPath { path, .. }, Some(cause)) => self.failed(path, cause),
            _ => {}
        }
    }
}
