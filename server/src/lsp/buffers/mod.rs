//! Follows the editor's buffers, shows their unsaved text to services, and brings the agent's changes into
//! them. `docs/editors.md` gives the rules.
//!
//! Nothing here awaits, so every change is applied before the next message is read. Typing sends nothing to
//! a service: that asks, when a tool needs a file.

mod buffer;
mod diagnostics;
mod disk;
mod listener;
mod messages;
mod open_files;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Notification,
};
use lsp_types::{DidChangeTextDocumentParams, DidOpenTextDocumentParams, TextDocumentItem, Url};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use sidekeep_host::resolved;
use sidekeep_host::{EditorListing, Folders, Overwritten};
use sidekeep_protocol::link::{FileProblems, ToEditor, UnsavedBuffer};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::documents::Document;
use super::documents::{Documents, Dropped};
use super::positions::Counting;
use crate::rpc::Call;
use buffer::{Buffer, Saving};
use diagnostics::Diagnostics;
use messages::{Messages, name};
pub use open_files::OpenFiles;

/// One answer to a service holds this much of the buffers and their saved versions, or else only one buffer.
const ANSWER_BYTES: usize = 16 << 20;

pub struct Buffers {
    shared: Arc<Mutex<Shared>>,
    outputs: UnboundedReceiver<String>,
}

struct Shared {
    this: Weak<Mutex<Shared>>,
    folders: Folders,
    roots: Vec<PathBuf>,
    documents: Documents,
    /// There is a buffer for each document but Sidekeep's own pages.
    buffers: HashMap<Url, Buffer>,
    messages: Messages,
    diagnostics: Diagnostics,
    /// This is set from the first buffer on. It holds `None` if services cannot reach this front.
    listing: Option<Option<EditorListing>>,
    has_warned_of_number: bool,
    has_warned_of_size: bool,
}

impl Buffers {
    pub fn new(folders: Folders) -> Self {
        let (outbox, outputs) = unbounded_channel();
        let shared = Arc::new_cyclic(|this| {
            Mutex::new(Shared {
                this: this.clone(),
                folders,
                roots: Vec::new(),
                documents: Documents::default(),
                buffers: HashMap::new(),
                messages: Messages::new(outbox),
                diagnostics: Diagnostics::default(),
                listing: None,
                has_warned_of_number: false,
                has_warned_of_size: false,
            })
        });
        Self { shared, outputs }
    }

    pub fn count_as(&self, counting: Counting) {
        self.shared.lock().messages.counting = counting;
    }

    /// Services hear only of files in these workspaces.
    pub fn serve(&self, roots: Vec<PathBuf>) {
        let mut shared = self.shared.lock();
        shared.roots = roots;
        shared.announce();
    }

    /// Services can then reach this front even while it has no buffer.
    pub fn offer_diagnostics(&self) {
        let mut shared = self.shared.lock();
        shared.diagnostics.is_offered = true;
        shared.listen();
    }

    pub fn document(&self, uri: &Url) -> Option<Document> {
        self.shared.lock().documents.get(uri).cloned()
    }

    /// A message for the editor. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<String> {
        self.outputs.recv().await
    }

    /// Acts on the notifications about documents, and passes over all else.
    pub fn apply(&self, Call { id, method, params }: &Call) {
        let uri = Url::deserialize(&params["textDocument"]["uri"]).ok();
        let Some(uri) = uri.filter(|uri| id.is_none() && uri.scheme() == "file") else { return };
        let mut shared = self.shared.lock();
        let followed = match method.as_str() {
            DidOpenTextDocument::METHOD => DidOpenTextDocumentParams::deserialize(params)
                .map_or(Ok(()), |opened| shared.open(opened.text_document)),
            DidChangeTextDocument::METHOD if shared.documents.get(&uri).is_some() => {
                DidChangeTextDocumentParams::deserialize(params)
                    .map_or(Err(Dropped::OutOfStep), |changed| shared.change(changed))
            }
            DidSaveTextDocument::METHOD => return shared.save(&uri),
            DidCloseTextDocument::METHOD => return shared.close(&uri),
            _ => return,
        };
        followed.unwrap_or_else(|why| shared.give_up(&uri, why));
    }

    /// Takes a message that is no call: a response, or one that cannot be read.
    pub fn take_other(&self, body: &[u8]) {
        if sidekeep_protocol::shape::check(body).is_ok()
            && let Ok(response) = serde_json::from_slice(body)
        {
            self.take_response(&response);
        } else if String::from_utf8_lossy(body).contains(DidChangeTextDocument::METHOD) {
            // Nothing tells which buffer has now missed a change.
            let mut shared = self.shared.lock();
            shared.buffers.clear();
            let cause = "the editor sent a change that cannot be read";
            shared.messages.warn(&format!("the agent will see open files only as they are saved: {cause}"));
        }
    }

    fn take_response(&self, response: &Value) -> Option<()> {
        let Shared { documents, buffers, messages, diagnostics, .. } = &mut *self.shared.lock();
        diagnostics.take_response(response);
        let (uri, version) = messages.answered(response["id"].as_str()?)?;
        let (document, applied) = (documents.get(&uri)?, response["result"]["applied"] == true);
        messages.apply(buffers.get_mut(&uri)?.answered(version, applied, document), &uri, document);
        Some(())
    }
}

impl Shared {
    fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) -> Result<(), Dropped> {
        self.close(&uri);
        let document = self.documents.open(uri.clone(), Document { text, version })?;
        if let Some(path) = uri.to_file_path().ok().filter(|path| !self.folders.hold(&resolved(path))) {
            self.buffers.insert(uri, Buffer::open(&path, &document.text));
            self.listen();
        }
        Ok(())
    }

    fn change(&mut self, changed: DidChangeTextDocumentParams) -> Result<(), Dropped> {
        let (uri, version) = (&changed.text_document.uri, changed.text_document.version);
        let mut buffer = self.buffers.get_mut(uri);
        for change in changed.content_changes {
            let document = self.documents.change(uri, version, change, self.messages.counting)?;
            buffer.iter_mut().for_each(|buffer| buffer.changed(&document.text));
        }
        if let Some((buffer, document)) = buffer.zip(self.documents.get(uri)) {
            self.messages.apply(buffer.remedy(document), uri, document);
        }
        Ok(())
    }

    fn save(&mut self, uri: &Url) {
        let Some((buffer, document)) = self.buffers.get_mut(uri).zip(self.documents.get(uri)) else { return };
        if let Some(session) = buffer.saved(&document.text) {
            let sequel = match Overwritten::of(&self.folders, &session.0).add(buffer.path()) {
                Ok(()) => "It will be told, and `sidekeep diff` still shows the change".to_owned(),
                Err(error) => format!("It cannot be told ({error}), so say so in your next prompt"),
            };
            self.messages.warn(&format!("saving {} overwrote the agent's change. {sequel}", name(uri)));
        }
    }

    fn close(&mut self, uri: &Url) {
        self.documents.close(uri);
        self.buffers.remove(uri);
        self.messages.forget(uri);
    }

    fn give_up(&mut self, uri: &Url, why: Dropped) {
        self.close(uri);
        if why != Dropped::TooMany || !std::mem::replace(&mut self.has_warned_of_number, true) {
            self.messages.warn(&format!(
                "the agent will see {} only as it is saved: {}",
                name(uri),
                why.cause()
            ));
        }
    }

    fn listen(&mut self) {
        if self.listing.is_none() {
            let opened = EditorListing::open(&self.folders).inspect_err(|error| self.warn_unreachable(error));
            self.listing = Some(opened.ok().map(|(listing, listener)| {
                tokio::spawn(listener::listen(listener, self.this.clone()));
                listing
            }));
            self.announce();
        }
    }

    fn announce(&self) {
        if let Some(Some(listing)) = &self.listing {
            listing.announce(&self.roots).unwrap_or_else(|error| self.warn_unreachable(&error));
        }
    }

    fn warn_unreachable(&self, error: &std::io::Error) {
        self.messages.warn(&format!("the agent will see files only as they are saved: {error}"));
    }

    fn ask_for_problems(
        &mut self,
        mut paths: Vec<PathBuf>,
        wait_ms: u64,
    ) -> impl Future<Output = Vec<FileProblems>> + use<> {
        paths.retain(|path| self.roots.iter().any(|root| path.starts_with(root)));
        self.diagnostics.ask(&mut self.messages, paths, Duration::from_millis(wait_ms))
    }

    fn hear(&mut self, message: ToEditor) -> Vec<UnsavedBuffer> {
        let Self { roots, documents, buffers, messages, has_warned_of_size, .. } = self;
        let is_served = |path: &Path| roots.iter().any(|root| path.starts_with(root));
        let served = buffers.iter_mut().filter(|(_, buffer)| is_served(buffer.path()));
        let mut served: Vec<_> =
            served.filter_map(|(uri, buffer)| Some((uri, buffer, documents.get(uri)?))).collect();
        // One huge buffer must not take the room of many source files.
        served.sort_by_key(|(.., document)| document.text.len());
        let (mut unsaved, mut bytes) = (Vec::new(), 0);
        for (uri, buffer, document) in served {
            match &message {
                ToEditor::Unsaved { under } if buffer.path().starts_with(under) => {
                    let Some(found) = buffer.unsaved(uri.as_str(), &document.text) else { continue };
                    bytes += found.base.len() + found.text.len();
                    if unsaved.is_empty() || bytes <= ANSWER_BYTES {
                        unsaved.push(found);
                    } else if !std::mem::replace(has_warned_of_size, true) {
                        let cause = "the editor has too much unsaved text";
                        messages
                            .warn(&format!("the agent searches {} only as it is saved: {cause}", name(uri)));
                    }
                }
                ToEditor::Saving { buffer: name, taken, after, session } if name == uri.as_str() => {
                    buffer.expect(Saving {
                        taken: taken.clone(),
                        after: after.clone(),
                        session: session.clone(),
                    });
                }
                ToEditor::Changed { paths, session } if paths.iter().any(|path| path == buffer.path()) => {
                    buffer.overtaken_by(session.clone());
                    messages.apply(buffer.remedy(document), uri, document);
                }
                _ => {}
            }
        }
        unsaved
    }
}
