//! Puts one file's changes in order, from all that the sessions of a tree saw of it.
//!
//! Sessions run side by side, so one's comparison of the workspace takes in the others' edits, and several
//! report the same command's work. A comparison therefore counts only as two sightings of the file. What
//! lies between neighbouring sightings and edits is put down to commands, once, if any ran there.

use std::ops::RangeInclusive;

use sidekeep_protocol::facts::Area;

use super::steps::{Author, Step};
use super::{Moment, TurnPlace};
use crate::state::{Content, State};

#[derive(Default)]
pub struct File {
    /// The changes that are known exactly, in the order in which they were made.
    exact: Vec<Exact>,
    comparisons: Vec<Comparison>,
    /// The area that the last command to change it found it in.
    pub area: Option<Area>,
}

/// An edit, a revert or a recorded change.
pub struct Exact {
    pub step: Step,
    /// The earliest that it could have been made. A command's is known only when the command ends.
    pub since: Moment,
    /// By when it had been made.
    pub done: Moment,
}

/// A change between the scans before and after one call.
///
/// In format 1 it is a change that a turn's own edits do not explain. It then runs from the turn's baseline or one
/// of those edits, to the next of them or the survey.
pub struct Comparison {
    pub before: State,
    pub after: State,
    pub is_witnessed: bool,
    pub turn: TurnPlace,
    /// The result of the turn's last command that could have made it.
    pub last_command: Moment,
    /// Each scan was made at some time within these.
    pub baseline: RangeInclusive<Moment>,
    pub survey: RangeInclusive<Moment>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    At,
    After,
}

type Time = (Moment, Side);

/// The file's version at a time, and the step that then changed it.
struct Sighting<'a> {
    time: Time,
    state: State,
    step: Option<&'a Step>,
}

impl File {
    pub fn add_exact(&mut self, exact: Exact) {
        make_room(&mut self.exact);
        self.exact.insert(self.through(exact.step.at).len(), exact);
    }

    /// Moves a recorded change ahead of a step that was made while its command ran, and that built on it.
    pub fn put_in_order(&mut self) {
        for late in 1..self.exact.len() {
            let (Exact { step, since, .. }, earlier) = (&self.exact[late], &self.exact[..late]);
            if step.author != Author::Recorded || earlier[late - 1].step.after.content == step.before.content
            {
                continue;
            }
            let builds_on_it =
                |other: &Exact| other.step.at > *since && other.step.before.content == step.after.content;
            if let Some(place) = earlier.iter().rposition(builds_on_it) {
                self.exact[late].step.at = self.exact[place].step.at;
                self.exact[place..=late].rotate_right(1);
            }
        }
    }

    /// Takes back the latest step, if it is of that moment.
    pub fn withdraw(&mut self, at: Moment) {
        self.exact.pop_if(|last| last.step.at == at);
    }

    pub fn add_comparison(&mut self, comparison: Comparison) {
        make_room(&mut self.comparisons);
        self.comparisons.push(comparison);
    }

    pub fn steps(&self) -> Vec<Step> {
        if self.comparisons.is_empty() {
            return self.exact.iter().map(|exact| exact.step.clone()).collect();
        }
        let mut sightings: Vec<_> = (self.exact.iter())
            .map(|Exact { step, .. }| Sighting {
                time: (step.at, Side::At),
                state: step.before,
                step: Some(step),
            })
            .collect();
        let mut coming: Vec<_> = self
            .comparisons
            .iter()
            .map(|comparison| (self.sight(comparison, &mut sightings), comparison))
            .collect();
        sightings.sort_by_key(|sighting| sighting.time);
        coming.sort_by_key(|(from, _)| *from);

        let (mut steps, mut open, mut coming) = (Vec::new(), Vec::new(), coming.into_iter().peekable());
        for (last, next) in [None].into_iter().chain(sightings.iter().map(Some)).zip(&sightings) {
            while let Some((_, comparison)) = coming.next_if(|(from, _)| *from < next.time) {
                open.push(comparison);
            }
            if let Some(last) = last {
                open.retain(|comparison| comparison.last_command > last.time.0);
                steps.extend(by_commands(last, next, &open));
            }
            steps.extend(next.step.cloned());
        }
        steps
    }

    /// Adds what the comparison saw by a scan, and gives the time that it begins at.
    fn sight<'a>(&self, comparison: &'a Comparison, sightings: &mut Vec<Sighting<'a>>) -> Time {
        let Comparison { before, after, turn, last_command, baseline, survey, .. } = comparison;
        let watched =
            self.through(*survey.end()).iter().rev().take_while(|edit| edit.step.at > *baseline.start());
        let own = watched.filter(|edit| *edit.step.turns == [*turn]).map(|edit| edit.step.at);
        if own.clone().all(|edit| edit < *last_command) {
            let is_late = survey == baseline || self.during(survey).next().is_some();
            let unmatched = if is_late { survey.end() } else { survey.start() };
            let time = self.times_of(after.content, survey).max().unwrap_or((*unmatched, Side::After));
            sightings.push(Sighting { time, state: *after, step: None });
        }
        if let Some(edit) = own.filter(|edit| edit < last_command).max() {
            return (edit, Side::At);
        }
        let time = self.times_of(before.content, baseline).min().unwrap_or((*baseline.start(), Side::Before));
        sightings.push(Sighting { time, state: *before, step: None });
        time
    }

    /// A scan may have come before or after an edit that ran beside it. The version that it saw tells which.
    fn times_of(&self, version: Content, scan: &RangeInclusive<Moment>) -> impl Iterator<Item = Time> {
        let sides = self.during(scan).flat_map(|step| {
            [(step.before.content, (step.at, Side::Before)), (step.after.content, (step.at, Side::After))]
        });
        sides.filter(move |(side, _)| *side == version).map(|(_, time)| time)
    }

    fn during(&self, scan: &RangeInclusive<Moment>) -> impl Iterator<Item = &Step> {
        self.through(*scan.end())
            .iter()
            .rev()
            .take_while(|edit| edit.done >= *scan.start())
            .map(|edit| &edit.step)
    }

    fn through(&self, moment: Moment) -> &[Exact] {
        &self.exact[..self.exact.partition_point(|exact| exact.step.at <= moment)]
    }
}

/// Most files have few steps, and there may be a great many files.
fn make_room<T>(list: &mut Vec<T>) {
    list.reserve_exact(usize::from(list.len() < 4));
}

/// `open` are the comparisons whose commands ran between the two.
fn by_commands(last: &Sighting, next: &Sighting, open: &[&Comparison]) -> Option<Step> {
    let last_command = open.iter().map(|comparison| comparison.last_command).max()?;
    let (mut before, mut after) = (last.step.map_or(last.state, |step| step.after), next.state);
    if !before.differs_from(after) && before.content != Content::Unknown {
        return None;
    }
    // An edit does not give the file's mode, but a comparison around it does.
    for state in
        [&mut before, &mut after].into_iter().filter(|state| state.content.is_file() && !state.is_link)
    {
        state.mode = state.mode.or_else(|| open.iter().find_map(|seen| seen.before.mode.or(seen.after.mode)));
    }
    Some(Step {
        at: last_command.min(next.time.0),
        turns: open.iter().map(|comparison| comparison.turn).collect(),
        author: Author::Command,
        before,
        after,
        is_witnessed: open.iter().all(|comparison| comparison.is_witnessed),
    })
}

#[cfg(test)]
mod tests {
    use sidekeep_protocol::Sequence;

    use super::super::steps::tests::state;
    use super::*;

    /// `a b 5` is a sibling's edit that starts at commit 5 and is done at 7. `a b 1 9 20` is a turn's comparison:
    /// its only command runs from 1 to 9, and its survey from 20 to 25.
    fn steps(history: &str) -> String {
        let mut file = File::default();
        for (turn, entry) in history.split(", ").enumerate() {
            let words: Vec<_> = entry.split(' ').collect();
            let (before, after) = (state(words[0]), state(words[1]));
            let at = |word: usize, later: u64| Moment {
                commit: words[word].parse::<u64>().unwrap() + later,
                sequence: Sequence(0),
            };
            if words.len() == 3 {
                let step = Step {
                    at: at(2, 0),
                    turns: [turn].into(),
                    author: Author::Edit,
                    before,
                    after,
                    is_witnessed: false,
                };
                file.add_exact(Exact { step, since: at(2, 0), done: at(2, 2) });
            } else {
                file.add_comparison(Comparison {
                    before,
                    after,
                    is_witnessed: false,
                    turn,
                    last_command: at(3, 0),
                    baseline: at(2, 0)..=at(3, 0),
                    survey: at(4, 0)..=at(4, 5),
                });
            }
        }
        let describe = |step: Step| {
            let author = if step.author == Author::Edit { "e" } else { "c" };
            let name = |end| history.split([' ', ',']).find(|word| state(word) == end).unwrap();
            format!("{} {author} {}", name(step.before), name(step.after))
        };
        file.steps().into_iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn each_change_is_one_step_however_many_sessions_saw_it() {
        for (history, expected, case) in [
            ("a b 5, a b 1 9 20", "a e b", "an edit during a command"),
            ("a b 12, b c 16, a c 1 9 20", "a e b, b e c", "edits after a command"),
            ("a b 3, b c 12, b c 1 9 20", "a e b, b e c", "an edit before the baseline's scan"),
            ("a b 3, a b 4 9 20", "a e b", "an edit that lands after the baseline's scan"),
            ("a b 12, b c 22, a b 1 9 20", "a e b, b e c", "an edit after the survey's scan"),
            ("b c 5, a d 1 9 20", "a c b, b e c, c c d", "commands on both sides of an edit"),
            ("a b 1 9 20, a b 2 8 21", "a c b", "one change in two surveys"),
            ("a c 1 9 20, b c 5 12 21", "a c b, b c c", "surveys that overlap"),
            ("a b 1 30 40, a c 2 50 60", "a c b, b c c", "a survey within another"),
            ("a b 12, a mine 1 9 20", "a e b", "a change after the last command"),
            ("a b 1, mine c 15, mine c 10 19 20", "a e b, mine e c", "a change before the first command"),
        ] {
            assert_eq!(steps(history), expected, "{case}");
        }
    }
}
