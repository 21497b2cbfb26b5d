//! Settings once they are read and checked. `docs/configuration.md` explains each.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};
use sidekeep_protocol::facts::{Api, Effort, Permissions};

use crate::{Environment, McpServer, Price, Secret, SubsessionSettings};

/// The US dollars that a turn may cost unless the user sets `turn.max_cost`.
pub const DEFAULT_MAX_COST: f64 = 25.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The name has the form `provider/model`.
    pub model: Option<String>,
    pub small_model: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub permissions: Permissions,
    pub sandbox: SandboxSettings,
    /// The most replies of the model in one turn.
    pub max_steps: u32,
    /// The US dollars that one turn may cost with its subsessions, if the user has said.
    pub max_cost: Option<f64>,
    /// The tokens that one turn may send at no known price.
    pub max_tokens: u64,
    /// How long a question that the agent can do without waits for its answer.
    pub ask_timeout: Duration,
    /// How long a turn waits for its model to answer again. The default depends on who waits for the turn.
    pub max_wait: Option<Duration>,
    pub effort: Option<Effort>,
    /// A program and its arguments, to run when a turn ends or needs a person. If the list is empty, nothing runs.
    pub notify: Vec<String>,
    pub service: ServiceSettings,
    pub journal: JournalSettings,
    pub assist: AssistSettings,
    pub subsessions: SubsessionSettings,
    pub mcp: Vec<McpServer>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            small_model: None,
            providers: BTreeMap::new(),
            permissions: Permissions::default(),
            sandbox: SandboxSettings {
                enabled: true,
                network: false,
                record: true,
                writable: Vec::new(),
                layer_quota: 20 << 30,
            },
            max_steps: 2000,
            max_cost: None,
            max_tokens: 100_000_000,
            ask_timeout: Duration::from_mins(10),
            max_wait: None,
            effort: None,
            notify: Vec::new(),
            service: ServiceSettings {
                session_timeout: Duration::from_mins(30),
                idle_exit: Duration::from_mins(10),
                resume_within: Duration::from_hours(4),
            },
            journal: JournalSettings {
                snapshot_interval: Duration::from_mins(5),
                event_retention: 1000,
                undo_quota: 1 << 30,
            },
            assist: AssistSettings { recap: true, suggestion: true, idle: Duration::from_mins(1) },
            subsessions: SubsessionSettings::default(),
            mcp: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SandboxSettings {
    pub enabled: bool,
    pub network: bool,
    /// Whether undo records what commands change, rather than comparing the workspace.
    pub record: bool,
    /// Folders that commands may write to, besides the workspace.
    pub writable: Vec<String>,
    /// The bytes that the caches in the workspace's layer over the home folder may take.
    pub layer_quota: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServiceSettings {
    pub session_timeout: Duration,
    pub idle_exit: Duration,
    /// A turn whose last event is older than this is not resumed unasked.
    pub resume_within: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JournalSettings {
    pub snapshot_interval: Duration,
    /// A session's latest events that stay uncompressed.
    pub event_retention: u64,
    /// The bytes that earlier versions of a workspace's files may take.
    pub undo_quota: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AssistSettings {
    pub recap: bool,
    pub suggestion: bool,
    pub idle: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub api: Api,
    pub base_url: String,
    pub api_key_env: Option<String>,
    pub api_key_command: Option<KeyCommand>,
    pub headers: Vec<Header>,
    /// The longest wait for a reply to begin, which covers reading the prompt.
    pub first_token_timeout: Duration,
    /// The longest silence once it has begun. Keep-alives do not end a silence.
    pub idle_timeout: Duration,
    /// With none, only `turn.max_wait` bounds the retries.
    pub max_retries: Option<u32>,
    pub models: BTreeMap<String, ModelSettings>,
}

impl Provider {
    pub fn new(api: Api, base_url: impl Into<String>) -> Self {
        Self {
            api,
            base_url: base_url.into(),
            api_key_env: None,
            api_key_command: None,
            headers: Vec::new(),
            first_token_timeout: Duration::from_mins(10),
            idle_timeout: Duration::from_mins(5),
            max_retries: None,
            models: BTreeMap::new(),
        }
    }
}

/// A command that prints a provider's key.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyCommand {
    pub program: String,
    pub arguments: Vec<String>,
    /// In an [`Endpoint`], this is the client's environment.
    pub environment: Environment,
}

/// An HTTP header that goes with each request to a provider.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub name: String,
    /// Where an [`Endpoint`] takes the value from, if the settings do not give it.
    pub variable: Option<String>,
    pub value: Secret,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelSettings {
    pub context_window: Option<u64>,
    /// Narrows the tools on offer to those of these names.
    pub tools: Option<Vec<String>>,
    /// The `mcp:` rules in the same list.
    pub mcp_tools: Option<Vec<String>>,
    /// Replaces the built-in system prompt.
    pub system_prompt: Option<String>,
    /// Top-level fields of the request's body, such as `temperature`.
    pub parameters: Map<String, Value>,
    pub price: Option<Price>,
}
