//! `scripts/quickstart`, with the scripted model in the place of the user's own or the tiny one.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sidekeep_host::{Folders, ServiceLock, Store};

use crate::harness::{Project, Reply, Running, Signal, assert_contains, is_alive};

/// Its cache looks prepared, so that no test downloads anything. The `llama-server` there only points to
/// the scripted model.
fn project() -> Project {
    let project = Project::new();
    let (address, pid_file) = (project.model.base_url(), project.path("llama.pid"));
    let server = "cache/sidekeep/llama.cpp/bin/llama-server";
    let script = format!("#!/bin/sh\necho $$ > {pid_file:?}\necho listening on {address}\nexec sleep 600\n");
    project.write(server, script);
    fs::set_permissions(project.path(server), fs::Permissions::from_mode(0o755)).unwrap();
    project.write("cache/sidekeep/llama.cpp/installed", "");
    project.write("cache/sidekeep/SmolLM2-1.7B-Instruct-Q8_0.gguf", "");
    fs::create_dir(project.path("scratch folder")).unwrap();
    project.set_env("XDG_CACHE_HOME", project.path("cache"));
    project.set_env("TMPDIR", project.path("scratch folder"));
    project.set_env("SIDEKEEP_BIN", env!("CARGO_BIN_EXE_sidekeep"));
    project
}

fn without_model() -> Project {
    let project = project();
    fs::remove_file(project.config_file()).unwrap();
    let health = Reply::http(200, "{}");
    project.model.script([health]);
    project
}

fn start(project: &Project) -> Running {
    Running::start(&mut project.program(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/quickstart")))
}

fn fix() -> [Reply; 2] {
    [
        Reply::call("edit", json!({"path": "temperature.py", "old": "+ 23", "new": "+ 32"})),
        Reply::text("Fixed."),
    ]
}

#[track_caller]
fn assert_nothing_is_left(project: &Project) {
    assert_eq!(fs::read_dir(project.path("scratch folder")).unwrap().count(), 0);
    if project.exists("llama.pid") {
        assert!(!is_alive(project.read("llama.pid").trim().parse().unwrap()));
    }
}

#[test]
fn it_uses_the_users_model_shows_the_diff_and_stops_the_service() {
    let project = project();
    project.model.script(fix());
    let output = start(&project).finish().success();
    assert_contains(&output.stdout, "-    return celsius * 9 / 5 + 23\n+    return celsius * 9 / 5 + 32\n");
    assert!(!project.exists("llama.pid"));
    assert_nothing_is_left(&project);
    let folders = Folders { config_file: project.config_file(), state: project.home.join("state") };
    let holders: Vec<_> =
        Store::all(&folders).unwrap().iter().map(|s| ServiceLock::holder(s).unwrap()).collect();
    assert_eq!(holders, [None]);
}

#[test]
fn with_no_model_it_starts_the_tiny_one_says_so_and_narrows_the_request() {
    let project = without_model();
    project.model.script(fix());
    assert_contains(&start(&project).finish().success().stderr, "That is a tiny model");
    let request = project.model.request(2);
    assert_eq!(request.tools(), ["read", "write", "edit"]);
    assert!(request.texts("system")[0].starts_with("You are a coding agent.\n\nYour surroundings:"));
    assert!(!project.config_file().exists());
    assert_nothing_is_left(&project);
}

#[test]
fn it_fails_if_the_model_only_claims_a_change() {
    let project = without_model();
    project.model.script([Reply::text("Fixed.")]);
    assert_contains(&start(&project).finish().exits_with(1).stderr, "the model changed no file");
    assert_nothing_is_left(&project);
}

#[test]
fn a_mistake_in_the_users_config_is_reported_and_starts_no_other_model() {
    let project = project();
    project.write_config("modle = 'a/b'");
    assert_contains(&start(&project).finish().exits_with(1).stderr, r#"unknown key "modle""#);
    assert!(!project.exists("llama.pid"));
}

#[test]
fn a_signal_during_the_turn_stops_all_that_it_started() {
    let project = without_model();
    project.model.script([Reply::text("Let me see").and_stall()]);
    let mut quickstart = start(&project);
    project.model.request(2);
    quickstart.signal(Signal::TERM);
    quickstart.wait().exits_with(143);
    project.model.wait_for_hang_up(2);
    assert_nothing_is_left(&project);
}
