//! The providers that need only a key.

use sidekeep_domain::Provider;
use sidekeep_protocol::facts::Api;

pub(crate) struct Builtin {
    pub name: &'static str,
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
        base_url: "https://api.anthropic.com/v1",
        base_url_variable: None,
        key_variable: "ANTHROPIC_API_KEY",
        default_model: "claude-opus-5-5",
    },
    Builtin {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        base_url_variable: Some("OPENAI_BASE_URL"),
        key_variable: "OPENAI_API_KEY",
        // Later models reason by default, and Chat Completions refuses tools together with reasoning.
        default_model: "gpt-5.4",
    },
    Builtin {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        base_url_variable: None,
        key_variable: "GEMINI_API_KEY",
        default_model: "gemini-3.8-flash",
    },
    Builtin {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        base_url_variable: None,
        key_variable: "OPENROUTER_API_KEY",
        default_model: "~anthropic/claude-sonnet-latest",
    },
    Builtin {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        base_url_variable: None,
        key_variable: "DEEPSEEK_API_KEY",
        default_model: "deepseek-flash",
    },
];

pub(crate) fn named(name: &str) -> Option<&'static Builtin> {
    ALL.iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    pub(crate) fn provider(&self) -> Provider {
        Provider {
            api_key_env: Some(self.key_variable.to_owned()),
            ..Provider::new(Api::OpenAiChat, self.base_url)
        }
    }
}
