//! What needs a person, in the whole workspace.

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Rpc, assert_contains, brief, reply_spawn};

fn kinds(inbox: &Value) -> Vec<&str> {
    inbox["entries"].as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap()).collect()
}

fn inbox(rpc: &mut Rpc) -> Value {
    rpc.call("inbox", json!({}))
}

fn writes(path: &str) -> [Reply; 2] {
    [Reply::call("write", json!({"path": path, "content": "new\n"})), Reply::text("Written.")]
}

#[test]
fn an_editor_that_only_watches_starts_no_service_and_hears_of_work_that_others_begin() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    let mut editor = project.lsp();
    let first = editor.call("watch", json!({}));
    assert_eq!((&first["project"]["name"], &first["summary"]), (&json!("workspace"), &json!("")));
    assert!(!project.home.join("state/stores").exists());

    let gate = Gate::new();
    project
        .model
        .script([Reply::gate(&gate).and_call("shell", json!({"command": "touch a"})), Reply::text("Made.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Make a file");
    let running = editor.notification("inbox", |inbox| inbox["running"] == 1);
    assert_eq!((&running["summary"], &running["next"]), (&json!("1 running"), &json!(session)));
    gate.open();
    let asked = editor.notification("inbox", |inbox| kinds(inbox) == ["question"]);
    assert_eq!(
        (&asked["summary"], &asked["entries"][0]["title"]),
        (&json!("1 needs you"), &json!("Make a file"))
    );
    assert_contains(asked["entries"][0]["detail"].as_str().unwrap(), "touch a");

    editor.call("markSeen", json!({"sessionId": session}));
    assert_eq!(kinds(&inbox(&mut rpc)), ["question"]);
    assert_eq!(editor.call("runCommand", json!({"text": "/next"}))["sessionId"], session);
    rpc.decide(&session, "once");
    let finished = editor.notification("inbox", |inbox| kinds(inbox) == ["finished"]);
    assert_eq!(finished["entries"][0]["detail"], "1 file to review");
    editor.notification("reviewChanged", |changed| changed["sessionId"] == session);
    editor.call("markSeen", json!({"sessionId": session}));
    assert_eq!(editor.notification("inbox", |inbox| kinds(inbox) == ["review"])["count"], 0);
    rpc.call("keep", json!({"sessionId": session}));
    editor.notification("inbox", |inbox| kinds(inbox).is_empty());
}

#[test]
fn it_is_read_with_no_service_in_the_order_of_urgency_and_what_was_seen_stays_seen() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.script_for("Ask", [Reply::shell("touch a")]);
    project.model.script_for("Fail", [Reply::error(401, "bad key")]);
    project.model.script_for("Finish", writes("b.txt"));
    project.model.script_for("Hang", [Reply::empty().and_stall()]);
    project.model.script_for("Leave", [Reply::empty().and_stall()]);
    project.model.script_for("Delegate", [reply_spawn([brief("Build", "**")]), Reply::text("Waiting.")]);
    project.model.script_for("Build", [Reply::shell("touch built")]);
    project.model.respond_with(|_| Reply::text("It is blocked."));
    let mut rpc = project.rpc();
    let [_, failed, finished, _] = ["Ask", "Fail", "Finish", "Delegate"].map(|prompt| {
        let session = rpc.start_turn(prompt);
        rpc.wait(&session);
        session
    });
    let left = rpc.start_turn("Leave");
    rpc.call("interrupt", json!({"sessionId": left}));
    rpc.start_turn("Hang");
    drop(rpc);
    project.stop_service();

    let mut rpc = project.rpc();
    let listed = inbox(&mut rpc);
    assert_eq!(kinds(&listed), ["question", "blocked", "stopped", "stopped", "finished"]);
    assert_eq!([&listed["entries"][2]["title"], &listed["entries"][3]["label"]], ["Hang", "Failed"]);
    let shown = project.run(&["ps", "--all"]).success().stdout;
    assert_contains(&shown, "5 need you");
    assert_contains(&shown, "finished · 1 file to review");
    assert!(
        ["Ask", "Delegate", "Hang", "Fail", "Finish", "Leave"]
            .map(|title| shown.find(title).unwrap())
            .is_sorted()
    );

    for session in [&failed, &finished] {
        rpc.call("markSeen", json!({"sessionId": session}));
    }
    let later = project.run(&["ps", "--json"]).success().json()["services"][0]["inbox"].take();
    assert_eq!(kinds(&later), ["question", "blocked", "stopped", "review"]);
    assert_eq!(later["summary"], "3 need you · 1 to review");
    assert_eq!(project.service_pid(), None);
    rpc.refused("markSeen", json!({"sessionId": "../nope"}), "SESSION_NOT_FOUND");
}

#[test]
fn seen_work_leaves_once_it_is_undone_or_committed_and_a_fork_is_no_news() {
    let project = Project::new();
    project.git(&["init", "-q"]);
    project.model.script(writes("a.txt").into_iter().chain(writes("b.txt")));
    let mut rpc = project.rpc();
    let [undone, committed] = ["One", "Two"].map(|prompt| {
        let session = rpc.start_turn(prompt);
        rpc.answer(&session);
        rpc.call("markSeen", json!({"sessionId": session}));
        session
    });
    rpc.call("fork", json!({"sessionId": committed}));
    assert_eq!(kinds(&inbox(&mut rpc)), ["review", "review"]);
    rpc.call("runCommand", json!({"sessionId": undone, "text": "/undo"}));
    assert_eq!(kinds(&inbox(&mut rpc)), ["review"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Add b"]);
    assert!(kinds(&inbox(&mut rpc)).is_empty());
}

#[test]
fn a_watcher_that_sleeps_hears_of_a_commit_in_a_worktree_a_killed_service_and_a_deletion() {
    let project = Project::new();
    let git = |arguments: &[&str]| {
        project.git(&[&["-c", "user.name=A", "-c", "user.email=a@example.com"], arguments].concat()).success()
    };
    git(&["init", "--separate-git-dir", project.scratch().join("git").to_str().unwrap()]);
    project.model.script(writes("a.txt").into_iter().chain([Reply::empty().and_stall()]));
    project.run(&["run", "Write"]).success();
    let mut editor = project.lsp();
    assert_eq!(kinds(&editor.call("watch", json!({}))), ["review"]);
    git(&["add", "a.txt"]);
    git(&["commit", "-m", "Add it"]);
    editor.notification("inbox", |inbox| kinds(inbox).is_empty());

    let session = project.run(&["run", "--detach", "Hang"]).success().stdout;
    editor.notification("inbox", |inbox| kinds(inbox) == ["running"]);
    project.model.request(3);
    project.kill_service();
    editor.notification("inbox", |inbox| kinds(inbox) == ["stopped"]);
    project.model.script([Reply::error(401, "bad key")]);
    let mut rpc = project.rpc();
    rpc.wait(session.trim());
    editor.notification("inbox", |inbox| inbox["entries"][0]["label"] == "Failed");
    rpc.call("deleteSession", json!({"sessionId": session.trim()}));
    while editor.notifications("inbox").last().is_some_and(|inbox| !kinds(inbox).is_empty()) {
        editor.next();
    }
}

#[test]
fn ps_leaves_out_a_workspace_whose_folder_was_removed() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Done."));
    let worktree = project.scratch().join("worktree");
    std::fs::create_dir(&worktree).unwrap();
    project.run(&["run", "Here"]).success();
    for arguments in [["run", "There"], ["server", "stop"]] {
        project.run(&[&arguments[..], &["--workspace", worktree.to_str().unwrap()]].concat()).success();
    }
    assert_contains(&project.run(&["ps", "--all"]).success().stdout, "There");
    std::fs::remove_dir(&worktree).unwrap();
    let listed = project.run(&["ps", "--all"]).success().stdout;
    assert!(listed.contains("Here") && !listed.contains("worktree"), "{listed}");
}
