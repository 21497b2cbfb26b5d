//! The runner's handle on a sandbox that stands from one command to the next.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::Arc;

use rustix::process::Pid;
use sidekeep_host::Channel;
use sidekeep_host::os::inside::WatchedMounts;
use sidekeep_host::os::own_image_for_a_child;
use sidekeep_host::os::processes::{self, Identity};
use sidekeep_recorder::Recorder;
use sidekeep_sandbox::{Blueprint, Shape};

use super::running::Started;
use super::task::Script;
use super::{FIRST_PROCESS_ARGUMENT, children, last_words};

/// The sandbox ends when this is dropped, as soon as no command runs in it.
pub struct StandingSandbox {
    pub identity: Option<Identity>,
    shape: Shape,
    machines_mounts: WatchedMounts,
    bubblewrap: Child,
    first_process: Arc<Channel>,
}

impl StandingSandbox {
    /// This returns before the sandbox is ready.
    pub fn build(blueprint: Blueprint, recorder: Option<&Recorder>) -> io::Result<Self> {
        let Blueprint { mut bubblewrap, shape, mount_points, node_script: _open, .. } = blueprint;
        let ((first_process, its_end), (_image, program)) = (Channel::pair()?, own_image_for_a_child()?);
        bubblewrap.arg(program).arg(FIRST_PROCESS_ARGUMENT).args(mount_points);
        bubblewrap.process_group(0).stdin(its_end).stdout(Stdio::null()).stderr(Stdio::piped());
        processes::track_descendants(&mut bubblewrap);
        let machines_mounts = WatchedMounts::from_now()?;
        let bubblewrap = children::start(bubblewrap, |mut command| match recorder {
            Some(recorder) => recorder.spawn(command),
            None => command.spawn(),
        })?;
        let identity = Identity::of(Pid::from_child(&bubblewrap));
        Ok(Self { identity, shape, machines_mounts, bubblewrap, first_process: Arc::new(first_process) })
    }

    /// Whether it is the sandbox that would be built from this.
    pub fn fits(&self, blueprint: &Blueprint) -> bool {
        self.shape == blueprint.shape && !self.machines_mounts.have_changed()
    }

    /// Has the first process check its mounts while the runner does the last of its own work.
    pub fn announce_a_command(&self) {
        self.first_process.send(&None::<Script>, None).ok();
    }

    /// A first process that gets only a part of the script ends, and has begun nothing.
    pub fn run(&self, script: &Script, output: OwnedFd) -> Started {
        if self.first_process.send(script, Some(output.as_fd())).is_err() {
            self.first_process.finish();
        }
        Started { group: Pid::from_child(&self.bubblewrap), reports: self.first_process.clone() }
    }

    /// Ends it while no command runs in it.
    pub fn end(mut self) {
        self.first_process.finish();
        self.bubblewrap.wait().ok();
    }

    /// Call this once it has ended by itself.
    pub fn last_words(self) -> String {
        last_words(self.bubblewrap.stderr)
    }
}
