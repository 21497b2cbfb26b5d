//! What happens to the session itself: compactions, reverts, and the files that commands changed.

use sidekeep_protocol::facts::{Checkpoint, Compacted, FilesChanged, FilesRestored, Reverted, Trigger};
use sidekeep_protocol::{Event, Sequence};

use super::{Transcript, Viewer};
use crate::show::{Line, gist, sessions, style, words};

impl Transcript {
    pub(super) fn compacted(&mut self, compacted: &Compacted) {
        self.spend(compacted.summary.as_ref().and_then(|summary| summary.usage));
        self.release_held();
        self.note(style::DIM, "≡", &format!("Compacted: {}", gist::compaction(compacted)));
    }

    /// The model's answer may be held back, so this leaves it be.
    pub(super) fn files_changed(&mut self, changed: &FilesChanged) {
        if !changed.files.is_empty() {
            let paths = words::some(changed.files.iter().map(|file| &file.delta.path));
            self.note(style::DIM, "±", &format!("Changed while commands ran: {paths}"));
        }
        if let Some(why) = &changed.incomplete {
            self.note(style::DIM, "!", &format!("Not all that commands changed can be undone: {why}"));
        }
    }

    pub(super) fn reverted(&mut self, event: &Event, reverted: &Reverted) {
        if self.has_reported(event.sequence) {
            return;
        }
        self.note(style::WARNING, "↶", &format!("Reverted {}", gist::reversal(reverted)));
        if !reverted.files.is_empty() {
            self.hint(&words::some(reverted.files.iter().map(|file| &file.path)));
        }
        if self.viewer == Viewer::Attached {
            let files_only = if reverted.conversation { "" } else { " --files-only" };
            self.hint(&format!("To undo this: /revert {}{files_only}", event.sequence.previous()));
        }
    }

    pub(super) fn restored(&mut self, event: &Event, restored: &FilesRestored) {
        let revert = event.source_event_id.as_ref().and_then(|source| source.sequence());
        if !revert.is_some_and(|revert| self.has_reported(revert)) {
            for file in &restored.failed {
                self.screen
                    .print(&Line::of(style::WARNING, format!("  ! {} was left: {}", file.path, file.reason)));
            }
        }
    }

    pub(super) fn checkpoint(&mut self, checkpoint: &Checkpoint) {
        if checkpoint.trigger == Trigger::Request && self.viewer == Viewer::Attached {
            let label = checkpoint.label.as_ref().map(|label| format!(" \"{label}\"")).unwrap_or_default();
            let at = checkpoint.base_sequence;
            self.note(style::DIM, "◆", &format!("Checkpoint{label} · /revert {at} comes back to it"));
        }
    }

    pub fn print_pins(&mut self, pins: &[String]) {
        self.set_apart();
        sessions::pins(pins).iter().for_each(|line| self.screen.print(line));
    }

    fn has_reported(&self, revert: Sequence) -> bool {
        self.reported_reverts.contains(&revert.previous())
    }
}
