//! No refusal wedges a session, and no reply that did nothing is a success.

use serde_json::{Value, json};

use super::picture;
use crate::harness::{Project, Reply, Request, Rpc, assert_contains, kinds, payloads};

/// No list of wordings has this one.
const STRANGE: &str = "Das geht so nicht";

fn has_a_picture(request: &Request) -> bool {
    request.body_text().contains("data:image/")
}

fn read(path: &str) -> Reply {
    Reply::call("read", json!({ "path": path }))
}

fn refuse_if(
    project: &Project,
    refusal: Reply,
    is_disliked: impl Fn(&Request) -> bool + Send + Sync + 'static,
) {
    project.model.intercept(move |request| is_disliked(request).then(|| refusal.clone()));
}

/// The kinds of the repairs that were kept.
fn repairs(rpc: &mut Rpc, session: &str) -> Vec<String> {
    let events = rpc.journal(session);
    let kept = events.iter().filter_map(|event| event["payload"]["repairs"].as_array()).flatten();
    kept.map(|repair| repair["quirk"].as_str().or(repair["kind"].as_str()).unwrap().to_owned()).collect()
}

fn last_request(project: &Project) -> std::sync::Arc<Request> {
    project.model.request(project.model.request_count())
}

#[test]
fn what_must_not_be_retried_is_not_and_the_providers_words_are_shown() {
    let policy = json!({"error": {"code": "cyber_policy", "message": "We will not help with that"}});
    let cases = [
        (Reply::error(503, "Not today").with_header("x-should-retry", "false"), "Not today"),
        (Reply::empty().and_event(policy), "We will not help with that"),
        (Reply::error(400, "Your credit balance is too low"), "credit balance is too low"),
        (Reply::error(401, "Who are you"), "Who are you"),
    ];
    for (refusal, words) in cases {
        let project = Project::new();
        project.write("a.png", picture(2, 2));
        project.model.script([refusal, Reply::text("I see it.")]);
        assert_contains(&project.run(&["run", "--image", "a.png", "Look."]).exits_with(1).stderr, words);
        assert_eq!(project.model.request_count(), 1);

        // Once a person has mended it, the picture is still there.
        project.run(&["run", "--continue", "Again."]).success();
        assert!(has_a_picture(&project.model.request(2)));
    }
}

#[test]
fn a_picture_that_is_refused_in_any_words_is_left_out_until_the_model_changes() {
    let no_vision =
        "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj";
    for (status, words, refusals) in
        [(500, no_vision, 1), (400, "image exceeds 5 MB maximum", 1), (500, STRANGE, 2), (400, STRANGE, 2)]
    {
        let project = Project::new();
        project.set("providers.test.models.sighted.context_window", 1_000_000);
        project.write("a.png", picture(2, 2));
        refuse_if(&project, Reply::error(status, words), |request| {
            has_a_picture(request) && request.json()["model"] == "scripted"
        });
        project.model.script([read("a.png")]);
        project.model.respond_with(|_| Reply::text("Done."));
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Look.");

        assert_eq!(rpc.answer(&session), "Done.");
        assert_contains(last_request(&project).last_text(), "refused the image");
        assert_eq!(rpc.call("context", json!({"sessionId": session}))["exact"], true);
        let shown = rpc.call("transcript", json!({"sessionId": session})).to_string();
        assert_contains(&shown, "left out 1 image");
        assert_contains(&shown, words);

        project.stop_service();
        let mut rpc = project.rpc();
        assert_eq!(rpc.turn(&session, "Again.")["text"], "Done.");
        assert_eq!(
            project.model.requests().iter().filter(|request| has_a_picture(request)).count(),
            refusals
        );

        rpc.call("setModel", json!({"sessionId": session, "model": "test/sighted"}));
        rpc.turn(&session, "And now?");
        assert!(has_a_picture(&last_request(&project)));
    }
}

#[test]
fn one_refused_picture_leaves_the_earlier_and_the_later_ones_in() {
    let project = Project::new();
    (1..=3).for_each(|side| project.write(format!("{side}.png"), picture(side, side)));
    let bad = sidekeep_domain::Image::new(&picture(2, 2)).unwrap().base64();
    refuse_if(&project, Reply::error(400, STRANGE), move |request| request.body_text().contains(&bad));
    project.model.script([read("1.png"), read("2.png"), read("3.png"), Reply::text("Done.")]);

    project.run(&["run", "Look."]).success();

    assert_eq!(last_request(&project).body_text().matches("data:image/").count(), 2);
}

#[test]
fn a_prompt_after_an_interrupted_command_goes_on_where_roles_must_take_turns() {
    let project = Project::new();
    let latch = project.latch();
    let is_odd = |pair: &[Value]| pair[0]["role"] == "tool" && pair[1]["role"] == "user";
    refuse_if(&project, Reply::error(400, STRANGE), move |request| request.messages().windows(2).any(is_odd));
    project.model.script([Reply::shell(latch.command()), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    latch.wait_until_reached();
    rpc.call("interrupt", json!({"sessionId": session}));
    rpc.wait(&session);

    assert_eq!(rpc.turn(&session, "Something else.")["text"], "Done.");
    assert_eq!(repairs(&mut rpc, &session), ["role_order"]);
}

#[test]
fn a_request_that_is_too_long_is_compacted_in_whatever_way_the_provider_says_so() {
    let for_the_rate =
        "Request too large for m on tokens per min (TPM). The input or output tokens must be reduced";
    for refusal in [
        Reply::error(400, "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"),
        Reply::error(429, for_the_rate),
        Reply::empty().with_finish("length"),
        Reply::text("Half").with_finish("model_context_window_exceeded"),
        Reply::error(400, STRANGE),
        Reply::error(500, STRANGE),
    ] {
        let project = Project::new();
        (1..=4).for_each(|number| project.write(format!("{number}.txt"), "some words\n".repeat(600)));
        project.model.intercept(move |request| {
            let sizes: Vec<_> = request.texts("tool").iter().map(|text| text.len()).collect();
            let is_abridged = sizes.contains(&200);
            (sizes.iter().sum::<usize>() > 25_000)
                .then(|| refusal.clone())
                .or(is_abridged.then(|| Reply::text("Not for people.")))
        });
        project.model.script((1..=4).map(|number| read(&format!("{number}.txt"))));
        project.model.respond_with(|_| Reply::text("Done."));
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Read.");

        assert_eq!(rpc.answer(&session), "Done.");
        assert!(kinds(&rpc.journal(&session)).contains(&"Compacted"));
        assert!(!json!(rpc.received()).to_string().contains("Not for people."));
        assert_eq!(rpc.turn(&session, "Again.")["text"], "Done.");
    }
}

#[test]
fn if_no_repair_works_the_conversation_is_as_it_was() {
    let project = Project::new();
    project.write("a.png", picture(2, 2));
    project.write("a.txt", "some words\n".repeat(600));
    project.model.script([read("a.txt"), read("a.png")]);
    project.model.respond_with(|_| Reply::error(400, STRANGE));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Look.");

    assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), STRANGE);
    let (refused, requests) = (project.model.request(3), project.model.requests());
    assert_eq!(requests[2..].iter().filter(|request| request.body != refused.body).count(), 3);
    assert_eq!(repairs(&mut rpc, &session), [""; 0]);

    project.model.script([Reply::text("Done.")]);
    assert_eq!(rpc.turn(&session, "Again.")["text"], "Done.");
    assert!(last_request(&project).messages().starts_with(refused.messages()));
}

#[test]
fn a_refusal_that_does_not_come_twice_repairs_nothing() {
    let project = Project::new();
    project.write("a.png", picture(2, 2));
    project.model.script([read("a.png"), Reply::error(400, STRANGE), Reply::text("Done.")]);
    project.run(&["run", "Look."]).success();
    assert_eq!(project.model.request(3).body, project.model.request(2).body);
}

#[test]
fn two_faults_at_once_are_repaired_together() {
    let project = Project::new();
    project.write("a.png", picture(2, 2));
    refuse_if(&project, Reply::error(422, STRANGE), |request| {
        has_a_picture(request) || request.json()["stream_options"].is_object()
    });
    project.model.script([Reply::text("Done.")]);
    let output = project.run(&["run", "--image", "a.png", "Look."]).success();
    assert_contains(&output.stderr, "stream_options");
}

#[test]
fn a_field_that_nobody_asked_for_is_dropped_if_it_is_refused() {
    let project = super::on_openai();
    refuse_if(&project, Reply::error(400, STRANGE), |request| request.json()["prompt_cache_key"].is_string());
    project.model.script([Reply::text("Done.").for_responses()]);
    assert_contains(&project.run(&["run", "Go."]).success().stderr, "left out optional fields");
}

#[test]
fn what_a_new_model_wants_of_anothers_calls_is_found_by_trial_over_more_than_one_turn() {
    let project = Project::new();
    project.set("providers.test.models.strict.context_window", 1_000_000);
    project.write("a.txt", "a");
    refuse_if(&project, Reply::error(400, STRANGE), |request| {
        request.json()["model"] == "strict" && !request.body_text().contains("thought_signature")
    });
    project.model.script([read("a.txt")]);
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Read.");
    rpc.wait(&session);
    rpc.call("setModel", json!({"sessionId": session, "model": "test/strict"}));
    // With the picture there are more suspects than one turn tries.
    project.write("a.png", picture(2, 2));
    let attachments = json!([{"kind": "image", "path": "a.png"}]);
    rpc.call("prompt", json!({"sessionId": session, "text": "Look.", "attachments": attachments}));
    assert_eq!(rpc.wait(&session)["outcome"], "failed");

    assert_eq!(rpc.turn(&session, "Again.")["text"], "Done.");
    assert_eq!(repairs(&mut rpc, &session), ["signed_calls"]);
}

#[test]
fn an_empty_reply_or_a_call_as_text_is_asked_for_again_and_is_never_a_success() {
    let as_text =
        Reply::text(r#"<tool_call>{"name": "write", "arguments": {"path": "b", "content": ""}}</tool_call>"#);
    for (flawed, told) in [(Reply::empty().and_reasoning("Hmm."), "empty"), (as_text, "as text")] {
        let project = Project::new();
        project.write("a.txt", "a");
        project.model.script([read("a.txt"), flawed.clone(), Reply::text("Done.")]);
        let output = project.run(&["run", "Go."]).success();
        assert_eq!(output.stdout.trim(), "Done.");
        assert_contains(&output.stderr, "Asked again");
        assert_contains(project.model.request(3).last_text(), told);

        project.model.respond_with(move |_| flawed.clone());
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Go.");
        assert_contains(rpc.wait(&session)["message"].as_str().unwrap(), told);
        assert_eq!(payloads(&rpc.journal(&session), "ModelReply").len(), 3);
    }
}

#[test]
fn a_first_prompt_that_is_too_long_fails_only_its_own_turn() {
    let project = Project::new();
    let refusal = Reply::error(400, "This model's maximum context length is 8192 tokens");
    refuse_if(&project, refusal, |request| request.body_text().len() > 40_000);
    project.model.respond_with(|_| Reply::text("Hi."));

    project.run(&["run", &"many words ".repeat(5000)]).exits_with(1);

    assert_eq!(project.run(&["run", "--continue", "Just say hi."]).success().stdout, "Hi.\n");
}

#[test]
fn a_call_that_the_provider_lost_is_asked_for_again_and_a_blocked_reply_is_no_success() {
    for reason in ["tool_calls", "MALFORMED_FUNCTION_CALL"] {
        let project = Project::new();
        project.model.script([Reply::text("I will look.").with_finish(reason), Reply::text("Done.")]);
        assert_eq!(project.run(&["run", "Go."]).success().stdout, "Done.\n");
        assert_contains(last_request(&project).last_text(), "did not arrive");
    }
    let project = Project::new();
    project.model.script([Reply::text("Half a").with_finish("PROHIBITED_CONTENT")]);
    assert_contains(&project.run(&["run", "Go."]).exits_with(1).stderr, "content filter");
}
