//! What the model is told, and how that grows.

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, assert_contains, payloads};

/// A provider's cache works on a prefix, so even the order of keys counts.
#[track_caller]
pub(super) fn assert_each_request_extends_the_last(project: &Project) {
    let frame_and_messages = |body: &Value| {
        let mut frame = body.clone();
        let messages = frame["messages"].take().to_string();
        (frame.to_string(), messages.strip_suffix(']').unwrap().to_owned())
    };
    for pair in project.model.requests().windows(2) {
        let [before, after] = [&pair[0], &pair[1]].map(|request| frame_and_messages(request.json()));
        assert_eq!(before.0, after.0, "request {} has another frame", pair[1].number);
        assert!(after.1.starts_with(&before.1), "{}\ndoes not extend\n{}", after.1, before.1);
    }
}

#[test]
fn the_first_request_is_compact_and_offers_the_built_in_tools() {
    let project = Project::new();
    project.model.script([Reply::text("Hello.")]);
    project.run(&["run", "Hi."]).success();

    let request = project.model.request(1);
    assert_eq!(
        request.tools(),
        [
            "read",
            "write",
            "edit",
            "shell",
            "background",
            "grep",
            "glob",
            "diagnostics",
            "recall",
            "fetch",
            "todo",
            "ask",
            "subsession_spawn",
            "subsession_succeed",
            "subsession_manage"
        ]
    );
    assert_eq!(request.json()["model"], "scripted");
    assert_contains(request.texts("system")[0], "coding agent");
    assert!(request.body.len() < 10_000, "{} bytes", request.body.len());
}

#[test]
fn the_system_prompt_holds_agents_md() {
    let project = Project::new();
    project.write("AGENTS.md", "Always use tabs.\n");
    project.model.script([Reply::text("Hello.")]);
    project.run(&["run", "Hi."]).success();
    assert_contains(project.model.request(1).texts("system")[0], "Always use tabs.");
}

#[test]
fn changed_instructions_are_appended_and_rewrite_nothing() {
    let (project, gate) = (Project::new(), Gate::new());
    project.write("AGENTS.md", "Always use tabs.\n");
    project.model.script([Reply::gate(&gate).and_call("glob", json!({"pattern": "*"}))]);
    project.model.respond_with(|_| Reply::text("Noted."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Look around.");
    gate.wait_until_reached();
    project.write("AGENTS.md", "Use four spaces from now on.\n");
    gate.open();
    rpc.answer(&session);
    assert_contains(project.model.request(2).last_text(), "Use four spaces from now on.");

    rpc.turn(&session, "Again.");
    std::fs::remove_file(project.path("AGENTS.md")).unwrap();
    rpc.turn(&session, "Once more.");
    let last = project.model.request(4);
    assert_eq!(last.body_text().matches("four spaces").count(), 1);
    assert_contains(&last.texts("user").concat(), "were removed");
    assert_eq!(last.last_text(), "Once more.");
    assert_each_request_extends_the_last(&project);
}

#[test]
fn each_request_extends_the_one_before_across_turns_a_stop_and_a_crash() {
    let project = Project::new();
    project.write("a.txt", "naïve \"text\"\r\n\u{1b}[0m\n");
    project.model.script([
        Reply::empty()
            .and_reasoning("Let me see.")
            .and_call_as("", "read", r#"{ "path": "a.txt", "offset": 1 }"#)
            .and_call_as("odd", "grep", r#"{"pattern": "t", "zeal": 1.10, "big": 1e30}"#)
            .and_call_as("broken", "read", "{not json"),
        Reply::text("One."),
        Reply::shell("echo two"),
        Reply::text("Two."),
        Reply::text("Never finished").and_stall(),
        Reply::text("Three."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    rpc.answer(&session);
    project.stop_service();
    assert_eq!(rpc.turn(&session, "Second")["text"], "Two.");
    rpc.prompt(&session, "Third");
    project.model.request(5);
    project.kill_service();
    assert_eq!(rpc.answer(&session), "Three.");

    assert_each_request_extends_the_last(&project);
    assert_eq!(project.model.request(5).body_text(), project.model.request(6).body_text());
    assert_eq!(payloads(&rpc.journal(&session), "ContextEpoch").len(), 1);
}

#[test]
fn a_change_of_model_starts_an_epoch_and_keeps_the_conversation() {
    let project = Project::new();
    project.model.script(["One.", "Two."].map(Reply::text));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("First");
    rpc.answer(&session);
    project.set("model", "test/vendor/larger");
    rpc.turn(&session, "Second");

    let request = project.model.request(2);
    assert_eq!(request.json()["model"], "vendor/larger");
    assert_eq!(request.texts("assistant"), ["One."]);
    let events = rpc.journal(&session);
    let models: Vec<_> = payloads(&events, "ContextEpoch").iter().map(|epoch| &epoch["model"]).collect();
    assert_eq!(models, ["test/scripted", "test/vendor/larger"]);
}

#[test]
fn a_tool_that_a_model_is_not_offered_does_not_run() {
    let project = Project::new();
    project.set("providers.test.models.scripted.tools", json!(["read", "edit"]));
    project.set("providers.test.models.scripted.system_prompt", "Be brief.");
    let result = project.run_tool("shell", json!({"command": "touch made"}));

    assert_contains(result.failure(), "the tools are: read, edit");
    assert!(!project.exists("made"));
    let request = project.model.request(1);
    assert_eq!(request.tools(), ["read", "edit"]);
    assert!(request.texts("system")[0].starts_with("Be brief.\n\nYour surroundings:"));
}
