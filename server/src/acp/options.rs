//! The session's options, which an editor draws as pickers.

use sidekeep_protocol::facts::Mode;
use sidekeep_protocol::methods::ModelList;
use sidekeep_protocol::{ErrorCode, Refusal};
use sidekeep_view::words;

use super::modes;
use super::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigOptionValue, SessionConfigSelectOption,
    SessionModeId, SetSessionConfigOptionRequest,
};

const MODE: &str = "mode";
const MODEL: &str = "model";

/// This value stands for the model of the settings, until the list of models names that.
const DEFAULT: &str = "default";

pub enum Setting {
    Mode(Mode),
    Model(Option<String>),
}

/// An editor that knows options ignores the older list of modes, so the mode is an option too. Providers can be slow
/// to list their models, and until they have, the session's own is the only one.
pub fn offer(mode: Mode, model: Option<&String>, list: Option<&ModelList>) -> Vec<SessionConfigOption> {
    let modes: Vec<_> = (modes::offer(mode).available_modes.into_iter())
        .map(|mode| {
            SessionConfigSelectOption::new(mode.id.0.to_string(), mode.name).description(mode.description)
        })
        .collect();
    let mode = SessionConfigOption::select(MODE, "Mode", modes::mode_id(mode), modes);
    let default = DEFAULT.to_owned();
    let current = model.or_else(|| list?.default.as_ref()).unwrap_or(&default);
    let (listed, details) = list.map(|list| (&list.models[..], &list.details[..])).unwrap_or_default();
    let choice = |name: &String| SessionConfigSelectOption::new(name.clone(), name.clone());
    let describe = |place: usize| details.get(place).map(words::model).filter(|words| !words.is_empty());
    let unlisted = (!listed.contains(current)).then(|| choice(current));
    let listed = listed.iter().enumerate().map(|(place, name)| choice(name).description(describe(place)));
    let models: Vec<_> = unlisted.into_iter().chain(listed).collect();
    let model = SessionConfigOption::select(MODEL, "Model", current.clone(), models);
    vec![mode.category(SessionConfigOptionCategory::Mode), model.category(SessionConfigOptionCategory::Model)]
}

pub fn setting(request: &SetSessionConfigOptionRequest) -> Result<Setting, Refusal> {
    match (&*request.config_id.0, &request.value) {
        (MODE, SessionConfigOptionValue::ValueId { value }) => {
            modes::mode(&SessionModeId::new(value.0.to_string())).map(Setting::Mode)
        }
        (MODEL, SessionConfigOptionValue::ValueId { value }) => {
            Ok(Setting::Model(Some(value.0.to_string()).filter(|name| name != DEFAULT)))
        }
        _ => {
            let message = "configId must be \"mode\" or \"model\", with one of its values";
            Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "configId"))
        }
    }
}
