//! What a decision knows of a model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sidekeep_domain::{Catalog, Model};
use sidekeep_protocol::facts::Api;

use super::SYSTEM_PROMPT;

/// It has no address and no key, so it can be recorded. This release's defaults are filled in, so a replay by
/// a release with another system prompt or more tools still decides with those of the time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModelProfile {
    /// The name has the form `provider/model`.
    pub full_name: String,
    pub api: Api,
    pub context_window: Option<u64>,
    /// These are the names of the built-in tools that suit it.
    pub tools: Vec<String>,
    /// These `mcp:` rules narrow the MCP tools that suit it.
    pub mcp_tools: Option<Vec<String>>,
    pub system_prompt: String,
    pub parameters: Map<String, Value>,
}

impl ModelProfile {
    pub fn of(model: &Model, tools: Catalog) -> Self {
        let settings = &model.settings;
        Self {
            full_name: model.full_name(),
            api: model.endpoint.provider.api,
            context_window: settings.context_window,
            tools: settings.tools.clone().unwrap_or_else(|| tools.names().map(str::to_owned).collect()),
            mcp_tools: settings.mcp_tools.clone(),
            system_prompt: settings.system_prompt.as_deref().unwrap_or(SYSTEM_PROMPT).trim_end().to_owned(),
            parameters: settings.parameters.clone(),
        }
    }
}
