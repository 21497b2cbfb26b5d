//! Runs the user's `notify` command.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use serde_json::Value;
use sidekeep_domain::Environment;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tracing::warn;

use super::Workers;

const PATIENCE: Duration = Duration::from_secs(30);

impl Workers {
    /// No shell reads `command`, and `news` goes to its stdin, so nothing in it can become a command.
    pub fn notify(&self, command: &[String], folder: &Path, environment: &Environment, news: Value) {
        let Some((program, arguments)) = command.split_first() else { return };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env_clear().envs(environment.iter());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        self.runtime.spawn(async move {
            match run(command, &news).await {
                Ok(status) if status.success() => {}
                Ok(status) => warn!(%status, "the notify command failed"),
                Err(error) => warn!(%error, "the notify command failed"),
            }
        });
    }
}

async fn run(mut command: Command, news: &Value) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    let running = async {
        if let Some(mut stdin) = child.stdin.take() {
            // The command need not read its input.
            stdin.write_all(format!("{news}\n").as_bytes()).await.ok();
        }
        child.wait().await
    };
    match tokio::time::timeout(PATIENCE, running).await {
        Ok(status) => status,
        Err(late) => child.kill().await.and(Err(late.into())),
    }
}
