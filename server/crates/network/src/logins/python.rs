//! The logins that Poetry and uv keep under the name of an index.

use toml::{Table, Value};
use url::Url;

use super::{Header, Logins, Sources, Tie};

const POETRY: &str = "POETRY_HTTP_BASIC_";
const UV: &str = "UV_INDEX_";

pub fn read(sources: &Sources, logins: &mut Logins) {
    let has_variables = |prefix: &str| {
        sources.environment.iter().any(|(name, _)| name.starts_with(prefix) && name.ends_with("_PASSWORD"))
    };
    let stored = sources.home.text(".config/pypoetry/auth.toml");
    let mut add = |prefix: &str, texts: &[&str], keys: &[&str], is_the_users: bool| {
        let stored = if prefix == POETRY { at(stored, &["http-basic"]) } else { None };
        for (name, url) in texts.iter().flat_map(|text| indexes(text, keys)) {
            let start = prefix.to_owned() + &name.to_uppercase().replace(|c: char| !c.is_alphanumeric(), "_");
            let part = |part: &str| {
                let variable = sources.environment.get(&format!("{start}_{}", part.to_uppercase()));
                variable.or_else(|| stored.as_ref()?.get(&name)?.get(part)?.as_str())
            };
            let Some(password) = part("password") else { continue };
            let header = Header::basic(part("username").unwrap_or_default(), password);
            let tie = if is_the_users { Tie::User } else { Tie::ProjectsHost(name.clone()) };
            logins.add(&url, header, tie, vec![format!("{start}_PASSWORD")]);
        }
    };
    let manifests = sources.project_texts("pyproject.toml");
    if has_variables(POETRY) || !stored.is_empty() {
        add(POETRY, &manifests, &["tool", "poetry", "source"], false);
    }
    if has_variables(UV) {
        add(UV, &[sources.home.text(".config/uv/uv.toml")], &["index"], true);
        add(UV, &sources.project_texts("uv.toml"), &["index"], false);
        add(UV, &manifests, &["tool", "uv", "index"], false);
    }
}

/// The name and the address of each table in the list that the keys lead to.
fn indexes(text: &str, keys: &[&str]) -> Vec<(String, Url)> {
    let Some(Value::Array(list)) = at(text, keys) else { return Vec::new() };
    let named = |index: &Value| {
        Some((index.get("name")?.as_str()?.to_owned(), Url::parse(index.get("url")?.as_str()?).ok()?))
    };
    list.iter().filter_map(named).collect()
}

fn at(text: &str, keys: &[&str]) -> Option<Value> {
    let top = Value::Table(text.parse::<Table>().ok()?);
    keys.iter().try_fold(&top, |value, key| value.get(*key)).cloned()
}
