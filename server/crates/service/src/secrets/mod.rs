//! Keeps API keys out of the journal, out of what the model reads, and out of commands.
//!
//! A provider's key is hidden even in what a person types. A [`CallGuard`] hides all other secrets from calls,
//! and from instructions and commands that come from files.

mod files;
mod guard;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, Secret};

pub use self::files::{SecretFiles, holds_secrets};
pub use self::guard::{CallGuard, known_to_calls, note_on_withheld};

/// A shorter value is a placeholder such as `ollama`, and hiding it would mangle ordinary text.
const SHORTEST_KEY: usize = 12;

/// The keys in one client's environment, and those that an `api_key_command` has given.
#[derive(Clone, PartialEq)]
pub struct Secrets {
    /// Each has the name by which its mark calls it.
    keys: Vec<(Secret, String)>,
}

impl Secrets {
    pub fn of(config: &Config, environment: &Environment, from_commands: Vec<Secret>) -> Self {
        let key = |name: &str| {
            let value = environment.get(name).map(str::trim).filter(|value| value.len() >= SHORTEST_KEY)?;
            Some((Secret::new(value), name.to_owned()))
        };
        let long_enough = from_commands.into_iter().filter(|key| key.expose().len() >= SHORTEST_KEY);
        let from_commands = long_enough.map(|key| (key, "api_key_command".to_owned()));
        Self { keys: config.key_variables().filter_map(key).chain(from_commands).collect() }
    }

    pub fn redact(&self, text: &mut String) {
        for (key, name) in &self.keys {
            if text.contains(key.expose()) {
                *text = text.replace(key.expose(), &format!("[redacted: {name}]"));
            }
        }
    }

    /// The environment for a program of the user's: no key, under its own name or any other.
    pub fn withhold(&self, config: &Config, environment: &Environment) -> Environment {
        let is_key = |name, value: &str| {
            config.key_variables().any(|variable| variable == name)
                || self.keys.iter().any(|(key, _)| value.contains(key.expose()))
        };
        environment.iter().filter(|(name, value)| !is_key(*name, value)).collect()
    }
}
