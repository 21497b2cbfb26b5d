//! The service's handle on a runner, and the runners that wait for their turn's next command.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{ChildStderr, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use sidekeep_host::Channel;
use sidekeep_host::os::{BackEnds, own_image};
use sidekeep_protocol::SessionId;
use sidekeep_sandbox::Sandbox;

use super::task::Task;
use super::{RUNNER_ARGUMENT, last_words, limits};

/// A runner exits once this is dropped and its command has ended.
pub struct Runner {
    channel: Channel,
    errors: Option<ChildStderr>,
    /// It is present if the runner may take another task.
    kind: Option<Kind>,
    is_new: bool,
}

/// What a runner cannot change about itself, and whose turn it serves.
#[derive(PartialEq)]
struct Kind {
    tree: SessionId,
    variables: BTreeMap<String, String>,
    sandbox: Sandbox,
    is_recorded: bool,
}

#[derive(Clone, Default)]
pub struct IdleRunners(Arc<Mutex<VecDeque<Runner>>>);

impl IdleRunners {
    /// Lets those go that served the tree of sessions with this root.
    pub fn dismiss(&self, tree: &SessionId) {
        self.0.lock().retain(|runner| runner.kind.as_ref().is_some_and(|kind| kind.tree != *tree));
    }

    /// Gives an idle runner that fits, or else starts one with these variables.
    pub(crate) fn runner_for(
        &self,
        task: &Task,
        tree: SessionId,
        variables: BTreeMap<String, String>,
    ) -> io::Result<Runner> {
        let is_recorded = task.recording.is_some();
        let sandbox = task.sandbox.as_ref().filter(|_| task.may_share_its_runner());
        let kind = sandbox.map(|(sandbox, _)| Kind {
            tree,
            variables: variables.clone(),
            sandbox: sandbox.clone(),
            is_recorded,
        });
        if let Some(runner) = kind.as_ref().and_then(|kind| self.take(kind)) {
            return Ok(runner);
        }
        let (channel, its_end) = Channel::pair()?;
        let mut command = Command::new(own_image()?);
        command.arg0("sidekeep").arg(RUNNER_ARGUMENT).current_dir(&task.root).env_clear().envs(variables);
        BackEnds::pass_on(&mut command);
        let mut child = command.stdin(its_end).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let errors = child.stderr.take();
        // The runner detaches itself, and this go-between ends at once.
        child.wait()?;
        Ok(Runner { channel, errors, kind, is_new: true })
    }

    /// Call this once the runner has let go of its line.
    pub(crate) fn keep(&self, runner: Runner) {
        if runner.kind.is_some() {
            let mut idle = self.0.lock();
            idle.push_front(Runner { is_new: false, ..runner });
            idle.truncate(limits::IDLE_RUNNERS);
        }
    }

    fn take(&self, kind: &Kind) -> Option<Runner> {
        let mut idle = self.0.lock();
        let place = idle.iter().position(|runner| runner.kind.as_ref() == Some(kind))?;
        idle.remove(place)
    }
}

impl Runner {
    /// A runner that is gone, or that gets only a part of the task, leaves the line free and makes no claim.
    pub fn give(&self, task: &Task, line: File) {
        if self.channel.send(task, Some(line.as_fd())).is_err() {
            self.channel.finish();
        }
    }

    /// Call this if it made no claim. One that had served before may simply have chosen to exit, which is no failure.
    pub fn why_it_failed(self) -> Option<String> {
        let words = self.is_new.then(|| last_words(self.errors))?;
        Some(if words.is_empty() { "its runner ended at once".to_owned() } else { words })
    }
}
