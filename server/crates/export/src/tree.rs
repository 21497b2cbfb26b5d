//! What must hold for a file's sessions to be one tree. A root's events name its nodes, and each node's name
//! its root, and the service acts on both.

use std::collections::{BTreeMap, BTreeSet};

use sidekeep_protocol::facts::{NodeSpawned, NodeStatus, SessionEvent};
use sidekeep_protocol::{Fact, Record, Sequence, SessionId, limits};

use crate::check::check_id;

pub struct Shape {
    root: SessionId,
    /// The file's other sessions.
    children: BTreeSet<SessionId>,
    /// The nodes spawned since the root's last `forked`. Those before that are its original's.
    nodes: BTreeMap<SessionId, Node>,
    /// The nodes that this commit has spawned, and not yet briefed.
    unborn: BTreeMap<SessionId, NodeSpawned>,
    /// This names a node that the file lacks, which is a fault unless a `forked` follows.
    missing: Option<String>,
}

/// A node's status by the root's events, and by its own.
struct Node {
    in_root: NodeStatus,
    own: NodeStatus,
}

impl Shape {
    /// The root comes first.
    pub fn new(sessions: &[SessionId]) -> Self {
        Self {
            root: sessions[0].clone(),
            children: sessions[1..].iter().cloned().collect(),
            nodes: BTreeMap::new(),
            unborn: BTreeMap::new(),
            missing: None,
        }
    }

    pub fn add(&mut self, session: &SessionId, record: &Record) -> Result<(), String> {
        if *session == self.root {
            self.add_to_root(&record.fact)
        } else {
            self.add_to_child(session, record)
        }
    }

    pub fn end_commit(&self) -> Result<(), String> {
        let unborn = self.unborn.keys().next();
        unborn
            .map_or(Ok(()), |id| Err(format!("subsession {id} is not briefed in the commit that spawns it")))
    }

    pub fn end_file(&mut self) -> Result<(), String> {
        self.missing.take().map_or(Ok(()), Err)?;
        match self.nodes.iter().find(|(_, node)| node.in_root != node.own) {
            Some((id, Node { in_root, own })) => Err(format!(
                "subsession {id} is {} by its root's events, but {} by its own",
                in_root.name(),
                own.name()
            )),
            None => Ok(()),
        }
    }

    fn add_to_root(&mut self, fact: &Fact) -> Result<(), String> {
        match fact {
            Fact::NodeSpawned(spawned) => self.spawn(spawned)?,
            Fact::NodeReported(reported) => _ = self.node(&reported.node_id)?,
            Fact::NodeCheckpointed(pointer) => _ = self.node(&pointer.node_id)?,
            Fact::NodeClosed(closed) => self.node(&closed.node_id)?.in_root = closed.status,
            Fact::Briefed(briefed) => {
                return Err(format!("session {} belongs to the tree of {:.100}", self.root, briefed.root_id));
            }
            Fact::SessionEvent(SessionEvent::Imported) => {
                self.nodes.values_mut().for_each(|node| retire(&mut node.in_root));
            }
            Fact::SessionEvent(SessionEvent::Forked { .. }) => {
                if let Some(id) = self.nodes.keys().find(|id| self.children.contains(id)) {
                    return Err(format!("subsession {id} belongs to the tree that this one was forked from"));
                }
                self.nodes.clear();
                self.missing = None;
            }
            _ => {}
        }
        Ok(())
    }

    /// A node may name only earlier ones, which leaves no room for a cycle.
    fn spawn(&mut self, spawned: &NodeSpawned) -> Result<(), String> {
        let NodeSpawned { node_id: id, parent_id, brief, overlaps, .. } = spawned;
        check_id("session", &id.0)?;
        if *id == self.root || self.nodes.contains_key(id) {
            return Err(format!("session {id} is in its tree twice"));
        }
        if self.nodes.len() == limits::NODES {
            return Err(format!("a tree may have {} nodes", limits::NODES));
        }
        brief.continues.iter().chain(overlaps).try_for_each(|other| self.node(other).map(drop))?;
        if !self.children.contains(id) {
            self.missing
                .get_or_insert(format!("the root spawns subsession {id}, which the file does not hold"));
        } else if *parent_id == self.root || self.nodes.contains_key(parent_id) {
            self.unborn.insert(id.clone(), spawned.clone());
        } else {
            return Err(format!(
                "the parent of subsession {id}, {parent_id:.100}, is not an earlier node of its tree"
            ));
        }
        self.nodes.insert(id.clone(), Node { in_root: NodeStatus::Running, own: NodeStatus::Running });
        Ok(())
    }

    fn add_to_child(&mut self, id: &SessionId, record: &Record) -> Result<(), String> {
        let own =
            &mut self.nodes.get_mut(id).ok_or_else(|| format!("the root has not spawned session {id}"))?.own;
        match (&record.fact, record.sequence == Sequence(2)) {
            (Fact::Briefed(briefed), true) if briefed.root_id != self.root => {
                return Err(format!("session {id} belongs to the tree of {:.100}", briefed.root_id));
            }
            (Fact::Briefed(briefed), true) => {
                let spawned = self.unborn.remove(id).filter(|spawned| *spawned == briefed.node);
                spawned.ok_or_else(|| format!("subsession {id} is briefed otherwise than it was spawned"))?;
            }
            (Fact::Briefed(_), false) | (_, true) => {
                return Err("a subsession's second event, and no other, must be `Briefed`".to_owned());
            }
            (Fact::NodeSpawned(_) | Fact::SessionEvent(SessionEvent::Forked { .. }), _) => {
                return Err(format!("only a root can have this event, and {id} is a subsession"));
            }
            (Fact::SessionEvent(SessionEvent::Closed { status }), _) => *own = *status,
            (Fact::SessionEvent(SessionEvent::Imported), _) => retire(own),
            _ => {}
        }
        Ok(())
    }

    fn node(&mut self, id: &SessionId) -> Result<&mut Node, String> {
        self.nodes
            .get_mut(id)
            .ok_or_else(|| format!("it names {id:.100}, which is not an earlier node of its tree"))
    }
}

fn retire(status: &mut NodeStatus) {
    if *status == NodeStatus::Running {
        *status = NodeStatus::Retired;
    }
}
