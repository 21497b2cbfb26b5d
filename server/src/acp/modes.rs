//! The modes, as the editor's menu offers them.

use sidekeep_protocol::facts::Mode;
use sidekeep_protocol::{ErrorCode, Refusal};

use super::schema::{SessionMode, SessionModeId, SessionModeState};

pub fn offer(current: Mode) -> SessionModeState {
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
