//! A client's own MCP servers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::SessionId;

/// Replaces those that were given for this session before. They are held in memory only.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SetMcpServers {
    pub session_id: SessionId,
    pub servers: Vec<ClientMcpServer>,
}

/// It has no `Debug`, since `env` may hold secrets.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ClientMcpServer {
    pub name: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    pub env: Option<BTreeMap<String, String>>,
}
