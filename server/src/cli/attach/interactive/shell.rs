//! `!COMMAND`: the person's own command, in their own shell. What it prints goes with their next prompt.

use std::collections::VecDeque;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use sidekeep_secrets::Redactor;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};

use crate::cli::input::secrets;
use crate::cli::workspace::Workspace;
use crate::show::{Line, Screen, output_line, style, words};

/// The lines that are printed as they come. Of the rest only the last are, so that a flood cannot push the
/// conversation out of the scrollback.
const PRINTED_LINES: usize = 500;
const LAST_LINES: usize = 6;
/// The model gets this much of the output's end.
const KEPT_BYTES: usize = 32 << 10;
/// A longer line is broken.
const LINE_BYTES: usize = 4096;
const READ_BYTES: usize = 16 << 10;
/// This many reads empty a full pipe after its writer has ended.
const LAST_READS: usize = 64;

/// Dropping it ends the command, and all that it has started.
pub struct Shell {
    command: String,
    child: Child,
    /// This is `None` once nothing can write to the pipe.
    pipe: Option<Receiver>,
    redactor: Redactor,
    open_line: Vec<u8>,
    kept: VecDeque<String>,
    kept_bytes: usize,
    lines: usize,
    is_stopping: bool,
}

pub enum Progress {
    Wrote(Vec<u8>),
    Ended(io::Result<ExitStatus>),
}

impl Shell {
    pub fn start(workspace: &Workspace, command: &str) -> io::Result<Self> {
        let redactor = secrets::redactor(workspace);
        let (reader, writer) = io::pipe()?;
        let root = &workspace.target.workspace;
        let here = std::env::current_dir().ok().filter(|here| here.starts_with(root));
        let mut shell =
            Command::new(std::env::var_os("SHELL").filter(|name| !name.is_empty()).unwrap_or("sh".into()));
        shell.args(["-c", command]).current_dir(here.as_ref().unwrap_or(root));
        shell.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        sidekeep_host::process::without_terminal(shell.as_std_mut());
        Ok(Self {
            command: command.to_owned(),
            pipe: Some(Receiver::from_owned_fd(reader.into())?),
            child: shell.spawn()?,
            redactor,
            open_line: Vec::new(),
            kept: VecDeque::new(),
            kept_bytes: 0,
            lines: 0,
            is_stopping: false,
        })
    }

    /// It is cancel-safe.
    pub async fn progress(&mut self) -> Progress {
        while let Some(pipe) = &mut self.pipe {
            let mut bytes = Vec::with_capacity(READ_BYTES);
            tokio::select! {
                biased;
                status = self.child.wait() => return Progress::Ended(status),
                read = pipe.read_buf(&mut bytes) => match read {
                    Ok(1..) => return Progress::Wrote(bytes),
                    _ => self.pipe = None,
                },
            }
        }
        Progress::Ended(self.child.wait().await)
    }

    pub fn take(&mut self, bytes: &[u8], screen: &mut Screen) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.open_line.extend(piece);
            if piece.ends_with(b"\n") || self.open_line.len() > LINE_BYTES {
                self.end_line(screen);
            }
        }
        screen.touch();
    }

    /// Asks the command to end, as Ctrl-C would. The second time, it is killed.
    pub fn stop(&mut self) {
        let signal = if std::mem::replace(&mut self.is_stopping, true) { Signal::KILL } else { Signal::INT };
        self.signal(signal);
    }

    pub fn rows(&self) -> Vec<Line> {
        let open =
            Some(output_line(&String::from_utf8_lossy(&self.open_line))).filter(|line| !line.is_empty());
        let mut rows: Vec<_> = self.unprinted().chain(&open).map(|line| row(line)).collect();
        let keys = if self.is_stopping { "Stopping · Esc kills it" } else { "Running · Esc stops it" };
        rows.push(Line::of(style::DIM, format!("  └ {keys}")));
        rows
    }

    /// Prints the rest, and gives the attachment.
    pub fn finish(mut self, status: io::Result<ExitStatus>, screen: &mut Screen) -> Value {
        let mut bytes = vec![0; READ_BYTES];
        for _ in 0..LAST_READS {
            let Some(Ok(length @ 1..)) =
                self.pipe.as_ref().map(|pipe| rustix::io::read(pipe, &mut bytes[..]))
            else {
                break;
            };
            self.take(&bytes[..length], screen);
        }
        if !self.open_line.is_empty() {
            self.end_line(screen);
        }
        if let skipped @ 1.. = self.lines.saturating_sub(PRINTED_LINES + self.unprinted().count()) {
            screen.print(&Line::of(style::DIM, format!("  … {}", words::count(skipped, "more line"))));
        }
        self.unprinted().for_each(|line| screen.print(&row(line)));
        let ending = match &status {
            Ok(status) => match status.code() {
                Some(code) => format!("exit {code}"),
                None if self.is_stopping => "stopped".to_owned(),
                None => format!("signal {}", status.signal().unwrap_or_default()),
            },
            Err(error) => error.to_string(),
        };
        let colour = if status.is_ok_and(|status| status.success()) { style::DIM } else { style::BAD };
        let told = " · It goes with your next prompt, unless you /unattach it";
        screen.print(&Line::of(style::DIM, "  └ ").and(colour, &ending).and(style::DIM, told));
        self.attachment(&ending)
    }

    fn attachment(&self, ending: &str) -> Value {
        let mut quote = format!("$ {}\n", self.command);
        if let skipped @ 1.. = self.lines - self.kept.len() {
            quote += &format!("[{} left out]\n", words::count(skipped, "earlier line"));
        }
        quote.extend(self.kept.iter().flat_map(|line| [line.as_str(), "\n"]));
        quote += &format!("[{ending}]");
        self.redactor.redact(&mut quote);
        json!({ "kind": "terminal_selection", "quote": quote })
    }

    fn end_line(&mut self, screen: &mut Screen) {
        let line = output_line(&String::from_utf8_lossy(&std::mem::take(&mut self.open_line)));
        self.lines += 1;
        if self.lines <= PRINTED_LINES {
            screen.print(&row(&line));
        }
        self.kept_bytes += line.len() + 1;
        self.kept.push_back(line);
        while self.kept_bytes > KEPT_BYTES
            && self.kept.len() > 1
            && let Some(oldest) = self.kept.pop_front()
        {
            self.kept_bytes -= oldest.len() + 1;
        }
    }

    fn unprinted(&self) -> impl Iterator<Item = &String> {
        let count = self.lines.saturating_sub(PRINTED_LINES).min(LAST_LINES);
        self.kept.iter().skip(self.kept.len().saturating_sub(count))
    }

    /// A child that has been waited for has no id, so no other process can be hit.
    fn signal(&self, signal: Signal) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            kill_process_group(group, signal).ok();
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

fn row(line: &str) -> Line {
    Line::of(style::DIM, "  │ ").and(style::PLAIN, line)
}
