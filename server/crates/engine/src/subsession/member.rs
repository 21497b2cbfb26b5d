//! What a child knows of itself: a fold of its own events.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{
    Access, Brief, Briefed, NodeStatus, Origin, Reason, SessionEvent, SubsessionCheckpoint, ToolResult,
    ToolStarted, ToolStatus, Usage,
};
use sidekeep_protocol::{ErrorCode, Fact, NodeSummary, Record, Refusal, SessionId, TokenTotals};

use super::changed::ChangedFiles;
use super::checks_in;
use crate::context::{excerpt, result_text, tokens};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub briefed: Arc<Briefed>,
    pub status: NodeStatus,
    /// The child's last checkpoint, or else its predecessor's.
    pub checkpoint: Option<Arc<SubsessionCheckpoint>>,
    /// The `verify` commands that have passed since it last changed a source file.
    pub verified: BTreeSet<String>,
    pub was_reminded: bool,
    /// The service's next words ask for a usable reply, and are no reminder to report.
    is_to_be_asked_again: bool,
    pub is_silent: bool,
    pub spent: Spent,
    /// What it needs approval for, and the grant for that. It is in its last step.
    pub blocked: Option<(String, Option<String>)>,
    /// The text of its last reply, and that of the one that it was reminded for.
    pub last_words: [Option<Arc<str>>; 2],
    changed: ChangedFiles,
    /// What its started call does.
    doing: Option<Arc<ToolStarted>>,
}

/// New input plus output, which is what `tokenCap` bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    counted: u64,
    /// Our estimate of what the provider did not count.
    estimated: u64,
    /// The provider's count for the last request and its reply, which the next one sends again.
    history: Option<u64>,
    /// The provider's count for the last request alone.
    request: u64,
    /// Whether the conversation may have shrunk since that request.
    was_rewritten: bool,
    /// An estimate of the input that has come since the last reply.
    unsent: u64,
}

impl Member {
    pub fn new(briefed: &Briefed) -> Self {
        Self {
            briefed: Arc::new(briefed.clone()),
            status: NodeStatus::Running,
            checkpoint: briefed.handed_over.clone().map(Arc::new),
            verified: BTreeSet::new(),
            was_reminded: false,
            is_to_be_asked_again: false,
            is_silent: false,
            spent: Spent::default(),
            blocked: None,
            last_words: [None, None],
            changed: ChangedFiles::default(),
            doing: None,
        }
    }

    pub fn brief(&self) -> &Brief {
        &self.briefed.node.brief
    }

    /// The most bytes that its report may have.
    pub fn report_bytes(&self) -> usize {
        usize::try_from(self.brief().report.max_tokens.saturating_mul(4)).unwrap_or(usize::MAX)
    }

    pub fn is_closed(&self) -> bool {
        self.status != NodeStatus::Running
    }

    /// A call that is under way as it closes may change files too.
    pub fn changed_files(&self) -> ChangedFiles {
        let mut changed = self.changed.clone();
        changed.has_more |=
            !self.briefed.node.read_only && self.doing.iter().any(|started| started.access.is_opaque());
        self.doing.iter().flat_map(|started| started.changes()).for_each(|change| changed.add(&change.path));
        changed
    }

    pub fn check_open(&self) -> Result<(), Refusal> {
        if self.is_closed() { Err(closed(&self.briefed.node.node_id, self.status)) } else { Ok(()) }
    }

    pub fn summary(&self, usage: TokenTotals, is_suspended: bool) -> NodeSummary {
        NodeSummary {
            root_id: self.briefed.root_id.clone(),
            parent_id: self.briefed.node.parent_id.clone(),
            role: self.brief().role.clone(),
            status: self.status,
            held: is_suspended && !self.is_closed(),
            tokens_used: self.spent.measured(),
            usage,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.spent.apply(&record.fact);
        match &record.fact {
            Fact::SessionEvent(SessionEvent::Closed { status }) => self.status = *status,
            Fact::SessionEvent(SessionEvent::Imported) if !self.is_closed() => {
                self.status = NodeStatus::Retired
            }
            Fact::SessionEvent(SessionEvent::Silent) => self.is_silent = true,
            Fact::SessionEvent(SessionEvent::Blocking { blocker, needs }) => {
                self.blocked = Some((blocker.clone(), needs.clone()))
            }
            Fact::AgentAction(action) => {
                let most = self.report_bytes();
                self.last_words[1] = action.text().map(|text| excerpt(text, most).into());
            }
            Fact::ModelReply(_)
            | Fact::ReplyCut(_)
            | Fact::Compacted(_)
            | Fact::SessionEvent(SessionEvent::Delayed { .. } | SessionEvent::Refused { .. })
            | Fact::SessionEvent(SessionEvent::Resumed { reason: Reason::User }) => self.is_silent = false,
            Fact::SubsessionCheckpoint(checkpoint) => self.checkpoint = Some(Arc::new(checkpoint.clone())),
            Fact::SystemError(error) => {
                self.is_to_be_asked_again = error.error_code == ErrorCode::ReplyIncomplete
            }
            Fact::UserInput(input) if input.origin == Origin::Service && self.is_to_be_asked_again => {
                self.is_to_be_asked_again = false
            }
            Fact::UserInput(input) if input.origin == Origin::Service => {
                self.was_reminded = true;
                self.last_words = [self.last_words[1].take(), None];
            }
            // A child of its own may have edited what was verified.
            Fact::UserInput(input) if input.origin == Origin::Report => self.verified.clear(),
            Fact::SessionEvent(SessionEvent::BackgroundChanged { changes, .. })
                if changes.counts.source > 0 =>
            {
                self.changed.add_changes(changes);
                self.verified.clear()
            }
            Fact::ToolStarted(started) => self.doing = Some(Arc::new(started.clone())),
            Fact::ToolResult(result) => self.apply_result(result),
            _ => {}
        }
    }

    fn apply_result(&mut self, result: &ToolResult) {
        self.is_silent = false;
        // A check that passes is added again below, so its own changes do not void it.
        if let Some(changes) = result.changes.as_ref().filter(|changes| changes.counts.source > 0) {
            self.changed.add_changes(changes);
            self.verified.clear();
        }
        let Some(started) = self.doing.take() else { return };
        match &started.access {
            Access::Write { .. } if result.status != ToolStatus::Error => {
                self.verified.clear();
                let made = started.changes().filter(|_| result.status != ToolStatus::NotStarted);
                made.for_each(|change| self.changed.add(&change.path));
            }
            Access::Command { command, .. } => {
                for check in checks_in(command, &self.briefed.node.brief.verify) {
                    if result.exit_code == Some(0) {
                        self.verified.insert(check.to_owned());
                    } else {
                        self.verified.remove(check);
                    }
                }
            }
            _ => {}
        }
    }
}

impl Spent {
    pub fn total(&self) -> u64 {
        self.counted.saturating_add(self.estimated)
    }

    /// An estimate enforces the cap, but is never shown.
    pub fn measured(&self) -> Option<u64> {
        (self.counted > 0).then_some(self.counted)
    }

    fn apply(&mut self, fact: &Fact) {
        match fact {
            Fact::ContextEpoch(epoch) if self.total() == 0 => self.unsent += epoch.estimated_tokens,
            Fact::ContextEpoch(_) => self.was_rewritten = true,
            Fact::UserInput(input) => self.unsent += tokens(&input.content),
            Fact::ToolResult(result) => self.unsent += tokens(&result_text(result)),
            Fact::ModelReply(reply) => self.add_reply(reply.usage),
            Fact::AgentAction(action) if self.history.is_none() => {
                self.estimated += tokens(&action.params.to_string())
            }
            Fact::Compacted(compacted) => {
                let usage = compacted.summary.as_ref().and_then(|summary| summary.usage);
                self.counted = self.counted.saturating_add(usage.map_or(0, |usage| usage.output_tokens));
            }
            _ => {}
        }
    }

    fn add_reply(&mut self, usage: Option<Usage>) {
        let unsent = std::mem::take(&mut self.unsent);
        // Some servers fill in zeros for what they do not count.
        let Some(Usage { input_tokens: input_tokens @ 1.., output_tokens, .. }) = usage else {
            self.estimated = self.estimated.saturating_add(unsent);
            self.history = None;
            return;
        };
        // Some give a fixed number, or what is left once they have cut the request to their window.
        let last = std::mem::replace(&mut self.request, input_tokens);
        let may_shrink = std::mem::take(&mut self.was_rewritten);
        if input_tokens == last || input_tokens < last && !may_shrink {
            self.estimated = self.estimated.saturating_add(unsent);
        }
        let resent = self.history.replace(input_tokens.saturating_add(output_tokens)).unwrap_or(self.total());
        self.counted =
            self.counted.saturating_add(input_tokens.saturating_sub(resent)).saturating_add(output_tokens);
    }
}

pub(super) fn closed(node: &SessionId, status: NodeStatus) -> Refusal {
    let mission = if status == NodeStatus::Done { ", with a new mission" } else { "" };
    let advice = format!("`succeed` starts a node that continues it{mission}");
    let message = format!("subsession {node} is closed for good ({}); {advice}", status.name());
    Refusal::new(ErrorCode::NodeClosed, message).with("nodeId", node.0.clone())
}
