//! What a turn may spend, and where it went.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, assert_contains, brief, reply_done, reply_spawn, with};

/// A million tokens cost $10 in, $50 out and $1 from the cache.
fn priced() -> Project {
    let project = Project::new();
    for (name, dollars) in [("input", 10), ("output", 50), ("cache_read", 1)] {
        project.set(&format!("providers.test.models.scripted.price.{name}"), dollars);
    }
    project
}

/// Reads one file after another for ever, with requests of half a million tokens.
fn endless(project: &Project) {
    let read = |number: usize| Reply::call("read", json!({"path": format!("{number}.txt")}));
    project.model.respond_with(move |request| read(request.number).with_usage(500_000, 0, 0));
}

#[test]
fn by_default_a_turn_stops_at_25_dollars_and_one_action_allows_as_much_again() {
    let project = priced();
    endless(&project);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");

    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), "limit of $25");
    assert_eq!(project.model.request_count(), 5);
    let end = rpc.call("transcript", json!({"sessionId": session, "limit": 1}))["items"][0].take();
    assert_eq!(end["actions"], json!([{"label": "Allow as much again", "command": "/resume"}]));
    assert_eq!(rpc.state(&session)["window"], json!({"used": 500_000, "size": 1_000_000, "percent": 50}));

    rpc.call("runCommand", json!({"sessionId": session, "text": "/resume"}));
    assert_eq!(rpc.wait(&session)["outcome"], "failed");
    assert_eq!(project.model.request_count(), 10);
}

#[test]
fn with_no_price_a_turn_and_its_children_stop_together_at_100_million_tokens() {
    let project = Project::new();
    let child = |scope| with(brief("Read on", scope), json!({"tokenCap": 200_000}));
    project.model.script([reply_spawn([child("a/**"), child("b/**")])]);
    // What a child sends again does not count against its own cap.
    let read = |number: usize| Reply::call("read", json!({"path": format!("{number}.txt")}));
    project.model.respond_with(move |request| match request.opens_with("Read on") {
        true => read(request.number).with_usage(50_000, 0, 0),
        false => read(request.number).with_usage(700_000, 0, 0),
    });
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");

    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), "turn.max_tokens");
    let sent = rpc.state(&session)["turnUsage"]["inputTokens"].as_u64().unwrap();
    assert!((99_000_000..101_000_000).contains(&sent), "{sent}");
    assert!(rpc.nodes(&session).iter().all(|node| node["usage"]["inputTokens"].as_u64() > Some(0)));
}

#[test]
fn a_server_that_counts_nothing_is_held_to_our_estimate() {
    let project = Project::new();
    project.set("turn.max_tokens", 10_000);
    project
        .model
        .respond_with(|request| Reply::call("read", json!({"path": format!("{}.txt", request.number)})));

    assert_contains(&project.run(&["run", "Go."]).exits_with(1).stderr, "turn.max_tokens");
    assert!((3..10).contains(&project.model.request_count()));
}

#[test]
fn a_priced_model_that_counts_nothing_is_held_to_the_cost_of_our_estimate() {
    let project = priced();
    project.set("turn.max_cost", 0.1);
    project
        .model
        .respond_with(|request| Reply::call("read", json!({"path": format!("{}.txt", request.number)})));

    assert_contains(&project.run(&["run", "Go."]).exits_with(1).stderr, "turn.max_cost");
    assert!((3..10).contains(&project.model.request_count()));
    assert!(project.rpc().call("usage", json!({}))["total"]["usage"]["cost"].as_f64().unwrap() >= 0.1);
}

fn keys_and_costs(rows: &Value) -> Vec<(&str, String)> {
    let cost = |row: &Value| format!("{:.2}", row["usage"]["cost"].as_f64().unwrap_or(0.0));
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| (row["label"].as_str().or(row["key"].as_str()).unwrap(), cost(row)))
        .collect()
}

#[test]
fn usage_adds_up_turns_subsessions_summaries_and_assist_and_counts_a_copy_once() {
    let project = priced();
    project.assist_after("1h");
    let costing = |reply: Reply, cents: u64| reply.with_usage(cents * 1000, 0, 0);
    project.write("big.txt", "many words\n".repeat(2000));
    project
        .model
        .script([costing(reply_spawn([brief("Tidy up", "src/**")]), 1), costing(Reply::text("Waiting."), 1)]);
    let gate = crate::harness::Gate::new();
    project.model.script_for(
        "Tidy up",
        [
            costing(Reply::gate(&gate).and_call("glob", json!({"pattern": "*"})), 1),
            costing(reply_done("Tidy."), 3),
        ],
    );
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    rpc.event("awaiting");
    project.model.script([costing(Reply::text("Good."), 1)]);
    gate.open();
    rpc.wait(&session);
    project.model.script([
        costing(Reply::call("read", json!({"path": "big.txt"})), 10),
        costing(Reply::text("Read."), 10),
    ]);
    rpc.turn(&session, "Second");
    let window = rpc.call("usage", json!({"sessionId": session}))["window"].take();
    assert_eq!(window[0]["label"], "Results of read");
    project.model.script([costing(Reply::text(r#"{"recap": "Read it.", "suggestion": ""}"#), 2)]);
    rpc.call("generateAssist", json!({"sessionId": session, "model": "test/scripted"}));
    project.model.respond_with(move |_| costing(Reply::text("A summary."), 3));
    rpc.compact(&session);
    rpc.call("fork", json!({"sessionId": session}));

    let report = rpc.call("usage", json!({"sessionId": session}));
    let costs = |pairs: &[(&'static str, &str)]| {
        pairs.iter().map(|(key, cost)| (*key, (*cost).to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(keys_and_costs(&report["turns"])[..2], costs(&[("First", "0.07"), ("Second", "0.20")]));
    assert_eq!(
        keys_and_costs(&report["purposes"]),
        costs(&[("replies", "0.23"), ("subsessions", "0.04"), ("assist", "0.02"), ("summaries", "0.03")])
    );
    assert_eq!(report["total"]["unpricedRequests"], 0);
    assert_eq!(report["total"]["usage"]["inputTokens"], rpc.state(&session)["usage"]["inputTokens"]);

    let all = project.run(&["usage", "--json"]).success().json();
    assert_eq!(keys_and_costs(&all["sessions"]), costs(&[("First", "0.32")]));
    assert_eq!(keys_and_costs(&all["models"]), costs(&[("test/scripted", "0.32")]));
    assert_eq!(rpc.call("usage", json!({"since": i64::MAX}))["total"]["requests"], 0);
    rpc.refused("usage", json!({"timeZone": "Mars/Olympus"}), "INVALID_PARAMS");
}

#[test]
fn each_cache_miss_has_its_cause_and_its_price() {
    let project = priced();
    let reply = |cached| Reply::text("Yes.").with_usage(100_000, 0, cached);
    project.model.script([reply(0), reply(99_000), reply(0), reply(0), reply(20_000)]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "The first request cannot be cached.");
    rpc.turn(&session, "This one is.");
    rpc.call("pin", json!({"sessionId": session, "text": "Use tabs"}));
    rpc.turn(&session, "A pin changed the system prompt.");
    rpc.call("setModel", json!({"sessionId": session, "effort": "high"}));
    rpc.turn(&session, "The effort changed.");
    rpc.turn(&session, "Nothing changed.");

    let misses = rpc.call("usage", json!({"sessionId": session}))["cacheMisses"].take();
    let said =
        |miss: &Value| format!("{} {} {:.2}", miss["cause"], miss["tokens"], miss["cost"].as_f64().unwrap());
    assert_eq!(
        misses.as_array().unwrap().iter().map(said).collect::<Vec<_>>(),
        [r#""instructions" 100000 0.90"#, r#""parameters" 100000 0.90"#, r#""provider" 80000 0.72"#]
    );
    let shown = project.run(&["usage", "--last"]).success().stdout;
    for part in ["5 requests", "By turn", "In the window now", "the effort or a parameter changed", "$0.90"] {
        assert_contains(&shown, part);
    }
}
