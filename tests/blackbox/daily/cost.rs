//! Tokens, their cost, and the limit on it.

use serde_json::json;

use crate::harness::{Project, Reply, assert_contains, brief, reply_done, reply_spawn};

/// A dollar for each thousand tokens of input, and a quarter of that from the cache.
fn priced() -> Project {
    let project = Project::new();
    for (key, dollars) in [("input", 1000), ("output", 2000), ("cache_read", 250)] {
        project.set(&format!("providers.test.models.scripted.price.{key}"), dollars);
    }
    project
}

fn step(number: usize) -> Reply {
    Reply::call("glob", json!({"pattern": format!("{number}")})).with_usage(1000, 0, 0)
}

#[test]
fn cost_is_summed_by_turn_and_session_and_only_where_the_price_is_known() {
    let project = priced();
    project.model.respond_with(|_| Reply::text("Yes.").with_usage(2000, 500, 1000));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "One.");
    rpc.turn(&session, "Two.");
    let state = rpc.state(&session);
    assert_eq!(
        state["turnUsage"],
        json!({"inputTokens": 2000, "outputTokens": 500, "cachedTokens": 1000, "cost": 2.25})
    );
    assert_eq!(state["usage"]["cost"], 4.5);

    rpc.call("setModel", json!({"sessionId": session, "model": "test/unpriced"}));
    rpc.turn(&session, "Three.");
    let state = rpc.state(&session);
    assert_eq!(state["turnUsage"], json!({"inputTokens": 2000, "outputTokens": 500, "cachedTokens": 1000}));
    assert_eq!((&state["usage"]["inputTokens"], &state["usage"]["cost"]), (&json!(6000), &json!(4.5)));
}

#[test]
fn a_trees_cost_holds_its_nodes() {
    let project = priced();
    project.model.script_for("Port it", [reply_done("Ported.").with_usage(3000, 0, 0)]);
    project.model.script([reply_spawn([brief("Port it", "src")]).with_usage(1000, 0, 0)]);
    project.model.respond_with(|_| Reply::text("Fine."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Delegate.");
    rpc.wait(&session);
    let tree = rpc.call("tree", json!({"sessionId": session}));
    assert_eq!((&tree["nodes"][0]["usage"]["cost"], &tree["usage"]["cost"]), (&json!(3.0), &json!(4.0)));
    assert_eq!(rpc.state(&session)["turnUsage"]["cost"], 4.0);
}

#[test]
fn the_spending_limit_stops_a_turn_and_resume_allows_as_much_again() {
    let project = priced();
    project.set("turn.max_cost", 2);
    project.model.respond_with(|request| step(request.number));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go on for ever.");
    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), "turn.max_cost");
    assert_eq!(project.model.request_count(), 2);
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "failed");
    assert_eq!(project.model.request_count(), 4);
}

#[test]
fn the_spending_limit_is_for_the_whole_tree() {
    let project = priced();
    project.set("turn.max_cost", 3);
    project.model.respond_with(|request| step(request.number));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.spawn(&session, brief("Spend", "src"));
    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), "turn.max_cost");
    assert_eq!(project.model.request_count(), 3);
}

#[test]
fn a_limit_that_could_not_be_kept_refuses_the_prompt() {
    let project = Project::new();
    project.set("turn.max_cost", 3);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let refusal = rpc.refused("prompt", json!({"sessionId": session, "text": "Go."}), "CONFIG_INVALID");
    assert_contains(refusal["message"].as_str().unwrap(), "test/scripted has no price");
}
