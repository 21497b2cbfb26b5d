//! Asks a server what it knows of a model. Each kind of server says it in a place and in words of its own.

use reqwest::Url;
use serde_json::{Value, json};
use sidekeep_domain::{Endpoint, ModelFacts, Price};
use sidekeep_protocol::facts::Effort;
use tokio::time::timeout;

use crate::listing::entry_name;
use crate::{Models, address, limits};

/// A smaller window, or a larger one, is a mistake of the server's.
const LIKELY_WINDOWS: std::ops::RangeInclusive<u64> = 256..=100_000_000;

impl Models {
    /// Returns `None` if the server does not answer. The request to the model then says what is wrong.
    pub async fn facts(&self, endpoint: &Endpoint, model: &str) -> Option<ModelFacts> {
        let endpoint = &*self.keys.unlock(endpoint).await.ok()?;
        let entries = timeout(limits::LISTING, self.entries(endpoint)).await.ok()?.ok()?;
        let named =
            entries.iter().find(|entry| entry_name(entry).is_some_and(|name| is_same_model(name, model)));
        let mut facts = named.map(listed_facts).unwrap_or_default();
        // llama.cpp answers to any name, so the first entry tells which server this is.
        match named.or(entries.first()).and_then(|entry| entry["owned_by"].as_str()) {
            Some("llamacpp") => self.ask_llama_cpp(endpoint, model, &mut facts).await,
            Some("organization_owner") => self.ask_lm_studio(endpoint, model, &mut facts).await,
            // Ollama names a model's namespace as its owner, and every name has a tag.
            _ if named.and_then(entry_name).is_some_and(|name| name.contains(':'))
                && facts.context_window.is_none() =>
            {
                self.ask_ollama(endpoint, model, &mut facts).await;
            }
            _ => {}
        };
        Some(facts)
    }

    async fn ask_llama_cpp(&self, endpoint: &Endpoint, model: &str, facts: &mut ModelFacts) {
        let Some(mut url) = beside_the_api(endpoint, "/props") else { return };
        // A server that routes to several models needs to be told which.
        url.query_pairs_mut().append_pair("model", model);
        let properties = self.ask(endpoint, Some(url), None).await;
        facts.context_window = window(&properties["default_generation_settings"]["n_ctx"]);
        facts.sees_images = properties["modalities"]["vision"].as_bool();
    }

    /// A model that is not loaded yet has no window, since LM Studio chooses one when it loads it.
    async fn ask_lm_studio(&self, endpoint: &Endpoint, model: &str, facts: &mut ModelFacts) {
        let list = self.ask(endpoint, beside_the_api(endpoint, "/api/v0/models"), None).await;
        if let Some(entry) = list["data"].as_array().into_iter().flatten().find(|entry| entry["id"] == model)
        {
            facts.context_window = window(&entry["loaded_context_length"]);
            facts.sees_images = entry["type"].as_str().map(|kind| kind == "vlm");
        }
    }

    /// Ollama chooses a window when it loads a model. A request with no prompt loads it just as ours will.
    async fn ask_ollama(&self, endpoint: &Endpoint, model: &str, facts: &mut ModelFacts) {
        let (url, body) = (|path| beside_the_api(endpoint, path), json!({ "model": model, "stream": false }));
        let Some(capabilities) =
            self.ask(endpoint, url("/api/show"), Some(&body)).await["capabilities"].as_array().cloned()
        else {
            return;
        };
        let can = |what: &str| capabilities.iter().any(|capability| capability == what);
        facts.sees_images = Some(can("vision"));
        facts.efforts =
            Some(if can("thinking") { vec![Effort::Low, Effort::Medium, Effort::High] } else { Vec::new() });
        if let Some(load) = url("/api/generate") {
            // Loading a large model takes as long as its first token would.
            let loading = self.document(endpoint, load, Some(&body));
            timeout(endpoint.provider.first_token_timeout, loading).await.ok();
        }
        let running = self.ask(endpoint, url("/api/ps"), None).await;
        let is_it = |entry: &&Value| entry["name"].as_str().is_some_and(|name| is_same_model(name, model));
        let entry = running["models"].as_array().into_iter().flatten().find(is_it);
        facts.context_window = entry.and_then(|entry| window(&entry["context_length"]));
    }

    /// Null stands for any answer that is of no use.
    async fn ask(&self, endpoint: &Endpoint, url: Option<Url>, body: Option<&Value>) -> Value {
        let Some(url) = url else { return Value::Null };
        let answer = timeout(limits::LISTING, self.document(endpoint, url, body)).await;
        answer.ok().and_then(Result::ok).unwrap_or_default()
    }
}

/// What an entry in a list of models says, in the words of Anthropic, OpenRouter, vLLM, Groq or Mistral.
pub(crate) fn listed_facts(entry: &Value) -> ModelFacts {
    let windows =
        ["max_input_tokens", "context_length", "max_model_len", "context_window", "max_context_length"];
    let output_limits = [&entry["max_tokens"], &entry["top_provider"]["max_completion_tokens"]];
    let capabilities = &entry["capabilities"];
    let supports = |capability: &Value| capability["supported"].as_bool();
    let thinks_adaptively = supports(&capabilities["thinking"]["types"]["adaptive"]);
    // A request with an effort also asks Claude to think adaptively.
    let efforts = thinks_adaptively.map(|is_adaptive| {
        let has = |name: &str| is_adaptive && supports(&capabilities["effort"][name]) == Some(true);
        Effort::NAMED.into_iter().filter(|(name, _)| has(name)).map(|(_, level)| level).collect()
    });
    let modalities = entry["architecture"]["input_modalities"].as_array();
    ModelFacts {
        context_window: windows.into_iter().find_map(|name| window(&entry[name])),
        output_limit: output_limits.into_iter().find_map(window),
        efforts,
        sees_images: supports(&capabilities["image_input"])
            .or(modalities.map(|kinds| kinds.iter().any(|kind| kind == "image"))),
        thinks_adaptively,
        prices: price(&entry["pricing"]).map(|price| (0, price)).into_iter().collect(),
    }
}

fn window(value: &Value) -> Option<u64> {
    value.as_u64().filter(|tokens| LIKELY_WINDOWS.contains(tokens))
}

/// OpenRouter gives US dollars for one token, as text. A router's price is negative, since it varies.
fn price(pricing: &Value) -> Option<Price> {
    let of = |name: &str| {
        let dollars: f64 = pricing[name].as_str()?.parse().ok()?;
        (0.0..1.0).contains(&dollars).then_some(dollars * 1e6)
    };
    let input = of("prompt")?;
    Some(Price {
        input,
        output: of("completion")?,
        cache_read: of("input_cache_read").unwrap_or(input),
        cache_write: of("input_cache_write").unwrap_or(input),
    })
}

/// Ollama takes a name without a tag for the one with the tag `latest`.
fn is_same_model(listed: &str, wanted: &str) -> bool {
    listed == wanted || listed.strip_suffix(":latest") == Some(wanted)
}

/// A local server's own API lies beside the `/v1` under which it imitates another.
fn beside_the_api(endpoint: &Endpoint, path: &str) -> Option<Url> {
    let mut url = address::url_of(endpoint, "").ok()?;
    let root = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    url.set_path(&format!("{root}{path}"));
    Some(url)
}
