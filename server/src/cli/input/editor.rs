//! The text that a person is composing, with the usual Emacs keys and a history.
//!
//! It takes rustyline's buffer without its loop, which can neither show half a line of a reply above the
//! prompt nor change the prompt when a question comes or goes.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rustyline::line_buffer::{ChangeListener, DeleteListener, Direction, LineBuffer};
use rustyline::{At, Word};
use sidekeep_protocol::limits;
use unicode_segmentation::UnicodeSegmentation;

use crate::show::{Cursor, Line, style};

/// Only this many bytes on each side of the cursor are laid out, however much was pasted.
const NEAR: usize = 4096;
const ROWS: usize = 10;

/// A finished piece of input.
pub struct Typed {
    pub text: String,
    /// When its first character came.
    pub began: Instant,
}

pub struct Editor {
    buffer: LineBuffer,
    began: Instant,
    /// What Ctrl-Y brings back.
    killed: Deleted,
    history: Vec<String>,
    /// The entry on show, and the text that was there before.
    recalled: Option<(usize, String)>,
}

#[derive(Default)]
struct Deleted(String);

impl DeleteListener for Deleted {
    fn delete(&mut self, _: usize, text: &str, _: Direction) {
        text.clone_into(&mut self.0);
    }
}

impl ChangeListener for Deleted {
    fn insert_char(&mut self, _: usize, _: char) {}
    fn insert_str(&mut self, _: usize, _: &str) {}
    fn replace(&mut self, _: usize, _: &str, _: &str) {}
}

impl Editor {
    pub fn new() -> Self {
        let buffer = LineBuffer::with_capacity(limits::PROMPT);
        Self {
            buffer,
            began: Instant::now(),
            killed: Deleted::default(),
            history: Vec::new(),
            recalled: None,
        }
    }

    pub fn text(&self) -> &str {
        self.buffer.as_str()
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// Whether it holds text that was begun before `moment`.
    pub fn began_before(&self, moment: Instant) -> bool {
        !self.is_empty() && self.began <= moment
    }

    pub fn remember(&mut self, text: &str) {
        if self.history.last().is_none_or(|last| last != text) {
            self.history.push(text.to_owned());
        }
    }

    /// Adds prompts that are older than all those that it knows.
    pub fn remember_earlier(&mut self, mut prompts: Vec<String>) {
        prompts.dedup();
        self.recalled.iter_mut().for_each(|(entry, _)| *entry += prompts.len());
        self.history.splice(..0, prompts);
    }

    pub fn take(&mut self) -> Typed {
        let text = self.buffer.as_str().to_owned();
        self.set("");
        self.recalled = None;
        Typed { text, began: self.began }
    }

    /// Gives back text that was not sent. It goes before whatever has been typed since.
    pub fn restore(&mut self, text: &str) {
        let whole = if self.is_empty() { text.to_owned() } else { format!("{text}\n\n{}", self.text()) };
        self.set(&whole);
    }

    pub fn before_cursor(&self) -> &str {
        &self.text()[..self.buffer.pos()]
    }

    /// Replaces the text from `start` to the cursor.
    pub fn replace_before_cursor(&mut self, start: usize, text: &str) {
        if self.buffer.len() + text.len() <= limits::PROMPT {
            let end = self.buffer.pos();
            self.buffer.replace(start..end, text, &mut Deleted::default());
        }
    }

    pub fn clear(&mut self) {
        self.killed = Deleted(self.take().text);
    }

    /// Returns false if the text would make the prompt too long.
    pub fn insert(&mut self, text: &str, at: Instant) -> bool {
        if self.is_empty() {
            self.began = at;
        }
        text.is_empty() || self.buffer.yank(text, 1, &mut Deleted::default()).is_some()
    }

    /// Turns a backslash at the end, just before the cursor, into a line break.
    pub fn continue_line(&mut self) -> bool {
        let continues = self.buffer.is_cursor_at_end() && self.buffer.ends_with('\\');
        if continues {
            let end = self.buffer.len();
            self.buffer.replace(end - 1..end, "\n", &mut Deleted::default());
        }
        continues
    }

    pub fn key(&mut self, key: KeyEvent, at: Instant) {
        use KeyCode::*;
        const NONE: KeyModifiers = KeyModifiers::NONE;
        const CTRL: KeyModifiers = KeyModifiers::CONTROL;
        const ALT: KeyModifiers = KeyModifiers::ALT;
        if self.is_empty() {
            self.began = at;
        }
        let (buffer, killed, unkept) = (&mut self.buffer, &mut self.killed, &mut Deleted::default());
        let _changed = match (key.modifiers - KeyModifiers::SHIFT, key.code) {
            (NONE, Char(c)) => buffer.insert(c, 1, unkept).is_some(),
            (NONE, Left) | (CTRL, Char('b')) => buffer.move_backward(1),
            (NONE, Right) | (CTRL, Char('f')) => buffer.move_forward(1),
            (CTRL | ALT, Left) | (ALT, Char('b')) => buffer.move_to_prev_word(Word::Emacs, 1),
            (CTRL | ALT, Right) | (ALT, Char('f')) => buffer.move_to_next_word(At::AfterEnd, Word::Emacs, 1),
            (_, Home) | (CTRL, Char('a')) => buffer.move_home(),
            (_, End) | (CTRL, Char('e')) => buffer.move_end(),
            (NONE, Backspace) | (CTRL, Char('h')) => buffer.backspace(1, unkept),
            (NONE, Delete) | (CTRL, Char('d')) => buffer.delete(1, unkept).is_some(),
            (CTRL, Char('w')) => buffer.delete_prev_word(Word::Big, 1, killed),
            (ALT, Backspace) => buffer.delete_prev_word(Word::Emacs, 1, killed),
            (ALT, Char('d')) | (CTRL, Delete) => buffer.delete_word(At::AfterEnd, Word::Emacs, 1, killed),
            (CTRL, Char('u')) => buffer.discard_line(killed),
            (CTRL, Char('k')) => buffer.kill_line(killed),
            (CTRL, Char('y')) => buffer.yank(&killed.0, 1, unkept).is_some(),
            (CTRL, Char('t')) => buffer.transpose_chars(unkept),
            (NONE, Up) | (CTRL, Char('p')) => self.line_up() || self.recall_earlier(""),
            (NONE, Down) | (CTRL, Char('n')) => self.line_down() || self.recall_later(),
            (CTRL, Char('r')) => {
                let wanted = self.recalled.as_ref().map_or(buffer.as_str(), |(_, typed)| typed).to_owned();
                self.recall_earlier(&wanted)
            }
            _ => false,
        };
    }

    /// The rows around the cursor, each at most `width` wide, and the cursor's place among them.
    pub fn rows(&self, width: usize) -> (Vec<Line>, Cursor) {
        let (text, position) = (self.buffer.as_str(), self.buffer.pos());
        let start = text.floor_char_boundary(position.saturating_sub(NEAR) / NEAR * NEAR);
        let near = &text[start..text.ceil_char_boundary(position + NEAR)];
        let (mut rows, mut row, mut column, mut cursor) = (Vec::new(), String::new(), 0, Cursor::default());
        for (offset, grapheme) in near.grapheme_indices(true).chain([(near.len(), "")]) {
            let size = if grapheme == "\n" { 0 } else { Line::of(style::PLAIN, grapheme).width() };
            // A word that has no room left begins the next row, unless it is too long for any.
            let word = row.ends_with(' ').then(|| near[offset..].split([' ', '\n']).next()).flatten();
            let word = word.map(|word| Line::of(style::PLAIN, word).width()).filter(|word| *word <= width);
            if column + size.max(word.unwrap_or_default()) > width && column > 0 {
                rows.push(std::mem::take(&mut row));
                column = 0;
            }
            if start + offset <= position {
                cursor = Cursor { row: rows.len(), column };
            }
            if grapheme == "\n" || grapheme.is_empty() {
                rows.push(std::mem::take(&mut row));
                column = 0;
            } else {
                row.push_str(grapheme);
                column += size;
            }
        }
        let first = cursor.row.saturating_sub(ROWS / 2).min(rows.len().saturating_sub(ROWS));
        let shown = rows.iter().skip(first).take(ROWS).map(|row| Line::of(style::PLAIN, row));
        (shown.collect(), Cursor { row: cursor.row - first, ..cursor })
    }

    fn set(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(limits::PROMPT)];
        self.buffer.update(text, text.len(), &mut Deleted::default());
    }

    fn line_start(&self, position: usize) -> usize {
        self.buffer[..position].rfind('\n').map_or(0, |end| end + 1)
    }

    fn line_up(&mut self) -> bool {
        let above = self.line_start(self.buffer.pos()).checked_sub(1);
        above.map(|end| self.move_to_line(self.line_start(end))).is_some()
    }

    fn line_down(&mut self) -> bool {
        let position = self.buffer.pos();
        self.buffer[position..].find('\n').map(|end| self.move_to_line(position + end + 1)).is_some()
    }

    fn move_to_line(&mut self, start: usize) {
        let position = self.buffer.pos();
        let column = self.buffer[self.line_start(position)..position].graphemes(true).count();
        let line = self.buffer[start..].split('\n').next().unwrap_or_default();
        let offset: usize = line.graphemes(true).take(column).map(str::len).sum();
        self.buffer.set_pos(start + offset);
    }

    fn recall_earlier(&mut self, containing: &str) -> bool {
        let before = self.recalled.as_ref().map_or(self.history.len(), |(entry, _)| *entry);
        let Some(entry) = self.history[..before].iter().rposition(|text| text.contains(containing)) else {
            return false;
        };
        let typed = self.recalled.take().map_or_else(|| self.buffer.as_str().to_owned(), |(_, typed)| typed);
        self.recalled = Some((entry, typed));
        self.set(&self.history[entry].clone());
        true
    }

    fn recall_later(&mut self) -> bool {
        let Some((entry, typed)) = self.recalled.take() else { return false };
        match self.history.get(entry + 1).cloned() {
            Some(text) => {
                self.recalled = Some((entry + 1, typed));
                self.set(&text);
            }
            None => self.set(&typed),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn editor(text: &str) -> Editor {
        let mut editor = Editor::new();
        assert!(editor.insert(text, Instant::now()));
        editor
    }

    #[test]
    fn the_cursor_follows_wide_characters_wrapped_rows_and_line_breaks() {
        let mut editor = editor("ab日本語\nxy");
        let (rows, cursor) = editor.rows(5);
        assert_eq!(rows.iter().map(|row| row.render(false)).collect::<Vec<_>>(), ["ab日", "本語", "xy"]);
        assert_eq!(cursor, Cursor { row: 2, column: 2 });
        editor.key(KeyCode::Up.into(), Instant::now());
        editor.key(KeyCode::Right.into(), Instant::now());
        assert_eq!(editor.rows(5).1, Cursor { row: 1, column: 0 });
    }

    #[test]
    fn rows_break_between_words() {
        let (rows, cursor) = editor("one two three").rows(10);
        assert_eq!(rows.iter().map(|row| row.render(false)).collect::<Vec<_>>(), ["one two ", "three"]);
        assert_eq!(cursor, Cursor { row: 1, column: 5 });
    }

    #[test]
    fn a_paste_past_the_limit_is_refused_whole_and_one_within_it_shows_few_rows() {
        let mut editor = editor(&"é\n".repeat(limits::PROMPT / 3));
        assert_eq!(editor.rows(80).0.len(), ROWS);
        assert!(!editor.insert("too much", Instant::now()));
        assert!(editor.take().text.ends_with("é\n"));
    }

    #[test]
    fn going_through_the_history_and_back_keeps_the_draft() {
        let mut editor = editor("draft");
        ["one", "two"].iter().for_each(|text| editor.remember(text));
        let mut press = |code: KeyCode| {
            editor.key(code.into(), Instant::now());
            editor.buffer.as_str().to_owned()
        };
        let seen = [KeyCode::Up, KeyCode::Up, KeyCode::Up, KeyCode::Down, KeyCode::Down].map(&mut press);
        assert_eq!(seen, ["two", "one", "one", "two", "draft"]);
    }
}
