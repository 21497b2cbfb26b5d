//! What a tree's sessions were called when a decision was made.
//!
//! A copy keeps the ids of its events, which were derived from the original's id. An import beside the original
//! renames the sessions in payloads too, but not in what the model was told. So the engine must be run under
//! the ids of the time.

use std::collections::BTreeMap;

use sidekeep_export::{Entry, copied_node_id, rename_sessions};
use sidekeep_protocol::{EventId, Fact, Record, SessionId};

#[derive(Clone)]
pub struct Names {
    /// The root's id in the file.
    pub root: SessionId,
    root_now: SessionId,
    /// Under each node's id in the file is the event that spawned it, and the id that it got there.
    nodes: BTreeMap<SessionId, (EventId, SessionId)>,
}

/// The session that made an event.
pub fn author(event: &EventId) -> SessionId {
    event.0.rsplit_once('-').map_or("", |(session, _)| session).into()
}

impl Names {
    pub fn new(root: &SessionId) -> Self {
        Self { root: root.clone(), root_now: root.clone(), nodes: BTreeMap::new() }
    }

    /// Takes in the next commit. If the tree has been renamed since the last, it gives the names until then.
    pub fn learn(&mut self, commit: &[Entry]) -> Option<Self> {
        let first = |id: &SessionId| commit.iter().find(|entry| entry.event.session_id == *id);
        let root_now = author(&first(&self.root)?.record.id);
        let earlier = (root_now != self.root_now && !self.nodes.is_empty()).then(|| self.clone());
        self.root_now = root_now;
        for Entry { record, .. } in commit {
            if let Fact::NodeSpawned(spawned) = &record.fact
                && let Some(created) = first(&spawned.node_id)
            {
                self.nodes.insert(spawned.node_id.clone(), (record.id.clone(), author(&created.record.id)));
            }
        }
        earlier
    }

    /// Gives a session's id at the current commit, or `None` for a session that the file does not hold.
    pub fn now(&self, in_file: &SessionId) -> Option<SessionId> {
        if *in_file == self.root {
            return Some(self.root_now.clone());
        }
        let (spawn, first_id) = self.nodes.get(in_file)?;
        Some(if author(spawn) == self.root_now {
            first_id.clone()
        } else {
            copied_node_id(&self.root_now, spawn)
        })
    }

    pub fn in_file(&self, now: &SessionId) -> Option<&SessionId> {
        [&self.root].into_iter().chain(self.nodes.keys()).find(|id| self.now(id).as_ref() == Some(now))
    }
}

pub fn renamed(record: Record, new_id: impl Fn(&SessionId) -> Option<SessionId>) -> Record {
    use Fact::{Briefed, NodeCheckpointed, NodeClosed, NodeReported, NodeSpawned};
    if !matches!(
        record.fact,
        Briefed(_) | NodeSpawned(_) | NodeReported(_) | NodeCheckpointed(_) | NodeClosed(_)
    ) {
        return record;
    }
    let mut event = record.to_event(&author(&record.id));
    rename_sessions(&mut event, new_id);
    event.to_record().unwrap_or(record)
}
