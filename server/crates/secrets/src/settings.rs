//! A program's settings, less the credentials in them.

use crate::judge::looks_random;
use crate::redact::replace;
use crate::shapes;
use crate::syntax::{assignments, logins};

/// Credentials become empty values and URLs lose their logins, so the file keeps its form in any format.
pub fn without_credentials(text: &str) -> String {
    let values = assignments(text).filter_map(|assignment| {
        let (range, name) = (assignment.value(text), &assignment.words);
        let value = &text[range.clone()];
        let is_header = name.has(&["AUTHORIZATION"]) || assignment.name == "_auth";
        let is_secret = (is_header || name.makes_a_secret_of(value)) && !value.starts_with(['[', '{', '$']);
        is_secret.then_some(range)
    });
    let logins = logins(text).filter(|login| login.has_user() || looks_random(&text[login.password.clone()]));
    let mut found = shapes::find(text);
    found.extend(values.chain(logins.map(|login| login.whole)).map(|range| (range, "")));
    replace(text, found, |_| String::new())
}
