//! Settings, instructions and keys, from the files and variables to the request.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{Gate, KEY_VARIABLE, Project, Reply, Running, ScriptedModel, assert_contains};

const WORKSPACE_CONFIG: &str = ".sidekeep/config.toml";

fn without_config() -> Project {
    let project = Project::new();
    fs::remove_file(project.config_file()).unwrap();
    project
}

#[test]
fn a_mistake_is_named_by_file_line_and_key_and_mending_it_needs_no_restart() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.write_config("# Mine\n\nmodle = \"test/scripted\"\n");
    let expected =
        format!(r#"{}:3: unknown key "modle" (did you mean "model"?)"#, project.config_file().display());
    assert_contains(&project.run(&["run", "Hello"]).exits_with(2).stderr, &expected);
    rpc.refused("prompt", json!({"sessionId": session, "text": "Hello"}), "CONFIG_INVALID");
    assert_eq!(project.model.request_count(), 0);

    project.set("model", "test/mended");
    project.model.script([Reply::text("Hi.")]);
    assert_eq!(rpc.turn(&session, "Hello")["outcome"], "succeeded");
    assert_eq!(project.model.request(1).json()["model"], "mended");
}

#[test]
fn with_nothing_set_up_run_lists_the_ways_to_get_a_model() {
    let project = without_config();
    let stderr = project.run(&["run", "Hello"]).exits_with(2).stderr;
    for way in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "sidekeep init", "sidekeep setup model"] {
        assert_contains(&stderr, way);
    }
    project.rpc().refused("createSession", json!({"model": ""}), "NO_MODEL");
}

#[test]
fn with_no_config_a_standard_key_is_enough() {
    let project = without_config();
    project.set_env("OPENAI_BASE_URL", project.model.base_url());
    project.set_env("OPENAI_API_KEY", "made-up-key\r");
    project.model.script([Reply::text("Hi.")]);
    assert_eq!(project.run(&["run", "Hello"]).success().stdout, "Hi.\n");
    assert_eq!(project.model.request(1).header("authorization"), Some("Bearer made-up-key"));
}

#[test]
fn a_missing_key_is_named_before_any_request() {
    let project = Project::new();
    project.unset_env(KEY_VARIABLE);
    assert_contains(&project.run(&["run", "Hello"]).exits_with(2).stderr, KEY_VARIABLE);
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn a_models_own_settings_narrow_the_request() {
    let project = Project::new();
    project.set("providers.test.models.scripted.tools", json!(["edit", "read"]));
    project.set("providers.test.models.scripted.system_prompt", "Be brief.");
    project.set("providers.test.models.scripted.parameters.temperature", 0.25);
    project.model.script([Reply::shell("touch ran"), Reply::text("Hi.")]);
    project.run(&["run", "Hello"]).success();
    let request = project.model.request(1);
    assert_eq!(request.tools(), ["read", "edit"]);
    assert!(request.texts("system")[0].starts_with("Be brief.\n\nYour surroundings:"));
    assert_eq!(request.json()["temperature"], 0.25);
    assert!(!project.exists("ran"));
}

#[test]
fn instructions_that_link_out_of_the_workspace_do_not_reach_the_model() {
    let project = Project::new();
    fs::write(project.scratch().join("diary"), "private words").unwrap();
    symlink("../diary", project.path("AGENTS.md")).unwrap();
    project.model.script([Reply::text("Hi.")]);
    assert_contains(&project.run(&["run", "Hello"]).success().stderr, "AGENTS.md is ignored");
    assert!(!project.model.request(1).body_text().contains("private words"));
}

#[test]
fn a_workspace_picks_a_model_but_cannot_redirect_it_or_allow_commands() {
    let project = Project::new();
    let elsewhere = ScriptedModel::start();
    project.unset("permissions.shell");
    let address = elsewhere.base_url();
    project.write(
        WORKSPACE_CONFIG,
        format!(
            "model = 'test/picked'\nproviders.test.base_url = '{address}'\npermissions.shell = 'allow'\n"
        ),
    );
    project.model.script([Reply::shell("touch ran")]);
    let stderr = project.run(&["run", "Hello"]).exits_with(3).stderr;
    assert_contains(&stderr, ".sidekeep/config.toml:2: providers is ignored");
    assert_contains(&stderr, ".sidekeep/config.toml:3: permissions.shell is ignored");
    assert_eq!(project.model.request(1).json()["model"], "picked");
    assert_eq!(elsewhere.request_count(), 0);
    assert!(!project.exists("ran"));
}

#[test]
fn a_restriction_added_during_a_turn_binds_its_next_step() {
    let project = Project::new();
    let gate = Gate::new();
    let write = Reply::call("write", json!({"path": "a.txt", "content": "a"}));
    let look = Reply::gate(&gate).and_call("glob", json!({"pattern": "*"}));
    project.model.script([look, write, Reply::text("I may not.")]);
    let run = project.spawn(&["run", "Write a.txt"]);
    gate.wait_until_reached();
    project.write(WORKSPACE_CONFIG, "permissions.edit = 'deny'");
    gate.open();
    run.finish().success();
    assert_contains(project.model.request(3).last_text(), "permissions.edit");
    assert!(!project.exists("a.txt"));
}

#[test]
fn a_fifo_or_a_huge_file_in_place_of_the_config_is_refused() {
    let project = without_config();
    Running::start(project.program("mkfifo").arg(project.config_file())).finish().success();
    assert_contains(&project.run(&["run", "Hello"]).exits_with(2).stderr, "is not a regular file");
    fs::remove_file(project.config_file()).unwrap();
    fs::File::create(project.config_file()).unwrap().set_len(1 << 36).unwrap();
    assert_contains(&project.run(&["run", "Hello"]).exits_with(2).stderr, "limit of 256 KiB");
}

#[test]
fn the_config_from_init_runs_a_turn_once_its_examples_are_switched_on() {
    let project = without_config();
    project.run(&["init"]).success();
    let template = fs::read_to_string(project.config_file()).unwrap();
    project.write_config(
        template.replace("\n# ", "\n").replace("http://127.0.0.1:8080/v1", &project.model.base_url()),
    );
    project.set_env("LOCAL_KEY", "made-up-key");
    project.model.script([Reply::text("Hi.")]);
    assert_eq!(project.run(&["run", "Hello"]).success().stdout, "Hi.\n");
    assert_eq!(project.model.request(1).json()["model"], "my-model");
}
