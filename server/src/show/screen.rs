//! An output stream as lines that stay, above a few live rows that are drawn again and again.
//!
//! The lines that stay are ordinary terminal output, so scrolling, searching and copying work as ever.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use tokio::time::{Instant, sleep_until};

use super::safe::defuse_lines;
use super::{Line, style};

/// Changes are gathered for this long, so that a fast stream does not flood the terminal.
const FRAME: Duration = Duration::from_millis(16);
pub const TICK: Duration = Duration::from_millis(100);

/// A place among the live rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

trait Stream: Write + AsFd {}
impl<S: Write + AsFd> Stream for S {}

pub struct Screen {
    stream: Box<dyn Stream>,
    live: bool,
    colour: bool,
    /// What is printed now no longer counts, so it is dim.
    pub is_faded: bool,
    /// Lines that stay, until the next draw writes them.
    unwritten: String,
    place: Place,
    /// The widths of the live rows above the cursor, and the cursor's column.
    drawn: Option<(Vec<usize>, usize)>,
    drawn_at: Instant,
    changed: bool,
}

/// Where the lines that stay have come to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    AfterGap,
    AfterLine,
    WithinLine,
}

impl Screen {
    /// Live rows need a terminal that can move its cursor.
    pub fn new<S: RawStream + IsTerminal + AsFd + 'static>(stream: S) -> Self {
        let terminal = IsTerminal::is_terminal(&stream);
        Self {
            live: terminal && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
            colour: terminal && AutoStream::choice(&stream) != ColorChoice::Never,
            is_faded: false,
            stream: Box::new(stream),
            unwritten: String::new(),
            place: Place::AfterGap,
            drawn: None,
            drawn_at: Instant::now(),
            changed: true,
        }
    }

    /// Makes a screen for plain text that is never drawn, only taken.
    pub fn in_memory() -> Self {
        Self { live: false, colour: false, ..Self::new(io::stderr()) }
    }

    /// Stands in for a terminal with colour, of 80 by 24 cells.
    #[cfg(test)]
    pub fn terminal_in_memory() -> Self {
        let nowhere = std::fs::File::create("/dev/null").unwrap();
        Self { live: true, colour: true, ..Self::new(nowhere) }
    }

    /// Gives what was printed since the last call.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.unwritten)
    }

    pub fn without_live_rows(self) -> Self {
        Self { live: false, ..self }
    }

    pub fn is_live(&self) -> bool {
        self.live
    }

    pub fn has_colour(&self) -> bool {
        self.colour
    }

    /// Gives the columns and the rows. The last column stays free, since terminals differ on what filling it does.
    pub fn size(&self) -> (usize, usize) {
        match rustix::termios::tcgetwinsize(self.stream.as_fd()) {
            Ok(size) if size.ws_col > 1 && size.ws_row > 0 => {
                (usize::from(size.ws_col) - 1, size.ws_row.into())
            }
            _ if self.live => (79, 24),
            _ => (119, 24),
        }
    }

    pub fn print(&mut self, line: &Line) {
        self.end_line();
        let faded = self.is_faded.then(|| Line::of(style::DIM, line.render(false)));
        self.unwritten.push_str(&faded.as_ref().unwrap_or(line).render(self.colour));
        self.unwritten.push('\n');
        self.place = if line.is_empty() { Place::AfterGap } else { Place::AfterLine };
    }

    /// Prints a line of a file whose lines end in CRLF.
    pub fn print_with_crlf(&mut self, line: &Line) {
        self.print(line);
        self.unwritten.insert(self.unwritten.len() - 1, '\r');
    }

    /// Wraps `body` on a terminal, with `first` before its first row and `later` before the others.
    pub fn print_beside(&mut self, first: &Line, later: &Line, body: &Line) {
        if !self.live {
            return self.print(&first.clone().then(body.clone()));
        }
        let width = self.size().0.saturating_sub(first.width()).max(8);
        for (number, row) in body.wrap(width).into_iter().enumerate() {
            self.print(&if number == 0 { first } else { later }.clone().then(row));
        }
    }

    /// Adds text that need not end its line, for a screen with no live rows to hold it.
    pub fn stream(&mut self, text: &str) {
        if !text.is_empty() {
            self.unwritten.push_str(&defuse_lines(text));
            self.place = if text.ends_with('\n') { Place::AfterLine } else { Place::WithinLine };
        }
    }

    /// Leaves one empty line, however often it is asked for.
    pub fn gap(&mut self) {
        if !self.is_after_gap() {
            self.print(&Line::default());
        }
    }

    pub fn is_after_gap(&self) -> bool {
        self.place == Place::AfterGap
    }

    /// Drops what was printed since the last draw.
    pub fn discard(&mut self) {
        self.unwritten.clear();
        self.place = Place::AfterGap;
    }

    /// Asks for a draw.
    pub fn touch(&mut self) {
        self.changed |= self.live;
    }

    /// Waits until it is time to draw. With nothing new and nothing `moving`, that is never.
    pub async fn due(&self, moving: bool) {
        if self.changed || !self.unwritten.is_empty() {
            sleep_until(self.drawn_at + FRAME).await;
        } else if moving && self.live {
            sleep_until(self.drawn_at + TICK).await;
        } else {
            std::future::pending().await
        }
    }

    /// Writes the lines that stay, and replaces the live rows. The cursor is by default at their end.
    pub fn draw(&mut self, rows: &[Line], cursor: Option<Cursor>) {
        let frame = self.frame(rows, cursor);
        // Where progress cannot be written there is nowhere to say so, and the work matters more.
        self.write(&frame).ok();
    }

    /// Takes the live rows away and writes the rest.
    pub fn finish(&mut self) -> io::Result<()> {
        self.end_line();
        let frame = self.frame(&[], None);
        self.write(&frame)
    }

    /// Leaves the live rows where they are, because something else has moved the cursor past them.
    pub fn abandon_rows(&mut self) {
        self.drawn = None;
        self.touch();
    }

    pub fn clear(&mut self) {
        self.write("\x1b[H\x1b[2J").ok();
        self.abandon_rows();
    }

    fn end_line(&mut self) {
        if self.place == Place::WithinLine {
            self.unwritten.push('\n');
            self.place = Place::AfterLine;
        }
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        self.stream.write_all(text.as_bytes())?;
        self.stream.flush()
    }

    fn frame(&mut self, rows: &[Line], cursor: Option<Cursor>) -> String {
        self.changed = false;
        self.drawn_at = Instant::now();
        let staying = std::mem::take(&mut self.unwritten);
        if !self.live || (rows.is_empty() && self.drawn.is_none() && staying.is_empty()) {
            return staying;
        }
        // A terminal that knows synchronised updates shows the frame at once.
        let mut frame = String::from("\x1b[?2026h");
        self.erase_rows(&mut frame);
        frame.push_str(&staying.replace('\n', "\r\n"));
        self.add_rows(&mut frame, rows, cursor);
        frame + "\x1b[?2026l"
    }

    fn erase_rows(&mut self, frame: &mut String) {
        let Some((above, column)) = self.drawn.take() else { return };
        // A terminal that was made narrower has wrapped the rows again.
        let columns = self.size().0 + 1;
        let up = above.iter().map(|width| width.div_ceil(columns).max(1)).sum::<usize>() + column / columns;
        move_cursor(frame, up, 'A');
        // From the very first cell, tmux would take the erasure for a new page and keep the old one.
        frame.push_str("\r\x1b[K\x1b[C\x1b[J\r");
    }

    fn add_rows(&mut self, frame: &mut String, rows: &[Line], cursor: Option<Cursor>) {
        let (width, height) = self.size();
        // A row that scrolled off the screen could never be erased.
        let hidden = rows.len().saturating_sub(height);
        let rows: Vec<Line> = rows[hidden..].iter().map(|row| row.clip(width)).collect();
        let Some(last) = rows.last() else { return };
        let end = Cursor { row: rows.len() - 1, column: last.width() };
        let cursor =
            cursor.map_or(end, |at| Cursor { row: at.row.saturating_sub(hidden).min(end.row), ..at });
        // With wrapping off, a terminal that measures some character differently still uses one row.
        let rendered: Vec<String> = rows.iter().map(|row| row.render(self.colour)).collect();
        write!(frame, "\x1b[?7l{}\x1b[?7h\r", rendered.join("\r\n")).ok();
        move_cursor(frame, end.row - cursor.row, 'A');
        move_cursor(frame, cursor.column, 'C');
        self.drawn = Some((rows[..cursor.row].iter().map(Line::width).collect(), cursor.column));
    }
}

fn move_cursor(frame: &mut String, cells: usize, direction: char) {
    if cells > 0 {
        write!(frame, "\x1b[{cells}{direction}").ok();
    }
}
