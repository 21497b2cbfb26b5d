//! Collects the lines that a search shows of one file.

use std::io;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use sidekeep_files::text;

use crate::limits;

pub struct Line {
    pub number: u64,
    /// A line that is no match is shown as context.
    pub is_match: bool,
    pub text: String,
}

pub struct Hits<'a> {
    pub matcher: &'a RegexMatcher,
    /// The search of the file ends once it has this many lines.
    pub enough: usize,
    pub lines: Vec<Line>,
}

impl Hits<'_> {
    /// Says whether more lines are wanted.
    fn add(&mut self, number: Option<u64>, is_match: bool, line: &[u8]) -> bool {
        let text = self.excerpt(text::without_line_end(line));
        self.lines.push(Line { number: number.unwrap_or(0), is_match, text });
        self.lines.len() < self.enough
    }

    /// Cuts a long line down to the part around its first match.
    fn excerpt(&self, line: &[u8]) -> String {
        let first = || self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let from =
            if line.len() > limits::MATCH_LINE { first().saturating_sub(limits::MATCH_LINE / 4) } else { 0 };
        let within_character = line[from..].iter().take(from.min(3)).take_while(|byte| **byte & 0xc0 == 0x80);
        let (text, whole) = text::clip(&line[from + within_character.count()..], limits::MATCH_LINE);
        format!("{}{text}{}", if from > 0 { "[…]" } else { "" }, if whole { "" } else { "[…]" })
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch) -> io::Result<bool> {
        Ok(self.add(hit.line_number(), true, hit.bytes()))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        Ok(self.add(line.line_number(), false, line.bytes()))
    }

    /// How many matches come before the searcher sees a NUL depends on its buffer, so none are kept.
    fn binary_data(&mut self, searcher: &Searcher, _: u64) -> io::Result<bool> {
        if searcher.binary_detection().quit_byte().is_some() {
            self.lines.clear();
        }
        Ok(true)
    }
}
