//! A fork, an import or a deletion of a long session holds up no other, and is all or nothing even so.

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, wait_until};
use crate::secrets::files_holding;

const EVENTS: i64 = 20_000;
const HIDDEN: &str = "SELECT count(*) FROM sessions WHERE id GLOB '#*' AND sequence > 0";

/// Returns a long session, and an empty one. Most events are of a type from a later release, which is quick to make.
fn long_and_short(project: &Project) -> [String; 2] {
    project.set("journal.event_retention", 1_000_000);
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let sessions = [rpc.create_session(), rpc.create_session()];
    drop(rpc);
    project.stop_service();
    project.run(&["server", "start"]).success();
    lengthen(project, &sessions[0], EVENTS, "long-words");
    sessions
}

/// No service may have the session loaded.
pub fn lengthen(project: &Project, session: &str, events: i64, text: &str) {
    project.sql(&format!(
        r#"PRAGMA secure_delete = ON;
           WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {events})
           INSERT INTO events (place, commit_number, event_type, timestamp, event_id, schema_version, payload)
           SELECT (key << 40) + sequence + n, commits + 1 + n / 100, 'Later', 0, id || '-' || (sequence + n), 1,
               '{{"text":"{text}"}}'
           FROM numbers, sessions, clock WHERE id = '{session}';
           UPDATE clock SET commits = commits + 1 + {events} / 100;
           UPDATE sessions SET sequence = sequence + {events} WHERE id = '{session}'"#
    ));
}

fn listed(rpc: &mut Rpc) -> Vec<Value> {
    rpc.call("sessions", json!({}))["sessions"].as_array().unwrap().clone()
}

#[test]
fn another_sessions_turn_ends_during_a_fork_and_a_kill_then_leaves_exactly_one() {
    let project = Project::new();
    let [long, short] = long_and_short(&project);
    let (mut forker, mut other) = (project.rpc(), project.rpc());
    other.attach(&short, 0);
    let request = forker.begin("fork", json!({"sessionId": long}));
    wait_until("the copy to begin", || project.count(HIDDEN) == 1);
    assert_eq!(other.turn(&short, "Meanwhile.")["text"], "Done.");
    assert_eq!(listed(&mut other).len(), 2, "the fork is under way, and cannot be seen");

    // The front starts another service, and sends its request again.
    project.kill_service();
    let fork = forker.result(request)["sessionId"].take();
    let sessions = listed(&mut forker);
    assert_eq!((sessions.len(), &sessions[0]["sessionId"]), (3, &fork));
    wait_until("the first copy to be swept", || project.count("SELECT count(*) FROM sessions") == 3);
    assert_eq!(project.count("SELECT count(*) FROM events WHERE event_type = 'Later'"), 2 * EVENTS);
}

#[test]
fn a_deletion_ends_a_fork_that_is_under_way_and_leaves_no_text_though_another_session_never_rests() {
    let project = Project::new();
    let [long, short] = long_and_short(&project);
    let (mut forker, mut other) = (project.rpc(), project.rpc());
    let request = forker.begin("fork", json!({"sessionId": long}));
    wait_until("the copy to begin", || project.count(HIDDEN) == 1);
    std::thread::scope(|scope| {
        let deletion = scope.spawn(|| {
            project.rpc().call("deleteSession", json!({"sessionId": long}));
            assert!(files_holding(project.store().folder(), "long-words").is_empty());
        });
        for number in (0..).take_while(|_| !deletion.is_finished()) {
            other.call("renameSession", json!({"sessionId": short, "title": format!("Busy {number}")}));
        }
    });
    assert_eq!(forker.response(request)["error"]["data"]["code"], "SESSION_NOT_FOUND");
    assert_eq!(project.count("SELECT count(*) FROM sessions"), 1);
}

/// Exports a session that has changed a file and has so many more events, for another workspace to import.
fn exported(source: &Project, events: i64) -> PathBuf {
    source.write("a.txt", "old");
    source.model.script([Reply::shell("echo new > a.txt"), Reply::text("Done.")]);
    let mut rpc = source.rpc();
    let session = rpc.start_turn("Change it.");
    rpc.answer(&session);
    drop(rpc);
    source.stop_service();
    lengthen(source, &session, events, "long-words");
    let path = source.scratch().join("export");
    fs::write(&path, source.run(&["session", "export"]).success().stdout).unwrap();
    path
}

fn kept_versions(project: &Project) -> i64 {
    let versions = Connection::open(project.store().versions().join("versions.db")).unwrap();
    versions.query_row("SELECT count(*) FROM holds", [], |row| row.get(0)).unwrap()
}

#[test]
fn an_import_keeps_its_file_versions_when_a_cut_copy_of_its_file_is_refused_meanwhile() {
    let (source, project) = (Project::new(), Project::new());
    let (whole, cut) = (exported(&source, EVENTS / 2), source.scratch().join("cut"));
    fs::write(&cut, fs::read_to_string(&whole).unwrap().split_inclusive('\n').next().unwrap()).unwrap();
    let (mut first, mut second) = (project.rpc(), project.rpc());
    second.create_session();
    let request = first.begin("importSession", json!({"path": whole}));
    wait_until("the copy to begin", || project.count("SELECT count(*) FROM sessions") == 2);
    let kept = kept_versions(&project);
    second.refused("importSession", json!({"path": cut}), "IMPORT_INVALID");

    first.result(request);
    assert!(kept > 0 && kept_versions(&project) == kept);
}

#[test]
fn the_next_service_frees_the_file_versions_of_an_import_or_a_fork_that_a_crash_cut_short() {
    let (source, project) = (Project::new(), Project::new());
    let path = exported(&source, EVENTS / 4);
    let long = listed(&mut source.rpc())[0]["sessionId"].take();
    project.rpc().create_session();
    for (project, method, params) in
        [(&project, "importSession", json!({"path": path})), (&source, "fork", json!({"sessionId": long}))]
    {
        let before = if method == "fork" { kept_versions(project) } else { 0 };
        let mut rpc = project.rpc();
        rpc.begin(method, params);
        wait_until("the copy to begin", || project.count("SELECT count(*) FROM sessions") == 2);
        // The front would send its request again.
        drop(rpc);
        project.kill_service();
        assert!(kept_versions(project) > before && listed(&mut project.rpc()).len() == 1);

        project.run(&["server", "start"]).success();
        let notes = project.store().folder().join("copying");
        wait_until("its versions to be freed", || fs::read_dir(&notes).unwrap().next().is_none());
        assert_eq!(kept_versions(project), before);
    }
}

#[test]
fn an_import_that_the_journal_cannot_take_leaves_no_file_versions() {
    let (source, project) = (Project::new(), Project::new());
    let path = exported(&source, 1);
    let mut rpc = project.rpc();
    rpc.create_session();
    project.fail_commits_of("Later");
    rpc.refused("importSession", json!({"path": path}), "JOURNAL_WRITE_FAILED");
    wait_until("its versions to be freed", || kept_versions(&project) == 0);
}
