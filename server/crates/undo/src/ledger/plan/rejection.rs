//! Takes out of the files what a person has rejected in a review.

use std::collections::{BTreeSet, HashSet};

use sidekeep_files::{diff, text};
use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::RevertedHunk;
use sidekeep_protocol::methods::Reject;

use super::{Plan, Planner, Verdict, unavailable};
use crate::ledger::Ledger;
use crate::ledger::choice::Choice;
use crate::ledger::review::{Comparison, Pending, Side, Source, lines, no_such_hunk};
use crate::ledger::rewind::Rewound;
use crate::state::{Content, State};
use crate::workspace::folders_above;
use crate::{Holder, Workspace, limits};

const MIXED: &str =
    "someone else has written inside one of its hunks. Reject that hunk by itself, or edit it";

impl Ledger {
    /// The review has shown each change, so one that a comparison found needs no other answer.
    pub fn plan_rejection(&self, workspace: &Workspace, request: &Reject) -> Result<Plan, Refusal> {
        let pending = |name| Some((Source { workspace, name }, self.pending(Source { workspace, name })?));
        let files: Box<dyn Iterator<Item = (Source, Pending)>> =
            match self.chosen_file(workspace, request.path.as_deref(), request.hunk.as_deref())? {
                Some(file) => Box::new(std::iter::once(file)),
                None => Box::new(self.files.keys().map(|name| &**name).filter_map(pending)),
            };
        let holder = Holder::outside_turns(&request.session_id);
        let mut planner = Planner::new(self, workspace, Some(&holder));
        let (mut rejected, mut emptied) = (Vec::new(), BTreeSet::new());
        for (source, file) in files {
            let name = source.name;
            let wanted = match &request.hunk {
                Some(id) => without_hunk(&file, source, id).ok_or_else(|| no_such_hunk(name))?,
                None if has_lines_of_others(&file, source) => {
                    planner.conflicts.insert(name.into(), MIXED.to_owned());
                    continue;
                }
                None => file.reviewed.clone(),
            };
            let old_mode = file.changed_mode().filter(|_| request.hunk.is_none()).map(|[old, _]| old);
            planner.consider(name, &file.steps, |_, now| {
                if Side::of(now).state.content != file.current.state.content {
                    return Err("it is being changed".to_owned());
                }
                let stays = file.is_divisible() && !now.is_link && !wanted.state.is_link;
                let mode = if stays { old_mode.or(now.mode) } else { wanted.state.mode };
                let rewound = Rewound {
                    state: State { mode, ..wanted.state },
                    merged: wanted.made(),
                    is_uncertain: false,
                };
                Ok(Some(Verdict { rewound, is_quiet: false }))
            })?;
            if planner.changes.contains_key(name) && rejected.len() < limits::TOLD_FILES {
                let diff = match (source.text(&wanted), source.text(&file.current)) {
                    (Ok(old), Ok(new)) => diff::patch(&old, &new, limits::TOLD_HUNK).text,
                    (Err(why), _) | (_, Err(why)) => format!("{why}\n"),
                };
                rejected.push(RevertedHunk { path: name.to_owned(), diff });
            }
            emptied.extend(folders_above(name).filter(|_| wanted.is_absent()));
        }
        for folder in emptied {
            planner.remove_if_made_and_empty(folder)?;
        }
        // The other hunks stay, which is no merge with someone else's work.
        planner.merged.clear();
        let chosen = request.path.as_ref().map(std::slice::from_ref);
        planner.fit_together(&Choice::new(chosen, workspace.root));
        rejected.retain(|hunk| planner.changes.contains_key(hunk.path.as_str()));
        let mut plan = planner.finish().map_err(unavailable)?;
        plan.reverted.rejected = rejected;
        Ok(plan)
    }
}

impl<'a> Planner<'a> {
    fn remove_if_made_and_empty(&mut self, folder: &'a str) -> Result<(), Refusal> {
        let steps = self.steps(folder);
        if steps.first().is_some_and(|first| first.before.content == Content::Absent) {
            let rewound = Rewound { state: Content::Absent.into(), merged: None, is_uncertain: false };
            self.consider(folder, &steps, |_, now| {
                Ok((now.content == Content::Folder).then_some(Verdict { rewound, is_quiet: true }))
            })?;
            self.conflicts.remove(folder);
        }
        Ok(())
    }
}

/// `None` if the file has no such hunk.
fn without_hunk(file: &Pending, source: Source, id: &str) -> Option<Side> {
    let [old, new] = file.texts(source).ok()?;
    let comparison = Comparison::new(&old, &new);
    let place = comparison.find(id)?;
    Some(match file.is_divisible() {
        true => file.reviewed.with_text(comparison.without(|other| other == place)),
        false => file.reviewed.clone(),
    })
}

/// Whether rejecting the file would take a line that someone else has written, between its steps or after them.
fn has_lines_of_others(file: &Pending, source: Source) -> bool {
    let left = file.steps.iter().map(|step| Side::of(step.after));
    let found = file.steps.iter().skip(1).map(|step| Side::of(step.before)).chain([file.current.clone()]);
    let mut edits =
        left.zip(found).filter(|(left, found)| left.state.content != found.state.content).peekable();
    if edits.peek().is_none() {
        return false;
    }
    let is_current = |side: &Side| side.state.content == file.current.state.content;
    let Ok([old, new]) = file.texts(source) else { return edits.any(|(_, found)| is_current(&found)) };
    let at_stake = &written_lines(&new) - &written_lines(&old);
    edits.any(|(left, found)| match (source.text(&left), source.text(&found)) {
        (Ok(left), Ok(found)) => {
            written_lines(&found).difference(&written_lines(&left)).any(|line| at_stake.contains(line))
        }
        _ => is_current(&found),
    })
}

/// Blank lines, line ends and a byte order mark are nobody's writing.
fn written_lines(bytes: &[u8]) -> HashSet<&[u8]> {
    let bare = lines(text::without_bom(bytes)).into_iter().map(text::without_line_end);
    bare.filter(|line| !line.trim_ascii().is_empty()).collect()
}
