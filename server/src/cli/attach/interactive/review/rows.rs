//! The change on show, and the keys.

use std::time::Instant;

use sidekeep_protocol::methods::{FileStatus, HunkComment};

use super::changes::Change;
use super::{Mode, Review};
use crate::show::{Cursor, Line, changes, safe, style, words};

const MARK_WIDTH: usize = 2;

impl Review {
    /// The hunk gets the rows that the rest leaves of `height`, and scrolls within them.
    pub fn rows(&mut self, width: usize, height: usize, comments: &[HunkComment]) -> (Vec<Line>, Cursor) {
        self.first_drawn.get_or_insert_with(Instant::now);
        let rule = Line::of(style::DIM, "─".repeat(width));
        let mut rows = vec![rule.clone()];
        rows.extend(self.heading(width));
        let (lower, cursor) = self.lower_rows(width, comments);
        self.room = height.saturating_sub(rows.len() + lower.len() + 1).max(1);

        self.laid_out.take_if(|(made_for, _)| *made_for != width);
        let hunk = self.changes.current().and_then(|change| change.hunk);
        let lay_out = || (width, hunk.map(|hunk| changes::hunk_rows(&hunk.diff, width)).unwrap_or_default());
        let (_, diff) = self.laid_out.get_or_insert_with(lay_out);
        self.scrolled = self.scrolled.min(diff.len().saturating_sub(self.room));
        rows.extend(diff.iter().skip(self.scrolled).take(self.room).cloned());
        rows.push(if diff.len() > self.room {
            let (first, last) = (self.scrolled + 1, self.scrolled + self.room);
            let place = format!(" rows {first}-{last} of {} · Space ↑ ↓ scroll ", diff.len());
            let rest = "─".repeat(width.saturating_sub(place.chars().count() + 2));
            Line::of(style::DIM, "──").and(style::WARNING, place).and(style::DIM, rest)
        } else {
            rule
        });
        let cursor = Cursor { row: rows.len() + cursor.row, ..cursor };
        rows.extend(lower);
        (rows, cursor)
    }

    fn heading(&self, width: usize) -> Vec<Line> {
        let Some(Change { file, hunk }) = self.changes.current() else {
            return vec![Line::of(style::BOLD, "Nothing is left to review.")];
        };
        let place = match (file.status, hunk) {
            (FileStatus::Added, _) => Line::of(style::GOOD, " · new file"),
            (FileStatus::Deleted, _) => Line::of(style::BAD, " · deleted"),
            (FileStatus::Modified, Some(hunk)) => Line::of(style::PLAIN, format!(":{}", hunk.line)),
            (FileStatus::Modified, None) => Line::default(),
        };
        let size = hunk.map(|hunk| format!(" · {}", hunk.label)).unwrap_or_default();
        let count = format!("{} of {}", self.changes.number(), self.changes.page.total_hunks);
        let name =
            Line::of(style::ACCENT, count).and(style::DIM, " · ").and(style::BOLD, safe::reveal(&file.path));
        let mut rows = name.then(place).and(style::DIM, size).wrap(width);
        rows.extend(
            file.note.iter().flat_map(|note| Line::of(style::WARNING, words::sentence(note)).wrap(width)),
        );
        rows
    }

    fn lower_rows(&self, width: usize, comments: &[HunkComment]) -> (Vec<Line>, Cursor) {
        let mut rows = Vec::new();
        match &self.mode {
            Mode::Commenting { editor, .. } => {
                let (typed, cursor) = editor.rows(width.saturating_sub(MARK_WIDTH));
                let mark = |row| Line::of(style::ACCENT.bold(), if row == 0 { "› " } else { "  " });
                rows.extend(typed.into_iter().enumerate().map(|(number, row)| mark(number).then(row)));
                rows.push(Line::of(
                    style::DIM,
                    "  Your comment on this change · Enter adds it · Esc cancels",
                ));
                return (rows, Cursor { column: MARK_WIDTH + cursor.column, ..cursor });
            }
            Mode::ConfirmingRejectionOfAll => {
                let question =
                    Line::of(style::WARNING.bold(), format!("Reject {}? ", self.changes.page.summary));
                rows.push(question.then(keys(&[("y", "yes"), ("n", "no")])));
            }
            Mode::Deciding => rows.extend(self.key_rows(width, comments)),
        }
        let cursor = Cursor { row: rows.len() - 1, column: rows.last().map_or(0, Line::width).min(width) };
        (rows, cursor)
    }

    fn key_rows(&self, width: usize, comments: &[HunkComment]) -> Vec<Line> {
        let shown = self.shown();
        let is_here = |comment: &&HunkComment| {
            shown.as_ref().is_some_and(|(path, hunk)| (path, hunk) == (&comment.path, &comment.hunk))
        };
        let comment = |comment: &HunkComment| {
            Line::of(style::ACCENT, "✎ ").then(Line::start_of(style::PLAIN, &comment.text))
        };
        let mut rows: Vec<_> = comments.iter().filter(is_here).map(comment).collect();
        let warning = self.flash.as_ref().or(self.changes.page.cannot_reject.as_ref());
        rows.extend(warning.iter().flat_map(|warning| Line::of(style::WARNING, warning).wrap(width)));
        let send = format!("send {}", words::count(comments.len(), "comment"));
        let mut others = vec![("s", send.as_str()), ("q", "close")];
        others.drain(..usize::from(comments.is_empty()));
        if shown.is_some() {
            let verdicts = [("y", "keep"), ("n", "reject"), ("a", "keep file"), ("d", "reject file")];
            rows.extend(
                keys(&[&verdicts[..], &[("A", "keep all"), ("D", "reject all")]].concat()).wrap(width),
            );
            others.splice(..0, [("j", "next"), ("k", "previous"), ("c", "comment")]);
        }
        rows.extend(keys(&others).wrap(width));
        rows
    }
}

fn keys(keys: &[(&str, &str)]) -> Line {
    keys.iter().fold(Line::default(), |line, (key, meaning)| {
        let joint = if line.is_empty() { "" } else { " · " };
        line.and(style::DIM, joint).and(style::BOLD, key).and(style::DIM, format!(" {meaning}"))
    })
}
