//! When the model's window fills: what sets off a compaction, and what it does.

mod recall;
mod survivors;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Request, assert_contains, kinds, only, payloads};

const WINDOW: usize = 10_000;
const TOO_LONG: &str = "This model's maximum context length is 8192 tokens.";

/// Its model answers "Done." when the script is empty, and summarises with "The notes.".
fn project_with_window(window: Option<usize>) -> Project {
    let project = Project::new();
    if let Some(window) = window {
        project.set("providers.test.models.scripted.context_window", window);
    }
    project.model.respond_with(|_| Reply::text("Done."));
    summarise_with(&project, Reply::text("The notes."));
    project
}

fn summarise_with(project: &Project, reply: Reply) {
    project.model.intercept(move |request| request.wants_summary().then(|| reply.clone()));
}

/// About a tenth of the window, which begins with "inside NAME.".
fn filler(name: &str) -> String {
    format!("inside {name}.\n{}", "some words that take up room in the model's window\n".repeat(75))
}

/// Makes a file of [`filler`], and gives the reply that reads it. Trimming can free that room.
fn read(project: &Project, name: &str) -> Reply {
    project.write(name, filler(name));
    Reply::call("read", json!({ "path": name }))
}

fn reads(project: &Project, count: usize) -> Vec<Reply> {
    (1..=count).map(|number| read(project, &format!("file{number}"))).collect()
}

/// Steps of [`filler`] in the model's own words. Only a summary can free that room.
fn musings(count: usize) -> Vec<Reply> {
    let muse = |n| {
        Reply::text(filler(&format!("thought{n}"))).and_call("glob", json!({ "pattern": format!("{n}") }))
    };
    (1..=count).map(muse).collect()
}

fn last_request(project: &Project) -> Arc<Request> {
    project.model.requests().pop().unwrap()
}

fn summary_requests(project: &Project) -> Vec<Arc<Request>> {
    project.model.requests().into_iter().filter(|request| request.wants_summary()).collect()
}

fn causes(events: &[Value]) -> Vec<&str> {
    payloads(events, "Compacted").iter().map(|compacted| compacted["cause"].as_str().unwrap()).collect()
}

#[test]
fn by_estimate_old_output_is_trimmed_first_and_no_summary_is_asked_for() {
    let project = project_with_window(Some(WINDOW));
    project.model.script(reads(&project, 8));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read them all.");
    rpc.answer(&session);

    let (events, request) = (rpc.journal(&session), last_request(&project));
    assert_eq!(causes(&events), ["estimate"]);
    assert_eq!(only(&events, "Compacted")["payload"].get("summary"), None);
    assert_eq!(project.model.request_count(), 9);
    let results = request.texts("tool");
    assert_eq!(results.len(), 8);
    assert_contains(results[0], "Output removed");
    assert_contains(results[7], "inside file8.");
    assert!(results.is_sorted_by_key(|result| !result.contains("Output removed")), "the oldest go first");
    assert_eq!(payloads(&events, "ContextEpoch").len(), 2);
}

#[test]
fn what_trimming_cannot_free_is_summarised_and_no_request_outgrows_the_window() {
    let project = project_with_window(Some(WINDOW));
    summarise_with(&project, Reply::text("The notes.").with_usage(700, 30, 0));
    project.model.script(musings(9));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think it over.");
    rpc.answer(&session);

    let [asked] = &summary_requests(&project)[..] else { panic!("expected one summary") };
    assert_contains(asked.last_text(), "inside thought1.");
    let request = last_request(&project);
    assert_eq!(request.texts("user")[0], "Think it over.");
    assert_contains(request.texts("user")[1], "The notes.");
    assert!(!request.body_text().contains("inside thought1."));
    assert_contains(request.body_text(), "inside thought9.");
    assert!(project.model.requests().iter().all(|request| request.body.len() / 4 < WINDOW));
    assert_eq!(rpc.state(&session)["usage"]["inputTokens"], 700, "a summary costs tokens too");
}

#[test]
fn by_usage_the_providers_count_overrules_a_low_estimate() {
    for (counted, expected) in [(5000, &[][..]), (8500, &["usage"])] {
        let project = project_with_window(Some(WINDOW));
        project.model.script(reads(&project, 3));
        project.model.script([Reply::call("glob", json!({"pattern": "*"})).with_usage(counted, 10, 0)]);
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Read them all.");
        rpc.answer(&session);
        assert_eq!(causes(&rpc.journal(&session)), expected);
        assert_eq!(last_request(&project).body_text().contains("inside file1."), expected.is_empty());
    }
}

/// A provider whose window the settings do not give.
fn refuse_above(project: &Project, bytes: usize) {
    project.model.intercept(move |request| match request.body.len() > bytes {
        true => Some(Reply::error(400, TOO_LONG)),
        false => request.wants_summary().then(|| Reply::text("The notes.")),
    });
}

#[test]
fn an_overflow_error_is_cured_and_the_turn_goes_on() {
    let project = project_with_window(None);
    refuse_above(&project, 25_000);
    project.model.script(reads(&project, 8).into_iter().chain(musings(8)));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read, then think.");
    assert_eq!(rpc.answer(&session), "Done.");

    let events = rpc.journal(&session);
    assert!(causes(&events).len() > 1 && causes(&events).iter().all(|cause| *cause == "overflow"));
    assert_eq!(payloads(&events, "ToolResult").len(), 16, "no call is lost or made again");
    assert_contains(&last_request(&project).texts("user").concat(), "The notes.");
}

#[test]
fn one_result_that_overflows_alone_is_trimmed_without_sending_it_twice() {
    let project = project_with_window(None);
    refuse_above(&project, 15_000);
    project.write("large", filler("large").repeat(5));
    project.model.script([Reply::call("read", json!({"path": "large"}))]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read it.");
    assert_eq!(rpc.answer(&session), "Done.");
    assert_contains(last_request(&project).last_text(), "for the recall tool");
    assert_eq!(project.model.request_count(), 3);
}

#[test]
fn an_overflow_that_nothing_cures_fails_the_turn_soon_and_says_why() {
    let project = project_with_window(None);
    project.model.script(reads(&project, 6));
    project.model.respond_with(|_| Reply::error(400, TOO_LONG));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read them all.");
    let waited = rpc.wait(&session);
    assert_eq!(waited["outcome"], "failed");
    assert_contains(waited["message"].as_str().unwrap(), TOO_LONG);
    assert!((1..=3).contains(&causes(&rpc.journal(&session)).len()));
}

#[test]
fn a_prompt_too_long_for_the_model_fails_its_own_turn_and_not_the_next() {
    let project = project_with_window(None);
    refuse_above(&project, 15_000);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Hello.");
    rpc.answer(&session);
    assert_eq!(rpc.turn(&session, &filler("the paste").repeat(6))["outcome"], "failed");
    assert_eq!(rpc.turn(&session, "Never mind.")["outcome"], "succeeded");
}

#[test]
fn on_request_it_is_a_turn_of_its_own_which_waits_for_the_running_one() {
    let (project, gate) = (project_with_window(None), Gate::new());
    project.model.script(reads(&project, 2));
    project.model.script([Reply::gate(&gate).and_text("Read.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read them all.");
    gate.wait_until_reached();
    let compact = json!({"sessionId": session, "requestId": "once"});
    let accepted = rpc.call("compact", compact.clone());
    assert_eq!(rpc.state(&session)["queued"][0]["turnId"], accepted["turnId"]);
    gate.open();
    rpc.answer(&session);
    assert_eq!(rpc.call("compact", compact), accepted);

    rpc.turn(&session, "Go on.");
    let (events, request) = (rpc.journal(&session), last_request(&project));
    assert_eq!(causes(&events), ["request"]);
    assert_eq!(only(&events, "Compacted")["turn_id"], accepted["turnId"]);
    assert!(request.texts("tool").is_empty());
    assert_eq!(request.texts("assistant"), ["Read."]);
    assert_contains(request.texts("user")[1], "The notes.");
}

#[test]
fn compacting_an_empty_session_calls_no_model_and_does_no_harm() {
    let project = project_with_window(None);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.compact(&session);
    assert_eq!(project.model.request_count(), 0);
    rpc.turn(&session, "Hello.");
    assert_eq!(last_request(&project).texts("user"), ["Hello."]);
}

#[test]
fn a_summary_is_never_shown_as_the_agents_reply_and_a_crash_in_it_compacts_once() {
    let (project, gate) = (project_with_window(Some(WINDOW)), Gate::new());
    summarise_with(&project, Reply::text("Half of the notes").and_gate(&gate));
    project.model.script(musings(9));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think it over.");
    gate.wait_until_reached();
    summarise_with(&project, Reply::text("The notes."));
    project.kill_service();
    assert_eq!(rpc.answer(&session), "Done.");

    let (events, asked) = (rpc.journal(&session), summary_requests(&project));
    assert_eq!(asked.len(), 2);
    assert_eq!(asked[0].body_text(), asked[1].body_text());
    assert_eq!(only(&events, "Compacted")["payload"]["summary"]["text"], "The notes.");
    assert!(!kinds(&events).contains(&"ReplyCut"));
    assert!(rpc.notifications("delta").iter().all(|delta| !delta["text"].to_string().contains("notes")));
}

#[test]
fn an_interrupt_during_a_summary_leaves_the_conversation_whole() {
    let (project, gate) = (project_with_window(None), Gate::new());
    summarise_with(&project, Reply::gate(&gate));
    project.model.script(reads(&project, 2));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read them all.");
    rpc.answer(&session);
    rpc.call("compact", json!({"sessionId": session}));
    gate.wait_until_reached();
    rpc.call("interrupt", json!({"sessionId": session}));
    project.model.wait_for_hang_up(4);

    rpc.turn(&session, "Go on.");
    assert!(causes(&rpc.journal(&session)).is_empty());
    assert_contains(last_request(&project).body_text(), "inside file1.");
}

#[test]
fn a_steer_during_a_summary_reaches_the_next_request() {
    let (project, gate) = (project_with_window(Some(WINDOW)), Gate::new());
    summarise_with(&project, Reply::gate(&gate).and_text("The notes."));
    project.model.script(musings(9));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think it over.");
    gate.wait_until_reached();
    let asked = project.model.request_count();
    rpc.prompt(&session, "And be quick.");
    gate.open();
    rpc.answer(&session);
    assert_eq!(project.model.request(asked + 1).last_text(), "And be quick.");
}

#[test]
fn a_provider_that_fails_to_summarise_costs_no_history_and_resume_tries_again() {
    let project = project_with_window(Some(WINDOW));
    summarise_with(&project, Reply::error(401, "the key has expired"));
    project.model.script(musings(9));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think it over.");
    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), "the key has expired");
    assert!(causes(&rpc.journal(&session)).is_empty());

    summarise_with(&project, Reply::text("The notes."));
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.answer(&session), "Done.");
    assert_contains(summary_requests(&project)[1].last_text(), "inside thought1.");
}

#[test]
fn a_summary_that_is_refused_for_good_does_not_wedge_the_session() {
    let project = project_with_window(Some(WINDOW));
    summarise_with(&project, Reply::error(400, "the prompt was filtered"));
    project.model.script(musings(9));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think it over.");
    rpc.wait(&session);
    assert_eq!(rpc.turn(&session, "Go on.")["outcome"], "succeeded");
}

#[test]
fn a_turn_that_was_cut_short_can_still_be_resumed_after_a_compaction_on_request() {
    let project = project_with_window(None);
    project.model.script(musings(2).into_iter().chain([Reply::error(404, "not now")]));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Think it over.");
    assert_eq!(rpc.wait(&session)["outcome"], "failed");
    rpc.compact(&session);
    assert_eq!(rpc.wait(&session)["outcome"], "succeeded", "the compaction is still the last turn");
    rpc.call("resume", json!({"sessionId": session}));
    assert_eq!(rpc.answer(&session), "Done.");
}
