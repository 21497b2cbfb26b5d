//! Settings once they are read and checked. `docs/configuration.md` explains each.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};
use sidekeep_protocol::facts::{Api, Effort, Permissions, Usage};

use crate::{Environment, McpServer, Secret, SubsessionSettings};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// `provider/model`.
    pub model: Option<String>,
    pub small_model: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub permissions: Permissions,
    pub sandbox: SandboxSettings,
    /// Model replies in one turn.
    pub max_steps: u32,
    /// US dollars in one turn, with its subsessions.
    pub max_cost: Option<f64>,
    /// How long a question that the agent can do without waits for its answer.
    pub ask_timeout: Duration,
    pub effort: Option<Effort>,
    /// A program and its arguments, to run when a turn ends or needs a person. Empty for none.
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
            sandbox: SandboxSettings { enabled: true, network: false, writable: Vec::new() },
            max_steps: 2000,
            max_cost: None,
            ask_timeout: Duration::from_mins(10),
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
    /// Folders that commands may write to, besides the workspace and the usual package caches.
    pub writable: Vec<String>,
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
    /// Bytes for earlier versions of a workspace's files.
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
    pub max_retries: u32,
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
            max_retries: 5,
            models: BTreeMap::new(),
        }
    }
}

/// Prints a key.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyCommand {
    pub program: String,
    pub arguments: Vec<String>,
    /// In an [`Endpoint`], the client's.
    pub environment: Environment,
}

/// Goes with each request to a provider.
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

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Price {
    /// In US dollars.
    pub fn of(&self, usage: Usage) -> f64 {
        let fresh =
            usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let shares = [
            (fresh, self.input),
            (usage.output_tokens, self.output),
            (usage.cached_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
        ];
        shares.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// A model that can be called now.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The provider's own name for it.
    pub name: String,
    pub settings: ModelSettings,
    pub endpoint: Endpoint,
}

impl Model {
    /// Adds the cost, if the price is known.
    pub fn priced(&self, usage: Usage) -> Usage {
        Usage { cost: self.settings.price.map(|price| price.of(usage)), ..usage }
    }

    /// `provider/model`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.endpoint.name, self.name)
    }
}

/// A provider, with the key that a client's environment holds for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// Its name under `[providers]`.
    pub name: String,
    pub provider: Provider,
    pub key: Option<Secret>,
}
