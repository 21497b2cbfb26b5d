//! How messages show what a user wrote, and what they may have meant.

/// Puts the text in quotes, escapes it, and cuts it short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Suggests the closest of `known` if one is close, and otherwise lists all of them.
pub(crate) fn suggestion(text: &str, known: &[&str]) -> String {
    let text = text.chars().take(80).collect::<String>().to_lowercase();
    let likeness = known.iter().map(|name| (strsim::jaro_winkler(&text, name), name));
    match likeness.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness >= 0.85 => format!("did you mean {}?", quoted(name)),
        _ => format!("expected {}", alternatives(known.iter().map(|name| quoted(name)))),
    }
}

/// Joins the items in the form `a, b or c`.
pub(crate) fn alternatives(items: impl Iterator<Item = String>) -> String {
    match items.collect::<Vec<_>>().as_slice() {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        one => one.concat(),
    }
}

/// Hides what has the shape of a secret.
pub(crate) fn without_secrets(text: &str) -> String {
    let mut text = text.to_owned();
    sidekeep_secrets::Redactor::new([]).redact(&mut text);
    text
}
