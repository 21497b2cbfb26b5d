//! Turns a model's name, or the lack of one, into a model that can be called.

use sidekeep_domain::{Endpoint, Environment, Header, Model, Provider, Secret};
use sidekeep_protocol::facts::Api;
use sidekeep_protocol::{ErrorCode, Refusal, limits};

use crate::wording::{alternatives, quoted, suggestion};
use crate::{Config, builtin, invalid, providers};

/// Splits a name into its provider and its model. The error is a phrase to print after the word "model".
pub(crate) fn split(name: &str) -> Result<(&str, &str), String> {
    let is_word = |part: &str| !part.is_empty() && part == part.trim() && !part.contains(char::is_control);
    match name.split_once('/') {
        _ if name.len() > limits::LABEL => Err(format!("must be at most {} bytes long", limits::LABEL)),
        Some((provider, model)) if is_word(provider) && is_word(model) => Ok((provider, model)),
        _ => Err(format!(r#"must have the form "provider/model", not {}"#, quoted(name))),
    }
}

impl Config {
    /// Gives the model `wanted` if that names one, else the model in the settings, else that of a built-in provider
    /// with a key.
    pub fn model(&self, wanted: Option<&str>, environment: &Environment) -> Result<Model, Refusal> {
        let full_name = match wanted.filter(|name| !name.is_empty()).or(self.settings.model.as_deref()) {
            Some(name) => name.to_owned(),
            None => self.model_by_key(environment)?,
        };
        let unknown = |problem| Refusal::new(ErrorCode::NoModel, format!("the model {problem}"));
        let provider = self.provider_of(&full_name).map_err(unknown)?;
        let name = &full_name[provider.len() + 1..];
        let endpoint = self.endpoint(provider, environment)?;
        let settings = endpoint.provider.models.get(name).cloned().unwrap_or_default();
        let known = builtin::knowledge(provider, &endpoint.provider, name);
        let model = Model { name: name.to_owned(), settings, endpoint, known };
        if self.settings.max_cost.is_some() && model.price(0).is_none() && !model.known.reports_cost {
            let file = self.user_file.display();
            return Err(invalid(format!(
                "turn.max_cost cannot be kept, since {full_name} has no price; give it one in {file}"
            )));
        }
        Ok(model)
    }

    /// The providers that the user has named or has a key for. A local server is asked only once it is named.
    pub fn providers_in_use(&self, environment: &Environment) -> Vec<Result<Endpoint, Refusal>> {
        let chosen = [&self.settings.model, &self.settings.small_model];
        let is_in_use = |(name, provider): &(&String, &Provider)| {
            self.declared.contains_key(*name)
                || provider
                    .api_key_env
                    .as_deref()
                    .and_then(|variable| trimmed(environment, variable))
                    .is_some()
                || chosen.into_iter().flatten().any(|model| self.provider_of(model) == Ok(name))
        };
        self.settings
            .providers
            .iter()
            .filter(is_in_use)
            .map(|(name, _)| self.endpoint(name, environment))
            .collect()
    }

    /// The error is a phrase to print after the word "model".
    pub(crate) fn provider_of<'a>(&self, full_name: &'a str) -> Result<&'a str, String> {
        let (provider, _) = split(full_name)?;
        if self.settings.providers.contains_key(provider) {
            return Ok(provider);
        }
        let known: Vec<_> = self.settings.providers.keys().map(String::as_str).collect();
        Err(format!(
            "names the unknown provider {} ({}); a new one needs a [providers.NAME] section in {}",
            quoted(provider),
            suggestion(provider, &known),
            self.user_file.display()
        ))
    }

    fn model_by_key(&self, environment: &Environment) -> Result<String, Refusal> {
        let builtin = builtin::ALL.iter().find(|builtin| {
            let provider = &self.settings.providers[builtin.name];
            let key = provider.api_key_env.as_deref().and_then(|variable| trimmed(environment, variable));
            key.is_some() || provider.api_key_command.is_some()
        });
        let builtin = builtin.ok_or_else(|| self.no_model())?;
        let api = self.endpoint(builtin.name, environment)?.provider.api;
        Ok(format!("{}/{}", builtin.name, builtin.default_model_in(api)))
    }

    fn no_model(&self) -> Refusal {
        let variables = alternatives(builtin::ALL.iter().map(|builtin| builtin.key_variable.to_owned()));
        let message = format!(
            "no model is set up. To get one, do one of these:\n\
             - Run `sidekeep setup model`, which asks for a provider and stores its key.\n\
             - Set {variables}.\n\
             - Set `model` in {}, to \"ollama/NAME\", \"lmstudio/NAME\" or \"llamacpp/NAME\", or with a \
             [providers.NAME] section for any other server. `sidekeep init` writes that file with examples.",
            self.user_file.display()
        );
        Refusal::new(ErrorCode::NoModel, message)
    }

    fn endpoint(&self, name: &str, environment: &Environment) -> Result<Endpoint, Refusal> {
        let declared = self.declared.get(name);
        let mut provider = self.settings.providers[name].clone();
        let redirect = match declared {
            Some(declared) if declared.has_base_url => None,
            _ => base_url_from(environment, name)?,
        };
        let key =
            provider.api_key_env.as_deref().map(|variable| secret(name, "a key", variable, environment));
        let key = match key.transpose() {
            // The variable often leads to a local server, which needs no key.
            Err(refusal) if refusal.code == ErrorCode::KeyMissing && redirect.is_some() => None,
            key => key?,
        };
        if let Some((base_url, api)) = redirect {
            provider.base_url = base_url;
            if !declared.is_some_and(|declared| declared.has_api) {
                provider.api = api;
            }
        }
        for Header { name: header, variable, value } in &mut provider.headers {
            if let Some(variable) = variable {
                *value = secret(name, &format!("its header {header}"), variable, environment)?;
            }
        }
        if let Some(command) = &mut provider.api_key_command {
            command.environment = environment.clone();
        }
        Ok(Endpoint { name: name.to_owned(), provider, key })
    }
}

/// The address that a built-in provider's variable gives, and the API that is spoken there.
fn base_url_from(environment: &Environment, provider: &str) -> Result<Option<(String, Api)>, Refusal> {
    let Some((builtin, variable)) = builtin::named(provider).and_then(|it| Some((it, it.base_url_variable?)))
    else {
        return Ok(None);
    };
    match trimmed(environment, variable).map(providers::base_url) {
        Some(Ok(base_url)) => Ok(Some(builtin.redirected(base_url))),
        Some(Err(problem)) => Err(invalid(format!("the variable {variable} {problem}"))),
        None if builtin.base_url.is_empty() => Err(invalid(format!(
            "the provider {} needs its address: set the variable {variable}",
            quoted(provider)
        ))),
        None => Ok(None),
    }
}

fn secret(name: &str, what: &str, variable: &str, environment: &Environment) -> Result<Secret, Refusal> {
    match trimmed(environment, variable) {
        Some(key) if providers::fits_a_header(key) => Ok(Secret::new(key)),
        Some(_) => Err(invalid(format!(
            "the variable {variable} holds a line break or another character that no key has; set it again"
        ))),
        None => {
            let message = format!("the provider {} needs {what}: set the variable {variable}", quoted(name));
            Err(Refusal::new(ErrorCode::KeyMissing, message)
                .with("provider", name)
                .with("variable", variable))
        }
    }
}

/// A value that was pasted, or came from a file with CRLF line ends, has blanks around it.
fn trimmed<'a>(environment: &'a Environment, variable: &str) -> Option<&'a str> {
    environment.get(variable).map(str::trim).filter(|value| !value.is_empty())
}
