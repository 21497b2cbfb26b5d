//! Keeps the secrets that a server was given out of what it says.

use sidekeep_domain::Environment;

/// Other variables hold paths and the like, which a result may well need.
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "AUTH"];

/// Hiding a shorter value would mangle ordinary text.
const SHORTEST_SECRET: usize = 12;

/// At most about `bytes` of `text`, without the secrets among a server's own `variables`.
pub fn tame(mut text: String, bytes: usize, variables: &Environment) -> String {
    for (name, value) in variables.iter().filter(|(_, value)| value.len() >= SHORTEST_SECRET) {
        if SECRET_NAMES.iter().any(|word| name.to_ascii_uppercase().contains(word)) {
            text = text.replace(value, &format!("[redacted: {name}]"));
        }
    }
    if text.len() <= bytes {
        return text;
    }
    let kept = text.floor_char_boundary(bytes);
    format!("{}\n[{} more bytes were cut.]", &text[..kept], text.len() - kept)
}
