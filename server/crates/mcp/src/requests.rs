//! The requests whose answers are content: a tool's call, a resource and a prompt.

use rmcp::model::{
    CallToolResponse, CallToolResult, GetPromptResponse, InputRequiredResult, ReadResourceResponse,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sidekeep_domain::McpTool;

use crate::listing;

#[derive(Clone, Copy)]
enum Method {
    CallTool,
    ListResources,
    ReadResource,
    GetPrompt,
}

pub struct Request {
    method: Method,
    pub params: Value,
}

pub enum Response {
    /// All content is given the form of a tool's result.
    Content(CallToolResult),
    /// The server wants the request again, with the answers to these.
    NeedsInput(InputRequiredResult),
}

impl Request {
    pub fn for_tool(tool: &str, arguments: &Value) -> Self {
        let uri = arguments["uri"].as_str().filter(|uri| !uri.is_empty());
        match (tool, uri) {
            (McpTool::RESOURCES, Some(uri)) => {
                Self { method: Method::ReadResource, params: json!({"uri": uri}) }
            }
            (McpTool::RESOURCES, None) => {
                Self { method: Method::ListResources, params: json!({"filter": arguments["filter"]}) }
            }
            _ => Self { method: Method::CallTool, params: json!({"name": tool, "arguments": arguments}) },
        }
    }

    pub fn for_prompt(name: &str, arguments: Value) -> Self {
        Self { method: Method::GetPrompt, params: json!({"name": name, "arguments": arguments}) }
    }

    /// Dropping this tells the server to cancel.
    pub async fn send(&self, peer: &Peer<RoleClient>) -> Result<Response, ServiceError> {
        let text = |text: &str| json!({"type": "text", "text": text});
        let blocks: Vec<Value> = match self.method {
            Method::CallTool => match peer.call_tool_once(recast(&self.params)?).await? {
                CallToolResponse::Complete(result) => return Ok(Response::Content(result)),
                CallToolResponse::InputRequired(input) => return Ok(Response::NeedsInput(input)),
                _ => return Err(ServiceError::UnexpectedResponse),
            },
            Method::ListResources => {
                vec![text(
                    &listing::resources(peer, self.params["filter"].as_str().unwrap_or_default()).await?,
                )]
            }
            Method::ReadResource => match peer.read_resource_once(recast(&self.params)?).await? {
                ReadResourceResponse::Complete(read) => read
                    .contents
                    .iter()
                    .map(|content| json!({"type": "resource", "resource": content}))
                    .collect(),
                ReadResourceResponse::InputRequired(input) => return Ok(Response::NeedsInput(input)),
                _ => return Err(ServiceError::UnexpectedResponse),
            },
            Method::GetPrompt => match peer.get_prompt_once(recast(&self.params)?).await? {
                GetPromptResponse::Complete(prompt) => {
                    let blocks = |message: Value| {
                        let speaker =
                            (message["role"] == "assistant").then(|| text("[The prompt has you say:]"));
                        speaker.into_iter().chain([message["content"].clone()])
                    };
                    prompt.messages.iter().map(|message| json!(message)).flat_map(blocks).collect()
                }
                GetPromptResponse::InputRequired(input) => return Ok(Response::NeedsInput(input)),
                _ => return Err(ServiceError::UnexpectedResponse),
            },
        };
        Ok(Response::Content(CallToolResult::success(recast(&blocks)?)))
    }
}

/// Goes by way of JSON, which is what the protocol defines, to one of rmcp's types for it.
fn recast<T: DeserializeOwned>(value: &impl Serialize) -> Result<T, ServiceError> {
    serde_json::from_value(json!(value)).map_err(|_| ServiceError::UnexpectedResponse)
}
