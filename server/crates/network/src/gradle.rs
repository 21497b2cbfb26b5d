//! The proxy in Gradle's properties, which spread it over several lines.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// The address, with its login.
pub fn proxy_in(text: &str) -> Option<String> {
    ["https", "http"].into_iter().find_map(|scheme| {
        let part = |name: &str| property(text, &format!("systemProp.{scheme}.proxy{name}"));
        let encoded =
            |name: &str| part(name).map(|value| utf8_percent_encode(&value, NON_ALPHANUMERIC).to_string());
        let login =
            encoded("User").map(|user| format!("{user}:{}@", encoded("Password").unwrap_or_default()));
        let (host, port) = (part("Host")?, part("Port").unwrap_or_else(|| "80".to_owned()));
        Some(format!("{}{}:{}", login.unwrap_or_default(), host.trim(), port.trim()))
    })
}

/// The hosts that are reached without it, as `NO_PROXY` lists them.
pub fn exemptions_in(text: &str) -> String {
    let lists = ["https", "http"].map(|scheme| property(text, &format!("systemProp.{scheme}.nonProxyHosts")));
    lists.map(Option::unwrap_or_default).join(",").replace('|', ",")
}

/// A value is the rest of its line, in which a backslash takes the next character as it is.
fn property(text: &str, key: &str) -> Option<String> {
    let value = text.lines().rev().find_map(|line| {
        let rest =
            line.trim_start().strip_prefix(key).filter(|rest| rest.starts_with(['=', ':', ' ', '\t']))?;
        Some(rest.trim_start().strip_prefix(['=', ':']).unwrap_or(rest).trim_start())
    })?;
    let (mut characters, mut plain) = (value.chars(), String::new());
    while let Some(character) = characters.next() {
        plain.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    (!plain.is_empty()).then_some(plain)
}
