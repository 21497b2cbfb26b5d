//! Makes the changes that a call has announced, with undo and the editors' buffers.

use std::path::Path;

use sidekeep_domain::ToolOutcome;
use sidekeep_protocol::facts::{Changes, FileChange, ToolStatus};
use sidekeep_tools::Revision;
use tracing::warn;

use super::Workers;
use super::host::CallHost;
use super::sight::{change_own_file, is_as_planned};

impl CallHost {
    /// It blocks, and is safe to repeat. Once the first file has changed, the rest follow even if the call is stopped.
    pub(super) fn change_files(
        &self,
        changes: &[(Box<dyn Revision>, FileChange)],
        spool: &Path,
    ) -> ToolOutcome {
        let assignment = &self.assignment;
        let Workers { buffers, reader, .. } = &self.workers;
        let (scene, holder) = (assignment.scene(), assignment.holder());
        // Neither undo nor an editor knows the sandbox's own files.
        let own: Vec<_> = changes.iter().map(|(revision, _)| self.redirect(&**revision)).collect();
        let is_as_expected = |place: usize, change: &FileChange| match &own[place] {
            Some(own) => is_as_planned(own, change),
            None => buffers.is_as_expected(scene, change),
        };
        buffers.note_problems(scene, changes.iter().map(|(_, change)| change.path.as_str()));
        let mut evicted_bytes: Option<u64> = None;
        let mut keep = |place: usize, change: &FileChange| {
            if own[place].is_some() {
                return Ok(());
            }
            let evicted = reader.versions.keep_change(&holder, &assignment.root, change)?;
            evicted_bytes = evicted_bytes.into_iter().chain(evicted).reduce(u64::saturating_add);
            Ok::<_, std::io::Error>(())
        };
        let obstacle =
            changes.iter().enumerate().find_map(|(place, (_, change))| match keep(place, change) {
                Err(error) => {
                    Some(format!("cannot keep {} for undo, so nothing was changed: {error}", change.path))
                }
                Ok(()) if place > 0 && !is_as_expected(place, change) => Some(format!(
                    "something else changed {} in the meantime, so nothing was changed. Read it again",
                    change.path
                )),
                Ok(()) => None,
            });

        let mut made = Vec::new();
        let mut failures = Vec::new();
        for (place, (revision, change)) in changes.iter().enumerate() {
            // Even then, a change that was made before a crash must be found and reported.
            let stopping = place == 0 && (assignment.stop.is_cancelled() || obstacle.is_some());
            let spool = if place == 0 { spool.to_owned() } else { spool.join(place.to_string()) };
            let outcome = match &own[place] {
                Some(own) => change_own_file(scene.root, own, change, &spool, stopping),
                None => buffers.change_file(scene, &**revision, change, &spool, stopping),
            };
            if outcome.status != ToolStatus::Ok && place == 0 {
                return obstacle.map_or(outcome, ToolOutcome::error);
            } else if outcome.status != ToolStatus::Ok {
                // A later change may be the deletion of the file that this one was to be moved from.
                failures.extend(outcome.error);
                failures.extend(
                    changes[place + 1..].iter().map(|(_, left)| format!("{} was not changed", left.path)),
                );
                break;
            }
            keep(place, change).unwrap_or_else(|error| warn!(%error, "cannot keep a file's new version"));
            made.push(outcome);
        }
        let changes = evicted_bytes.map(|_| Changes { evicted_bytes, ..Changes::default() }.into());
        ToolOutcome { changes, ..combine_outcomes(made, &failures) }
    }
}

/// Undo looks at the files of a call whose result is unknown, so it can take back a part.
fn combine_outcomes(made: Vec<ToolOutcome>, failures: &[String]) -> ToolOutcome {
    let output = made.iter().map(|outcome| outcome.output.as_str()).collect::<Vec<_>>().join("\n");
    let mut seen = made.into_iter().filter_map(|outcome| outcome.seen);
    let outcome = match failures {
        [] => ToolOutcome::ok(""),
        _ => {
            ToolOutcome::not_ok(ToolStatus::Unknown, format!("only a part was done: {}", failures.join("; ")))
        }
    };
    ToolOutcome { output, seen: seen.next(), also_seen: seen.collect(), ..outcome }
}
