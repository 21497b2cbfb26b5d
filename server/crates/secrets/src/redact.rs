//! Puts marks in the place of secrets, and knows those marks again.

use std::ops::Range;
use std::sync::Arc;

use crate::{Known, encoded, shapes};

const OPENING: &str = "[redacted: ";

/// Hides what is known, and whatever has the shape of a secret. The earlier set gives a value its label.
pub struct Redactor(Vec<Arc<Known>>);

impl Redactor {
    pub fn new(known: impl IntoIterator<Item = Arc<Known>>) -> Self {
        Self(known.into_iter().collect())
    }

    pub fn finds_a_secret_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    pub fn redact(&self, text: &mut String) {
        let found = self.find(text);
        if !found.is_empty() {
            *text = replace(text, found, |label| format!("{OPENING}{label}]"));
        }
    }

    /// The values that are hidden wherever they are.
    pub fn known_values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|known| known.strong_values())
    }

    /// The marks in `text` that this redactor could have made.
    pub fn marks_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        text.match_indices(OPENING).filter_map(move |(at, _)| {
            let (label, _) = text[at + OPENING.len()..].split_once(']')?;
            let is_ours =
                shapes::LABELS.contains(&label) || self.0.iter().any(|known| known.has_label(label));
            is_ours.then(|| &text[at..=at + OPENING.len() + label.len()])
        })
    }

    fn find(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let mut found = self.find_plain(text);
        for (run, plain) in encoded::texts_in(text) {
            found.extend(self.find_plain(&plain).first().map(|(_, label)| (run, *label)));
        }
        found
    }

    fn find_plain(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let mut found: Vec<_> = self.0.iter().flat_map(|known| known.find(text)).collect();
        for (range, label) in shapes::find(text) {
            found.push((range, label));
        }
        found
    }
}

/// Ranges that overlap are replaced as one, under the label of the first.
pub(crate) fn replace(text: &str, mut found: Vec<(Range<usize>, &str)>, mark: fn(&str) -> String) -> String {
    found.sort_by_key(|(range, _)| range.start);
    let (mut replaced, mut end) = (String::new(), 0);
    for (range, label) in found {
        if range.start >= end {
            replaced += &text[end..range.start];
            replaced += &mark(label);
        }
        end = end.max(range.end);
    }
    replaced + &text[end..]
}
