//! Takes a file's sessions through its commits, one decision at a time.

use std::collections::{BTreeMap, VecDeque};

use sidekeep_export::Entry;
use sidekeep_protocol::facts::SessionEvent;
use sidekeep_protocol::{Fact, Record, SessionId};

use crate::names::{Names, renamed};
use crate::player::Player;
use crate::round::{Part, Round};
use crate::{Blobs, Difference, Played, Report, cause};

const LATER_RELEASE: &str = "Events from a later release were passed over.";
pub const ABSENT_NODES: &str =
    "What happened while subsessions of the session that this was forked from ran was passed over.";

pub struct Tree {
    /// By their ids in the file.
    pub players: BTreeMap<SessionId, Player>,
    pub names: Names,
}

impl Tree {
    /// The root comes first.
    pub fn new(sessions: &[SessionId]) -> Self {
        let players = sessions.iter().map(|id| (id.clone(), Player::new(id.clone()))).collect();
        Self { players, names: Names::new(&sessions[0]) }
    }

    pub fn play(&mut self, commit: Vec<Entry>, blobs: &Blobs, report: &mut Report) -> Played<()> {
        let records = self.as_decided(commit);
        let mut queues: Vec<(_, VecDeque<_>)> =
            records.iter().map(|(id, records)| (id, records.chunk_by(same_decision).collect())).collect();
        loop {
            queues.retain(|(_, queue)| !queue.is_empty());
            let mut parts: Vec<_> = queues.iter().map(|(id, queue)| Part { id, records: queue[0] }).collect();
            if let Some(part) = parts.iter().find(|part| sends_no_mail(part.records)).copied() {
                parts = vec![part];
            }
            if parts.is_empty() {
                return Ok(());
            }
            self.play_parts(&parts, blobs, report)?;
            for (_, queue) in queues.iter_mut().filter(|(id, _)| parts.iter().any(|part| part.id == *id)) {
                queue.pop_front();
            }
        }
    }

    pub fn finish(self) -> Option<Box<Difference>> {
        self.players.into_values().find_map(|player| player.unfinished)
    }

    pub fn player(&mut self, in_file: &SessionId) -> &mut Player {
        self.players.entry(in_file.clone()).or_insert_with(|| Player::new(in_file.clone()))
    }

    /// Each session's events, under the ids of their time.
    fn as_decided(&mut self, commit: Vec<Entry>) -> BTreeMap<SessionId, Vec<Record>> {
        let (earlier, names) = (self.names.learn(&commit), &self.names);
        if let Some((earlier, root)) = earlier.zip(self.players.get_mut(&names.root)) {
            root.refold(|record| renamed(record, |id| names.now(earlier.in_file(id)?)));
        }
        let mut records = BTreeMap::<_, Vec<_>>::new();
        for Entry { event, record } in commit {
            records.entry(event.session_id).or_default().push(renamed(record, |id| names.now(id)));
        }
        records
    }

    fn play_parts(&mut self, parts: &[Part], blobs: &Blobs, report: &mut Report) -> Played<()> {
        for Part { id, records } in parts {
            self.player(id).begin(&records[0])?;
        }
        let Part { id, records } = parts[0];
        if let Some(note) = self.reason_to_pass_over(parts[0]).filter(|_| parts.len() == 1) {
            report.notes.insert(note.to_owned());
            self.player(id).pass_over(records, blobs);
            return Ok(());
        }
        match cause::chore(&self.players[id].session, &records[0]).filter(|_| parts.len() == 1) {
            Some(chore) => self.player(id).keep_house(chore, records)?,
            None => Round::play(self, parts, blobs, report)?,
        }
        report.decisions += 1;
        report.events += parts.iter().map(|part| part.records.len() as u64).sum::<u64>();
        Ok(())
    }

    /// A fork's file lacks its original's nodes, and so whatever they told the root.
    fn reason_to_pass_over(&self, Part { id, records }: Part) -> Option<&'static str> {
        if records.iter().all(is_unknown) {
            return Some(LATER_RELEASE);
        }
        let is_absent = |node: &SessionId| self.names.in_file(node).is_none();
        let spawns_absent =
            |record: &Record| matches!(&record.fact, Fact::NodeSpawned(node) if is_absent(&node.node_id));
        let first_running = self.players[id].session.tree().running().next();
        let lacks_nodes =
            first_running.is_some_and(|node| is_absent(node.id())) || records.iter().any(spawns_absent);
        (lacks_nodes && !is_copy_mark(&records[0])).then_some(ABSENT_NODES)
    }
}

/// Events outside any turn may share a commit with a decision that they are no part of.
fn same_decision(a: &Record, b: &Record) -> bool {
    let stands_alone = |record: &Record| record.turn.is_none() && !is_copy_mark(record);
    is_brief(a) || is_brief(b) || !(is_copy_mark(b) || stands_alone(a) || stands_alone(b))
}

fn sends_no_mail(decision: &[Record]) -> bool {
    decision[0].turn.is_none() && !decision.iter().any(is_brief)
}

fn is_brief(record: &Record) -> bool {
    matches!(record.fact, Fact::Briefed(_))
}

fn is_copy_mark(record: &Record) -> bool {
    matches!(record.fact, Fact::SessionEvent(SessionEvent::Forked { .. } | SessionEvent::Imported))
}

fn is_unknown(record: &Record) -> bool {
    matches!(record.fact, Fact::Unknown | Fact::SessionEvent(SessionEvent::Unknown))
}
