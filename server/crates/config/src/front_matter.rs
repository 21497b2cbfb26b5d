//! The YAML at the top of a Markdown file, as far as it is names with texts or lists of texts.

use std::collections::BTreeMap;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

#[derive(Debug, Default)]
pub struct FrontMatter(BTreeMap<String, Field>);

#[derive(Debug)]
enum Field {
    Text(String),
    List(Vec<String>),
    /// A table, or nothing at all.
    Other,
}

impl FrontMatter {
    /// Gives the front matter, which is empty if there is none, and the trimmed text after it.
    pub fn split(text: &str) -> (Self, &str) {
        let text = text.trim_start();
        let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
            let start = std::mem::replace(end, *end + line.len());
            Some((start..*end, line.trim_end() == "---"))
        });
        match (lines.next(), lines.find(|(_, is_fence)| *is_fence)) {
            (Some((opening, true)), Some((closing, _))) => {
                (Self::parse(&text[opening.end..closing.start]), text[closing.end..].trim())
            }
            _ => (Self::default(), text.trim_end()),
        }
    }

    /// Other agents take what YAML refuses, such as a colon in a description or a glob with no quotes. So where the
    /// whole is refused, each field is tried by itself, and failing that is taken as it was written.
    fn parse(yaml: &str) -> Self {
        let apart = || {
            let one = |text: &str| fields(text).unwrap_or_else(|| as_written(text).into_iter().collect());
            texts_of_fields(yaml).into_iter().flat_map(one).collect()
        };
        let fields: Vec<_> = fields(yaml).unwrap_or_else(apart);
        // The first of two fields with one name counts, since the second may be a line of a description.
        Self(fields.into_iter().rev().collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Gives a field's text on one line, or `None` if it is missing or empty.
    pub fn text(&self, name: &str) -> Option<String> {
        let text = match self.0.get(name)? {
            Field::Text(text) => one_line(text),
            Field::List(items) => one_line(&items.join(", ")),
            Field::Other => return None,
        };
        Some(text).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        match self.text(name)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// Reads a YAML list, or a text whose items are parted by the commas outside brackets. Gives `None` if the
    /// field is missing.
    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        let items: Vec<&str> = match self.0.get(name)? {
            Field::List(items) => items.iter().map(String::as_str).collect(),
            Field::Text(text) => {
                let mut depth = 0_usize;
                let is_parting = |letter: char| {
                    match letter {
                        '{' | '(' => depth += 1,
                        '}' | ')' => depth = depth.saturating_sub(1),
                        _ => {}
                    }
                    letter == ',' && depth == 0
                };
                let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
                bare.split(is_parting).collect()
            }
            Field::Other => return None,
        };
        Some(items.into_iter().map(unquoted).filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }

    /// Gives the field `description`, or else the first line of the `body`.
    pub fn description(&self, body: &str) -> String {
        let first_line = || one_line(body.lines().next().unwrap_or_default().trim_matches([' ', '\t', '#']));
        self.text("description").unwrap_or_else(first_line)
    }

    /// Gives a sentence that names the fields among `names` that the file has.
    pub fn unused(&self, names: &[&str]) -> Option<String> {
        let present: Vec<_> = names.iter().copied().filter(|name| self.has(name)).collect();
        (!present.is_empty()).then(|| format!("it is used without its {}", present.join(", ")))
    }
}

/// Gives `None` unless the text is a valid table. This follows the parser's events, so aliases cannot multiply and
/// depth costs no stack.
fn fields(yaml: &str) -> Option<Vec<(String, Field)>> {
    let mut parser = Parser::new_from_str(yaml);
    let (mut fields, mut name, mut depth) = (Vec::new(), None, 0_usize);
    loop {
        match (parser.next_token().ok()?.0, depth) {
            (Event::StreamEnd, _) => return Some(fields),
            (Event::MappingStart(..), 0) => depth = 1,
            (Event::Scalar(..) | Event::SequenceStart(..), 0) => return None,
            (Event::Scalar(text, style, ..), 1) => match name.take() {
                None => name = Some(text),
                Some(name) if style == TScalarStyle::Plain && ["", "~", "null"].contains(&text.as_str()) => {
                    fields.push((name, Field::Other));
                }
                Some(name) => fields.push((name, Field::Text(text))),
            },
            (Event::Alias(_), 1) => fields.push((name.take()?, Field::Other)),
            (Event::SequenceStart(..), 1) => {
                fields.push((name.take()?, Field::List(Vec::new())));
                depth += 1;
            }
            (Event::MappingStart(..), 1) => {
                fields.push((name.take()?, Field::Other));
                depth += 1;
            }
            (Event::Scalar(text, ..), 2) => {
                if let Some((_, Field::List(items))) = fields.last_mut() {
                    items.push(text);
                }
            }
            (Event::MappingStart(..) | Event::SequenceStart(..), _) => depth += 1,
            (Event::MappingEnd | Event::SequenceEnd, _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
}

/// Cuts before each line that begins with a name and a colon.
fn texts_of_fields(yaml: &str) -> Vec<&str> {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
    };
    let (mut texts, mut start, mut end) = (Vec::new(), 0, 0);
    for line in yaml.split_inclusive('\n') {
        if line.split_once(':').is_some_and(|(name, _)| is_name(name)) {
            texts.push(&yaml[start..end]);
            start = end;
        }
        end += line.len();
    }
    texts.push(&yaml[start..]);
    texts
}

fn as_written(text: &str) -> Option<(String, Field)> {
    let (name, value) = text.split_once(':')?;
    let lines = value.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let items: Option<Vec<_>> = lines.map(|line| line.strip_prefix("- ").map(str::to_owned)).collect();
    Some((name.to_owned(), items.map_or_else(|| Field::Text(unquoted(value).to_owned()), Field::List)))
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside =
        |quote: char| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
