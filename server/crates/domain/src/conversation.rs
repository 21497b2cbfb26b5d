//! A conversation with a model, in no provider's format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sidekeep_protocol::CallId;
use sidekeep_protocol::facts::{Api, Effort, Finish, Opaque, RequestShape, Usage};

use crate::{Image, Model, ToolSpec};

/// Everything in a request but its messages: a `ContextEpoch` with its blobs read.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub api: Api,
    pub provider: String,
    /// The provider's own name for it.
    pub model: String,
    pub parameters: Map<String, Value>,
    /// With none, the model's own default holds.
    pub effort: Option<Effort>,
    pub shape: RequestShape,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

impl Frame {
    /// The frame of a question that belongs to no session, and so has no tools and no effort of anyone's choosing.
    pub fn outside_a_session(model: &Model, shape: RequestShape, system: String) -> Self {
        Self {
            api: model.endpoint.provider.api,
            provider: model.endpoint.name.clone(),
            model: model.name.clone(),
            parameters: model.settings.parameters.clone(),
            effort: None,
            shape,
            system,
            tools: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// A reply has text, calls or both. One `Tool` message for each call follows it, in the calls' order.
    Assistant {
        text: String,
        calls: Vec<Call>,
        /// Who wrote it, and so who may see the opaque fields again.
        provider: String,
        /// The provider's own name for the model that wrote it.
        model: String,
        opaque: Opaque,
    },
    Tool {
        call_id: CallId,
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        failed: bool,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } | Self::Tool { images, .. } => images,
            Self::Assistant { .. } => &[],
        }
    }
}

/// A tool call as it is shown to the model again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    pub name: String,
    /// The arguments are always an object.
    pub params: Arc<Value>,
    pub opaque: Opaque,
}

/// A reply that arrived whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ProposedCall>,
    pub finish: Finish,
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Opaque::is_empty")]
    pub opaque: Opaque,
}

/// A tool call as the model wrote it. The engine checks it, and supplies a missing id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProposedCall {
    /// The id is empty if the model gave none.
    pub id: String,
    pub name: String,
    /// The arguments as text, which may not be valid JSON.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Opaque::is_empty")]
    pub opaque: Opaque,
}
