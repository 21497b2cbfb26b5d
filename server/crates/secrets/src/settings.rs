//! A program's settings, less the credentials in them.

use std::ops::Range;

use crate::judge::{Name, looks_random};
use crate::redact::replace;
use crate::shapes;
use crate::syntax::{assignments, logins, pairs};

/// Credentials become empty values and URLs lose their logins, so the file keeps its form in any format.
pub fn without_credentials(text: &str) -> String {
    // Git's `user.signingKey` only says which key to use, while Gradle's `signingKey` is the key.
    let has_gits_user = text.to_lowercase().contains("[user]");
    let assigned = assignments(text)
        .map(|assignment| (assignment.name, within_its_string(text, assignment.value(text))));
    let values = assigned.chain(pairs(text)).filter_map(|(name, range)| {
        let (words, value) = (Name::new(name), &text[range.clone()]);
        let is_a_login = words.has(&["AUTHORIZATION"]) || matches!(name, "_auth" | "pass");
        let names_a_key = has_gits_user && name.eq_ignore_ascii_case("signingkey");
        let is_secret = (is_a_login || words.makes_a_secret_of(value)) && !value.starts_with(['[', '{', '$']);
        (is_secret && !names_a_key).then_some(range)
    });
    let logins = logins(text).filter(|login| login.has_user() || looks_random(&text[login.password.clone()]));
    let mut found = shapes::find(text);
    found.extend(values.chain(logins.map(|login| login.whole)).map(|range| (range, "")));
    replace(text, found, |_| String::new())
}

/// In `header = "Authorization: abc"` the value must leave the closing quote, or the file could no longer be read.
fn within_its_string(text: &str, value: Range<usize>) -> Range<usize> {
    let before = text[..value.start].rsplit('\n').next().unwrap_or_default();
    let is_in_a_string = (before.matches('"').count() - before.matches("\\\"").count()) % 2 == 1;
    match text[value.clone()].split_once('"').filter(|_| is_in_a_string) {
        Some((inside, _)) => value.start..value.start + inside.trim_end_matches('\\').len(),
        None => value,
    }
}
