//! Lays the editors' unsaved changes over the files as they are now.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sidekeep_domain::{ToolOutcome, digest};
use sidekeep_files::location::name_of;
use sidekeep_files::merge::carry;
use sidekeep_files::text::add_note;
use sidekeep_files::unsaved::OnDisk;
use sidekeep_files::unsaved::{Unsaved, UnsavedFile};
use sidekeep_host::EditorAddress;
use sidekeep_protocol::Digest;
use sidekeep_protocol::link::{ToEditor, UnsavedBuffer};

use super::editors::{Editors, Silent};

/// One note names at most this many files.
const NAMED: usize = 10;

#[derive(Default)]
pub struct Overlay {
    pub files: Unsaved,
    /// For each of `files`, the texts that went into it.
    pub taken: BTreeMap<PathBuf, Vec<Taken>>,
    left_out: BTreeSet<PathBuf>,
    is_unsure: bool,
}

pub struct Taken {
    pub editor: EditorAddress,
    pub buffer: String,
    pub text: String,
}

impl Overlay {
    /// Gathers the unsaved text of a file, or of all in a folder. `is_past` says whether some file once had a version.
    pub fn gather(editors: &Editors, root: &Path, under: &Path, is_past: impl Fn(&Digest) -> bool) -> Self {
        let (mut overlay, mut buffers) = (Self::default(), Vec::new());
        for editor in editors.near(root) {
            match editors.call::<UnsavedBuffer>(&editor, &ToEditor::Unsaved { under: under.to_owned() }) {
                Ok(found) => buffers.extend(found.into_iter().map(|buffer| (editor.clone(), buffer))),
                Err(Silent) => overlay.is_unsure = true,
            }
        }
        // Where two disagree, the one that the person used last prevails.
        buffers.sort_by_key(|(_, buffer)| Reverse(buffer.changed_at));
        buffers.into_iter().for_each(|(editor, buffer)| overlay.add(editor, buffer, &is_past));
        overlay
    }

    fn add(&mut self, editor: EditorAddress, buffer: UnsavedBuffer, is_past: impl Fn(&Digest) -> bool) {
        let UnsavedBuffer { name, path, base, text, changed_at } = buffer;
        let below = match self.files.get(&path) {
            Some(file) => file.clone(),
            None => match OnDisk::at(&path) {
                OnDisk::Text(text) => UnsavedFile { on_disk: Some(digest(text.as_bytes())), text },
                OnDisk::Nothing => UnsavedFile { on_disk: None, text: base.clone() },
                OnDisk::Other => return self.leave_out(path),
            },
        };
        let Some(merged) = carry(&base, &text, &below.text) else { return self.leave_out(path) };
        let version = digest(merged.as_bytes());
        // A front that has just started cannot tell unsaved text from a buffer that has fallen behind.
        let is_stale = changed_at.is_none() && is_past(&version);
        if !is_stale && below.on_disk != Some(version) {
            self.taken.entry(path.clone()).or_default().push(Taken { editor, buffer: name, text });
            self.files.insert(path, UnsavedFile { text: merged, ..below });
        }
    }

    fn leave_out(&mut self, path: PathBuf) {
        self.left_out.insert(path);
    }

    /// Tells the model what it could not be shown.
    pub fn annotate(&self, root: &Path, outcome: &mut ToolOutcome) {
        if !self.left_out.is_empty() {
            let names: Vec<_> = self.left_out.iter().take(NAMED).map(|path| name_of(root, path)).collect();
            let names = names.join(", ");
            add_note(
                &mut outcome.output,
                &format!(
                    "An editor has unsaved changes to {names} that conflict with this text, and are not in it."
                ),
            );
        }
        if self.is_unsure {
            add_note(
                &mut outcome.output,
                "An editor did not answer, so any unsaved text that it has is not in this.",
            );
        }
    }
}
