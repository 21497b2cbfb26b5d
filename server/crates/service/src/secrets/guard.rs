//! What stands between one call and the secrets that it may come upon.

use std::sync::Arc;

use parking_lot::Mutex;
use sidekeep_config::Config;
use sidekeep_domain::{Environment, Intent, ToolOutcome, fits};
use sidekeep_mcp::Vault;
use sidekeep_network::variables_with_logins;
use sidekeep_secrets::{Known, Redactor, is_credential};

use super::Secrets;

pub struct CallGuard(Redactor);

/// The secrets of the environment and of the settings.
pub fn known_to_calls(keys: &Secrets, config: &Config, environment: &Environment, logins: &Vault) -> Known {
    let mut known = known_from_variables(keys, environment);
    for name in variables_with_logins(environment) {
        known.add_assigned(&name, environment.get(&name).unwrap_or_default().trim());
    }
    for provider in config.settings.providers.values() {
        known.learn_variable("base_url", &provider.base_url);
        provider.headers.iter().for_each(|header| known.learn_header(&header.name, header.value.expose()));
    }
    sidekeep_mcp::learn_secrets(&mut known, &config.settings.mcp, logins);
    known
}

/// Judging each variable is most of a guard's cost, and one call after another has the same ones.
fn known_from_variables(keys: &Secrets, environment: &Environment) -> Known {
    static LAST: Mutex<Option<(Secrets, Environment, Known)>> = Mutex::new(None);
    let learn = || {
        let mut known = Known::default();
        keys.keys.iter().for_each(|(key, name)| known.add_key(name, key.expose()));
        environment.iter().for_each(|(name, value)| known.learn_variable(name, value));
        (keys.clone(), environment.clone(), known)
    };
    let mut last = LAST.lock();
    last.take_if(|(its_keys, its_environment, _)| its_keys != keys || its_environment != environment);
    last.get_or_insert_with(learn).2.clone()
}

impl CallGuard {
    pub fn new(
        keys: &Secrets,
        config: &Config,
        environment: &Environment,
        logins: &Vault,
        from_files: Arc<Known>,
    ) -> Self {
        Self(Redactor::new([Arc::new(known_to_calls(keys, config, environment, logins)), from_files]))
    }

    pub fn redact(&self, text: &mut String) {
        self.0.redact(text);
    }

    pub fn known_values(&self) -> impl Iterator<Item = &str> {
        self.0.known_values()
    }

    pub fn redact_outcome(&self, outcome: &mut ToolOutcome) {
        std::iter::once(&mut outcome.output).chain(&mut outcome.error).for_each(|text| self.0.redact(text));
    }

    pub fn redact_intent(&self, intent: &mut Intent) {
        let diff = intent.change.as_mut().map(|change| &mut change.diff);
        diff.into_iter().chain(&mut intent.problem).for_each(|text| self.0.redact(text));
    }

    /// Says what is wrong with a mark in a call's text, which would take the place of the secret that it stands
    /// for. `is_meant` accepts a mark that stands for nothing here.
    pub fn refuse_marks(&self, text: &str, is_meant: impl Fn(&str) -> bool) -> Option<String> {
        let mark = self.0.marks_in(text).find(|mark| !is_meant(mark))?;
        Some(format!(
            "{mark} stands for a secret that you may not see, so nothing was written or run. The file has the real \
             value: edit the text around it, or have a command copy it"
        ))
    }
}

impl From<CallGuard> for Redactor {
    fn from(guard: CallGuard) -> Self {
        guard.0
    }
}

impl Secrets {
    /// The environment for a program that acts for the model: no provider's key, and of the other credentials
    /// only those whose names fit a pattern in `passed`.
    pub fn withhold_credentials(
        &self,
        config: &Config,
        environment: &Environment,
        passed: &[String],
    ) -> Environment {
        let is_passed = |name: &str| passed.iter().any(|pattern| fits(pattern, '*', name));
        let logins = variables_with_logins(environment);
        let is_withheld =
            |name: &str, value: &str| is_credential(name, value) || logins.iter().any(|login| login == name);
        let environment = self.withhold(config, environment);
        environment.iter().filter(|(name, value)| is_passed(name) || !is_withheld(name, value)).collect()
    }
}

/// Tells the model of a variable that it names, or that a failed command does, and that the command was not given.
pub fn note_on_withheld(
    all: &Environment,
    given: &Environment,
    command: &str,
    outcome: &ToolOutcome,
) -> Option<String> {
    let is_named = |name: &str| {
        let in_command =
            [format!("${name}"), format!("${{{name}")].iter().any(|it| command.contains(it.as_str()));
        in_command || (outcome.error.is_some() && outcome.output.contains(name))
    };
    let withheld = all.iter().filter(|(name, value)| !value.is_empty() && given.get(name).is_none());
    let names: Vec<_> = withheld.map(|(name, _)| name).filter(|name| is_named(name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Commands get no credentials from the user's environment, so this one lacked {}. Only the user can \
             change that, with the setting `permissions.command_variables`.",
            names.join(", ")
        )
    })
}
