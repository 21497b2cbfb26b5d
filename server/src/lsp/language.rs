//! Standard LSP, on tower-lsp. What the editor's own features can ask of Sidekeep belongs in `Server`.

use std::path::PathBuf;

use lsp_types::request::{Initialize, Request};
use lsp_types::{
    InitializeParams, InitializeResult, OneOf, ServerCapabilities, ServerInfo, TextDocumentSyncKind,
    TextDocumentSyncOptions, Url, WorkspaceFolder, WorkspaceFoldersServerCapabilities,
    WorkspaceServerCapabilities,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sidekeep_protocol::rpc::{self, Answer};
use sidekeep_protocol::{ErrorCode, PROTOCOL_VERSION, Refusal, VERSION};
use tower_lsp::{LanguageServer, LspService, jsonrpc};
use tower_service::Service;

use super::positions::Counting;
use super::standard;

const READ_PARAMS: [&str; 5] =
    ["capabilities", "initializationOptions", "rootPath", "rootUri", "workspaceFolders"];

pub struct Language(LspService<Server>);

#[derive(Default)]
struct Server {
    folders: Mutex<Vec<PathBuf>>,
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        let has_standard_ui = params.initialization_options.as_ref().is_none_or(standard::is_wanted);
        let encoding = Counting::agreed_in(&json!(params)).encoding();
        *self.folders.lock() = named_folders(params);
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..Default::default()
        };
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        // Hover, completion and formatting are left to the language's own server.
        let mut capabilities = ServerCapabilities {
            position_encoding: Some(encoding),
            text_document_sync: Some(sync.into()),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: None,
            }),
            experimental: Some(json!({"sidekeep": {"protocolVersion": PROTOCOL_VERSION}})),
            ..Default::default()
        };
        if has_standard_ui {
            standard::advertise(&mut capabilities);
        }
        Ok(InitializeResult {
            capabilities,
            server_info: Some(ServerInfo { name: "sidekeep".into(), version: Some(VERSION.into()) }),
        })
    }

    async fn shutdown(&self) -> jsonrpc::Result<()> {
        Ok(())
    }
}

impl Language {
    pub fn new() -> Self {
        Self(LspService::new(|_editor| Server::default()).0)
    }

    /// The folders that `initialize` named.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.0.inner().folders.lock().clone()
    }

    /// tower-lsp refuses a value that it does not know of any enum, where LSP says to ignore it. So it is given only
    /// the params that `Server` reads.
    pub async fn initialize(&mut self, params: &Value) -> Answer {
        let mut read = params.clone();
        if let Some(fields) = read.as_object_mut() {
            fields.retain(|name, _| READ_PARAMS.contains(&name.as_str()));
        }
        if let Some(capabilities) = read.get_mut("capabilities").filter(|given| given.is_object()) {
            *capabilities =
                json!({"general": {"positionEncodings": capabilities["general"]["positionEncodings"]}});
        }
        self.handle(Initialize::METHOD.to_owned(), read, true).await
    }

    /// The answer to a notification means nothing.
    pub async fn handle(&mut self, method: String, params: Value, is_request: bool) -> Answer {
        let mut request = jsonrpc::Request::build(method.clone());
        if is_request {
            // One request is handled at a time, and tower-lsp cannot hold every id that JSON can.
            request = request.id(0);
        }
        if !params.is_null() {
            request = request.params(params);
        }
        let Ok(Some(response)) = self.0.call(request.finish()).await else {
            return Err(rpc::method_not_found(&method));
        };
        response.into_parts().1.map(|result| rpc::to_raw(&result)).map_err(|error| match error.code {
            jsonrpc::ErrorCode::MethodNotFound => rpc::method_not_found(&method),
            jsonrpc::ErrorCode::InvalidParams => {
                Refusal::new(ErrorCode::InvalidParams, format!("invalid params: {}", error.message))
            }
            _ => Refusal::new(ErrorCode::InvalidRequest, format!("{method}: {}", error.message)),
        })
    }
}

/// Gives the paths of the folders that are on this machine.
pub fn local(folders: Vec<WorkspaceFolder>) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| path(&folder.uri)).collect()
}

fn path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

#[allow(deprecated, reason = "Helix sends only `rootPath` outside a project")]
fn named_folders(params: InitializeParams) -> Vec<PathBuf> {
    let folders = local(params.workspace_folders.unwrap_or_default());
    let root_path = params.root_path.filter(|path| !path.is_empty()).map(PathBuf::from);
    let root = params.root_uri.as_ref().and_then(path).or(root_path);
    if folders.is_empty() { Vec::from_iter(root) } else { folders }
}
