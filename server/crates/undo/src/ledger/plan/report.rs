//! Turns a plan into the event that announces it, and the answer that a person reads.

use std::collections::BTreeSet;
use std::io;

use sidekeep_protocol::facts::{Changes, FileDelta, PathChange, Reverted};
use sidekeep_protocol::limits::{REVERTED_FILES, REVERTED_PATHS};
use sidekeep_protocol::methods::{MorePaths, Restoration};

use super::{Below, Change, Plan, Planner};
use crate::git::{GitPath, Part};
use crate::ledger::at_most_a_few;
use crate::state::Content;

impl Planner<'_> {
    pub(super) fn finish(mut self) -> io::Result<Plan> {
        let changes = self.store_changes()?;
        let (mut reverted, mut restoration) =
            (Reverted { changes, ..Reverted::default() }, Restoration::default());
        let mut more = MorePaths::default();
        let told = self.changes.iter().filter(|(_, change)| !change.is_quiet);
        for (name, change) in told.clone().filter(|(name, _)| GitPath::of(name).is_none()) {
            let Some(path) = self.listed_as(name, change) else { continue };
            if reverted.files.len() < REVERTED_FILES {
                let (before, after) = (change.now.content.digest(), change.wanted.content.digest());
                let mode = change.now.mode.or(change.wanted.mode).map(u32::from);
                reverted.files.push(FileDelta { path: path.clone(), before, after, mode });
            } else {
                reverted.more_files += 1;
            }
            if restoration.restored.len() == REVERTED_PATHS {
                more.restored += 1;
                continue;
            }
            restoration.deleted.extend((change.wanted.content == Content::Absent).then(|| path.clone()));
            restoration.merged.extend(self.merged.contains(&**name).then(|| path.clone()));
            restoration.restored.push(path);
        }
        restoration.git = summary_of_git(told.map(|(name, _)| &**name), &self.new_repositories);
        restoration.git.truncate(REVERTED_FILES);
        (restoration.conflicts, more.conflicts) = bounded(self.conflicts.keys().map(|name| name.to_string()));
        (restoration.uncertain, more.uncertain) = bounded(self.uncertain_paths().into_iter());
        restoration.more = (more != MorePaths::default()).then_some(more);
        restoration.incomplete = !self.conflicts.is_empty() || !self.uncertain.is_empty();
        let causes = self.conflicts.iter().map(|(name, cause)| format!("{name} is left as it is: {cause}"));
        restoration.warnings = [causes.collect(), self.warnings].map(at_most_a_few).concat();

        let left = restoration.conflicts.iter().chain(&restoration.uncertain);
        reverted.left = left.take(REVERTED_FILES).cloned().collect();
        reverted.git.clone_from(&restoration.git);
        Ok(Plan { reverted, restoration })
    }

    /// `None` in a dry run, and if no name changes.
    fn store_changes(&mut self) -> io::Result<Option<Changes>> {
        let Some(mut keeper) = self.keeper.take().filter(|_| !self.changes.is_empty()) else {
            return Ok(None);
        };
        let changes = std::mem::take(&mut self.changes);
        for (name, Change { now, wanted, .. }) in &changes {
            let area = self.area(name, !now.content.is_file() && !wanted.content.is_file());
            keeper.list(PathChange {
                path: name.to_string(),
                area,
                before: now.entry(),
                after: wanted.entry(),
            })?;
        }
        self.changes = changes;
        keeper.finish_for_a_revert().map(Some)
    }

    /// A folder is listed, with a slash, only if nothing in it is.
    fn listed_as(&self, name: &str, change: &Change) -> Option<String> {
        if change.now.content.is_file() || change.wanted.content.is_file() {
            return Some(name.to_owned());
        }
        let is_bare = self.changes.range::<str, _>(Below::of(name).bounds()).next().is_none();
        is_bare.then(|| format!("{name}/"))
    }

    fn uncertain_paths(&self) -> Vec<String> {
        let is_bare = |name: &&&str| {
            let below = Below::of(name);
            let is_folder = self.steps(name).iter().all(|step| !step.is_of_a_file());
            !is_folder || self.uncertain.range::<str, _>(below.bounds()).next().is_none()
        };
        let files = self.uncertain.iter().filter(|name| GitPath::of(name).is_none()).filter(is_bare);
        let mut paths = summary_of_git(self.uncertain.iter().copied(), &self.new_repositories);
        paths.extend(files.map(|name| (*name).to_owned()));
        paths.sort();
        paths
    }
}

/// The refs, indexes and settings among these names. A repository that comes or goes whole is only named, and so is
/// one in which none of those is among them.
fn summary_of_git<'n>(
    names: impl Iterator<Item = &'n str>,
    new_repositories: &BTreeSet<&str>,
) -> Vec<String> {
    let (mut listed, mut whole, mut touched) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (name, path) in names.filter_map(|name| Some((name, GitPath::of(name)?))) {
        touched.insert(path.top);
        if name == path.top || new_repositories.contains(path.top) {
            whole.insert(path.top);
        } else if matches!(path.part, Part::Ref | Part::PackedRefs | Part::Index | Part::Setting) {
            listed.push((path.top, name));
        }
    }
    listed.retain(|(top, _)| !whole.contains(top));
    listed.iter().for_each(|(top, _)| _ = touched.remove(top));
    let names: BTreeSet<_> = listed.into_iter().map(|(_, name)| name).chain(touched).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// The first paths, and the number of the rest.
fn bounded(mut paths: impl Iterator<Item = String>) -> (Vec<String>, usize) {
    (paths.by_ref().take(REVERTED_PATHS).collect(), paths.count())
}
