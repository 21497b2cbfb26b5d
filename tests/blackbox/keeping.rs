//! A store over the years: retention, deletion, and what earlier and later releases write.

mod fixture;
mod generator;

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, assert_contains, only, sequences, wait_until};

const PACKED: &str = "SELECT count(*) FROM events WHERE pack IS NOT NULL";

/// A session of four turns, which hold about 800 KB of text.
fn long_session(project: &Project, rpc: &mut Rpc) -> String {
    let session = rpc.create_session();
    for turn in 1..=4 {
        let lines = (0..5000).map(|line| format!("Line {line} of the Überblick, in turn {turn}.\n"));
        project.model.script([Reply::text(format!("Answer {turn}."))]);
        assert_eq!(rpc.turn(&session, &lines.collect::<String>())["outcome"], "succeeded");
    }
    session
}

fn journal_bytes(project: &Project) -> u64 {
    let journal = project.store().journal();
    let size = |extension| journal.with_extension(extension).metadata().map_or(0, |file| file.len());
    size("db") + size("db-wal")
}

#[test]
fn retention_waits_for_a_checkpoint_then_shrinks_the_store_and_drops_nothing() {
    let project = Project::new();
    project.set("journal.event_retention", 3);
    let mut rpc = project.rpc();
    let session = long_session(&project, &mut rpc);
    let before = rpc.journal(&session);
    let context = rpc.call("context", json!({"sessionId": session}));
    drop(rpc);
    project.stop_service();
    assert_eq!(project.count(PACKED), 0);
    let full = journal_bytes(&project);

    let mut rpc = project.rpc();
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    wait_until("all but three events to be compressed", || {
        project.count(PACKED) == before.len() as i64 + 1 - 3
    });
    drop(rpc);
    project.stop_service();
    assert!(journal_bytes(&project) < full / 4, "{} of {full} bytes are left", journal_bytes(&project));

    let mut rpc = project.rpc();
    assert!(rpc.journal(&session)[..before.len()] == before);
    assert!(rpc.call("context", json!({"sessionId": session})) == context);
    let found = rpc.call("events", json!({"sessionId": session, "grep": "ÜBERBLICK, in turn 2"}));
    let turn = &only(found["events"].as_array().unwrap(), "UserInput")["turn_id"];
    assert_eq!(rpc.call("wait", json!({"sessionId": session, "turnId": turn}))["text"], "Answer 2.");
    project.model.script([Reply::text("Still here.")]);
    assert_eq!(rpc.turn(&session, "And now?")["text"], "Still here.");
    assert_contains(project.model.request(5).texts("user")[0], "Line 4999 of the Überblick, in turn 1.");
}

#[test]
fn a_damaged_compressed_event_is_reported_and_never_left_out() {
    let project = Project::new();
    project.set("journal.event_retention", 0);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.model.script([Reply::text("Hello.")]);
    rpc.turn(&session, "Hi.");
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    wait_until("compression", || project.count(PACKED) > 0);
    project.stop_service();
    project.sql("UPDATE packs SET bytes = substr(bytes, 1, length(bytes) - 1)");

    assert_contains(&project.run(&["events", "dump"]).exits_with(1).stderr, "damaged");
    project.rpc().refused("prompt", json!({"sessionId": session, "text": "More."}), "JOURNAL_UNREADABLE");
}

#[test]
fn a_fork_saves_what_comes_before_the_damage() {
    let project = Project::new();
    project.model.script(["One.", "Two.", "Three."].map(Reply::text));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "First.");
    let sound = rpc.journal(&session).len().to_string();
    rpc.turn(&session, "Second.");
    drop(rpc);
    project.stop_service();
    project.sql("DELETE FROM events WHERE payload LIKE '%Second.%'");

    assert_contains(&project.run(&["fork", "--session", &session]).exits_with(1).stderr, "damaged");
    project.run(&["fork", "--session", &session, "--at", &sound]).success();
    assert_eq!(project.run(&["run", "--continue", "Third."]).success().stdout, "Three.\n");
    assert_eq!(project.model.request(3).texts("user"), ["First.", "Third."]);
}

#[test]
fn deleting_gives_the_space_back_at_once_and_a_fork_lives_on() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = long_session(&project, &mut rpc);
    let fork = rpc.call("fork", json!({"sessionId": session}))["sessionId"].as_str().unwrap().to_owned();
    let copied = rpc.journal(&fork);
    assert!(journal_bytes(&project) > 1_500_000);

    rpc.call("deleteSession", json!({"sessionId": session}));
    assert!(journal_bytes(&project) < 1_000_000, "{} bytes are left", journal_bytes(&project));
    assert!(rpc.journal(&fork) == copied);
    assert_eq!(rpc.call("context", json!({"sessionId": fork}))["exact"], true);

    rpc.call("deleteSession", json!({"sessionId": fork}));
    assert!(journal_bytes(&project) < 100_000, "{} bytes are left", journal_bytes(&project));
    assert_eq!(project.count("SELECT count(*) FROM blobs"), 0);
}

#[test]
fn what_a_later_release_wrote_passes_whole_through_a_turn_compression_a_fork_and_an_export() {
    let project = Project::new();
    project.set("journal.event_retention", 0);
    project.model.script([Reply::text("Hello."), Reply::text("Hello again.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Hi.");
    rpc.answer(&session);
    drop(rpc);
    project.stop_service();
    project.sql(
        r#"UPDATE events SET event_type = 'Painted', mark = NULL, schema_version = 2, payload = '{"coats":[1,2]}'
           WHERE mark = 'attached';
           UPDATE events SET payload = json_set(payload, '$.mood', 'calm') WHERE event_type = 'UserInput'"#,
    );
    let written = project.events(&session);
    assert_eq!(only(&written, "Painted")["payload"], json!({"coats": [1, 2]}));
    assert_eq!(only(&written, "UserInput")["payload"]["mood"], "calm");

    let mut rpc = project.rpc();
    assert_eq!(rpc.turn(&session, "Again.")["text"], "Hello again.");
    assert_eq!(project.model.request(2).texts("user"), ["Hi.", "Again."]);
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    wait_until("compression", || project.count(PACKED) > 0);
    let path = project.scratch().join("session.export");
    rpc.call("exportSession", json!({"sessionId": session, "path": path}));
    let copies =
        [rpc.call("fork", json!({"sessionId": session})), rpc.call("importSession", json!({"path": path}))];

    for copy in copies.iter().map(|copy| copy["sessionId"].as_str().unwrap()).chain([&*session]) {
        let mut events = project.events(copy);
        events.iter_mut().for_each(|event| event["session_id"] = Value::from(&*session));
        assert_eq!(events[..written.len()], written);
    }
    let painted = project.run(&["events", "query", "--session", &session, "--type", "Painted", "--json"]);
    assert_eq!(sequences(&painted.success().json_lines()), [2]);
}

#[test]
fn a_newer_store_that_a_crash_left_is_refused_by_every_command_with_its_log_untouched() {
    let project = Project::new();
    project.model.script([Reply::text("Hello.")]);
    project.run(&["run", "Hi."]).success();
    project.sql("PRAGMA user_version = 999");
    project.kill_service();
    let journal = project.store().journal();
    let contents = || ["db", "db-wal"].map(|extension| fs::read(journal.with_extension(extension)).unwrap());
    let before = contents();

    for command in [&["server", "start"][..], &["session", "list"], &["checkpoint", "create"], &["state"]] {
        assert_contains(&project.run(command).exits_with(1).stderr, "upgrade Sidekeep");
    }
    assert!(contents() == before);
}
