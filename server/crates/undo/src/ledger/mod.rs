//! What a session and its subsessions did to files: a fold of their events.

mod choice;
mod diff;
mod file;
mod fold;
pub mod hunk_id;
mod plan;
mod review;
mod rewind;
mod steps;

use std::collections::BTreeMap;

pub use fold::History;
pub use plan::Plan;
use sidekeep_protocol::facts::KeptPart;
use sidekeep_protocol::{Sequence, SessionId, TurnId};

use self::file::File;
use crate::limits;

#[derive(Default)]
pub struct Ledger {
    files: BTreeMap<Box<str>, File>,
    /// A subsession's turn comes after its parent's.
    turns: Vec<Turn>,
    /// Each subsession's turn.
    nodes: BTreeMap<SessionId, TurnPlace>,
    /// The git branch, from each of the root's events on.
    branches: Vec<(Sequence, Option<String>)>,
    /// For each of a fork's subsessions that cannot be read, the root's turn that it ran in.
    gone: Vec<TurnPlace>,
    /// The reverts whose lists cannot be read whole, each with the cause.
    lost_reverts: Vec<(Moment, String)>,
    /// When a person last kept all changes.
    all_kept_at: Moment,
    /// For each file, when they have since last kept all of it or a part.
    kept: BTreeMap<String, (Moment, Option<KeptPart>)>,
}

/// A time that all sessions of a tree share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub commit: u64,
    /// The sequence in the root. A subsession's events come before the root's of the same commit.
    pub sequence: Sequence,
}

/// An index into `Ledger::turns`.
type TurnPlace = usize;

struct Turn {
    id: TurnId,
    /// The parent's turn, if this is a subsession's.
    within: Option<TurnPlace>,
    /// The start of its first command.
    watched_from: Option<Moment>,
    /// The results of its commands, by their sequences in its own session.
    results: Vec<(Sequence, Moment)>,
    /// The result of its last command, or the start of one that runs.
    last_command: Option<Moment>,
    runs_a_command: bool,
    /// It was open when its session was copied, so it will never end.
    is_left: bool,
    /// When its survey began, in format 1.
    closing: Option<Moment>,
    ended: Option<Moment>,
    /// Why some of what its commands did may be missing.
    gap: Option<String>,
}

impl Ledger {
    /// A subsession has only one turn.
    pub fn turn_of(&self, node: &SessionId) -> Option<&TurnId> {
        self.nodes.get(node).map(|turn| &self.turns[*turn].id)
    }

    /// The subsessions that could be read.
    pub fn nodes(&self) -> impl Iterator<Item = &SessionId> {
        self.nodes.keys()
    }

    /// Whether a subsession has outlasted its root's turn, and may yet tell of changes.
    pub fn is_settling(&self) -> bool {
        let open = || self.turns.iter().filter(|turn| turn.ended.is_none() && !turn.is_left);
        open().next().is_some() && open().all(|turn| turn.within.is_some())
    }

    /// The root's turn that this one is, or ran in.
    fn root_turn(&self, turn: TurnPlace) -> TurnPlace {
        self.turns[turn].within.map_or(turn, |parent| self.root_turn(parent))
    }

    /// Whether `turn` is `whole`, or that of a subsession below it. Without a `whole`, any turn is.
    fn is_part(&self, turn: TurnPlace, whole: Option<TurnPlace>) -> bool {
        let mut lineage = std::iter::successors(Some(turn), |turn| self.turns[*turn].within);
        whole.is_none_or(|whole| lineage.any(|turn| turn == whole))
    }

    /// What may be missing of the changes in `whole` that came `after` a moment. The latest comes first.
    fn gaps(&self, whole: Option<TurnPlace>, after: Moment) -> Vec<String> {
        let mut gaps = BTreeMap::new();
        let last_turn = self.turns.iter().rposition(|turn| turn.within.is_none());
        for (place, Turn { last_command, runs_a_command, gap, .. }) in self.turns.iter().enumerate() {
            let gap = gap.as_deref().or(runs_a_command.then_some("one of them has not ended"));
            if let Some(gap) = gap.filter(|_| *last_command > Some(after) && self.is_part(place, whole)) {
                let turn = if Some(self.root_turn(place)) == last_turn {
                    "the last turn"
                } else {
                    "an earlier turn"
                };
                let warning = format!("Not all that the commands of {turn} did is recorded: {gap}");
                gaps.insert((last_command, place), warning);
            }
        }
        let is_wanted = |turn: TurnPlace| {
            self.is_part(turn, whole) && self.turns[turn].ended.is_none_or(|end| end > after)
        };
        let gone = self.gone.iter().filter(|turn| is_wanted(**turn)).count();
        let gone = (gone > 0).then(|| {
            let who = if gone == 1 { "a subsession".to_owned() } else { format!("{gone} subsessions") };
            format!(
                "What {who} changed is left out: that belongs to the session that this one was forked from, \
                 which was deleted or is elsewhere"
            )
        });
        let reverts = self.lost_reverts.iter().rev().filter(|(at, _)| *at > after && whole.is_none());
        let reverts =
            reverts.map(|(_, cause)| format!("Not all that an earlier revert did is known: {cause}"));
        [Vec::from_iter(gone), reverts.collect(), gaps.into_values().rev().collect()]
            .map(at_most_a_few)
            .concat()
    }
}

fn at_most_a_few(mut warnings: Vec<String>) -> Vec<String> {
    if warnings.len() > limits::WARNINGS {
        let more = warnings.drain(limits::WARNINGS..).count();
        warnings.push(format!("{more} more such warnings are not shown"));
    }
    warnings
}
