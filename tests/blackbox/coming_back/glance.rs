//! The small things that tell a person where a session stands.

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, assert_contains, brief, reply_done, reply_spawn, wait_until};

fn write(path: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": "new\n"}))
}

#[test]
fn one_answer_allows_the_edits_of_a_session_and_its_children_and_nothing_else() {
    let project = Project::new();
    project.set("permissions.edit", "ask");
    project.set("permissions.shell", "ask");
    let delegation = [reply_spawn([brief("Write", "**")]), Reply::text("Waiting.")];
    project.model.script([write("a"), write("b"), Reply::text("Ok.")].into_iter().chain(delegation));
    project.model.script_for("Write", [write("c"), reply_done("Written.")]);
    project.model.respond_with(|_| Reply::text("Ok."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    let asked = rpc.wait(&session)["questions"][0].take();
    assert_eq!(asked["options"][2]["label"], "Allow all edits in this session");
    rpc.call("answer", json!({"sessionId": session, "questionId": asked["questionId"], "option": "edits"}));
    rpc.answer(&session);
    project.stop_service();
    rpc = project.rpc();
    rpc.turn(&session, "Delegate");
    assert!(["a", "b", "c"].iter().all(|path| project.exists(path)));

    for call in [write(".sidekeep/config.toml"), Reply::shell("touch d")] {
        project.model.script_for("Go", [call]);
        let asked = rpc.turn(&session, "More")["questions"][0].take();
        assert_eq!(asked["options"].as_array().unwrap().len(), 3, "{asked}");
        let answer = json!({"sessionId": session, "questionId": asked["questionId"], "option": "edits"});
        rpc.refused("answer", answer, "INVALID_PARAMS");
        rpc.call("interrupt", json!({"sessionId": session}));
    }
    project.model.script_for("Other", [write("e")]);
    let other = rpc.start_turn("Other");
    rpc.question(&other);
}

#[test]
fn an_interrupt_returns_the_prompts_that_it_drops_from_the_queue() {
    let project = Project::new();
    project.model.script([Reply::gate(&Gate::new())]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    wait_until("the request", || project.model.request_count() == 1);
    for (text, delivery) in [("Then this\nand that", "queue"), ("Mind the tabs", "steer"), ("Last", "queue")]
    {
        rpc.call("prompt", json!({"sessionId": session, "text": text, "delivery": delivery}));
    }
    let result = rpc.call("runCommand", json!({"sessionId": session, "text": "/interrupt"}));
    let prompts = rpc.call("transcript", json!({"sessionId": session}))["items"].take();
    let is_dropped = |item: &&Value| item["status"] == "skipped";
    let dropped = prompts.as_array().unwrap().iter().filter(is_dropped).count();
    assert_eq!((&result["returned"], dropped), (&json!("Then this\nand that\n\nLast"), 2));
}

#[test]
fn reverts_name_prompts_and_labels_forks_have_titles_of_their_own_and_the_window_has_a_percentage() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok.").with_usage(339_000, 500, 0));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Add a parser");
    rpc.answer(&session);
    assert_eq!(rpc.state(&session)["window"]["percent"], 34);
    let mut run = |text: &str| {
        let result = rpc.call("runCommand", json!({"sessionId": session, "text": text}));
        let page = rpc.call("transcript", json!({"sessionId": session}));
        (result, page["items"].as_array().unwrap().last().unwrap().clone())
    };
    run("/checkpoint parsed");
    let (result, undone) = run("/undo");
    assert_eq!(undone["subject"], "the conversation to before \"Add a parser\"");
    assert_contains(result["items"][0]["verb"].as_str().unwrap(), "to before \"Add a parser\"");
    let (_, redone) = run(undone["actions"][0]["command"].as_str().unwrap());
    assert_eq!(redone["subject"], "the conversation to before an earlier revert");
    assert_eq!(run("/revert parsed").1["subject"], "the conversation to the checkpoint \"parsed\"");

    let mut fork = |of: &str| {
        let id = rpc.call("fork", json!({"sessionId": of}))["sessionId"].as_str().unwrap().to_owned();
        (rpc.state(&id)["title"].take(), id)
    };
    let (title, first) = fork(&session);
    assert_eq!([title, fork(&first).0], ["Add a parser (fork)", "Add a parser (fork 2)"]);
}

#[test]
fn a_recap_by_hand_works_with_both_switches_off() {
    let project = Project::new();
    project.set("small_model", "test/small");
    project.model.script([Reply::text("Renamed."), Reply::text(r#"{"recap": "The function is renamed."}"#)]);
    project.run(&["run", "Rename it"]).success();
    assert_contains(&project.run(&["recap"]).success().stdout, "The function is renamed.");
}
