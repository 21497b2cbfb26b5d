//! What a command prints once: its result on stdout, its remarks on stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use super::prose::Prose;
use super::{Line, Screen, safe, style};
use crate::cli::failure::Failure;

/// Whether anyone still reads stdout. A closed pipe is how `head` says that it has enough.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Listening,
    Gone,
}

pub fn lines(lines: &[Line]) -> Result<Reader, Failure> {
    let mut screen = Screen::new(io::stdout()).without_live_rows();
    lines.iter().for_each(|line| screen.print(line));
    written(screen.finish())
}

pub fn line(text: impl AsRef<str>) -> Result<Reader, Failure> {
    lines(&[Line::of(style::PLAIN, text)])
}

pub fn json_lines(values: &[impl Serialize]) -> Result<Reader, Failure> {
    let text: String = values.iter().map(|value| safe::json(value) + "\n").collect();
    written(io::stdout().write_all(text.as_bytes()))
}

pub fn json(value: impl Serialize) -> Result<Reader, Failure> {
    json_lines(&[value])
}

/// A model's answer: set for reading on a terminal, and else as it was written.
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

/// Leaves the cursor after the question.
pub fn ask(question: &str) {
    io::stderr().write_all(safe::defuse(question).as_bytes()).ok();
}

fn written(result: io::Result<()>) -> Result<Reader, Failure> {
    match result {
        Ok(()) => Ok(Reader::Listening),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(Failure::failed(format!("cannot write the output: {error}"))),
    }
}
