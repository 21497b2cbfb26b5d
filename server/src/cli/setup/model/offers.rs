//! The providers that a person can choose from, and what each needs from them.

use std::path::{Path, PathBuf};

use serde::Serialize;
use sidekeep_config::{Config, Loader};
use sidekeep_domain::{Environment, Provider};

use crate::cli::failure::Failure;
use crate::client::environment;

/// The name under which a server is saved, unless the person gives another.
const ANY_OTHER: &str = "custom";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A built-in provider that needs a key.
    Hosted,
    /// A built-in server on this machine, which needs none.
    Local,
    /// Any other server, which may need a key.
    Other,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub name: String,
    pub kind: Kind,
    /// The address is empty if the person has to give one.
    pub url: String,
    /// Whether the settings or the environment give it a key already.
    pub has_key: bool,
    pub default_model: Option<String>,
}

impl Offer {
    /// A server that the settings do not name yet.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: Kind::Other,
            url: String::new(),
            has_key: false,
            default_model: None,
        }
    }
}

pub fn all(config_file: &Path) -> Result<Vec<Offer>, Failure> {
    let built_in = Config::defaults(config_file.to_owned(), sidekeep_tools::catalog());
    let environment: Environment = environment();
    let mut own = users_own(config_file.to_owned())?;
    // No model is chosen yet, so none needs a price.
    own.settings.max_cost = None;
    let offer = |(name, provider): (&String, &Provider)| {
        let usual_variable = built_in.settings.providers.get(name).map(|usual| usual.api_key_env.as_deref());
        let variable = provider.api_key_env.as_deref().and_then(|variable| environment.get(variable));
        // The default model is the one that this provider's key alone would choose.
        let only_its_key: Environment =
            usual_variable.flatten().map(|variable| (variable, "key")).into_iter().collect();
        Offer {
            name: name.clone(),
            kind: match usual_variable {
                Some(Some(_)) => Kind::Hosted,
                Some(None) => Kind::Local,
                None => Kind::Other,
            },
            // A variable such as `OPENAI_BASE_URL` may have moved the provider.
            url: own
                .model(Some(&format!("{name}/any")), &environment)
                .map_or_else(|_| provider.base_url.clone(), |model| model.endpoint.provider.base_url.clone()),
            has_key: provider.api_key_command.is_some() || variable.is_some_and(|key| !key.trim().is_empty()),
            default_model: built_in.model(None, &only_its_key).ok().map(|model| model.name),
        }
    };
    let mut offers: Vec<_> = own.settings.providers.iter().map(offer).collect();
    offers.sort_by_key(|offer| offer.kind);
    if offers.iter().all(|offer| offer.name != ANY_OTHER) {
        offers.push(Offer::new(ANY_OTHER));
    }
    Ok(offers)
}

/// The settings as they are in an empty workspace, so that no project has a say in where a key is sent.
pub fn users_own(config_file: PathBuf) -> Result<Config, Failure> {
    let workspace = tempfile::tempdir()?;
    let config = Loader::new(config_file, sidekeep_tools::catalog()).load(workspace.path())?;
    Ok(Config::clone(&config))
}
