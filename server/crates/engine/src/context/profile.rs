//! What a decision knows of a model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sidekeep_domain::{Catalog, Model, Window, nearest_effort};
use sidekeep_protocol::facts::{Api, Effort, RequestShape};

use super::SYSTEM_PROMPT;

/// It has no address and no key, so it can be recorded. This release's defaults are filled in, so a replay by
/// a release with another system prompt or more tools still decides with those of the time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModelProfile {
    /// The name has the form `provider/model`.
    pub full_name: String,
    pub api: Api,
    pub window: Window,
    /// These are the names of the built-in tools that suit it.
    pub tools: Vec<String>,
    /// These `mcp:` rules narrow the MCP tools that suit it.
    pub mcp_tools: Option<Vec<String>>,
    pub system_prompt: String,
    pub parameters: Map<String, Value>,
    pub shape: RequestShape,
    pub takes_cache_key: bool,
    pub cache_miss_price: Option<f64>,
    /// The levels of effort that it takes, if they are known.
    efforts: Option<Vec<Effort>>,
    default_effort: Option<Effort>,
}

impl ModelProfile {
    pub fn of(model: &Model, tools: Catalog) -> Self {
        let settings = &model.settings;
        Self {
            full_name: model.full_name(),
            api: model.endpoint.provider.api,
            window: model.window(),
            tools: settings.tools.clone().unwrap_or_else(|| tools.names().map(str::to_owned).collect()),
            mcp_tools: settings.mcp_tools.clone(),
            system_prompt: settings.system_prompt.as_deref().unwrap_or(SYSTEM_PROMPT).trim_end().to_owned(),
            parameters: settings.parameters.clone(),
            shape: model.shape(),
            takes_cache_key: model.known.takes_cache_key,
            cache_miss_price: model
                .price(0)
                .map(|price| price.cache_write - price.cache_read)
                .filter(|more| *more > 0.0),
            efforts: model.efforts(),
            default_effort: model.default_effort(),
        }
    }

    /// The effort to send, for the one that a person chose.
    pub fn effort(&self, chosen: Option<Effort>) -> Option<Effort> {
        let wanted = chosen.or(self.default_effort)?;
        self.efforts.as_ref().map_or(Some(wanted), |levels| nearest_effort(wanted, levels))
    }
}
