//! A parent, root or not: it calls the tools of the tree, waits, and hears reports.

use sidekeep_domain::{Route, ToolOutcome, TreeCall};
use sidekeep_protocol::facts::{Delivery, NodeStatus, Origin, UserInput};
use sidekeep_protocol::{CallId, ErrorCode, EventId, Refusal, SessionId, limits};

use super::Decider;
use super::mail::{Letter, SpawnRequest};
use crate::state::Hold;
use crate::subsession::{Tree, children_text, refusal_text};

impl Decider<'_> {
    pub(super) fn tree(&self) -> &Tree {
        self.world.root.map_or(&self.progress.tree, |root| &root.progress.tree)
    }

    /// A root counts its whole tree, since orphans close after their parents.
    pub(super) fn running_below(&self) -> usize {
        match self.progress.member {
            Some(_) => self.tree().running_children(self.id).count(),
            None => self.tree().running().count(),
        }
    }

    pub(super) fn act_on_the_tree(&mut self, id: &CallId) {
        let Some(call) = self.turn().and_then(|turn| turn.call(id)).cloned() else { return };
        let route = self.world.tools.named(&call.name).and_then(|tool| (tool.route)(&call.params).ok());
        let request = match route {
            Some(Route::Tree(TreeCall::Spawn { brief })) => SpawnRequest::Brief(brief),
            Some(Route::Tree(TreeCall::Succeed { node, patch })) => {
                SpawnRequest::Successor { of: node, patch }
            }
            route => {
                let done = match route {
                    Some(Route::Tree(TreeCall::Report)) => self.report(&call),
                    Some(Route::Tree(TreeCall::Checkpoint)) => self.checkpoint(&call),
                    Some(Route::Tree(TreeCall::List)) => self.list_children(id),
                    Some(Route::Tree(TreeCall::Steer { node, message })) => {
                        self.steer_child(id, &node, message)
                    }
                    Some(Route::Tree(TreeCall::Stop { node, reason })) => self.stop_child(id, &node, reason),
                    _ => Err(Refusal::new(ErrorCode::InvalidParams, "this call does not concern the tree")),
                };
                done.unwrap_or_else(|refusal| self.settle(id, ToolOutcome::error(refusal_text(&refusal))));
                return self.advance();
            }
        };
        self.tell_root(Letter::Spawn { parent: self.id.clone(), call: call.id, request });
    }

    fn list_children(&mut self, call: &CallId) -> Result<(), Refusal> {
        self.settle(call, ToolOutcome::ok(children_text(self.tree(), self.id)));
        Ok(())
    }

    fn steer_child(&mut self, call: &CallId, child: &SessionId, message: String) -> Result<(), Refusal> {
        Refusal::check_size("message", &message, limits::MISSION)?;
        self.tree().check_running_child(self.id, child)?;
        self.send(child, Letter::Steer(message));
        self.settle(call, ToolOutcome::ok("It reads this before its next step."));
        Ok(())
    }

    fn stop_child(
        &mut self,
        call: &CallId,
        child: &SessionId,
        reason: Option<String>,
    ) -> Result<(), Refusal> {
        self.tree().check_running_child(self.id, child)?;
        let why = format!(
            "its parent stopped it{}",
            reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
        );
        self.send(child, Letter::Stop { status: NodeStatus::Retired, why });
        self.settle(call, ToolOutcome::ok("Stopped. Its final report follows."));
        Ok(())
    }

    pub(super) fn take_report(&mut self, text: &str) {
        if self.progress.is_running_child() {
            self.queue_report(self.turn().map(|turn| turn.cause.clone()), text);
            self.wake();
        }
    }

    /// The report enters the conversation before the next request, as a steer does.
    pub(super) fn queue_report(&mut self, source: Option<EventId>, report: &str) {
        let turn = self.turn().map(|turn| turn.id.clone());
        self.push(turn, source, UserInput::new(Origin::Report, report, Some(Delivery::Steer)).into());
    }

    /// Moves on a turn that nothing else would.
    pub(super) fn wake(&mut self) {
        if self
            .turn()
            .is_some_and(|turn| turn.is_awaiting || matches!(turn.hold, Some(Hold::Interrupting { .. })))
        {
            self.advance();
        }
    }
}
