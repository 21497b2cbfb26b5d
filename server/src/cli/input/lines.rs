//! Stdin as plain text.

use std::io::{self, BufRead, IsTerminal, Read};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use sidekeep_protocol::limits;
use tokio::sync::mpsc;

use super::Typed;
use crate::cli::failure::Failure;
use crate::cli::output;

/// Room for a prompt of the greatest length with CRLF line ends and a byte order mark, and one byte more.
const READ_AT_MOST: u64 = 2 * limits::PROMPT as u64 + 4;

/// Reads all of stdin as one prompt, without the blank lines around it.
pub async fn whole() -> Result<String, Failure> {
    let read = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        io::stdin().take(READ_AT_MOST).read_to_end(&mut bytes).map(|_| bytes)
    });
    let text = decode(read.await.map_err(io::Error::other)?.map_err(unreadable)?)?;
    Ok(text.trim_start_matches('\n').trim_end().to_owned())
}

/// Reads stdin line by line. A trailing backslash joins the next line on. A failure is the last item.
pub fn each() -> mpsc::UnboundedReceiver<Result<Typed, Failure>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        while let Some(line) = next_line(&mut io::stdin().lock()).transpose() {
            let failed = line.is_err();
            if sender.send(line).is_err() || failed {
                return;
            }
        }
    });
    receiver
}

/// Whether we can ask. A job in the background would be stopped for reading.
pub fn person_is_there() -> bool {
    let in_background = tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp());
    io::stdin().is_terminal() && io::stderr().is_terminal() && !in_background
}

/// Drops what was typed at the terminal and not yet read.
pub fn discard_typed() {
    tcflush(io::stdin(), QueueSelector::IFlush).ok();
}

/// Asks on the terminal. Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    discard_typed();
    output::ask(&format!("{question} [y/N] "));
    from_terminal().await.is_some_and(|line| matches!(line.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}

/// Reads one line from a terminal that does its own editing, or gives `None` at its end. It is cancel-safe, and
/// leaves no reader behind to take the shell's next line.
pub async fn from_terminal() -> Option<String> {
    let is_ready = || {
        let a_while = Timespec { tv_sec: 1, tv_nsec: 0 };
        poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&a_while)).is_ok_and(|ready| ready > 0)
    };
    while !tokio::task::spawn_blocking(is_ready).await.ok()? {}
    let mut line = [0; 4096];
    let length = rustix::io::read(io::stdin(), &mut line).ok().filter(|length| *length > 0)?;
    Some(String::from_utf8_lossy(&line[..length]).into_owned())
}

fn next_line(stdin: &mut impl BufRead) -> Result<Option<Typed>, Failure> {
    // The first byte's time counts, since the line's end may come much later.
    if stdin.fill_buf().map_err(unreadable)?.is_empty() {
        return Ok(None);
    }
    let (began, mut bytes, mut stdin) = (Instant::now(), Vec::new(), stdin.take(READ_AT_MOST));
    while stdin.read_until(b'\n', &mut bytes).map_err(unreadable)? > 0 {
        let Some(kept) = bytes.strip_suffix(b"\\\n").or(bytes.strip_suffix(b"\\\r\n")) else { break };
        bytes.truncate(kept.len());
        bytes.push(b'\n');
    }
    if stdin.limit() == 0 {
        return Err(too_long());
    }
    Ok(Some(Typed { text: decode(bytes)?.trim_end_matches('\n').to_owned(), began }))
}

fn decode(bytes: Vec<u8>) -> Result<String, Failure> {
    if bytes.len() as u64 >= READ_AT_MOST {
        return Err(too_long());
    }
    // UTF-16 with no byte order mark can pass for UTF-8, but for its NULs.
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Failure::usage("stdin is not UTF-8 text; save it as plain UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn too_long() -> Failure {
    Failure::usage(format!(
        "the prompt is longer than the limit of {} bytes; put it in a file and name that",
        limits::PROMPT
    ))
}

pub fn unreadable(error: io::Error) -> Failure {
    Failure::failed(format!("cannot read stdin: {error}"))
}
