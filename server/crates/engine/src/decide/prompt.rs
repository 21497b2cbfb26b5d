//! A person asks for something, or says to go on.

use sidekeep_protocol::facts::{
    Attachment, Delivery, Origin, Outcome, Reason, SessionEvent, TurnOptions, UserInput,
};
use sidekeep_protocol::methods::Accepted;
use sidekeep_protocol::{ErrorCode, Fact, Refusal, TurnId, limits};

use super::{Choice, Decider};
use crate::context;
use crate::state::{Hold, Turn};

/// The prompts that wait are in memory, and a hundred of the largest would take gigabytes.
const UNDELIVERED_BYTES: usize = 16 << 20;

impl Decider<'_> {
    pub(super) fn prompt(
        &mut self,
        text: &str,
        attachments: &[Attachment],
        delivery: Delivery,
        options: &TurnOptions,
    ) -> Result<Accepted, Refusal> {
        if text.trim().is_empty() && attachments.is_empty() {
            return Err(Refusal::new(ErrorCode::InvalidParams, "the prompt is empty").with("field", "text"));
        }
        Refusal::check_size("text", text, limits::PROMPT)?;
        options.verify.iter().try_for_each(|command| super::verify::check_command("verify", command))?;
        self.check_room()?;
        let mut options = options.clone();
        // A tree can run for hours, and a choice of model should not wait for it.
        if let Some(model) = options.model.take_if(|_| self.progress.tree.is_running()) {
            self.choose_all(&[Choice::Model(model)])?;
        }
        let delivery = self.turn().map(|turn| delivery_during(turn, delivery, &options));
        let steers = delivery == Some(Delivery::Steer);
        if !steers {
            self.progress.check_root("given a turn of its own")?;
        }
        let model = options.model.clone();
        let input = UserInput {
            attachments: attachments.to_vec(),
            options,
            ..UserInput::new(Origin::Person, text, delivery)
        };
        let accepted = self.accept(input.into(), model.as_deref(), steers)?;
        if steers {
            self.supersede_question();
            self.retry_now();
        }
        Ok(accepted)
    }

    pub(super) fn resume(&mut self) -> Result<Accepted, Refusal> {
        if let Some(turn) = self.turn() {
            let accepted = Accepted { sequence: self.progress.sequence, turn_id: turn.id.clone() };
            let is_held = self.progress.member.is_some() && turn.hold == Some(Hold::Suspended);
            if turn.is_paused() || (is_held && !self.root_is_paused()) {
                self.turn_model()?;
                self.unpause();
            }
            self.retry_now();
            self.hurry_children(None);
            return Ok(accepted);
        }
        self.progress.check_root("resumed")?;
        if self.progress.last.as_ref().is_none_or(|last| last.outcome == Outcome::Succeeded) {
            let message = "this session has no unfinished turn; send a prompt instead";
            return Err(Refusal::new(ErrorCode::NothingToResume, message));
        }
        let options = self.progress.last_options.clone();
        self.accept(
            UserInput { options, ..UserInput::new(Origin::Service, context::CONTINUE, None) }.into(),
            None,
            false,
        )
    }

    /// Refuses now what could only fail later, while the client still has the text.
    pub(super) fn accept(
        &mut self,
        request: Fact,
        model: Option<&str>,
        steers: bool,
    ) -> Result<Accepted, Refusal> {
        if self.progress.restoring.is_some() {
            return Err(self.progress.busy("prompted"));
        }
        let sequence = self.progress.sequence.next();
        let (idle, paused) = (self.turn().is_none(), self.turn().is_some_and(Turn::is_paused));
        let turn_id = match self.turn().filter(|_| steers) {
            Some(open) => open.id.clone(),
            None => {
                let own = TurnId::new(self.id, sequence);
                self.world.model(model.or(self.progress.model.as_deref()), &own)?;
                own
            }
        };
        if paused {
            self.turn_model()?;
        }
        self.push(Some(turn_id.clone()), None, request);
        if paused {
            self.unpause();
        } else if idle {
            self.advance();
        } else {
            self.wake();
        }
        Ok(Accepted { sequence, turn_id })
    }

    pub(super) fn unpause(&mut self) {
        self.emit(SessionEvent::Resumed { reason: Reason::User });
        self.resume_tree();
        self.advance();
    }

    pub(super) fn check_room(&self) -> Result<(), Refusal> {
        let waiting = self.progress.queue.len() + self.turn().map_or(0, |turn| turn.steers.len());
        if self.conversation.undelivered_bytes() >= UNDELIVERED_BYTES {
            let message = format!(
                "{} MiB of prompts already wait in this session; let it catch up, or interrupt it",
                UNDELIVERED_BYTES >> 20
            );
            return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", UNDELIVERED_BYTES));
        }
        if waiting < limits::UNDELIVERED_PROMPTS {
            return Ok(());
        }
        let message =
            format!("{waiting} prompts already wait in this session; let it catch up, or interrupt it");
        Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::UNDELIVERED_PROMPTS))
    }
}

/// Options belong to a turn, so a prompt that has any cannot join someone else's. Nor can a prompt join
/// a turn that is ending, or a compaction.
fn delivery_during(turn: &Turn, wanted: Delivery, options: &TurnOptions) -> Delivery {
    let without_options = TurnOptions { folder: options.folder.clone(), ..TurnOptions::default() };
    let stands_alone = *options != without_options || turn.is_ending() || turn.is_compaction;
    if stands_alone { Delivery::Queue } else { wanted }
}
