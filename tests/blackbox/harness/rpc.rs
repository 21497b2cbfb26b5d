//! A JSON-RPC client on a front's standard streams.

use std::io::{BufRead, BufReader, Read};
use std::process::{ChildStdout, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::process::Capture;
use super::{Output, PATIENCE, Project, Running};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    Lines,
    Lsp,
}

/// Keeps every message that it has read, so a wait also finds what came before it. Dropping it kills the
/// front. Anything on stdout that is not a well-framed JSON message fails the test.
pub struct Rpc {
    /// For its process id, signals, stderr, raw writes and closing its stdin.
    pub front: Running,
    framing: Framing,
    arrivals: Receiver<Result<Value, String>>,
    received: Vec<Value>,
    /// How many of `received` the calls to `next` have passed.
    cursor: usize,
    last_id: u64,
    reading: Arc<AtomicBool>,
}

impl Project {
    /// Starts `sidekeep rpc`, and sends nothing.
    pub fn rpc(&self) -> Rpc {
        Rpc::start(&mut self.command(&["rpc"]), Framing::Lines)
    }

    /// Starts `sidekeep lsp`, and goes through `initialize` and `initialized`.
    #[track_caller]
    pub fn lsp(&self) -> Rpc {
        let mut lsp = Rpc::start(&mut self.command(&["lsp"]), Framing::Lsp);
        let root = lsp_types::Url::from_file_path(&self.workspace).unwrap();
        let id = lsp.request("initialize", json!({ "processId": null, "rootUri": root, "capabilities": {} }));
        lsp.result(id);
        lsp.notify("initialized", json!({}));
        lsp
    }
}

impl Rpc {
    pub fn start(command: &mut Command, framing: Framing) -> Self {
        let (sender, arrivals) = mpsc::channel();
        let reading = Arc::new(AtomicBool::new(true));
        let may_read = Arc::downgrade(&reading);
        let front = Running::start_with(command, |stdout| {
            thread::spawn(move || {
                let mut stdout = BufReader::new(stdout);
                while let Some(message) = read_message(&mut stdout, framing) {
                    sender.send(message).ok();
                    while may_read.upgrade().is_some_and(|reading| !reading.load(Ordering::SeqCst)) {
                        thread::sleep(Duration::from_millis(5));
                    }
                }
            });
            Capture::default()
        });
        Self { front, framing, arrivals, received: Vec::new(), cursor: 0, last_id: 0, reading }
    }

    /// Calls `sidekeep/METHOD`, which must succeed, and gives its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.result(id)
    }

    /// Calls `sidekeep/METHOD`, which must be refused with this `data.code`, and gives the error object.
    #[track_caller]
    pub fn refused(&mut self, method: &str, params: Value, code: &str) -> Value {
        let id = self.begin(method, params);
        let response = self.response(id);
        assert_eq!(response["error"]["data"]["code"], code, "{method} gave {response}");
        response["error"].clone()
    }

    /// Sends a request for `sidekeep/METHOD`, and gives its id without waiting.
    #[track_caller]
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.request(&format!("sidekeep/{method}"), params)
    }

    /// The same for a method's full name, such as `shutdown`.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// By a method's full name.
    #[track_caller]
    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Frames and sends any JSON or text. For bytes with no frame, use `front.write`.
    #[track_caller]
    pub fn send(&mut self, body: impl ToString) {
        let body = body.to_string();
        self.front.write(match self.framing {
            Framing::Lines => body + "\n",
            Framing::Lsp => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
        });
    }

    /// The whole response with this id.
    #[track_caller]
    pub fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.message(&format!("the response to request {id}"), |message| {
            message.get("id") == Some(&id) && message.get("method").is_none()
        })
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        let response = self.response(id);
        let Some(result) = response.get("result") else { panic!("a request was refused: {response}") };
        result.clone()
    }

    /// The params of the first `sidekeep/METHOD` notification that is `wanted`.
    #[track_caller]
    pub fn notification(&mut self, method: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let method = format!("sidekeep/{method}");
        let is_it = |message: &Value| message["method"] == method && wanted(&message["params"]);
        self.message(&format!("a certain {method}"), is_it)["params"].take()
    }

    /// The params of each `sidekeep/METHOD` notification among the messages read so far.
    pub fn notifications(&self, method: &str) -> Vec<Value> {
        let method = format!("sidekeep/{method}");
        let messages = self.received.iter().filter(|message| message["method"] == method);
        messages.map(|message| message["params"].clone()).collect()
    }

    /// The first message that is `wanted`, whether it has come already or is yet to.
    #[track_caller]
    pub fn message(&mut self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        let mut place = 0;
        while !wanted(self.message_at(place, what, deadline)) {
            place += 1;
        }
        self.cursor = self.cursor.max(place + 1);
        self.received[place].clone()
    }

    /// The message after the latest one that any wait has returned.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        self.cursor += 1;
        self.message_at(self.cursor - 1, "another message", Instant::now() + PATIENCE).clone()
    }

    /// Every message read so far, in order. Messages are read only by a wait.
    pub fn received(&self) -> &[Value] {
        &self.received
    }

    /// With `false`, plays a frozen editor: after one more message, the front's stdout is left to fill.
    pub fn set_reading(&self, reading: bool) {
        self.reading.store(reading, Ordering::SeqCst);
    }

    /// Waits for the front to exit by itself, and reads its last messages. `stdout` is empty.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> Output {
        let output = self.front.wait();
        let deadline = Instant::now() + PATIENCE;
        while self.receive("the end of the front's output", deadline) {}
        output
    }

    /// Closes the front's stdin, and waits for it to exit.
    #[track_caller]
    pub fn close(&mut self) -> Output {
        self.front.close_stdin();
        self.wait_for_exit()
    }

    #[track_caller]
    fn message_at(&mut self, place: usize, what: &str, deadline: Instant) -> &Value {
        while place >= self.received.len() {
            assert!(self.receive(what, deadline), "the front closed its output before {what}");
        }
        &self.received[place]
    }

    /// False at the end of the output.
    #[track_caller]
    fn receive(&mut self, what: &str, deadline: Instant) -> bool {
        match self.arrivals.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Ok(message)) => self.received.push(message),
            Ok(Err(fault)) => panic!("while waiting for {what}, the front sent {fault}"),
            Err(RecvTimeoutError::Timeout) => panic!("gave up waiting for {what}"),
            Err(RecvTimeoutError::Disconnected) => return false,
        }
        true
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- the last messages from process {}", self.front.pid());
            for message in &self.received[self.received.len().saturating_sub(12)..] {
                eprintln!("{:.600}", message.to_string());
            }
        }
    }
}

/// `None` at the end of the output, also where a kill cut a message short.
fn read_message(stdout: &mut BufReader<ChildStdout>, framing: Framing) -> Option<Result<Value, String>> {
    let mut body = read_line(stdout)?;
    if framing == Framing::Lsp {
        let header = String::from_utf8_lossy(&body).into_owned();
        let length =
            header.strip_prefix("Content-Length: ").and_then(|n| n.strip_suffix("\r\n")?.parse().ok());
        let Some(length) = length else { return Some(Err(format!("the bad header {header:.200?}"))) };
        while read_line(stdout)? != b"\r\n" {}
        body = vec![0; length];
        stdout.read_exact(&mut body).ok()?;
    }
    let describe = |error| format!("what is not JSON ({error}): {:.200}", String::from_utf8_lossy(&body));
    Some(serde_json::from_slice(&body).map_err(describe))
}

fn read_line(stdout: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    stdout.read_until(b'\n', &mut line).ok()?;
    line.ends_with(b"\n").then_some(line)
}
