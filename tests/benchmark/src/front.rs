//! A running program that speaks JSON-RPC on its standard input and output.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, json};

use crate::Result;
use crate::processes::{GRACE, holds_within};

const LONGEST_SILENCE: Timespec = Timespec { tv_sec: 300, tv_nsec: 0 };

pub struct Front {
    child: Child,
    output: BufReader<Output>,
    /// Messages have LSP's headers, and are not lines.
    has_headers: bool,
    requests: u64,
}

impl Front {
    pub fn start(mut command: Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(Output(child.stdout.take().ok_or("the front has no output")?));
        Ok(Self { child, output, has_headers: false, requests: 0 })
    }

    /// With the handshake of an editor that has a plugin.
    pub fn start_lsp(command: Command, root: &Path) -> Result<Self> {
        let mut front = Self::start(command)?;
        front.has_headers = true;
        let options = json!({ "standardUi": false });
        let params = json!({ "rootPath": root, "capabilities": {}, "initializationOptions": options });
        front.request("initialize", params)?;
        front.notify("initialized", json!({}))?;
        Ok(front)
    }

    /// One of Sidekeep's own methods.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.request(&format!("sidekeep/{method}"), params)
    }

    /// Notifications that come before the answer are dropped.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        self.read_until(|mut message| {
            let is_answer = message["id"] == id && message.get("method").is_none();
            Ok(is_answer.then(|| message["result"].take()))
        })
        .map_err(|error| format!("{method}: {error}").into())
    }

    /// Gives the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> Result<u64> {
        self.requests += 1;
        self.write(&json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }))?;
        Ok(self.requests)
    }

    pub fn notify(&mut self, method: &str, params: Value) -> Result<()> {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }

    /// Shows each message to `find` until that gives something. Any refusal is an error.
    pub fn read_until<T>(&mut self, mut find: impl FnMut(Value) -> Result<Option<T>>) -> Result<T> {
        loop {
            let message = self.read()?;
            if let Some(error) = message.get("error") {
                return Err(format!("a request was refused: {error}").into());
            }
            if let Some(found) = find(message)? {
                return Ok(found);
            }
        }
    }

    /// Ends its input, and gives it time to exit by itself.
    pub fn close(&mut self) -> Result<()> {
        self.child.stdin = None;
        holds_within(GRACE, || Ok(self.child.try_wait()?.is_some())).map(drop)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    fn write(&mut self, message: &Value) -> Result<()> {
        let text = message.to_string();
        let frame = if self.has_headers {
            format!("Content-Length: {}\r\n\r\n{text}", text.len())
        } else {
            text + "\n"
        };
        Ok(self.child.stdin.as_mut().ok_or("the front's input is closed")?.write_all(frame.as_bytes())?)
    }

    fn read(&mut self) -> Result<Value> {
        let line = self.read_line()?;
        if !self.has_headers {
            return Ok(serde_json::from_str(&line)?);
        }
        let length = line.strip_prefix("Content-Length:").ok_or("a message has no length")?;
        let mut body = vec![0; length.trim().parse()?];
        while self.read_line()? != "\r\n" {}
        self.output.read_exact(&mut body)?;
        Ok(serde_json::from_slice(&body)?)
    }

    fn read_line(&mut self) -> Result<String> {
        let mut line = String::new();
        match self.output.read_line(&mut line)? {
            0 => Err("the front has ended".into()),
            _ => Ok(line),
        }
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// Fails where a program that hangs would hang the benchmark.
struct Output(ChildStdout);

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&LONGEST_SILENCE))? {
            0 => Err(ErrorKind::TimedOut.into()),
            _ => self.0.read(buffer),
        }
    }
}
