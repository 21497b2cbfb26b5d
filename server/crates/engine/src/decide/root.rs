//! A root keeps its tree: it admits nodes, records what they say, and stops them.
//!
//! While any node runs, the root has an open turn. That is what an interrupt ends and `wait` waits for.

use sidekeep_domain::{Tier, ToolOutcome, digest};
use sidekeep_permissions::check_grant;
use sidekeep_protocol::facts::{
    Briefed, CutReason, Mode, NodeClosed, NodeSpawned, NodeStatus, OnApproval, Reason, SessionEvent,
    TurnOptions,
};
use sidekeep_protocol::{CallId, ErrorCode, EventId, Fact, Refusal, SessionId, TurnId, limits};

use super::mail::{Letter, SpawnRequest, Start};
use super::{Decider, Input};
use crate::context;
use crate::state::Turn;
use crate::state::reports::room_for_reports;
use crate::subsession::{Parent, patched, plan_spawn, refusal_text, report_text, with_defaults};

impl Decider<'_> {
    /// Without a `parent`, a successor goes to its predecessor's guardian.
    pub(super) fn spawn_for_client(
        &mut self,
        parent: Option<&SessionId>,
        request: &SpawnRequest,
        grant: &[String],
    ) -> Result<(), Refusal> {
        if grant.len() > limits::BRIEF_ITEMS {
            let message = format!("a grant may have {} rules", limits::BRIEF_ITEMS);
            return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::BRIEF_ITEMS));
        }
        grant.iter().try_for_each(|rule| check_grant(rule))?;
        let cannot_wait = |turn: &Turn| turn.hold.is_some() || turn.is_compaction;
        if self.progress.restoring.is_some() || self.turn().is_some_and(cannot_wait) {
            let message = "the session is paused, ending its turn or tidying up; resume it, or try again";
            return Err(Refusal::new(ErrorCode::SessionBusy, message));
        }
        let (tree, was_idle) = (self.progress.tree.clone(), self.turn().is_none());
        let parent = match (parent, request) {
            (None, SpawnRequest::Successor { of, .. }) => tree.guardian(tree.node(of)?),
            _ => parent.unwrap_or(self.id),
        };
        self.spawn(parent, request, grant, None, false)?;
        if was_idle {
            self.advance();
            self.emit(SessionEvent::Awaiting);
        }
        Ok(())
    }

    pub(super) fn spawn_for_call(&mut self, parent: &SessionId, call: &CallId, request: &SpawnRequest) {
        let source = match self.progress.tree.node(parent) {
            Ok(node) => Some(node.event.clone()),
            Err(_) => self.turn().and_then(|turn| turn.call(call)).map(|call| call.action.clone()),
        };
        let outcome = match self.spawn(parent, request, &[], source, true) {
            Ok(node) => ToolOutcome::ok(format!("{{\"nodeId\":\"{node}\"}}")),
            Err(refusal) => ToolOutcome::error(refusal_text(&refusal)),
        };
        self.mail.push((parent.clone(), Input::Finished { call: call.clone(), outcome }));
    }

    fn spawn(
        &mut self,
        parent: &SessionId,
        request: &SpawnRequest,
        grant: &[String],
        source: Option<EventId>,
        is_by_a_model: bool,
    ) -> Result<SessionId, Refusal> {
        let tree = self.progress.tree.clone();
        let rules = self.world.consult("subsessions", |world| world.settings.subsessions.clone());
        let sequence = self.progress.sequence.next();
        let turn = self.turn().map_or_else(|| TurnId::new(self.id, sequence), |turn| turn.id.clone());
        let main = if self.turn().is_some() {
            self.turn_model()
        } else {
            self.world.model(self.progress.model.as_deref(), &turn)
        }?;
        let tools = self.world.tools;
        let mut own_tools = context::tool_names(&main, &self.progress, tools);
        own_tools.extend(context::mcp_rules(main.mcp_tools.as_deref(), &self.progress));
        let limits = match parent == self.id {
            true => Parent {
                is_planning: self.progress.mode == Mode::Plan,
                ..Parent::root(parent, &own_tools, &rules)
            },
            false => Parent::node(tree.node(parent)?)?,
        };
        let brief = match request {
            SpawnRequest::Brief(brief) if is_by_a_model => with_defaults(brief, &tree, &limits, &rules),
            SpawnRequest::Brief(brief) => brief.clone(),
            SpawnRequest::Successor { of, patch } => {
                let old = &tree.node(of)?.spawned;
                let mut brief = patched(&old.brief, of, patch)?;
                // A reader's scope claimed nothing, so a writer does not inherit it.
                let role = brief["role"].as_str().and_then(|name| rules.roles.get(name.trim()));
                if old.read_only && role.is_some_and(|role| !role.read_only) {
                    brief["scope"] = patch["scope"].clone();
                }
                brief
            }
        };
        let mut plan = plan_spawn(&tree, &limits, &brief, &rules, tools)?;
        let report = &mut plan.brief.report;
        report.max_tokens = report.max_tokens.min(room_for_reports(self.window_of(&main).tokens));
        let small_model = self.world.consult("small_model", |world| world.settings.small_model.clone());
        let model = match (plan.tier, &small_model) {
            (Tier::Small, Some(small)) => self.world.model(Some(small), &turn)?,
            _ => main,
        };

        let node_id = SessionId::from(&digest(EventId::new(self.id, sequence).0.as_bytes()).0[..10]);
        let node = NodeSpawned {
            node_id: node_id.clone(),
            parent_id: parent.clone(),
            brief: plan.brief,
            tools: plan.tools,
            read_only: plan.read_only,
            overlaps: plan.overlaps,
            grant: grant.to_vec(),
        };
        self.push(Some(turn), source, node.clone().into());
        self.start_child(node, model.full_name);
        self.spawned = Some(node_id.clone());
        Ok(node_id)
    }

    /// What a person has allowed the root passes down. What they granted a node does not.
    fn start_child(&mut self, node: NodeSpawned, model: String) {
        let on_approval = self.turn().map(|turn| turn.on_approval).filter(|on| *on == OnApproval::Allow);
        let blocking = self.turn().is_some_and(|turn| turn.is_blocking);
        let predecessor =
            node.brief.continues.as_ref().and_then(|id| self.progress.tree.node(id).ok()).cloned();
        let start = Start {
            briefed: Briefed {
                root_id: self.id.clone(),
                node,
                inherited: self.progress.grants.to_vec(),
                handed_over: None,
            },
            options: TurnOptions { model: Some(model), on_approval, blocking, ..TurnOptions::default() },
            seed: None,
        };
        match predecessor {
            Some(old) => self.send(&old.id().clone(), Letter::HandOver(Box::new((old, start)))),
            None => self.send(&start.briefed.node.node_id.clone(), Letter::Start(Box::new(start))),
        }
    }

    pub(super) fn emit_for_node(&mut self, node: &SessionId, fact: impl Into<Fact>) {
        if let Ok(spawn) = self.progress.tree.node(node).map(|node| node.event.clone()) {
            self.emit_from(&spawn, fact);
        }
    }

    pub(super) fn node_closed(&mut self, closed: &NodeClosed) {
        let tree = self.progress.tree.clone();
        let Some(node) = tree.running().find(|node| *node.id() == closed.node_id) else { return };
        let event = self.emit_from(&node.event, closed.clone());
        self.stop_children(node.id(), NodeStatus::Orphaned, "its parent closed first");
        let (parent, report) = (&node.spawned.parent_id, report_text(node, closed));
        if parent == self.id {
            self.queue_report(Some(event), &report);
        } else {
            self.send(parent, Letter::Report(report));
        }
        self.wake();
    }

    pub(super) fn stop_children(&mut self, parent: &SessionId, status: NodeStatus, why: &str) {
        for child in self.progress.tree.clone().running_children(parent) {
            self.send(child.id(), Letter::Stop { status, why: why.to_owned() });
        }
    }

    /// The nodes of a paused tree are held, not silent.
    pub(super) fn sweep(&mut self, silent: &[SessionId]) {
        let tree = self.progress.tree.clone();
        let limit = self.world.consult("retire_timeout", |world| world.settings.subsessions.retire_timeout);
        let limit = humantime::format_duration(limit);
        let why = format!("it gave no sign of life for {limit} (subsessions.retire_timeout)");
        let is_paused = self.turn().is_some_and(Turn::is_paused);
        for node in tree.running().filter(|node| !is_paused && silent.contains(node.id())) {
            self.send(node.id(), Letter::Stop { status: NodeStatus::Failed, why: why.clone() });
        }
    }

    pub(super) fn pause_tree(&mut self, reason: Reason, message: &str) {
        if self.turn().is_some_and(|turn| !turn.is_ending() && !turn.is_paused()) {
            self.cut_draft(CutReason::Restart);
            self.pause(reason, message.to_owned());
        }
    }

    pub(super) fn resume_tree(&mut self) {
        self.mail.extend(self.progress.tree.running().map(|node| (node.id().clone(), Input::Resume)));
    }
}
