//! Where a request goes, with what credentials, and how to speak of it without them.

use std::cmp::Reverse;
use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use sidekeep_domain::Endpoint;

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
    let suffix = adapter(endpoint.provider.api).path();
    let base = url.path().trim_end_matches('/');
    url.set_path(&format!("{}{path}", base.strip_suffix(suffix).unwrap_or(base)));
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

pub(crate) fn key_headers(endpoint: &Endpoint) -> Result<HeaderMap, Failure> {
    let Some(key) = key(endpoint) else { return Ok(HeaderMap::new()) };
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
        return Err(Failure::BadKey);
    }
    let (name, value) = adapter(endpoint.provider.api).key_header(key);
    let mut value = HeaderValue::try_from(value).map_err(|_| Failure::BadKey)?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(name, value)]))
}

/// A key that was read from a file often brings the file's line end along.
fn key(endpoint: &Endpoint) -> Option<&str> {
    endpoint.key.as_ref().map(|key| key.expose().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'))
}

/// Providers quote what they were sent, credentials included.
pub(crate) fn hide_secrets(text: &str, endpoint: &Endpoint) -> String {
    let mut secrets: Vec<String> = key(endpoint).map(str::to_owned).into_iter().collect();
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
