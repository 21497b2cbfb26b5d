//! The `recall` tool finds again what a compaction took away.

use serde_json::{Value, json};

use super::{WINDOW, last_request, project_with_window, read, reads};
use crate::harness::{Gate, Project, Reply, Rpc, ToolResult, assert_contains, wait_until};

#[track_caller]
fn recall(project: &Project, rpc: &mut Rpc, session: &str, arguments: Value) -> ToolResult {
    let [result] = project.run_tools_in(rpc, session, [("recall", arguments)]);
    result
}

/// The number after the first `label`, as a model would read it.
#[track_caller]
fn number_after(label: &str, text: &str) -> u64 {
    let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("{label:?} is not in {text:?}"));
    rest.split(|character: char| !character.is_ascii_digit()).next().unwrap().parse().unwrap()
}

#[test]
fn trimmed_output_names_the_event_that_brings_it_back_as_it_was() {
    let project = project_with_window(Some(WINDOW));
    project.model.script(reads(&project, 8));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read them all.");
    rpc.answer(&session);
    project.write("file1", "changed since");

    let event = number_after("It is event ", last_request(&project).texts("tool")[0]);
    let result = recall(&project, &mut rpc, &session, json!({ "event": event }));
    assert!(result.ok().ends_with(project.model.request(2).last_text()), "{result:?}");
}

#[test]
fn a_recalled_result_that_is_trimmed_in_its_turn_can_be_recalled_too() {
    let project = project_with_window(Some(WINDOW));
    project.model.script([read(&project, "first")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read it.");
    rpc.answer(&session);
    let found = recall(&project, &mut rpc, &session, json!({"query": "inside first"}));
    recall(&project, &mut rpc, &session, json!({ "event": number_after("Event ", found.ok()) }));
    project.model.script(reads(&project, 6));
    rpc.turn(&session, "Read more.");

    let event = number_after("It is event ", last_request(&project).texts("tool")[2]);
    assert_contains(recall(&project, &mut rpc, &session, json!({ "event": event })).ok(), "inside first.");
}

#[test]
fn a_search_finds_prompts_replies_calls_and_results_that_were_summarised_and_compressed() {
    let project = project_with_window(None);
    project.set("journal.event_retention", 1);
    project.model.script([Reply::text("The Größe is the cause.")
        .and_call("shell", json!({"command": "echo \"größe\": $((6*7))"}))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("What of the größe?");
    rpc.compact(&session);
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    wait_until("old events to be compressed", || project.count("SELECT count(*) FROM packs") > 0);

    for _ in 0..2 {
        let found = recall(&project, &mut rpc, &session, json!({"query": "GRÖßE"}));
        let hits: Vec<_> = found.ok().lines().collect();
        assert_eq!(hits.len(), 4, "a search must not find earlier searches: {hits:?}");
        for (hit, text) in hits.iter().zip(["größe: 42", "echo \"größe\"", "is the cause", "What of the"])
        {
            assert_contains(hit, text);
        }
    }
}

#[test]
fn many_hits_and_a_long_event_come_in_pieces_with_nothing_lost() {
    let project = project_with_window(None);
    let long: String = (0..5000).map(|number| format!("é{number}😀")).collect();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let event = rpc.prompt(&session, &long)["sequence"].take();
    for number in 0..25 {
        rpc.wait(&session);
        rpc.prompt(&session, &format!("needle {number}."));
    }
    rpc.wait(&session);

    let first = recall(&project, &mut rpc, &session, json!({"query": "needle"}));
    let before = number_after("event=", first.ok());
    let rest = recall(&project, &mut rpc, &session, json!({"query": "needle", "event": before}));
    let hits = format!("{}{}", first.ok(), rest.ok());
    assert!((0..25).all(|number| hits.matches(&format!("needle {number}.")).count() == 1), "{hits}");

    let (mut whole, mut offset) = (String::new(), Some(0));
    while offset.is_some() {
        let piece = recall(&project, &mut rpc, &session, json!({"event": event, "offset": offset}));
        whole += piece.ok().lines().nth(1).unwrap();
        offset = piece.output.contains("offset=").then(|| number_after("offset=", &piece.output));
    }
    assert!(whole == long);
}

#[test]
fn it_reaches_neither_other_sessions_nor_what_was_reverted() {
    let project = project_with_window(None);
    let mut rpc = project.rpc();
    let other = rpc.start_turn("secret of another session");
    rpc.answer(&other);
    let session = rpc.start_turn("secret that stays");
    rpc.answer(&session);
    let point = rpc.sequence(&session);
    let taken_back = rpc.prompt(&session, "secret taken back")["sequence"].take();
    rpc.answer(&session);
    rpc.call("revert", json!({"sessionId": session, "toSequence": point}));

    let found = recall(&project, &mut rpc, &session, json!({"query": "secret"}));
    assert!(found.ok().lines().count() == 1 && found.ok().ends_with("secret that stays"), "{found:?}");
    recall(&project, &mut rpc, &session, json!({ "event": taken_back })).failure();
    // A session's events are stored 2^40 places from the next one's.
    recall(&project, &mut rpc, &other, json!({ "event": (1u64 << 40) + point })).failure();
}

#[test]
fn it_does_not_give_away_a_prompt_that_still_waits_in_the_queue() {
    let (project, gate) = (project_with_window(None), Gate::new());
    project.model.script([Reply::gate(&gate).and_call("recall", json!({"query": "deploy"}))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Test it.");
    rpc.call("prompt", json!({"sessionId": session, "text": "Now deploy it.", "delivery": "queue"}));
    gate.open();
    rpc.answer(&session);
    assert_contains(project.model.request(2).last_text(), "Nothing earlier");
}

#[test]
fn bad_arguments_are_errors_for_the_model_and_the_turn_goes_on() {
    let project = project_with_window(None);
    let calls = [
        json!({}),
        json!({"query": " "}),
        json!({"event": 0}),
        json!({"event": 1}),
        json!({"event": -1}),
        json!({"event": u64::MAX}),
    ];
    for result in project.run_tools(calls.map(|arguments| ("recall", arguments))) {
        assert_contains(result.failure(), "event");
    }
    let [past_the_end] = project.run_tools([("recall", json!({"event": 2, "offset": u64::MAX}))]);
    assert!(!past_the_end.output.contains("Use the tools."));
}
