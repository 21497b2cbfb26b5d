//! Takes the login of the user's own proxy out of a command's variables. Only Sidekeep's proxy needs it.

/// How the names of variables that hold a proxy's address end, and those of Java's properties for its login.
const ADDRESSES: [&str; 3] = ["_proxy", "-proxy", "_proxy_url"];
const PROPERTIES: [&str; 4] = ["proxyuser", "proxypassword", "socks.username", "socks.password"];

/// The variable's value with no login, if it has one.
pub fn without(name: &str, value: &str) -> Option<String> {
    let name = format!("_{}", name.to_lowercase());
    if ADDRESSES.iter().any(|end| name.ends_with(end)) {
        let (login, place) = value.rsplit_once('@')?;
        let scheme = login.split_once("://").map(|(scheme, _)| format!("{scheme}://"));
        return Some(scheme.unwrap_or_default() + place);
    }
    // Each of Java's tools has a variable of its own for options, so the name says nothing.
    words(value).any(is_a_login).then(|| words(value).filter(|word| !is_a_login(word)).collect())
}

fn is_a_login(option: &str) -> bool {
    let option = option.trim_start_matches(['"', '\'']);
    let property = option.strip_prefix("-J").unwrap_or(option).strip_prefix("-D");
    let key = property.and_then(|property| property.split_once('=')).map(|(key, _)| key.to_lowercase());
    key.is_some_and(|key| PROPERTIES.iter().any(|end| key.ends_with(end)))
}

/// Each word keeps its quotes and the space after it.
fn words(options: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    options.split_inclusive(move |c: char| {
        match quote {
            None if c == '"' || c == '\'' => quote = Some(c),
            Some(open) if c == open => quote = None,
            _ => {}
        }
        quote.is_none() && c.is_whitespace()
    })
}
