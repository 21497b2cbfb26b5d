//! Works out what a revert would do to files. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sidekeep_protocol::facts::FileDelta;
use sidekeep_protocol::methods::{Restoration, Revert};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence};

use super::choice::Choice;
use super::file::File;
use super::steps::{Blame, Step, blame};
use super::{Ledger, Moment, Turn, at_most_a_few};
use crate::workspace::{Found, Workspace};
use crate::{Versions, content, limits, name};

#[derive(Debug)]
pub struct Plan {
    /// For `Reverted`: `before` is the file as it is now.
    pub files: Vec<FileDelta>,
    pub restoration: Restoration,
}

enum Verdict {
    Unchanged,
    Uncertain,
    /// With what must go first, if anything.
    Restore(FileDelta, Option<PathBuf>),
}

struct Planner<'a> {
    versions: &'a Versions,
    workspace: Workspace<'a>,
    includes_commands: bool,
}

impl Ledger {
    /// `branch` is the git branch now, and `back_to` the moment of the request's `toSequence`.
    pub fn plan(
        &self,
        versions: &Versions,
        root: &Path,
        branch: Option<&str>,
        request: &Revert,
        back_to: Moment,
    ) -> Result<Plan, Refusal> {
        if request.paths.as_ref().is_some_and(|paths| paths.is_empty() || paths.contains(&String::new())) {
            let message = "paths must name files or folders. For all files, give filesOnly";
            return Err(Refusal::new(ErrorCode::InvalidParams, message));
        }
        let (to, choice) = (request.to_sequence, Choice::new(request.paths.as_deref(), root));
        let includes_commands = request.include_commands == Some(true);
        let planner = Planner { versions, workspace: Workspace::new(root, versions), includes_commands };
        let since =
            |file: &File| file.steps().into_iter().filter(|step| step.at > back_to).collect::<Vec<_>>();
        let changed: Vec<_> = (self.files.iter())
            .filter(|(name, _)| choice.includes(name))
            .map(|(name, file)| (name.as_str(), since(file)))
            .filter(|(_, steps)| !steps.is_empty())
            .collect();

        let (mut files, mut uncertain, mut conflicts) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (name, steps) in &changed {
            match planner.judge(name, steps) {
                Ok(Verdict::Unchanged) => {}
                Ok(Verdict::Uncertain) => uncertain.push((*name).to_owned()),
                Ok(Verdict::Restore(file, obstacle)) => files.push((file, obstacle)),
                Err(cause) => _ = conflicts.insert((*name).to_owned(), cause),
            }
        }
        let files = planner.without_obstructed(files, &mut conflicts);
        check_size(&files)?;

        let explain = |(name, cause)| format!("{name} is left as it is: {cause}");
        let unmatched = choice.unmatched(changed.iter().map(|(name, _)| *name));
        let unmatched =
            unmatched.iter().map(|path| format!("The session did not change {path} after event {to}"));
        let mut warnings = Vec::from_iter(self.branch_warning(to, branch));
        warnings.extend(at_most_a_few(conflicts.iter().map(explain).collect()));
        warnings.extend(at_most_a_few(unmatched.collect()));
        warnings.extend(self.split_turn_warning(back_to).filter(|_| includes_commands));
        warnings.extend(self.gaps(None, back_to));
        let restored = files.iter().map(|file| file.path.clone()).collect();
        let conflicts = conflicts.into_keys().collect();
        Ok(Plan {
            files,
            restoration: Restoration { restored, conflicts, uncertain, warnings, undo_sequence: None },
        })
    }

    fn branch_warning(&self, to: Sequence, now: Option<&str>) -> Option<String> {
        let current = self.branches.partition_point(|(from, _)| *from <= to).saturating_sub(1);
        let now = now?;
        let other = self.branches[current..]
            .iter()
            .filter_map(|(_, branch)| branch.as_ref())
            .find(|branch| *branch != now)?;
        Some(format!(
            "This goes back across a switch of the git branch: the session worked on {other}, and the \
             workspace is now on {now}. A revert changes files and never the branch"
        ))
    }

    fn split_turn_warning(&self, to: Moment) -> Option<String> {
        let is_split = |turn: &&Turn| {
            turn.closing.is_some()
                && turn.results.first().is_some_and(|(_, first)| *first <= to)
                && turn.last_command > Some(to)
        };
        let (id, to) = (&self.turns.iter().find(is_split)?.id, to.sequence);
        Some(format!(
            "Event {to} lies between two commands of turn {id}. Their changes are known only together, so \
             those of the earlier ones may go back too"
        ))
    }
}

impl Planner<'_> {
    /// The error is the cause of a conflict.
    fn judge(&self, name: &str, steps: &[Step]) -> Result<Verdict, String> {
        let wanted = steps.first().and_then(|first| first.before.clone());
        let path = match self.workspace.locate(name) {
            Err(_) if steps.last().is_some_and(|last| last.after == wanted) => return Ok(Verdict::Unchanged),
            located => located?,
        };
        let found = self.workspace.look(&path)?;
        let now = found.digest();
        if now == wanted {
            // Behind a link, a file of that name may well be there still.
            return match self.workspace.obstacle_above(&path) {
                Some(link) if path.exists() && steps.last().is_some_and(|last| last.after.is_some()) => {
                    Err(self.workspace.in_the_way(&link))
                }
                _ => Ok(Verdict::Unchanged),
            };
        }
        match (blame(&steps.iter().collect::<Vec<_>>(), &now), &found) {
            (Blame::SomeoneElse, Found::Obstacle(obstacle)) => {
                return Err(self.workspace.in_the_way(obstacle));
            }
            (Blame::SomeoneElse, _) => return Err("someone else changed it too".to_owned()),
            (Blame::Commands, _) if !self.includes_commands => return Ok(Verdict::Uncertain),
            _ => {}
        }
        wanted.as_ref().map(|digest| self.versions.require(digest)).transpose()?;
        let (mode_now, obstacle) = match found {
            Found::Version(version, _) => (content::mode(&version.metadata), None),
            Found::Obstacle(obstacle) => (None, Some(obstacle)),
            Found::Nothing => (None, None),
        };
        // The present mode is for when this revert is undone.
        let mode = mode_now.or_else(|| steps.iter().find_map(|step| step.mode));
        Ok(Verdict::Restore(FileDelta { path: name.to_owned(), before: now, after: wanted, mode }, obstacle))
    }

    /// An obstacle is none if this revert deletes it, or all the files in it.
    fn without_obstructed(
        &self,
        files: Vec<(FileDelta, Option<PathBuf>)>,
        conflicts: &mut BTreeMap<String, String>,
    ) -> Vec<FileDelta> {
        let deleted = files.iter().filter(|(file, _)| file.after.is_none());
        let deleted = deleted.map(|(file, _)| self.workspace.root.join(name::decode(&file.path))).collect();
        let is_free = |(file, obstacle): (FileDelta, Option<PathBuf>)| match obstacle {
            Some(obstacle) if !goes(&obstacle, &deleted) => {
                conflicts.insert(file.path, self.workspace.in_the_way(&obstacle));
                None
            }
            _ => Some(file),
        };
        files.into_iter().filter_map(is_free).collect()
    }
}

fn goes(path: &Path, deleted: &BTreeSet<PathBuf>) -> bool {
    let all_go = |mut children: std::fs::ReadDir| {
        children.all(|child| child.is_ok_and(|child| goes(&child.path(), deleted)))
    };
    deleted.contains(path) || (!path.is_symlink() && path.read_dir().is_ok_and(all_go))
}

fn check_size(files: &[FileDelta]) -> Result<(), Refusal> {
    if files.iter().map(|file| limits::listed_size(&file.path)).sum::<usize>() <= limits::REVERTED {
        return Ok(());
    }
    let message = format!(
        "{} files are too many for one revert. Take some folders back first, by their paths",
        files.len()
    );
    Err(Refusal::new(ErrorCode::LimitExceeded, message))
}
