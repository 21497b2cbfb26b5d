//! Many clients, and the deepest tree.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use sidekeep_protocol::VERSION;
use sidekeep_protocol::limits::{CLIENTS, TREE_DEPTH, WAITS};
use sidekeep_protocol::link::Connect;
use sidekeep_protocol::methods::Method;

use super::Capped;
use crate::harness::{PATIENCE, Project, Reply, assert_contains, brief, wait_for, wait_until, with};

/// Greets the project's service as a front does. Hundreds of real ones would use up the test's file handles.
fn connect(project: &Project) -> (UnixStream, Value) {
    let mut socket = UnixStream::connect(project.store().folder().join("service.sock")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let params = json!({"client": "rpc", "version": VERSION, "workspace": project.workspace});
    socket
        .write_all(format!("{}\n", json!({"id": 0, "method": Connect::NAME, "params": params})).as_bytes())
        .unwrap();
    let answer = BufReader::new(&socket).lines().next().unwrap().unwrap();
    (socket, serde_json::from_str(&answer).unwrap())
}

/// The service hears of a client's leaving a moment after it has left.
fn join(project: &Project) -> UnixStream {
    wait_for("room for a client", || {
        let (socket, answer) = connect(project);
        answer.get("result").map(|_| socket)
    })
}

#[test]
fn the_last_client_is_served_and_the_next_thousand_are_told_the_limit() {
    let capped = Capped::new();
    let project = &capped.project;
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let crowd: Vec<_> = (1..CLIENTS).map(|_| join(project)).collect();

    let refusal = project.run(&["run", "Hello."]).exits_with(2).stderr;
    assert_contains(&refusal, &format!("already has {CLIENTS} clients"));
    for _ in 0..1000 {
        assert_eq!(connect(project).1["error"]["data"]["code"], "LIMIT_EXCEEDED");
    }
    project.model.script([Reply::text("Done.")]);
    assert_eq!(rpc.turn(&session, "Go.")["text"], "Done.");

    drop(crowd);
    wait_until("the crowd to have left", || {
        [(); 4].map(|()| connect(project)).iter().all(|(_, answer)| answer.get("result").is_some())
    });
    capped.assert_lives_on();
}

#[test]
fn a_client_may_have_a_thousand_waits_and_further_ones_are_refused() {
    let capped = Capped::new();
    capped.project.model.script([Reply::empty().and_stall()]);
    let mut rpc = capped.project.rpc();
    let session = json!({"sessionId": rpc.start_turn("Go.")});
    capped.project.model.request(1);
    let waits: Vec<_> = (0..3 * WAITS).map(|_| rpc.begin("wait", session.clone())).collect();

    rpc.call("interrupt", session);
    for place in [WAITS, 3 * WAITS - 1] {
        assert_eq!(rpc.response(waits[place])["error"]["data"]["code"], "LIMIT_EXCEEDED");
    }
    assert_eq!(rpc.result(waits[WAITS - 1])["outcome"], "interrupted");
    capped.assert_lives_on();
}

#[test]
fn a_tree_grows_to_its_greatest_depth_and_no_further() {
    let capped = Capped::new();
    let project = &capped.project;
    project.set("subsessions.roles.lead.depth_cap", TREE_DEPTH - 1);
    project.model.intercept(|request| (!request.opens_with("Still")).then(|| Reply::empty().and_stall()));
    let lead = |depth: u32| {
        let tokens = 100_000 + 50_000 * depth.min(TREE_DEPTH);
        with(
            brief(&format!("Level {depth}"), "**"),
            json!({"role": "lead", "depth": depth, "tokenCap": tokens}),
        )
    };
    let mut rpc = project.rpc();
    let root = rpc.create_session();
    let deepest = (0..TREE_DEPTH).rev().fold(root.clone(), |parent, depth| rpc.spawn(&parent, lead(depth)));

    rpc.refused("spawn", json!({"sessionId": deepest, "brief": lead(0)}), "DEPTH_EXCEEDED");
    rpc.refused("spawn", json!({"sessionId": root, "brief": lead(1_000_000)}), "DEPTH_EXCEEDED");
    assert_eq!(rpc.nodes(&root).len(), TREE_DEPTH as usize);
    rpc.call("interrupt", json!({"sessionId": root}));
    rpc.closed_node(&deepest);

    project.set("subsessions.roles.lead.depth_cap", 1_000_000);
    assert_contains(&project.run(&["run", "Hello."]).exits_with(2).stderr, "depth_cap");
    project.unset("subsessions.roles.lead.depth_cap");
    capped.assert_lives_on();
}
