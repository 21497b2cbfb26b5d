//! A person chooses a session's model, its effort or its mode.

use serde::{Deserialize, Serialize};
use sidekeep_protocol::facts::{Effort, Mode, SessionEvent};
use sidekeep_protocol::{Refusal, TurnId, limits};

use super::Decider;
use super::verify::check_command;
use crate::state::Turn;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Model(String),
    /// `None` goes back to the effort in the settings.
    Effort(Option<Effort>),
    Mode(Mode),
    /// `None` ends the checking of turns.
    Verify(Option<String>),
}

impl Decider<'_> {
    /// A turn that waits for its model goes on at once with another, and so do the children that shared it.
    pub(super) fn choose_all(&mut self, choices: &[Choice]) -> Result<(), Refusal> {
        let was_delayed = self.turn().is_some_and(Turn::is_delayed);
        let old = self.progress.tree.is_running().then(|| self.turn_model().ok()).flatten();
        choices.iter().try_for_each(|choice| self.choose(choice))?;
        if choices.iter().any(|choice| matches!(choice, Choice::Model(_))) {
            self.hurry_children(old.map(|model| model.full_name).zip(self.progress.model.clone()));
            if was_delayed {
                self.advance();
            }
        }
        Ok(())
    }

    pub(super) fn choose(&mut self, choice: &Choice) -> Result<(), Refusal> {
        self.progress.check_root("given another model or mode")?;
        let turn = self.turn().map(|turn| turn.id.clone());
        let chosen = match choice {
            Choice::Model(name) => {
                Refusal::check_size("model", name, limits::LABEL)?;
                let own = TurnId::new(self.id, self.progress.sequence.next());
                let model = self.world.model(Some(name), turn.as_ref().unwrap_or(&own))?;
                SessionEvent::ModelChosen { model: model.full_name }
            }
            Choice::Effort(effort) => SessionEvent::EffortChosen { effort: *effort },
            Choice::Verify(command) => {
                command.iter().try_for_each(|command| check_command("command", command))?;
                SessionEvent::VerifyChosen { command: command.clone() }
            }
            Choice::Mode(mode) if *mode == self.progress.mode => return Ok(()),
            // The running children would go on changing files.
            Choice::Mode(Mode::Plan) if self.running_below() > 0 => {
                return Err(self.progress.busy("put in plan mode"));
            }
            Choice::Mode(mode) => SessionEvent::ModeChosen { mode: *mode },
        };
        self.push(turn, None, chosen.into());
        Ok(())
    }
}
