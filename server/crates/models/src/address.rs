//! Where a request goes, with what credentials, and how to speak of it without them.

use std::cmp::Reverse;
use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use sidekeep_domain::{Endpoint, Header};

use crate::adapter::adapter;
use crate::failure::Failure;

/// Anything shorter is a placeholder for a server that checks no key, and hiding it would garble the message.
const SHORTEST_SECRET: usize = 4;

pub(crate) fn url(endpoint: &Endpoint) -> Result<Url, Failure> {
    url_of(endpoint, adapter(endpoint.provider.api).path())
}

pub(crate) fn url_of(endpoint: &Endpoint, path: &str) -> Result<Url, Failure> {
    let mut url =
        Url::parse(&endpoint.provider.base_url).map_err(|error| Failure::BadUrl(error.to_string()))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Failure::BadUrl("it must begin with http:// or https://".to_owned()));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Failure::BadUrl("it must not hold a user name or password".to_owned()));
    }
    // People also paste the whole address of the API.
    let adapter = adapter(endpoint.provider.api);
    let (base, version) = (url.path().trim_end_matches('/'), adapter.version_path());
    let base = base.strip_suffix(adapter.path()).unwrap_or(base);
    url.set_path(&format!("{}{version}{path}", base.strip_suffix(version).unwrap_or(base)));
    Ok(url)
}

/// Leaves out the parts that can hold a credential.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse::<IpAddr>() {
        // Servers print 0.0.0.0 as their address, and connecting to it reaches this machine.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The user's own headers come last, and replace any of the same name.
pub(crate) fn headers(endpoint: &Endpoint) -> Result<HeaderMap, Failure> {
    let (adapter, mut headers) = (adapter(endpoint.provider.api), HeaderMap::new());
    if let Some((name, value)) = adapter.version_header() {
        headers.insert(name, HeaderValue::from_static(value));
    }
    if let Some(key) = key(endpoint) {
        let (name, value) = adapter.key_header(key);
        headers.insert(name, sensitive(&value).filter(|_| !key.is_empty()).ok_or(Failure::BadKey)?);
    }
    for Header { name, value, .. } in &endpoint.provider.headers {
        let header = HeaderName::try_from(name).ok().zip(sensitive(value.expose()));
        let (name, value) = header.ok_or(Failure::BadKey)?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ').then_some(value)
}

/// A key that was read from a file often brings the file's line end along.
fn key(endpoint: &Endpoint) -> Option<&str> {
    endpoint.key.as_ref().map(|key| key.expose().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'))
}

/// Providers quote what they were sent, credentials included.
pub(crate) fn hide_secrets(text: &str, endpoint: &Endpoint) -> String {
    let mut secrets: Vec<String> = key(endpoint).map(str::to_owned).into_iter().collect();
    // A scheme such as `Bearer` may come first, and is not quoted back.
    let values =
        endpoint.provider.headers.iter().filter_map(|header| header.value.expose().rsplit(' ').next());
    secrets.extend(values.map(str::to_owned));
    if let Ok(url) = url(endpoint) {
        // Some gateways take their key in the query.
        let encoded = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        secrets.extend(encoded.map(|(_, value)| value.to_owned()));
        secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
    }
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    // One may be part of another.
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
}
