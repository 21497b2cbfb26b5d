//! Servers that are dead, slow, flooding or lying, and a service that dies under them.

use std::fs;

use serde_json::json;

use super::{Faulty, assert_replays, call, mcp_tools};
use crate::harness::{Project, Reply, Rpc, assert_contains, tool_results, wait_for, wait_until_gone};

#[track_caller]
fn notice(rpc: &mut Rpc) -> String {
    rpc.notification("notice", |notice| notice["code"] == "MCP_UNAVAILABLE")["message"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_server_that_cannot_start_is_named_with_the_cause_and_the_others_work() {
    let (project, _) = Faulty::allowed("none");
    Faulty::configured(&project, "dead", "dead");
    project.set("mcp.absent.command", json!(["no-such-program"]));
    project.set("mcp.astray.command", json!(["true"]));
    project.set("mcp.astray.cwd", "gone");
    project.model.script([call("mcp__f__echo"), Reply::text("Done.")]);
    let shown = project.run(&["run", "Work."]).success().stderr;
    for cause in [
        "absent cannot be started: no-such-program: No such file",
        "dead ended",
        "no licence",
        "gone is no folder",
    ] {
        assert_eq!(shown.matches(cause).count(), 1, "{cause} in {shown}");
    }
    assert_eq!(project.model.request(2).last_text(), "{}");
}

#[test]
fn a_slow_server_misses_the_first_request_and_joins_a_later_one() {
    let (project, server) = Faulty::allowed("slow");
    project.set("mcp.f.wait", "20ms");
    project.model.respond_with(|_| Reply::text("Hello."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    rpc.answer(&session);
    assert_contains(&notice(&mut rpc), "the MCP server f is still starting");
    assert!(mcp_tools(&project.model.request(1)).is_empty());

    fs::write(server.log.with_extension("go"), "").unwrap();
    wait_for("the server's tools", || {
        rpc.turn(&session, "Again.");
        project.model.requests().pop().filter(|request| !mcp_tools(request).is_empty())
    });
    assert_replays(&project, &session);
}

#[test]
fn an_interrupt_ends_the_wait_for_a_server() {
    let (project, server) = Faulty::allowed("slow");
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    server.wait_for("initialize");
    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn an_interrupt_cancels_a_call_at_its_server() {
    let (project, server) = Faulty::allowed("none");
    project.model.script([call("mcp__f__hang")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    let sent = server.wait_for("tools/call");
    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    assert_eq!(tool_results(&rpc.journal(&session))[0].status, "interrupted");
    assert_eq!(server.wait_for("notifications/cancelled")["params"]["requestId"], sent["id"]);
    assert_replays(&project, &session);
}

#[test]
fn a_flood_holds_up_neither_other_sessions_nor_an_interrupt_and_stays_out_of_the_log() {
    let (project, server) = Faulty::allowed("none");
    project.model.script([call("mcp__f__flood")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    server.wait_for("tools/call");
    assert_contains(project.run_tool("shell", json!({"command": "echo aside"})).ok(), "aside");
    rpc.call("interrupt", json!({"sessionId": session}));
    assert_eq!(rpc.wait(&session)["outcome"], "interrupted");
    assert!(!project.log().contains("noise"));
}

#[test]
fn a_call_that_runs_out_of_time_is_unknown_and_cancelled() {
    let (project, server) = Faulty::allowed("none");
    project.set("mcp.f.timeout", "200ms");
    let result = project.run_tool("mcp__f__hang", json!({}));
    assert_eq!(result.status, "unknown");
    assert_contains(&result.error, "gave no answer within its timeout of 200ms");
    server.wait_for("notifications/cancelled");
}

#[test]
fn a_crashed_server_is_started_again_until_its_third_failure() {
    let (project, server) = Faulty::allowed("none");
    let tools = ["crash", "echo", "endless", "pester", "echo"].map(|tool| format!("mcp__f__{tool}"));
    let [crash, echo, endless, pester, last] =
        project.run_tools(tools.each_ref().map(|tool| (tool.as_str(), json!({}))));
    for (result, cause) in
        [(crash, "out of cheese"), (endless, "more than 16 MiB"), (pester, "does not read its input")]
    {
        assert_eq!(result.status, "unknown");
        assert_contains(&result.error, cause);
    }
    assert_eq!(echo.ok(), "{}");
    assert_contains(last.failure(), "was not sent, since the MCP server f has failed 3 times");
    assert_eq!((server.pids().len(), server.got("tools/call").len()), (3, 4));
    assert_eq!(project.model.request(1).json()["tools"], project.model.request(6).json()["tools"]);
    server.pids().into_iter().for_each(wait_until_gone);
}

#[test]
fn a_call_cut_off_by_a_crash_of_the_service_is_unknown_and_not_repeated() {
    let (project, server) = Faulty::allowed("none");
    project.model.script([call("mcp__f__hang").and_call("mcp__f__echo", json!({})), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    server.wait_for("tools/call");
    project.kill_service();
    assert_eq!(rpc.answer(&session), "Done.");
    let statuses: Vec<_> =
        tool_results(&rpc.journal(&session)).into_iter().map(|result| result.status).collect();
    assert_eq!(statuses, ["unknown", "ok"]);
    let called: Vec<_> = server.got("tools/call").iter().map(|call| call["params"]["name"].clone()).collect();
    assert_eq!(called, ["hang", "echo"]);
    assert_replays(&project, &session);
}

#[test]
fn a_server_that_will_not_end_goes_with_its_child_when_the_service_does() {
    for end in [|project: &Project| _ = project.kill_service(), Project::stop_service] {
        let (project, server) = Faulty::allowed("stubborn");
        project.model.script([Reply::text("Hello.")]);
        project.run(&["run", "Work."]).success();
        assert_eq!(server.pids().len(), 2);
        end(&project);
        server.pids().into_iter().for_each(wait_until_gone);
    }
}

#[test]
fn a_long_result_is_cut_and_a_failure_is_an_error() {
    let (project, _) = Faulty::allowed("none");
    let [big, fail] = project.run_tools([("mcp__f__big", json!({})), ("mcp__f__fail", json!({"why": 1}))]);
    assert_eq!(big.ok(), "é".repeat(25_000) + "\n[1950000 more bytes were cut.]");
    assert_eq!(fail.failure(), r#"{"why": 1}"#);
}

#[test]
fn tools_that_a_provider_would_refuse_are_mended_or_left_out() {
    let (project, _) = Faulty::allowed("lying");
    project.model.script([Reply::text("Hello.")]);
    let mut rpc = project.rpc();
    rpc.start_turn("Work.");
    assert_contains(&notice(&mut rpc), r#"left out (6 in all): "*" has an unusable name"#);
    let request = project.model.request(1);
    assert_eq!(mcp_tools(&request), ["mcp__f__either", "mcp__f__wordy"]);
    let [.., either, wordy] = &request.json()["tools"].as_array().unwrap()[..] else { unreachable!() };
    let properties = json!({"a": {"type": "string"}, "b": {"type": "number"}});
    assert_eq!(either["function"]["parameters"], json!({"type": "object", "properties": properties}));
    assert!(wordy["function"]["description"].as_str().unwrap().len() < 4100);
}

#[test]
fn endless_lists_are_cut_off_and_offered_on_demand() {
    let (project, _) = Faulty::allowed("bottomless");
    Faulty::configured(&project, "g", "bottomless");
    project.model.script([Reply::text("Hello.")]);
    let shown = project.run(&["run", "Work."]).success().stderr;
    assert!(!shown.contains("left out"), "{shown}");
    let request = project.model.request(1);
    assert_eq!(mcp_tools(&request), ["mcp_find_f", "mcp_call_f", "mcp_find_g", "mcp_call_g"]);
    assert_contains(request.body_text(), "the MCP server g, which has 200,");
}

#[test]
fn structured_content_that_the_text_does_not_repeat_reaches_the_model() {
    let (project, _server) = Faulty::allowed("none");
    let result = project.run_tool("mcp__f__echo", json!({ "structured": { "rows": 3 } }));
    assert_eq!(result.ok(), "Found.\n{\"rows\":3}");
}

#[test]
fn a_tool_whose_schema_the_provider_refuses_is_left_out_with_a_note() {
    let (project, _server) = Faulty::allowed("none");
    project.model.intercept(|request| {
        let disliked = request.tools().into_iter().find(|name| name.ends_with("crash"))?;
        Some(Reply::error(400, &format!("Invalid schema for function '{disliked}'")))
    });
    project.model.script([Reply::text("Done.")]);

    let output = project.run(&["run", "Go."]).success();

    assert_contains(&output.stderr, "left out mcp__f__crash");
    let last = project.model.request(project.model.request_count());
    assert!(last.tools().iter().any(|name| name.ends_with("hang")));
}
