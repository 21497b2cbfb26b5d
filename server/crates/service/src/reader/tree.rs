//! A tree, as a person sees it.

use sidekeep_engine::{Node, Session, handover};
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::facts::{NodeClosed, NodeReported, NodeStatus};
use sidekeep_protocol::methods::{HandoverNote, NodeView, TreeView};
use sidekeep_protocol::{ErrorCode, Fact, Refusal, SessionId};

use super::Reader;

impl Reader {
    pub(super) fn tree(&self, id: &SessionId) -> Result<TreeView, Refusal> {
        let root = self.root_of(id)?;
        let nodes: Vec<NodeView> =
            self.read(|journal| root.tree().nodes().map(|node| view(journal, root.id(), node)).collect())?;
        let blocked = root.tree().blocked().map(|node| node.id().clone()).collect();
        let mut usage = root.usage();
        nodes
            .iter()
            .filter(|node| node.status == NodeStatus::Running)
            .for_each(|node| usage.add(node.usage.into()));
        Ok(TreeView { root_id: root.id().clone(), nodes, blocked, usage })
    }

    pub(super) fn handover(&self, id: &SessionId) -> Result<HandoverNote, Refusal> {
        let root = self.root_of(id).map_err(|refusal| as_node(id, refusal))?;
        Ok(HandoverNote { text: handover(root.tree().node(id)?, self.session(id)?.subsession_checkpoint()) })
    }

    fn root_of(&self, id: &SessionId) -> Result<Session, Refusal> {
        let node = self.read(|journal| journal.summary(id))?.node;
        self.session(node.as_ref().map_or(id, |node| &node.root_id))
    }
}

/// Turns the refusal of an unknown session into that of an unknown node, for an id that was given as a node's.
pub fn as_node(id: &SessionId, refusal: Refusal) -> Refusal {
    let missing = sidekeep_engine::Tree::default().node(id).err();
    missing.filter(|_| refusal.code == ErrorCode::SessionNotFound).unwrap_or(refusal)
}

fn view(journal: &Journal, root: &SessionId, node: &Node) -> Result<NodeView, Error> {
    let mut reports = Vec::new();
    for sequence in &node.reports {
        if let Some(
            Fact::NodeReported(NodeReported { report, .. }) | Fact::NodeClosed(NodeClosed { report, .. }),
        ) = journal.record(root, *sequence)?.map(|record| record.fact)
        {
            reports.push(report);
        }
    }
    Ok(node.view(reports, journal.summary(node.id())?.node.as_ref()))
}
