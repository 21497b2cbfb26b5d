//! `sidekeep replay`.

mod recorded;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sidekeep_domain::digest;

use crate::harness::{
    Gate, KEY, Output, Project, Reply, assert_contains, brief, kinds, reply_done, wait_until, with,
};
use crate::transfer::trees::{grown, ids};
use crate::transfer::{export, import};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/recordings");

/// On a machine that has other settings, and has seen neither the session nor its files.
pub fn replay(exported: &str, flags: &[&str]) -> Output {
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
/// It gives the export.
#[track_caller]
pub fn assert_replays(project: &Project, session: &str, wanted: &[&str]) -> String {
    project.stop_service();
    let events: Vec<_> = ids(project, session).iter().flat_map(|id| project.events(id)).collect();
    let kinds = kinds(&events);
    for kind in wanted {
        assert!(kinds.contains(kind), "no {kind} in {kinds:?}");
    }
    let exported = export(project, session);
    let report = replay(&exported, &["--json"]).success().json();
    let replies = kinds.iter().filter(|kind| **kind == "ModelReply").count();
    assert_eq!(
        [&report["events"], &report["requests"], &report["notes"]],
        [&json!(events.len()), &json!(replies), &json!([])]
    );
    exported
}

#[test]
fn every_recording_replays_the_same() {
    let files: Vec<_> = fs::read_dir(RECORDINGS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let output = Project::new().run(&["replay", file.to_str().unwrap()]);
        let hint = "if the change is meant, run scripts/record-sessions";
        assert!(output.stdout.starts_with("The same"), "{file:?}: {}{}{hint}", output.stdout, output.stderr);
    }
}

#[test]
fn a_tree_differs_in_the_session_whose_event_does() {
    let project = Project::new();
    let [root, lead, _] = grown(&project);
    let altered = export(&project, &root).replacen(r#""origin":"report""#, r#""origin":"service""#, 1);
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
    replay(&exported.replace(r#""content":"And now?""#, r#""content":"And then?""#), &[]).exits_with(1);
}

/// A turn in which a person approves one command.
fn approved_command() -> (Project, String) {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.set("sandbox.enabled", false);
    project.write("hello.txt", "Hello, world\n");
    project.model.script([Reply::shell("wc -w hello.txt"), Reply::text("Two words.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Count the words.");
    rpc.decide(&session, "once");
    rpc.answer(&session);
    (project, session)
}

/// The export, as if it had said `to` wherever it says `from`. The blobs that this changes get new digests.
#[track_caller]
fn altered(exported: &str, from: &str, to: &str) -> String {
    assert_contains(exported, from);
    let in_a_string = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#);
    let mut altered = exported.replace(from, to).replace(&in_a_string(from), &in_a_string(to));
    // A blob that names a changed one changes too.
    while let Some((stale, due)) = altered.lines().find_map(stale_digest) {
        altered = altered.replace(&stale, &due);
    }
    altered
}

/// For a blob whose text has changed, it gives the digest that the line has and the one that it should have.
fn stale_digest(line: &str) -> Option<(String, String)> {
    let blob = serde_json::from_str::<Value>(line).unwrap()["blob"].take();
    let (named, due) = (blob["digest"].as_str()?, digest(blob["text"].as_str()?.as_bytes()).0);
    (named != due).then(|| (named.to_owned(), due))
}

#[test]
fn a_decision_that_differs_exits_1_and_shows_both_sides() {
    let (project, session) = approved_command();
    let exported = altered(&export(&project, &session), r#""shell":"ask""#, r#""shell":"allow""#);
    let stdout = replay(&exported, &[]).exits_with(1).stdout;
    for part in [
        &format!(" of session {session} differs: today's engine decides otherwise.\n"),
        "\n--- recorded\n+++ today\n",
        "\n-   \"event_type\": \"ApprovalRequested\",\n+   \"event_type\": \"ToolStarted\",\n",
        " events and 1 request were the same.\n",
    ] {
        assert_contains(&stdout, part);
    }
    let difference = replay(&exported, &["--json"]).exits_with(1).json()["difference"].take();
    let types = [&difference["recorded"], &difference["decided"]].map(|event| &event["event_type"]);
    assert_eq!(types, ["ApprovalRequested", "ToolStarted"]);
}

#[test]
fn a_reworded_message_is_a_note_that_quotes_both_and_cannot_act_on_the_terminal() {
    let project = Project::new();
    project.model.script([Reply::call("juggle", json!({})), Reply::text("Sorry.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Juggle.");
    rpc.answer(&session);
    let exported = altered(&export(&project, &session), r#""error":""#, r#""error":"\u009b2J Once: "#);

    let stdout = replay(&exported, &[]).success().stdout;
    assert_contains(&stdout, "Note: Events that are worded differently today: 1. The first is event ");
    assert_contains(&stdout, r#""\u{9b}2J Once: "#);
    assert_contains(&stdout, "Note: Requests with the same messages, but other words");
}

#[test]
fn a_request_that_differs_shows_what_today_adds_and_keeps_it_from_acting_on_the_terminal() {
    let (project, session) = approved_command();
    let exported = altered(&export(&project, &session), r#""output":""#, r#""output":"\u009b2J"#);
    let stdout = replay(&altered(&exported, r#""outline":""#, r#""outline":"0"#), &[]).exits_with(1).stdout;
    assert_contains(&stdout, "with other messages");
    assert_contains(&stdout, r"\u{9b}2J");
}

#[test]
fn no_key_header_address_variable_or_denied_file_is_recorded() {
    let project = Project::new();
    project.set_env("ORDINARY", "private-variable");
    project.set("providers.test.headers.x-team", "private-header");
    project.set("permissions.edit", "deny");
    project.write("AGENTS.md", format!("The key is {KEY}.\n"));
    project.write("key.txt", KEY);
    project.write(".env", "A=1\nPIN=private-pin\n");
    project.model.script([
        Reply::call("read", json!({"path": "key.txt"})),
        Reply::call("edit", json!({"path": ".env", "old": "A=1", "new": "A=2"})),
        Reply::call("edit", json!({"path": ".env", "old": "PIN=private-pun", "new": ""})),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn(&format!("Use {KEY}."));
    rpc.answer(&session);
    assert_eq!(project.model.request(1).header("x-team"), Some("private-header"));

    let exported = assert_replays(&project, &session, &["ToolResult"]);
    assert_eq!(exported.matches(r#""status":"denied""#).count(), 2);
    let journal = String::from_utf8_lossy(&fs::read(project.store().journal()).unwrap()).into_owned();
    assert_contains(&journal, r#"{"input":{"examined""#);
    for private in [KEY, "private-variable", "private-header", "private-pin", &project.model.base_url()] {
        assert!(!exported.contains(private) && !journal.contains(private), "{private}");
    }
}

#[test]
fn a_session_replays_after_its_old_events_were_compressed_and_a_fork_outlives_its_original() {
    let project = Project::new();
    project.set("journal.event_retention", 3);
    project.model.respond_with(|_| Reply::text("Fine."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let _: [Value; 2] = ["One", "Two"].map(|text| rpc.turn(&session, text));
    let middle = rpc.sequence(&session);
    let _: [Value; 2] = ["Three", "Four"].map(|text| rpc.turn(&session, text));
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    wait_until("the inputs to be compressed", || {
        project.count("SELECT count(*) FROM inputs WHERE is_packed") > 0
    });
    let fork = rpc.fork(&session, middle);
    rpc.call("deleteSession", json!({"sessionId": session}));
    rpc.turn(&fork, "Five");

    let exported = assert_replays(&project, &fork, &["forked"]);
    assert!(exported.contains("Two") && !exported.contains("Three"));
    project.run(&["server", "start"]).success();
    project.rpc().call("deleteSession", json!({"sessionId": fork}));
    assert_eq!(project.count("SELECT (SELECT count(*) FROM inputs) + (SELECT count(*) FROM blobs)"), 0);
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

    let exported = altered(&export(&project, &session), ":100000,", ":4000,");
    assert_contains(&replay(&exported, &[]).exits_with(1).stdout, "is compacting the conversation");
}

#[test]
fn a_file_that_is_cut_or_missing_exits_2() {
    let (project, session) = approved_command();
    let whole = export(&project, &session);
    assert_contains(
        &replay(&whole[..whole.rfind(r#"{"end""#).unwrap()], &[]).exits_with(2).stderr,
        "cut short",
    );
    assert_contains(
        &Project::new().run(&["replay", "missing"]).exits_with(2).stderr,
        "cannot replay missing",
    );
}
