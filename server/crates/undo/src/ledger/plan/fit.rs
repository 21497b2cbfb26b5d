//! Drops the changes that cannot be made without others that have been dropped, and adds the folders that the rest need.

use std::collections::{HashMap, HashSet};

use super::{Below, Change, Planner};
use crate::git::{GitPath, Part};
use crate::ledger::choice::Choice;
use crate::name;
use crate::state::{Content, Hash, State};
use crate::store::GONE;
use crate::workspace::folders_above;

impl Change {
    fn of_a_folder(now: State, wanted: State) -> Self {
        Self { now, wanted, obstacle: None, is_at_hand: true, is_quiet: true }
    }

    fn removes_a_folder(&self) -> bool {
        self.now.content == Content::Folder && self.wanted.content != Content::Folder
    }
}

impl<'a> Planner<'a> {
    pub(super) fn fit_together(&mut self, choice: &Choice) {
        self.add_bare_folders_in_the_way();
        let mut count = usize::MAX;
        while self.changes.len() < count {
            count = self.changes.len();
            self.drop_those_without_a_version();
            self.drop_those_that_destroy_an_only_copy(choice);
            self.drop_what_may_remain_of_a_loss();
            self.drop_parts_of_databases();
            self.drop_folders_that_do_not_empty();
            self.drop_the_obstructed();
        }
        self.drop_refs_to_pruned_commits();
        self.add_missing_folders();
    }

    pub(super) fn drop_where(&mut self, cause: impl Fn(&Self, &str, &Change) -> Option<String>) {
        let dropped =
            self.changes.iter().filter_map(|(name, change)| Some((name.clone(), cause(self, name, change)?)));
        for (name, cause) in dropped.collect::<Vec<_>>() {
            if self.changes.remove(&name).is_some_and(|change| !change.is_quiet) {
                self.conflicts.insert(name, cause);
            }
        }
    }

    /// A version that was only moved is not in the store. It is in the file that the revert moves back.
    fn drop_those_without_a_version(&mut self) {
        if self.changes.values().all(|change| change.is_at_hand) {
            return;
        }
        let leaving = self.leaving();
        self.drop_where(|_, _, change| {
            let hash = change.wanted.content.hash().filter(|_| !change.is_at_hand)?;
            (!leaving.contains(&hash)).then(|| GONE.to_owned())
        });
    }

    fn leaving(&self) -> HashSet<Hash> {
        self.changes.values().filter_map(|change| change.now.content.hash()).collect()
    }

    /// A file that the session moved stays where it is, unless it gets back to where it came from.
    fn drop_those_that_destroy_an_only_copy(&mut self, choice: &Choice) {
        let is_left = |name: &str| {
            !choice.includes(name) || self.conflicts.contains_key(name) || self.uncertain.contains(name)
        };
        let mut left = self.ledger.files.keys().filter(|name| is_left(name)).peekable();
        if left.peek().is_none() {
            return;
        }
        let mut lost = self.leaving();
        lost.remove(&Hash::of(b""));
        self.changes
            .values()
            .filter_map(|change| change.wanted.content.hash())
            .for_each(|hash| _ = lost.remove(&hash));
        let moved_from = |name: &'a str| {
            let steps = self.steps(name);
            // Git's small files are often alike without having been moved.
            let is_data = GitPath::of(name).is_none_or(|path| path.part == Part::Object);
            let (first, last) = (steps.first()?, steps.last()?);
            if !is_data || last.after.content == first.before.content {
                return None;
            }
            let hash = first.before.content.hash().filter(|hash| lost.contains(hash))?;
            let is_stored = || self.workspace.versions.has(&hash.digest()).unwrap_or(false);
            let is_moved = first.after.content == Content::Absent
                || (first.after.content != first.before.content && !is_stored());
            is_moved.then_some((hash, name))
        };
        let origins: HashMap<_, _> = left.filter_map(|name| moved_from(name)).collect();
        self.drop_where(|_, _, change| {
            let origin = origins.get(&change.now.content.hash()?)?;
            Some(format!("it is the only copy of {origin}, which this revert does not put back"))
        });
    }

    fn drop_the_obstructed(&mut self) {
        self.drop_where(|planner, name, change| {
            let obstacle = &name[..change.obstacle?];
            let goes = planner.changes.get(obstacle).is_some_and(|change| !change.wanted.content.is_file());
            (!goes).then(|| planner.workspace.in_the_way(obstacle))
        });
    }

    /// A folder that has a wanted file's name may hold empty folders of which nothing is recorded.
    fn add_bare_folders_in_the_way(&mut self) {
        let is_in_the_way = |change: &Change| change.removes_a_folder() && change.wanted.content.is_file();
        let mut folders: Vec<String> = self
            .changes
            .iter()
            .filter(|(_, change)| is_in_the_way(change))
            .map(|(name, _)| name.to_string())
            .collect();
        while let Some(folder) = folders.pop() {
            for (child, _) in
                self.children(&folder).unwrap_or_default().into_iter().filter(|(_, is_folder)| *is_folder)
            {
                let removal = Change::of_a_folder(Content::Folder.into(), Content::Absent.into());
                self.changes.entry(child.as_str().into()).or_insert(removal);
                folders.push(child);
            }
        }
    }

    /// The name of each, and whether it is a folder.
    pub(super) fn children(&self, folder: &str) -> std::io::Result<Vec<(String, bool)>> {
        let describe = |child: std::io::Result<std::fs::DirEntry>| {
            let child = child?;
            let name = name::encode(child.file_name().as_encoded_bytes());
            Ok((format!("{folder}/{name}"), child.file_type()?.is_dir()))
        };
        self.workspace.path(folder).read_dir()?.map(describe).collect()
    }

    fn drop_folders_that_do_not_empty(&mut self) {
        let removed = self.changes.iter().rev().filter(|(_, change)| change.removes_a_folder());
        for folder in removed.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let below = Below::of(&folder);
            let goes = |change: &Change| change.wanted.content == Content::Absent;
            // One that cannot be listed now is found out when it is removed.
            let children = self.children(&folder).unwrap_or_default();
            let stays =
                children.iter().find(|(child, _)| !self.changes.get(child.as_str()).is_some_and(goes));
            if stays.is_none() && self.changes.range::<str, _>(below.bounds()).all(|(_, change)| goes(change))
            {
                continue;
            }
            let Some(change) = self.changes.remove(&folder) else { continue };
            let is_explained = self.conflicts.range::<str, _>(below.bounds()).next().is_some()
                || self.uncertain.range::<str, _>(below.bounds()).next().is_some();
            if self.new_repositories.contains(&*folder) {
                let cause = "the session made this repository, but someone else has used it since";
                self.leave_repository(folder, cause.to_owned());
            } else if change.wanted.content.is_file() {
                let cause = self.workspace.in_the_way(&folder);
                self.conflicts.insert(folder, cause);
            } else if let Some((child, _)) = stays.filter(|_| !change.is_quiet && !is_explained)
                && self.steps(child).is_empty()
                && GitPath::of(child).is_none()
            {
                self.warnings.push(format!(
                    "The folder {folder} stays, since {child} is not among the session's changes"
                ));
            }
        }
    }

    /// Half a repository would be no use to whoever has worked in it.
    pub(super) fn leave_repository(&mut self, top: Box<str>, cause: String) {
        let is_outside = |name: &str| !name.strip_prefix(&*top).is_some_and(|rest| rest.starts_with('/'));
        self.changes.retain(|name, _| is_outside(name));
        self.conflicts.retain(|name, _| is_outside(name));
        self.conflicts.insert(top, cause);
    }

    fn add_missing_folders(&mut self) {
        let created = |change: &Change| {
            change.now.content == Content::Absent && change.wanted.content != Content::Absent
        };
        let needed = self
            .changes
            .iter()
            .filter(|(_, change)| created(change))
            .flat_map(|(name, _)| folders_above(name));
        let needed: Vec<Box<str>> = needed.collect::<HashSet<_>>().into_iter().map(Box::from).collect();
        for folder in needed {
            let is_folder = |step: &&State| step.content == Content::Folder;
            let earlier: Vec<_> = self.steps(&folder).into_iter().map(|step| step.before).collect();
            let wanted = earlier.iter().find(is_folder).copied().unwrap_or(Content::Folder.into());
            match self.changes.get_mut(&folder) {
                Some(change) if change.wanted.content == Content::Absent => change.wanted = wanted,
                Some(_) => {}
                None if self.workspace.obstacle_above(&folder).is_none()
                    && self.workspace.path(&folder).exists() => {}
                None => _ = self.changes.insert(folder, Change::of_a_folder(Content::Absent.into(), wanted)),
            }
        }
    }
}
