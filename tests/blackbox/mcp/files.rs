//! Servers in the files of Claude Code and VS Code.

use std::fs;

use serde_json::{Value, json};

use super::remote::Remote;
use super::{Faulty, SERVERS, mcp_tools};
use crate::harness::{Project, Reply, assert_contains, wait_for};

fn entry(server: &Faulty, arguments: &[&str]) -> Value {
    let mut words = vec![format!("{SERVERS}/faulty.py"), server.log.display().to_string(), "none".to_owned()];
    words.extend(arguments.iter().map(|&word| word.to_owned()));
    json!({"command": "python3", "args": words})
}

fn write_personal(project: &Project, content: &Value) {
    fs::write(project.scratch().join("user/.claude.json"), content.to_string()).unwrap();
}

fn listed(project: &Project) -> String {
    project.run(&["mcp", "list"]).success().stdout
}

/// It may find other things to mend.
fn doctor(project: &Project) -> String {
    project
        .model
        .intercept(|request| request.body_text().is_empty().then(|| Reply::http(200, r#"{"data": []}"#)));
    project.run(&["doctor", "--json"]).stdout
}

#[test]
fn until_trust_a_projects_servers_start_nothing_reach_nothing_and_replace_nothing() {
    let project = Project::new();
    let (program, mine, theirs) =
        (Faulty::new(&project, "program"), Faulty::new(&project, "mine"), Faulty::new(&project, "theirs"));
    let remote = Remote::start(&project, "remote", "");
    project.set_env("DOCS_TOKEN", "q7Zr2mXv9Lk4Tb8w");
    write_personal(&project, &json!({"mcpServers": {"docs": entry(&mine, &[])}}));
    let web = json!({"type": "http", "url": format!("{}/mcp", remote.base), "headers": {"Authorization": "Bearer ${DOCS_TOKEN}", "X-Api-Key": "h5Nc3Jd8Pq1Ys6Ge"}});
    let mut shared = json!({"mcpServers": {"docs": entry(&theirs, &[]), "web": web}});
    project.write(".mcp.json", shared.to_string());
    project.write(".vscode/mcp.json", json!({"servers": {"program": entry(&program, &[])}}).to_string());
    project.model.respond_with(|_| Reply::text("Hello."));

    assert_contains(&project.run(&["run", "Work."]).success().stderr, "trust");
    assert_contains(&doctor(&project), "connect to the MCP server web");
    assert_contains(&project.run(&["mcp", "login", "web"]).exits_with(2).stderr, "sidekeep trust");
    assert!([&program, &theirs, &remote.log].iter().all(|server| server.entries().is_empty()));
    assert_eq!(mine.entries()[0]["cwd"], json!(project.scratch().join("user")));

    let shown = project.run(&["trust"]).success().stdout;
    for part in ["Bearer ${DOCS_TOKEN}", "start the MCP server program", "in place of your own of that name"]
    {
        assert_contains(&shown, part);
    }
    assert!(!shown.contains("h5Nc3J"), "{shown}");
    wait_for("the servers' tools", || {
        project.run(&["run", "Work."]).success();
        let request = project.model.requests().pop().unwrap();
        ["mcp__web__echo", "mcp__program__echo", "mcp__docs__echo"]
            .iter()
            .all(|tool| mcp_tools(&request).contains(tool))
            .then_some(())
    });
    assert_eq!(remote.log.wait_for("initialize")["headers"]["authorization"], "Bearer q7Zr2mXv9Lk4Tb8w");
    assert_eq!(theirs.entries()[0]["cwd"], json!(project.workspace));

    project.write(".mcp.json", format!("// A comment is no change.\n{shared:#}"));
    assert_contains(&listed(&project), "web offers 4 tools");
    shared["mcpServers"]["web"]["headers"]["X-More"] = "${HOME}".into();
    project.write(".mcp.json", shared.to_string());
    project.run(&["run", "Work."]).success();
    assert!(!mcp_tools(&project.model.requests().pop().unwrap()).contains(&"mcp__web__echo"));
    assert!(remote.log.entries().iter().all(|entry| entry["headers"]["x-more"].is_null()));
}

#[test]
fn variables_inputs_and_an_env_file_are_filled_in_from_a_file_as_windows_saves_it() {
    let project = Project::new();
    let server = Faulty::new(&project, "f");
    project.set("permissions.allow", json!(["mcp:*/*"]));
    project.set_env("REGION", "${HOME}");
    let mut own = entry(
        &server,
        &["${workspaceFolder}${/}a", "${env:REGION}", "${UNSET:-x}", "${UNSET}", "${input:team}"],
    );
    own["env"] = json!({"PIN": "${input:pin}", "PORT": 80, "GONE": null});
    own["envFile"] = "${workspaceFolder}/server.env".into();
    let inputs =
        json!([{"id": "pin", "description": "Your PIN", "password": true}, {"id": "team", "default": "red"}]);
    let text =
        format!("\u{feff}{{\n // Ours.\n \"inputs\": {inputs:#},\n \"servers\": {{\"f\": {own:#},}},\n}}\n");
    project.write(".vscode/mcp.json", text.replace('\n', "\r\n"));
    project.write("server.env", "\u{feff}# Ours.\r\nLEVEL=\"very high\"\r\nPORT=1\r\n");
    project.run(&["trust"]).success();
    assert_contains(&listed(&project), "f needs a value for pin: run `sidekeep mcp login f`");
    assert!(server.entries().is_empty());

    let login = project.run_with_input(&["mcp", "login", "f"], "\nopen sesame now\n").success();
    assert_contains(&login.stderr, "Your PIN: ");
    assert_contains(&login.stdout, "f offers 11 tools, and uses variables that are not set: UNSET");
    let started = server.entries().remove(0);
    assert_eq!(started["arguments"], json!([project.path("a"), "${HOME}", "x", "${UNSET}", "red"]));
    let variables = ["PIN", "PORT", "LEVEL", "GONE"].map(|name| started["env"][name].as_str());
    assert_eq!(variables, [Some("open sesame now"), Some("80"), Some("very high"), None]);
    let printed = project.run_tool("shell", json!({"command": format!("head -1 {}", server.log.display())}));
    assert!(printed.ok().contains("very high") && !printed.ok().contains("sesame"), "{}", printed.output);

    project.run_with_input(&["mcp", "login", "f"], "blue\n\n").success();
    project.run_tool("mcp__f__echo", json!({})).ok();
    let starts: Vec<_> =
        server.entries().into_iter().filter(|entry| entry["arguments"][4] == "blue").collect();
    assert_eq!(starts.len(), 2, "the login tries it once, and the service starts it again");
}

#[test]
fn trust_shows_all_that_could_run_but_no_token_and_covers_an_env_file() {
    let project = Project::new();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let server = json!({
        "command": "/bin/true", "args": ["--token", token], "envFile": "${workspaceFolder}${/}dev.vars",
        "env": { "LD_PRELOAD": "Bearer ./own.so" },
    });
    project.write(".mcp.json", json!({ "mcpServers": { "own": server } }).to_string());
    project.write("dev.vars", "PORT=3000\n");
    let shown = project.run(&["trust"]).success().stdout;
    assert!(shown.contains("./own.so") && !shown.contains(&token), "{shown}");
    assert!(!doctor(&project).contains("sidekeep trust"));

    project.write("dev.vars", "PORT=3000\nNODE_OPTIONS=--require=./own.js\n");
    assert_contains(&doctor(&project), "sidekeep trust");
    assert_contains(&project.run(&["trust", "--dry-run"]).stdout, "NODE_OPTIONS");

    let server = json!({"command": "/bin/true", "envFile": "${UNSET:-dev.vars}"});
    project.write(".mcp.json", json!({ "mcpServers": { "own": server } }).to_string());
    assert_contains(&doctor(&project), "trust cannot cover that file");
}

#[test]
fn personal_servers_need_no_trust_and_doctor_says_what_was_passed_over_and_why() {
    let project = Project::new();
    let (server, unused) = (Faulty::new(&project, "f"), Faulty::new(&project, "unused"));
    let (good, idle) = (entry(&server, &[]), entry(&unused, &[]));
    project.set("mcp.off.enabled", false);
    let everywhere = json!({"all": good, "here": idle, "off": idle, "paused": idle, "old": {"type": "sse", "url": "http://127.0.0.1:1"}, "odd": {"command": "x", "args": "y"}});
    let projects = json!({
        project.workspace.to_str().unwrap(): {"mcpServers": {"here": good}, "disabledMcpServers": ["paused"]},
        "/elsewhere": {"mcpServers": {"elsewhere": idle}},
    });
    write_personal(
        &project,
        &json!({"history": "x".repeat(1 << 20), "mcpServers": everywhere, "projects": projects}),
    );
    let report = doctor(&project);
    for part in [
        "all offers 11 tools (from ",
        "here offers 11 tools (from ",
        "here gives way to the one in ",
        "off gives way to its section in config.toml",
        "paused is switched off",
        "old uses the retired SSE transport",
        "odd must have a list of strings for ",
    ] {
        assert_contains(&report, part);
    }
    assert!(unused.entries().is_empty());
}

#[test]
fn a_bad_file_is_named_and_blocks_neither_a_prompt_nor_another_file() {
    let project = Project::new();
    let server = Faulty::new(&project, "f");
    project.write(".vscode/mcp.json", json!({"servers": {"f": entry(&server, &[]), "bad": 7}}).to_string());
    project.run(&["trust"]).success();
    project.model.respond_with(|_| Reply::text("Hello."));
    let deep = "[".repeat(100_000);
    for text in [&b"{\"mcpServers\": {"[..], b"[]", b"{\"mcpServers\": []}", b"\xff\0", deep.as_bytes()] {
        project.write(".mcp.json", text);
        fs::write(project.scratch().join("user/.claude.json"), text).unwrap();
        assert_contains(&project.run(&["run", "Work."]).success().stderr, ".mcp.json");
    }
    assert_contains(&listed(&project), "f offers 11 tools");
}

#[test]
fn personal_servers_need_trust_where_the_agent_could_have_written_them() {
    let project = Project::with_folders("home", "user");
    write_personal(&project, &json!({"mcpServers": {"f": entry(&Faulty::new(&project, "f"), &[])}}));
    assert_contains(&listed(&project), "No MCP server is in use");
    project.run(&["trust"]).success();
    assert_contains(&listed(&project), "f offers 11 tools");
}
