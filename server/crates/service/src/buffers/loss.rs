//! Tells the model that a save has overwritten its change, with its next result or prompt.

use std::path::PathBuf;

use sidekeep_engine::Input;
use sidekeep_files::location::name_of;
use sidekeep_files::text::add_note;
use sidekeep_host::Overwritten;
use sidekeep_protocol::facts::{Attachment, AttachmentKind};

use super::{Buffers, Scene};

/// What a session has yet to hear of saves that overwrote its changes.
pub struct Loss {
    record: Overwritten,
    files: Vec<PathBuf>,
    words: String,
}

impl Buffers {
    pub fn loss(&self, scene: Scene) -> Option<Loss> {
        let record = Overwritten::of(&self.folders, &scene.session.0);
        let files = Some(record.files()).filter(|files| !files.is_empty())?;
        let names = files.iter().map(|file| name_of(scene.root, file)).collect::<Vec<_>>().join(", ");
        let words = format!(
            "A save in the user's editor overwrote your change to {names}. Read it again before you go on."
        );
        Some(Loss { record, files, words })
    }
}

impl Loss {
    pub fn added_to(&self, result: &Input) -> Input {
        let mut result = result.clone();
        if let Input::Finished { outcome, .. } = &mut result {
            add_note(&mut outcome.output, &self.words);
        }
        result
    }

    pub fn attachment(&self) -> Attachment {
        let (label, quote) = (Some("Sidekeep".to_owned()), Some(self.words.clone()));
        Attachment {
            kind: AttachmentKind::Diagnostics,
            label,
            quote,
            path: None,
            url: None,
            lines: None,
            comment: None,
            data: None,
        }
    }

    /// Call this only once the words are in the journal.
    pub fn mark_told(self) {
        self.record.remove(&self.files);
    }
}
