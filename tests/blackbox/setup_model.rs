//! `sidekeep setup model`, and where the key that it stores can and cannot go.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::harness::{Gate, Output, Project, Reply, ScriptedModel, Signal, assert_contains};
use crate::secrets::files_holding;
use crate::terminal::Terminal;

const GOOD: &str = "good-made-up-key-4f9a1c77";
const NEWER: &str = "good-made-up-key-b20d6e13";

/// Like OpenRouter, it gives its list to anyone and a reply only to a valid key.
fn act_as_a_provider(model: &ScriptedModel) {
    model.intercept(|request| match request.header("authorization") {
        _ if request.method == "GET" => {
            Some(Reply::http(200, json!({"data": [{"id": "big"}, {"id": "small"}]}).to_string()))
        }
        Some(key) if key.starts_with("Bearer good-") => {
            request.last_text().contains("one word").then(|| Reply::text("OK"))
        }
        key => Some(Reply::error(401, &format!("{key:?} is no key of ours"))),
    });
}

fn store(project: &Project, name: &str, key: &str, more: &[&str]) -> Output {
    let url = project.model.base_url();
    let arguments = [&["setup", "model", name, "--key-stdin", "--url", &url], more].concat();
    let output = project.run_with_input(&arguments, format!("\u{feff}{key}\r\n"));
    assert!(!output.stdout.contains(key) && !output.stderr.contains(key), "{output:?}");
    output
}

fn last_key(project: &Project) -> String {
    project.model.requests().last().unwrap().header("authorization").unwrap_or_default().to_owned()
}

#[test]
fn a_stored_key_reaches_its_provider_and_no_command_log_or_settings_file() {
    let project = Project::sandboxed();
    act_as_a_provider(&project.model);
    assert_contains(&store(&project, "custom/big", GOOD, &[]).success().stdout, "custom/big has answered");
    let [file] = files_holding(project.scratch(), GOOD).try_into().unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));

    project.set_env("SIDEKEEP_LOG", "debug");
    let command = format!("(env; cat '{}') > seen.txt 2>&1", file.display());
    project.model.script([Reply::shell(command), Reply::text("Done.")]);
    project.run(&["run", "Look for the key"]).success();
    assert_eq!(last_key(&project), format!("Bearer {GOOD}"));
    assert_contains(&project.read("seen.txt"), "No such file");
    assert_eq!(files_holding(project.scratch(), GOOD), [file]);
}

#[test]
fn a_setup_that_is_killed_while_it_tries_the_key_leaves_it_nowhere() {
    let (project, gate) = (Project::new(), Gate::new());
    project.set_env("TMPDIR", project.scratch());
    project.model.script([Reply::gate(&gate)]);
    let mut setup =
        project.spawn(&["setup", "model", "custom/big", "--key-stdin", "--url", &project.model.base_url()]);
    setup.write(format!("{GOOD}\n"));
    setup.close_stdin();
    gate.wait_until_reached();
    assert_eq!(last_key(&project), format!("Bearer {GOOD}"));
    setup.signal(Signal::KILL);
    setup.wait();
    assert_eq!(files_holding(project.scratch(), GOOD), [] as [PathBuf; 0]);
}

#[test]
fn a_new_key_replaces_the_old_one_also_in_a_running_service() {
    let project = Project::new();
    act_as_a_provider(&project.model);
    for key in [GOOD, NEWER] {
        store(&project, "test/scripted", key, &[]).success();
        project.model.script([Reply::text("Hello.")]);
        project.run(&["run", "Hi"]).success();
        assert_eq!(last_key(&project), format!("Bearer {key}"));
    }
    assert_eq!(files_holding(project.scratch(), GOOD), Vec::<PathBuf>::new());
}

#[test]
fn a_failed_check_a_dry_run_and_a_look_at_the_choices_change_nothing() {
    let project = Project::new();
    act_as_a_provider(&project.model);
    let before = fs::read_to_string(project.config_file()).unwrap();
    let refused = store(&project, "openrouter/big", "bad-made-up-key-0000", &[]).exits_with(1);
    assert_contains(&refused.stderr, "openrouter refused the key");
    assert_contains(&store(&project, "custom/big", "two words", &[]).exits_with(2).stderr, "no key has");
    assert_contains(&store(&project, "custom", GOOD, &[]).exits_with(2).stderr, "as in custom/big");
    assert_contains(&store(&project, "custom/big", GOOD, &["--dry-run"]).success().stdout, "custom/big");
    assert_eq!(store(&project, "custom", GOOD, &["--choices"]).json(), json!({"models": ["big", "small"]}));
    let keyless = project.run(&["setup", "model", "custom/big", "--url", &project.model.base_url()]);
    assert_contains(&keyless.exits_with(1).stderr, "custom needs a key");
    for (arguments, cause) in [
        (&["antropic"][..], "address of antropic is not known"),
        (&["custom/big", "--url", "127.0.0.1"], "must start with http"),
        (&[], "name a provider"),
    ] {
        assert_contains(&project.run(&[&["setup", "model"], arguments].concat()).exits_with(2).stderr, cause);
    }
    assert_eq!(fs::read_to_string(project.config_file()).unwrap(), before);
    assert!(!project.home.join("state/keys").exists());
}

#[test]
fn a_key_does_not_follow_its_provider_to_another_address_and_the_rest_of_the_settings_stays() {
    let (project, elsewhere) = (Project::new(), ScriptedModel::start());
    act_as_a_provider(&project.model);
    project.write_config("# Mine\r\nmodel = \"ollama/old\" # the best\r\n\r\n[turn]\r\nmax_steps = 9\r\n");
    store(&project, "custom/big", GOOD, &[]).success();
    elsewhere.script([Reply::text("OK")]);
    let address = elsewhere.base_url().replace("/v1", "/");
    project.run(&["setup", "model", "custom/small", "--url", &address]).success();
    let request = elsewhere.request(1);
    assert_eq!((&*request.path, request.header("authorization")), ("/v1/chat/completions", None));
    let settings = fs::read_to_string(project.config_file()).unwrap();
    assert_contains(
        &settings,
        "# Mine\r\nmodel = \"custom/small\" # the best\r\n\r\n[turn]\r\nmax_steps = 9\r\n",
    );
}

#[test]
fn a_variable_that_moves_a_provider_does_not_take_its_stored_key_along() {
    let (project, elsewhere) = (Project::new(), ScriptedModel::start());
    act_as_a_provider(&project.model);
    project.set_env("OPENAI_BASE_URL", project.model.base_url());
    project.run_with_input(&["setup", "model", "openai/big", "--key-stdin"], GOOD).success();
    project.set_env("OPENAI_BASE_URL", elsewhere.base_url());
    for model in [&project.model, &elsewhere] {
        model.script([Reply::text("Hello.")]);
    }
    project.run(&["run", "Hi"]).success();
    assert!(elsewhere.requests().is_empty());
    assert_eq!(last_key(&project), format!("Bearer {GOOD}"));
}

#[test]
fn a_key_that_may_not_list_models_is_taken_if_the_model_answers() {
    let project = Project::new();
    project.model.intercept(|request| match request.header("authorization") {
        Some(key) if !key.starts_with("Bearer good-") => Some(Reply::error(401, "That is no key of ours")),
        _ if request.method == "GET" => Some(Reply::error(403, "Missing scopes: api.model.read")),
        _ => Some(Reply::text("OK")),
    });
    let refused = store(&project, "groq", "bad-made-up-key-0000", &["--choices"]).exits_with(1);
    assert_contains(&refused.stderr, "groq refused the key");
    assert_eq!(store(&project, "custom", GOOD, &["--choices"]).json(), json!({"models": []}));
    assert_contains(&store(&project, "groq", GOOD, &[]).success().stdout, "has answered");
    assert_contains(&project.run(&["doctor"]).stdout, "has answered, though the key may not list models");
}

#[test]
fn a_terminal_is_asked_for_each_part_and_does_not_show_the_key() {
    let project = Project::new();
    act_as_a_provider(&project.model);
    fs::remove_file(project.config_file()).unwrap();
    let terminal = Terminal::run(&project, "sidekeep setup model");
    let url = project.model.base_url();
    for (question, answer) in
        [("Provider:", "custom"), ("Address:", &url), ("API key", GOOD), ("Model [big]:", "2")]
    {
        terminal.wait_for(question);
        terminal.enter(answer);
    }
    terminal.wait_for("New sessions use custom/small.");
    assert!(!terminal.text().contains(GOOD));
    assert!(!terminal.text().contains("\\n"), "{}", terminal.text());
    assert_contains(&project.run(&["doctor"]).stdout, "custom/small is listed by its provider");
}
