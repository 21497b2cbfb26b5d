//! The key and the model. Only the model's own provider is asked: for its list, or for a word if it refuses that.

use sidekeep_config::Config;
use sidekeep_domain::{Endpoint, Environment, Model};
use sidekeep_models::Models;
use sidekeep_protocol::ErrorCode;
use sidekeep_view::words;

use super::finding::{Check, Finding};
use crate::cli::one_word;
use crate::cli::workspace::Workspace;

pub async fn check(workspace: &Workspace, config: &Config, environment: &Environment) -> Vec<Finding> {
    let mut model = match config.model(None, environment) {
        Ok(model) => model,
        Err(refusal) if refusal.code == ErrorCode::KeyMissing => {
            return vec![Check::Key.error(refusal.message)];
        }
        Err(refusal) => return vec![Check::Model.error(refusal.message)],
    };
    let name = model.full_name();
    let finding = match Models::default().list(&model.endpoint).await {
        Ok(listed)
            if listed.keys().any(|name| [name, name.trim_end_matches(":latest")].contains(&&*model.name)) =>
        {
            Check::Model.ok(format!("{name} is listed by its provider"))
        }
        // Providers leave out aliases, and some local servers answer to any name.
        Ok(_) => Check::Model
            .warning(format!("{name} is not listed by its provider, which may refuse it"))
            .remedy(format!("Check the name against: {}", workspace.command("models"))),
        Err(error) => match error.error_code {
            ErrorCode::ModelAuth | ErrorCode::KeyMissing => match one_word::ask(&model).await {
                Ok(()) => Check::Model.ok(format!("{name} has answered, though the key may not list models")),
                Err(_) => return vec![Check::Key.error(error.message)],
            },
            ErrorCode::ModelUnreachable => Check::Model.error(error.message),
            // A server may well reply, though it has no list.
            _ => Check::Model.warning(format!("cannot tell whether {name} is there: {}", error.message)),
        },
    };
    if model.is_worth_asking_about() {
        model.known.server = Models::default().facts(&model.endpoint, &model.name).await.unwrap_or_default();
    }
    [Check::Key.ok(source_of_key(&model.endpoint)), finding]
        .into_iter()
        .chain(small_window_warning(&model))
        .collect()
}

fn small_window_warning(model: &Model) -> Option<Finding> {
    let window = model.window();
    let (name, tokens) = (model.full_name(), words::tokens(window.tokens));
    window.is_cramped().then(|| {
        Check::Model
            .warning(format!("its server gives {name} a window of only {tokens} tokens"))
            .remedy(words::HOW_TO_RAISE_A_WINDOW)
    })
}

fn source_of_key(Endpoint { name, provider, key }: &Endpoint) -> String {
    match (provider.api_key_env.as_ref().filter(|_| key.is_some()), &provider.api_key_command) {
        (Some(variable), _) => format!("from the variable {variable}"),
        (None, Some(command)) => format!("from the command {}", command.program),
        (None, None) => format!("none is set for the provider {name}"),
    }
}
