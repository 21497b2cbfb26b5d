//! The rows at the bottom of the screen: what is going on, the input, and what the keys do.

use super::Terminal;
use crate::cli::input::answer;
use crate::show::{Cursor, Line, style, words};

const MARK_WIDTH: usize = 2;
const FEWEST_REVIEW_ROWS: usize = 14;
const NARROWEST_NAME: usize = 24;
const WAY_OUT: &str = "/help · Ctrl-D detaches";

impl Terminal<'_, '_> {
    pub(super) fn draw(&mut self) {
        let (width, height) = self.chat.transcript.screen.size();
        let mut rows = self.news_rows(width);
        let (lower, cursor) = match (&mut self.review, &self.picker) {
            (Some(review), _) => {
                let room = height.saturating_sub(rows.len()).max(FEWEST_REVIEW_ROWS).min(height);
                review.rows(width, room, &self.draft.comments)
            }
            (None, Some(picker)) => picker.rows(width, height),
            (None, None) => self.input_rows(width),
        };
        let cursor = Cursor { row: rows.len() + cursor.row, ..cursor };
        rows.extend(lower);
        self.chat.transcript.screen.draw(&rows, Some(cursor));
    }

    fn news_rows(&self, width: usize) -> Vec<Line> {
        let transcript = &self.chat.transcript;
        let mut rows = self.shell.as_ref().map(|shell| shell.rows()).unwrap_or_default();
        rows.extend(transcript.rows());
        rows.extend(self.chat.recap_rows(width));
        let running = self.chat.commands.iter().map(|command| format!("Running {}…", command.line.trim()));
        rows.extend(running.map(|row| Line::start_of(style::DIM.italic(), &row).clip(width)));
        rows.extend(self.chat.inbox_row(width).filter(|_| self.review.is_none()));
        match transcript.open_question() {
            Some(_) if self.picker.is_some() || self.review.is_some() => {
                rows.push(Line::of(
                    style::WARNING,
                    "The agent waits for your answer. Esc closes this, to give it.",
                ));
            }
            Some(shown) => rows.extend(answer::choices(&shown.question).wrap(width)),
            None => {}
        }
        rows
    }

    fn input_rows(&self, width: usize) -> (Vec<Line>, Cursor) {
        let rule = Line::of(style::DIM, "─".repeat(width));
        let room = width.saturating_sub(MARK_WIDTH);
        let (typed, cursor) = self.editor.rows(room);
        let typed =
            self.suggestion().map_or(typed, |text| Line::of(style::DIM, text.replace('\n', " ")).wrap(room));
        let is_special = self.chat.transcript.open_question().is_some() || self.shell_command().is_some();
        let colour = if is_special { style::WARNING } else { style::ACCENT };
        let mark = |row| Line::of(colour.bold(), if row == 0 { "› " } else { "  " });
        let mut rows = vec![self.name_rule(width)];
        rows.extend(typed.into_iter().enumerate().map(|(number, row)| mark(number).then(row)));
        rows.push(rule);
        match &self.menu {
            Some(menu) => rows.extend(menu.rows(width)),
            None => rows.push(self.footer(width)),
        }
        (rows, Cursor { row: cursor.row + 1, column: MARK_WIDTH + cursor.column })
    }

    /// Says where a prompt will go: to which project, and to which session. At its end is the work that can wait.
    fn name_rule(&self, width: usize) -> Line {
        let comments = self.draft.comments.len();
        let unsent = (comments > 0).then(|| format!("{} unsent", words::count(comments, "comment")));
        let work = words::joined([Some(self.chat.pending_work()), unsent]);
        let end = match work.is_empty() || work.len() + NARROWEST_NAME > width {
            true => Line::default(),
            false => Line::of(style::ACCENT, format!(" {work} ")).and(style::DIM, "──"),
        };
        let name = Line::of(style::DIM, "── ").then(Line::start_of(style::DIM, &self.chat.place()));
        let name = name.clip(width.saturating_sub(end.width() + 3));
        let rest = "─".repeat(width.saturating_sub(name.width() + end.width() + 1));
        name.and(style::DIM, format!(" {rest}")).then(end)
    }

    fn footer(&self, width: usize) -> Line {
        let hint = match (&self.flash, self.chat.transcript.open_question()) {
            (Some(flash), _) => return Line::of(style::WARNING, format!("  {flash}")),
            _ if self.shell_command().is_some() => "Enter runs this in your own shell, outside the sandbox",
            (_, Some(question)) if self.editor.began_before(question.shown) => {
                "This text goes to the agent. To answer, send it first or clear it (Ctrl-U)."
            }
            (_, Some(_)) => "Type your answer, then Enter.",
            _ if self.chat.transcript.is_working() && !self.editor.is_empty() => {
                "Enter steers this turn · Tab queues for the next"
            }
            _ if self.suggestion().is_some() => "Tab takes the suggestion · Esc dismisses it",
            _ => return self.status(width),
        };
        Line::of(style::DIM, format!("  {hint}"))
    }

    /// Where the row is short, what bears on the next prompt matters more than the way out.
    fn status(&self, width: usize) -> Line {
        let join = |row: Line, fact: Line| {
            let joint = if row.is_empty() { "  " } else { " · " };
            row.and(style::DIM, joint).then(fact)
        };
        let facts = self.chat.facts().into_iter().fold(Line::default(), join);
        let endings = [WAY_OUT, "/help"].map(|ending| join(facts.clone(), Line::of(style::DIM, ending)));
        endings.into_iter().find(|row| row.width() <= width).unwrap_or(facts)
    }
}
