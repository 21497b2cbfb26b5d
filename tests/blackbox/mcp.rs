//! MCP servers: the protocol's own reference server, and one with faults on demand.

mod conformance;
mod faults;
mod files;
mod on_demand;
mod permissions;
mod prompts;
mod questions;
pub mod remote;

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::harness::{KEY_VARIABLE, Project, Reply, assert_contains, payloads, wait_for, wait_until_gone};
use crate::transfer::export;

const SERVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp");

/// A busy machine must not make a server miss the first request.
const WAIT: &str = "2m";

fn reference_command() -> Value {
    let node = crate::harness::node();
    let server =
        Path::new(SERVERS).join("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    assert!(server.exists(), "scripts/test installs the reference server");
    json!([node, server, "stdio"])
}

/// Its server is called `all`, and every MCP tool is allowed.
fn with_reference_server() -> Project {
    let project = Project::new();
    project.set("mcp.all.command", reference_command());
    project.set("mcp.all.wait", WAIT);
    project.set("permissions.allow", json!(["mcp:*/*"]));
    project
}

/// `tests/mcp/faulty.py`.
struct Faulty {
    log: PathBuf,
}

impl Faulty {
    fn new(project: &Project, name: &str) -> Self {
        Self { log: project.scratch().join(format!("{name}.log")) }
    }

    fn configured(project: &Project, name: &str, fault: &str) -> Self {
        let server = Self::new(project, name);
        project.set(&format!("mcp.{name}.command"), server.command(fault));
        project.set(&format!("mcp.{name}.wait"), WAIT);
        server
    }

    /// In a new project, where it is called `f` and every MCP tool is allowed.
    fn allowed(fault: &str) -> (Project, Self) {
        let project = Project::new();
        project.set("permissions.allow", json!(["mcp:*/*"]));
        let server = Self::configured(&project, "f", fault);
        (project, server)
    }

    fn command(&self, fault: &str) -> Value {
        json!(["python3", Path::new(SERVERS).join("faulty.py"), self.log, fault])
    }

    fn entries(&self) -> Vec<Value> {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn pids(&self) -> Vec<u32> {
        self.entries().iter().filter_map(|entry| Some(entry["pid"].as_u64()? as u32)).collect()
    }

    fn got(&self, method: &str) -> Vec<Value> {
        self.entries().into_iter().filter(|entry| entry["method"] == method).collect()
    }

    #[track_caller]
    fn wait_for(&self, method: &str) -> Value {
        wait_for(method, || self.got(method).pop())
    }
}

fn call(tool: &str) -> Reply {
    Reply::call(tool, json!({}))
}

fn mcp_tools(request: &crate::harness::Request) -> Vec<&str> {
    request.tools().into_iter().filter(|name| name.starts_with("mcp_")).collect()
}

#[track_caller]
fn assert_replays(project: &Project, session: &str) {
    let report = Project::new().run_with_input(&["replay", "-", "--json"], export(project, session));
    assert_eq!(report.success().json()["notes"], json!([]));
}

#[test]
fn the_reference_servers_tools_give_text_structure_links_images_and_errors() {
    let project = with_reference_server();
    let [sum, weather, links, resource, wrong, image] = project.run_tools([
        ("mcp__all__get-sum", json!({"a": 2, "b": 40})),
        ("mcp__all__get-structured-content", json!({"location": "Chicago"})),
        ("mcp__all__get-resource-links", json!({"count": 1})),
        ("mcp__all__get-resource-reference", json!({"resourceType": "Text", "resourceId": 1})),
        ("mcp__all__get-sum", json!({"a": "two"})),
        ("mcp__all__get-tiny-image", json!({})),
    ]);
    assert_eq!(sum.ok(), "The sum of 2 and 40 is 42.");
    assert_eq!(weather.ok().matches("temperature").count(), 1);
    assert_contains(links.ok(), ": demo://resource/");
    assert_contains(resource.ok(), "This is a plaintext resource");
    assert_contains(wrong.failure(), "expected number");
    assert_contains(image.ok(), "[An image, which is attached.]");
    assert_contains(project.model.request(7).body_text(), "data:image/png;base64,iVBOR");

    let first = project.model.request(1);
    let mut tools = first.json()["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]);
    let sum = tools.find(|tool| tool["name"] == "mcp__all__get-sum").unwrap();
    assert_eq!(sum["description"], "Returns the sum of two numbers");
    assert_eq!(sum["parameters"]["required"], json!(["a", "b"]));
}

#[test]
fn a_server_gets_its_own_variables_and_only_the_credentials_that_the_user_names() {
    let project = with_reference_server();
    project.set_env("FROM_THE_SHELL", "yes");
    project.set_env("NAMED_TOKEN", "named-1234567890");
    project.set_env("OTHER_TOKEN", "other-1234567890");
    project.set("permissions.mcp_variables", vec!["NAMED_TOKEN"]);
    project.set("mcp.all.env.REGION", "a-region-with-a-long-name");
    project.set("mcp.all.env.DOCS_TOKEN", "token-1234567890");
    let result = project.run_tool("mcp__all__get-env", json!({}));
    let variables: Value = serde_json::from_str(result.ok()).unwrap();
    assert_eq!(
        ["FROM_THE_SHELL", "REGION", "DOCS_TOKEN", KEY_VARIABLE].map(|name| variables[name].as_str()),
        [Some("yes"), Some("a-region-with-a-long-name"), Some("[redacted: DOCS_TOKEN]"), None]
    );
    let inherited = ["NAMED_TOKEN", "OTHER_TOKEN"].map(|name| variables[name].as_str());
    assert_eq!(inherited, [Some("[redacted: NAMED_TOKEN]"), None]);
}

#[test]
fn a_restart_changes_neither_the_epoch_nor_the_request_and_the_session_replays() {
    let project = with_reference_server();
    let echo = || Reply::call("mcp__all__echo", json!({"message": "héllo"}));
    project.model.script([echo(), Reply::text("Once."), echo(), Reply::text("Twice.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Echo.");
    rpc.answer(&session);
    let epochs = payloads(&rpc.journal(&session), "ContextEpoch").len();
    project.stop_service();

    let mut rpc = project.rpc();
    assert_eq!(rpc.turn(&session, "Again.")["text"], "Twice.");
    let (first, last) = (project.model.request(1), project.model.request(4));
    assert_eq!(last.last_text(), "Echo: héllo");
    assert_eq!(first.json()["tools"], last.json()["tools"]);
    assert_eq!(payloads(&rpc.journal(&session), "ContextEpoch").len(), epochs);
    let context = rpc.call("context", json!({"sessionId": session}));
    assert_eq!((&context["exact"], &context["request"]), (&json!(true), last.json()));
    assert_replays(&project, &session);
}

#[test]
fn a_server_starts_with_the_first_request_serves_all_sessions_and_follows_the_settings() {
    let (project, server) = Faulty::allowed("none");
    project.model.respond_with(|_| Reply::text("Hello."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.attach(&session, 0);
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    rpc.turn(&session, "Plan.");
    assert!(server.pids().is_empty() && mcp_tools(&project.model.request(1)).is_empty());

    rpc.call("setMode", json!({"sessionId": session, "mode": "normal"}));
    rpc.turn(&session, "Work.");
    project.run(&["run", "Work too."]).success();
    assert_eq!([2, 3].map(|number| mcp_tools(&project.model.request(number)).len()), [11, 11]);
    let [pid] = server.pids()[..] else { panic!("{:?}", server.pids()) };

    project.set("mcp.f.enabled", false);
    rpc.turn(&session, "Work alone.");
    assert!(mcp_tools(&project.model.request(4)).is_empty());
    wait_until_gone(pid);
    assert_replays(&project, &session);
}

#[test]
fn a_tool_with_an_odd_name_is_called_by_its_own_and_a_new_tool_is_offered() {
    let (project, server) = Faulty::allowed("none");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [("mcp__f__grow", json!({}))]);
    let first = project.model.request(1);
    let odd = mcp_tools(&first).into_iter().find(|name| name.ends_with("_f_a_b_c_d")).unwrap();
    let [result] = project.run_tools_in(&mut rpc, &session, [(odd, json!({"x": 1}))]);
    assert_eq!(result.ok(), r#"{"x": 1}"#);
    assert_eq!(server.wait_for("tools/call")["params"]["name"], "a.b/c d");
    wait_for("the new tool", || {
        let [result] = project.run_tools_in(&mut rpc, &session, [("mcp__f__grown", json!({}))]);
        (result.status == "ok").then_some(())
    });
    assert_replays(&project, &session);
}

#[test]
fn a_servers_instructions_reach_the_model_once_and_only_with_its_tools() {
    let (project, _) = Faulty::allowed("instructive");
    project.set("providers.test.models.scripted.tools", json!(["mcp:f/echo", "mcp:f/touch"]));
    project.model.respond_with(|_| Reply::text("Hello."));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "Work.");
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    rpc.turn(&session, "Plan.");
    let count = |number| project.model.request(number).body_text().matches("Echo before you touch.").count();
    assert_eq!([1, 2].map(count), [1, 0]);
    assert_replays(&project, &session);
}

#[test]
fn a_server_without_the_older_handshake_works() {
    let (project, _) = Faulty::allowed("modern");
    assert_eq!(project.run_tool("mcp__f__echo", json!({})).ok(), "{}");
}

#[test]
fn a_result_carries_as_many_images_as_it_has_room_for() {
    let (project, _) = Faulty::allowed("none");
    let show = |sizes: &[usize]| ("mcp__f__echo", json!({ "images": sizes }));
    let results = project.run_tools([show(&[10; 9]), show(&[2_000_000, 2_000_000, 10])]);
    let counts = |text: &str| ["which is attached", "was left out"].map(|mark| text.matches(mark).count());
    assert_eq!(results.map(|result| counts(result.ok())), [[8, 1], [2, 1]]);
    assert_eq!(project.model.request(3).body_text().matches("data:image/gif;base64,").count(), 10);
}

#[test]
fn a_server_starts_in_the_workspace_only_once_that_is_trusted_or_named() {
    let (project, server) = Faulty::allowed("none");
    let folder = || {
        project.run_tool("mcp__f__echo", json!({})).ok();
        server.entries().iter().rev().find_map(|entry| entry["cwd"].as_str().map(PathBuf::from)).unwrap()
    };
    project.write(".sidekeep/config.toml", "");
    assert_eq!(folder(), project.scratch().join("user"));
    project.run(&["trust"]).success();
    assert_eq!(folder(), project.workspace);
    project.run(&["trust", "--revoke"]).success();
    assert_eq!(folder(), project.scratch().join("user"));
    project.set("mcp.f.cwd", ".");
    assert_eq!(folder(), project.workspace);
}

#[test]
fn a_server_finds_the_workspace_among_its_roots() {
    let project = with_reference_server();
    let roots = project.run_tool("mcp__all__get-roots-list", json!({}));
    assert_contains(roots.ok(), &format!("file://{}", project.workspace.display()));
}

#[test]
fn a_file_that_a_server_changes_can_be_reverted() {
    let (project, _) = Faulty::allowed("none");
    project.set("mcp.f.cwd", ".");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [("mcp__f__touch", json!({}))]);
    let revert = json!({"sessionId": session, "toSequence": 1, "includeCommands": true});
    assert_eq!(rpc.call("revert", revert)["restored"], json!(["touched.txt"]));
    assert!(!project.exists("touched.txt"));
}

#[test]
fn a_clients_servers_are_for_its_session_alone_and_never_journaled() {
    let project = Project::new();
    let server = Faulty::new(&project, "own");
    project.model.respond_with(|_| Reply::text("Hello."));
    let mut rpc = project.rpc();
    let (session, other) = (rpc.create_session(), rpc.create_session());
    let own = json!({"name": "own", "command": server.command("none"), "env": {"A": "only-in-memory"}});
    wait_for("the server's tools", || {
        rpc.call("setMcpServers", json!({"sessionId": session, "servers": [own], "requestId": "same"}));
        rpc.turn(&session, "Work.");
        project.model.requests().pop().filter(|request| request.tools().contains(&"mcp__own__echo"))
    });
    rpc.turn(&other, "Work.");
    assert!(mcp_tools(&project.model.requests().pop().unwrap()).is_empty());
    assert!(!(export(&project, &session) + &project.log()).contains("only-in-memory"));
    let [pid] = server.pids()[..] else { panic!("{:?}", server.pids()) };
    assert_eq!(server.entries()[0]["cwd"], json!(project.scratch().join("user")));

    for (servers, problem) in [
        (json!([own, own]), "servers[1] has the name of an earlier one"),
        (json!([{"name": "a/b", "command": ["x"]}]), "servers[0] needs another name"),
        (json!([{"name": "a", "command": []}]), "servers[0] needs a command"),
    ] {
        let params = json!({"sessionId": session, "servers": servers});
        assert_contains(
            rpc.refused("setMcpServers", params, "INVALID_PARAMS")["message"].as_str().unwrap(),
            problem,
        );
    }
    rpc.call("setMcpServers", json!({"sessionId": session, "servers": []}));
    wait_until_gone(pid);
}
