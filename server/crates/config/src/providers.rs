//! A `[providers.NAME]` section.

use std::time::Duration;

use serde_json::{Map, Value};
use sidekeep_domain::{Catalog, Environment, Header, KeyCommand, ModelSettings, Price, Provider, Secret};
use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::Api;
use url::Url;

use crate::entry::Entry;
use crate::{Config, builtin};

const KEYS: &[&str] = &[
    "api",
    "base_url",
    "api_key_env",
    "api_key_command",
    "headers",
    "first_token_timeout",
    "idle_timeout",
    "max_retries",
    "models",
];
const APIS: &[(&str, Api)] = &[
    ("openai-chat", Api::OpenAiChat),
    ("openai-responses", Api::OpenAiResponses),
    ("anthropic", Api::Anthropic),
];
/// The headers that say how a request travels, or what its body is.
const RESERVED_HEADERS: &[&str] =
    &["host", "connection", "content-length", "content-type", "transfer-encoding"];
/// The parts of a request that Sidekeep writes.
const RESERVED_PARAMETERS: &[&str] =
    &["model", "messages", "input", "system", "instructions", "tools", "stream"];
const MOST_RETRIES: u32 = 100;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Declaration {
    pub has_base_url: bool,
    pub has_api: bool,
}

pub(crate) fn declare(config: &mut Config, section: &Entry) -> Result<(), Refusal> {
    let name = section.key;
    if name.is_empty() || name.contains(|c: char| c == '/' || c.is_control()) {
        return Err(section.error("needs another name: one that is not empty, with no slash in it"));
    }
    let table = section.table(KEYS)?;
    // A built-in provider's key is meant for its own address, so a new address starts from nothing.
    let preset = builtin::providers().find(|(known, _)| *known == name);
    let mut provider = match (table.get("base_url"), preset) {
        (Some(entry), _) => {
            let base_url = base_url(entry.string()?).map_err(|problem| entry.error(problem))?;
            Provider::new(builtin::api_at(name, &base_url), base_url)
        }
        (None, Some((_, preset))) => preset,
        (None, None) => return Err(section.error(r#"needs a base_url, such as "http://127.0.0.1:8080/v1""#)),
    };
    table.set("api", &mut provider.api, |entry| entry.one_of(APIS))?;
    table.set("api_key_env", &mut provider.api_key_env, |entry| variable_name(entry).map(Some))?;
    if let Some(entry) = table.get("api_key_command") {
        if table.get("api_key_env").is_some() {
            return Err(entry.error("cannot be set together with api_key_env; keep one"));
        }
        provider.api_key_command = Some(key_command(entry)?);
        provider.api_key_env = None;
    }
    table.set("headers", &mut provider.headers, |entry| entry.entries()?.iter().map(header).collect())?;
    table.set("first_token_timeout", &mut provider.first_token_timeout, timeout)?;
    table.set("idle_timeout", &mut provider.idle_timeout, timeout)?;
    table.set("max_retries", &mut provider.max_retries, |entry| entry.number(0..=MOST_RETRIES).map(Some))?;
    for model in table.read("models", Entry::entries)?.unwrap_or_default() {
        provider.models.insert(model.key.to_owned(), model_settings(&model, config.tools)?);
    }
    let [has_base_url, has_api] = ["base_url", "api"].map(|key| table.get(key).is_some());
    config.declared.insert(name.to_owned(), Declaration { has_base_url, has_api });
    config.settings.providers.insert(name.to_owned(), provider);
    Ok(())
}

fn key_command(entry: &Entry) -> Result<KeyCommand, Refusal> {
    let mut words = entry.list(Entry::string)?.into_iter().map(str::to_owned);
    let program = words.next().filter(|program| !program.is_empty());
    let program =
        program.ok_or_else(|| entry.error(r#"must name a program, as in ["pass", "show", "my-key"]"#))?;
    Ok(KeyCommand { program, arguments: words.collect(), environment: Environment::default() })
}

fn header(entry: &Entry) -> Result<Header, Refusal> {
    let name = entry.key.to_ascii_lowercase();
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Err(entry.error("is not a header's name: use letters, digits and hyphens"));
    }
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return Err(entry.error("cannot be set: Sidekeep writes that header"));
    }
    let (variable, value) = match entry.string() {
        Ok(value) if fits_a_header(value) => (None, value),
        Ok(_) => return Err(entry.error("must be one line of ASCII text")),
        Err(_) => {
            let expected = || entry.error(r#"must be a string in quotes, or { env = "VARIABLE" }"#);
            let table = entry.table(&["env"]).map_err(|_| expected())?;
            (Some(table.read("env", variable_name)?.ok_or_else(expected)?), "")
        }
    };
    Ok(Header { name, variable, value: Secret::new(value) })
}

pub(crate) fn fits_a_header(value: &str) -> bool {
    value.chars().all(|c| matches!(c, ' '..='~'))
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

pub(crate) fn timeout(entry: &Entry) -> Result<Duration, Refusal> {
    Some(entry.duration()?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| entry.error("must be more than zero"))
}

fn model_settings(section: &Entry, catalog: Catalog) -> Result<ModelSettings, Refusal> {
    let table = section.table(&["context_window", "tools", "system_prompt", "parameters", "price"])?;
    Ok(ModelSettings {
        context_window: table.read("context_window", Entry::count)?.map(u64::from),
        tools: table.read("tools", |entry| tools(entry, catalog))?,
        mcp_tools: table.read("tools", crate::mcp::rules)?,
        system_prompt: table.read("system_prompt", Entry::string)?.map(str::to_owned),
        parameters: table.read("parameters", parameters)?.unwrap_or_default(),
        price: table.read("price", price)?,
    })
}

fn price(section: &Entry) -> Result<Price, Refusal> {
    let table = section.table(&["input", "output", "cache_read", "cache_write"])?;
    let dollars = |key| table.read(key, Entry::dollars);
    let both = dollars("input")?.zip(dollars("output")?);
    let (input, output) = both.ok_or_else(|| section.error("needs both input and output"))?;
    let (cache_read, cache_write) = (dollars("cache_read")?, dollars("cache_write")?);
    Ok(Price {
        input,
        output,
        cache_read: cache_read.unwrap_or(input),
        cache_write: cache_write.unwrap_or(input),
    })
}

/// Gives each built-in tool of the list once and in a fixed order, however they were listed.
pub(crate) fn tools(entry: &Entry, catalog: Catalog) -> Result<Vec<String>, Refusal> {
    let choices: Vec<_> = catalog.names().map(|name| (name, name)).collect();
    let listed =
        entry.list(|item| crate::mcp::rule(item)?.is_none().then(|| item.one_of(&choices)).transpose())?;
    Ok(catalog.names().filter(|name| listed.contains(&Some(*name))).map(str::to_owned).collect())
}

fn parameters(section: &Entry) -> Result<Map<String, Value>, Refusal> {
    match section.entries()?.iter().find(|entry| RESERVED_PARAMETERS.contains(&entry.key)) {
        Some(entry) => Err(entry.error("cannot be set: Sidekeep writes that part of a request")),
        None => section.json_object(),
    }
}
