//! The one spelling by which rules and the proxy know a host.

use std::net::IpAddr;

/// Gives a name in lower case, or an address in its shortest form, in brackets if it is of IPv6.
pub fn host_name(text: &str) -> Option<String> {
    let is_a_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    // The parser also reads such spellings as `0x7f.1`, and turns other scripts into ASCII.
    match url::Host::parse(text.trim_end_matches('.')).ok()? {
        url::Host::Domain(name) => {
            let name = name.trim_end_matches('.');
            (name.len() <= 253 && name.split('.').all(is_a_label)).then(|| name.to_owned())
        }
        url::Host::Ipv4(address) => Some(address.to_string()),
        url::Host::Ipv6(address) => Some(match address.to_canonical() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        }),
    }
}

/// Whether a name, as [`host_name`] spells it, leads to the loopback with no look-up.
pub fn names_the_loopback(name: &str) -> bool {
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => name == "localhost" || name.ends_with(".localhost"),
    }
}
