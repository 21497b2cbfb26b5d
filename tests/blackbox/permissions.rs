//! Rules, secrets and trust.

use serde_json::json;

use crate::harness::{Project, Reply, assert_contains, tool_results};

/// The question that a call raises in a new session, if it raises one. It is left unanswered.
fn question(project: &Project, reply: Reply) -> Option<(String, serde_json::Value)> {
    project.model.script([reply]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let waited = rpc.wait(&session);
    (waited["outcome"] == "waiting").then(|| (session, waited["approvals"][0].clone()))
}

fn asking() -> Project {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.respond_with(|_| Reply::text("Done."));
    project
}

#[test]
fn each_command_and_redirect_is_judged_alone() {
    let project = asking();
    project.set("permissions.allow", json!(["git status *"]));
    project.write("x", "kept");
    assert!(question(&project, Reply::shell("git status --short")).is_none());
    for command in [
        "git status && rm x",
        "git status $(rm x)",
        "git status > x",
        "env A=1 rm x",
        "sh -c 'rm x'",
        "git status '",
        // These lie outside our grammar. The full parser panics on the first, and misreads the others.
        "git status 12345678901>x",
        "git status <<E $(rm x)\nE",
        "git status \"$(rm x <<'E'\n(\nE\n)\"",
    ] {
        assert!(question(&project, Reply::shell(command)).is_some(), "{command}");
    }
    assert_eq!(project.read("x"), "kept");
}

#[test]
fn a_deny_rule_wins_over_yes_and_over_an_allow_rule() {
    let project = asking();
    project.set("permissions.allow", json!(["touch *"]));
    project.set("permissions.deny", json!(["touch no*", "read:private/**"]));
    project.write("private/a", "needle");
    project.model.script([Reply::shell("touch yes; env touch nope")
        .and_call("read", json!({"path": "private/a"}))
        .and_call("grep", json!({"pattern": "needle"}))]);
    project.run(&["run", "--yes", "Go."]).success();
    assert!(!project.exists("yes") && !project.exists("nope"));
    let told = project.model.request(2);
    assert_contains(told.texts("tool")[0], "\"touch no*\" forbids");
    assert_contains(told.texts("tool")[1], "\"read:private/**\" forbids");
    assert_contains(told.texts("tool")[2], "No matches");
}

#[test]
fn always_saves_a_narrow_rule_for_the_workspaces_later_sessions() {
    let project = asking();
    let (session, asked) = question(&project, Reply::shell("touch a; git status -s")).unwrap();
    assert_eq!(asked["rule"], "touch a, git status *");
    let mut rpc = project.rpc();
    rpc.decide(&session, "always");
    rpc.wait(&session);
    project.run(&["server", "stop"]).success();

    assert!(question(&project, Reply::shell("git status && touch a")).is_none());
    assert!(question(&project, Reply::shell("touch b")).is_some());
    let folder = project.home.join("workspaces").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(folder.join("allow.txt"), "\u{feff}# Mine\r\n\r\ntouch b\r\n").unwrap();
    assert!(question(&project, Reply::shell("touch a")).is_some());
    assert!(question(&project, Reply::shell("touch b")).is_none());
}

#[test]
fn a_likely_secret_is_read_or_edited_only_with_approval_and_left_out_of_a_search() {
    let project = asking();
    for name in [".env", "keys/server.pem", ".env.example"] {
        project.write(name, "TOKEN=hunter2\n");
    }
    std::os::unix::fs::symlink(".env", project.path("innocent")).unwrap();
    let found = project.run_tool("grep", json!({"pattern": "hunter"}));
    assert_eq!(found.ok(), ".env.example:1:TOKEN=[redacted: TOKEN]\n");
    for call in [
        Reply::call("read", json!({"path": "innocent"})),
        Reply::call("grep", json!({"pattern": ".", "path": "keys/server.pem"})),
        Reply::call("edit", json!({"path": ".env", "old": "TOKEN=x", "new": ""})),
        Reply::call("edit", json!({"path": ".env", "old": "TOKEN=h", "new": "TOKEN=j"})),
        Reply::call("read", json!({"path": ".git/config"})),
    ] {
        assert!(question(&project, call).is_some());
    }
    let (session, asked) = question(&project, Reply::call("read", json!({"path": ".env"}))).unwrap();
    assert_eq!(asked["summary"], "Read .env, which may hold secrets");
    let mut rpc = project.rpc();
    rpc.decide(&session, "once");
    rpc.wait(&session);
    assert_eq!(tool_results(&rpc.journal(&session))[0].ok(), "1\tTOKEN=[redacted: TOKEN]\n");
}

#[test]
fn the_users_own_settings_are_protected_in_a_workspace_that_holds_them() {
    let project = Project::with_folders("workspace/settings", "workspace");
    for path in ["settings/config.toml", "settings/workspaces/x/allow.txt", "settings/state/x"] {
        assert!(
            question(&project, Reply::call("write", json!({"path": path, "content": ""}))).is_some(),
            "{path}"
        );
    }
}

#[test]
fn a_workspace_can_loosen_permissions_only_while_its_settings_are_as_they_were_trusted() {
    let project = asking();
    let asks = || question(&project, Reply::shell("touch a")).is_some();
    assert_contains(&project.run(&["trust"]).success().stdout, "nothing to trust");
    project.write(".sidekeep/config.toml", "[permissions]\nallow = ['touch a']\n");
    assert!(asks());
    assert_contains(&project.run(&["trust"]).success().stdout, "allow = ['touch a']");
    assert!(!asks());

    project.write(".sidekeep/config.toml", "[permissions]\nshell = 'allow'\n");
    assert!(asks());
    assert_contains(&project.run(&["run", "Hi."]).success().stderr, "changed since you trusted it");
    project.run(&["trust"]).success();
    assert!(!asks());
    project.run(&["trust", "--revoke"]).success();
    assert!(asks());
}

#[test]
fn a_rule_that_is_no_single_command_is_refused_with_its_line() {
    let project = Project::new();
    project.write(".sidekeep/config.toml", "[permissions]\ndeny = ['a && b']\n");
    for arguments in [&["run", "Hi."][..], &["trust"]] {
        let stderr = project.run(arguments).stderr;
        assert_contains(&stderr, "config.toml:2");
        assert_contains(&stderr, "must be one command");
    }
}
