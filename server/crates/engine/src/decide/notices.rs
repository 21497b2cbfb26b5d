//! Tells the model what it has not asked about: that it goes round in circles, or that a command has ended.

use sidekeep_protocol::facts::{Delivery, Origin, UserInput};

use super::Decider;

const CIRCLING: &str = "You keep making the same calls. If you repeat them again, the turn is stopped. Try another \
    way, or say what you need. To wait for a command, run it in the background and use the background tool.";

impl Decider<'_> {
    /// The notices are steers, which the caller delivers.
    pub(super) fn give_notices(&mut self) {
        let Some(turn) = self.turn().filter(|turn| !turn.is_compaction) else { return };
        if turn.repetition.needs_warning() && turn.steers.is_empty() {
            self.emit(notice(CIRCLING));
        }
        for ended in self.progress.ended_commands.unannounced().to_vec() {
            let text = format!("The background command {} is over: {}.", ended.id, ended.message);
            self.emit_from(&ended.event, notice(&text));
        }
    }
}

fn notice(text: &str) -> UserInput {
    UserInput::new(Origin::Service, text, Some(Delivery::Steer))
}
