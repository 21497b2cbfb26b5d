//! The providers that need only a key, or only to be running.

use sidekeep_domain::{Knowledge, Provider};
use sidekeep_protocol::facts::{Api, Effort, Quirk};
use url::Url;

use crate::catalogue;

pub(crate) struct Builtin {
    pub name: &'static str,
    pub api: Api,
    /// It is empty for a provider at which every account has an address of its own.
    pub base_url: &'static str,
    /// Replaces `base_url`, as it does in the provider's own libraries.
    pub base_url_variable: Option<&'static str>,
    pub key_variable: &'static str,
    pub default_model: &'static str,
    quirks: &'static [Quirk],
    /// Some of its models reason only if a request names an effort.
    needs_effort: bool,
    takes_cache_key: bool,
}

const USUAL: Builtin = Builtin {
    name: "",
    api: Api::OpenAiChat,
    base_url: "",
    base_url_variable: None,
    key_variable: "",
    default_model: "",
    quirks: &[],
    needs_effort: false,
    takes_cache_key: false,
};

/// With no model set, the first that has a key is used.
pub(crate) static ALL: [Builtin; 9] = [
    Builtin {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        base_url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variable: "ANTHROPIC_API_KEY",
        default_model: "claude-opus-5-6",
        ..USUAL
    },
    Builtin {
        name: "openai",
        api: Api::OpenAiResponses,
        base_url: "https://api.openai.com/v1",
        base_url_variable: Some("OPENAI_BASE_URL"),
        key_variable: "OPENAI_API_KEY",
        default_model: "gpt-6.2-sol",
        needs_effort: true,
        takes_cache_key: true,
        ..USUAL
    },
    Builtin {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: "GEMINI_API_KEY",
        default_model: "gemini-3.8-flash",
        quirks: &[Quirk::SignedCalls],
        ..USUAL
    },
    Builtin {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        default_model: "~anthropic/claude-sonnet-latest",
        needs_effort: true,
        ..USUAL
    },
    Builtin {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variable: "DEEPSEEK_API_KEY",
        default_model: "deepseek-flash",
        quirks: &[Quirk::ReasoningContent],
        ..USUAL
    },
    Builtin {
        name: "azure",
        api: Api::OpenAiResponses,
        base_url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        key_variable: "AZURE_OPENAI_API_KEY",
        default_model: "gpt-6.2-sol",
        needs_effort: true,
        takes_cache_key: true,
        ..USUAL
    },
    Builtin {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variable: "MISTRAL_API_KEY",
        default_model: "mistral-large-latest",
        quirks: &[Quirk::ShortCallIds, Quirk::ReplyAfterResults, Quirk::NoStreamOptions],
        needs_effort: true,
        takes_cache_key: true,
        ..USUAL
    },
    Builtin {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variable: "GROQ_API_KEY",
        default_model: "openai/gpt-oss-120b",
        ..USUAL
    },
    Builtin {
        name: "xai",
        api: Api::OpenAiResponses,
        base_url: "https://api.x.ai/v1",
        key_variable: "XAI_API_KEY",
        default_model: "grok-4.7",
        takes_cache_key: true,
        ..USUAL
    },
];

/// Over Chat Completions, OpenAI's later models refuse tools.
const OPENAI_CHAT_DEFAULT: &str = "gpt-5.4";

const OLLAMA_PORT: u16 = 11434;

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

/// Gives the API that a provider speaks at an address that the user gives. Most that stand in for OpenAI have only
/// its chat API.
pub(crate) fn api_at(name: &str, base_url: &str) -> Api {
    match named(name) {
        Some(builtin) if name == "anthropic" || builtin.is_at(base_url) => builtin.api,
        _ => Api::OpenAiChat,
    }
}

pub(crate) fn named(name: &str) -> Option<&'static Builtin> {
    ALL.iter().find(|builtin| builtin.name == name)
}

/// A provider is known by its address, or else by its name, since a proxy passes its requests on.
pub(crate) fn knowledge(name: &str, provider: &Provider, model: &str) -> Knowledge {
    let builtin = ALL.iter().find(|builtin| builtin.is_at(&provider.base_url)).or_else(|| named(name));
    let is_local = LOCAL.iter().any(|(local, _)| *local == name)
        || Url::parse(&provider.base_url).is_ok_and(|url| url.port() == Some(OLLAMA_PORT));
    let mut known = Knowledge { is_local, ..Knowledge::default() };
    if let Some(row) = catalogue::find(builtin.map(|builtin| builtin.name), model).filter(|_| !is_local) {
        known.quirks.extend(row.needs_reasoning_content.then_some(Quirk::ReasoningContent));
        known.catalogue = row.facts;
    }
    let Some(builtin) = builtin.filter(|builtin| builtin.api == provider.api) else { return known };
    known.quirks.extend(builtin.quirks);
    known.takes_cache_key = builtin.takes_cache_key;
    known.default_effort =
        (builtin.needs_effort && known.catalogue.efforts.is_some()).then_some(Effort::Medium);
    if builtin.name == "openrouter" {
        known.reports_cost = true;
        if model.trim_start_matches('~').starts_with("anthropic/") {
            known.quirks.extend([Quirk::CacheControl, Quirk::PlainPropertyNames]);
        }
    }
    known
}

impl Builtin {
    fn provider(&self) -> Provider {
        Provider { api_key_env: Some(self.key_variable.to_owned()), ..Provider::new(self.api, self.base_url) }
    }

    fn is_at(&self, base_url: &str) -> bool {
        let host = |address: &str| Url::parse(address).ok().and_then(|url| url.host_str().map(str::to_owned));
        host(base_url).is_some_and(|host_given| Some(host_given) == host(self.base_url))
    }

    pub fn default_model_in(&self, api: Api) -> &'static str {
        if self.name == "openai" && api == Api::OpenAiChat { OPENAI_CHAT_DEFAULT } else { self.default_model }
    }

    /// Gives the address and the API that this provider's variable leads to.
    pub fn redirected(&self, base_url: String) -> (String, Api) {
        match self.name {
            // Azure's portal shows the address of the resource, under which the API has this path.
            "azure" => (
                format!("{}/openai/v1", base_url.trim_end_matches("/v1").trim_end_matches("/openai")),
                self.api,
            ),
            name => {
                let api = api_at(name, &base_url);
                (base_url, api)
            }
        }
    }
}
