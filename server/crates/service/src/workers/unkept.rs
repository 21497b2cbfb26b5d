//! Keeps a command from the files that a comparison could not bring back, where none can be recorded.
//!
//! A recorded command is paused at such a file. Seatbelt can only refuse it, so the question comes after the refusal,
//! and the model runs the command again.

use std::fs;
use std::path::{Path, PathBuf};

use sidekeep_domain::ToolOutcome;
use sidekeep_files::text::add_note;
use sidekeep_host::os::BackEnds;
use sidekeep_host::repository::Names;
use sidekeep_protocol::facts::Access;
use sidekeep_sandbox::Sandbox;
use sidekeep_undo::name;

use super::asker::Asker;
use super::{Assignment, Workers};

/// The most files that one profile locks. With more, the question comes before the command.
const LOCKED: usize = 200;

impl Workers {
    /// This comes after the baseline. The error is for the model.
    pub(super) async fn files_to_lock(
        &self,
        assignment: &Assignment,
        command: &str,
        asker: &Asker,
    ) -> Result<Vec<PathBuf>, String> {
        if BackEnds::current() == BackEnds::Linux {
            return Ok(Vec::new());
        }
        let unlocked = assignment.commands.scratch.unlocked();
        if fs::read(&unlocked).is_ok_and(|allowed| allowed == command.as_bytes()) {
            fs::remove_file(unlocked).ok();
            return Ok(Vec::new());
        }
        let (versions, root) = (self.reader.versions.clone(), assignment.root.clone());
        let listed = self.runtime.spawn_blocking(move || versions.unkept_files(&root, LOCKED + 1)).await;
        let listed = listed.ok().and_then(Result::ok);
        // No comparison covers the git folder of a linked worktree, and with that locked nothing could be committed.
        let shared = Names::of(&assignment.root).store().map(|folder| (folder.display().to_string(), 0));
        let can_lock = shared.is_none() && listed.as_ref().is_some_and(|files| files.len() <= LOCKED);
        // With no list, the question is about the whole workspace.
        let listed = listed.unwrap_or_else(|| vec![(".".to_owned(), 0)]);
        let files: Vec<_> = shared.into_iter().chain(listed).collect();
        let access = |(path, size): &(String, u64)| Access::Unkept { path: path.clone(), size: *size };
        if files.iter().any(|file| asker.is_permitted(&access(file))) {
            return Ok(Vec::new());
        }
        if !can_lock {
            let refusal = |why| format!("it could change files that undo cannot bring back, and {why}");
            return asker.permit(access(&files[0])).await.map(|()| Vec::new()).map_err(refusal);
        }
        Ok(files.iter().map(|(path, _)| assignment.root.join(name::decode(path))).collect())
    }
}

impl Assignment {
    pub(super) async fn offer_to_unlock(
        &self,
        sandbox: &Sandbox,
        command: &str,
        asker: &Asker,
        outcome: &mut ToolOutcome,
    ) {
        let Some(file) = sandbox.refused_unkept(outcome) else { return };
        let inside: &Path = file.strip_prefix(&self.root).unwrap_or(file);
        let path = name::encode(inside.as_os_str().as_encoded_bytes());
        let size = file.symlink_metadata().map_or(0, |found| found.len());
        let allow =
            || fs::write(self.commands.scratch.unlocked(), command).map_err(|error| error.to_string());
        let note = match asker
            .permit(Access::Unkept { path: path.clone(), size })
            .await
            .and_then(|()| allow())
        {
            Ok(()) => format!(
                "{path} was locked, since undo cannot bring it back. The user now allows the change: run this very \
                 command again, with no further argument."
            ),
            Err(why) => format!(
                "{path} is locked, since undo cannot bring it back, and {why}. Do not work around that."
            ),
        };
        add_note(&mut outcome.output, &note);
    }
}
