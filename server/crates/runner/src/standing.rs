//! The runner's handle on a sandbox that stands from one command to the next.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use rustix::process::{Pid, Signal};
use sidekeep_host::Channel;
use sidekeep_host::os::own_image_for_a_child;
use sidekeep_host::os::processes::{self, Identity};
use sidekeep_recorder::Recorder;
use sidekeep_sandbox::{Blueprint, Shape};

use super::first_process::Report;
use super::running::{News, watch};
use super::spool::Ending;
use super::task::Script;
use super::{FIRST_PROCESS_ARGUMENT, children, last_words};

/// The sandbox ends when this is dropped, as soon as no command runs in it.
pub struct StandingSandbox {
    pub shape: Shape,
    pub identity: Option<Identity>,
    bubblewrap: Child,
    first_process: Arc<Channel>,
}

impl StandingSandbox {
    /// This returns before the sandbox is ready.
    pub fn build(blueprint: Blueprint, recorder: Option<&Recorder>) -> io::Result<Self> {
        let Blueprint { mut bubblewrap, shape, mount_points, node_script: _open, .. } = blueprint;
        let ((first_process, its_end), (_image, program)) = (Channel::open()?, own_image_for_a_child()?);
        bubblewrap.arg(program).arg(FIRST_PROCESS_ARGUMENT).args(mount_points);
        bubblewrap.process_group(0).stdin(its_end).stdout(Stdio::null()).stderr(Stdio::piped());
        processes::track_descendants(&mut bubblewrap);
        let bubblewrap = children::start(bubblewrap, |mut command| match recorder {
            Some(recorder) => recorder.spawn(command),
            None => command.spawn(),
        })?;
        let identity = Identity::of(Pid::from_child(&bubblewrap));
        Ok(Self { shape, identity, bubblewrap, first_process: Arc::new(first_process) })
    }

    /// The process group of bubblewrap and the first process.
    pub fn group(&self) -> Pid {
        Pid::from_child(&self.bubblewrap)
    }

    /// An error means that nothing ran.
    pub fn run(&self, script: &Script, output: OwnedFd, news: &Sender<News>) -> io::Result<()> {
        let first_process = self.first_process.clone();
        watch(news, move |news| Some(follow(&first_process, news)))?;
        if self.first_process.send(script, Some(output.as_fd())).is_err() {
            self.first_process.finish();
        }
        Ok(())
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

fn follow(first_process: &Channel, news: &Sender<News>) -> News {
    let mut if_it_ends = Some(News::NothingRan);
    while let Ok(Some((report, _))) = first_process.receive() {
        match report {
            // The kernel kills all that is in a sandbox whose first process has ended.
            Report::Begun => if_it_ends = Some(News::ShellEnded(Ending::Signalled(Signal::KILL.as_raw()))),
            Report::ShellEnded(ending) => {
                if_it_ends = None;
                news.send(News::ShellEnded(ending)).ok();
            }
            Report::Childless => return News::Childless,
        }
    }
    children::reap(|_, _| {});
    if_it_ends.map(|last| news.send(last));
    News::Childless
}
