//! Choosing how the next prompts are answered. With no session yet, a choice creates one.

use sidekeep_protocol::facts::{Effort, Mode};
use sidekeep_protocol::methods::{
    Choice, CommandResult, Front, FrontAction, Models, SetMode, SetModel, SetVerify,
};
use sidekeep_protocol::transcript::{Item, Topic};
use sidekeep_protocol::{Refusal, SessionState};

use crate::invocation::{Invocation, Outcome, usage};
use crate::reply;
use crate::run::Caller;

/// A router lists hundreds, which would scroll a conversation away.
const MODELS_PRINTED: usize = 40;

pub const EFFORTS: &[&str] = &{
    let mut names = ["default"; Effort::NAMED.len() + 1];
    let mut place = 0;
    while place < Effort::NAMED.len() {
        names[place + 1] = Effort::NAMED[place].0;
        place += 1;
    }
    names
};

const NEAREST_NAMES: usize = 3;

pub async fn model(call: &mut Invocation) -> Outcome {
    match (call.given(), call.shown.clone()) {
        (Some(model), Some(session_id)) => {
            let mut result =
                call.change(&SetModel { session_id, model: Some(model.clone()), effort: None }).await?;
            result.items.extend(warning_if_unlisted(call, &model).await);
            Ok(result)
        }
        (Some(model), None) => {
            let mut said = reply::note(Topic::Setting, format!("Your first prompt will go to {model}"));
            call.new_model.clone_from(&model);
            call.session_or_new().await?;
            said.items.extend(warning_if_unlisted(call, &model).await);
            Ok(said)
        }
        (None, _) if call.has_live_lists() => models(call).await,
        (None, _) => {
            let state = call.state_if_any().await?;
            let model =
                chosen_model(call, state.as_ref()).unwrap_or_else(|| "that of your settings".to_owned());
            Ok(reply::note(
                Topic::Setting,
                format!("The model is {model}. /model PROVIDER/MODEL changes it."),
            ))
        }
    }
}

/// The choice stands all the same, since providers leave aliases out of their lists.
async fn warning_if_unlisted(call: &mut Invocation, model: &str) -> Option<Item> {
    let (provider, own_name) = model.split_once('/')?;
    let details = call.call(&Models {}).await.ok()?.details;
    let listed =
        details.iter().filter(|details| details.is_listed).filter_map(|details| details.name.split_once('/'));
    let mut names: Vec<_> = listed.filter(|(other, _)| *other == provider).map(|(_, name)| name).collect();
    if names.is_empty()
        || names.iter().any(|name| name.trim_end_matches(":latest") == own_name || *name == own_name)
    {
        return None;
    }
    names.sort_by_key(|name| strsim::levenshtein(name, own_name));
    let nearest: Vec<_> = names.iter().take(NEAREST_NAMES).map(|name| format!("{provider}/{name}")).collect();
    let warning = format!(
        "{provider} does not list {own_name}, and may refuse it. The nearest names are {}.",
        nearest.join(", ")
    );
    reply::warnings(vec![warning]).next()
}

fn chosen_model(call: &Invocation, state: Option<&SessionState>) -> Option<String> {
    Some(call.new_model.clone()).filter(|model| !model.is_empty()).or_else(|| state?.model.clone())
}

pub async fn models(call: &mut Invocation) -> Outcome {
    let state = call.state_if_any().await?;
    let list = call.call(&Models {}).await?;
    let current = chosen_model(call, state.as_ref()).or(list.default.clone());
    let part = call.arguments.to_lowercase();
    let option = |model: &String| Choice {
        current: current.as_ref() == Some(model),
        description: list
            .details
            .iter()
            .find(|details| details.name == *model)
            .map(sidekeep_view::words::model)
            .filter(|words| !words.is_empty()),
        ..reply::choice(model, "Use this model", format!("/model {model}"))
    };
    let mut options: Vec<_> =
        list.models.iter().filter(|model| model.to_lowercase().contains(&part)).map(option).collect();
    let mut detail = "For any other, use /model PROVIDER/MODEL.".to_owned();
    if !call.has_live_lists() && options.len() > MODELS_PRINTED {
        detail = format!("These are {MODELS_PRINTED} of {}; /models TEXT narrows them.", options.len());
        options.truncate(MODELS_PRINTED);
    }
    // Standard LSP has no picker, so one page holds both lists.
    if call.front == Some(Front::Lsp) {
        let in_section = |option| Choice { section: Some("Effort".to_owned()), ..option };
        options.extend(efforts(state.as_ref()).into_iter().map(in_section));
    }
    let none =
        "No such model is listed. /model PROVIDER/MODEL names any, and `sidekeep doctor` checks a provider.";
    let mut result = reply::choices("models", "Models", options, none);
    if let Some(choices) = &mut result.choices {
        choices.detail = Some(detail);
    }
    result.items.extend(reply::warnings(list.warnings));
    Ok(result)
}

pub async fn effort(call: &mut Invocation) -> Outcome {
    let Some(effort) = call.given() else {
        let options = efforts(call.state_if_any().await?.as_ref());
        return Ok(reply::choices("efforts", "How hard the model thinks", options, ""));
    };
    if !EFFORTS.contains(&effort.as_str()) {
        return Err(usage(format!("/effort takes one of {}.", EFFORTS.join(", "))));
    }
    let session_id = call.session_or_new().await?;
    call.change(&SetModel { session_id, model: None, effort: Some(effort) }).await
}

fn efforts(state: Option<&SessionState>) -> Vec<Choice> {
    let chosen = state.and_then(|state| state.effort);
    let current =
        Effort::NAMED.iter().find(|(_, effort)| Some(*effort) == chosen).map_or(EFFORTS[0], |named| named.0);
    let option = |name: &&str| Choice {
        current: *name == current,
        ..reply::choice(name, "Use this effort", format!("/effort {name}"))
    };
    EFFORTS.iter().map(option).collect()
}

/// A task is sent only once plan mode is certain.
pub async fn plan(call: &mut Invocation) -> Outcome {
    let (mode, task) = match call.arguments.as_str() {
        "" => (other_mode(call).await?, None),
        "on" => (Mode::Plan, None),
        "off" => (Mode::Normal, None),
        _ => (Mode::Plan, call.given()),
    };
    let action = task.map(|task| FrontAction::Send { text: Some(task), delivery: None });
    Ok(CommandResult { action, ..set_mode(call, mode).await? })
}

pub async fn mode(call: &mut Invocation) -> Outcome {
    let mode = match call.arguments.as_str() {
        "" => other_mode(call).await?,
        "normal" => Mode::Normal,
        "plan" => Mode::Plan,
        _ => return Err(usage("/mode takes normal, plan, or nothing.")),
    };
    set_mode(call, mode).await
}

async fn other_mode(call: &mut Invocation) -> Result<Mode, Refusal> {
    let is_planning = call.state_if_any().await?.is_some_and(|state| state.mode == Mode::Plan);
    Ok(if is_planning { Mode::Normal } else { Mode::Plan })
}

async fn set_mode(call: &mut Invocation, mode: Mode) -> Outcome {
    let session_id = call.session_or_new().await?;
    call.change(&SetMode { session_id, mode }).await
}

pub async fn verify(call: &mut Invocation) -> Outcome {
    let Some(command) = call.given() else {
        let said = match call.state_if_any().await?.and_then(|state| state.verify) {
            Some(command) => format!("Each turn must pass: {command}"),
            None => "Turns are not checked. /verify COMMAND names a check.".to_owned(),
        };
        return Ok(reply::note(Topic::Setting, said));
    };
    let session_id = call.session_or_new().await?;
    call.change(&SetVerify { session_id, command: Some(command).filter(|command| command != "off") }).await
}
