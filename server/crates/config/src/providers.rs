//! A `[providers.NAME]` section.

use std::time::Duration;

use serde_json::{Map, Value};
use sidekeep_domain::{ModelSettings, Provider, Tool};
use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::Api;
use url::Url;

use crate::entry::Entry;
use crate::wording::quoted;
use crate::{Config, builtin};

const KEYS: &[&str] =
    &["api", "base_url", "api_key_env", "first_token_timeout", "idle_timeout", "max_retries", "models"];
/// The parts of a request that Sidekeep writes.
const RESERVED_PARAMETERS: &[&str] = &["model", "messages", "tools", "stream"];
const MOST_RETRIES: u32 = 100;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Declaration {
    pub has_base_url: bool,
    /// Why it cannot be called. That matters only to someone who picks it.
    pub unusable: Option<Refusal>,
}

pub(crate) fn declare(config: &mut Config, section: &Entry) -> Result<(), Refusal> {
    let name = section.key;
    if name.is_empty() || name.contains(|c: char| c == '/' || c.is_control()) {
        return Err(section.error("needs another name: one that is not empty, with no slash in it"));
    }
    let table = section.table(KEYS)?;
    // A built-in provider's key is meant for its own address, so a new address starts from nothing.
    let mut provider = match (table.get("base_url"), builtin::named(name)) {
        (Some(entry), _) => {
            Provider::new(Api::OpenAiChat, base_url(entry.string()?).map_err(|problem| entry.error(problem))?)
        }
        (None, Some(builtin)) => builtin.provider(),
        (None, None) => return Err(section.error(r#"needs a base_url, such as "http://127.0.0.1:8080/v1""#)),
    };
    table.set("api_key_env", &mut provider.api_key_env, |entry| variable_name(entry).map(Some))?;
    table.set("first_token_timeout", &mut provider.first_token_timeout, timeout)?;
    table.set("idle_timeout", &mut provider.idle_timeout, timeout)?;
    table.set("max_retries", &mut provider.max_retries, |entry| entry.number(0..=MOST_RETRIES))?;
    for model in table.read("models", Entry::entries)?.unwrap_or_default() {
        provider.models.insert(model.key.to_owned(), model_settings(&model)?);
    }
    let unusable = table.read("api", unknown_api)?.flatten();
    let has_base_url = table.get("base_url").is_some();
    config.declared.insert(name.to_owned(), Declaration { has_base_url, unusable });
    config.settings.providers.insert(name.to_owned(), provider);
    Ok(())
}

fn unknown_api(entry: &Entry) -> Result<Option<Refusal>, Refusal> {
    let api = entry.string()?;
    let problem = || format!(r#"cannot be {}: this version speaks only "openai-chat""#, quoted(api));
    Ok((api != "openai-chat").then(|| entry.error(problem())))
}

/// The error leaves the text out, since an address can hold a password.
pub(crate) fn base_url(text: &str) -> Result<String, String> {
    let url = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            return Err(r#"must start with http:// or https://, as in "http://127.0.0.1:8080/v1""#.to_owned());
        }
        Err(error) => return Err(format!("is not a valid URL: {error}")),
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or password; name a key's variable in api_key_env".to_owned());
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// Later messages show this name, so a key that was pasted in its place is stopped here.
fn variable_name(entry: &Entry) -> Result<String, Refusal> {
    let name = entry.string()?;
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let looks_like_a_key = name.len() >= 32
        && name.contains(|c: char| c.is_ascii_lowercase())
        && name.contains(|c: char| c.is_ascii_digit());
    if !is_name || looks_like_a_key {
        return Err(
            entry.error(r#"must be the name of an environment variable, such as "MY_KEY", not the key"#)
        );
    }
    Ok(name.to_owned())
}

fn timeout(entry: &Entry) -> Result<Duration, Refusal> {
    Some(entry.duration()?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| entry.error("must be more than zero"))
}

fn model_settings(section: &Entry) -> Result<ModelSettings, Refusal> {
    let table = section.table(&["context_window", "tools", "system_prompt", "parameters"])?;
    Ok(ModelSettings {
        context_window: table.read("context_window", Entry::count)?.map(u64::from),
        tools: table.read("tools", tools)?,
        system_prompt: table.read("system_prompt", Entry::string)?.map(str::to_owned),
        parameters: table.read("parameters", parameters)?.unwrap_or_default(),
    })
}

/// Each once and in a fixed order, however they were listed.
fn tools(entry: &Entry) -> Result<Vec<Tool>, Refusal> {
    let choices = Tool::ALL.map(|tool| (tool.name(), tool));
    let listed = entry.list(|item| item.one_of(&choices))?;
    Ok(Tool::ALL.into_iter().filter(|tool| listed.contains(tool)).collect())
}

fn parameters(section: &Entry) -> Result<Map<String, Value>, Refusal> {
    match section.entries()?.iter().find(|entry| RESERVED_PARAMETERS.contains(&entry.key)) {
        Some(entry) => Err(entry.error("cannot be set: Sidekeep writes that part of a request")),
        None => section.json_object(),
    }
}
