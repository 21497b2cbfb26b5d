//! The providers that need only a key, or only to be running.

use sidekeep_domain::Provider;
use sidekeep_protocol::facts::Api;

pub(crate) struct Builtin {
    pub name: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// Replaces `base_url`, as it does in the provider's own libraries.
    pub base_url_variable: Option<&'static str>,
    pub key_variable: &'static str,
    pub default_model: &'static str,
}

/// With no model set, the first that has a key is used.
pub(crate) static ALL: [Builtin; 5] = [
    Builtin {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        base_url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variable: "ANTHROPIC_API_KEY",
        default_model: "claude-opus-5-5",
    },
    Builtin {
        name: "openai",
        api: Api::OpenAiResponses,
        base_url: "https://api.openai.com/v1",
        base_url_variable: Some("OPENAI_BASE_URL"),
        key_variable: "OPENAI_API_KEY",
        // It also works at another address, over Chat Completions, where later models refuse tools.
        default_model: "gpt-5.4",
    },
    Builtin {
        name: "gemini",
        api: Api::OpenAiChat,
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        base_url_variable: None,
        key_variable: "GEMINI_API_KEY",
        default_model: "gemini-3.8-flash",
    },
    Builtin {
        name: "openrouter",
        api: Api::OpenAiChat,
        base_url: "https://openrouter.ai/api/v1",
        base_url_variable: None,
        key_variable: "OPENROUTER_API_KEY",
        default_model: "~anthropic/claude-sonnet-latest",
    },
    Builtin {
        name: "deepseek",
        api: Api::OpenAiChat,
        base_url: "https://api.deepseek.com",
        base_url_variable: None,
        key_variable: "DEEPSEEK_API_KEY",
        default_model: "deepseek-flash",
    },
];

/// Servers on this machine, at their usual ports. They have no key and no default model.
const LOCAL: [(&str, &str); 3] = [
    ("ollama", "http://127.0.0.1:11434/v1"),
    ("lmstudio", "http://127.0.0.1:1234/v1"),
    ("llamacpp", "http://127.0.0.1:8080/v1"),
];

pub(crate) fn providers() -> impl Iterator<Item = (&'static str, Provider)> {
    let local = LOCAL.into_iter().map(|(name, base_url)| (name, Provider::new(Api::OpenAiChat, base_url)));
    ALL.iter().map(|builtin| (builtin.name, builtin.provider())).chain(local)
}

/// What a provider speaks at an address that the user gives. Most that stand in for OpenAI have only its chat API.
pub(crate) fn api_elsewhere(name: &str) -> Api {
    if name == "anthropic" { Api::Anthropic } else { Api::OpenAiChat }
}

pub(crate) fn named(name: &str) -> Option<&'static Builtin> {
    ALL.iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    fn provider(&self) -> Provider {
        Provider { api_key_env: Some(self.key_variable.to_owned()), ..Provider::new(self.api, self.base_url) }
    }
}
