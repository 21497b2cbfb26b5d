//! The language of a person's own words, as far as it can be told without a model.

use std::collections::BTreeSet;

use crate::Exchange;

/// People type these whatever their language.
const NEUTRAL: [&str; 14] =
    ["ok", "okay", "k", "yes", "y", "no", "n", "go", "lgtm", "thanks", "thx", "continue", "commit", "push"];
/// Fewer words than this in Latin letters say little: "commit it" is typed in many languages.
const TELLING_WORDS: usize = 3;
const LOG_LEVELS: [&str; 8] = ["error", "warning", "warn", "info", "debug", "trace", "fatal", "panic"];
const QUOTES: [(char, char); 6] = [('`', '`'), ('"', '"'), ('“', '”'), ('„', '“'), ('«', '»'), ('「', '」')];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Language {
    sample: String,
    scripts: BTreeSet<Script>,
}

/// Latin and Greek are not here: names and symbols bring them into every language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Script {
    Cyrillic,
    /// This includes kana, since a short Japanese message may have either alone.
    Han,
    Hangul,
    Hebrew,
    Arabic,
    Devanagari,
    Thai,
}

impl Script {
    fn of(letter: char) -> Option<Self> {
        Some(match letter {
            '\u{400}'..='\u{52f}' => Self::Cyrillic,
            '\u{5d0}'..='\u{5ea}' => Self::Hebrew,
            '\u{620}'..='\u{6d3}' => Self::Arabic,
            '\u{900}'..='\u{97f}' => Self::Devanagari,
            '\u{e01}'..='\u{e3a}' => Self::Thai,
            '\u{3041}'..='\u{30fa}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}' => Self::Han,
            '\u{1100}'..='\u{11ff}' | '\u{3131}'..='\u{318e}' | '\u{ac00}'..='\u{d7a3}' => Self::Hangul,
            _ => return None,
        })
    }
}

impl Language {
    /// Returns `None` if the person has said nothing that shows a language.
    pub fn of(exchanges: &[Exchange]) -> Option<Self> {
        let messages = exchanges.iter().flat_map(|exchange| &exchange.said).map(|said| {
            let comments = said.attachments.iter().filter_map(|attachment| attachment.comment.as_ref());
            [&said.text].into_iter().chain(comments).map(|text| own_words(text)).collect::<Vec<_>>().join(" ")
        });
        let messages: Vec<_> = messages.collect();
        let is_telling =
            |words: &&String| scripts(words).next().is_some() || marked_words(words).count() >= TELLING_WORDS;
        let says_anything = |words: &&String| marked_words(words).next().is_some();
        let sample = messages.iter().rfind(is_telling).or_else(|| messages.iter().rfind(says_anything))?;
        let scripts = messages.iter().flat_map(|words| scripts(words)).collect();
        Some(Self { sample: sample.trim().to_owned(), scripts })
    }

    pub fn sample(&self, characters: usize) -> &str {
        let end = self.sample.char_indices().nth(characters).map_or(self.sample.len(), |(end, _)| end);
        &self.sample[..end]
    }

    /// A text may quote a name or a string in any script.
    pub fn admits(&self, text: &str) -> bool {
        let prose = prose(text);
        let judged = if prose.contains(char::is_alphabetic) { &prose } else { text };
        scripts(judged).all(|script| self.scripts.contains(&script))
    }
}

fn scripts(text: &str) -> impl Iterator<Item = Script> {
    text.chars().filter_map(Script::of)
}

fn marked_words(text: &str) -> impl Iterator<Item = &str> {
    let is_neutral =
        |word: &str| word.is_empty() || NEUTRAL.iter().any(|known| word.eq_ignore_ascii_case(known));
    text.split(|c: char| !c.is_alphabetic()).filter(move |word| !is_neutral(word))
}

/// A message without what was pasted into it.
fn own_words(message: &str) -> String {
    let mut fence: Option<&str> = None;
    let own_lines = message.lines().filter(|line| {
        let start = line.trim_start();
        let marks = &start[..start.len() - start.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(open) if marks.starts_with(open) => fence = None,
            Some(_) => {}
            None if marks.len() >= 3 && !start[marks.len()..].contains('`') => fence = Some(marks),
            None => return !is_pasted(line),
        }
        false
    });
    own_lines.map(prose).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether the line is a quotation, indented code, a command or a line of a log.
fn is_pasted(line: &str) -> bool {
    // People tag their own lines too, as in "[bug] it crashes".
    if let Some(bracketed) = line.strip_prefix('[') {
        let Some((tag, rest)) = bracketed.split_once(']') else { return true };
        let is_label = tag.starts_with(|c: char| c.is_alphabetic() || c == ' ') && !is_level(first_word(tag));
        return !is_label || rest.trim().is_empty() || rest.trim_start().starts_with('[') || is_logged(rest);
    }
    ["    ", "\t", ">", "$ ", "Traceback ("].iter().any(|mark| line.starts_with(mark)) || is_logged(line)
}

fn is_logged(line: &str) -> bool {
    let first = first_word(line);
    let name = first.split([':', '[']).next().unwrap_or_default();
    let is_time = first.starts_with(|c: char| c.is_ascii_digit()) && first.matches([':', '-']).count() >= 2;
    is_time || is_level(name) && (name != first || !name.contains(char::is_lowercase))
}

fn is_level(name: &str) -> bool {
    LOG_LEVELS.iter().any(|level| name.eq_ignore_ascii_case(level))
        || name.ends_with("Error")
        || name.ends_with("Exception")
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default()
}

/// A line without its quotations, paths and addresses.
fn prose(line: &str) -> String {
    let (mut unquoted, mut open) = (String::new(), None);
    for c in line.chars() {
        match open {
            Some((start, closing)) if c == closing => {
                unquoted.truncate(start);
                unquoted.push(' ');
                open = None;
                continue;
            }
            Some(_) => {}
            None => open = QUOTES.iter().find(|pair| pair.0 == c).map(|pair| (unquoted.len(), pair.1)),
        }
        unquoted.push(c);
    }
    // Chinese and Japanese put no space around a path, so a word that begins in them is kept.
    let is_path =
        |word: &&str| word.contains('/') && word.starts_with(|c: char| c.is_ascii()) && !is_sentence(word);
    unquoted.split_whitespace().filter(|word| !is_path(word)).collect::<Vec<_>>().join(" ")
}

/// Whether words run on after a file's name, as they do in a script without spaces.
fn is_sentence(word: &str) -> bool {
    word.rsplit(['.', '/'])
        .next()
        .is_some_and(|end| end.starts_with(|c: char| c.is_ascii()) && !end.is_ascii())
        || word.ends_with(['。', '？', '！'])
}
