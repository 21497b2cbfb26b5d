//! Lets a person reach a server that the agent has started in the sandbox.

use serde::{Deserialize, Serialize};

use crate::SessionId;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OpenPort {
    pub session_id: SessionId,
    /// Without one, every port on which the session's commands listen is opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// Also starts the person's browser, if one port was opened and the client's environment has a browser.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub browser: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OpenedPorts {
    pub ports: Vec<OpenedPort>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OpenedPort {
    /// The port in the sandbox.
    pub port: u16,
    /// Where the server is on this machine. It has the same port if that was free.
    pub url: String,
}
