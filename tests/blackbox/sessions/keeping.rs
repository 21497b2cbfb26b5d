//! Titles, and renaming, archiving and deleting sessions.

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Rpc, payloads};

fn titles(rpc: &mut Rpc, params: Value) -> Vec<String> {
    let sessions = rpc.call("sessions", params)["sessions"].take();
    sessions.as_array().unwrap().iter().map(|session| session["title"].as_str().unwrap().to_owned()).collect()
}

fn sessions_about<const N: usize>(prompts: [&str; N]) -> (Project, Rpc, [String; N]) {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let sessions = prompts.map(|prompt| {
        let session = rpc.create_session();
        rpc.turn(&session, prompt);
        session
    });
    (project, rpc, sessions)
}

#[test]
fn a_title_is_the_start_of_the_first_request() {
    let (_project, mut rpc, [first, _]) =
        sessions_about(["\r\n  Fix the build \r\nIt fails.", &"é".repeat(200)]);
    rpc.turn(&first, "Something else");
    assert_eq!(titles(&mut rpc, json!({})), ["Fix the build".to_owned(), "é".repeat(60) + "…"]);
}

#[test]
fn a_new_name_lasts_and_does_not_make_the_session_the_latest() {
    let (project, mut rpc, [old, _]) = sessions_about(["old", "new"]);
    let rename =
        |title: &str| json!({"sessionId": old, "title": title, "requestId": title.len().to_string()});
    for title in ["first try", "Größe ", "first try"] {
        rpc.call("renameSession", rename(title));
    }
    rpc.refused("renameSession", rename(" "), "INVALID_PARAMS");
    rpc.refused("renameSession", rename(&"x".repeat(1025)), "LIMIT_EXCEEDED");
    project.kill_service();
    assert_eq!(titles(&mut rpc, json!({})), ["new", "Größe"]);
}

#[test]
fn an_archived_session_is_hidden_until_it_is_brought_back_or_prompted() {
    let (_project, mut rpc, [old, _]) = sessions_about(["old", "new"]);
    let archive = |id: &str| json!({"sessionId": old, "requestId": id});
    rpc.call("archiveSession", archive("first"));
    rpc.call("archiveSession", archive("idle"));
    assert_eq!(titles(&mut rpc, json!({})), ["new"]);
    assert_eq!(titles(&mut rpc, json!({"includeArchived": true})), ["new", "old"]);
    assert_eq!(payloads(&rpc.journal(&old), "archived").len(), 1);

    rpc.call("archiveSession", json!({"sessionId": old, "archived": false}));
    rpc.call("archiveSession", archive("first"));
    rpc.call("archiveSession", archive("idle"));
    assert_eq!(titles(&mut rpc, json!({})), ["new", "old"]);

    rpc.call("archiveSession", archive("again"));
    rpc.turn(&old, "More.");
    assert_eq!(titles(&mut rpc, json!({})), ["old", "new"]);
}

#[test]
fn a_session_at_work_can_be_renamed_but_not_archived_or_deleted() {
    let ((project, mut rpc, [session]), gate) = (sessions_about(["first"]), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Whole.")]);
    rpc.prompt(&session, "More.");
    gate.wait_until_reached();
    rpc.call("renameSession", json!({"sessionId": session, "title": "Busy"}));
    for method in ["archiveSession", "deleteSession"] {
        rpc.refused(method, json!({"sessionId": session}), "SESSION_BUSY");
    }
    gate.open();
    assert_eq!(rpc.answer(&session), "Whole.");
    assert_eq!(project.model.request_count(), 2);
}

#[test]
fn a_deleted_session_is_gone_for_every_method_and_client_and_the_others_stay() {
    let (project, mut rpc, [kept, doomed]) = sessions_about(["kept", "doomed"]);
    let mut watcher = project.rpc();
    watcher.attach(&doomed, 0);
    let delete = json!({"sessionId": doomed, "requestId": "once"});
    rpc.call("deleteSession", delete.clone());
    let successor = rpc.create_session();
    rpc.turn(&successor, "successor");

    for has_crashed in [false, true] {
        rpc.call("deleteSession", delete.clone());
        let params =
            json!({"sessionId": doomed, "text": "x", "title": "x", "eventId": "x-1", "toSequence": 1});
        let methods = "attach state events prompt wait fork context why checkpoints createCheckpoint compact \
                       pin diff revert renameSession archiveSession deleteSession";
        for method in methods.split(' ') {
            watcher.refused(method, params.clone(), "SESSION_NOT_FOUND");
        }
        assert_eq!(titles(&mut watcher, json!({"includeArchived": true})), ["successor", "kept"]);
        if !has_crashed {
            project.kill_service();
        }
    }
    assert!(watcher.notifications("event").iter().all(|event| event["session_id"] == doomed));
    assert_eq!(rpc.turn(&kept, "More.")["outcome"], "succeeded");
}

#[test]
fn deleting_a_session_that_cannot_be_read_still_works() {
    let (project, mut rpc, [session]) = sessions_about(["damaged"]);
    project.stop_service();
    project
        .sql("DELETE FROM events WHERE place = (SELECT max(place) FROM events) OR event_type = 'ModelReply'");
    rpc.call("deleteSession", json!({"sessionId": session}));
    assert_eq!(titles(&mut rpc, json!({})), [""; 0]);
}
