//! Learns what a command or an MCP call changes, and asks before it changes what undo cannot keep.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, ToolOutcome};
use sidekeep_permissions::{Deletion, deletions};
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::{Access, Changes, FileDelta, PathChange};
use sidekeep_recorder::{BackEnd, NoRoom, Order, Recording, Watch};
use sidekeep_sandbox::{Confiner, Sandbox};
use sidekeep_undo::Holder;
use tracing::warn;

use super::asker::Asker;
use super::{Assignment, Workers};

/// How soon the question of a paused command is noticed.
const QUESTION_POLL: Duration = Duration::from_millis(100);

/// Whether commands in the sandbox are recorded. The error says why they are compared instead.
pub fn check_recording(config: &Config, root: &Path, environment: &Environment) -> Result<(), String> {
    let settings = &config.settings.sandbox;
    let path = sidekeep_sandbox::Reach::of(root, &settings.writable, environment).trusted_path(environment);
    let confiner = settings.enabled.then(|| sidekeep_sandbox::probe(root, path.as_deref()).ok());
    check_recording_in(confiner.flatten().as_ref(), config)
}

fn check_recording_in(confiner: Option<&Confiner>, config: &Config) -> Result<(), String> {
    if !config.settings.sandbox.record {
        return Err("`sandbox.record` is false".to_owned());
    }
    sidekeep_runner::can_record(confiner.ok_or("commands run without the sandbox")?)
}

/// What this machine has for running one command.
pub(super) struct Means {
    pub trusted_path: Option<String>,
    pub confiner: Result<Confiner, String>,
    pub back_end: BackEnd,
}

impl Default for Means {
    fn default() -> Self {
        Self {
            trusted_path: None,
            confiner: Err("it has no sandbox".to_owned()),
            back_end: BackEnd::Comparing,
        }
    }
}

impl Assignment {
    pub(super) fn holder(&self) -> Holder {
        Holder { session: self.ticket.session.clone(), turn: self.commands.roots_turn.clone() }
    }
}

impl Workers {
    pub(super) fn watch(
        &self,
        assignment: &Assignment,
        call: Sequence,
        recording: Recording,
        sandbox: Option<&Sandbox>,
    ) -> Watch {
        let (versions, root) = (self.reader.versions.clone(), assignment.root.clone());
        let compared = sandbox.filter(|sandbox| !sandbox.is_recorded);
        let out_of_reach =
            compared.map(|sandbox| sandbox.out_of_reach(&root, &assignment.environment)).unwrap_or_default();
        Watch { versions, holder: assignment.holder(), root, out_of_reach, recording, call }
    }

    /// The recording of a call that ends with its result, and goes with its spool.
    pub(super) fn recording_in(spool: &Path) -> Recording {
        Recording::at(spool.join("recording"))
    }

    pub(super) async fn means(&self, assignment: &Assignment, is_sandboxed: bool) -> Means {
        if !is_sandboxed {
            return Means::default();
        }
        let assignment = assignment.clone();
        self.off_the_runtime(move || {
            let trusted_path = assignment.reach().trusted_path(&assignment.environment);
            let confiner = sidekeep_sandbox::probe(&assignment.root, trusted_path.as_deref());
            let can_record = check_recording_in(confiner.as_ref().ok(), &assignment.config).is_ok();
            let back_end = if can_record { BackEnd::Recording } else { BackEnd::Comparing };
            Means { trusted_path, confiner, back_end }
        })
        .await
    }

    pub(super) async fn begin_watch(
        &self,
        assignment: &Assignment,
        watch: &Watch,
        back_end: BackEnd,
        is_background: bool,
    ) -> Option<Order> {
        let (watch, stop, recordings) =
            (watch.clone(), assignment.stop.clone(), assignment.commands.recordings.clone());
        self.off_the_runtime(move || {
            // The call may make a background command write to a file that is still being kept afresh.
            wait_for_cuts(&recordings);
            watch.begin(back_end, is_background, &stop)
        })
        .await
    }

    /// Adds to the outcome what the call changed.
    pub(super) async fn finish_watch(&self, watch: Watch, outcome: &mut ToolOutcome) {
        let buffers = self.buffers.clone();
        let is_a_save = move |change: &PathChange| {
            let after = change.after.as_ref().and_then(|entry| entry.version.clone());
            buffers.is_a_save(&FileDelta { path: change.path.clone(), before: None, after, mode: None })
        };
        let changes: Changes = self.off_the_runtime(move || watch.finish(is_a_save)).await;
        outcome.changes = (!changes.is_empty()).then(|| changes.into());
    }

    /// Passes the question of a paused command to the person, and the answer back. It never ends.
    pub(super) async fn relay_question(recording: &Recording, asker: &Asker) -> ToolOutcome {
        loop {
            tokio::time::sleep(QUESTION_POLL).await;
            if let Some(NoRoom { path, size, .. }) = recording.question() {
                let may_go_on = asker.permit(Access::Unkept { path, size }).await.is_ok();
                recording
                    .give_answer(may_go_on)
                    .unwrap_or_else(|error| warn!(%error, "cannot answer a command"));
            }
        }
    }

    /// A comparison cannot pause a command, so it asks beforehand about what the command plainly deletes.
    pub(super) async fn permit_deletions(
        &self,
        assignment: &Assignment,
        command: &str,
        asker: &Asker,
    ) -> Result<(), String> {
        let (versions, root, command) =
            (self.reader.versions.clone(), assignment.root.clone(), command.to_owned());
        let first_loss = move || {
            let uncovered = |deletion: &Deletion| {
                versions.first_uncovered(&root, paths_of(&root, deletion), deletion.only_ignored)
            };
            deletions(&command).iter().find_map(uncovered)
        };
        let Some((path, size)) = self.off_the_runtime(first_loss).await else { return Ok(()) };
        let refusal = |why| format!("it would delete {path}, which undo cannot bring back, and {why}");
        asker.permit(Access::Unkept { path: path.clone(), size }).await.map_err(refusal)
    }

    /// A panic ends the process, so the only failure is that the runtime is shutting down.
    async fn off_the_runtime<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.runtime.spawn_blocking(work).await.unwrap_or_default()
    }
}

/// Has the background commands of every session list what they have changed, and waits for that.
pub fn cut_all(recordings: &Path) {
    for session in recordings.read_dir().into_iter().flatten().flatten() {
        for (id, recording) in Recording::all_in(&session.path()) {
            recording
                .ask_for_cut(None)
                .unwrap_or_else(|error| warn!(%id, %error, "cannot ask for a command's changes"));
        }
        wait_for_cuts(&session.path());
    }
}

/// Waits for each background command whose recording is in `folder` to make the batches that it was asked for.
pub fn wait_for_cuts(folder: &Path) {
    for (id, recording) in Recording::all_in(folder) {
        recording
            .wait_for_cuts()
            .unwrap_or_else(|error| warn!(%id, %error, "cannot list a command's changes"));
    }
}

/// The paths that the shell would make of it now. No link at the end of one is followed.
fn paths_of(root: &Path, deletion: &Deletion) -> Vec<PathBuf> {
    let mut paths = vec![if deletion.is_absolute() { PathBuf::from("/") } else { root.to_owned() }];
    for pattern in deletion.components() {
        let expand = |folder: PathBuf| match pattern.literal() {
            Some(name @ ("." | "..")) => Vec::from_iter(folder.join(name).canonicalize()),
            Some(name) => Vec::from_iter(folder.canonicalize().map(|folder| folder.join(name))),
            None => {
                let entries = folder
                    .canonicalize()
                    .and_then(|folder| folder.read_dir())
                    .into_iter()
                    .flatten()
                    .flatten();
                entries
                    .filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()))
                    .map(|it| it.path())
                    .collect()
            }
        };
        paths = paths.into_iter().flat_map(expand).collect();
    }
    paths
}
