//! What is still to review in one file.
//!
//! That is the difference between two versions: the file as it is now, and as it would be without the changes
//! that nobody has reviewed. The agent's steps move only the first. Anyone else's edits move both.

use std::collections::HashMap;
use std::rc::Rc;

use sidekeep_files::merge::has_too_many_lines;
use sidekeep_files::text;

use super::lines::Comparison;
use crate::git::GitPath;
use crate::ledger::Ledger;
use crate::ledger::steps::{Author, Step};
use crate::state::{Content, Hash, State};
use crate::{Workspace, content, limits};
use sidekeep_protocol::facts::Area;

pub struct Pending {
    pub reviewed: Side,
    pub current: Side,
    /// All of the file's steps, and how many of them came before its last review.
    pub steps: Vec<Step>,
    pub first: usize,
}

/// A version of the file. One that a merge has made is in no store.
#[derive(Clone)]
pub struct Side {
    pub state: State,
    made: Option<Rc<Vec<u8>>>,
}

/// Reads the versions of one file.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub workspace: &'a Workspace<'a>,
    pub name: &'a str,
}

impl Side {
    /// A review is of files, so a folder counts as nothing.
    pub fn of(state: State) -> Self {
        Self {
            state: if state.content == Content::Folder { Content::Absent.into() } else { state },
            made: None,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.state.content == Content::Absent
    }

    /// Its bytes, if a merge has made them.
    pub fn made(&self) -> Option<Vec<u8>> {
        self.made.as_deref().cloned()
    }

    pub fn with_text(&self, bytes: Vec<u8>) -> Self {
        let content = Content::Version(Hash::of(&bytes));
        if content == self.state.content {
            return self.clone();
        }
        Self { state: State { content, ..self.state }, made: Some(bytes.into()) }
    }
}

impl Source<'_> {
    /// The error is a sentence on why the version has no lines to show.
    pub fn text(self, side: &Side) -> Result<Vec<u8>, &'static str> {
        const GONE: &str = "A version of it is too large, or was not kept.";
        let bytes = match (side.made(), side.state.content) {
            (Some(bytes), _) => bytes,
            (None, Content::Absent) => Vec::new(),
            (None, Content::Version(hash)) => {
                // A version that was only moved is not in the store.
                let on_disk = || self.workspace.bytes_of(self.name).filter(|bytes| Hash::of(bytes) == hash);
                self.workspace.versions.get(&hash.digest()).ok().flatten().or_else(on_disk).ok_or(GONE)?
            }
            (None, _) => return Err(GONE),
        };
        match () {
            () if content::link_target(&bytes).is_some() => Err("It is a symbolic link."),
            () if text::other_than_text(&bytes).is_some() => Err("It is a binary file."),
            () if bytes.len() > limits::TEXT || has_too_many_lines(&bytes) => Err("It is too large to show."),
            () => Ok(bytes),
        }
    }

    /// The file as it is now, unless it is out of a revert's reach.
    fn now(self, is_witnessed: bool) -> Option<Side> {
        let path = self.workspace.locate(self.name, is_witnessed).ok()?;
        match self.workspace.obstacle_above(self.name) {
            Some(_) => Some(Side::of(Content::Absent.into())),
            None => Workspace::look(&path).ok().map(Side::of),
        }
    }
}

impl Pending {
    pub fn texts(&self, source: Source) -> Result<[Vec<u8>; 2], &'static str> {
        Ok([source.text(&self.reviewed)?, source.text(&self.current)?])
    }

    /// Whether the file is there on both sides, so that its hunks can go one by one.
    pub fn is_divisible(&self) -> bool {
        !self.reviewed.is_absent() && !self.current.is_absent()
    }

    /// The mode before and after the agent changed it, if it still has the second.
    pub fn changed_mode(&self) -> Option<[u16; 2]> {
        let steps = &self.steps[self.first..];
        let before = steps.iter().find_map(|step| step.before.mode)?;
        let after = steps.iter().rev().find_map(|step| step.after.mode)?;
        let is_the_agents =
            steps.iter().any(|step| step.author != Author::Revert && step.after.mode == Some(after));
        let stands = self.is_divisible() && before != after && self.current.state.mode == Some(after);
        (stands && is_the_agents).then_some([before, after])
    }

    /// Takes in a change that is not the agent's. What it replaces whole is no longer the agent's to answer for.
    fn follow(&mut self, later: Side, source: Source) {
        if later.state.content != self.current.state.content {
            self.reviewed = self.reviewed_beside(&later, source).unwrap_or_else(|| later.clone());
        }
        self.current = later;
    }

    fn reviewed_beside(&self, later: &Side, source: Source) -> Option<Side> {
        if later.state.content == self.reviewed.state.content {
            return Some(self.reviewed.clone());
        }
        if self.reviewed.state.content == self.current.state.content
            || self.current.is_absent()
            || later.is_absent()
        {
            return None;
        }
        let ([old, new], later) = (self.texts(source).ok()?, source.text(later).ok()?);
        let carried = Comparison::new(&old, &new).old_beside(&later);
        if self.reviewed.is_absent() {
            return (carried != later).then(|| self.reviewed.clone());
        }
        // A change that only takes hunks out can be read in several ways, but leaves the reviewed version alone.
        let is_nearer = Comparison::new(&old, &later).size() < Comparison::new(&carried, &later).size();
        Some(if is_nearer { self.reviewed.clone() } else { self.reviewed.with_text(carried) })
    }
}

impl Ledger {
    /// Whether the agent has touched the file since it was last kept whole. This reads nothing.
    pub(in crate::ledger) fn may_be_pending(&self, name: &str) -> bool {
        self.steps_to_review(name).is_some()
    }

    /// `None` if the file has nothing to review.
    pub(in crate::ledger) fn pending(&self, source: Source) -> Option<Pending> {
        let (steps, first) = self.steps_to_review(source.name)?;
        let [reviewed, current] = match self.kept.get(source.name).and_then(|(_, part)| part.as_ref()) {
            Some(part) => [&part.reviewed, &part.current].map(|side| Content::of_version(Some(side)).into()),
            None => [steps[first].before; 2],
        };
        let mut file =
            Pending { reviewed: Side::of(reviewed), current: Side::of(current), steps: Vec::new(), first };
        // Undoing a revert brings back what was to review before it.
        let mut before_reverts = HashMap::new();
        for step in &steps[first..] {
            let [before, after] = [step.before, step.after].map(Side::of);
            file.follow(before, source);
            if step.author == Author::Revert {
                let earlier = before_reverts.get(&after.state.content).cloned();
                before_reverts.insert(file.current.state.content, file.reviewed.clone());
                file.follow(after, source);
                file.reviewed = earlier.unwrap_or(file.reviewed);
            } else {
                file.current = after;
                before_reverts.clear();
            }
        }
        if let Some(now) = source.now(steps.iter().all(|step| step.is_witnessed)) {
            file.follow(now, source);
        }
        file.steps = steps;
        (file.reviewed.state.content != file.current.state.content || file.changed_mode().is_some())
            .then_some(file)
    }

    /// All steps of a file that is worth a review, and the place of the first that has had none.
    fn steps_to_review(&self, name: &str) -> Option<(Vec<Step>, usize)> {
        let file = self.files.get(name).filter(|file| file.area.is_none_or(|area| area == Area::Source))?;
        let steps = GitPath::of(name).is_none().then(|| file.steps())?;
        let kept_at = match self.kept.get(name) {
            Some((_, Some(part))) => {
                let first = part.steps.min(steps.len());
                return Some((steps, first));
            }
            Some((at, None)) => *at,
            None => self.all_kept_at,
        };
        let first = steps
            .iter()
            .position(|step| step.at > kept_at && step.author != Author::Revert && step.is_of_a_file())?;
        Some((steps, first))
    }
}
