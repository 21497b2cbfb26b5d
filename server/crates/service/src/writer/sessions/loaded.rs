//! A loaded session: its fold, and what is known of it only in memory.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sidekeep_domain::{Environment, McpTool};
use sidekeep_engine::{Conversation, Session, Work};
use sidekeep_journal::{Error, Journal};
use sidekeep_models::RequestWriter;
use sidekeep_protocol::facts::{ModifiedFiles, SessionEvent};
use sidekeep_protocol::methods::StateAt;
use sidekeep_protocol::notifications::{LiveOutput, Notice};
use sidekeep_protocol::{ErrorCode, Fact, Record, Sequence, SessionId};

use super::draft::Drafting;
use super::environments::Environments;
use super::instructions::NestedInstructions;
use crate::past;
use crate::writer::context::Context;

/// The pause between attempts at a journal that cannot be written.
const STALL_RETRY: Duration = Duration::from_secs(1);

pub struct LoadedSession {
    pub(super) session: Session,
    /// This is read when a decision needs it, so that attaching costs the same however long the session is.
    conversation: Option<Conversation>,
    /// These change only just before a request. They begin as the last epoch's, so a restart changes no request.
    mcp_tools: Option<Vec<McpTool>>,
    stall: Option<Stall>,
    pub(super) nested: NestedInstructions,
    /// What git listed just before the first prompt. The first epoch records it.
    pub modified_before: Option<ModifiedFiles>,
    pub(super) environments: Environments,
    pub(super) drafting: Drafting,
    /// The last lines of the command that is running.
    pub output: Option<LiveOutput>,
    /// The writer of the current epoch's requests, with the event that began that epoch.
    pub(super) requests: Option<(Sequence, RequestWriter)>,
    /// An earlier service left the session at work. Nothing runs until that is an event.
    pub(super) needs_recovery: bool,
    /// Until then, a root's recovery waits for a front that has its model's key.
    pub(super) recover_at: Option<Instant>,
    /// Its tree's conversations are being read for the recovery.
    pub(super) is_recovering: bool,
    /// A child's last sign of life. It is `None` once that is longer ago than `retire_timeout`.
    pub(super) heard_at: Option<Instant>,
    /// When an automatic checkpoint last failed.
    pub(super) checkpoint_failed_at: Option<Instant>,
    pub(super) used_at: Instant,
}

/// A commit failed, and the session waits until it succeeds.
struct Stall {
    notice: Notice,
    retry_at: Instant,
}

impl LoadedSession {
    pub(super) fn new(session: Session, now: Instant) -> Self {
        Self {
            needs_recovery: session.needs_recovery(),
            session,
            conversation: None,
            mcp_tools: None,
            stall: None,
            nested: NestedInstructions::default(),
            modified_before: None,
            environments: Environments::default(),
            drafting: Drafting::default(),
            output: None,
            requests: None,
            recover_at: None,
            is_recovering: false,
            heard_at: Some(now),
            checkpoint_failed_at: None,
            used_at: now,
        }
    }

    /// Holds a session that is about to be committed for the first time.
    pub(super) fn uncommitted(session: Session, now: Instant) -> Self {
        let conversation = (session.sequence().0 == 0).then(Conversation::default);
        Self { needs_recovery: false, conversation, ..Self::new(session, now) }
    }

    pub fn id(&self) -> &SessionId {
        self.session.id()
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The state that a client is shown, with the draft and the reason for any stall.
    pub fn state(&self) -> StateAt {
        let mut state = self.session.state(self.draft().cloned());
        state.detail = self.stall_notice().map(|notice| notice.message.clone()).or(state.detail);
        StateAt { sequence: self.session.sequence(), state, warnings: Vec::new() }
    }

    pub fn work(&self) -> Vec<Work> {
        self.session.work(&self.conversation(), sidekeep_tools::catalog())
    }

    /// This is empty until it is loaded. Only a decision can make a session want the model, and a decision
    /// loads it.
    pub fn conversation(&self) -> Cow<'_, Conversation> {
        self.conversation.as_ref().map(Cow::Borrowed).unwrap_or_default()
    }

    pub(super) fn load_conversation(&mut self, journal: &Journal, context: &Context) -> Result<(), Error> {
        if self.conversation.is_none() {
            let conversation = past::conversation(journal, self.session.id(), self.session.sequence())?;
            self.keep_conversation(conversation, journal, context);
        }
        Ok(())
    }

    pub(super) fn has_its_conversation(&self) -> bool {
        self.conversation.is_some()
    }

    pub(super) fn keep_conversation(
        &mut self,
        conversation: Conversation,
        journal: &Journal,
        context: &Context,
    ) {
        let root = &context.root;
        self.session.persons_folders().for_each(|folder| self.nested.notice_folder(root, folder));
        conversation.paths_seen().for_each(|path| self.nested.notice(root, context.config(), path));
        self.conversation = Some(conversation);
        // A blob that cannot be read is reported by the request that needs it.
        let blob = || journal.blob(&self.session.epoch()?.1.tools).ok();
        self.mcp_tools.get_or_insert_with(|| McpTool::listed_in(&blob().unwrap_or_default()));
    }

    pub(super) fn apply(&mut self, record: &Record, now: Instant) {
        if !self.session.can_fall_silent()
            || matches!(record.fact, Fact::SessionEvent(SessionEvent::Resumed { .. }))
        {
            self.note_sign_of_life(now);
        }
        self.session.apply(record);
        self.output.take_if(|output| output.step_id.sequence() != self.session.started_call());
        self.conversation.take_if(|_| !Conversation::follows(record));
        self.conversation.iter_mut().for_each(|conversation| conversation.apply(record));
    }

    pub(super) fn open_turn_environment(&self) -> &Arc<Environment> {
        self.environments.of(self.session.open_turn())
    }

    pub fn mcp_tools(&self) -> &[McpTool] {
        self.mcp_tools.as_deref().unwrap_or_default()
    }

    pub fn set_mcp_tools(&mut self, tools: Vec<McpTool>) {
        self.mcp_tools = Some(tools);
    }

    pub fn stall(&mut self, code: ErrorCode, message: String, now: Instant) {
        let notice = Notice { session_id: self.id().clone(), code, message };
        self.stall = Some(Stall { notice, retry_at: now + STALL_RETRY });
    }

    /// Returns whether the session was stalled.
    pub fn end_stall(&mut self) -> bool {
        self.stall.take().is_some()
    }

    pub fn stall_notice(&self) -> Option<&Notice> {
        self.stall.as_ref().map(|stall| &stall.notice)
    }

    /// The time until the next attempt at a failed commit, or else until the turn's deadline.
    pub fn time_to_commit(&self, context: &Context) -> Option<Duration> {
        if let Some(stall) = &self.stall {
            return Some(context.clock.until(stall.retry_at));
        }
        let deadline = self.session.deadline().filter(|_| context.reader.is_awake())?;
        Some(deadline.since(context.clock.now()))
    }

    /// This is `None` while the session has work of its own.
    pub fn time_to_unload(&self, context: &Context) -> Option<Duration> {
        let has_work =
            self.session.is_busy() || !self.session.background().is_empty() || self.recover_at.is_some();
        let timeout = context.config().settings.service.session_timeout;
        (!has_work).then(|| timeout.saturating_sub(context.clock.since(self.used_at)))
    }
}
