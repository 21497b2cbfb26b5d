//! Standard LSP, on tower-lsp. What the editor's own features can ask of Sidekeep belongs in `Server`.

use std::path::PathBuf;

use lsp_types::{InitializeParams, InitializeResult, ServerCapabilities, ServerInfo, TextDocumentSyncKind};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sidekeep_protocol::rpc::{self, Answer};
use sidekeep_protocol::{ErrorCode, PROTOCOL_VERSION, Refusal, VERSION};
use tower_lsp::{LanguageServer, LspService, jsonrpc};
use tower_service::Service;

use super::standard;

pub struct Language(LspService<Server>);

#[derive(Default)]
struct Server {
    folder: Mutex<Option<PathBuf>>,
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        let has_standard_ui = params.initialization_options.as_ref().is_none_or(standard::is_wanted);
        *self.folder.lock() = named_folder(params);
        // Hover, completion and formatting are left to the language's own server.
        let experimental = Some(json!({"sidekeep": {"protocolVersion": PROTOCOL_VERSION}}));
        let text_document_sync = Some(TextDocumentSyncKind::FULL.into());
        let mut capabilities = ServerCapabilities { experimental, text_document_sync, ..Default::default() };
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

    /// The folder that `initialize` named.
    pub fn folder(&self) -> Option<PathBuf> {
        self.0.inner().folder.lock().clone()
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

#[allow(deprecated, reason = "Helix sends only `rootPath` outside a project")]
fn named_folder(params: InitializeParams) -> Option<PathBuf> {
    let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
    let mut local = folders.chain(params.root_uri).filter(|uri| uri.scheme() == "file");
    let root_path = params.root_path.filter(|path| !path.is_empty()).map(PathBuf::from);
    local.find_map(|uri| uri.to_file_path().ok()).or(root_path)
}
