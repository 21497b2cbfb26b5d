//! What a person sends or saves: prompts, labels, settings and imports.

use std::fs;

use serde_json::{Value, json};
use sidekeep_protocol::limits::{self, PROMPT};

use super::{Capped, inflate};
use crate::harness::{Reply, assert_contains, brief, with};

/// Near the most that a message can carry.
const HUGE: usize = 15 << 20;

#[test]
fn the_longest_prompt_reaches_the_model_whole_and_an_endless_one_is_refused() {
    let capped = Capped::new();
    let (project, prompt) = (&capped.project, "x".repeat(PROMPT));
    project.model.script([Reply::text("Read.")]);
    project.run_with_input(&["run", "-"], &prompt).success();
    assert!(project.model.request(1).last_text() == prompt);

    for command in [&["run", "-"][..], &["attach", "--new"]] {
        let refusal = capped.pipe("tr '\\0' x < /dev/zero", command).exits_with(2).stderr;
        assert_contains(&refusal, &format!("the prompt is longer than the limit of {PROMPT} bytes"));
    }
    assert_contains(&capped.pipe("yes", &["run", "Read this."]).exits_with(2).stderr, "limit");
    let mut rpc = project.rpc();
    let request = json!({"sessionId": rpc.create_session(), "text": "x".repeat(HUGE)});
    assert_eq!(rpc.refused("prompt", request, "LIMIT_EXCEEDED")["data"]["limit"], PROMPT);
    capped.assert_lives_on();
}

#[test]
fn each_field_takes_its_limit_and_names_it_when_given_far_more() {
    fn quotes(count: usize, bytes: usize) -> Value {
        json!({"text": "See.", "attachments": vec![json!({"kind": "chat_quote", "quote": "x".repeat(bytes)}); count]})
    }
    type Params = fn(usize) -> Value;
    let cases: [(&str, usize, usize, Params); 5] = [
        ("renameSession", limits::LABEL, 1 << 20, |size| json!({"title": "x".repeat(size)})),
        ("pin", limits::PIN, 1 << 20, |size| json!({"text": "x".repeat(size)})),
        ("prompt", limits::ATTACHMENTS, 10_000, |count| quotes(count, 1)),
        ("prompt", PROMPT, 4 * PROMPT, |size| quotes(1, size)),
        ("spawn", limits::MISSION, 1 << 20, |size| json!({"brief": brief(&"x".repeat(size), "**")})),
    ];
    let capped = Capped::new();
    capped
        .project
        .model
        .intercept(|request| (!request.opens_with("Still")).then(|| Reply::empty().and_stall()));
    let mut rpc = capped.project.rpc();
    for (method, limit, far_more, params) in cases {
        let session = json!({"sessionId": rpc.create_session()});
        let id = rpc.begin(method, with(params(far_more), session.clone()));
        assert_contains(&rpc.response(id)["error"]["message"].to_string(), &limit.to_string());
        rpc.call(method, with(params(limit), session));
    }
    capped.assert_lives_on();
}

#[test]
fn instructions_may_fill_their_limit_and_no_file_is_read_past_it() {
    let capped = Capped::new();
    let (project, instructions) = (&capped.project, "x".repeat(256 << 10));
    project.write("AGENTS.md", &instructions);
    capped.assert_lives_on();
    assert!(project.model.request(1).texts("system")[0].contains(&instructions));

    fs::create_dir_all(project.path(".sidekeep/commands")).unwrap();
    for (name, code) in [("AGENTS.md", 0), (".sidekeep/config.toml", 2), (".sidekeep/commands/go.md", 2)] {
        inflate(project.path(name));
        project.model.script((code == 0).then(|| Reply::text("Gone.")));
        let refusal = project.run(&["run", "/go"]).exits_with(code).stderr;
        assert_contains(&refusal, &format!("{name}: is larger than the limit of 256 KiB"));
        fs::remove_file(project.path(name)).unwrap();
    }
    project.write(".sidekeep/config.toml", format!("model = {}", "[".repeat(200_000)));
    assert_contains(&project.run(&["run", "Go."]).exits_with(2).stderr, "config.toml:1: not valid TOML");
    fs::remove_file(project.path(".sidekeep/config.toml")).unwrap();
    capped.assert_lives_on();
}

#[test]
fn an_import_takes_its_longest_line_and_stops_reading_at_a_longer_one_or_at_what_is_no_export() {
    let capped = Capped::new();
    let project = &capped.project;
    capped.assert_lives_on();
    let exported = project.run(&["session", "export"]).success().stdout;
    let (header, rest) = exported.split_once('\n').unwrap();
    let later_kind_of_line = format!("{{\"note\":\"{}\"}}", "x".repeat((64 << 20) - 20));
    project.write("long.jsonl", format!("{header}\n{later_kind_of_line}\n{rest}"));
    project.run(&["session", "import", "long.jsonl"]).success();

    project.write("huge.jsonl", format!("{header}\n"));
    inflate(project.path("huge.jsonl"));
    let refusal = project.run(&["session", "import", "huge.jsonl"]).exits_with(1).stderr;
    assert_contains(&refusal, "line 2: it is longer than 64 MiB");
    let refusal = capped.pipe("yes", &["session", "import", "-"]).exits_with(1).stderr;
    assert_contains(&refusal, "cannot import stdin: line 1: this is not a file that");
    capped.assert_lives_on();
}
