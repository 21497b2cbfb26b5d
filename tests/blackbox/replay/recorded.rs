//! Sessions that together bring about most kinds of input. Each must replay, and `scripts/record-sessions` keeps
//! each one's export in `tests/recordings`.

use super::*;

/// With `RECORD` set, the export becomes the recording `name`.
#[track_caller]
fn record(name: &str, project: &Project, session: &str, wanted: &[&str]) {
    let exported = assert_replays(project, session, wanted);
    if std::env::var_os("RECORD").is_some() {
        fs::write(Path::new(RECORDINGS).join(format!("{name}.jsonl")), exported).unwrap();
    }
}

#[test]
fn an_approved_command_replays() {
    let (project, session) = approved_command();
    record("approved-command", &project, &session, &["ApprovalResolved", "ToolResult"]);
}

#[test]
fn tools_approvals_steering_and_queueing_replay() {
    let (project, gate) = (Project::new(), Gate::new());
    project.set("permissions.shell", "ask");
    project.write("a.txt", "one\n");
    let reads = Reply::gate(&gate)
        .and_call("read", json!({"path": "a.txt"}))
        .and_call("glob", json!({"pattern": "*"}));
    project.model.script([
        reads.and_call_as("", "edit", "{"),
        Reply::call("edit", json!({"path": "a.txt", "old": "none", "new": "two"})),
        Reply::call("edit", json!({"path": "a.txt", "old": "one", "new": "two"})),
        Reply::shell("touch b"),
        Reply::shell("touch c"),
        Reply::text("Done."),
        Reply::text("Next."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    gate.wait_until_reached();
    rpc.prompt(&session, "Steer");
    rpc.call("prompt", json!({"sessionId": session, "text": "Later", "delivery": "queue"}));
    project.write("AGENTS.md", "Be brief.\n");
    gate.open();
    rpc.decide(&session, "always");
    rpc.decide(&session, "deny");
    assert_eq!(rpc.answer(&session), "Next.");
    record("steering", &project, &session, &["InputDelivered", "InstructionsChanged", "ApprovalResolved"]);
}

#[test]
fn retries_crashes_interrupts_time_outs_and_branch_switches_replay() {
    let project = Project::new();
    project.git(&["init", "-q", "-b", "main"]);
    let latch = project.latch();
    project.model.script([
        Reply::text("Broken").and_cut(),
        Reply::text("Crashed").and_stall(),
        Reply::shell(latch.command()),
        Reply::error(401, "no"),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    project.wait_for_saved_draft("Crashed");
    project.git(&["switch", "-q", "-c", "next"]);
    project.kill_service();
    rpc.decide(&session, "once");
    latch.wait_until_reached();
    rpc.call("interrupt", json!({"sessionId": session}));
    rpc.wait(&session);
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "failed");

    project.model.respond_with(|_| Reply::text("Slow").and_stall());
    rpc.call("prompt", json!({"sessionId": session, "text": "Hurry", "timeoutMs": 50}));
    assert_eq!(rpc.wait(&session)["reason"], "timeout");
    rpc.prompt(&session, "Until the stop");
    record(
        "faults",
        &project,
        &session,
        &["ReplyCut", "resumed", "branch_changed", "interrupting", "suspended"],
    );
}

#[test]
fn pins_compactions_reverts_forks_and_imports_replay() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("pin", json!({"sessionId": session, "text": "No tabs."}));
    project.run_tools_in(&mut rpc, &session, [("write", json!({"path": "a", "content": "a"}))]);
    let middle = rpc.sequence(&session);
    project.run_tools_in(&mut rpc, &session, [("write", json!({"path": "b", "content": "b"}))]);
    project.model.respond_with(|_| Reply::text("Fine."));
    rpc.compact(&session);
    rpc.call("createCheckpoint", json!({"sessionId": session, "label": "Here"}));
    rpc.turn(&session, "After the compaction");
    rpc.call("revert", json!({"sessionId": session, "toSequence": middle}));
    rpc.turn(&session, "After the revert");

    // The last event ends the turn, in the same commit as the reply.
    let at = rpc.sequence(&session) - 1;
    let mut fork = rpc.call("fork", json!({"sessionId": session, "atSequence": at, "title": "Cut"}));
    let copy = import(&project, &export(&project, fork["sessionId"].take().as_str().unwrap()));
    rpc.turn(&copy, "After the import");
    record(
        "history",
        &project,
        &copy,
        &["PinsChanged", "Compacted", "Checkpoint", "FilesRestored", "forked", "renamed"],
    );
}

#[test]
fn a_tree_replays_also_where_it_went_on_after_an_import_beside_its_original() {
    let project = Project::new();
    let mut root = grown(&project)[0].clone();
    for _ in 0..2 {
        root = import(&project, &export(&project, &root));
        let (mut rpc, failed) = (project.rpc(), ids(&project, &root).pop().unwrap());
        project.model.script_for("Dig.", [Reply::error(401, "no")]);
        rpc.call("succeed", json!({"nodeId": failed}));
        rpc.answer(&root);
    }
    record("tree", &project, &root, &["NodeReported", "NodeCheckpointed", "NodeClosed", "SystemError"]);
}

#[test]
fn nodes_with_a_role_of_their_own_that_are_blocked_crash_or_are_interrupted_replay() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.set("small_model", "test/small");
    project.set("subsessions.roles.tester.tier", "small");
    project.set("subsessions.roles.tester.tools", json!(["read", "shell"]));
    project.model.respond_with(|_| Reply::text("Noted."));
    project
        .model
        .script_for("Test.", [Reply::shell("touch a"), Reply::shell("touch a"), reply_done("Tested.")]);
    project.model.script_for("Think.", ["Crashed", "Stopped"].map(|text| Reply::text(text).and_stall()));
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    rpc.spawn(&root, brief("Think.", "b"));
    let blocked = rpc.spawn(&root, with(brief("Test.", "a"), json!({"role": "tester"})));
    assert_eq!(rpc.closed_node(&blocked)["status"], "blocked");
    let successor = rpc.call("succeed", json!({"nodeId": blocked, "grant": "touch a"}))["nodeId"].take();
    rpc.answer(successor.as_str().unwrap());
    project.wait_for_saved_draft("Crashed");
    project.kill_service();
    rpc.call("prompt", json!({"sessionId": root, "text": "Go on.", "model": "test/other"}));
    project.wait_for_saved_draft("Stopped");
    rpc.call("interrupt", json!({"sessionId": root}));
    rpc.wait(&root);
    record("nodes", &project, &root, &["awaiting", "model_chosen", "resumed", "ReplyCut", "interrupting"]);
}

#[test]
fn attachments_choices_of_model_and_recaps_replay() {
    let project = Project::new();
    project.assist_after("1h");
    let said = json!({"recap": "The parser now skips comments.", "suggestion": "Run the parser's tests"});
    project
        .model
        .script([Reply::text("I changed the parser to skip comments."), Reply::text(said.to_string())]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setModel", json!({"sessionId": session, "model": "test/other", "effort": "high"}));
    let quote = json!({"kind": "file_quote", "path": "parser.rs", "quote": "fn parse() {}"});
    rpc.call("prompt", json!({"sessionId": session, "text": "Skip comments.", "attachments": [quote]}));
    rpc.answer(&session);
    rpc.call("generateAssist", json!({"sessionId": session}));
    rpc.call("dismissSuggestion", json!({"sessionId": session}));
    record(
        "choices",
        &project,
        &session,
        &["model_chosen", "effort_chosen", "AssistGenerated", "SuggestionDismissed"],
    );
}
