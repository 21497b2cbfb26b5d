//! What a decision knows of a model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sidekeep_domain::{Catalog, Model, Window, nearest_effort};
use sidekeep_protocol::facts::{Api, Effort, Quirk, Repair, RequestShape};

use super::SYSTEM_PROMPT;

/// A profile has no address and no key, so it can be recorded. This release's defaults are filled in, so a replay by
/// a release with another system prompt or more tools still decides with those of the time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    pub max_retries: Option<u32>,
    /// The MCP tools that a repair leaves out. They are the session's, so they are not recorded here.
    #[serde(skip)]
    pub refused_tools: Vec<String>,
    /// The levels of effort that it takes, if they are known.
    efforts: Option<Vec<Effort>>,
    default_effort: Option<Effort>,
}

impl ModelProfile {
    pub fn of(model: &Model, tools: Catalog) -> Self {
        let settings = &model.settings;
        let usual_tools = || tools.usual_names(model.is_trained_on_patches()).map(str::to_owned).collect();
        Self {
            full_name: model.full_name(),
            api: model.endpoint.provider.api,
            window: model.window(),
            tools: settings.tools.clone().unwrap_or_else(usual_tools),
            mcp_tools: settings.mcp_tools.clone(),
            system_prompt: settings.system_prompt.as_deref().unwrap_or(SYSTEM_PROMPT).trim_end().to_owned(),
            parameters: settings.parameters.clone(),
            shape: model.shape(),
            takes_cache_key: model.known.takes_cache_key,
            cache_miss_price: model
                .price(0)
                .map(|price| price.cache_write - price.cache_read)
                .filter(|more| *more > 0.0),
            max_retries: model.endpoint.provider.max_retries,
            refused_tools: Vec::new(),
            efforts: model.efforts(),
            default_effort: model.default_effort(),
        }
    }

    pub fn repaired<'a>(mut self, repairs: impl IntoIterator<Item = &'a Repair>) -> Self {
        for repair in repairs {
            match repair {
                Repair::Images { digests } => self.shape.refused_images.extend(digests.iter().cloned()),
                Repair::RoleOrder => {
                    self.shape.quirks.extend([Quirk::ReplyAfterResults, Quirk::ReplyBetweenPrompts])
                }
                Repair::Quirk { quirk } => self.shape.quirks.extend([*quirk]),
                Repair::Tools { names } => self.refused_tools.extend_from_slice(names),
                Repair::Extras => self.drop_extras(),
                Repair::Unknown => {}
            }
        }
        self
    }

    fn drop_extras(&mut self) {
        let extras = [Quirk::AdaptiveThinking, Quirk::EagerToolInput, Quirk::CacheControl, Quirk::TextTools];
        self.shape.quirks.retain(|quirk| !extras.contains(quirk));
        self.shape.output_limit = None;
        self.takes_cache_key = false;
        self.default_effort = None;
    }

    /// The effort to send, for the one that a person chose.
    pub fn effort(&self, chosen: Option<Effort>) -> Option<Effort> {
        let wanted = chosen.or(self.default_effort)?;
        self.efforts.as_ref().map_or(Some(wanted), |levels| nearest_effort(wanted, levels))
    }
}
