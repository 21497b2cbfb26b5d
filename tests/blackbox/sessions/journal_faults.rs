//! A journal that cannot be written, or cannot be read.

use std::fs;

use serde_json::json;

use super::finished_turn;
use crate::harness::{Gate, Project, Reply, Running, assert_contains, kinds, sequences};

#[test]
fn a_prompt_that_cannot_be_stored_is_refused_and_can_be_sent_again() {
    let project = Project::new();
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    // Not the commit's first event, so the ones before it must be undone.
    project.fail_commits_of("ContextEpoch");
    let prompt = json!({"sessionId": session, "text": "Go.", "requestId": "1"});

    let error = rpc.refused("prompt", prompt.clone(), "JOURNAL_WRITE_FAILED");
    assert_contains(error["message"].as_str().unwrap(), "no room on the disk");
    assert_eq!(kinds(&rpc.journal(&session)), ["created"]);
    assert_eq!(rpc.state(&session)["status"], "idle");

    project.mend_commits();
    assert_eq!(rpc.call("prompt", prompt)["sequence"], 2);
    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!(project.model.request(1).texts("user"), ["Go."]);
    assert_eq!(project.model.request_count(), 1);
}

#[test]
fn a_failed_commit_is_told_starts_no_tool_and_loses_nothing_once_it_is_mended() {
    for (failing, has_run) in [("AgentAction", false), ("ToolStarted", false), ("ToolResult", true)] {
        let project = Project::new();
        project.model.script([Reply::shell("echo ran | tee -a runs"), Reply::text("Done.")]);
        let mut rpc = project.rpc();
        let session = rpc.create_session();
        rpc.attach(&session, 0);
        project.fail_commits_of(failing);
        rpc.prompt(&session, "Go.");

        let notice = rpc.notification("notice", |notice| notice["code"] == "JOURNAL_WRITE_FAILED");
        assert_contains(notice["message"].as_str().unwrap(), "no room on the disk");
        assert_eq!(rpc.journal(&session), rpc.notifications("event"));
        assert_eq!(project.exists("runs"), has_run, "{failing}");

        project.mend_commits();
        assert_eq!(rpc.answer(&session), "Done.");
        assert_eq!(project.read("runs"), "ran\n");
        assert_contains(project.model.request(2).last_text(), "ran");
        let heard = sequences(&rpc.notifications("event"));
        assert!(heard.iter().copied().eq(1..=heard.len() as u64), "{heard:?}");
    }
}

#[test]
fn a_client_that_comes_while_commits_fail_is_told_too() {
    let project = Project::new();
    project.model.script([Reply::text("Done.")]);
    let mut first = project.rpc();
    let session = first.create_session();
    first.attach(&session, 0);
    project.fail_commits_of("ModelReply");
    first.prompt(&session, "Go.");
    first.notification("notice", |notice| notice["code"] == "JOURNAL_WRITE_FAILED");

    for method in ["attach", "wait"] {
        let mut late = project.rpc();
        late.begin(method, json!({"sessionId": session}));
        late.notification("notice", |notice| notice["code"] == "JOURNAL_WRITE_FAILED");
    }
}

#[test]
fn a_service_outlives_a_real_limit_on_the_size_of_its_files() {
    let project = Project::new();
    let gate = Gate::new();
    project.model.script([Reply::gate(&gate).and_call("write", json!({"path": "a.txt", "content": "a"}))]);
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    let service = project.wait_for_service();
    let limit_files = |bytes: Option<u64>| {
        let limit = format!("--fsize={}:", bytes.map_or("unlimited".to_owned(), |bytes| bytes.to_string()));
        Running::start(project.program("prlimit").args([format!("--pid={service}"), limit]))
            .finish()
            .success();
    };
    limit_files(Some(1));
    gate.open();
    rpc.notification("notice", |notice| notice["code"] == "JOURNAL_WRITE_FAILED");
    assert!(!project.exists("a.txt"));

    limit_files(None);
    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!((project.read("a.txt"), project.service_pid()), ("a".to_owned(), Some(service)));
}

#[test]
fn a_journal_from_a_newer_release_is_refused_and_left_untouched() {
    let project = Project::new();
    drop(finished_turn(&project));
    project.stop_service();
    project.sql("PRAGMA user_version = 999");
    let before = fs::read(project.store().journal()).unwrap();

    for command in [&["run", "Hi."][..], &["events", "dump"]] {
        assert_contains(&project.run(command).exits_with(1).stderr, "newer Sidekeep");
    }
    assert!(fs::read(project.store().journal()).unwrap() == before);
}

#[test]
fn a_file_that_is_no_journal_is_reported_by_its_path_and_kept() {
    let project = Project::new();
    drop(finished_turn(&project));
    project.stop_service();
    let (journal, junk) = (project.store().journal(), "not a database ".repeat(1000));
    fs::write(&journal, &junk).unwrap();
    fs::remove_file(journal.with_extension("db-wal")).ok();

    for command in [&["run", "Hi."][..], &["events", "dump"]] {
        assert_contains(&project.run(command).exits_with(1).stderr, journal.to_str().unwrap());
    }
    assert!(fs::read_to_string(&journal).unwrap() == junk);
}

#[test]
fn a_damaged_session_is_never_shown_as_whole_and_the_others_still_work() {
    for damage in [
        "DELETE FROM events WHERE event_type = 'ToolResult'",
        "DELETE FROM events WHERE place = (SELECT max(place) FROM events)",
        "UPDATE events SET payload = '{\"call_id\": ' WHERE event_type = 'ToolResult'",
    ] {
        let project = Project::new();
        let (_, session) = finished_turn(&project);
        project.stop_service();
        project.sql(damage);

        let mut rpc = project.rpc();
        for method in ["prompt", "attach", "state", "events"] {
            rpc.refused(method, json!({"sessionId": session, "text": "More."}), "JOURNAL_UNREADABLE");
        }
        assert_contains(
            &project.run(&["events", "dump", "--session", &session]).exits_with(1).stderr,
            "damaged",
        );
        finished_turn(&project);
    }
}
