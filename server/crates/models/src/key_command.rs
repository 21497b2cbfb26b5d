//! Gets a key by running the user's command, and remembers it until the provider refuses it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use sidekeep_domain::{Endpoint, KeyCommand, Secret};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::failure::Failure;
use crate::limits;

/// A command counts with its environment, since another client's may lead to another account.
#[derive(Default)]
pub(crate) struct Keys(Mutex<VecDeque<(KeyCommand, Arc<OnceCell<Secret>>)>>);

impl Keys {
    /// The endpoint with its command's key. Requests that come together share one run.
    pub async fn unlock<'a>(&self, endpoint: &'a Endpoint) -> Result<Cow<'a, Endpoint>, Failure> {
        let Some(command) = &endpoint.provider.api_key_command else { return Ok(Cow::Borrowed(endpoint)) };
        let cell = self.cell(command);
        let key = cell.get_or_try_init(|| run(command, limits::KEY_COMMAND)).await.map_err(Failure::NoKey)?;
        Ok(Cow::Owned(Endpoint { key: Some(key.clone()), ..endpoint.clone() }))
    }

    /// Returns whether the endpoint's key came from a command, which may have a newer one.
    pub fn forget(&self, endpoint: &Endpoint) -> bool {
        let Some(refused) = &endpoint.key else { return false };
        self.0.lock().retain(|(_, key)| key.get() != Some(refused));
        endpoint.provider.api_key_command.is_some()
    }

    pub fn all(&self) -> Vec<Secret> {
        self.0.lock().iter().filter_map(|(_, key)| key.get().cloned()).collect()
    }

    fn cell(&self, command: &KeyCommand) -> Arc<OnceCell<Secret>> {
        let mut cells = self.0.lock();
        let known = cells.iter().position(|(known, _)| known == command).and_then(|at| cells.remove(at));
        let entry = known.unwrap_or_else(|| (command.clone(), Arc::default()));
        cells.truncate(limits::KEYS - 1);
        cells.push_front(entry.clone());
        entry.1
    }
}

/// The error repeats nothing that the command printed or was given, since any of it may be secret.
pub(crate) async fn run(command: &KeyCommand, allowed: Duration) -> Result<Secret, String> {
    let KeyCommand { program, arguments, environment } = command;
    let started = Command::new(program)
        .args(arguments)
        .env_clear()
        .envs(environment.iter())
        // It starts outside the workspace, whose files must have no say in what runs.
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn();
    let mut group = Group(started.map_err(|error| format!("cannot be started: {error}"))?);
    let key = timeout(allowed, first_line(&mut group.0)).await;
    key.unwrap_or_else(|_| Err(format!("did not end within {allowed:?}")))
}

/// Password managers print notes below the key, and leave an agent running that holds the pipe open.
async fn first_line(child: &mut Child) -> Result<Secret, String> {
    let mut output = BufReader::new(child.stdout.take().expect("it is piped").take(limits::KEY as u64));
    let mut line = String::new();
    output.read_line(&mut line).await.map_err(|_| "printed something other than text")?;
    if line.len() == limits::KEY {
        return Err(format!("printed a line of {} KiB or more", limits::KEY >> 10));
    }
    match child.wait().await.map_err(|error| format!("was lost: {error}"))? {
        status if !status.success() => Err(format!("failed ({status})")),
        _ if line.trim().is_empty() => Err("printed no key on its first line".to_owned()),
        _ => Ok(Secret::new(line.trim())),
    }
}

/// Ends a command that is given up on, with all that it started.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // It has no id once it has ended by itself.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
