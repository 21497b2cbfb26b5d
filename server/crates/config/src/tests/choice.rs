use sidekeep_domain::{Model, Secret};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::{Home, LOCAL};
use crate::{builtin, providers};

fn choose(settings: &str, wanted: Option<&str>, variables: &[(&str, &str)]) -> Result<Model, Refusal> {
    Home::with(settings).load().model(wanted, &variables.iter().copied().collect())
}

#[test]
fn one_standard_key_is_enough() {
    for builtin in &builtin::ALL {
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
    let ways = ["sidekeep init", "config.toml", "scripts/quickstart"];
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
    assert_eq!((tuned.provider.max_retries, tuned.key), (1, Some(Secret::new("k"))));
    let moved = choose("providers.openai.base_url = 'http://127.0.0.1:7'", Some("openai/x"), &keys);
    assert_eq!(moved.unwrap().endpoint.key, None);
}

#[test]
fn another_api_is_an_error_only_for_the_provider_that_is_used() {
    let settings = format!("{LOCAL}[providers.anthropic]\napi = 'anthropic'");
    assert!(choose(&settings, None, &[]).is_ok());
    let refusal = choose(&settings, Some("anthropic/x"), &[]).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::ConfigInvalid);
    assert!(refusal.message.contains(r#"config.toml:5: providers.anthropic.api cannot be "anthropic""#));
}

#[test]
fn key_variables_cover_unused_and_replaced_providers() {
    let config = Home::with("[providers.openai]\napi = 'openai-responses'\napi_key_env = 'MINE'").load();
    for variable in ["MINE", "OPENAI_API_KEY", "GEMINI_API_KEY"] {
        assert!(config.key_variables().any(|name| name == variable), "{variable}");
    }
}
