//! The whole interface in standard LSP messages, for an editor with no plugin. `editors/helix/README.md`
//! is its manual.
//!
//! It is one more client of the service. It runs beside the front's loop, so a slow service never holds
//! up the editor's other messages.

mod chat;
mod code;
mod commands;
mod drafts;
mod editor;
mod files;
mod folders;
mod followed;
mod inbox;
mod marks;
mod menu;
mod order;
mod pages;
mod panel;
mod prompts;
mod review;
mod rows;

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Initialized,
    Notification,
};
use lsp_types::request::{CodeActionRequest, ExecuteCommand, Request};
use lsp_types::{
    CodeActionParams, CodeActionProviderCapability, ExecuteCommandOptions, ServerCapabilities, Url,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sidekeep_protocol::{ErrorCode, Refusal, rpc};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::client::Target;
use crate::lsp::buffers::OpenFiles;
use crate::lsp::documents::Document;
use crate::rpc::{Call, Id};
use chat::Chat;
use editor::Editor;
pub use files::{folder, prompt_file};
use marks::Offers;
use order::Order;

/// The `source` of our diagnostics.
const SOURCE: &str = "sidekeep";

/// What the editor did.
enum Input {
    Started,
    /// Its workspaces are now these.
    Roots(Vec<PathBuf>),
    /// One of our own files was opened, changed or closed.
    Changed(PathBuf, Option<Document>),
    OwnFileSaved,
    /// One of the person's files was opened, changed, saved or closed.
    CodeChanged {
        is_saved: bool,
    },
    /// It has answered a request to show a document.
    Shown,
    Menu {
        id: Id,
        file: PathBuf,
        line: usize,
    },
    Order(Id, Order),
    /// The sender is dropped once the draft is saved.
    Quitting(oneshot::Sender<()>),
}

pub struct Standard {
    editor: Editor,
    folder: PathBuf,
    offers: Offers,
    inputs: UnboundedSender<Input>,
    outputs: UnboundedReceiver<String>,
    chat: LocalBoxFuture<'static, ()>,
}

/// `options` are the editor's `initializationOptions`.
pub fn is_wanted(options: &Value) -> bool {
    options["standardUi"] != false
}

pub fn advertise(capabilities: &mut ServerCapabilities) {
    let commands = order::workspace_commands();
    capabilities.execute_command_provider = Some(ExecuteCommandOptions { commands, ..Default::default() });
    capabilities.code_action_provider = Some(CodeActionProviderCapability::Simple(true));
}

impl Standard {
    /// `initialize` is that request's params.
    pub fn new(
        initialize: &Value,
        target: Target,
        roots: Vec<PathBuf>,
        open_files: OpenFiles,
    ) -> Option<Self> {
        if !is_wanted(&initialize["initializationOptions"]) {
            return None;
        }
        let ((inputs, inbox), (outbox, outputs)) = (unbounded_channel(), unbounded_channel());
        let editor = Editor::new(initialize, outbox);
        let folder = folder(&target.folders);
        let chat = Chat::new(editor.clone(), target, roots, open_files);
        let offers = chat.offers.clone();
        Some(Self { editor, folder, offers, inputs, outputs, chat: chat.run(inbox).fuse().boxed_local() })
    }

    pub fn serve(&self, roots: Vec<PathBuf>) {
        self.pass(Input::Roots(roots));
    }

    /// Works until there is a message for the editor. Dropping the future loses nothing.
    pub async fn next(&mut self) -> String {
        loop {
            tokio::select! {
                biased;
                Some(message) = self.outputs.recv() => return message,
                () = &mut self.chat => {}
            }
        }
    }

    /// Takes in all that was typed, and saves the draft. Dropping the future leaves that to `next`.
    pub async fn quit(&mut self) {
        let (saved, is_saved) = oneshot::channel();
        self.pass(Input::Quitting(saved));
        tokio::select! {
            _ = is_saved => {}
            () = &mut self.chat => {}
        }
    }

    /// Whether the call is a request that this answers. `open` must already show what the call changed.
    pub fn take(&mut self, call: &Call, open: impl Fn(&Url) -> Option<Document>) -> bool {
        let taken = match (call.method.as_str(), &call.id) {
            (CodeActionRequest::METHOD, Some(id)) => params(call).map(|params| self.offer(id, &params, open)),
            (ExecuteCommand::METHOD, Some(id)) => {
                params(call).and_then(Order::from_editor).map(|mut order| {
                    order.attachments = code::attachments(&order, open);
                    self.pass(Input::Order(id.clone(), order));
                })
            }
            (Initialized::METHOD, None) => {
                self.pass(Input::Started);
                return false;
            }
            (
                DidOpenTextDocument::METHOD
                | DidChangeTextDocument::METHOD
                | DidCloseTextDocument::METHOD
                | DidSaveTextDocument::METHOD,
                None,
            ) => {
                let uri = call.params["textDocument"]["uri"].as_str().and_then(|uri| uri.parse().ok());
                let is_saved = call.method == DidSaveTextDocument::METHOD;
                self.pass(match uri.as_ref().and_then(|uri| Some((uri, self.own(uri)?))) {
                    Some(_) if is_saved => Input::OwnFileSaved,
                    Some((uri, file)) => Input::Changed(file, open(uri)),
                    None => Input::CodeChanged { is_saved },
                });
                return false;
            }
            _ => return false,
        };
        if let (Err(refusal), Some(id)) = (taken, &call.id) {
            self.editor.refuse(id, refusal);
        }
        true
    }

    /// Takes a message that is no call.
    pub fn take_response(&self, body: &[u8]) {
        if self.editor.is_answer_to_show(body) {
            self.pass(Input::Shown);
        }
    }

    /// An editor waits for all its servers before it shows any action, so code gets its answer at once.
    fn offer(&self, id: &Id, params: &CodeActionParams, open: impl Fn(&Url) -> Option<Document>) {
        let uri = &params.text_document.uri;
        match self.own(uri) {
            // We have no actions of a particular kind, such as the fixes that an editor applies on saving.
            _ if params.context.only.is_some() => self.editor.offer(id, &[]),
            Some(file) => {
                self.pass(Input::Menu { id: id.clone(), file, line: params.range.start.line as usize })
            }
            None => {
                let mut actions = self.offers.at(uri, params.range.start.line);
                actions
                    .extend(open(uri).into_iter().flat_map(|document| code::actions(params, &document.text)));
                self.editor.offer(id, &actions);
            }
        }
    }

    fn own(&self, uri: &Url) -> Option<PathBuf> {
        uri.to_file_path().ok().filter(|path| path.starts_with(&self.folder))
    }

    fn pass(&self, input: Input) {
        self.inputs.send(input).ok();
    }
}

fn params<T: DeserializeOwned>(call: &Call) -> Result<T, Refusal> {
    T::deserialize(&call.params).map_err(|error| invalid(format!("invalid params: {error}")))
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(ErrorCode::InvalidParams, message.into())
}

fn done() -> rpc::Answer {
    Ok(rpc::to_raw(&()))
}
