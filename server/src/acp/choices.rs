//! What the editor's menus offer: modes and slash commands.

use sidekeep_protocol::facts::Mode;
use sidekeep_protocol::methods::SlashCommand;
use sidekeep_protocol::{ErrorCode, Refusal};

use super::schema::{
    AvailableCommand, AvailableCommandInput, SessionMode, SessionModeId, SessionModeState,
    UnstructuredCommandInput,
};

/// A command that stands for a method, and not for a prompt.
#[derive(Clone, Copy)]
pub enum BuiltIn {
    Compact,
    Resume,
}

const BUILT_IN: [(BuiltIn, &str, &str); 2] = [
    (BuiltIn::Compact, "compact", "Shorten the conversation that the model sees"),
    (BuiltIn::Resume, "resume", "Continue a turn that was interrupted or failed"),
];

pub fn modes(current: Mode) -> SessionModeState {
    let normal =
        SessionMode::new(mode_id(Mode::Normal), "Normal").description("Change files and run commands");
    let plan = SessionMode::new(mode_id(Mode::Plan), "Plan").description("Look, and change nothing");
    SessionModeState::new(mode_id(current), vec![normal, plan])
}

pub fn mode_id(mode: Mode) -> &'static str {
    match mode {
        Mode::Normal => "normal",
        Mode::Plan => "plan",
    }
}

pub fn mode(id: &SessionModeId) -> Result<Mode, Refusal> {
    [Mode::Normal, Mode::Plan].into_iter().find(|mode| mode_id(*mode) == &*id.0).ok_or_else(|| {
        Refusal::new(ErrorCode::InvalidParams, "modeId must be \"normal\" or \"plan\"")
            .with("field", "modeId")
    })
}

/// A person's own command hides a built-in one.
pub fn commands(own: &[SlashCommand]) -> Vec<AvailableCommand> {
    let words = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("arguments"));
    let listed =
        own.iter().map(|own| AvailableCommand::new(&own.name, &own.description).input(words.clone()));
    listed.chain(unhidden(own).map(|(_, name, purpose)| AvailableCommand::new(name, purpose))).collect()
}

pub fn built_in(prompt: &str, own: &[SlashCommand]) -> Option<BuiltIn> {
    let typed = prompt.trim().strip_prefix('/')?;
    unhidden(own).find(|(_, name, _)| *name == typed).map(|(command, ..)| command)
}

fn unhidden(own: &[SlashCommand]) -> impl Iterator<Item = (BuiltIn, &'static str, &'static str)> {
    BUILT_IN.into_iter().filter(|(_, name, _)| own.iter().all(|own| own.name != *name))
}
