//! The whole interface in standard LSP messages, for an editor with no plugin. `editors/helix/README.md`
//! is its manual.
//!
//! It is one more client of the service. It runs beside the front's loop, so a slow service never holds
//! up the editor's other messages.

mod chat;
mod code;
mod commands;
mod editor;
mod files;
mod folders;
mod followed;
mod menu;
mod order;
mod pages;
mod panel;
mod prompts;

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Initialized, Notification,
};
use lsp_types::request::{CodeActionRequest, ExecuteCommand, Request};
use lsp_types::{
    CodeActionParams, CodeActionProviderCapability, ExecuteCommandOptions, ServerCapabilities, Url,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sidekeep_protocol::{ErrorCode, Refusal, rpc};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::client::Target;
use crate::lsp::documents::Document;
use crate::rpc::{Call, Id};
use chat::Chat;
use editor::Editor;
pub use files::{folder, prompt_file};
use order::Order;

/// What the editor did.
enum Input {
    Started,
    /// Its workspaces are now these.
    Roots(Vec<PathBuf>),
    /// One of our own files was opened, changed or closed.
    Changed(PathBuf, Option<Document>),
    Menu {
        id: Id,
        file: PathBuf,
        line: usize,
    },
    Order(Id, Order),
}

pub struct Standard {
    editor: Editor,
    folder: PathBuf,
    inputs: UnboundedSender<Input>,
    outputs: UnboundedReceiver<String>,
    chat: LocalBoxFuture<'static, ()>,
}

/// Given the `initializationOptions`.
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
    pub fn new(initialize: &Value, target: Target, roots: Vec<PathBuf>) -> Option<Self> {
        if !is_wanted(&initialize["initializationOptions"]) {
            return None;
        }
        let ((inputs, inbox), (outbox, outputs)) = (unbounded_channel(), unbounded_channel());
        let editor = Editor::new(initialize, outbox);
        let folder = folder(&target.folders);
        let chat = Chat::new(editor.clone(), target, roots).run(inbox).fuse().boxed_local();
        Some(Self { editor, folder, inputs, outputs, chat })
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
                DidOpenTextDocument::METHOD | DidChangeTextDocument::METHOD | DidCloseTextDocument::METHOD,
                None,
            ) => {
                let uri = call.params["textDocument"]["uri"].as_str().and_then(|uri| uri.parse().ok());
                if let Some((uri, file)) = uri.as_ref().and_then(|uri| Some((uri, self.own(uri)?))) {
                    self.pass(Input::Changed(file, open(uri)));
                }
                return false;
            }
            _ => return false,
        };
        if let (Err(refusal), Some(id)) = (taken, &call.id) {
            self.editor.refuse(id, refusal);
        }
        true
    }

    /// An editor waits for all its servers before it shows any action, so code gets its answer at once.
    fn offer(&self, id: &Id, params: &CodeActionParams, open: impl Fn(&Url) -> Option<Document>) {
        let uri = &params.text_document.uri;
        match self.own(uri) {
            // Such as the fixes that an editor applies on saving.
            _ if params.context.only.is_some() => self.editor.offer(id, &[]),
            Some(file) => {
                self.pass(Input::Menu { id: id.clone(), file, line: params.range.start.line as usize })
            }
            None => {
                let actions = open(uri).map(|document| code::actions(params, &document.text));
                self.editor.offer(id, &actions.unwrap_or_default());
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
