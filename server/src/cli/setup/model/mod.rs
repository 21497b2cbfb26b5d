//! `sidekeep setup model`: chooses a provider and a model, stores the key, and saves them once the model has answered.
//!
//! A terminal is asked for what the arguments leave out. An editor asks in its own way, from `--choices`.

mod keys;
mod offers;
mod questions;
mod trial;

use std::io::{self, IsTerminal};

use clap::Args;
use serde_json::json;
use sidekeep_host::Folders;

use super::plan::Plan;
use crate::cli::failure::Failure;
use crate::cli::output;
use crate::show::{Line, style};
use offers::{Kind, Offer};
use trial::Trial;

#[derive(Args)]
pub struct Options {
    /// Such as `anthropic` or `ollama/qwen3:8b`; a terminal is asked for what is left out
    #[arg(value_name = "PROVIDER[/MODEL]")]
    name: Option<String>,
    /// The server's address, if it is not the provider's usual one
    #[arg(long)]
    url: Option<String>,
    /// Read the key from the first line of stdin
    #[arg(long)]
    key_stdin: bool,
    /// Print the providers, or the models of the one that is named, as JSON, and change nothing
    #[arg(long)]
    choices: bool,
}

pub async fn set_up(options: Options, dry_run: bool) -> Result<(), Failure> {
    let Options { name, mut url, key_stdin, choices } = options;
    let folders = Folders::from_environment()?;
    let may_ask = io::stdin().is_terminal() && !choices;
    let offers = offers::all(&folders.config_file)?;
    let name = match name {
        Some(name) => name,
        None if choices => return output::json(json!({ "providers": offers })).map(drop),
        None if may_ask => questions::provider(&offers)?,
        None => {
            return Err(Failure::usage(
                "name a provider, as in `sidekeep setup model anthropic --key-stdin`",
            ));
        }
    };
    let (provider, model) =
        name.split_once('/').map_or((&*name, None), |(provider, model)| (provider, Some(model)));
    let offer =
        offers.into_iter().find(|offer| offer.name == provider).unwrap_or_else(|| Offer::new(provider));

    if url.is_none() && may_ask && (offer.url.is_empty() || offer.kind == Kind::Local && model.is_none()) {
        url = Some(questions::address(&offer)?);
    }
    let key = if key_stdin || may_ask && offer.kind != Kind::Local {
        questions::key(&offer, key_stdin)?
    } else {
        None
    };
    let mut trial = Trial::begin(&folders, &offer, url.as_deref(), key)?;
    let model = match model {
        Some(model) if !choices => model.to_owned(),
        _ => {
            let models = trial.models(offer.default_model.as_deref()).await?;
            match &offer.default_model {
                _ if choices => return output::json(json!({ "models": models })).map(drop),
                _ if may_ask => questions::model(&offer, &models)?,
                Some(default) => default.clone(),
                None => {
                    let example = models.first().map_or("MODEL", String::as_str);
                    return Err(Failure::usage(format!("name a model too, as in {provider}/{example}")));
                }
            }
        }
    };

    let full_name = trial.check(&model).await?;
    output::lines(&[Line::of(style::GOOD, "✓ ").and(style::PLAIN, format!("{full_name} has answered."))])?;
    let mut plan = Plan::default();
    plan.advise(format!("New sessions use {full_name}."));
    trial.finish(plan, dry_run)
}
