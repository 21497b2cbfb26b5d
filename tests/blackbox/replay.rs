//! `sidekeep replay`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Gate, Output, Project, Reply, assert_contains, brief, kinds, reply_done, with};
use crate::transfer::trees::{grown, ids};
use crate::transfer::{export, import};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/recordings");

/// On a machine that has other settings, and has seen neither the session nor its files.
fn replay(exported: &str, flags: &[&str]) -> Output {
    let elsewhere = Project::new();
    elsewhere.set("permissions.edit", "deny");
    let output = elsewhere.run_with_input(&[&["replay", "-"], flags].concat(), exported);
    assert_eq!(elsewhere.model.request_count(), 0);
    assert!(
        !elsewhere.home.join("state").exists() && fs::read_dir(&elsewhere.workspace).unwrap().count() == 0
    );
    output
}

/// The session's tree must have these kinds of events, and every event and request must be made again.
/// `RECORD_AS=NAME` keeps its export as a recording.
#[track_caller]
fn assert_replays(project: &Project, session: &str, wanted: &[&str]) {
    project.stop_service();
    let events: Vec<_> = ids(project, session).iter().flat_map(|id| project.events(id)).collect();
    let kinds = kinds(&events);
    for kind in wanted {
        assert!(kinds.contains(kind), "no {kind} in {kinds:?}");
    }
    let exported = export(project, session);
    let report = replay(&exported, &["--json"]).success().json();
    if let Ok(name) = std::env::var("RECORD_AS") {
        fs::write(Path::new(RECORDINGS).join(format!("{name}.jsonl")), exported).unwrap();
    }
    let replies = kinds.iter().filter(|kind| **kind == "ModelReply").count();
    assert_eq!(
        [&report["events"], &report["requests"], &report["notes"]],
        [&json!(events.len()), &json!(replies), &json!([])]
    );
}

#[test]
fn every_recording_replays_the_same() {
    let files: Vec<_> = fs::read_dir(RECORDINGS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        Project::new().run(&["replay", file.to_str().unwrap()]).success();
    }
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
    assert_replays(
        &project,
        &session,
        &["InputDelivered", "InstructionsChanged", "ApprovalResolved", "FilesChanged"],
    );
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
    assert_replays(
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
    assert_replays(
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
    assert_replays(&project, &root, &["NodeReported", "NodeCheckpointed", "NodeClosed", "SystemError"]);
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
    assert_replays(&project, &root, &["awaiting", "model_chosen", "resumed", "ReplyCut", "interrupting"]);
}

#[test]
fn a_tree_differs_in_the_session_whose_event_does() {
    let project = Project::new();
    let [root, lead, _] = grown(&project);
    let altered = export(&project, &root).replacen(r"\nNo.", r"\nYes.", 1);
    let difference = replay(&altered, &["--json"]).exits_with(1).json()["difference"].take();
    assert_eq!(
        [&difference["sessionId"], &difference["decided"]["payload"]["origin"]],
        [lead.as_str(), "report"]
    );
}

#[test]
fn a_forks_replay_passes_over_its_originals_tree_and_checks_the_rest() {
    let project = Project::new();
    let [root, ..] = grown(&project);
    let mut rpc = project.rpc();
    let last = rpc.sequence(&root);
    let fork = rpc.fork(&root, last);
    rpc.turn(&fork, "And now?");
    let exported = export(&project, &fork);
    assert_contains(&replay(&exported, &[]).success().stdout, "was passed over");
    replay(&exported.replace("And now?", "And then?"), &[]).exits_with(1);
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
    assert_replays(
        &project,
        &session,
        &["model_chosen", "effort_chosen", "AssistGenerated", "SuggestionDismissed"],
    );
}

fn recording() -> String {
    fs::read_to_string(Path::new(RECORDINGS).join("approved-command.jsonl")).unwrap()
}

/// The recording, as if it had said `to` where it first says `from`.
#[track_caller]
fn altered(from: &str, to: &str) -> String {
    assert_contains(&recording(), from);
    recording().replacen(from, to, 1)
}

#[test]
fn a_decision_that_differs_exits_1_and_shows_both_sides() {
    let exported = altered(r#""shell":"ask""#, r#""shell":"allow""#);
    insta::assert_snapshot!(
        replay(&exported, &[]).exits_with(1).stdout.split("\nNote: ").next().unwrap().trim_end()
    );
    let difference = replay(&exported, &["--json"]).exits_with(1).json()["difference"].take();
    let types = [&difference["recorded"], &difference["decided"]].map(|event| &event["event_type"]);
    assert_eq!(types, ["ApprovalRequested", "ToolStarted"]);
}

#[test]
fn a_request_that_differs_shows_what_today_adds_and_keeps_it_from_acting_on_the_terminal() {
    let stdout = replay(&altered(r#""output":""#, r#""output":"\u009b2J"#), &[]).exits_with(1).stdout;
    assert_contains(&stdout, "today's engine sends");
    assert_contains(&stdout, r"\u{9b}2J");
}

#[test]
fn a_reply_where_today_a_compaction_is_due_differs() {
    let project = Project::new();
    project.set("providers.test.models.scripted.context_window", 100_000);
    project.write("big", "A line of text.\n".repeat(1000));
    project.model.script([
        Reply::call("read", json!({"path": "big"})),
        Reply::text("Read."),
        Reply::text("Yes."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let _: [Value; 2] = ["Read it.", "Sure?"].map(|text| rpc.turn(&session, text));

    let exported =
        export(&project, &session).replace(r#""context_window":100000"#, r#""context_window":4000"#);
    assert_contains(&replay(&exported, &[]).exits_with(1).stdout, "is compacting the conversation");
}

#[test]
fn a_file_that_is_cut_or_missing_exits_2() {
    let whole = recording();
    assert_contains(
        &replay(&whole[..whole.rfind(r#"{"end""#).unwrap()], &[]).exits_with(2).stderr,
        "cut short",
    );
    assert_contains(
        &Project::new().run(&["replay", "missing"]).exits_with(2).stderr,
        "cannot replay missing",
    );
}
