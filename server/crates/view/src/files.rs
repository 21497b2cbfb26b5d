//! The files that a step, a turn or a revert changed.

use std::collections::BTreeMap;

use sidekeep_protocol::facts::FileDelta;
use sidekeep_protocol::methods::FileStatus;
use sidekeep_protocol::transcript::{ChangedFile, Item};
use sidekeep_protocol::{Digest, limits};

/// Each file's first and last version. A version is absent where the file did not exist.
#[derive(Default)]
pub(crate) struct ChangedFiles(BTreeMap<String, (Option<Digest>, Option<Digest>)>);

impl ChangedFiles {
    /// Changes must be added in the order that they were made.
    pub fn add(&mut self, path: &str, before: Option<&Digest>, after: Option<&Digest>) {
        let (_, last) = self.0.entry(path.to_owned()).or_insert_with(|| (before.cloned(), None));
        *last = after.cloned();
    }

    pub fn add_delta(&mut self, delta: &FileDelta) {
        self.add(&delta.path, delta.before.as_ref(), delta.after.as_ref());
    }

    /// A file that ends as it began is left out.
    pub fn show_on(self, item: &mut Item) {
        let changed = self.0.into_iter().filter(|(_, (first, last))| first != last);
        let mut files = changed.map(|(path, versions)| {
            let status = match versions {
                (None, _) => FileStatus::Added,
                (_, None) => FileStatus::Deleted,
                _ => FileStatus::Modified,
            };
            ChangedFile { path, status }
        });
        item.files = files.by_ref().take(limits::ITEM_FILES).collect();
        item.more_files = files.count();
    }
}
