//! A root's subsessions: a fold of the `Node…` events in its stream.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{NodeClosed, NodeSpawned, NodeStatus, Report, SessionEvent};
use sidekeep_protocol::methods::{CheckpointPointer, NodeView};
use sidekeep_protocol::{
    ErrorCode, EventId, Fact, NodeSummary, Record, Refusal, Sequence, SessionId, Timestamp, limits,
};

use crate::view::title;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The nodes are in the order of their spawns.
    nodes: Arc<Vec<Arc<Node>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub spawned: NodeSpawned,
    pub event: EventId,
    pub claimed_at: Timestamp,
    pub status: NodeStatus,
    pub closed: Option<NodeClosed>,
    pub successor: Option<SessionId>,
    pub checkpoint: Option<CheckpointPointer>,
    /// The root's events that hold its latest reports.
    pub reports: VecDeque<Sequence>,
}

impl Tree {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().map(Arc::as_ref)
    }

    pub fn running(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes().filter(|node| node.status == NodeStatus::Running)
    }

    pub fn is_running(&self) -> bool {
        self.running().next().is_some()
    }

    pub fn running_children<'a>(&'a self, parent: &'a SessionId) -> impl Iterator<Item = &'a Node> + Clone {
        self.running().filter(move |node| node.spawned.parent_id == *parent)
    }

    /// The running children that own the files of their scope.
    pub(crate) fn owners_below<'a>(&'a self, parent: &'a SessionId) -> impl Iterator<Item = &'a Node> {
        self.running_children(parent).filter(|node| !node.spawned.read_only)
    }

    pub(crate) fn children<'a>(&'a self, parent: &'a SessionId) -> impl Iterator<Item = &'a Node> {
        self.nodes().filter(move |node| node.spawned.parent_id == *parent)
    }

    pub(crate) fn check_running_child(&self, parent: &SessionId, id: &SessionId) -> Result<(), Refusal> {
        match self.children(parent).find(|node| node.id() == id) {
            Some(node) if node.status == NodeStatus::Running => Ok(()),
            Some(node) => Err(super::member::closed(id, node.status)),
            None => {
                Err(Refusal::new(ErrorCode::NodeNotFound, format!("you have no child {:?}", title(&id.0))))
            }
        }
    }

    /// The running nodes that may change files behind this one's back. Its ancestors are left out, as its root is.
    pub(crate) fn other_writers<'a>(&'a self, id: &'a SessionId) -> impl Iterator<Item = &'a Node> {
        let parent_of = |id: &&SessionId| self.node(id).ok().map(|node| &node.spawned.parent_id);
        let line: Vec<_> = std::iter::successors(Some(id), parent_of).collect();
        self.running().filter(move |node| !node.spawned.read_only && !line.contains(&node.id()))
    }

    pub fn node(&self, id: &SessionId) -> Result<&Node, Refusal> {
        self.nodes().find(|node| node.id() == id).ok_or_else(|| {
            let id = title(&id.0);
            let message = format!("there is no subsession {id:?} here; `sidekeep tree` lists them");
            Refusal::new(ErrorCode::NodeNotFound, message).with("nodeId", id)
        })
    }

    /// The blocked nodes that have no successor yet, and so wait for a person.
    pub fn blocked(&self) -> impl Iterator<Item = &Node> {
        self.nodes().filter(|node| node.status == NodeStatus::Blocked && node.successor.is_none())
    }

    /// Who gets a node's successor: its nearest ancestor that is still running, else the root.
    pub fn guardian<'a>(&'a self, node: &'a Node) -> &'a SessionId {
        let mut parent = &node.spawned.parent_id;
        // A parent comes before its children.
        for ancestor in self.nodes.iter().rev().filter(|node| node.status != NodeStatus::Running) {
            if ancestor.id() == parent {
                parent = &ancestor.spawned.parent_id;
            }
        }
        parent
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.fact {
            Fact::NodeSpawned(spawned) => self.add(record, spawned),
            Fact::NodeReported(reported) => {
                self.change(&reported.node_id, |node| node.add_report(record.sequence))
            }
            Fact::NodeCheckpointed(pointer) => self.change(&pointer.node_id, |node| {
                node.checkpoint = Some(CheckpointPointer {
                    event_id: pointer.event_id.clone(),
                    phase: pointer.phase.clone(),
                });
            }),
            Fact::NodeClosed(closed) => self.change(&closed.node_id, |node| {
                node.status = closed.status;
                node.closed = Some(closed.clone());
                node.add_report(record.sequence);
            }),
            // The children stay the original's.
            Fact::SessionEvent(SessionEvent::Forked { .. }) => *self = Self::default(),
            Fact::SessionEvent(SessionEvent::Imported) => {
                for id in self.running().map(|node| node.id().clone()).collect::<Vec<_>>() {
                    self.change(&id, |node| node.status = NodeStatus::Retired);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, record: &Record, spawned: &NodeSpawned) {
        if let Some(predecessor) = &spawned.brief.continues {
            self.change(predecessor, |node| node.successor = Some(spawned.node_id.clone()));
        }
        Arc::make_mut(&mut self.nodes).push(Arc::new(Node {
            spawned: spawned.clone(),
            event: record.id.clone(),
            claimed_at: record.timestamp,
            status: NodeStatus::Running,
            closed: None,
            successor: None,
            checkpoint: None,
            reports: VecDeque::new(),
        }));
    }

    fn change(&mut self, id: &SessionId, change: impl FnOnce(&mut Node)) {
        if let Some(node) = Arc::make_mut(&mut self.nodes).iter_mut().rfind(|node| node.id() == id) {
            change(Arc::make_mut(node));
        }
    }
}

impl Node {
    pub fn id(&self) -> &SessionId {
        &self.spawned.node_id
    }

    /// `reports` are those that `self.reports` names. `own` is from the node's own session.
    pub fn view(&self, reports: Vec<Report>, own: Option<&NodeSummary>) -> NodeView {
        let NodeSpawned { node_id, parent_id, brief, overlaps, grant, .. } = self.spawned.clone();
        NodeView {
            node_id,
            parent_id,
            role: brief.role,
            title: title(&brief.mission),
            scope: brief.scope,
            status: self.status,
            held: self.status == NodeStatus::Running && own.is_some_and(|own| own.held),
            claimed_at: self.claimed_at,
            token_cap: brief.token_cap,
            tokens_used: own.and_then(|own| own.tokens_used),
            usage: own.map(|own| own.usage).unwrap_or_default(),
            continues: brief.continues,
            successor: self.successor.clone(),
            checkpoint: self.checkpoint.clone(),
            report: reports.last().cloned(),
            reports,
            grant,
            needs: self.closed.as_ref().and_then(|closed| closed.needs.clone()),
            overlaps,
        }
    }

    fn add_report(&mut self, event: Sequence) {
        if self.reports.len() == limits::REPORTS_SHOWN {
            self.reports.pop_front();
        }
        self.reports.push_back(event);
    }
}
