//! What the editor is sent about its buffers.

use std::collections::HashMap;
use std::path::Path;

use lsp_types::notification::{Notification, ShowMessage};
use lsp_types::request::{ApplyWorkspaceEdit, Request};
use lsp_types::{
    ApplyWorkspaceEditParams, DocumentChanges, MessageType, OneOf, OptionalVersionedTextDocumentIdentifier,
    Range, ShowMessageParams, TextDocumentEdit, TextEdit, Url, WorkspaceEdit,
};
use serde_json::{Value, json};
use sidekeep_files::merge::replacements;
use sidekeep_protocol::rpc;
use tokio::sync::mpsc::UnboundedSender;

use super::buffer::Remedy;
use crate::lsp::documents::Document;
use crate::lsp::positions::Counting;
use crate::show::safe::defuse;

pub struct Messages {
    outbox: UnboundedSender<String>,
    pub counting: Counting,
    requests: u64,
    /// The id and the version of each document's latest edit.
    unanswered: HashMap<Url, (String, i32)>,
}

impl Messages {
    pub fn new(outbox: UnboundedSender<String>) -> Self {
        Self { outbox, counting: Counting::default(), requests: 0, unanswered: HashMap::new() }
    }

    pub fn apply(&mut self, remedy: Option<Remedy>, uri: &Url, document: &Document) {
        let trouble = match remedy {
            None => return,
            Some(Remedy::Edit(text)) => return self.edit(uri, document, &text),
            Some(Remedy::Conflict) => "on lines that you have changed too",
            Some(Remedy::Rejected) => "and the editor did not take the edit",
        };
        self.warn(&format!(
            "the agent changed {} {trouble}. Saving overwrites its change; reloading drops yours",
            name(uri)
        ));
    }

    /// The document and version that the request with this id was to edit.
    pub fn answered(&mut self, id: &str) -> Option<(Url, i32)> {
        let (uri, (_, version)) = self.unanswered.extract_if(|_, (sent, _)| sent == id).next()?;
        Some((uri, version))
    }

    pub fn forget(&mut self, uri: &Url) {
        self.unanswered.remove(uri);
    }

    pub fn warn(&self, text: &str) {
        let params =
            ShowMessageParams { typ: MessageType::WARNING, message: format!("Sidekeep: {}", defuse(text)) };
        self.outbox.send(rpc::notification(ShowMessage::METHOD, &params)).ok();
    }

    fn edit(&mut self, uri: &Url, document: &Document, text: &str) {
        let mut position = self.counting.positions(&document.text);
        let edits = replacements(&document.text, text).into_iter().map(|(range, new)| {
            OneOf::Left(TextEdit::new(Range::new(position(range.start), position(range.end)), new.to_owned()))
        });
        let text_document = OptionalVersionedTextDocumentIdentifier::new(uri.clone(), document.version);
        let changes =
            DocumentChanges::Edits(vec![TextDocumentEdit { text_document, edits: edits.collect() }]);
        let edit = WorkspaceEdit { document_changes: Some(changes), ..Default::default() };
        let params = ApplyWorkspaceEditParams { label: Some("Sidekeep".to_owned()), edit };

        let id = self.request(ApplyWorkspaceEdit::METHOD, json!(params));
        self.unanswered.insert(uri.clone(), (id, document.version));
    }

    /// Gives the id that the editor's response will have.
    pub fn request(&mut self, method: &str, params: Value) -> String {
        self.requests += 1;
        let id = format!("buffers/{}", self.requests);
        self.outbox
            .send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string())
            .ok();
        id
    }
}

pub fn name(uri: &Url) -> String {
    let path = uri.to_file_path().unwrap_or_default();
    Path::new(path.file_name().unwrap_or_default()).display().to_string()
}
