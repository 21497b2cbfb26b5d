//! Keeps the files that may be all that is left of one that cannot be put back.
//!
//! A command may have copied, packed, or moved and changed such a file, and no digest shows that.

use std::collections::HashSet;

use super::{Change, Planner};
use crate::git::{GitPath, Part};
use crate::ledger::Moment;
use crate::ledger::steps::{Author, Step};
use crate::limits;
use crate::state::{Content, Hash};

/// A file whose earlier content is neither stored nor known to be under another name.
#[derive(Clone, Copy)]
struct Loss<'a> {
    /// The last moment at which a command could have read that content.
    until: Moment,
    name: &'a str,
    is_deleted: bool,
}

fn is_written_by_a_command(step: &Step) -> bool {
    matches!(step.author, Author::Recorded | Author::Command)
        && step.after.content.is_file()
        && step.after.content != step.before.content
}

impl<'a> Planner<'a> {
    /// After a deletion, no file that could stem from it is removed. After any loss, no large one is replaced
    /// either. Small ones are, or one log that has grown would keep every source file from going back.
    pub(super) fn drop_what_may_remain_of_a_loss(&mut self) {
        let losses = self.losses();
        let latest = |only_deleted: bool| {
            let alike = losses.iter().filter(|loss| loss.is_deleted || !only_deleted);
            alike.max_by_key(|loss| loss.until).map(|loss| self.through_passing_files(*loss))
        };
        let (deletion, Some(any)) = (latest(true), latest(false)) else { return };
        let cause = |planner: &Self, name: &str, change: &Change| {
            let is_data = GitPath::of(name).is_none_or(|path| path.part == Part::Object);
            if !is_data || change.now.is_link || change.now.content == change.wanted.content {
                return None;
            }
            change.now.content.hash()?;
            let loss = match planner.workspace.path(name).symlink_metadata().ok()?.len() {
                0 => return None,
                size if size > limits::COMPARED_IGNORED => any,
                _ => deletion.filter(|_| !change.wanted.content.is_file())?,
            };
            let written = planner.steps(name).into_iter().find(is_written_by_a_command)?;
            (written.at <= loss.until).then(|| {
                format!("it may be all that is left of {}, whose earlier content was not kept", loss.name)
            })
        };
        // A file that is moved back is not lost, whatever it holds.
        let wanted: HashSet<_> = self.changes.values().map(|change| change.wanted.content).collect();
        self.drop_where(|planner, name, change| {
            cause(planner, name, change).filter(|_| !wanted.contains(&change.now.content))
        });
        for top in self.new_repositories.clone() {
            let is_its_object =
                |name: &str| GitPath::of(name).is_some_and(|it| it.top == top && it.part == Part::Object);
            let cause = self.conflicts.iter().find(|(name, _)| is_its_object(name));
            if let Some(cause) = cause.map(|(_, cause)| cause.clone()) {
                self.changes.remove(top);
                self.leave_repository(top.into(), cause);
            }
        }
    }

    fn losses(&self) -> Vec<Loss<'a>> {
        let ledger = self.ledger;
        let names = || ledger.files.keys().map(|name| &**name);
        let mut in_workspace: Option<HashSet<Hash>> = None;
        let mut losses = Vec::new();
        for name in names().filter(|name| !self.changes.contains_key(*name) && GitPath::of(name).is_none()) {
            let steps = self.steps(name);
            let (Some(first), Some(last)) = (steps.first(), steps.last()) else { continue };
            let is_lost = match first.before.content {
                Content::Unknown => true,
                Content::Version(hash) if last.after.content != first.before.content => {
                    let left =
                        || names().filter_map(|it| self.steps(it).pop()?.after.content.hash()).collect();
                    !self.workspace.versions.has(&hash.digest()).unwrap_or(false)
                        && !in_workspace.get_or_insert_with(left).contains(&hash)
                }
                _ => false,
            };
            if is_lost {
                let is_deleted = steps.iter().any(|step| !step.after.content.is_file());
                losses.push(Loss { until: last.at, name, is_deleted });
            }
        }
        losses
    }

    /// The content may have lived on in a file that a later command then moved or packed in its turn.
    fn through_passing_files(&self, mut loss: Loss<'a>) -> Loss<'a> {
        let life = |name: &str| {
            let steps = self.steps(name);
            let written = steps.iter().find(|step| is_written_by_a_command(step))?;
            let gone = steps.iter().rfind(|step| step.after.content == Content::Absent)?;
            Some((written.at, gone.at))
        };
        let names = self.ledger.files.keys().filter(|name| GitPath::of(name).is_none());
        let mut lives: Vec<_> = names.filter_map(|name| life(name)).collect();
        lives.sort();
        for (written, gone) in lives {
            if written <= loss.until {
                loss.until = loss.until.max(gone);
            }
        }
        loss
    }
}
