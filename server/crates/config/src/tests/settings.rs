use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use sidekeep_domain::{JournalSettings, ServiceSettings, Settings};
use sidekeep_protocol::facts::Policy;

use super::{Home, LOCAL, USER};
use crate::{Config, init};

const EVERY_KEY: &str = include_str!("every_key.toml");

#[test]
fn every_key_is_read() {
    let config = Home::with(EVERY_KEY).load();
    let settings = &config.settings;
    assert_eq!(settings.model.as_deref(), Some("local/org/big"));
    assert_eq!((settings.permissions.edit, settings.permissions.shell), (Policy::Ask, Policy::Deny));
    assert_eq!(settings.max_steps, 7);
    assert_eq!(settings.ask_timeout.as_secs(), 8 * 60);
    assert_eq!(settings.max_wait.map(|wait| wait.as_secs()), Some(9 * 60));
    let [session_timeout, idle_exit, resume_within] = [1, 2, 0].map(Duration::from_mins);
    assert_eq!(settings.service, ServiceSettings { session_timeout, idle_exit, resume_within });
    let journal = JournalSettings {
        snapshot_interval: Duration::from_mins(3),
        event_retention: 50,
        undo_quota: 3 << 19,
    };
    assert_eq!(settings.journal, journal);
    let provider = &settings.providers["local"];
    assert_eq!(provider.base_url, "http://127.0.0.1:8080/v1");
    assert_eq!(provider.api_key_env.as_deref(), Some("LOCAL_KEY"));
    assert_eq!(provider.first_token_timeout, Duration::from_mins(90));
    assert_eq!(provider.idle_timeout, Duration::from_millis(250));
    assert_eq!(provider.max_retries, Some(0));
    let model = &provider.models["org/big"];
    assert_eq!(model.context_window, Some(128_000));
    assert_eq!(model.tools, Some(vec!["read".to_owned(), "edit".to_owned()]));
    assert_eq!(model.system_prompt.as_deref(), Some("Be brief.\nBe right."));
    assert_eq!(
        Value::Object(model.parameters.clone()),
        json!({"top_p": 0.5, "seed": 0, "max_tokens": 16, "stop": ["é"], "extra": {"thinking": false}})
    );
    assert!(config.warnings.is_empty());
}

#[test]
fn a_file_with_a_byte_order_mark_and_crlf_reads_like_a_clean_one() {
    let windows = format!("\u{feff}{}", EVERY_KEY.replace('\n', "\r\n"));
    assert_eq!(Home::with(&windows).load().settings, Home::with(EVERY_KEY).load().settings);
    assert!(Home::with("\u{feff}\r\n\r\nmodle = 1\r\n").error().starts_with("config.toml:3: unknown key"));
}

#[test]
fn every_key_refuses_a_value_of_the_wrong_type_and_a_misspelling_at_its_own_line() {
    let text = EVERY_KEY.replace("\"\"\"\nBe brief.\nBe right.\"\"\"", "'Be brief.'");
    let lines: Vec<_> = text.lines().collect();
    let keys: Vec<_> =
        (0..).zip(&lines).filter_map(|(at, line)| Some((at, line.split_once(" = ")?))).collect();
    assert_eq!(keys.len(), 34);
    for (at, (key, value)) in keys {
        for (line, expected) in [
            (format!("{key} = 1979-05-27"), format!("{key} must be ")),
            (format!("{key}x = {value}"), format!("(did you mean \"{key}\"?)")),
        ] {
            let mut lines = lines.clone();
            lines[at] = &line;
            let error = Home::with(&lines.join("\n")).error();
            assert!(
                error.starts_with(&format!("config.toml:{}: ", at + 1)) && error.contains(&expected),
                "{error}"
            );
        }
    }
}

#[test]
fn a_mistake_is_explained_with_its_line_and_key() {
    let model = format!("{LOCAL}[providers.local.models.big]\n");
    for (text, expected) in [
        ("\n\nmodle = 'a/b'", r#"3: unknown key "modle" (did you mean "model"?)"#),
        (
            "[turn]\ncolour = 1",
            r#"2: unknown key "colour" in [turn] (expected "max_steps", "max_cost", "max_tokens", "ask_timeout" or "max_wait")"#,
        ),
        ("[turn]\nmodel = 'a/b'", r#"2: unknown key "model" in [turn] (it belongs at the top of the file"#),
        ("\"\\u001b[2J\" = 1", r#"1: unknown key "\u{1b}[2J""#),
        ("model = 'gpt'", r#"1: model must have the form "provider/model", not "gpt""#),
        ("model = 'opnai/x'", r#"1: model names the unknown provider "opnai" (did you mean "openai"?)"#),
        ("model = local/big", r#"1: not valid TOML at "model": "#),
        ("model = 'a/b'\nmodel = 'a/c'", r#"2: not valid TOML at "model": duplicate key"#),
        ("\n[turn", r#"2: not valid TOML at "[turn": "#),
        ("[[turn]]", "1: turn must be a table, not an array"),
        ("permissions.edit = 'auto'", r#"1: permissions.edit cannot be "auto" (expected "allow", "ask" or"#),
        ("permissions.shell = 'Allow'", r#"1: permissions.shell cannot be "Allow" (did you mean "allow"?)"#),
        (
            "permissions.deny = [\n'a',\n2]",
            "3: permissions.deny[1] must be a string in quotes, not an integer",
        ),
        ("turn.max_steps = 0", "1: turn.max_steps must be from 1 to 4294967295"),
        ("turn.max_steps = 99999999999999999999", "1: turn.max_steps must be from 1 to"),
        ("service.idle_exit = 10", r#"1: service.idle_exit must be a duration such as "90s""#),
        ("service.idle_exit = 'soon'", r#"1: service.idle_exit must be a duration such as "90s""#),
        ("service.idle_exit = '9999999999y'", "1: service.idle_exit must be under ten years"),
        ("journal.undo_quota = 5", r#"1: journal.undo_quota must be a size such as "500 MB""#),
        ("journal.undo_quota = '-1 GB'", r#"1: journal.undo_quota must be a size such as "500 MB""#),
        ("journal.undo_quota = 'plenty'", r#"1: journal.undo_quota must be a size such as "500 MB""#),
        ("[mcp.docs]", "1: mcp.docs needs a command"),
        ("[providers.x]", "1: providers.x needs a base_url"),
        ("[providers.'a/b']", r#"1: providers."a/b" needs another name"#),
        ("providers.x.base_url = 'localhost:8080'", "1: providers.x.base_url must start with http://"),
        (
            "providers.x.base_url = 'http://a:port'",
            "1: providers.x.base_url is not a valid URL: invalid port",
        ),
        ("providers.openai.idle_timeout = '0s'", "1: providers.openai.idle_timeout must be more than zero"),
        (
            "[providers.openai.models.gpt-4.1]",
            r#"1: unknown key "1" in [providers.openai.models.gpt-4] (a name with a dot needs quotes, as in "gpt-4.1")"#,
        ),
        (&format!("{model}tools = ['reed']"), r#"5: providers.local.models.big.tools[0] cannot be "reed""#),
        (
            &format!("{model}parameters.stream = false"),
            "5: providers.local.models.big.parameters.stream cannot",
        ),
        (&format!("{model}parameters.p = nan"), "5: providers.local.models.big.parameters.p is not a number"),
    ] {
        let error = Home::with(text).error();
        assert!(error.starts_with(&format!("config.toml:{expected}")), "{text}\n{error}");
    }
}

#[test]
fn what_a_web_page_leaves_in_pasted_text_is_named() {
    for (text, cause) in
        [("model = “a/b”", "straight quotes"), ("model\u{a0}= 'a/b'", "no-break space"), ("```toml", "fence")]
    {
        let error = Home::with(text).error();
        assert!(error.starts_with("config.toml:1: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_key_that_was_pasted_into_the_file_is_not_repeated_in_the_error() {
    for line in [
        "api_key = 'sk-SECRET'",
        "api_key_env = 'sk-SECRET'",
        "api_key_env = sk-SECRET",
        "api_key_env = 'gsk_SECRET0123456789abcdefghijklmnop'",
        "base_url = 'https://me:SECRET@example.com'",
    ] {
        let error = Home::with(&format!("[providers.openai]\n{line}")).error();
        assert!(error.starts_with("config.toml:2: ") && !error.contains("SECRET"), "{error}");
    }
}

#[test]
fn a_file_cut_off_anywhere_loads_or_names_a_line() {
    let mut home = Home::new();
    for end in 0..EVERY_KEY.len() {
        home.write(USER, &EVERY_KEY.as_bytes()[..end]);
        if let Err(refusal) = home.loader.load(&home.path("work")) {
            let error = home.shorten(&refusal.message);
            assert!(error.split(':').nth(1).unwrap().parse::<u32>().is_ok(), "{error}");
        }
    }
}

#[test]
fn deep_nesting_is_refused() {
    for value in ["[".repeat(50_000), "{a=".repeat(50_000), format!("{{{}a=1}}", "a.".repeat(50_000))] {
        let error = Home::with(&format!("providers.openai.models.m.parameters.p = {value}")).error();
        assert!(error.contains("not valid TOML"), "{error}");
    }
}

#[test]
fn init_writes_a_file_that_changes_nothing_and_never_overwrites_one() {
    let mut home = Home::new();
    assert!(init(&home.path("new/folder/config.toml")).unwrap());
    assert!(init(&home.path(USER)).unwrap());
    assert_eq!(*home.load(), Config::defaults(home.path(USER), sidekeep_tools::catalog()));
    assert!(!init(&home.write(USER, LOCAL).path(USER)).unwrap());
    assert_eq!(fs::read_to_string(home.path(USER)).unwrap(), LOCAL);
}

#[test]
fn the_examples_that_init_writes_load_and_show_the_real_defaults() {
    let mut home = Home::new();
    init(&home.path(USER)).unwrap();
    let uncommented = fs::read_to_string(home.path(USER)).unwrap().replace("\n# ", "\n");
    let config = home.write(USER, uncommented).load();
    let model = config.model(None, &[("LOCAL_KEY", "k")].into_iter().collect()).unwrap();
    assert_eq!(
        (model.full_name().as_str(), model.settings.tools),
        (
            "local/my-model",
            Some(
                ["read", "write", "edit", "shell", "background", "grep", "glob", "recall"]
                    .map(str::to_owned)
                    .into()
            )
        )
    );
    let mut rest =
        Settings { model: None, small_model: None, providers: Default::default(), ..config.settings.clone() };
    // The example names the tools that the built-in role chooses by their effect.
    let built_in = Settings::default().subsessions.roles["explorer"].clone();
    let example = rest.subsessions.roles.get_mut("explorer").unwrap();
    assert!(sidekeep_tools::catalog().iter().all(|tool| example.allows(tool) == built_in.allows(tool)));
    example.tools = built_in.tools;
    assert_eq!(rest, Settings::default());
    assert!(config.warnings.is_empty());
}
