//! Servers with too many tools to describe.

use serde_json::json;

use super::{Faulty, assert_replays, mcp_tools};
use crate::harness::{Project, Reply, assert_contains, payloads, tool_results};

#[test]
fn three_hundred_tools_take_little_room_and_finding_one_changes_no_earlier_byte() {
    let bare = Project::new();
    bare.run_tool("shell", json!({"command": "true"})).ok();
    assert!(!bare.model.request(1).body_text().contains("MCP server"));

    let (project, server) = Faulty::allowed("many");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let [found, called] = project.run_tools_in(
        &mut rpc,
        &session,
        [
            ("mcp_find_f", json!({"query": "how do I close issues"})),
            ("mcp_call_f", json!({"tool": "close_issue", "arguments": {"id": 7}})),
        ],
    );
    assert!(found.ok().starts_with("## close_issue\nWill close one issue."), "{}", found.output);
    assert_contains(found.ok(), r#""required":["id"]"#);
    assert_eq!(called.ok(), r#"{"id": 7}"#);
    assert_eq!(server.wait_for("tools/call")["params"]["name"], "close_issue");
    let first = project.model.request(1);
    assert_eq!(mcp_tools(&first), ["mcp_find_f", "mcp_call_f"]);
    assert_contains(first.body_text(), "update_invoice");
    let added = first.body_text().len() - bare.model.request(1).body_text().len();
    assert!(added < 7000, "{added}");

    let epochs = payloads(&rpc.journal(&session), "ContextEpoch").len();
    project.stop_service();
    let mut rpc = project.rpc();
    let [again] =
        project.run_tools_in(&mut rpc, &session, [("mcp_find_f", json!({"query": "get_issue, move_issue"}))]);
    assert_eq!(again.ok().matches("## ").count(), 2);
    let last = project.model.request(5);
    assert_eq!(first.json()["tools"], last.json()["tools"]);
    assert!(last.messages().starts_with(project.model.request(3).messages()));
    assert_eq!(payloads(&rpc.journal(&session), "ContextEpoch").len(), epochs);
    assert_replays(&project, &session);
}

#[test]
fn a_small_server_stays_described_beside_a_large_one_and_careless_calls_work_or_say_why() {
    let (project, server) = Faulty::allowed("many");
    Faulty::configured(&project, "g", "none");
    let [as_string, beside, misspelt, lacking, nothing] = project.run_tools([
        ("mcp_call_f", json!({"tool": "get_issue", "arguments": "{\"id\": 1}"})),
        ("mcp_call_f", json!({"tool": "mcp__f__get_issue", "id": 2})),
        ("mcp_call_f", json!({"tool": "get-invoices", "arguments": {}})),
        ("mcp_call_f", json!({"tool": "get_issue", "arguments": {}})),
        ("mcp_find_f", json!({"query": "weather"})),
    ]);
    assert_eq!([as_string.ok(), beside.ok()], [r#"{"id": 1}"#, r#"{"id": 2}"#]);
    assert_contains(misspelt.failure(), "The nearest are: get_invoice");
    assert_contains(lacking.failure(), r#"needs "id" among its arguments. Its parameters: {"#);
    assert_contains(nothing.ok(), "No tool matches that. The tools are: archive_invoice,");
    assert_eq!(server.got("tools/call").len(), 2);
    assert!(mcp_tools(&project.model.request(1)).contains(&"mcp__g__echo"));
}

#[test]
fn a_call_on_demand_meets_the_rules_and_questions_of_its_real_tool() {
    let project = Project::new();
    let server = Faulty::configured(&project, "f", "many");
    project.set("providers.test.models.scripted.tools", json!(["mcp:f/c*", "mcp:f/get_*"]));
    project.set("permissions.deny", json!(["mcp:f/close_*"]));
    let call = |tool: &str| Reply::call("mcp_call_f", json!({"tool": tool, "arguments": {"id": 1}}));
    let find = Reply::call("mcp_find_f", json!({"query": "delete_issue"}));
    project.model.script([
        find,
        call("delete_issue"),
        call("close_issue"),
        call("get_issue"),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    assert_eq!(rpc.decide(&session, "once")["summary"], r#"Call the MCP tool f/get_issue with {"id":1}"#);
    rpc.answer(&session);
    let results = tool_results(&rpc.journal(&session));
    assert!(!results[0].ok().contains("delete"));
    assert_contains(results[1].failure(), r#"has no tool "delete_issue" for you"#);
    assert_eq!([&results[2].status, &results[3].status], ["denied", "ok"]);
    assert_eq!(server.got("tools/call").len(), 1);
}
