//! Secrets that show what they are, wherever they came from.

use std::ops::Range;

use crate::judge::{changes, is_reference, is_strong, looks_random};
use crate::syntax::{assignments, is_in_base64, is_in_name, logins, runs, word_at};

pub const PRIVATE_KEY: &str = "PRIVATE KEY";
pub const LABELS: [&str; 4] = [A_TOKEN, A_KEY, A_PASSWORD, A_SECRET];

const A_TOKEN: &str = "a token";
const A_KEY: &str = "a private key";
const A_PASSWORD: &str = "a password";
pub const A_SECRET: &str = "a secret";

/// How the issuers of tokens mark them.
const PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- sk- sk_live_ sk_test_ rk_live_ whsec_ \
    xoxb- xoxp- xoxa- xoxs- xapp- npm_ pypi- hf_ gsk_ xai- AIza GOCSPX- dop_v1_ dckr_pat_ shpat_ AGE-SECRET-KEY-";
const AWS_PREFIXES: [&str; 2] = ["AKIA", "ASIA"];
const SHORTEST_TOKEN: usize = 20;

/// This much may lie between two lines of a private key: a file's name and a line number, or a header.
const KEY_GAP: usize = 160;
/// Keys are written in lines of 64 or 70 characters.
const KEY_LINE: usize = 64;

/// Each secret, with the label for its mark.
pub fn find(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let keys = private_keys(text).into_iter().map(|range| (range, A_KEY));
    let tokens = runs(text, is_in_name).filter_map(|run| token_at(text, run)).map(|range| (range, A_TOKEN));
    let passwords = logins(text).filter_map(|login| {
        let password = &text[login.password.clone()];
        let is_template = is_reference(password) || password.contains(['{', '[']) || password.contains("%(");
        let is_secret = if login.has_user() { is_strong(password) } else { looks_random(password) };
        (is_secret && !is_template).then_some((login.password, A_PASSWORD))
    });
    let assigned = assignments(text).filter_map(|assignment| {
        let (word, name) = (word_at(text, assignment.start), &assignment.words);
        let value = &text[word.clone()];
        let is_named = name.plainly_mentions_a_secret() || name.has(&["AUTHORIZATION"]);
        // In code, what is assigned is most often a name in camel case.
        let has_digits = value.bytes().filter(u8::is_ascii_digit).count() >= 3;
        let is_secret = is_named && has_digits && looks_random(value) && name.makes_a_secret_of(value);
        is_secret.then_some((word, A_SECRET))
    });
    keys.chain(tokens).chain(passwords).chain(assigned).collect()
}

pub fn is_token(value: &str) -> bool {
    let first = runs(value, is_in_name).next();
    first.and_then(|run| token_at(value, run)) == Some(0..value.len())
}

fn token_at(text: &str, run: Range<usize>) -> Option<Range<usize>> {
    // A removed line of a diff begins with a dash.
    let word = text[run.clone()].trim_start_matches('-');
    let start = run.end - word.len();
    if word.len() < SHORTEST_TOKEN {
        return None;
    }
    if word.starts_with("eyJ") {
        return web_token_end(text, run.end).map(|end| start..end);
    }
    let is_of_aws = word.len() == SHORTEST_TOKEN
        && AWS_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    let rest = PREFIXES.split(' ').find_map(|prefix| word.strip_prefix(prefix));
    (is_of_aws || rest.is_some_and(|rest| changes(rest.as_bytes()) >= 5)).then_some(start..run.end)
}

/// A JSON web token has two more parts after its header.
fn web_token_end(text: &str, header_end: usize) -> Option<usize> {
    let part = |at: usize| {
        let length = text[at..].strip_prefix('.')?.bytes().take_while(|byte| is_in_name(*byte)).count();
        (length > 0).then_some(at + 1 + length)
    };
    part(header_end).and_then(part)
}

/// The lines of base64 that follow a key's first line or lead up to its last, since a cut may have taken either.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let is_armour = |(at, _): &(usize, &str)| {
        text[at + PRIVATE_KEY.len()..].trim_start_matches(" BLOCK").starts_with("-----")
    };
    let armours: Vec<_> = text.match_indices(PRIVATE_KEY).filter(is_armour).map(|(at, _)| at).collect();
    if armours.is_empty() {
        return Vec::new();
    }
    let words: Vec<_> = runs(text, is_in_base64).collect();
    let is_line = |run: &&Range<usize>| run.len() >= KEY_LINE || looks_random(&text[run.start..run.end]);
    let lines: Vec<_> = words.iter().filter(is_line).cloned().collect();
    let mut found = Vec::new();
    for at in armours {
        let (before, after) = lines.split_at(lines.partition_point(|line| line.start < at));
        let opening = text[..at].rfind("-----").map_or(0, |dashes| dashes + "-----".len());
        let mut edge = at;
        if text[opening..].starts_with("BEGIN") {
            let is_next =
                |line: &&Range<usize>| line.start - std::mem::replace(&mut edge, line.end) <= KEY_GAP;
            let end = text[at..].find("-----END").map_or(text.len(), |end| at + end);
            found.extend(after.iter().take_while(|line| line.start < end).take_while(is_next).cloned());
        } else if text[opening..].starts_with("END") {
            let is_next =
                |line: &&Range<usize>| std::mem::replace(&mut edge, line.start).abs_diff(line.end) <= KEY_GAP;
            let begin = text[..at].rfind("-----BEGIN").unwrap_or(0);
            let within = before.iter().rev().take_while(|line| line.start >= begin);
            let body: Vec<_> = within.take_while(is_next).cloned().collect();
            // The last line can be too short to tell by its look.
            let last = words[..words.partition_point(|word| word.start < opening)].last();
            let is_of_the_key = |word: &&Range<usize>| {
                !body.is_empty() && word.len() >= 4 && opening.abs_diff(word.end) <= "\r\n------".len()
            };
            found.extend(last.filter(is_of_the_key).cloned());
            found.extend(body);
        }
    }
    found
}
