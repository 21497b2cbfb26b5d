//! The person's buffers, as the interface in standard LSP needs them for a review.

use std::path::PathBuf;
use std::sync::Arc;

use lsp_types::Url;
use parking_lot::Mutex;

use super::{Buffers, Shared};
use crate::lsp::documents::Document;

#[derive(Clone)]
pub struct OpenFiles(Arc<Mutex<Shared>>);

impl Buffers {
    pub fn open_files(&self) -> OpenFiles {
        OpenFiles(self.shared.clone())
    }
}

impl OpenFiles {
    /// Gives each buffer with its path, which is free of symbolic links.
    pub fn list(&self) -> Vec<(Url, PathBuf)> {
        self.0.lock().buffers.iter().map(|(uri, buffer)| (uri.clone(), buffer.path().to_owned())).collect()
    }

    /// Has the editor take in what the buffer has missed on disk. Gives the text only if it has missed nothing.
    pub fn bring_up_to_date(&self, uri: &Url) -> Option<Document> {
        let Shared { documents, buffers, messages, .. } = &mut *self.0.lock();
        let (buffer, document) = buffers.get_mut(uri).zip(documents.get(uri))?;
        messages.apply(buffer.catch_up(document), uri, document);
        (!buffer.awaits_edit(document)).then(|| document.clone())
    }
}
