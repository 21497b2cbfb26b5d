//! Takes a moved file back with what someone else has since changed in it.
//!
//! A move is recorded as a deletion and a creation. Judged apart, the first would bring back the old version and
//! the second would be a conflict.

use std::collections::HashMap;

use sidekeep_protocol::Refusal;

use super::{Change, Planner, unavailable};
use crate::git::GitPath;
use crate::ledger::Moment;
use crate::ledger::rewind::rewind;
use crate::ledger::steps::{Author, Step};
use crate::state::{Content, Hash, State};

impl<'a> Planner<'a> {
    pub(super) fn follow_moves(&mut self) -> Result<(), Refusal> {
        let ledger = self.ledger;
        let known = |name: &str| ledger.files.get_key_value(name).map(|(name, _)| &**name);
        let outside_git = |name: &&str| GitPath::of(name).is_none();
        let stuck: Vec<&'a str> =
            self.conflicts.keys().filter_map(|name| known(name)).filter(outside_git).collect();
        if stuck.is_empty() {
            return Ok(());
        }
        let mut origins = HashMap::<(u64, Hash), Vec<&'a str>>::new();
        let comes_back = self.changes.iter().filter(|(_, change)| change.now.content == Content::Absent);
        for name in comes_back.filter_map(|(name, _)| known(name)).filter(outside_git) {
            if let Some(last) = self.steps(name).pop().filter(|last| last.after.content == Content::Absent)
                && let Some(hash) = last.before.content.hash()
            {
                origins.entry((last.at.commit, hash)).or_default().push(name);
            }
        }
        for name in stuck {
            let first =
                self.steps(name).into_iter().next().filter(|first| first.before.content == Content::Absent);
            let arrival = first.and_then(|first| Some((first.at.commit, first.after.content.hash()?)));
            let Some(alike) = arrival.and_then(|arrival| origins.get_mut(&arrival)) else { continue };
            // Of several files with the same content, it is the one whose path ends most like this one's.
            let shared =
                |other: &str| other.bytes().rev().zip(name.bytes().rev()).take_while(|(a, b)| a == b).count();
            if let Some(best) = (0..alike.len()).max_by_key(|place| shared(alike[*place])) {
                self.move_back(name, alike.swap_remove(best))?;
            }
        }
        Ok(())
    }

    /// Judges the steps under both names as those of one file. If that fails too, the conflict stands.
    fn move_back(&mut self, name: &'a str, origin: &'a str) -> Result<(), Refusal> {
        let (mut steps, later) = (self.steps(origin), self.steps(name));
        let Ok(Some((now, None))) = self.look(name, &later) else { return Ok(()) };
        let is_free = self.workspace.check_not_held(&self.workspace.path(name)).is_ok();
        let Some((moving, arrival)) = steps.last_mut().zip(later.first()) else { return Ok(()) };
        moving.after = arrival.after;
        steps.extend_from_slice(&later[1..]);
        if !is_free || now.content.hash().is_none() || !steps.iter().all(|step| is_safe_to_carry(step, now)) {
            return Ok(());
        }
        let Ok(rewound) = rewind(&steps, now, Some(&|hash| self.read(name, now, hash))) else {
            return Ok(());
        };
        if rewound.state.content.hash().is_none() || (rewound.is_uncertain && !self.includes_commands) {
            return Ok(());
        }
        if let Some(bytes) = &rewound.merged {
            self.keep_merged(origin, bytes).map_err(unavailable)?;
        }
        self.merged.insert(origin);
        if let Some(change) = self.changes.get_mut(origin) {
            change.wanted = rewound.state;
            change.is_at_hand = rewound.state.content != now.content;
        }
        let wanted = Content::Absent.into();
        self.changes
            .insert(name.into(), Change { now, wanted, obstacle: None, is_at_hand: true, is_quiet: false });
        self.conflicts.remove(name);
        Ok(())
    }
}

/// A set-id bit needs the checks of an ordinary revert.
fn is_safe_to_carry(step: &Step, now: State) -> bool {
    [step.before, step.after, now]
        .iter()
        .all(|state| state.mode.is_none_or(|mode| mode & crate::state::SET_ID == 0))
}

/// Has each revert that moved someone's changes back read as a plain one, with those changes made beside it.
/// A later revert then keeps them, as it keeps anyone else's. Only steps after `back_to` are touched.
pub fn set_carried_changes_apart(steps: &mut [Step], back_to: Moment) {
    for place in 1..steps.len() {
        let (earlier, [step, ..]) = steps.split_at_mut(place) else { continue };
        let last = &earlier[place - 1];
        if step.author != Author::Revert || last.author == Author::Revert || last.at <= back_to {
            continue;
        }
        let is_known =
            |content| earlier.iter().any(|it| it.before.content == content || it.after.content == content);
        let is_unbroken = earlier.windows(2).all(|pair| pair[0].after.content == pair[1].before.content);
        match (step.before.content, step.after.content) {
            (Content::Absent, arrived @ Content::Version(_))
                if last.after.content == Content::Absent && is_unbroken && !is_known(arrived) =>
            {
                step.after = last.before;
            }
            (left @ Content::Version(_), Content::Absent)
                if last.after.content.is_file() && !is_known(left) =>
            {
                step.before = last.after;
            }
            _ => {}
        }
    }
}
