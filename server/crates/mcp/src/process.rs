//! A server's process, which cannot outlive its service.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use sidekeep_domain::Environment;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::limits;

/// Leads the server's process group, and ends it as MCP asks, once its own input has closed. The kernel
/// closes that input however the service ends.
const GUARD: &str = "trap '' TERM; read -r _; sleep 1; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// Once a server's output has closed, its exit status and its standard error are each awaited this long.
const LINGER: Duration = Duration::from_millis(500);

pub struct Process {
    guard: Child,
    server: Child,
    stderr_tail: watch::Receiver<Vec<u8>>,
}

impl Process {
    pub fn start(
        command: &[String],
        folder: &Path,
        environment: &Environment,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .current_dir(folder)
            .env_clear()
            .env("PATH", format!("/usr/bin:/bin:{}", environment.get("PATH").unwrap_or("/bin")))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let mut server = Command::new(program)
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .envs(environment.iter())
            .env("PWD", folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(guard.id().ok_or(io::ErrorKind::NotFound)?.cast_signed())
            .spawn()?;
        let pipes = server.stdin.take().zip(server.stdout.take()).zip(server.stderr.take());
        let ((input, output), errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (tail, stderr_tail) = watch::channel(Vec::new());
        tokio::spawn(keep_tail(errors, tail));
        Ok((Self { guard, server, stderr_tail }, input, output))
    }

    pub async fn exited(&mut self) {
        self.server.wait().await.ok();
    }

    /// Says why a server has stopped answering, with the end of its standard error.
    pub async fn exit_reason(&mut self) -> String {
        let exit_reason = match timeout(LINGER, self.server.wait()).await {
            Ok(Ok(status)) => format!("ended ({status})"),
            _ => "closed its output".to_owned(),
        };
        timeout(LINGER, self.stderr_tail.wait_for(|_| false)).await.ok();
        match String::from_utf8_lossy(&self.stderr_tail.borrow()).trim() {
            "" => exit_reason,
            words => format!("{exit_reason}, and last said: {words}"),
        }
    }

    pub async fn end(mut self) {
        // This closes the guard's input first.
        self.guard.wait().await.ok();
        self.server.kill().await.ok();
    }
}

async fn keep_tail(mut errors: ChildStderr, tail: watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        tail.send_modify(|tail| {
            tail.extend(&buffer[..count]);
            tail.drain(..tail.len().saturating_sub(limits::ERROR_TEXT));
        });
        // A flood must not keep a core busy.
        sleep(Duration::from_millis(5)).await;
    }
}
