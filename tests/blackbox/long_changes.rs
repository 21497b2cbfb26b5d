//! A fork, an import or a deletion of a long session holds up no other, and is all or nothing even so.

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
    project.sql(&format!(
        r#"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {EVENTS})
           INSERT INTO events (place, commit_number, event_type, timestamp, event_id, schema_version, payload)
           SELECT (key << 40) + sequence + n, 1, 'Later', 0, id || '-' || (sequence + n), 1, '{{"text":"long-words"}}'
           FROM numbers, sessions WHERE key = 1;
           UPDATE sessions SET sequence = sequence + {EVENTS} WHERE key = 1"#
    ));
    sessions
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
