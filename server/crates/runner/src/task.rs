//! What a runner is to do.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sidekeep_recorder::Order;
use sidekeep_sandbox::{Confiner, NetworkOrder, Sandbox, Survey};

use super::spool::Ending;

#[derive(Serialize, Deserialize)]
pub struct Task {
    /// These two are paths, which need not be text.
    pub root: OsString,
    pub spool: OsString,
    pub script: Script,
    pub timeout: Duration,
    pub deadline: Option<SystemTime>,
    /// It lasts as long as any of its processes, not only as long as its shell.
    pub in_background: bool,
    pub sandbox: Option<(Sandbox, Confiner)>,
    pub network: Option<NetworkOrder>,
    /// With one, the command is recorded or does not run.
    pub recording: Option<Order>,
}

/// A command's text, with all of its variables.
#[derive(Serialize, Deserialize)]
pub struct Script {
    pub text: String,
    pub variables: BTreeMap<String, String>,
}

impl Task {
    /// How long a command that has run for `used` may run from now, and how it ends after that.
    pub fn allowance(&self, used: Duration) -> (Duration, Ending) {
        let timeout = self.timeout.saturating_sub(used);
        match self.deadline.map(|deadline| deadline.duration_since(SystemTime::now()).unwrap_or_default()) {
            Some(left) if left < timeout => (left, Ending::Stopped),
            _ => (timeout, Ending::TimedOut),
        }
    }

    pub fn survey(&self) -> io::Result<Option<Survey>> {
        let survey =
            |sandbox: &Sandbox| sandbox.survey(self.script.variables.iter().collect(), self.spool.as_ref());
        self.sandbox.as_ref().map(|(sandbox, _)| survey(sandbox)).transpose()
    }

    /// Whether its runner may stay for another task. Only a sandbox of bubblewrap's is worth keeping.
    pub fn may_share_its_runner(&self) -> bool {
        !self.in_background && matches!(self.sandbox, Some((_, Confiner::Bubblewrap(_))))
    }
}

impl Script {
    /// The one place that says how a command's text becomes a process. A `confiner` is a command line that runs the
    /// shell, and has the variables already.
    pub fn shell(&self, confiner: Option<Command>, output: OwnedFd) -> io::Result<Command> {
        let bash = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "bash" };
        let is_confined = confiner.is_some();
        let mut shell = confiner.unwrap_or_else(|| Command::new(bash));
        match is_confined {
            true => shell.arg(bash),
            false => shell.env_clear().envs(&self.variables),
        };
        // The last argument is the name by which it speaks of itself.
        shell.args(["-c", "--", &self.text, "bash"]);
        shell.process_group(0).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        Ok(shell)
    }
}
