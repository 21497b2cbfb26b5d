//! Git's files depend on each other, so one that could go back by itself stays if others' work rests on it.

use super::git::as_a_file;
use super::{Below, Change, Planner};
use crate::git::{GitPath, Part, refs};
use crate::ledger::steps::Author;
use crate::state::Content;

const SWITCH: &str = "\tcheckout: moving from ";

impl Planner<'_> {
    /// A worktree whose branch moved would show the difference as staged, and one whose branch went would have no history.
    pub(super) fn keep_branches_that_others_have_checked_out(&mut self) {
        let mut folders = vec![".git".to_owned()];
        folders.extend(self.children(".git/worktrees").unwrap_or_default().into_iter().map(|(name, _)| name));
        let own_head = self.workspace.names.head();
        self.drop_where(|planner, name, change| {
            let branch = name.strip_prefix(".git/").filter(|branch| branch.starts_with("refs/heads/"))?;
            planner.steps(name).last().filter(|last| last.author == Author::Recorded)?;
            // The workspace's own files go back with its branch.
            let would_suffer = |folder: &&String| {
                change.wanted.content == Content::Absent || own_head.parent() != Some(folder.as_ref())
            };
            let mut suffering = folders.iter().filter(would_suffer);
            suffering
                .any(|folder| planner.was_checked_out_by_another(folder, branch, change))
                .then(|| "someone else has checked it out since".to_owned())
        });
    }

    /// `folder` holds a worktree's `HEAD`.
    fn was_checked_out_by_another(&self, folder: &str, branch: &str, change: &Change) -> bool {
        let (head, log_name) = (format!("{folder}/HEAD"), format!("{folder}/logs/HEAD"));
        let is_on_it = self.workspace.bytes_of(&head) == Some(format!("ref: {branch}\n").into_bytes());
        if !is_on_it || self.changes.contains_key(head.as_str()) {
            return false;
        }
        let log = self.workspace.bytes_of(&log_name).unwrap_or_default();
        // Otherwise the session moved the branch under that worktree, and going back mends it.
        if refs::moves(&log).next_back().map(|[_, to]| as_a_file(to)) != Some(change.now.content) {
            return false;
        }
        let Some(last) = self.ledger.files.get(log_name.as_str()).and_then(|file| file.steps().pop()) else {
            return true;
        };
        let left = last.after.content.digest().and_then(|left| self.workspace.versions.require(&left).ok());
        let since = left.and_then(|left| log.strip_prefix(left.as_slice()));
        since.is_some_and(|since| String::from_utf8_lossy(since).contains(SWITCH))
    }

    /// A ref that stays may have no value but the one in `packed-refs`, and a reftable is whole only with its list.
    pub(super) fn keep_what_holds_refs_that_stay(&mut self) {
        self.drop_where(|planner, name, change| {
            let path = GitPath::of(name)?;
            if path.name.starts_with("reftable/") {
                let stays =
                    planner.conflicts.contains_key(format!("{}/reftable/tables.list", path.folder).as_str());
                return (stays && change.now.content.is_file())
                    .then(|| "it holds refs, and someone else has changed those since".to_owned());
            }
            let now = (path.part == Part::PackedRefs).then(|| planner.workspace.bytes_of(name))??;
            let earlier = planner.steps(name).first()?.before.content.digest();
            let earlier =
                earlier.and_then(|it| planner.workspace.versions.require(&it).ok()).unwrap_or_default();
            let below = Below::of(&format!("{}/refs", path.folder));
            let staying = planner.conflicts.range::<str, _>(below.bounds()).filter_map(|(name, _)| {
                let staying = GitPath::of(name).filter(|it| it.part == Part::Ref)?.name;
                let value = refs::packed_value(&now, staying)?;
                (!planner.workspace.path(name).exists()
                    && refs::packed_value(&earlier, staying) != Some(value))
                .then_some(staying)
            });
            staying.min().map(|staying| format!("it holds {staying}, which does not go back"))
        });
    }
}
