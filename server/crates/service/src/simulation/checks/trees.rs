//! What must hold of a tree.

use sidekeep_domain::PathGlob;
use sidekeep_engine::{Node, Tree, inspect};
use sidekeep_protocol::facts::{NodeStatus, Origin, SessionEvent};
use sidekeep_protocol::{Fact, SessionId};

use crate::simulation::history::History;
use crate::simulation::machine::{MAX_CONCURRENT, MAX_TOTAL, TREE_BUDGET};
use crate::simulation::model;

impl History {
    /// This holds after each commit.
    pub fn check_trees(&self) {
        for (id, stream) in &self.streams {
            let (session, tree) = (stream.session(), self.tree_of(id));
            assert!(session.root() == id || tree.node(id).is_ok(), "a session is no node");
            assert!(session.tree().running().count() <= MAX_TOTAL);
            session.tree().nodes().for_each(|node| self.check_node(node));
            assert!(
                session.root() == id || session.state(None).questions.is_empty(),
                "{id} waits for an answer"
            );
            self.check_children(id);
            assert!(inspect::is_suspended(session) || self.can_go_on(id), "{id} is stuck: {session:?}");
        }
    }

    /// Whether the session is at rest, has work, or waits for something that will come.
    pub fn can_go_on(&self, id: &SessionId) -> bool {
        let session = self.session(id);
        if session.open_turn().is_none() {
            return session.unfinished_turns().next().is_none();
        }
        let is_held = inspect::is_suspended(session) && self.session(session.root()).is_paused();
        let has_children = self.tree_of(id).running_children(id).next().is_some();
        !self.streams[id].work().is_empty()
            || !session.state(None).questions.is_empty()
            || session.retry_at().is_some()
            || session.is_paused()
            || is_held
            || (inspect::is_awaiting(session) && has_children)
    }

    /// The trees must be at rest.
    pub fn check_whole_trees(&self) {
        for (id, stream) in &self.streams {
            let conversation = format!("{:?}", stream.state().uncompacted.messages());
            // A fork has rightly heard what its original did.
            let is_related =
                |other: &&SessionId| *other != id && self.session(other).root() == stream.session().root();
            for other in self.streams.keys().filter(is_related) {
                assert!(
                    !conversation.contains(&model::secret(other)),
                    "{id} heard the transcript of {other}"
                );
            }
            let has_waited = stream.records.iter().any(|record| {
                matches!(
                    record.fact,
                    Fact::ApprovalRequested(_) | Fact::SessionEvent(SessionEvent::Paused { .. })
                )
            });
            assert!(stream.session().briefed().is_none() || !has_waited, "{id} waited for a person");
            stream.session().tree().nodes().for_each(|node| self.check_it_reported_once(node));
        }
    }

    pub fn tree_of(&self, id: &SessionId) -> &Tree {
        self.session(self.session(id).root()).tree()
    }

    fn check_node(&self, node: &Node) {
        let (own, parent) = (self.session(node.id()), self.session(&node.spawned.parent_id));
        assert_eq!(own.summary().node.unwrap().status, node.status, "the root and the child disagree");
        assert_eq!(inspect::is_at_work(own), node.status == NodeStatus::Running);
        assert!(node.status != NodeStatus::Running || inspect::is_at_work(parent), "a stray node");
        assert!(own.state(None).queued.is_empty(), "a child has a second turn");
    }

    fn check_children(&self, parent: &SessionId) {
        let briefs: Vec<_> =
            self.tree_of(parent).running_children(parent).map(|child| &child.spawned.brief).collect();
        let budget = self.session(parent).briefed().map_or(TREE_BUDGET, |own| own.node.brief.token_cap);
        assert!(briefs.len() <= MAX_CONCURRENT);
        assert!(briefs.iter().map(|brief| brief.token_cap).sum::<u64>() <= budget);
        let scopes: Vec<_> = briefs.iter().map(|brief| PathGlob::new(&brief.scope[0]).unwrap()).collect();
        assert!(scopes.iter().all(|a| scopes.iter().filter(|b| a.overlaps(b)).count() == 1), "{briefs:?}");
    }

    /// A parent that has closed too may have missed the report.
    fn check_it_reported_once(&self, node: &Node) {
        let closes = |fact: &Fact| matches!(fact, Fact::SessionEvent(SessionEvent::Closed { .. }));
        let records = &self.streams[node.id()].records;
        assert_eq!(records.iter().filter(|record| closes(&record.fact)).count(), 1);

        let head = format!("[Final report of subsession {}", node.id());
        let tells = |fact: &Fact| matches!(fact, Fact::UserInput(input) if input.origin == Origin::Report && input.content.starts_with(&head));
        let parent = &node.spawned.parent_id;
        let heard = self.streams[parent].records.iter().filter(|record| tells(&record.fact)).count();
        let may_miss =
            self.tree_of(parent).node(parent).is_ok_and(|parent| parent.status != NodeStatus::Done);
        assert!(heard == 1 || (heard == 0 && may_miss), "{parent} heard {heard} reports of {}", node.id());
    }
}
