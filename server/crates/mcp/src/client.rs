//! What a server can ask of us: who we are, where the workspace is, and a person's answers.

// The protocol's latest version gives up roots, but the servers in use find a project by them.
#![expect(deprecated)]

use std::path::Path;
use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, Implementation, ListRootsResult, ProtocolVersion, Root, RootsCapabilities,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use sidekeep_protocol::VERSION;
use url::Url;

use crate::interview::OpenCalls;

pub struct Client {
    pub roots: ListRootsResult,
    pub calls: Arc<OpenCalls>,
}

pub fn roots(workspace: &Path) -> ListRootsResult {
    ListRootsResult::new(Url::from_file_path(workspace).into_iter().map(Root::new).collect())
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut elicitation = ElicitationCapability::default();
        elicitation.form = Some(Default::default());
        elicitation.url = Some(Default::default());
        let mut capabilities = ClientCapabilities::default();
        capabilities.roots = Some(RootsCapabilities::default());
        capabilities.elicitation = Some(elicitation);
        let mut client = ClientConfig::new(capabilities, Implementation::new("sidekeep", VERSION));
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        client
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(self.roots.clone())
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = self.calls.ask(serde_json::to_value(request).unwrap_or_default()).await;
        let answer = answer.and_then(|answer| serde_json::from_value(answer).ok());
        Ok(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
