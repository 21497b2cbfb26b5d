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
    let mut found = shapes::find(text);
    found.extend(values.chain(mavens_headers(text)).chain(secret_logins(text)).map(|range| (range, "")));
    replace(text, found, |_| String::new())
}

/// URLs lose their logins, and all else stays.
pub fn without_logins(text: &str) -> String {
    replace(text, secret_logins(text).map(|range| (range, "")).collect(), |_| String::new())
}

/// A name with no password stays, unless it is a token.
fn secret_logins(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_a_token = |name: &str| looks_random(name) || shapes::is_token(name);
    logins(text)
        .filter(move |login| login.has_user() || is_a_token(&text[login.password.clone()]))
        .map(|login| login.whole)
}

/// Maven gives a header's name and its value an element each, as in `<name>Private-Token</name><value>`.
fn mavens_headers(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("<value>").filter_map(|(at, tag)| {
        let (_, name) = text[..at].trim_end().strip_suffix("</name>")?.rsplit_once('>')?;
        let start = at + tag.len();
        let value = text[start..].split('<').next()?;
        (Name::new(name).mentions_a_secret() && !value.contains("${")).then(|| start..start + value.len())
    })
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
