//! Plan mode, the to-do list, and the choice of a model and its effort.

use serde_json::json;

use crate::harness::{Gate, Project, Reply, assert_contains, brief, tool_results, with};

#[test]
fn in_plan_mode_only_a_read_only_child_may_have_commands() {
    let project = Project::new();
    project.set("subsessions.roles.tester.tools", json!(["read", "shell"]));
    project.model.respond_with(|_| Reply::text("Noted."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    let as_role = |role| with(brief("Look", "src"), json!({"role": role}));

    let spawn = json!({"sessionId": session, "brief": as_role("tester")});
    assert_eq!(rpc.refused("spawn", spawn, "TOOL_FILTER_VIOLATION")["data"]["tools"], json!(["shell"]));
    rpc.spawn(&session, as_role("explorer"));
    let tools = [
        "read",
        "shell",
        "background",
        "grep",
        "glob",
        "diagnostics",
        "recall",
        "fetch",
        "subsession_checkpoint",
        "subsession_report",
    ];
    assert_eq!(project.model.request(1).tools(), tools);
}

#[test]
fn in_plan_mode_nothing_is_changed_until_the_user_ends_it() {
    let project = Project::new();
    let write = || Reply::call("write", json!({"path": "a", "content": "x"}));
    project.model.script([
        write()
            .and_call("shell", json!({"command": "touch b"}))
            .and_call("subsession_spawn", json!({"brief": brief("Go", "src")})),
        Reply::text("The plan."),
        write(),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    rpc.call("prompt", json!({"sessionId": session, "text": "Plan it.", "onApproval": "allow"}));
    assert_eq!(rpc.answer(&session), "The plan.");
    assert!(!project.exists("a") && !project.exists("b"));
    assert_contains(tool_results(&rpc.journal(&session))[2].failure(), "TOOL_FILTER_VIOLATION");
    assert_eq!(rpc.state(&session)["mode"], "plan");
    let planning = project.model.request(1);
    assert_contains(planning.texts("system")[0], "plan mode");
    assert!(planning.tools().contains(&"read") && !planning.tools().contains(&"edit"));

    rpc.call("setMode", json!({"sessionId": session, "mode": "normal"}));
    rpc.turn(&session, "Do it.");
    assert_eq!(project.read("a"), "x");
    assert!(!project.model.request(3).texts("system")[0].contains("plan mode"));
}

#[test]
fn plan_mode_stops_a_change_that_the_model_was_already_writing() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([
        Reply::gate(&gate).and_call("write", json!({"path": "a", "content": "x"})),
        Reply::text("Oh."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Write.");
    gate.wait_until_reached();
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    gate.open();
    rpc.wait(&session);
    let result = &tool_results(&rpc.journal(&session))[0];
    assert_eq!(result.status, "denied");
    assert_contains(&result.error, "plan mode");
    assert!(!project.exists("a"));
}

#[test]
fn the_last_valid_to_do_list_is_in_the_state() {
    let project = Project::new();
    let items = json!([{"text": "Read", "status": "done"}, {"text": "Fix", "status": "doing"}]);
    let [good, unknown, long] =
        [items.clone(), json!([{"text": "x", "status": "soon"}]), json!(vec![&items[0]; 101])];
    project.model.script([good, unknown, long].map(|items| Reply::call("todo", json!({"items": items}))));
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    rpc.wait(&session);
    let results = tool_results(&rpc.journal(&session));
    assert_contains(results[1].failure(), "items[0].status");
    assert_contains(results[2].failure(), "100 items");
    assert_eq!(rpc.state(&session)["todos"], items);
}

#[test]
fn a_model_and_an_effort_hold_from_the_next_request_of_a_running_turn() {
    let (project, gate) = (Project::new(), Gate::new());
    project.set("effort", "low");
    project.model.script([
        Reply::gate(&gate).and_call("glob", json!({"pattern": "*"})),
        Reply::text("A."),
        Reply::text("B."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Look.");
    gate.wait_until_reached();
    rpc.call("setModel", json!({"sessionId": session, "model": "test/other", "effort": "high"}));
    gate.open();
    rpc.wait(&session);
    rpc.call("setModel", json!({"sessionId": session, "effort": "default"}));
    rpc.turn(&session, "More.");

    let asked = project
        .model
        .requests()
        .into_iter()
        .map(|r| json!([r.json()["model"], r.json()["reasoning_effort"]]));
    assert_eq!(
        json!(asked.collect::<Vec<_>>()),
        json!([["scripted", "low"], ["other", "high"], ["other", "low"]])
    );
    for (params, code) in
        [(json!({"model": "nobody/x"}), "NO_MODEL"), (json!({"effort": "lots"}), "INVALID_PARAMS")]
    {
        let params = crate::harness::with(params, json!({"sessionId": session}));
        rpc.refused("setModel", params, code);
    }
    assert_eq!(rpc.state(&session)["model"], "test/other");
}

#[test]
fn models_lists_what_the_provider_has_and_says_when_it_cannot() {
    let project = Project::new();
    project.set("providers.test.models.named.context_window", 8000);
    let listed = json!({"data": [{"id": "big"}, {"id": "scripted"}]}).to_string();
    project.model.script([Reply::http(200, listed), Reply::error(401, "no")]);
    let mut rpc = project.rpc();
    assert_eq!(
        rpc.call("models", json!({})),
        json!({
            "models": ["test/big", "test/named", "test/scripted"], "default": "test/scripted", "warnings": [],
            "details": [
                {"name": "test/big", "isListed": true},
                {"name": "test/named", "isListed": false, "contextWindow": 8000},
                {"name": "test/scripted", "isListed": true, "contextWindow": 1_000_000},
            ],
        })
    );
    let refused = rpc.call("models", json!({}));
    assert_eq!(refused["models"], json!(["test/named", "test/scripted"]));
    assert_contains(refused["warnings"][0].as_str().unwrap(), "401");
}
