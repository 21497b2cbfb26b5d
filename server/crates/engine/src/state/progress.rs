//! Where a session stands.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sidekeep_domain::{Window, digest};
use sidekeep_protocol::facts::{
    Access, Answer, ApprovalRequested, ContextEpoch, Delivery, Effort, Mode, Origin, Outcome, Quirk,
    Reverted, Rules, SessionEvent, Situation, Todo, TurnOptions, Usage, UserInput,
};
use sidekeep_protocol::methods::Waited;
use sidekeep_protocol::{
    ApprovalId, Digest, ErrorCode, EventId, Fact, Record, Sequence, Timestamp, TokenTotals, TurnId,
};

use super::attention::Attention;
use super::background::{Background, EndedCommands};
use super::density::Density;
use super::hosts::Hosts;
use super::recap::Recap;
use super::repairs::Repairs;
use super::{OpenQuestion, Spending, Turn, Unsaved};
use crate::subsession::{Member, Tree};
use crate::view::{ended_turn, title};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub sequence: Sequence,
    pub last_activity: Sequence,
    pub unsaved: Unsaved,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub title: Option<String>,
    pub archived: bool,
    /// The model that the user chose for this session. Without one it follows the settings.
    pub model: Option<String>,
    /// A model, and what this session has found out about its window.
    pub learned_window: Option<(String, Window)>,
    pub density: Density,
    pub repairs: Repairs,
    pub pins: Arc<Vec<String>>,
    pub rules: Option<Rules>,
    pub epoch: Option<(Sequence, ContextEpoch)>,
    /// The conversation was rewritten, so the next request needs a new epoch.
    pub epoch_is_spent: bool,
    /// The project's instructions as the model last heard them.
    pub instructions: Option<Digest>,
    /// The situation as the model last heard it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub situation: Option<Arc<Situation>>,
    pub effort: Option<Effort>,
    pub mode: Mode,
    pub todos: Arc<Vec<Todo>>,
    pub usage: TokenTotals,
    /// The usage of the open turn, or else of the last.
    pub turn_usage: TokenTotals,
    pub turn_spending: Spending,
    /// The tokens of the last request and its reply, unless the conversation has been rewritten since.
    pub window_used: Option<u64>,
    /// The command that must pass before a turn can succeed.
    pub verify: Option<String>,
    /// What a person has approved for the rest of the session.
    pub grants: Arc<Vec<Access>>,
    pub turn: Option<Turn>,
    pub queue: Vec<Queued>,
    /// How the last turn that started ended, unless a revert has come since.
    pub last: Option<Arc<Waited>>,
    /// A compaction that has ended since `last`, and has left that for `resume` to continue.
    pub later_compaction: Option<TurnId>,
    /// A revert whose files are not yet restored.
    pub restoring: Option<(EventId, Arc<Reverted>)>,
    /// The options of the last turn that started, for `resume` to go on with.
    pub last_options: TurnOptions,
    pub recap: Recap,
    pub attention: Attention,
    pub background: Background,
    #[serde(default, skip_serializing_if = "EndedCommands::is_empty")]
    pub ended_commands: EndedCommands,
    #[serde(default, skip_serializing_if = "Hosts::is_empty")]
    pub hosts: Hosts,
    pub tree: Tree,
    /// What the session knows of itself as a child. A root has none.
    pub member: Option<Member>,
}

/// Shows that a person can be asked. A question cannot be made without one, and a child never has one.
pub(crate) struct Person(());

/// A request whose turn has not started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Queued {
    pub turn: TurnId,
    pub input: EventId,
    pub title: String,
    /// Whether it is a prompt that had to wait for another turn.
    pub waited: bool,
    pub is_compaction: bool,
    pub options: TurnOptions,
    pub deadline: Option<Timestamp>,
}

impl Queued {
    fn new(record: &Record, title: String, options: &TurnOptions) -> Option<Self> {
        Some(Self {
            turn: record.turn.clone()?,
            input: record.id.clone(),
            title,
            waited: matches!(&record.fact, Fact::UserInput(input) if input.delivery.is_some()),
            is_compaction: matches!(record.fact, Fact::CompactionRequested(_)),
            options: options.clone(),
            deadline: options.timeout_ms.map(|ms| record.timestamp.plus(Duration::from_millis(ms))),
        })
    }
}

impl Progress {
    pub fn is_busy(&self) -> bool {
        self.turn.is_some() || self.restoring.is_some()
    }

    pub fn is_running_child(&self) -> bool {
        self.member.as_ref().is_some_and(|member| !member.is_closed())
    }

    /// The names of the tools that the model was last offered.
    pub fn offered_tools(&self) -> &[String] {
        self.rules.as_ref().map_or(&[][..], |rules| &rules.tools)
    }

    pub fn is_abridged(&self) -> bool {
        self.epoch.as_ref().is_some_and(|(_, epoch)| epoch.shape.has(Quirk::Abridged))
    }

    pub fn person(&self) -> Option<Person> {
        self.member.is_none().then_some(Person(()))
    }

    /// The turn's question comes first, and then that of a background command.
    pub fn open_questions(&self) -> impl Iterator<Item = &OpenQuestion> {
        self.turn.iter().flat_map(|turn| &turn.question).chain(&self.hosts.question)
    }

    pub fn approval_asked(&self, id: &ApprovalId) -> Option<&ApprovalRequested> {
        let mut asked = self.open_questions().filter_map(OpenQuestion::permission);
        asked.find(|asked| asked.approval_id == *id).map(AsRef::as_ref)
    }

    /// Whether the service tells of a command's end or of a loop. Its other inputs follow a reply with no calls.
    fn is_notice(&self, record: &Record) -> bool {
        let follows_calls = || self.turn.as_ref().is_some_and(|turn| turn.repetition.last_step_has_calls());
        matches!(&record.fact, Fact::UserInput(input) if input.origin == Origin::Service && input.delivery.is_some())
            && (self.ended_commands.has_source_of(record) || follows_calls())
    }

    fn apply_to_repetition(&mut self, record: &Record) {
        let is_notice = self.is_notice(record);
        let Some(turn) = &mut self.turn else { return };
        if is_notice {
            turn.repetition.add_notice(&record.id);
        } else if let Fact::AgentAction(action) = &record.fact
            && self.background.running().iter().any(|command| action.params["id"] == command.id)
        {
            turn.repetition.add_wait();
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.sequence = record.sequence;
        self.recap.apply(record, self.turn.as_ref());
        self.attention.apply(record, self.turn.as_ref());
        self.tree.apply(record);
        self.background.apply(&record.fact);
        self.repairs.apply(&record.fact, self.epoch.as_ref().map(|(_, epoch)| epoch), self.rules.as_ref());
        self.apply_to_repetition(record);
        // A child is reminded to report only once, and a notice is not that reminder.
        if !self.is_notice(record) {
            self.member.iter_mut().for_each(|member| member.apply(record));
        }
        self.ended_commands.apply(record);
        match &record.fact {
            Fact::SessionEvent(SessionEvent::Attached { .. } | SessionEvent::Detached { .. }) => return,
            Fact::Checkpoint(checkpoint) => {
                self.unsaved = Unsaved { base: checkpoint.base_sequence, since: None };
                return;
            }
            Fact::SessionEvent(event) => self.apply_lifecycle(record, event),
            Fact::UserInput(input) => self.apply_input(record, input),
            Fact::CompactionRequested(_) => {
                self.queue.extend(Queued::new(record, "Compaction".to_owned(), &TurnOptions::default()));
            }
            Fact::NodeSpawned(spawned) if self.turn.is_none() => {
                self.title.get_or_insert_with(|| title(&spawned.brief.mission));
                self.queue.extend(Queued::new(
                    record,
                    title(&spawned.brief.mission),
                    &TurnOptions::default(),
                ));
            }
            Fact::Briefed(briefed) => {
                self.member = Some(Member::new(briefed));
                self.grants = briefed.inherited.clone().into();
            }
            Fact::AssistGenerated(generated) => self.usage.add(generated.usage.unwrap_or_default()),
            Fact::NodeClosed(closed) => {
                self.usage.add(closed.usage);
                self.turn_usage.add(closed.usage);
                let (dollars, unpriced_tokens) =
                    (closed.usage.cost.unwrap_or(0.0), closed.unpriced_tokens.unwrap_or(0));
                self.turn_spending.add(Spending { dollars, unpriced_tokens });
            }
            Fact::TodosChanged(changed) => self.todos = changed.items.clone().into(),
            Fact::PinsChanged(changed) => self.pins = changed.pins.clone().into(),
            Fact::RulesChanged(rules) => self.rules = Some(rules.clone()),
            Fact::ContextEpoch(epoch) => {
                if self.epoch.as_ref().is_some_and(|(_, before)| before.model != epoch.model) {
                    self.density = Density::default();
                }
                self.instructions.clone_from(&epoch.instructions);
                self.situation = epoch.situation.clone().map(Arc::from);
                self.epoch = Some((record.sequence, epoch.clone()));
                self.epoch_is_spent = false;
            }
            Fact::SituationChanged(situation) => self.situation = Some(Arc::new(situation.clone())),
            Fact::InstructionsChanged(changed) => {
                self.instructions = (!changed.content.is_empty()).then(|| digest(changed.content.as_bytes()));
            }
            Fact::SystemError(error) if error.error_code == ErrorCode::ImagesRejected => {
                self.epoch_is_spent = true
            }
            Fact::ModelReply(reply) => {
                self.count(reply.usage);
                self.density.apply(reply);
                self.turn_spending.add(Spending::of(reply.estimated_usage));
                let counted = reply.usage.map(|usage| usage.input_tokens.saturating_add(usage.output_tokens));
                self.window_used = counted.or(reply.estimated_tokens);
            }
            Fact::ReplyCut(cut) => self.count(cut.usage),
            Fact::Compacted(compacted) => {
                self.count(compacted.summary.as_ref().and_then(|summary| summary.usage));
                self.epoch_is_spent = true;
                self.window_used = None;
            }
            Fact::ApprovalResolved(resolved)
                if matches!(resolved.decision, Answer::Session | Answer::Always) =>
            {
                let question = self.approval_asked(&resolved.approval_id).cloned();
                Arc::make_mut(&mut self.grants).extend(question.map(|asked| asked.access));
            }
            Fact::ApprovalResolved(resolved) if resolved.decision == Answer::Edits => {
                Arc::make_mut(&mut self.grants).push(Access::to_all_edits());
            }
            Fact::Reverted(reverted) => self.apply_revert(record, reverted),
            Fact::FilesRestored(_) => self.restoring = None,
            _ => {}
        }
        self.hosts.apply(record);
        self.unsaved.since.get_or_insert(record.timestamp);
        if is_activity(record) {
            self.last_activity = record.sequence;
            self.updated_at = record.timestamp;
        }
        if let Some(turn) = self.turn.as_mut().filter(|turn| record.turn.as_ref() == Some(&turn.id)) {
            turn.apply(record);
        }
    }

    fn count(&mut self, usage: Option<Usage>) {
        self.usage.add(usage.unwrap_or_default());
        self.turn_usage.add(usage.unwrap_or_default());
        self.turn_spending.add(Spending::of(usage));
    }

    fn apply_input(&mut self, record: &Record, input: &UserInput) {
        if input.origin == Origin::Person && self.title.is_none() {
            let attached = || input.attachments.first().map(|attachment| attachment.title());
            self.title = Some(title(&input.content)).filter(|title| !title.is_empty()).or_else(attached);
        }
        if input.delivery != Some(Delivery::Steer) {
            self.queue.extend(Queued::new(record, title(&input.content), &input.options));
        }
    }

    fn apply_revert(&mut self, record: &Record, reverted: &Reverted) {
        if reverted.conversation {
            self.window_used = None;
            self.last = None;
            self.later_compaction = None;
            self.todos = Arc::default();
            self.epoch_is_spent = true;
        }
        self.restoring = reverted.changes_files().then(|| (record.id.clone(), Arc::new(reverted.clone())));
    }

    fn apply_lifecycle(&mut self, record: &Record, event: &SessionEvent) {
        match event {
            SessionEvent::Created { title, model } => {
                self.created_at = record.timestamp;
                self.title.clone_from(title);
                self.model.clone_from(model);
            }
            SessionEvent::Renamed { title } => self.title = Some(title.clone()),
            SessionEvent::ModelChosen { model } => self.model = Some(model.clone()),
            SessionEvent::WindowLearned { model, tokens, source } => {
                self.learned_window = Some((model.clone(), Window { tokens: *tokens, source: *source }));
            }
            SessionEvent::EffortChosen { effort } => self.effort = *effort,
            SessionEvent::VerifyChosen { command } => self.verify.clone_from(command),
            SessionEvent::ModeChosen { mode } => self.mode = *mode,
            SessionEvent::Archived => self.archived = true,
            SessionEvent::Unarchived => self.archived = false,
            SessionEvent::Forked { title, .. } => {
                self.title = title.clone().or(self.title.take());
                self.created_at = record.timestamp;
                self.archived = false;
                self.restoring = None;
            }
            SessionEvent::Imported => {
                self.grants = Arc::default();
                self.restoring = None;
                self.last_options = TurnOptions::default();
                self.verify = None;
            }
            SessionEvent::TurnStarted { branch } => {
                self.archived = false;
                self.turn_usage = TokenTotals::default();
                self.turn_spending = Spending::default();
                if let Some(queued) = self.dequeue(record) {
                    self.model = queued.options.model.clone().or(self.model.take());
                    if !queued.is_compaction {
                        self.last_options = TurnOptions { model: None, ..queued.options.clone() };
                    }
                    self.turn = Some(Turn::new(queued, branch.clone(), record.timestamp));
                }
            }
            SessionEvent::TurnEnded(ending) => {
                self.dequeue(record);
                if let Some(turn) = self.turn.take_if(|turn| record.turn.as_ref() == Some(&turn.id)) {
                    let answer = turn.answer.as_deref().filter(|_| ending.outcome == Outcome::Succeeded);
                    let is_unfinished = |last: &Waited| last.outcome != Outcome::Succeeded;
                    let is_aside = turn.is_compaction && self.last.as_deref().is_some_and(is_unfinished);
                    self.later_compaction = is_aside.then(|| turn.id.clone());
                    if !is_aside {
                        self.last = ended_turn(record, answer).map(Arc::new);
                    }
                }
            }
            _ => {}
        }
    }

    fn dequeue(&mut self, record: &Record) -> Option<Queued> {
        let place = self.queue.iter().position(|queued| record.turn.as_ref() == Some(&queued.turn))?;
        Some(self.queue.remove(place))
    }
}

/// Housekeeping does not make a session the latest one.
fn is_activity(record: &Record) -> bool {
    use SessionEvent::{Created, Forked, Imported};
    record.turn.is_some()
        || matches!(
            record.fact,
            Fact::SessionEvent(Created { .. } | Forked { .. } | Imported)
                | Fact::Reverted(_)
                | Fact::FilesRestored(_)
        )
}
