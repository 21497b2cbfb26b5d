//! What a command can and cannot do in the sandbox. Every listener and file here is the test's own.

mod credentials;
mod git;
mod hogs;
mod home;
mod hooks;
mod layer;
mod reach;
mod scope;
mod sight;
mod standing;
mod toolchains;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, ToolResult, assert_contains, payloads, tool_results};

fn shell(command: &str) -> (&'static str, Value) {
    ("shell", json!({ "command": command }))
}

#[track_caller]
fn run(project: &Project, command: &str) -> ToolResult {
    let [result] = project.run_tools([shell(command)]);
    result
}

/// Runs each attempt in one command, and asserts that all fail.
#[track_caller]
fn assert_refused(project: &Project, attempts: &[&str]) {
    let attempt = |attempt: &&str| format!("({attempt}) > /dev/null 2>&1 && cat <<'END'\n{attempt}\nEND\n");
    let script: String = attempts.iter().map(attempt).collect();
    assert_eq!(run(project, &format!("{script}echo tried")).ok(), "tried\n", "these were let through");
}

/// The lines of a session's steps that every front shows as warnings.
fn told_to_the_person(rpc: &mut Rpc, session: &str) -> String {
    let transcript = rpc.call("transcript", json!({ "sessionId": session }));
    let warned = transcript["items"].as_array().unwrap().iter().filter(|item| item["tone"] == "warning");
    let blocks =
        warned.flat_map(|item| item["body"].as_array().unwrap()).filter(|block| block["kind"] == "text");
    blocks.map(|block| format!("{}\n", block["text"].as_str().unwrap())).collect()
}

pub fn names(project: &Project) -> Vec<String> {
    let entries = project.workspace.read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn write_bubblewrap(folder: &Path, script: &str) {
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("bwrap"), format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(folder.join("bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
}

/// How each call was confined, in a turn that allows everything.
fn confinements<const N: usize>(project: &Project, calls: [Value; N]) -> Vec<Value> {
    project.model.script(calls.map(|call| Reply::call("shell", call)));
    project.model.script([Reply::text("Done.")]);
    let session = project.run(&["run", "--detach", "--yes", "Go."]).success().stdout.trim().to_owned();
    let mut rpc = project.rpc();
    rpc.answer(&session);
    let events = rpc.journal(&session);
    tool_results(&events).iter().for_each(|result| _ = result.ok());
    payloads(&events, "ToolStarted").iter().map(|started| started["access"]["confinement"].clone()).collect()
}

#[test]
fn a_command_writes_in_the_workspace_and_the_configured_folders_and_is_told_why_not_elsewhere() {
    let project = Project::with_folders("home", "my wörk");
    project.use_the_sandbox();
    fs::create_dir(project.scratch().join("user/shared")).unwrap();
    project.set("sandbox.writable", vec!["~/shared", "/no/such/folder"]);
    let [inside, outside] = project.run_tools([shell("touch a ~/shared/b"), shell("touch ../c")]);
    assert_eq!(inside.ok(), "");
    assert_contains(&outside.output, "Read-only file system");
    assert_contains(&outside.output, "ask with `unsandboxed: true`");
    let exists = |path| project.scratch().join(path).exists();
    assert_eq!(["user/shared/b", "c"].map(exists), [true, false]);
    assert_eq!(names(&project), ["a"]);
}

#[test]
fn a_link_in_place_of_a_cache_opens_nothing() {
    let project = Project::sandboxed();
    project.set_env("CARGO_HOME", project.path("cargo"));
    run(&project, "mkdir cargo && ln -s ~ cargo/git").ok();
    run(&project, "touch cargo/git/planted").ok();
    assert!(!project.scratch().join("user/planted").exists());
}

#[test]
fn the_temporary_folder_is_the_sessions_own_and_goes_with_it() {
    let project = Project::sandboxed();
    let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let (path, mut rpc) = (theirs.path().display(), project.rpc());
    let session = rpc.create_session();
    let calls = [shell(&format!("test ! -e {path} && echo kept > {path}")), shell(&format!("cat {path}"))];
    assert_eq!(project.run_tools_in(&mut rpc, &session, calls)[1].ok(), "kept\n");
    assert_eq!(fs::read(theirs.path()).unwrap(), b"");
    run(&project, &format!("test ! -e {path} && mktemp")).ok();

    assert!(project.store().scratch().join(&session).exists());
    rpc.call("deleteSession", json!({ "sessionId": session }));
    assert!(!project.store().scratch().join(&session).exists());
}

#[test]
fn sidekeeps_settings_cannot_be_changed_nor_its_state_read_even_inside_the_workspace() {
    let project = Project::with_folders("workspace/deep/home", "workspace");
    project.use_the_sandbox();
    let config = fs::read(project.config_file()).unwrap();
    let attempts = [
        "mkdir -p .sidekeep && echo x > .sidekeep/config.toml",
        "rm -r .sidekeep",
        "mv .sidekeep moved",
        "echo x >> deep/home/config.toml",
        "touch deep/home/AGENTS.md",
        "mv deep/home deep/moved",
        "mv deep moved",
        "ls deep/home/state/stores",
        "umount deep/home/state",
        "mount -o remount,rw,bind deep/home",
    ];
    assert_refused(&project, &attempts[3..]);
    assert_eq!(names(&project), ["deep"]);

    project.write(".sidekeep/config.toml", "");
    assert_refused(&project, &attempts);
    assert_eq!(
        (project.read(".sidekeep/config.toml"), fs::read(project.config_file()).unwrap()),
        ("".into(), config)
    );
}

#[test]
fn one_commands_end_does_not_lift_the_guard_of_another() {
    let project = Project::sandboxed();
    project.git(&["init"]);
    fs::remove_dir_all(project.path(".git/hooks")).unwrap();
    let latch = project.latch();
    project.model.script([Reply::shell(format!("{}; mkdir -p .git/hooks/more", latch.command()))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    latch.wait_until_reached();
    run(&project, "true").ok();
    project.model.script([Reply::text("Done.")]);
    latch.open();
    rpc.answer(&session);
    assert_contains(&tool_results(&rpc.journal(&session))[0].output, "Read-only file system");
    assert!(!project.exists(".git/hooks"));
}

#[test]
fn a_call_runs_as_its_access_says() {
    let project = Project::sandboxed();
    let calls = || {
        [
            json!({ "command": "! touch ../a", "network": false }),
            json!({ "command": "! touch ../a", "network": true }),
            json!({ "command": "touch ../b", "network": true, "unsandboxed": true }),
        ]
    };
    assert_eq!(confinements(&project, calls()), ["sandboxed", "networked", "unsandboxed"]);
    project.set("sandbox.network", true);
    assert_eq!(confinements(&project, calls()), ["sandboxed", "sandboxed", "unsandboxed"]);
    project.set("sandbox.enabled", false);
    assert_eq!(confinements(&project, [json!({ "command": "touch ../a" })]), ["unavailable"]);
}

#[test]
fn a_command_whose_sandbox_cannot_be_made_is_tried_again_but_runs_at_most_once() {
    let project = Project::sandboxed();
    let (folder, failures) = (project.scratch().join("bin"), project.scratch().join("failures"));
    let fail = format!("[ -s {failures:?} ] && sed -i 1d {failures:?} && echo 'bwrap: gone' >&2 && exit 1");
    write_bubblewrap(&folder, &format!("{fail}\nPATH=/usr/local/bin:/usr/bin:/bin exec bwrap \"$@\""));
    project.set_env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    run(&project, "true").ok();

    fs::write(&failures, "\n".repeat(4)).unwrap();
    let [refused, failed] = project.run_tools([shell("echo a >> ran"), shell("echo b >> ran; exit 1")]);
    assert_contains(refused.failure(), "its sandbox could not be made (bwrap: gone)");
    assert_eq!((&*refused.output, &*failed.output, failed.exit_code), ("", "", Some(1)));
    assert_eq!(project.read("ran"), "b\n");
}

#[test]
fn a_bubblewrap_that_fails_is_tried_once_and_one_in_the_workspace_never() {
    let project = Project::sandboxed();
    let tries = project.scratch().join("tries");
    for folder in [project.path("bin"), project.scratch().join("bin")] {
        write_bubblewrap(&folder, &format!("echo >> {tries:?}; echo 'bwrap: no namespaces' >&2; exit 1"));
    }
    let call = || [json!({ "command": "true" })];
    project.set_env("PATH", format!("bin:{}:/usr/bin:/bin", project.path("bin").display()));
    assert_eq!(confinements(&project, call()), ["sandboxed"]);
    assert!(!tries.exists());

    let path = format!("{}:/usr/bin:/bin", project.scratch().join("bin").display());
    project.set_env("PATH", &path);
    assert_eq!(confinements(&project, call()), ["unavailable"]);
    let first = fs::read(&tries).unwrap();
    assert_eq!(confinements(&project, call()), ["unavailable"]);
    assert_eq!(fs::read(&tries).unwrap(), first);
    let reason = sidekeep_sandbox::probe(&project.workspace, Some(&path)).unwrap_err();
    assert_contains(&reason, "(bwrap: no namespaces)");
}
