//! What a server can learn from us: who we are, and where the workspace is.

// The protocol's latest version gives up roots, but the servers in use find a project by them.
#![expect(deprecated)]

use std::path::Path;

use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ListRootsResult, ProtocolVersion, Root,
    RootsCapabilities,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use sidekeep_protocol::VERSION;
use url::Url;

pub struct Client {
    roots: Vec<Root>,
}

impl Client {
    pub fn new(workspace: &Path) -> Self {
        Self { roots: Url::from_file_path(workspace).into_iter().map(Root::new).collect() }
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.roots = Some(RootsCapabilities::default());
        let mut client = ClientConfig::new(capabilities, Implementation::new("sidekeep", VERSION));
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        client
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(ListRootsResult::new(self.roots.clone()))
    }
}
