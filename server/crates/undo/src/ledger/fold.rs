//! Reads a root's events into a ledger, and then those of each subsession that they name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sidekeep_files::location::has_protected_name;
use sidekeep_protocol::facts::{
    Changes, FileChange, FilesChanged, PathChange, Reverted, SessionEvent, ToolResult, ToolStarted,
    ToolStatus,
};
use sidekeep_protocol::{Fact, Record, Sequence, SessionId, TurnId};

use super::file::{Comparison, Exact, File};
use super::steps::{Author, Step};
use super::{Ledger, Moment, Turn, TurnPlace};
use crate::state::{Content, State};
use crate::witness::Witness;
use crate::workspace::folders_above;
use crate::{Versions, name};

const COPIED: &str = "the session was copied while a command ran";

/// A workspace's events, as the ledger reads them.
pub trait History {
    type Error;

    /// Visits in order, each with the number of its commit, the events of these types and the `ToolResult`
    /// of each `ToolStarted`. Other results changed nothing, and they are the bulk of a session.
    fn each(
        &self,
        id: &SessionId,
        types: &[&str],
        visit: impl FnMut(u64, &Record),
    ) -> Result<(), Self::Error>;

    /// `None` if there is no such session or event.
    fn commit_of(&self, id: &SessionId, sequence: Sequence) -> Result<Option<u64>, Self::Error>;
}

struct Node {
    id: SessionId,
    parent: SessionId,
    /// The root's turn in which it was spawned.
    turn: TurnPlace,
    spawned_in: u64,
    is_closed: bool,
    /// The last event that a fork copied, if the node was running then.
    left_at: Option<Sequence>,
}

/// A folder that may have been made for a new file. Only the store notes that, since no event does.
struct MadeFolder {
    at: Moment,
    name: String,
    turn: TurnPlace,
    is_witnessed: bool,
}

/// The state of reading one session.
struct Fold<'a> {
    ledger: &'a mut Ledger,
    versions: &'a Versions,
    /// The session and its root. Either may hold what was kept for it.
    holders: [&'a SessionId; 2],
    made_folders: &'a mut Vec<MadeFolder>,
    /// For a subsession: its parent's turn.
    within: Option<TurnPlace>,
    turns: HashMap<TurnId, TurnPlace>,
    nodes: Vec<Node>,
    /// Calls that change something run one at a time.
    started: Option<(Moment, ToolStarted)>,
    last_revert: Moment,
    /// Each event that has been read, with the last turn that had begun by then.
    timeline: Vec<(Sequence, Moment, Option<TurnPlace>)>,
    /// The batches of each background command that have been read.
    batches: HashSet<(String, u32)>,
    /// For each background command, when it started or was last cut.
    last_cuts: HashMap<String, Moment>,
}

impl Ledger {
    const TYPES: &[&str] = &[
        "SessionEvent",
        "ToolStarted",
        "FilesChanged",
        "Reverted",
        "FilesRestored",
        "Kept",
        "NodeSpawned",
        "NodeClosed",
    ];

    /// A fork has its original's subsessions, as they were at the event that it was made from.
    pub fn of<H: History>(history: &H, versions: &Versions, root: &SessionId) -> Result<Self, H::Error> {
        let (mut ledger, mut made_folders) = (Self::default(), Vec::new());
        let mut fold = Fold::new(&mut ledger, versions, [root, root], &mut made_folders, None);
        history.each(root, Self::TYPES, |commit, record| fold.add(commit, record))?;
        for node in fold.nodes {
            // An imported fork may name a session that is here by chance, on another clock.
            if history.commit_of(&node.id, Sequence(1))? != Some(node.spawned_in) {
                ledger.gone.push(node.turn);
                continue;
            }
            let cut = node.left_at.map(|last| history.commit_of(root, last)).transpose()?.flatten();
            let within = ledger.nodes.get(&node.parent).copied().unwrap_or(node.turn);
            let mut fold =
                Fold::new(&mut ledger, versions, [&node.id, root], &mut made_folders, Some(within));
            history.each(&node.id, Self::TYPES, |commit, record| {
                if cut.is_none_or(|cut| commit <= cut) {
                    fold.add(commit, record);
                }
            })?;
            if cut.is_some() {
                fold.leave_turns();
            }
            let turn = fold.turns.into_values().min();
            ledger.nodes.extend(turn.map(|turn| (node.id, turn)));
        }
        ledger.files.values_mut().for_each(File::put_in_order);
        made_folders.sort_by_key(|folder| folder.at);
        made_folders.into_iter().for_each(|folder| ledger.add_made_folder(folder));
        Ok(ledger)
    }

    fn add_made_folder(&mut self, MadeFolder { at, name, turn, is_witnessed }: MadeFolder) {
        let file = self.files.entry(name.into()).or_default();
        let steps = file.steps();
        let was_missing =
            steps.iter().rfind(|step| step.at <= at).is_none_or(|last| last.after.content == Content::Absent);
        if was_missing && !steps.iter().any(Step::is_of_a_file) {
            let (before, after) = (Content::Absent.into(), Content::Folder.into());
            let step = Step { at, turns: [turn].into(), author: Author::Edit, before, after, is_witnessed };
            file.add_exact(Exact { step, since: at, done: at });
        }
    }
}

impl<'a> Fold<'a> {
    fn new(
        ledger: &'a mut Ledger,
        versions: &'a Versions,
        holders: [&'a SessionId; 2],
        made_folders: &'a mut Vec<MadeFolder>,
        within: Option<TurnPlace>,
    ) -> Self {
        Self {
            ledger,
            versions,
            holders,
            made_folders,
            within,
            turns: HashMap::new(),
            nodes: Vec::new(),
            started: None,
            last_revert: Moment::default(),
            timeline: Vec::new(),
            batches: HashSet::new(),
            last_cuts: HashMap::new(),
        }
    }

    fn add(&mut self, commit: u64, record: &Record) {
        let now = Moment { commit, sequence: if self.is_root() { record.sequence } else { Sequence(0) } };
        let last_turn = self.timeline.last().and_then(|(.., turn)| *turn);
        let has_begun = matches!(record.fact, Fact::SessionEvent(SessionEvent::TurnStarted { .. }));
        let turn = if has_begun { self.place(record) } else { last_turn };
        self.timeline.push((record.sequence, now, turn));
        match &record.fact {
            Fact::SessionEvent(event) => self.add_lifecycle(now, record, event),
            Fact::ToolStarted(started) => {
                if started.access.is_opaque()
                    && let Some(turn) = self.turn(record)
                {
                    turn.watched_from.get_or_insert(now);
                    turn.last_command = Some(now);
                    turn.runs_a_command = true;
                }
                self.started = Some((now, started.clone()));
            }
            Fact::ToolResult(result) => self.add_result(now, record, result),
            Fact::FilesChanged(changed) => self.add_survey(now, record, changed),
            Fact::Reverted(reverted) => self.add_revert(now, reverted),
            Fact::FilesRestored(restored) => {
                for failure in &restored.failed {
                    if let Some(file) = self.ledger.files.get_mut(failure.path.as_str()) {
                        file.withdraw(self.last_revert);
                    }
                }
            }
            Fact::Kept(kept) => match &kept.path {
                Some(path) => _ = self.ledger.kept.insert(path.clone(), (now, kept.part.clone())),
                None => {
                    self.ledger.all_kept_at = now;
                    self.ledger.kept.clear();
                }
            },
            Fact::NodeSpawned(spawned) => {
                let (id, parent) = (spawned.node_id.clone(), spawned.parent_id.clone());
                let node =
                    |turn| Node { id, parent, turn, spawned_in: commit, is_closed: false, left_at: None };
                let node = self.place(record).map(node);
                self.nodes.extend(node);
            }
            Fact::NodeClosed(closed) => {
                if let Some(node) = self.nodes.iter_mut().rfind(|node| node.id == closed.node_id) {
                    node.is_closed = true;
                }
            }
            _ => {}
        }
    }

    fn add_lifecycle(&mut self, now: Moment, record: &Record, event: &SessionEvent) {
        match event {
            SessionEvent::TurnStarted { branch } | SessionEvent::BranchChanged { branch } => {
                self.place(record);
                if self.is_root() && self.ledger.branches.last().is_none_or(|(_, last)| last != branch) {
                    self.ledger.branches.push((record.sequence, branch.clone()));
                }
            }
            SessionEvent::Closing(_) => {
                self.turn(record).into_iter().for_each(|turn| turn.closing = Some(now))
            }
            SessionEvent::TurnEnded(_) => {
                self.turn(record).into_iter().for_each(|turn| turn.ended = Some(now))
            }
            SessionEvent::BackgroundStarted { id, .. } => _ = self.last_cuts.insert(id.clone(), now),
            SessionEvent::BackgroundChanged { id, batch, before, changes } => {
                if !self.batches.insert((id.clone(), *batch)) {
                    return;
                }
                let earlier = before.map(|before| self.timeline.partition_point(|(at, ..)| *at < before));
                let last =
                    earlier.unwrap_or(self.timeline.len()).checked_sub(1).map(|place| self.timeline[place]);
                if let Some((_, at, Some(turn))) = last {
                    let since = self.last_cuts.insert(id.clone(), at).unwrap_or(at);
                    self.add_changes(turn, [since, at], changes);
                }
            }
            SessionEvent::Imported => self.leave_turns(),
            SessionEvent::Forked { .. } => {
                self.leave_turns();
                for node in self.nodes.iter_mut().filter(|node| !node.is_closed) {
                    node.left_at.get_or_insert(record.sequence.previous());
                }
            }
            _ => {}
        }
    }

    fn add_result(&mut self, now: Moment, record: &Record, result: &ToolResult) {
        let Some((start, started)) = self.started.take_if(|(_, started)| started.call_id == result.call_id)
        else {
            return;
        };
        // If an edit whose end is unknown was never made, the file shows that.
        if started.change.is_some() && matches!(result.status, ToolStatus::Ok | ToolStatus::Unknown) {
            // A sibling's edit may build on this one and still have its result first.
            let (at, turn) = (if self.is_root() { now } else { start }, self.place(record));
            started.changes_to_the_work().for_each(|change| self.add_edit(turn, [at, now], change));
        } else if started.access.is_opaque()
            && let Some(turn) = self.turn(record)
        {
            turn.results.push((record.sequence, now));
            turn.last_command = Some(now);
            turn.runs_a_command = false;
            if let Some((turn, changes)) = self.place(record).zip(result.changes.as_ref()) {
                self.add_changes(turn, [start, now], changes);
            }
        }
    }

    /// Adds what a command changed at some time from `since` to `at`.
    fn add_changes(&mut self, turn: TurnPlace, [since, at]: [Moment; 2], changes: &Changes) {
        let (is_witnessed, turns) = (self.is_witnessed(changes), Arc::<[TurnPlace]>::from([turn]));
        let files = &mut self.ledger.files;
        let listed = self.versions.each_change(changes, |PathChange { path, area, before, after }| {
            let [before, after] = [before, after].map(|entry| State::of_entry(entry.as_ref()));
            let file = files.entry(path.into()).or_default();
            file.area = Some(area);
            if changes.uncertain {
                let (baseline, survey) = (since..=at, since..=at);
                file.add_comparison(Comparison {
                    before,
                    after,
                    is_witnessed,
                    turn,
                    last_command: at,
                    baseline,
                    survey,
                });
            } else {
                let step =
                    Step { at, turns: turns.clone(), author: Author::Recorded, before, after, is_witnessed };
                file.add_exact(Exact { step, since, done: at });
            }
        });
        let turn = &mut self.ledger.turns[turn];
        turn.last_command = turn.last_command.max(Some(at));
        for gap in changes.incomplete.iter().chain(&listed.err()) {
            turn.gap =
                Some(turn.gap.take().map_or_else(|| gap.clone(), |earlier| format!("{earlier}; {gap}")));
        }
    }

    fn is_witnessed(&self, changes: &Changes) -> bool {
        self.versions.has_witness(&self.holders, Witness::of_changes(changes))
    }

    fn add_edit(&mut self, turn: Option<TurnPlace>, [at, done]: [Moment; 2], change: &FileChange) {
        let is_witnessed = self.versions.has_witness(&self.holders, Witness::of_edit(change));
        // No witness vouches for the mode, so it cannot have the bits that run a program as its owner.
        let mode = change.mode.map(|mode| (mode & 0o777) as u16);
        let [before, after] = [&change.before, &change.after]
            .map(|end| State { mode: end.as_ref().and(mode), ..Content::of_version(end.as_ref()).into() });
        let step =
            Step { at, turns: turn.into_iter().collect(), author: Author::Edit, before, after, is_witnessed };
        self.ledger.files.entry(change.path.as_str().into()).or_default().add_exact(Exact {
            step,
            since: at,
            done,
        });
        if let Some(turn) = turn.filter(|_| change.before.is_none()) {
            self.note_folders_made_for(&change.path, at, turn, is_witnessed);
        }
    }

    fn note_folders_made_for(&mut self, file: &str, at: Moment, turn: TurnPlace, is_witnessed: bool) {
        let was_made = |folder: &&str| {
            let path = name::decode(folder);
            self.holders
                .iter()
                .any(|session| self.versions.made_folder(session, path.as_os_str().as_encoded_bytes()))
        };
        let folders: Vec<_> = folders_above(file).filter(was_made).collect();
        let may_go = |folder: &&str| is_witnessed || !has_protected_name(folder.as_ref());
        let made = |folder: &str| MadeFolder { at, name: folder.to_owned(), turn, is_witnessed };
        self.made_folders.extend(folders.into_iter().filter(may_go).map(made));
    }

    fn add_revert(&mut self, at: Moment, reverted: &Reverted) {
        self.last_revert = at;
        let is_witnessed = reverted.changes.as_ref().is_some_and(|changes| self.is_witnessed(changes));
        let (files, turns) = (&mut self.ledger.files, Arc::<[TurnPlace]>::default());
        let mut add = |path: String, [before, after]: [State; 2]| {
            let step = Step { at, turns: turns.clone(), author: Author::Revert, before, after, is_witnessed };
            files.entry(path.into()).or_default().add_exact(Exact { step, since: at, done: at });
        };
        let Some(changes) = &reverted.changes else {
            return reverted.files.iter().for_each(|file| add(file.path.clone(), State::of_delta(file)));
        };
        let listed = self.versions.each_change(changes, |PathChange { path, before, after, .. }| {
            add(path, [before, after].map(|entry| State::of_entry(entry.as_ref())));
        });
        self.ledger.lost_reverts.extend(listed.err().map(|cause| (at, cause)));
    }

    /// Format 1 compared the workspace once for a whole turn.
    fn add_survey(&mut self, now: Moment, record: &Record, changed: &FilesChanged) {
        let Some(place) = self.place(record) else { return };
        let turn = &mut self.ledger.turns[place];
        turn.gap.clone_from(&changed.incomplete);
        let first_result = turn.results.first().map_or(now, |(_, first)| *first);
        for change in &changed.files {
            let turn = &self.ledger.turns[place];
            let result = turn.results.binary_search_by_key(&change.at, |(sequence, _)| *sequence);
            let ([before, after], path) = (State::of_delta(&change.delta), change.delta.path.as_str());
            let last_command = result.map_or(now, |found| turn.results[found].1);
            self.ledger.files.entry(path.into()).or_default().add_comparison(Comparison {
                before,
                after,
                is_witnessed: false,
                turn: place,
                last_command,
                baseline: turn.watched_from.unwrap_or(first_result)..=first_result,
                survey: turn.closing.unwrap_or(now)..=now,
            });
            if before.content == Content::Absent {
                self.note_folders_made_for(path, last_command, place, false);
            }
        }
    }

    fn leave_turns(&mut self) {
        for place in self.turns.values() {
            let turn = &mut self.ledger.turns[*place];
            turn.is_left = true;
            if turn.runs_a_command {
                turn.gap = Some(COPIED.to_owned());
            }
        }
    }

    fn is_root(&self) -> bool {
        self.within.is_none()
    }

    fn turn(&mut self, record: &Record) -> Option<&mut Turn> {
        self.place(record).map(|place| &mut self.ledger.turns[place])
    }

    fn place(&mut self, record: &Record) -> Option<TurnPlace> {
        let place = self.turns.entry(record.turn.clone()?).or_insert_with_key(|id| {
            self.ledger.turns.push(Turn {
                id: id.clone(),
                within: self.within,
                watched_from: None,
                results: Vec::new(),
                last_command: None,
                closing: None,
                ended: None,
                gap: None,
                runs_a_command: false,
                is_left: false,
            });
            self.ledger.turns.len() - 1
        });
        Some(*place)
    }
}
