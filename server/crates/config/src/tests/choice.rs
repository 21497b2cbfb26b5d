use sidekeep_domain::{Model, Secret};
use sidekeep_protocol::facts::{Api, Usage};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::{Home, LOCAL};
use crate::{builtin, providers};

fn choose(settings: &str, wanted: Option<&str>, variables: &[(&str, &str)]) -> Result<Model, Refusal> {
    Home::with(settings).load().model(wanted, &variables.iter().copied().collect())
}

#[test]
fn one_standard_key_is_enough() {
    // Azure needs an address too.
    for builtin in builtin::ALL.iter().filter(|builtin| !builtin.base_url.is_empty()) {
        let model = choose("", None, &[(builtin.key_variable, "k")]).unwrap();
        assert_eq!(
            (model.endpoint.name.as_str(), model.name.as_str()),
            (builtin.name, builtin.default_model)
        );
        assert_eq!(model.endpoint.key, Some(Secret::new("k")));
        assert_eq!(providers::base_url(builtin.base_url).unwrap(), model.endpoint.provider.base_url);
    }
}

#[test]
fn a_named_model_comes_before_the_settings_and_those_before_a_key() {
    let keys = [("DEEPSEEK_API_KEY", "k"), ("OPENAI_API_KEY", "k"), ("ANTHROPIC_API_KEY", " ")];
    assert_eq!(choose(LOCAL, Some("deepseek/a/b"), &keys).unwrap().name, "a/b");
    assert_eq!(choose(LOCAL, Some(""), &keys).unwrap().full_name(), "local/big");
    assert_eq!(choose("", None, &keys).unwrap().endpoint.name, "openai");
}

#[test]
fn with_nothing_the_error_lists_the_ways_to_get_a_model() {
    let refusal = choose("", None, &[]).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NoModel);
    let ways = ["sidekeep init", "config.toml", "sidekeep setup model"];
    for way in builtin::ALL.iter().map(|builtin| builtin.key_variable).chain(ways) {
        assert!(refusal.message.contains(way), "{way}");
    }
}

#[test]
fn a_named_model_needs_a_known_provider() {
    for (name, expected) in
        [("locla/x", r#"did you mean "local"?"#), ("big", "provider/model"), ("local/", "form")]
    {
        let refusal = choose(LOCAL, Some(name), &[]).unwrap_err();
        assert!(refusal.code == ErrorCode::NoModel && refusal.message.contains(expected), "{refusal}");
    }
}

#[test]
fn a_key_is_trimmed_and_a_missing_or_broken_one_is_named_by_its_variable() {
    let settings = format!("{LOCAL}api_key_env = 'MY_KEY'");
    assert_eq!(choose(&settings, None, &[("MY_KEY", "k\r\n")]).unwrap().endpoint.key, Some(Secret::new("k")));
    for (value, code) in [("", ErrorCode::KeyMissing), ("SECRET\nSECRET", ErrorCode::ConfigInvalid)] {
        let refusal = choose(&settings, None, &[("MY_KEY", value)]).unwrap_err();
        assert_eq!(refusal.code, code);
        assert!(refusal.message.contains("MY_KEY") && !refusal.message.contains("SECRET"));
    }
}

#[test]
fn openai_base_url_moves_only_the_built_in_provider_and_needs_no_key() {
    let moved = [("OPENAI_BASE_URL", "http://127.0.0.1:9/v1/")];
    let endpoint = choose("", Some("openai/x"), &moved).unwrap().endpoint;
    assert_eq!((endpoint.provider.base_url.as_str(), endpoint.key), ("http://127.0.0.1:9/v1", None));
    let own = "providers.openai.base_url = 'http://127.0.0.1:7'";
    assert_eq!(
        choose(own, Some("openai/x"), &moved).unwrap().endpoint.provider.base_url,
        "http://127.0.0.1:7"
    );
    let refusal = choose("", Some("openai/x"), &[("OPENAI_BASE_URL", "nowhere")]).unwrap_err();
    assert!(refusal.message.contains("OPENAI_BASE_URL must start with http://"));
}

#[test]
fn a_built_in_provider_keeps_its_key_until_it_gets_a_new_address() {
    let keys = [("OPENAI_API_KEY", "k")];
    let tuned = choose("providers.openai.max_retries = 1", None, &keys).unwrap().endpoint;
    assert_eq!((tuned.provider.max_retries, tuned.key), (Some(1), Some(Secret::new("k"))));
    let moved = choose("providers.openai.base_url = 'http://127.0.0.1:7'", Some("openai/x"), &keys);
    assert_eq!(moved.unwrap().endpoint.key, None);
}

#[test]
fn a_provider_speaks_its_own_api_at_home_and_the_common_one_elsewhere() {
    let (keys, url) = ([("OPENAI_API_KEY", "k"), ("ANTHROPIC_API_KEY", "k")], "http://127.0.0.1:7");
    let moved = [("OPENAI_BASE_URL", url), ("ANTHROPIC_BASE_URL", url)];
    for (settings, variables, model, api) in [
        ("", keys, "openai/x", Api::OpenAiResponses),
        ("", moved, "openai/x", Api::OpenAiChat),
        ("providers.openai.api = 'openai-responses'", moved, "openai/x", Api::OpenAiResponses),
        ("providers.openai.api = 'openai-chat'", keys, "openai/x", Api::OpenAiChat),
        ("providers.openai.base_url = 'http://127.0.0.1:7'", keys, "openai/x", Api::OpenAiChat),
        ("", keys, "anthropic/x", Api::Anthropic),
        ("", moved, "anthropic/x", Api::Anthropic),
        ("providers.anthropic.base_url = 'http://127.0.0.1:7'", keys, "anthropic/x", Api::Anthropic),
    ] {
        assert_eq!(
            choose(settings, Some(model), &variables).unwrap().endpoint.provider.api,
            api,
            "{settings}"
        );
    }
}

#[test]
fn one_line_chooses_a_local_server() {
    for (name, port) in [("ollama", 11434), ("lmstudio", 1234), ("llamacpp", 8080)] {
        let endpoint = choose(&format!("model = '{name}/qwen3:8b'"), None, &[]).unwrap().endpoint;
        assert_eq!((endpoint.provider.base_url, endpoint.key), (format!("http://127.0.0.1:{port}/v1"), None));
    }
}

#[test]
fn a_header_from_a_variable_is_treated_like_a_key() {
    let settings = format!("{LOCAL}headers = {{ X-Team = 'tools', X-Token = {{ env = 'TOKEN' }} }}");
    let headers = choose(&settings, None, &[("TOKEN", "t\n")]).unwrap().endpoint.provider.headers;
    let headers: Vec<_> =
        headers.iter().map(|header| (header.name.as_str(), header.value.expose())).collect();
    assert_eq!(headers, [("x-team", "tools"), ("x-token", "t")]);
    let refusal = choose(&settings, None, &[]).unwrap_err();
    assert!(
        refusal.code == ErrorCode::KeyMissing && refusal.message.contains("x-token: set the variable TOKEN")
    );
    assert!(Home::with(&settings).load().key_variables().any(|name| name == "TOKEN"));
}

#[test]
fn a_key_command_replaces_a_presets_variable_and_gets_the_clients_environment() {
    let settings = "providers.gemini.api_key_command = ['pass', 'gemini']";
    let endpoint = choose(settings, None, &[("GEMINI_API_KEY", "k")]).unwrap().endpoint;
    assert_eq!((endpoint.name.as_str(), endpoint.key), ("gemini", None));
    let command = endpoint.provider.api_key_command.unwrap();
    assert_eq!((command.program.as_str(), command.environment.get("GEMINI_API_KEY")), ("pass", Some("k")));
}

#[test]
fn a_price_counts_each_token_once_and_there_is_none_unless_it_is_set() {
    let usage = Usage {
        input_tokens: 7_000_000,
        cached_tokens: 4_000_000,
        cache_write_tokens: 2_000_000,
        output_tokens: 500_000,
        cost: None,
    };
    let cost = |line: &str| {
        choose(&format!("{LOCAL}{line}"), None, &[]).unwrap().settings.price.map(|price| price.of(usage))
    };
    assert_eq!(
        cost("models.big.price = { input = 2, output = 10, cache_read = 0.25, cache_write = 2.5 }"),
        Some(13.0)
    );
    assert_eq!(cost("models.big.price = { input = 2, output = 10 }"), Some(19.0));
    assert_eq!(cost(""), None);
}

#[test]
fn a_mistake_in_a_provider_is_named_without_its_value() {
    for (line, expected) in [
        ("api = 'antropic'", r#"did you mean "anthropic"?"#),
        ("api_key_command = 'echo SECRET'", "must be a list"),
        ("api_key_command = []", "must name a program"),
        ("api_key_command = ['x']\napi_key_env = 'X'", "keep one"),
        ("headers = { 'a b' = 'SECRET' }", "not a header's name"),
        ("headers = { Host = 'SECRET' }", "Sidekeep writes that header"),
        (r#"headers = { a = "SECRET\nb: c" }"#, "one line"),
        ("headers = { a = 7 }", "VARIABLE"),
        ("headers = { a = { env = 'sk-SECRET' } }", "not the key"),
        ("models.big.price = { input = 1 }", "both input and output"),
        ("models.big.price = { input = -1, output = 1 }", "price.input must be a number"),
        ("models.big.price = { input = 1, output = '$3' }", "price.output must be a number"),
    ] {
        let message = Home::with(&format!("{LOCAL}{line}")).error();
        assert!(message.contains(expected) && !message.contains("SECRET"), "{line}: {message}");
    }
}

#[test]
fn key_variables_cover_unused_and_replaced_providers() {
    let config = Home::with("[providers.openai]\napi = 'openai-responses'\napi_key_env = 'MINE'").load();
    for variable in ["MINE", "OPENAI_API_KEY", "GEMINI_API_KEY"] {
        assert!(config.key_variables().any(|name| name == variable), "{variable}");
    }
}

#[test]
fn a_variable_that_names_a_providers_own_address_keeps_its_api() {
    let own = [("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", "https://api.openai.com/v1/")];
    let model = choose("", None, &own).unwrap();
    assert_eq!((model.endpoint.provider.api, &*model.name), (Api::OpenAiResponses, "gpt-6.2-sol"));

    let key = ("AZURE_OPENAI_API_KEY", "k");
    assert!(choose("", None, &[key]).unwrap_err().message.contains("AZURE_OPENAI_ENDPOINT"));
    for address in ["https://team.example.com/", "https://team.example.com/openai/v1/"] {
        let provider =
            choose("", None, &[key, ("AZURE_OPENAI_ENDPOINT", address)]).unwrap().endpoint.provider;
        assert_eq!(
            (provider.api, &*provider.base_url),
            (Api::OpenAiResponses, "https://team.example.com/openai/v1")
        );
    }
}
