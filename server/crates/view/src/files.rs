//! The files that a step, a turn or a revert changed.

use std::collections::BTreeMap;

use sidekeep_protocol::facts::{
    Area, Changes, Entry, EntryKind, FileDelta, ToolResult, ToolStarted, ToolStatus,
};
use sidekeep_protocol::methods::FileStatus;
use sidekeep_protocol::transcript::{ChangedFile, Item};
use sidekeep_protocol::{Digest, limits};

#[derive(Default)]
pub(crate) struct ChangedFiles {
    listed: BTreeMap<String, Ends>,
    /// How many more were changed, whose names are not in the events.
    unlisted: usize,
}

/// A file's first and last version. The outer `None` means that the file did not exist.
struct Ends {
    first: Option<Option<Digest>>,
    last: Option<Option<Digest>>,
    /// Its mode was changed, or a version is not known, so equal ends do not make it the same.
    has_changed_otherwise: bool,
}

impl ChangedFiles {
    /// Changes must be added in the order that they were made.
    pub fn add(&mut self, path: &str, before: Option<&Digest>, after: Option<&Digest>) {
        self.add_ends(path, before.cloned().map(Some), after.cloned().map(Some));
    }

    pub fn add_call(&mut self, started: &ToolStarted, result: &ToolResult) {
        for change in started.changes_to_the_work().filter(|_| result.status == ToolStatus::Ok) {
            self.add(&change.path, change.before.as_ref(), change.after.as_ref());
        }
        result.changes.iter().for_each(|changes| self.add_changes(changes));
    }

    pub fn add_delta(&mut self, delta: &FileDelta) {
        self.add(&delta.path, delta.before.as_ref(), delta.after.as_ref());
    }

    /// Folders and git's own files are left out.
    pub fn add_changes(&mut self, changes: &Changes) {
        let version = |entry: &Option<Entry>| {
            entry.as_ref().filter(|entry| entry.kind != EntryKind::Folder).map(|entry| entry.version.clone())
        };
        let mut left = changes.counts.source + changes.counts.ignored;
        for change in
            changes.files.iter().filter(|change| change.area != Area::Git && !change.is_of_a_folder())
        {
            let (before, after) = (version(&change.before), version(&change.after));
            self.add_ends(&change.path, before.clone(), after.clone()).has_changed_otherwise |=
                before == after;
            left = left.saturating_sub(1);
        }
        self.unlisted = self.unlisted.saturating_add(usize::try_from(left).unwrap_or(usize::MAX));
    }

    /// A file that ends as it began is left out.
    pub fn show_on(self, item: &mut Item) {
        let is_changed =
            |ends: &Ends| ends.first != ends.last || (ends.has_changed_otherwise && ends.last.is_some());
        let mut files = self.listed.into_iter().filter(|(_, ends)| is_changed(ends)).map(|(path, ends)| {
            let status = match (ends.first, ends.last) {
                (None, _) => FileStatus::Added,
                (_, None) => FileStatus::Deleted,
                _ => FileStatus::Modified,
            };
            ChangedFile { path, status }
        });
        item.files = files.by_ref().take(limits::ITEM_FILES).collect();
        item.more_files = files.count().saturating_add(self.unlisted);
    }

    fn add_ends(
        &mut self,
        path: &str,
        first: Option<Option<Digest>>,
        last: Option<Option<Digest>>,
    ) -> &mut Ends {
        let ends = self.listed.entry(path.to_owned()).or_insert(Ends {
            first,
            last: None,
            has_changed_otherwise: false,
        });
        ends.last = last;
        ends
    }
}
