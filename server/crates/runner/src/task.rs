//! What a runner is to do, and how that reaches it.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, io};

use serde::{Deserialize, Serialize};
use sidekeep_recorder::Order;
use sidekeep_sandbox::{Confiner, Enclosure, Network, NetworkOrder, Sandbox};

use super::spool::{Ending, Spool};
use crate::RUNNER_ARGUMENT;

/// Carries the command. As an argument, a `pkill -f` in it would match the runner.
const COMMAND_VARIABLE: &str = "__SIDEKEEP_COMMAND";
const TASK_VARIABLE: &str = "__SIDEKEEP_TASK";

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub timeout: Duration,
    pub deadline: Option<SystemTime>,
    /// It lasts as long as any of its processes, not only as long as its shell.
    pub in_background: bool,
    pub sandbox: Option<(Sandbox, Confiner)>,
    pub network: Option<NetworkOrder>,
    /// With one, the command is recorded or does not run.
    pub recording: Option<Order>,
}

impl Task {
    pub fn send(&self, runner: &mut Command, spool: &Spool, command: &str) -> io::Result<()> {
        runner.arg(RUNNER_ARGUMENT).arg(std::path::absolute(spool.folder())?);
        sidekeep_host::os::BackEnds::pass_on(runner);
        runner.env(COMMAND_VARIABLE, command).env(TASK_VARIABLE, serde_json::to_string(self)?);
        Ok(())
    }

    /// Gives the spool, the command and the task that `send` passed to this process.
    pub fn receive() -> Option<(Spool, String, Self)> {
        let spool = Spool::at(env::args_os().nth(2)?.as_ref());
        let task = serde_json::from_str(&env::var(TASK_VARIABLE).ok()?).ok()?;
        Some((spool, env::var(COMMAND_VARIABLE).ok()?, task))
    }

    /// How long a command that has run for `used` may run from now, and how it ends after that.
    pub fn allowance(&self, used: Duration) -> (Duration, Ending) {
        let timeout = self.timeout.saturating_sub(used);
        match self.deadline.map(|deadline| deadline.duration_since(SystemTime::now()).unwrap_or_default()) {
            Some(left) if left < timeout => (left, Ending::Stopped),
            _ => (timeout, Ending::TimedOut),
        }
    }

    /// The one place that says how a command's text becomes a process.
    pub fn shell(
        &self,
        command: &str,
        spool: &Spool,
        network: Option<&Network>,
    ) -> io::Result<(Command, Option<Enclosure>)> {
        let bash = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "bash" };
        let (mut shell, enclosure) = match &self.sandbox {
            Some((sandbox, confiner)) => {
                let variables = super::environment::receive_for_the_sandbox();
                let (mut shell, enclosure) =
                    sandbox.prepare(confiner, command, &variables, spool.folder(), network)?;
                shell.arg(bash);
                (shell, Some(enclosure))
            }
            None => (Command::new(bash), None),
        };
        // The last argument is the name by which it speaks of itself.
        shell.args(["-c", "--", command, "bash"]).env_remove(COMMAND_VARIABLE).env_remove(TASK_VARIABLE);
        Ok((shell, enclosure))
    }
}
