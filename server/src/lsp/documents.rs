//! The documents that the editor has open.

use std::collections::HashMap;

use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Notification,
};
use lsp_types::{DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Url};
use serde::Deserialize;

use super::standard::Document;
use crate::rpc::Call;

#[derive(Default)]
pub struct Documents(HashMap<Url, Document>);

impl Documents {
    pub fn get(&self, uri: &Url) -> Option<Document> {
        self.0.get(uri).cloned()
    }

    pub fn apply(&mut self, call: &Call) -> Option<Document> {
        match call.method.as_str() {
            DidOpenTextDocument::METHOD => {
                let opened = DidOpenTextDocumentParams::deserialize(&call.params).ok()?.text_document;
                self.0.insert(opened.uri, Document { text: opened.text, version: opened.version })
            }
            DidChangeTextDocument::METHOD => {
                let mut changed = DidChangeTextDocumentParams::deserialize(&call.params).ok()?;
                let (text, version) = (changed.content_changes.pop()?.text, changed.text_document.version);
                self.0.insert(changed.text_document.uri, Document { text, version })
            }
            DidCloseTextDocument::METHOD => {
                self.0.remove(&DidCloseTextDocumentParams::deserialize(&call.params).ok()?.text_document.uri)
            }
            _ => None,
        }
    }
}
