//! Gradle's files: the words of its scripts, and its properties, which spread a proxy over several lines.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// A piece of a script in Groovy or Kotlin. Comments and all other signs are left out.
#[derive(PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Open,
    Close,
    EndOfLine,
}

impl Token<'_> {
    pub fn ends_a_statement(&self) -> bool {
        matches!(self, Self::Open | Self::Close | Self::EndOfLine)
    }
}

pub fn tokens(mut script: &str) -> Vec<Token<'_>> {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = script.chars().next() {
        let rest = &script[first.len_utf8()..];
        let (token, after) = match first {
            '/' if rest.starts_with('/') => (None, rest.find('\n').map_or("", |end| &rest[end..])),
            '/' if rest.starts_with('*') => (None, rest.split_once("*/").map_or("", |(_, after)| after)),
            '"' | '\'' => {
                let (text, after) = rest.split_once([first, '\n']).unwrap_or((rest, ""));
                (Some(Token::Text(text)), after)
            }
            '{' => (Some(Token::Open), rest),
            '}' => (Some(Token::Close), rest),
            '\n' | ';' => (Some(Token::EndOfLine), rest),
            _ if is_in_a_word(first) => {
                let (word, after) =
                    script.split_at(script.find(|c| !is_in_a_word(c)).unwrap_or(script.len()));
                (Some(Token::Word(word)), after)
            }
            _ => (None, rest),
        };
        tokens.extend(token);
        script = after;
    }
    tokens
}

/// The address of the proxy, with its login.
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
pub fn property(text: &str, key: &str) -> Option<String> {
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
