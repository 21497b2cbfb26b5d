//! What the model is told after a revert.

use super::*;
use crate::harness::{Reply, assert_contains, kind};

/// The messages of the request that a new prompt brings.
pub fn next_request(agent: &mut Agent) -> Vec<Value> {
    let model = &agent.project.model;
    model.script([Reply::text("Fine.")]);
    agent.rpc.turn(&agent.session, "Go on.");
    model.request(model.request_count()).messages().to_vec()
}

#[test]
fn the_model_forgets_what_was_reverted_and_remembers_it_when_that_is_undone() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    agent.turn([write("kept.txt", "")]);
    let middle = agent.turn([write("regretted.txt", "")]);

    let undo = agent.revert(middle).undo.unwrap();
    let request = json!(next_request(&mut agent)).to_string();
    assert!(request.contains("kept.txt") && !request.contains("regretted.txt"), "{request}");

    agent.revert(undo).cleanly(["regretted.txt"]);
    assert_contains(&json!(next_request(&mut agent)).to_string(), "regretted.txt");
}

#[test]
fn where_the_conversation_stays_the_model_is_told_which_files_went_back() {
    for options in [json!({"filesOnly": true}), json!({"paths": ["a.txt"]})] {
        let project = project_with([("a.txt", "1")]);
        let mut agent = Agent::new(&project);
        let start = agent.turn([edit("a.txt", "1", "2")]);
        agent.revert_with(start, options).cleanly(["a.txt"]);

        let request = json!(next_request(&mut agent)).to_string();
        assert_contains(&request, "Edited a.txt");
        assert_contains(&request, "put these files back to earlier versions: a.txt");
    }
}

#[test]
fn after_a_revert_to_any_event_each_call_has_one_result_and_the_files_agree_with_it() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    let calls = Reply::call("write", write("a", "").1).and_call("write", write("b", "").1);
    project.model.script([calls.and_call("shell", shell("true").1), Reply::text("Done.")]);
    agent.rpc.turn(&agent.session, "Write.");

    for event in agent.journal() {
        agent.revert(event["sequence"].as_u64().unwrap());
        let messages = next_request(&mut agent);
        let calls = messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let results: Vec<_> = messages.iter().filter(|message| message["role"] == "tool").collect();
        let called: Vec<_> = calls.map(|call| &call["id"]).collect();
        let answered: Vec<_> = results.iter().map(|result| &result["tool_call_id"]).collect();
        assert_eq!(called, answered, "after a revert to {}", kind(&event));
        for path in ["a", "b"] {
            let was_told = results.iter().any(|result| result["content"] == format!("Created {path}."));
            assert_eq!(project.exists(path), was_told, "{path} after a revert to {}", kind(&event));
        }
    }
    assert!(project.exists("a") && project.exists("b"));
}

#[test]
fn a_running_turn_or_an_event_that_has_not_happened_is_refused() {
    let project = Project::new();
    let mut agent = Agent::new(&project);
    let start = agent.turn([write("a", "")]);
    let session = agent.session.clone();
    agent.rpc.refused("revert", json!({"sessionId": session, "toSequence": 9999}), "INVALID_PARAMS");

    project.model.script([Reply::empty().and_stall()]);
    agent.rpc.prompt(&session, "Think.");
    agent.rpc.refused("revert", json!({"sessionId": session, "toSequence": start}), "SESSION_BUSY");
    assert!(project.exists("a"));
}
