//! `apply_patch`, as GPT models send it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::*;

const WHOLE: &str = "*** Add File: new/c.txt\n+c\n*** Update File: a.txt\n@@\n one\n-two\n+TWO\n\
    *** Update File: run.sh\n*** Move to: bin/run.sh\n-old\n+new\n*** Delete File: b.sh";

fn text_of(body: &str) -> String {
    format!("*** Begin Patch\n{body}\n*** End Patch\n")
}

fn patch(body: &str) -> (&'static str, Value) {
    ("apply_patch", json!({ "input": text_of(body) }))
}

fn on_gpt() -> Project {
    let project = Project::new();
    project.set("model", "test/gpt-5.4");
    for (path, content) in [("a.txt", "one\ntwo\n"), ("b.sh", "b\n"), ("run.sh", "old\n")] {
        project.write(path, content);
        fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o750)).unwrap();
    }
    project
}

fn files(project: &Project) -> Vec<String> {
    let describe = |path: &str| {
        let is_program = fs::metadata(project.path(path)).ok()?.permissions().mode() & 0o100 != 0;
        Some(format!("{path}{} {}", if is_program { "*" } else { "" }, project.read(path)))
    };
    ["a.txt", "b.sh", "run.sh", "bin/run.sh", "new/c.txt"].into_iter().filter_map(describe).collect()
}

const BEFORE: [&str; 3] = ["a.txt* one\ntwo\n", "b.sh* b\n", "run.sh* old\n"];
const AFTER: [&str; 3] = ["a.txt* one\nTWO\n", "bin/run.sh* new\n", "new/c.txt c\n"];

#[test]
fn only_models_that_are_trained_on_patches_get_them_and_then_in_the_place_of_edit() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Done."));
    for (model, tool, other) in [
        ("gpt-6.2-sol", "apply_patch", "edit"),
        ("openai/gpt-oss-120b", "apply_patch", "edit"),
        ("gpt-4o", "edit", "apply_patch"),
        ("claude-opus-5-6", "edit", "apply_patch"),
    ] {
        project.run(&["run", "--model", &format!("test/{model}"), "Go"]).success();
        let request = project.model.requests().pop().unwrap();
        assert!(request.tools().contains(&tool) && !request.tools().contains(&other), "{model}");
    }
}

#[test]
fn a_patch_adds_changes_moves_and_deletes_and_a_revert_takes_it_all_back() {
    let project = on_gpt();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let read = ("read", json!({ "path": "a.txt" }));
    let write = ("write", json!({ "path": "a.txt", "content": "one\nTWO\n" }));
    let [_, patched, written] = project.run_tools_in(&mut rpc, &session, [read, patch(WHOLE), write]);
    assert_eq!(
        patched.ok(),
        "Created new/c.txt.\nEdited a.txt.\nCreated bin/run.sh from run.sh.\nDeleted run.sh.\nDeleted b.sh."
    );
    written.ok();
    assert_eq!(files(&project), AFTER);

    project.run(&["revert", "--last"]).success();
    assert_eq!(files(&project), BEFORE);
    assert!(!project.exists("new") && !project.exists("bin"));
}

#[test]
fn a_patch_that_does_not_apply_changes_nothing_and_names_every_fault() {
    let project = on_gpt();
    project.set("permissions.deny", json!(["write:locked/**"]));
    project.set("permissions.allow", json!(["read:/**", "write:/**"]));
    symlink("a.txt", project.path("link")).unwrap();
    let with = |rest: &str| patch(&format!("*** Add File: new/c.txt\n+c\n{rest}"));
    let [nested, outside, misfit, denied, link, twice, taken] = project.run_tools([
        with("*** Add File: new/c.txt/d\n+d"),
        with("*** Delete File: ~/x"),
        with("*** Update File: a.txt\n-three\n+3\n*** Delete File: gone"),
        with("*** Add File: locked/d\n+d"),
        with("*** Delete File: link"),
        with("*** Update File: a.txt\n-one\n*** Update File: ./a.txt\n-two"),
        with("*** Update File: a.txt\n*** Move to: b.sh"),
    ]);
    for part in ["a.txt was not changed: hunk 1", "three", "gone was not changed", "None of the files"] {
        assert_contains(misfit.failure(), part);
    }
    assert_contains(nested.failure(), "the other's folder");
    assert_contains(outside.failure(), "/user/x");
    assert_eq!(denied.status, "denied");
    assert_contains(link.failure(), "symbolic link");
    assert_contains(twice.failure(), "the same file");
    assert_contains(taken.failure(), "b.sh exists already");
    assert_eq!(files(&project), BEFORE);
}

#[test]
fn each_file_that_needs_leave_is_asked_about_before_any_changes_also_across_a_crash() {
    let project = on_gpt();
    project.write(".env", "A=1\n");
    let body = "*** Update File: a.txt\n-two\n+TWO\n*** Add File: .git/x\n+x\n*** Update File: .env\n*** Move to: shown";
    let (name, arguments) = patch(body);
    project.model.script([Reply::call(name, arguments), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    assert_contains(&rpc.question(&session).to_string(), ".git/x");
    rpc.decide(&session, "once");
    wait_until("the second question", || rpc.question(&session).to_string().contains(".env"));
    assert!(files(&project) == BEFORE && !project.exists(".git/x") && !project.exists("shown"));

    project.kill_service();
    rpc.decide(&session, "once");
    rpc.answer(&session);
    assert_eq!(
        [project.read("a.txt"), project.read(".git/x"), project.read("shown")],
        ["one\nTWO\n", "x\n", "A=1\n"]
    );
}

#[test]
fn a_move_tells_nothing_of_a_file_that_the_model_may_not_read() {
    let project = on_gpt();
    project.set("permissions.edit", "ask");
    project.set("permissions.deny", json!(["read:a.txt"]));
    let [denied] = project.run_tools([patch("*** Update File: a.txt\n*** Move to: shown")]);
    assert_eq!(denied.status, "denied");

    project.unset("permissions.edit");
    project.write(".env", "PIN=1234\n");
    let (name, arguments) = patch("*** Update File: .env\n*** Move to: shown\n-PIN=0000");
    project.model.script([Reply::call(name, arguments)]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    assert_contains(&rpc.question(&session).to_string(), ".env");
}

#[test]
fn a_patch_that_a_crash_cuts_off_is_finished_once() {
    // The result cannot be committed, so the next service finds the call started, with these files still to do.
    for undone in [&[][..], &["b.sh"], &["run.sh", "b.sh"], &["a.txt", "run.sh", "b.sh"]] {
        let project = on_gpt();
        let (name, arguments) = patch(WHOLE);
        project.model.script([Reply::call(name, arguments), Reply::text("Done.")]);
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        project.fail_commits_of("ToolResult");
        rpc.prompt(&session, "Go");
        wait_until("the last file", || !project.exists("b.sh"));
        rpc.close();
        project.kill_service();
        project.mend_commits();
        for (path, content) in [("a.txt", "one\ntwo\n"), ("b.sh", "b\n"), ("run.sh", "old\n")] {
            if undone.contains(&path) {
                project.write(path, content);
            }
        }

        let mut rpc = project.rpc();
        rpc.answer(&session);
        tool_results(&rpc.journal(&session))[0].ok();
        assert_eq!(files(&project), AFTER, "{undone:?}");
    }
}

#[test]
fn a_patch_that_is_sent_to_the_shell_is_applied_as_one() {
    let project = on_gpt();
    let added = |name: &str| text_of(&format!("*** Add File: {name}\n+x"));
    let script = format!("cd pkg && apply_patch <<'EOF'\n{}EOF", added("a"));
    let results = project.run_tools([
        ("shell", json!({ "command": script, "working_directory": "src" })),
        ("shell", json!({ "command": ["apply_patch", added("b")] })),
    ]);
    assert_eq!(results.each_ref().map(ToolResult::ok), ["Created src/pkg/a.", "Created b."]);
}

#[test]
fn over_the_responses_api_a_patch_is_plain_text_both_ways() {
    let project = on_gpt();
    project.set("providers.test.api", "openai-responses");
    let calls = Reply::empty()
        .and_reasoning("Hm.")
        .and_call_as("c1", "apply_patch", &text_of(WHOLE))
        .and_call_as("c2", "read", r#"{"path":"a.txt"}"#);
    project.model.script([calls, Reply::text("Done."), Reply::text("Again.")].map(Reply::for_responses));
    project.run(&["run", "Go"]).success();
    assert_eq!(files(&project), AFTER);

    let request = project.model.request(2);
    request.check_for_responses().unwrap();
    let find = |list: &str, kind: &str| {
        request.json()[list].as_array().unwrap().iter().find(|it| it["type"] == kind)
    };
    assert_eq!(find("tools", "custom").unwrap()["format"]["syntax"], "lark");
    assert_eq!(find("input", "custom_tool_call").unwrap()["input"], text_of(WHOLE));
    assert_eq!(find("input", "custom_tool_call_output").unwrap()["call_id"], "c1");

    project.run(&["run", "--continue", "--model", "test/gpt-4o", "More"]).success();
    project.model.request(3).check_for_responses().unwrap();
    assert!(!project.model.request(3).body_text().contains("custom"));
}

#[test]
fn a_child_patches_only_within_its_scope() {
    let project = on_gpt();
    project.model.respond_with(|_| Reply::text("Noted."));
    let calls = [patch(WHOLE), patch("*** Add File: new/c.txt\n+c")].map(|(name, it)| Reply::call(name, it));
    project.model.script_for("Port", calls.into_iter().chain([reply_done("Ported.")]));
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let child = rpc.spawn(&root, brief("Port", "new/**"));
    rpc.closed_node(&child);
    assert_contains(&tool_results(&rpc.journal(&child))[0].error, "SCOPE_VIOLATION: a.txt");
    assert_eq!(files(&project), [&BEFORE[..], &["new/c.txt c\n"]].concat());
}
