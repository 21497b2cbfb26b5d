//! Visits the files under a folder, on all cores. It follows no link, so it stays under that folder.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkState};
use parking_lot::Mutex;
use sidekeep_files::ignoring::walk_from;
use sidekeep_files::location::{Location, name_of};
use sidekeep_files::text::add_note;

use crate::first::First;
use crate::watch::Watch;

/// Unreadable files and folders that an answer names.
const NAMED_FAILURES: usize = 5;

pub struct Walk<'a> {
    root: &'a Path,
    watch: &'a Watch<'a>,
    failures: Mutex<First<PathBuf>>,
}

impl<'a> Walk<'a> {
    pub fn new(root: &'a Path, watch: &'a Watch<'a>) -> Self {
        Self { root, watch, failures: Mutex::new(First::new(NAMED_FAILURES)) }
    }

    /// Each thread makes one `visitor`, which gets everything but folders.
    pub fn run<V>(&self, start: &Location, depth: Option<usize>, visitor: impl Fn() -> V)
    where
        V: FnMut(&DirEntry) + Send,
    {
        walk_from(self.root, &start.path, start.place).max_depth(depth).build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if self.watch.is_over() {
                    return WalkState::Quit;
                }
                match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => visit(&entry),
                    Ok(_) => {}
                    Err(error) => self.walk_failed(&error),
                }
                WalkState::Continue
            })
        });
    }

    pub fn failed(&self, path: &Path, cause: impl Display) {
        self.failures.lock().offer(path.to_owned(), || format!("{}: {cause}", name_of(self.root, path)));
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
