//! Keeps API keys out of the journal, out of what the model reads, and out of commands.

use std::borrow::Cow;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, Intent, Secret, ToolOutcome};

/// A shorter value is a placeholder such as `ollama`, and hiding it would mangle ordinary text.
const SHORTEST_KEY: usize = 12;

/// The keys in one client's environment, and those that an `api_key_command` has given.
pub struct Secrets {
    /// Each with the mark that stands in for it.
    keys: Vec<(Secret, String)>,
}

impl Secrets {
    pub fn of(config: &Config, environment: &Environment, from_commands: Vec<Secret>) -> Self {
        let key = |name| {
            let value = environment.get(name).map(str::trim).filter(|value| value.len() >= SHORTEST_KEY)?;
            Some((Secret::new(value), format!("[redacted: {name}]")))
        };
        let long_enough = from_commands.into_iter().filter(|key| key.expose().len() >= SHORTEST_KEY);
        let from_commands = long_enough.map(|key| (key, "[redacted: api_key_command]".to_owned()));
        Self { keys: config.key_variables().filter_map(key).chain(from_commands).collect() }
    }

    pub fn redact(&self, text: &mut String) {
        for (key, mark) in &self.keys {
            if text.contains(key.expose()) {
                *text = text.replace(key.expose(), mark);
            }
        }
    }

    pub fn redact_borrowed(&self, text: &mut Cow<str>) {
        if self.keys.iter().any(|(key, _)| text.contains(key.expose())) {
            self.redact(text.to_mut());
        }
    }

    pub fn redact_outcome(&self, outcome: &mut ToolOutcome) {
        std::iter::once(&mut outcome.output).chain(&mut outcome.error).for_each(|text| self.redact(text));
    }

    pub fn redact_intent(&self, intent: &mut Intent) {
        let diff = intent.change.as_mut().map(|change| &mut change.diff);
        diff.into_iter().chain(&mut intent.problem).for_each(|text| self.redact(text));
    }

    /// Refuses to write a mark back, which would replace the user's key with it.
    pub fn check_writing(&self, text: &str) -> Result<(), String> {
        let Some((_, mark)) = self.keys.iter().find(|(_, mark)| text.contains(mark)) else { return Ok(()) };
        Err(format!(
            "{mark} stands for a key that you may not see, so nothing was written. Edit the text around it"
        ))
    }

    /// The environment for a command: no key, under its own name or any other.
    pub fn withhold(&self, config: &Config, environment: &Environment) -> Environment {
        let is_key = |name, value: &str| {
            config.key_variables().any(|variable| variable == name)
                || self.keys.iter().any(|(key, _)| value.contains(key.expose()))
        };
        environment.iter().filter(|(name, value)| !is_key(*name, value)).collect()
    }
}
