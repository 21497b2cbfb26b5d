//! Who may call an MCP tool.

use serde_json::json;

use super::{Faulty, assert_replays, call, mcp_tools};
use crate::harness::{Project, Reply, assert_contains, brief, reply_done, reply_spawn, tool_results, with};

fn asking() -> (Project, Faulty) {
    let project = Project::new();
    let server = Faulty::configured(&project, "f", "none");
    (project, server)
}

#[test]
fn a_call_asks_with_its_arguments_and_always_holds_for_that_tool_in_later_sessions() {
    let (project, server) = asking();
    let echo = |number: u32| Reply::call("mcp__f__echo", json!({"n": number}));
    project.model.script([echo(1), echo(2), echo(3), echo(4), call("mcp__f__big"), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    let asked = rpc.decide(&session, "deny");
    assert_eq!(asked["summary"], r#"Call the MCP tool f/echo with {"n":1}"#);
    assert_eq!(asked["access"], json!({"kind": "mcp", "server": "f", "tool": "echo", "arguments": {"n": 1}}));
    rpc.decide(&session, "once");
    assert_eq!(rpc.decide(&session, "always")["access"]["arguments"]["n"], 3);
    assert_eq!(rpc.decide(&session, "deny")["access"]["tool"], "big");
    rpc.answer(&session);
    let sent: Vec<_> =
        server.got("tools/call").iter().map(|call| call["params"]["arguments"]["n"].clone()).collect();
    assert_eq!(sent, [2, 3, 4]);
    project.run_tool("mcp__f__echo", json!({})).ok();
    assert_replays(&project, &session);
}

#[test]
fn yes_allows_a_call_but_not_one_that_a_rule_denies() {
    let (project, server) = asking();
    project.set("permissions.allow", json!(["mcp:f/touch"]));
    project.set("permissions.deny", json!(["mcp:*/t*"]));
    project.model.script([call("mcp__f__echo"), call("mcp__f__touch"), Reply::text("Done.")]);
    project.run(&["run", "--yes", "Work."]).success();
    assert_eq!(project.model.request(2).last_text(), "{}");
    assert_contains(project.model.request(3).last_text(), r#"rule "mcp:*/t*" forbids"#);
    assert_eq!(server.got("tools/call").len(), 1);
}

#[test]
fn neither_allowed_commands_nor_a_shell_rule_allow_a_call() {
    let (project, _) = asking();
    project.set("permissions.allow", json!(["*", "mcp:g/*"]));
    project.model.script([call("mcp__f__echo")]);
    assert_contains(&project.run(&["run", "Work."]).exits_with(3).stderr, "f/echo");
}

#[test]
fn a_switch_to_plan_mode_stops_a_call_that_was_waiting() {
    let (project, server) = asking();
    project.model.script([call("mcp__f__echo"), call("mcp__f__echo"), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Work.");
    rpc.question(&session);
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    rpc.decide(&session, "once");
    rpc.answer(&session);
    let results = tool_results(&rpc.journal(&session));
    assert_contains(&results[0].error, "plan mode");
    assert_contains(&results[1].error, "unknown tool");
    assert!(server.got("tools/call").is_empty());
}

#[test]
fn a_malformed_rule_is_refused_with_the_right_form() {
    for key in ["permissions.deny", "subsessions.roles.worker.tools"] {
        let project = Project::new();
        project.set(key, json!(["mcp:docs"]));
        assert_contains(&project.run(&["run", "Work."]).exits_with(2).stderr, "mcp:SERVER/TOOL");
    }
}

#[test]
fn a_child_has_only_the_tools_that_its_role_lists_and_its_parent_has() {
    let (project, _) = Faulty::allowed("none");
    project.set("subsessions.roles.clerk.tools", json!(["mcp:f/e*", "mcp:*/grow", "mcp:f/touch"]));
    project.set(
        "subsessions.roles.lead.tools",
        json!(["subsession_spawn", "mcp:f/echo", "mcp:f/grow", "mcp:f/big"]),
    );
    let of = |mission, role| with(brief(mission, &format!("{mission}/**")), json!({"role": role}));
    let lead = with(of("Lead", "lead"), json!({"depth": 1, "scope": ["Clerk/**"]}));
    project.model.script_for("Lead", [reply_spawn([of("Clerk", "clerk")]), Reply::text("Waiting.")]);
    project.model.script_for("Clerk", [call("mcp__f__echo"), reply_done("Done.")]);
    project.model.script_for("Worker", [reply_done("Done.")]);
    project.model.respond_with(|request| {
        if request.tools().contains(&"subsession_report") {
            reply_done("Done.")
        } else {
            Reply::text("Seen.")
        }
    });
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for brief in [of("Worker", "worker"), lead] {
        rpc.spawn(&session, brief);
        rpc.answer(&session);
    }
    assert!(mcp_tools(&project.model.requests_for("Worker")[0]).is_empty());
    let clerk = project.model.requests_for("Clerk");
    assert_eq!(mcp_tools(&clerk[0]), ["mcp__f__echo", "mcp__f__grow"]);
    assert_eq!(clerk[1].last_text(), "{}");
    assert_replays(&project, &session);
}

#[test]
fn a_child_that_needs_approval_is_blocked_and_a_grant_lets_its_successor_call() {
    let (project, server) = asking();
    project.set("subsessions.roles.worker.tools", json!(["mcp:f/*"]));
    project.model.script_for("Worker", [call("mcp__f__echo"), call("mcp__f__echo"), reply_done("Done.")]);
    project.model.respond_with(|_| Reply::text("Seen."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let child = rpc.spawn(&session, brief("Worker", "src/**"));
    assert_contains(&rpc.closed_node(&child).to_string(), r#""needs":"mcp:f/echo""#);
    assert!(server.got("tools/call").is_empty());
    let successor = rpc.call("succeed", json!({"nodeId": child, "grant": "mcp:f/echo"}));
    assert_eq!(rpc.closed_node(successor["nodeId"].as_str().unwrap())["status"], "done");
    assert_eq!(server.got("tools/call").len(), 1);
}

#[test]
fn a_models_list_of_tools_narrows_these_too() {
    let (project, _) = asking();
    let unlisted = Faulty::configured(&project, "g", "none");
    project.set("providers.test.models.scripted.tools", json!(["read", "mcp:f/echo"]));
    project.model.script([Reply::text("Hello.")]);
    project.run(&["run", "Work."]).success();
    assert_eq!(project.model.request(1).tools(), ["read", "mcp__f__echo"]);
    assert!(unlisted.pids().is_empty());
}

#[test]
fn a_workspaces_server_starts_only_while_its_settings_are_trusted() {
    let project = Project::new();
    let server = Faulty::new(&project, "f");
    let settings = format!("[mcp.f]\ncommand = {}\nwait = '2m'\n", server.command("none"));
    project.write(".sidekeep/config.toml", &settings);
    project.model.respond_with(|_| Reply::text("Hello."));
    assert_contains(&project.run(&["run", "Work."]).success().stderr, "sidekeep trust");
    assert!(server.pids().is_empty());
    project.run(&["trust"]).success();
    project.run(&["run", "Work."]).success();
    project.write(".sidekeep/config.toml", settings + "env.A = 'b'\n");
    project.run(&["run", "Work."]).success();
    assert_eq!([1, 2, 3].map(|number| mcp_tools(&project.model.request(number)).len()), [0, 11, 0]);
    assert_eq!(server.pids().len(), 1);
}
