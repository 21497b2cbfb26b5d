//! What frames a request, and what comes back.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::RequestShape;
use crate::{Digest, ReplyId};

/// Fields that only their provider understands. They go back to it unchanged, and to no other.
pub type Opaque = Map<String, Value>;

/// A provider's wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Api {
    #[serde(rename = "openai-chat")]
    OpenAiChat,
    #[serde(rename = "openai-responses")]
    OpenAiResponses,
    #[serde(rename = "anthropic")]
    Anthropic,
}

/// How hard a model reasons. The APIs share these names, and a model refuses a level that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    pub const NAMED: [(&str, Self); 5] = [
        ("low", Self::Low),
        ("medium", Self::Medium),
        ("high", Self::High),
        ("xhigh", Self::XHigh),
        ("max", Self::Max),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, effort)| *effort == self).map_or("", |(name, _)| name)
    }
}

/// Fixes everything in a request but its messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ContextEpoch {
    /// `provider/model`.
    pub model: String,
    pub api: Api,
    /// Top-level fields of the request's body, such as `temperature`.
    pub parameters: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    #[serde(default, skip_serializing_if = "RequestShape::is_plain")]
    pub shape: RequestShape,
    /// The system prompt then says so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub planning: bool,
    pub system: Digest,
    /// The project's instructions, which follow the system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Digest>,
    /// The system prompt tells of it after the instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub situation: Option<Box<super::Situation>>,
    pub tools: Digest,
    /// They end the system prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<String>,
    /// The US dollars that a million tokens cost beyond their price from the cache, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_miss_price: Option<f64>,
    /// What all this takes of the model's window.
    pub estimated_tokens: u64,
}

/// A whole reply. Its text and calls are the `AgentAction`s committed with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModelReply {
    pub reply_id: ReplyId,
    pub request_hash: Digest,
    pub finish: Finish,
    /// Absent if the provider reported none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Our own estimate of the request's tokens. It is recorded where a server may cut a request without a word,
    /// or gives no count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_tokens: Option<u64>,
    /// What we reckon that it used and cost, if the provider gave no `usage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model chose to end, with or without calls.
    Stop,
    /// The output limit ended it.
    Length,
    /// The provider's content filter ended it.
    Filtered,
    /// The provider says that the model made a call, but gave none.
    CallLost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The input that was read from the provider's cache.
    pub cached_tokens: u64,
    /// The input that was written to it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// The cost is in US dollars, as the provider reported it or at the price of the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A reply that never finished, or that could not be used. It may have had no text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReplyCut {
    pub reply_id: ReplyId,
    pub text: String,
    pub reason: CutReason,
    /// Providers charge for such a reply too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The provider did not report all of `usage`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CutReason {
    Interrupted,
    /// The stream broke or the provider reported an error.
    Failed,
    /// The service crashed or was stopped.
    Restart,
}
