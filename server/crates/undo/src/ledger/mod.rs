//! What a session did to files: a fold of its events.

mod choice;
mod diff;
mod plan;
mod steps;

use std::collections::{BTreeMap, HashMap};

pub use plan::Plan;
use sidekeep_protocol::facts::{Access, FileDelta, SessionEvent, ToolResult, ToolStarted, ToolStatus};
use sidekeep_protocol::{Fact, Record, Sequence, TurnId};

use self::steps::{Author, Step};
use crate::limits;

#[derive(Default)]
pub struct Ledger {
    /// Each file's steps, in order.
    files: BTreeMap<String, Vec<Step>>,
    turns: HashMap<TurnId, Turn>,
    /// The git branch, from each of these events on.
    branches: Vec<(Sequence, Option<String>)>,
    /// Calls that change something run one at a time.
    started: Option<ToolStarted>,
    last_revert: Sequence,
}

#[derive(Default)]
struct Turn {
    /// The result of its first command.
    first_command: Option<Sequence>,
    /// The result of its last, or the start of one that runs.
    last_command: Option<Sequence>,
    is_over: bool,
    /// Why some of what its commands did may be missing.
    gap: Option<String>,
}

impl Ledger {
    /// The event types that `add` needs.
    pub const TYPES: &[&str] =
        &["SessionEvent", "ToolStarted", "ToolResult", "FilesChanged", "Reverted", "FilesRestored"];

    pub fn add(&mut self, record: &Record) {
        match &record.fact {
            Fact::SessionEvent(event) => self.add_lifecycle(record, event),
            Fact::ToolStarted(started) => {
                if let (Access::Command { .. }, Some(turn)) = (&started.access, self.turn(record)) {
                    turn.last_command = Some(record.sequence);
                }
                self.started = Some(started.clone());
            }
            Fact::ToolResult(result) => self.add_result(record, result),
            Fact::FilesChanged(changed) => {
                for change in &changed.files {
                    self.add_step(record, change.at, Author::Command, change.delta.clone());
                }
                if let Some(turn) = self.turn(record) {
                    turn.gap.clone_from(&changed.incomplete);
                }
            }
            Fact::Reverted(reverted) => {
                self.last_revert = record.sequence;
                for file in &reverted.files {
                    self.add_step(record, record.sequence, Author::Revert, file.clone());
                }
            }
            Fact::FilesRestored(restored) => {
                for failure in &restored.failed {
                    if let Some(steps) = self.files.get_mut(&failure.path) {
                        steps.pop_if(|step| step.at == self.last_revert);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_lifecycle(&mut self, record: &Record, event: &SessionEvent) {
        match event {
            SessionEvent::TurnStarted { branch } | SessionEvent::BranchChanged { branch } => {
                self.turn(record);
                if self.branches.last().is_none_or(|(_, last)| last != branch) {
                    self.branches.push((record.sequence, branch.clone()));
                }
            }
            SessionEvent::TurnEnded(_) => self.turn(record).into_iter().for_each(|turn| turn.is_over = true),
            SessionEvent::Forked { .. } | SessionEvent::Imported => {
                for turn in self.turns.values_mut().filter(|turn| !turn.is_over) {
                    turn.gap = Some("the session was copied before the turn ended".to_owned());
                }
            }
            _ => {}
        }
    }

    fn add_result(&mut self, record: &Record, result: &ToolResult) {
        let Some(started) = self.started.take_if(|started| started.call_id == result.call_id) else { return };
        // If an edit whose end is unknown was never made, the file shows that.
        if let (Some(change), ToolStatus::Ok | ToolStatus::Unknown) = (started.change, result.status) {
            let delta =
                FileDelta { path: change.path, before: change.before, after: Some(change.after), mode: None };
            self.add_step(record, record.sequence, Author::Edit, delta);
        } else if let (Access::Command { .. }, Some(turn)) = (started.access, self.turn(record)) {
            turn.first_command.get_or_insert(record.sequence);
            turn.last_command = Some(record.sequence);
        }
    }

    /// What commands did is known only at the turn's end, after the edits that followed it.
    fn add_step(&mut self, record: &Record, at: Sequence, author: Author, delta: FileDelta) {
        let FileDelta { path, before, after, mode } = delta;
        let steps = self.files.entry(path).or_default();
        let step = Step { at, turn: record.turn.clone(), author, before, after, mode };
        steps.insert(steps.partition_point(|earlier| earlier.at <= at), step);
    }

    fn turn(&mut self, record: &Record) -> Option<&mut Turn> {
        Some(self.turns.entry(record.turn.clone()?).or_default())
    }

    /// What may be missing of the work of the commands in the `wanted` turns, which are given with their
    /// last command. The latest comes first.
    fn gaps(&self, wanted: impl Fn(&TurnId, Sequence) -> bool) -> Vec<String> {
        let mut gaps = BTreeMap::new();
        for (id, turn) in &self.turns {
            let gap = turn.gap.as_deref().or((!turn.is_over).then_some("the turn has not ended"));
            if let (Some(last), Some(gap)) = (turn.last_command, gap)
                && wanted(id, last)
            {
                gaps.insert(last, format!("Not all that the commands of turn {id} did is recorded: {gap}"));
            }
        }
        at_most_a_few(gaps.into_values().rev().collect())
    }
}

fn at_most_a_few(mut warnings: Vec<String>) -> Vec<String> {
    if warnings.len() > limits::WARNINGS {
        let more = warnings.drain(limits::WARNINGS..).count();
        warnings.push(format!("{more} more such warnings are not shown"));
    }
    warnings
}
