//! The MCP project's conformance suite for clients, with the real binary as the client and a test as its user.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::remote::log_in;
use super::{SERVERS, WAIT, mcp_tools, questions};
use crate::harness::{Project, Reply, Running, node, wait_for};

const CLAIMED: [&str; 23] = [
    "initialize",
    "tools_call",
    "elicitation-sep1034-client-defaults",
    "sse-retry",
    "auth-metadata-default",
    "auth-metadata-var1",
    "auth-metadata-var2",
    "auth-metadata-var3",
    "auth-basic-cimd",
    "auth-scope-from-www-authenticate",
    "auth-scope-from-scopes-supported",
    "auth-scope-omitted-when-undefined",
    "auth-scope-step-up",
    "auth-scope-retry-limit",
    "auth-token-endpoint-auth-basic",
    "auth-token-endpoint-auth-post",
    "auth-token-endpoint-auth-none",
    "auth-pre-registration",
    "auth-2025-03-26-oauth-metadata-backcompat",
    "auth-2025-03-26-oauth-endpoint-fallback",
    "auth-resource-mismatch",
    "auth-offline-access-scope",
    "auth-offline-access-not-supported",
];

/// These are extensions of the protocol, for logins without a person.
const NOT_CLAIMED: [&str; 3] =
    ["auth-client-credentials-jwt", "auth-client-credentials-basic", "auth-cross-app-access-complete-flow"];

#[test]
fn the_conformance_suite_passes_for_all_but_its_extensions() {
    let project = Project::new();
    let (scenarios, results) = (project.scratch().join("scenarios"), project.scratch().join("results"));
    fs::create_dir(&scenarios).unwrap();
    let suite = Path::new(SERVERS).join("node_modules/@modelcontextprotocol/conformance/dist/index.js");
    assert!(suite.exists(), "scripts/test installs the conformance suite");
    let client = format!("sh {SERVERS}/hand-over.sh {}", scenarios.display());
    let mut command = project.program(node());
    command.arg(suite).args(["client", "--suite", "all", "--timeout", "600000", "--command", &client]);
    let suite = Running::start(command.arg("--output-dir").arg(&results));

    project.set("permissions.allow", json!(["mcp:*/*"]));
    project.model.respond_with(|request| match mcp_tools(request).first() {
        Some(tool) if request.last_role() == "user" => Reply::call(tool, json!({"a": 2, "b": 3})),
        _ => Reply::text("Done."),
    });
    for name in CLAIMED.iter().chain(&NOT_CLAIMED) {
        let handed = wait_for(name, || fs::read_to_string(scenarios.join(name)).ok());
        let (url, context) = handed.split_once('\n').unwrap();
        if CLAIMED.contains(name) {
            act(&project, name, url, &serde_json::from_str(context).unwrap());
        }
        fs::remove_file(scenarios.join(name)).unwrap();
    }
    suite.finish();

    let folders =
        [results.clone(), results.join("auth")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let folders: Vec<_> = folders
        .map(|entry| entry.unwrap().path())
        .filter(|folder| folder.join("checks.json").exists())
        .collect();
    assert_eq!(folders.len(), CLAIMED.len() + NOT_CLAIMED.len());
    let mut faults = Vec::new();
    for folder in folders {
        let name = folder.strip_prefix(&results).unwrap().to_string_lossy().replace('/', "-");
        if NOT_CLAIMED.iter().any(|other| name.starts_with(other)) {
            continue;
        }
        let checks: Vec<Value> =
            serde_json::from_slice(&fs::read(folder.join("checks.json")).unwrap()).unwrap();
        assert!(checks.iter().any(|check| check["status"] == "SUCCESS"), "{name} checked nothing");
        // A busy machine can make a reconnection late. It must never be early.
        let is_only_late =
            |check: &Value| check["id"] == "client-sse-retry-timing" && check["details"]["tooEarly"] == false;
        let is_fault = |check: &&Value| {
            (check["status"] == "FAILURE" || check["status"] == "WARNING") && !is_only_late(check)
        };
        faults.extend(checks.iter().filter(is_fault).map(|check| format!("{name}: {check}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Sets the server up, logs in where that is wanted, and has the model call its first tool.
fn act(project: &Project, scenario: &str, url: &str, context: &Value) {
    project.set("mcp.c.url", url);
    project.set("mcp.c.wait", WAIT);
    // The suite expects this address as the id of a client that has a metadata document, and never fetches it.
    let document =
        (scenario == "auth-basic-cimd").then_some("https://conformance-test.local/client-metadata.json");
    for (key, value) in [
        ("client_id", context["client_id"].as_str().or(document)),
        ("client_secret", context["client_secret"].as_str()),
    ] {
        let key = format!("mcp.c.oauth.{key}");
        match value {
            Some(value) => project.set(&key, value),
            None => project.unset(&key),
        }
    }
    let work = || {
        let mut rpc = project.rpc();
        let session = rpc.start_turn("Work.");
        if scenario.starts_with("elicitation") {
            questions::answer(&mut rpc, &session, "Accept");
        }
        rpc.answer(&session);
        project.model.requests().pop().unwrap()
    };
    match scenario {
        "auth-resource-mismatch" | "auth-scope-retry-limit" => {
            log_in(project, "c").exits_with(1);
            return;
        }
        "auth-scope-step-up" => {
            log_in(project, "c").success();
            assert!(work().last_text().contains("needs a login with more rights (mcp:basic mcp:write)"));
            log_in(project, "c").success();
        }
        _ if scenario.starts_with("auth") => drop(log_in(project, "c").success()),
        _ => {}
    }
    let last = work();
    let has_succeeded = last.last_role() == "tool"
        && !["Error: ", "Result unknown: "].iter().any(|mark| last.last_text().contains(mark));
    assert!(has_succeeded || scenario == "initialize", "{scenario}: {}", last.last_text());
}
