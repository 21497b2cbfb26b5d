//! Keeps the first few of very many, so that an answer does not depend on the order of finding.

use std::collections::BTreeMap;

use crate::limits;

/// The lines with the smallest keys.
pub struct First<K> {
    lines: BTreeMap<K, String>,
    capacity: usize,
    offered: usize,
}

impl<K: Ord> First<K> {
    pub fn new(capacity: usize) -> Self {
        Self { lines: BTreeMap::new(), capacity, offered: 0 }
    }

    pub fn offer(&mut self, key: K, line: impl FnOnce() -> String) {
        self.offered += 1;
        if self.cutoff().is_none_or(|cutoff| key < *cutoff) {
            self.lines.insert(key, line());
            if self.lines.len() > self.capacity {
                self.lines.pop_last();
            }
        }
    }

    /// Gives the key past which no line can get in, once some line has had to go.
    pub fn cutoff(&self) -> Option<&K> {
        let (last, _) = self.lines.last_key_value()?;
        (self.offered > self.capacity).then_some(last)
    }

    /// Gives the lines that fit in an answer, and how many were left out.
    pub fn into_text(self) -> (String, usize) {
        let (mut text, mut left_out) = (String::new(), self.offered);
        for line in self.lines.into_values() {
            if text.len() + line.len() >= limits::ANSWER {
                break;
            }
            text.extend([&line, "\n"]);
            left_out -= 1;
        }
        (text, left_out)
    }
}
