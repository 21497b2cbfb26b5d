//! The files that a child has changed, for its final report.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{Area, Changes, NodeClosed};

/// The names take about this much of a parent's context, at most.
const NAMES_BYTES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChangedFiles {
    pub names: Arc<BTreeSet<String>>,
    pub has_more: bool,
}

impl ChangedFiles {
    pub fn add(&mut self, path: &str) {
        if self.names.contains(path) {
            return;
        }
        if self.names.iter().map(|name| name.len() + 2).sum::<usize>() + path.len() > NAMES_BYTES {
            self.has_more = true;
        } else {
            Arc::make_mut(&mut self.names).insert(path.to_owned());
        }
    }

    pub fn add_changes(&mut self, changes: &Changes) {
        let listed =
            changes.files.iter().filter(|change| change.area == Area::Source && !change.is_of_a_folder());
        self.has_more |= (listed.clone().count() as u64) < changes.counts.source;
        listed.for_each(|change| self.add(&change.path));
    }

    pub fn add_those_of(&mut self, child: &NodeClosed) {
        self.has_more |= child.has_more_files;
        child.files.iter().for_each(|path| self.add(path));
    }
}
