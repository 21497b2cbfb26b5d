//! Tables of input that is far past its limit. One service takes a whole table, and must outlive it.

use std::fs;

use serde_json::{Value, json};

use super::{Capped, FLOOD, inflate, nested};
use crate::harness::{Reply, ToolResult, assert_contains};
use crate::mcp::remote::Remote;
use crate::network::web::Web;

/// A JSON list of fifty times this many values, each of which takes some hundreds of bytes once it is parsed.
fn rows(count: usize) -> String {
    format!("[{}0]", format!("{}0{},", "[".repeat(49), "]".repeat(49)).repeat(count))
}

/// It would take more than the cap once it was parsed.
fn too_many_rows() -> String {
    rows(20_000)
}

fn event(delta_field: &str) -> Reply {
    Reply::empty().and_raw(format!("data: {{\"choices\":[{{\"delta\":{{\"extra\":{delta_field}}}}}]}}\n\n"))
}

fn calls(count: usize, arguments: &str) -> Reply {
    (0..count)
        .fold(Reply::empty(), |reply, number| reply.and_call_as(&format!("c{number}"), "read", arguments))
}

impl Capped {
    /// Each call's result or error must hold its words, and be no longer than a result may be.
    #[track_caller]
    fn check_calls<const N: usize>(&self, table: [(&str, Value, &str); N]) {
        for (tool, arguments, words) in table {
            let ToolResult { output, error, .. } = self.project.run_tool(tool, arguments);
            let said = output + &error;
            assert!(said.contains(words) && said.len() < 60_000, "{tool} lacks {words:?} in {said:.500}");
            assert_eq!(self.project.service_pid(), Some(self.service), "{tool} with {words:?}");
        }
        self.assert_lives_on();
    }
}

#[test]
fn a_reply_with_too_much_in_it_fails_its_turn() {
    let capped = Capped::new();
    let mut rpc = capped.project.rpc();
    for (reply, words) in [
        (event(&too_many_rows()), "100000 JSON values"),
        (Reply::http(200, format!("{{\"choices\":{}}}", too_many_rows())), "100000 JSON values"),
        (calls(200, &format!("{{\"path\":{}}}", rows(100))), "100000 JSON values"),
        (calls(5000, "{}"), "256"),
        (event(&nested(100)), "nested more than 32"),
        (Reply::raw(format!("data: {}", "x".repeat(17 << 20))).and_stall(), "16 MiB"),
    ] {
        capped.project.model.script([reply]);
        let session = rpc.create_session();
        assert_contains(rpc.turn(&session, "Go.")["message"].as_str().unwrap_or_default(), words);
    }
    capped.assert_lives_on();
}

#[test]
fn json_inside_a_replys_text_or_a_string_is_not_parsed_past_the_limit() {
    let capped = Capped::new();
    let mut rpc = capped.project.rpc();
    let session = rpc.create_session();
    capped.project.set("providers.test.models.scripted.context_window", 50_000_000);
    capped.project.model.respond_with(|_| Reply::text("Done."));
    capped.project.model.script([Reply::text(format!(" {{\"a\":{}}}", too_many_rows()))]);
    assert_eq!(rpc.turn(&session, "Go.")["outcome"], "succeeded");
    capped.check_calls([
        ("todo", json!({"items": too_many_rows()}), "must be"),
        ("read", json!({"path": "a", "extra": vec![json!({"a": 0}); 49_000]}), "`extra` is not an argument"),
    ]);
}

#[test]
fn a_call_with_too_much_in_it_is_refused() {
    let capped = Capped::new();
    let project = &capped.project;
    project.set(
        "providers.test.models.scripted.tools",
        json!(["read", "grep", "shell", "apply_patch", "todo", "ask"]),
    );
    let long = "x".repeat(300_000);
    let sections: String = (0..2000).map(|number| format!("*** Add File: {number}\n+a\n")).collect();
    capped.check_calls([
        ("read", json!({"path": long}), "4096"),
        ("grep", json!({"pattern": long}), "8192"),
        ("grep", json!({"pattern": "((a{999}){999}){999}"}), "limit"),
        ("shell", json!({"command": long}), "120000"),
        ("apply_patch", json!({"input": format!("*** Begin Patch\n{sections}*** End Patch")}), "100"),
        ("todo", json!({"items": vec![json!({"text": "a", "status": "done"}); 5000]}), "100"),
        ("ask", json!({"question": long}), "4096"),
    ]);
}

#[test]
fn a_workspace_with_too_much_in_it_is_read_in_part() {
    let capped = Capped::new();
    let project = &capped.project;
    (0..1500).for_each(|number| project.write(format!("many/{number}.txt"), "word\n"));
    project.write("line.txt", format!("a word\n{}", "word".repeat(10 << 20)));
    // A GIF of 65,535 pixels a side, with one block of data.
    project.write(
        "huge.gif",
        b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\xff\xff\xff\xff\0\x02\x02D\x01\0;",
    );
    capped.check_calls([
        ("read", json!({"path": "many"}), "1000"),
        ("glob", json!({"pattern": "many/*"}), "1000"),
        ("grep", json!({"pattern": "word", "path": "many"}), "more matches"),
        ("grep", json!({"pattern": "word", "path": "line.txt"}), "a word"),
        ("read", json!({"path": "huge.gif"}), "pixels"),
    ]);
}

#[test]
fn another_agents_files_of_any_size_cost_only_a_warning() {
    let capped = Capped::new();
    let project = &capped.project;
    let files =
        [".claude/rules/a.md", ".claude/skills/a/SKILL.md", ".claude/agents/a.md", ".mcp.json", "import.md"];
    for file in files.into_iter().chain([".env"]) {
        project.write(file, "");
        inflate(project.path(file));
    }
    inflate(project.scratch().join("user/.claude.json"));
    project.write("AGENTS.md", format!("@import.md {}", "@AGENTS.md ".repeat(20_000)));
    project.model.script([Reply::text("Fine.")]);
    let warnings = project.run(&["run", "Go."]).success().stderr;
    files.into_iter().chain([".claude.json"]).for_each(|file| assert_contains(&warnings, file));
    fs::remove_file(project.scratch().join("user/.claude.json")).unwrap();
    capped.assert_lives_on();
}

#[test]
fn an_mcp_server_that_sends_too_much_is_cut_or_has_failed() {
    let capped = Capped::new();
    let project = &capped.project;
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/faulty.py");
    project.set("permissions.allow", json!(["mcp:*/*"]));
    project.set("mcp.f.command", json!(["python3", server, project.scratch().join("server.log")]));
    project.set("mcp.f.wait", "30s");
    capped.check_calls([
        ("mcp__f__echo", json!({"rows": 99_000}), r#"{"rows":[{"a":0},"#),
        ("mcp__f__big", json!({}), "éé"),
        ("mcp__f__echo", json!({"rows": 800_000}), "200000 JSON values"),
        ("mcp__f__endless", json!({}), "16 MiB"),
    ]);
}

#[test]
fn a_remote_mcp_server_is_bounded_alike_in_a_document_an_error_and_a_stream() {
    let capped = Capped::new();
    let server = Remote::start(&capped.project, "r", "open");
    server.configure(&capped.project);
    let flood = |how: Value, words| ("mcp__r__echo", json!({"flood": how}), words);
    capped.check_calls([
        flood(json!({"rows": 99_000}), r#"{"rows":[{"a":0},"#),
        flood(json!({"rows": 2, "stream": true}), r#"{"rows":[{"a":0},"#),
        flood(json!({"rows": 800_000}), "200000 JSON values"),
        flood(json!({"rows": 800_000, "status": 500}), "HTTP 500"),
        flood(json!({"rows": 0}), "16 MiB"),
        flood(json!({"rows": 0, "stream": true}), "server"),
    ]);
}

#[test]
fn a_page_a_list_of_models_and_a_key_of_any_size_are_cut_or_refused() {
    let (capped, web) = (Capped::new(), Web::start());
    let project = &capped.project;
    web.page(
        "/v1/models",
        "200 OK\r\nContent-Type: application/json",
        format!("{{\"data\":{}}}", too_many_rows()),
    );
    project.set("providers.many.base_url", format!("{}/v1", web.url()));
    project.set("providers.keyed.base_url", format!("{}/v1", web.url()));
    project.set("providers.keyed.api_key_command", json!(["cat", "/dev/zero"]));
    let warnings = project.rpc().call("models", json!({}))["warnings"].to_string();
    ["300000 JSON values", "16"].into_iter().for_each(|words| assert_contains(&warnings, words));

    project.set_env("http_proxy", web.url());
    project.set("permissions.allow", vec!["host:a.test"]);
    web.page("/long", "200 OK\r\nContent-Type: text/plain", "a line of the page\n".repeat(1 << 20));
    web.page("/deep", "200 OK\r\nContent-Type: text/html", format!("<p>Top</p>{}", "<div>".repeat(2000)));
    capped.check_calls([
        ("fetch", json!({"url": "http://a.test/long"}), "a line of the page"),
        ("fetch", json!({"url": "http://a.test/deep"}), "Top"),
    ]);
}

#[test]
fn a_request_to_the_proxy_with_an_endless_head_is_refused() {
    let capped = Capped::new();
    capped.project.use_the_sandbox();
    let command = format!(
        "proxy=${{http_proxy#http://}}; exec 3<> /dev/tcp/${{proxy/:/\\/}}; \
         (printf 'GET '; head -c {FLOOD} /dev/zero) >&3; head -n 1 <&3"
    );
    capped.check_calls([("shell", json!({"command": command}), "400 Bad Request")]);
}
