//! Processes that a test starts, signals and reads.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Once};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, kill_process};
use serde_json::Value;

use super::{Signal, inspect, is_alive, wait_for, wait_until};

/// How a process ended, and all that it printed.
#[derive(Debug)]
pub struct Output {
    /// As a shell gives it: 128 plus the number of a fatal signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts exit code 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits_with(0)
    }

    #[track_caller]
    pub fn exits_with(self, code: i32) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert_eq!(self.code, code, "wrong exit code\nstdout:\n{stdout:.4000}\nstderr:\n{stderr:.4000}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line:?}"));
        self.stdout.lines().map(parse).collect()
    }
}

/// A process with its three streams on pipes. Dropping it kills it.
pub struct Running {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, Capture::of)
    }

    /// Leaves stdout to the caller.
    pub(super) fn start_with(
        command: &mut Command,
        read: impl FnOnce(std::process::ChildStdout) -> Capture,
    ) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (stdout, stderr) =
            (read(child.stdout.take().unwrap()), Capture::of(child.stderr.take().unwrap()));
        Self { stdin: child.stdin.take(), child, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub fn signal(&self, which: Signal) {
        signal(self.pid(), which);
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        if let Err(error) = self.stdin.as_mut().expect("stdin is closed").write_all(bytes.as_ref()) {
            panic!("cannot write to the process: {error}\nstderr:\n{}", self.stderr());
        }
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// So far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// So far.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    #[track_caller]
    pub fn wait_for_stdout(&self, part: &str) {
        wait_until(&format!("{part:?} on stdout"), || self.stdout().contains(part));
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, part: &str) {
        wait_until(&format!("{part:?} on stderr"), || self.stderr().contains(part));
    }

    /// Waits for it to exit by itself, with stdin left as it is.
    #[track_caller]
    pub fn wait(&mut self) -> Output {
        let status = wait_for("the process to exit", || self.child.try_wait().unwrap());
        let closed = || self.stdout.is_closed() && self.stderr.is_closed();
        wait_until("the pipes of an exited process to close; something inherited them", closed);
        Output { code: shell_code(status), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Closes stdin, and waits for it to exit.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        self.close_stdin();
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if thread::panicking() {
            let (stdout, stderr) = (self.stdout(), self.stderr());
            eprintln!("--- process {}\nstdout: {stdout:.2000}\nstderr: {stderr:.2000}", self.pid());
        }
    }
}

/// All that a pipe has given.
#[derive(Default)]
pub(super) struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let shared = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                shared.lock().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader: Some(reader) }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }

    fn is_closed(&self) -> bool {
        self.reader.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

fn shell_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
}

#[track_caller]
pub fn signal(pid: u32, signal: Signal) {
    assert!(try_signal(pid, signal), "there is no process {pid} to signal");
}

pub(super) fn try_signal(pid: u32, signal: Signal) -> bool {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).is_ok()
}

/// Under `nohup` or `&` the tests start with signals ignored, and so would every process that they start.
/// A signal that is caught, unlike one that is ignored, has its default again in a child.
pub(super) fn stop_passing_on_ignored_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _context = runtime.enter();
        for number in [Signal::HUP, Signal::INT, Signal::QUIT].map(Signal::as_raw) {
            if inspect::is_ignored(number) {
                // The handler stays for the life of the process.
                drop(tokio::signal::unix::signal(number.into()).unwrap());
            }
        }
    });
}

#[track_caller]
pub fn wait_until_gone(pid: u32) {
    wait_until(&format!("process {pid} to end"), || !is_alive(pid));
}

/// The Node.js that `scripts/test` installs.
pub fn node() -> std::path::PathBuf {
    let usual = || std::path::Path::new(&std::env::var_os("HOME").unwrap()).join(".cache");
    let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(usual, Into::into);
    let node = cache.join("sidekeep/code-server/bin/node");
    assert!(node.exists(), "scripts/test installs Node");
    node
}
