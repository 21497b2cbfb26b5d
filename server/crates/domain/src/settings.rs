//! Settings once they are read and checked. `docs/configuration.md` explains each.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};
use sidekeep_protocol::facts::{Api, Policy};

use crate::{Secret, Tool};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// `provider/model`.
    pub model: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub permissions: Permissions,
    /// Model replies in one turn.
    pub max_steps: u32,
    pub service: ServiceSettings,
    pub journal: JournalSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            providers: BTreeMap::new(),
            permissions: Permissions { edit: Policy::Allow, shell: Policy::Auto },
            max_steps: 2000,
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
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Permissions {
    pub edit: Policy,
    pub shell: Policy,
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

#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub api: Api,
    pub base_url: String,
    pub api_key_env: Option<String>,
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
            first_token_timeout: Duration::from_mins(10),
            idle_timeout: Duration::from_mins(5),
            max_retries: 5,
            models: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelSettings {
    pub context_window: Option<u64>,
    /// Narrows the tools on offer.
    pub tools: Option<Vec<Tool>>,
    /// Replaces the built-in system prompt.
    pub system_prompt: Option<String>,
    /// Top-level fields of the request's body, such as `temperature`.
    pub parameters: Map<String, Value>,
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
