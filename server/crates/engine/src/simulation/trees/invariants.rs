//! What must hold of a tree.

use sidekeep_domain::PathGlob;
use sidekeep_protocol::facts::{NodeStatus, Origin, SessionEvent};
use sidekeep_protocol::{Fact, SessionId};

use super::{Simulation, model};
use crate::state::{Hold, Turn};
use crate::{Node, Tree};

impl Simulation {
    pub fn check_commit(&self) {
        let tree = self.tree();
        assert_eq!(self.journals.len(), tree.nodes().count() + 1, "a session is no node");
        assert!(tree.running().count() <= self.settings.subsessions.max_total as usize);
        tree.nodes().for_each(|node| self.check_node(node));
        for id in self.journals.keys() {
            self.check_children(id);
            self.check_it_can_go_on(id);
        }
    }

    /// For a tree at rest.
    pub fn check_whole(&self) {
        for (id, journal) in &self.journals {
            journal.check_whole();
            let conversation = format!("{:?}", journal.live().uncompacted.messages());
            for other in self.journals.keys().filter(|other| *other != id) {
                assert!(
                    !conversation.contains(&model::secret(other)),
                    "{id} heard the transcript of {other}"
                );
            }
            let has_waited = journal.records().iter().any(|record| {
                matches!(
                    record.fact,
                    Fact::ApprovalRequested(_) | Fact::SessionEvent(SessionEvent::Paused { .. })
                )
            });
            assert!(self.session(id).briefed().is_none() || !has_waited, "{id} waited for a person");
        }
        self.tree().nodes().for_each(|node| self.check_it_reported_once(node));
    }

    fn tree(&self) -> &Tree {
        self.root().live().session.tree()
    }

    fn check_node(&self, node: &Node) {
        let (own, parent) = (self.session(node.id()), self.session(&node.spawned.parent_id));
        assert_eq!(own.summary().node.unwrap().status, node.status, "the root and the child disagree");
        let is_at_work = |turn: Option<&Turn>| turn.is_some_and(|turn| !turn.is_ending());
        assert_eq!(is_at_work(own.progress.turn.as_ref()), node.status == NodeStatus::Running);
        assert!(
            node.status != NodeStatus::Running || is_at_work(parent.progress.turn.as_ref()),
            "a stray node"
        );
        assert!(own.progress.queue.is_empty(), "a child has a second turn");
    }

    fn check_children(&self, parent: &SessionId) {
        let rules = &self.settings.subsessions;
        let briefs: Vec<_> = self.tree().running_children(parent).map(|child| &child.spawned.brief).collect();
        let budget = self.session(parent).briefed().map_or(rules.tree_budget, |own| own.node.brief.token_cap);
        assert!(briefs.len() <= rules.max_concurrent as usize);
        assert!(briefs.iter().map(|brief| brief.token_cap).sum::<u64>() <= budget);
        let scopes: Vec<_> = briefs.iter().map(|brief| PathGlob::new(&brief.scope[0]).unwrap()).collect();
        assert!(scopes.iter().all(|a| scopes.iter().filter(|b| a.overlaps(b)).count() == 1), "{briefs:?}");
    }

    /// An open turn has work, or waits for something that will come.
    fn check_it_can_go_on(&self, id: &SessionId) {
        let session = self.session(id);
        let Some(turn) = &session.progress.turn else { return assert!(session.progress.queue.is_empty()) };
        let is_held = turn.hold == Some(Hold::Suspended) && self.root().live().session.is_paused();
        let has_children = self.tree().running_children(id).next().is_some();
        let waits =
            turn.question.is_some() || turn.is_paused() || is_held || (turn.is_awaiting && has_children);
        assert!(
            waits || self.unrecovered.contains(id) || !self.work(id).is_empty(),
            "{id} is stuck: {turn:?}"
        );
    }

    /// A parent that has closed too may have missed it.
    fn check_it_reported_once(&self, node: &Node) {
        let closes = |fact: &Fact| matches!(fact, Fact::SessionEvent(SessionEvent::Closed { .. }));
        let records = self.journals[node.id()].records();
        assert_eq!(records.iter().filter(|record| closes(&record.fact)).count(), 1);

        let head = format!("[Final report of subsession {}", node.id());
        let tells = |fact: &Fact| matches!(fact, Fact::UserInput(input) if input.origin == Origin::Report && input.content.starts_with(&head));
        let parent = &node.spawned.parent_id;
        let heard = self.journals[parent].records().iter().filter(|record| tells(&record.fact)).count();
        let may_miss = self.tree().node(parent).is_ok_and(|parent| parent.status != NodeStatus::Done);
        assert!(heard == 1 || (heard == 0 && may_miss), "{parent} heard {heard} reports of {}", node.id());
    }
}
