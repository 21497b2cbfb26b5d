//! The reference server's prompts and resources.

use serde_json::json;

use super::{assert_replays, with_reference_server};
use crate::harness::{Reply, assert_contains};

#[test]
fn a_prompt_is_a_command_that_takes_arguments_and_is_listed_with_no_service() {
    let project = with_reference_server();
    project.model.respond_with(|_| Reply::text("Sunny."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let sent = |rpc: &mut crate::harness::Rpc, line: &str| {
        rpc.turn(&session, line);
        project.model.requests().pop().unwrap().last_text().to_owned()
    };
    assert_contains(
        &sent(&mut rpc, r#"/mcp__all__args-prompt "San José" New Mexico"#),
        "San José, New Mexico?",
    );
    assert_contains(&sent(&mut rpc, "/mcp__all__args-prompt state=Ohio Dayton"), "Dayton, Ohio?");
    assert_contains(&sent(&mut rpc, "/mcp__all__resource-prompt Text 1"), "This is a plaintext resource");
    for (line, code, problem) in [
        ("/mcp__all__args-prompt", "MCP_UNAVAILABLE", "needs more: /mcp__all__args-prompt city [state]"),
        ("/mcp__all__simple-prompt more", "MCP_UNAVAILABLE", "takes less text"),
        ("/mcp__all__other", "MCP_UNAVAILABLE", "has no prompt /mcp__all__other"),
        ("/mcp__none__other", "INVALID_PARAMS", "no MCP server has the prompt"),
    ] {
        let refusal = rpc.refused("prompt", json!({"sessionId": session, "text": line}), code);
        assert_contains(refusal["message"].as_str().unwrap(), problem);
    }
    assert_replays(&project, &session);
    rpc.close();
    project.stop_service();

    let listed = || project.rpc().call("commands", json!({}))["commands"].to_string();
    assert_contains(&listed(), "mcp__all__args-prompt");
    project.set("mcp.all.enabled", false);
    assert_eq!(listed(), "[]");
}

#[test]
fn the_model_lists_and_reads_resources() {
    let project = with_reference_server();
    let [all, some, read, absent] = project.run_tools([
        ("mcp_read_all", json!({})),
        ("mcp_read_all", json!({"uri": "", "filter": "ARCHITECTURE"})),
        ("mcp_read_all", json!({"uri": "demo://resource/dynamic/text/3"})),
        ("mcp_read_all", json!({"uri": "demo://nothing"})),
    ]);
    assert_contains(all.ok(), "demo://resource/dynamic/text/{resourceId}");
    assert!(
        some.ok().starts_with("demo://resource/static/") && some.ok().lines().count() == 1,
        "{}",
        some.output
    );
    assert_contains(read.ok(), "Resource 3: This is a plaintext resource");
    assert_contains(absent.failure(), "not found");

    project.set("permissions.deny", json!(["mcp:all/resources/read"]));
    assert_eq!(project.run_tool("mcp_read_all", json!({})).status, "denied");
}
