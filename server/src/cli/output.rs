//! What a command prints once: its result on stdout, its remarks on stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;
use serde_json::value::RawValue;

use super::failure::Failure;
use crate::show::prose::Prose;
use crate::show::{Line, Screen, safe, style};

/// Whether anyone still reads stdout. A closed pipe is how `head` says that it has enough.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Listening,
    Gone,
}

/// A list that is printed as it comes, as one JSON object with a last field after it.
pub struct JsonList {
    /// What must come before the next item.
    lead: String,
}

impl JsonList {
    pub fn new(name: &str) -> Self {
        Self { lead: format!("{{{}:[", safe::json(&name)) }
    }

    pub fn extend(&mut self, items: &[impl Serialize]) -> Result<Reader, Failure> {
        let item = |item| std::mem::replace(&mut self.lead, ",".to_owned()) + &safe::json(item);
        write(&items.iter().map(item).collect::<String>())
    }

    pub fn finish(self, name: &str, value: &impl Serialize) -> Result<Reader, Failure> {
        write(&format!(
            "{}],{}:{}}}\n",
            self.lead.trim_end_matches(','),
            safe::json(&name),
            safe::json(value)
        ))
    }
}

/// Detects a closed pipe without writing to it.
pub fn reader() -> Reader {
    let stdout = io::stdout();
    // macOS tells of a hang-up only if something is asked for.
    let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())).ok();
    if watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
        Reader::Gone
    } else {
        Reader::Listening
    }
}

pub fn is_for_a_person() -> bool {
    io::stdout().is_terminal()
}

/// The columns that a row may fill. Only a terminal has a limit.
pub fn width() -> usize {
    if io::stdout().is_terminal() { Screen::new(io::stdout()).size().0 } else { usize::MAX }
}

pub fn print(compose: impl FnOnce(&mut Screen)) -> Result<Reader, Failure> {
    let mut screen = Screen::new(io::stdout()).without_live_rows();
    compose(&mut screen);
    written(screen.finish())
}

pub fn lines(lines: &[Line]) -> Result<Reader, Failure> {
    print(|screen| lines.iter().for_each(|line| screen.print(line)))
}

pub fn line(text: impl AsRef<str>) -> Result<Reader, Failure> {
    lines(&[Line::of(style::PLAIN, text)])
}

pub fn json_lines(values: &[impl Serialize]) -> Result<Reader, Failure> {
    let text: String = values.iter().map(|value| safe::json(value) + "\n").collect();
    write(&text)
}

/// Prints the JSON byte for byte, with no line end. Only a terminal gets the same JSON in its safe spelling.
pub fn exact(json: &RawValue) -> Result<Reader, Failure> {
    if io::stdout().is_terminal() { json_lines(&[json]) } else { write(json.get()) }
}

pub fn json(value: impl Serialize) -> Result<Reader, Failure> {
    json_lines(&[value])
}

/// Prints a model's answer, which is set for reading on a terminal and is otherwise left as it was written.
pub fn answer(text: &str) -> Result<Reader, Failure> {
    let mut screen = Screen::new(io::stdout());
    let text = if io::stdout().is_terminal() { text.trim_end() } else { text };
    let mut prose = Prose::default();
    prose.push(text, &mut screen);
    prose.finish(&mut screen);
    written(screen.finish())
}

/// `label` leads the first line of `message`.
pub fn remark(label: Line, message: &str) {
    let mut screen = Screen::new(io::stderr()).without_live_rows();
    let mut label = Some(label);
    for line in message.lines() {
        screen.print(&label.take().unwrap_or_default().and(style::PLAIN, line));
    }
    screen.finish().ok();
}

pub fn warn(warnings: &[impl AsRef<str>]) {
    warnings
        .iter()
        .for_each(|warning| remark(Line::of(style::WARNING.bold(), "warning: "), warning.as_ref()));
}

/// Leaves the cursor after the question.
pub fn ask(question: &str) {
    io::stderr().write_all(safe::defuse(question).as_bytes()).ok();
}

/// Ends the line after an answer whose Enter the terminal did not show.
pub fn end_question() {
    io::stderr().write_all(b"\n").ok();
}

/// Writes the text as it is, so it must be safe already.
pub fn write(text: &str) -> Result<Reader, Failure> {
    let mut stdout = io::stdout();
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

fn written(result: io::Result<()>) -> Result<Reader, Failure> {
    match result {
        Ok(()) => Ok(Reader::Listening),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(Failure::failed(format!("cannot write the output: {error}"))),
    }
}
