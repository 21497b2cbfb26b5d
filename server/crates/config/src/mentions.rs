//! The files that Markdown names as `@path`, outside its code.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};

use crate::reading::Reading;

/// At most this many mentions are looked for in one text.
const MENTIONS: usize = 200;
/// These may stand before the `@`, besides white space. After anything else, it is part of an address.
const OPENERS: [char; 6] = ['(', '[', '*', '"', '\'', '>'];
/// These may follow the path, in a sentence.
const CLOSERS: [char; 11] = ['.', ',', ';', ':', '!', '?', ')', ']', '*', '"', '\''];

/// Gives each mention as it was written, with any punctuation that follows it.
pub fn mentions(text: &str) -> Vec<String> {
    let may_open = |before: char| before.is_whitespace() || OPENERS.contains(&before);
    let mut starts = text
        .match_indices('@')
        .map(|(at, _)| at)
        .filter(|at| text[..*at].chars().next_back().is_none_or(may_open))
        .peekable();
    if starts.peek().is_none() {
        return Vec::new();
    }
    let code = code_in(text);
    let is_in_code = |at: &usize| {
        code.get(code.partition_point(|range| range.end <= *at)).is_some_and(|range| range.contains(at))
    };
    let words = starts.filter(|at| !is_in_code(at)).take(MENTIONS).map(|at| word(&text[at + 1..]));
    words.filter(|word| !word.is_empty()).collect()
}

/// Finds the code spans, code blocks and HTML comments, in order.
fn code_in(text: &str) -> Vec<Range<usize>> {
    let is_code = |(event, range): &(Event, Range<usize>)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
            text[range.clone()].trim_start().starts_with("<!--")
        }
        _ => false,
    };
    Parser::new(text).into_offset_iter().filter(is_code).map(|(_, range)| range).collect()
}

/// A backslash keeps a space in the word.
fn word(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(sidekeep_protocol::limits::ATTACHMENT_NAME)];
    let is_end = |(at, letter): &(usize, char)| {
        letter.is_whitespace() && !(*letter == ' ' && text[..*at].ends_with('\\'))
    };
    let end = text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at);
    text[..end].replace("\\ ", " ")
}

/// The mention without what follows it in its sentence, and without the name of a heading.
pub(crate) fn bare(mention: &str) -> &str {
    mention.split('#').next().unwrap_or(mention).trim_end_matches(CLOSERS)
}

/// The file that a mention names, starting from one of these folders.
pub(crate) fn locate(reading: &mut Reading, mention: &str, folders: &[&Path]) -> Option<PathBuf> {
    let home = reading.home;
    let paths_for = |name: &str| match name.strip_prefix("~/") {
        Some(rest) => home.map(|home| home.join(rest)).into_iter().collect(),
        None => folders.iter().map(|folder| folder.join(name)).collect::<Vec<_>>(),
    };
    let mut paths = [mention, bare(mention)].into_iter().filter(|name| !name.is_empty()).flat_map(paths_for);
    paths.find(|path| reading.watch(path).is_some_and(|stamp| !stamp.is_folder))
}
