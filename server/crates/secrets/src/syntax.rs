//! The places where text gives a value a meaning: assignments and URLs, in whatever language.

use std::ops::Range;

use crate::judge::Name;

/// No value is followed further than this, so that the work on any text is in proportion to its length.
const LONGEST_VALUE: usize = 4096;
const LONGEST_NAME: usize = 100;

/// `NAME=value`, `"name": "value"`, `name => 'value'`, `<name>value` and the like.
pub struct Assignment<'a> {
    pub name: &'a str,
    pub words: Name,
    /// Where the value begins, after any quote.
    pub start: usize,
    closer: Option<char>,
}

impl Assignment<'_> {
    /// The value as a file of settings means it: up to its closing quote, or else a comment or the line's end.
    pub fn value(&self, text: &str) -> Range<usize> {
        let line = within_reach(text, self.start).split(['\n', '\r']).next().unwrap_or_default();
        let value = match self.closer {
            Some(closer) => line.split(closer).next(),
            None => line.split(" #").next().map(str::trim_end),
        };
        self.start..self.start + value.unwrap_or_default().len()
    }
}

/// The assignments whose names mention a secret.
pub fn assignments(text: &str) -> impl Iterator<Item = Assignment<'_>> {
    text.match_indices(['=', ':', '>']).filter_map(move |(at, sign)| {
        let before = text[..at].trim_end_matches([' ', '\t']).trim_end_matches(['"', '\'', '\\']);
        let length = before.bytes().rev().take(LONGEST_NAME).take_while(|byte| is_in_name(*byte)).count();
        let (before, name) = before.split_at(before.len() - length);
        let is_tag = sign == ">";
        if name.len() < 3 || (is_tag && !before.ends_with('<')) {
            return None;
        }
        let words = Some(Name::new(name)).filter(Name::mentions_a_secret)?;
        let rest = &text[at + 1..];
        let rest = rest.strip_prefix('>').unwrap_or(rest).trim_start_matches([' ', '\t']);
        let rest = rest.strip_prefix('\\').filter(|rest| rest.starts_with('"')).unwrap_or(rest);
        let quote = rest.chars().next().filter(|first| ['"', '\''].contains(first));
        let rest = &rest[usize::from(quote.is_some())..];
        let rest = ["Bearer ", "Basic "].iter().find_map(|scheme| rest.strip_prefix(scheme)).unwrap_or(rest);
        let closer = quote.or(is_tag.then_some('<'));
        Some(Assignment { name, words, start: text.len() - rest.len(), closer })
    })
}

/// The lines that hold only a name and a value with a space between, as Yarn 1 writes its settings.
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut next = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let start = next;
        next += line.len();
        let [name, value] = line.split_whitespace().take(3).collect::<Vec<_>>()[..] else { return None };
        let end = start + line.trim_end().trim_end_matches('"').len();
        let value = value.trim_matches('"');
        let is_a_pair = !name.contains(['=', '<', '>', '[']) && !value.contains(['<', '>']);
        (is_a_pair && !value.starts_with(['=', '\'', '|', '&']))
            .then(|| (name.trim_matches(['"', ':']), end - value.len()..end))
    })
}

/// The `user:password@` of a URL.
pub struct Login {
    pub whole: Range<usize>,
    /// The user stands in for a missing password, as it does when it is a token.
    pub password: Range<usize>,
}

impl Login {
    pub fn has_user(&self) -> bool {
        self.password.start > self.whole.start
    }
}

pub fn logins(text: &str) -> impl Iterator<Item = Login> {
    text.match_indices("://").filter_map(move |(at, sign)| {
        let start = at + sign.len();
        let ends = |character: char| character.is_whitespace() || "/\"'`<>".contains(character);
        let (login, _) = within_reach(text, start).split(ends).next()?.rsplit_once('@')?;
        let (password, end) = (login.find(':').map_or(0, |colon| colon + 1), start + login.len());
        Some(Login { whole: start..end + 1, password: start + password..end })
    })
}

/// The longest runs of bytes that `belongs` accepts. It must accept only ASCII.
pub fn runs(text: &str, belongs: fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| belongs(*byte))?;
        end = start + bytes[start..].iter().take_while(|byte| belongs(**byte)).count();
        Some(start..end)
    })
}

/// The run of a token's characters that begins at `start`, with the padding of base64.
pub fn word_at(text: &str, start: usize) -> Range<usize> {
    let rest = within_reach(text, start);
    let length = rest.bytes().take_while(|byte| is_in_word(*byte)).count();
    start..start + length + rest[length..].bytes().take(2).take_while(|byte| *byte == b'=').count()
}

pub fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

pub fn is_in_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub fn is_in_word(byte: u8) -> bool {
    is_in_name(byte) || matches!(byte, b'+' | b'/')
}

fn within_reach(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + LONGEST_VALUE)]
}
