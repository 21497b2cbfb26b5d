//! Moves a session on: starts turns, readies each request, and ends turns.

use sidekeep_domain::{digest, paragraphs_with_digest};
use sidekeep_protocol::facts::{
    ContextEpoch, Ending, InputDelivered, InstructionsChanged, NodeStatus, Outcome, Reason, Rules,
    SessionEvent, SystemError,
};
use sidekeep_protocol::{ErrorCode, EventId, Fact, Refusal, TurnId};

use super::Decider;
use crate::context::{self, ModelProfile};
use crate::state::{Hold, Queued};

impl Decider<'_> {
    /// Goes as far as it can without a model, a tool or a person. It may add to the conversation, so it
    /// must not be called while a reply is arriving.
    pub(super) fn advance(&mut self) {
        loop {
            if self.turn().is_none() {
                let Some(next) = self.progress.queue.first().cloned() else { return };
                self.start_turn(&next);
            } else {
                self.continue_turn();
            }
            if self.turn().is_some() {
                return;
            }
        }
    }

    fn start_turn(&mut self, queued: &Queued) {
        let wanted = queued.options.model.as_deref().or(self.progress.model.as_deref());
        let model = self.world.model(wanted, &queued.turn);
        if let Ok(model) = &model {
            let prompt = Some(queued).filter(|queued| !queued.is_compaction);
            self.refresh_context(model, &queued.turn, &queued.input, prompt);
        }
        let started = SessionEvent::TurnStarted { branch: self.world.branch() };
        self.push(Some(queued.turn.clone()), Some(queued.input.clone()), started.into());
        if queued.waited {
            self.deliver(&queued.input);
        }
        if let Err(refusal) = model {
            return self.fail(refusal.code, refusal.message);
        }
        self.give_notices();
        self.deliver_steers();
    }

    fn continue_turn(&mut self) {
        let Some(turn) = self.turn().filter(|turn| turn.started_call().is_none()) else { return };
        if let Some(Hold::Interrupting { reason, event }) = turn.hold.clone() {
            if !self.progress.tree.is_running() {
                self.end_interrupted(reason, &event);
            }
            return;
        }
        let is_free =
            turn.hold.is_none() && turn.question.is_none() && !turn.is_at_rest() && !turn.is_delayed();
        if is_free && self.check_branch() {
            self.begin_step();
        }
    }

    /// Readies the next request, once every call has its result.
    fn begin_step(&mut self) {
        if self.end_if_checked() {
            return;
        }
        let Some(turn) = self.turn().filter(|turn| turn.calls.is_empty()) else { return };
        let (id, cause, steps) = (turn.id.clone(), turn.cause.clone(), turn.steps);
        // A person's new words may well break the circle.
        if let Some(rounds) = turn.repetition.too_many_rounds().filter(|_| turn.steers.is_empty()) {
            let message =
                format!("the model repeated the same calls {rounds} times, so the turn was stopped");
            return self.fail(ErrorCode::LoopDetected, message);
        }
        if steps >= self.max_steps() {
            let message = format!("the turn reached its limit of {steps} steps (turn.max_steps)");
            return self.fail(ErrorCode::StepLimit, message);
        }
        if let Some(member) = self.progress.member.as_ref().filter(|m| m.spent.total() >= m.brief().token_cap)
        {
            let message = format!("it reached its cap of {} tokens", member.brief().token_cap);
            return self.fail(ErrorCode::BudgetExceeded, message);
        }
        if let Some(message) = self.spending_limit_reached() {
            return self.fail(ErrorCode::SpendingLimit, message);
        }
        match self.turn_model() {
            Ok(model) => {
                self.refresh_context(&model, &id, &cause, None);
                self.give_notices();
                self.deliver_steers_that_fit(self.window_of(&model).tokens);
            }
            Err(refusal) => self.pause(Reason::NoModel, refusal.message),
        }
    }

    /// The request that was readied has not been sent, so it can still get other tools.
    pub(super) fn tools_listed(&mut self) {
        if let Some((turn, model)) = self.turn().cloned().zip(self.turn_model().ok()) {
            self.refresh_context(&model, &turn.id, &turn.cause, None);
        }
    }

    fn max_steps(&self) -> u32 {
        self.world.consult("max_steps", |world| world.settings.max_steps)
    }

    /// A turn keeps its model until a person chooses another. Otherwise a restart under another client's
    /// keys could send the conversation to a provider that nobody chose.
    pub(super) fn turn_model(&self) -> Result<ModelProfile, Refusal> {
        let name = self.progress.model.as_deref().or(self
            .progress
            .epoch
            .as_ref()
            .map(|(_, epoch)| epoch.model.as_str()));
        let id = self.turn().map_or_else(|| TurnId::from(""), |turn| turn.id.clone());
        self.world.model(name, &id)
    }

    /// Records whatever has changed in the settings and the instructions, and in the situation if a prompt's turn is
    /// `starting`.
    fn refresh_context(
        &mut self,
        model: &ModelProfile,
        turn: &TurnId,
        cause: &EventId,
        starting: Option<&Queued>,
    ) {
        let trial = self.turn().map_or(&[][..], |turn| &turn.refusals.trial);
        let model = &self.with_kept_repairs(model.clone()).repaired(trial);
        let mut changes: Vec<Fact> = self.cramped_window_event(model).into_iter().map(Fact::from).collect();
        let mcp_names = context::mcp_tool_names(model, &self.progress, &self.world);
        let permissions = self.world.consult("permissions", |world| world.settings.permissions.clone());
        let (max_steps, window) = (self.max_steps(), self.window_of(model).tokens);
        let rules = Rules {
            permissions,
            max_steps,
            context_window: Some(window),
            tools: context::tool_names(model, &self.progress, self.world.tools)
                .into_iter()
                .chain(mcp_names)
                .collect(),
        };
        let epoch_with = |instructions, situation| {
            context::epoch(model, &rules.tools, instructions, situation, self.id, &self.progress, &self.world)
        };
        // The text is consulted only where an event or an epoch's blob will hold it, so it is stored once.
        let instructions = || self.world.consult("instructions", |world| (world.instructions)(window));
        let instructions_digest = || {
            self.world.consult("instructions_digest", |world| {
                (world.instructions)(window).map(|text| digest(text.as_bytes()))
            })
        };
        if self.progress.rules.as_ref() != Some(&rules) {
            changes.push(rules.clone().into());
        }
        let current = self.progress.epoch.as_ref().filter(|_| !self.progress.epoch_is_spent);
        if !current
            .is_some_and(|(_, current)| same_but_for_what_is_appended(current, &epoch_with(None, None).0))
        {
            let (epoch, blobs) = epoch_with(instructions(), self.situation(starting));
            self.blobs.extend(blobs);
            changes.push(epoch.into());
        } else {
            let heard = &self.progress.instructions;
            if *heard != instructions_digest() {
                let content = instructions().unwrap_or_default();
                let added_at = heard.as_ref().and_then(|heard| paragraphs_with_digest(&content, heard));
                changes.push(InstructionsChanged { content, added_at }.into());
            }
            let situation = starting.and_then(|prompt| self.situation(Some(prompt)));
            changes.extend(
                situation.filter(|now| self.progress.situation.as_deref() != Some(now)).map(Fact::from),
            );
        }
        for change in changes {
            self.push(Some(turn.clone()), Some(cause.clone()), change);
        }
    }

    fn deliver_steers(&mut self) {
        for steer in self.turn().map(|turn| turn.steers.clone()).unwrap_or_default() {
            self.deliver(&steer);
        }
    }

    /// A report that finds no room waits for the next step. A turn that awaits needs one to go on at all.
    fn deliver_steers_that_fit(&mut self, window: u64) {
        for steer in self.turn().map(|turn| turn.steers.clone()).unwrap_or_default() {
            if self.turn().is_some_and(|turn| turn.is_awaiting || !turn.reports.must_wait(&steer, window)) {
                self.deliver(&steer);
            }
        }
    }

    fn deliver(&mut self, input: &EventId) {
        self.emit_from(input, InputDelivered { input_event_id: input.clone() });
    }

    /// A root's trouble does not stop its children: it tries again at their next report.
    pub(super) fn fail(&mut self, error_code: ErrorCode, message: String) {
        let error = self.emit(SystemError { error_code, message: message.clone() });
        if self.is_in_its_last_step() {
            return self.close_blocked();
        }
        if self.progress.tree.is_running() {
            self.emit_from(&error, SessionEvent::Awaiting);
            return;
        }
        self.give_up(NodeStatus::Failed, &message);
        self.end_turn(
            &error,
            Ending { outcome: Outcome::Failed, reason: Some(Reason::Error), message: Some(message) },
        );
    }

    /// Steers that never reached the model still enter the conversation, for the next turn to read.
    pub(super) fn end_turn(&mut self, source: &EventId, ending: Ending) {
        self.deliver_steers();
        self.emit_from(source, SessionEvent::TurnEnded(ending));
    }
}

fn same_but_for_what_is_appended(current: &ContextEpoch, new: &ContextEpoch) -> bool {
    let (instructions, estimated_tokens) = (current.instructions.clone(), current.estimated_tokens);
    *current
        == ContextEpoch {
            instructions,
            situation: current.situation.clone(),
            estimated_tokens,
            ..new.clone()
        }
}
