//! The settings as they would be with the new provider. They are tried from a copy, so a failure changes nothing.

use std::fs;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, Model, Secret};
use sidekeep_host::Folders;
use sidekeep_models::Models;
use sidekeep_protocol::{ErrorCode, Refusal};
use toml_edit::{Array, Item, TableLike, Value};

use super::keys::{self, NewKey};
use super::offers::{Offer, users_own};
use crate::cli::failure::Failure;
use crate::cli::one_word;
use crate::cli::setup::plan::Plan;
use crate::cli::setup::settings::Settings;
use crate::client::environment;

/// The trial's own variable for a key that is not stored yet. No process has it.
const KEY_ON_TRIAL: &str = "SIDEKEEP_KEY_ON_TRIAL";

pub struct Trial<'a> {
    folders: &'a Folders,
    provider: &'a str,
    settings: Settings,
    key: Option<NewKey>,
    /// Whether a key from before is still in use.
    had_key: bool,
}

impl<'a> Trial<'a> {
    pub fn begin(
        folders: &'a Folders,
        offer: &'a Offer,
        url: Option<&str>,
        key: Option<Secret>,
    ) -> Result<Self, Failure> {
        let provider = offer.name.as_str();
        let url = url.map(|url| url.trim().trim_end_matches('/')).filter(|url| *url != offer.url);
        let url = url.map(|url| api_address(provider, url)).filter(|url| *url != offer.url);
        if url.is_none() && offer.url.is_empty() {
            return Err(Failure::usage(format!(
                "the address of {provider} is not known; give it with --url, or choose from `sidekeep setup model`"
            )));
        }
        let had_key = offer.has_key && url.is_none();
        let mut settings = Settings::read(folders.config_file.clone())?;
        if let Some(url) = url {
            let section = settings.table(&["providers", provider])?;
            // What was meant for one address must not be sent to another.
            for secret in ["api_key_env", "api_key_command", "headers"] {
                section.remove(secret);
            }
            set_address(section, provider, &url);
        }
        let key = key.map(|key| NewKey::new(folders, provider, key));
        if let Some(key) = &key {
            let section = settings.table(&["providers", provider])?;
            // Otherwise a variable such as `OPENAI_BASE_URL` could later send the key to another server.
            if !section.contains_key("base_url") {
                set_address(section, provider, &offer.url);
            }
            section.remove("api_key_env");
            set(section, "api_key_command", Array::from_iter(key.command()));
        }
        Ok(Self { folders, provider, settings, key, had_key })
    }

    /// The models that the provider lists. A server that gives no list may still answer, so that is no failure.
    pub async fn models(&self, default: Option<&str>) -> Result<Vec<String>, Failure> {
        let mut config = self.config()?;
        // No model is chosen yet, so none needs a price.
        config.settings.max_cost = None;
        let model = self.model(&config, default.unwrap_or("any"))?;
        let error = match Models::default().list(&model.endpoint).await {
            Ok(listed) => return Ok(listed.into_keys().collect()),
            Err(error) if error.error_code == ErrorCode::ModelAuth => one_word::ask(&model).await.err(),
            Err(error) => Some(error),
        };
        match error {
            Some(error) if matches!(error.error_code, ErrorCode::ModelAuth | ErrorCode::ModelUnreachable) => {
                Err(self.failure(error.error_code, &error.message))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Returns the model's full name once it has answered.
    pub async fn check(&mut self, name: &str) -> Result<String, Failure> {
        set(self.settings.table(&[])?, "model", format!("{}/{name}", self.provider));
        let model = self.model(&self.config()?, name)?;
        one_word::ask(&model).await.map_err(|error| self.failure(error.error_code, &error.message))?;
        Ok(model.full_name())
    }

    pub fn finish(self, mut plan: Plan, dry_run: bool) -> Result<(), Failure> {
        let text = self.settings.text();
        self.settings.save(&mut plan);
        if dry_run {
            return plan.show();
        }
        if let Some(key) = &self.key {
            key.store()?;
            plan.advise(format!("The key is in {}, which only you can read.", key.path().display()));
        }
        let applied = plan.apply();
        // The settings may have been written though a later step failed, and then they need their key.
        let is_saved =
            applied.is_ok() || fs::read_to_string(&self.folders.config_file).is_ok_and(|now| now == text);
        if is_saved {
            keys::delete_replaced(self.folders, self.provider, &text);
        } else if let Some(key) = &self.key {
            fs::remove_file(key.path()).ok();
        }
        applied
    }

    fn config(&self) -> Result<Config, Failure> {
        let mut settings = self.settings.clone();
        if self.key.is_some() {
            let section = settings.table(&["providers", self.provider])?;
            section.remove("api_key_command");
            set(section, "api_key_env", KEY_ON_TRIAL);
        }
        // Only its owner can read a temporary file, which matters since the settings may hold headers.
        let copy = tempfile::NamedTempFile::new()?;
        fs::write(&copy, settings.text())?;
        users_own(copy.path().to_owned()).map_err(|failure| {
            Failure::usage(failure.message.replace(&*copy.path().to_string_lossy(), "the new settings"))
        })
    }

    fn model(&self, config: &Config, name: &str) -> Result<Model, Failure> {
        let explain = |refusal: Refusal| match refusal.code {
            ErrorCode::KeyMissing => Failure::usage(format!("{}, or give one to store", refusal.message)),
            _ => refusal.into(),
        };
        let key = self.key.as_ref().map(|key| (KEY_ON_TRIAL, key.secret.expose()));
        let variables = environment::<Environment>().iter().chain(key).collect();
        config.model(Some(&format!("{}/{name}", self.provider)), &variables).map_err(explain)
    }

    /// The usual advice names settings, which a person who has just typed a key or an address has never seen.
    fn failure(&self, code: ErrorCode, message: &str) -> Failure {
        let provider = self.provider;
        Failure::failed(match code {
            ErrorCode::ModelAuth if self.key.is_some() => {
                format!(
                    "{provider} refused the key. Check that it is whole and still valid. Nothing was saved."
                )
            }
            ErrorCode::ModelAuth if !self.had_key => format!("{provider} needs a key. Nothing was saved."),
            _ => format!("{}. Nothing was saved.", message.trim_end_matches('.')),
        })
    }
}

/// People copy the address of a server, under which its API has a path.
fn api_address(provider: &str, url: &str) -> String {
    match url.split_once("://") {
        Some(_) if provider == "azure" => {
            format!("{}/openai/v1", url.trim_end_matches("/v1").trim_end_matches("/openai"))
        }
        Some((_, rest)) if !rest.contains(['/', '?']) => format!("{url}/v1"),
        _ => url.to_owned(),
    }
}

fn set_address(section: &mut dyn TableLike, provider: &str, url: &str) {
    set(section, "base_url", url);
    if provider == "azure" && !section.contains_key("api") {
        set(section, "api", "openai-responses");
    }
}

/// A setting that is there already keeps its place and its comments.
fn set(table: &mut dyn TableLike, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}
