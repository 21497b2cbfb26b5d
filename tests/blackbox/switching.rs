//! What a person has taught another agent works here too.

mod agents;
mod commands;
mod instructions;
mod secrets;
mod skills;
mod trust;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Request, wait_until};

fn project() -> Project {
    answering(Project::new())
}

fn answering(project: Project) -> Project {
    project.model.respond_with(|_| Reply::text("Fine."));
    project
}

fn at_home(project: &Project, name: &str) -> PathBuf {
    project.scratch().join("user").join(name)
}

fn write_at_home(project: &Project, name: &str, text: &str) {
    let path = at_home(project, name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn skill(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}\n")
}

/// Runs a prompt in a new session, and gives its last request.
#[track_caller]
fn request_for(project: &Project, prompt: &str) -> Arc<Request> {
    project.run(&["run", prompt]).success();
    last_request(project)
}

fn last_request(project: &Project) -> Arc<Request> {
    project.model.requests().pop().unwrap()
}

#[track_caller]
fn system_prompt(project: &Project) -> String {
    request_for(project, "Hello").texts("system").concat()
}

/// The messages of one of the doctor's checks, with the scratch folder left out.
fn doctor(project: &Project, check: &str) -> String {
    let report = project.run(&["doctor", "--json"]).json();
    let findings = report["checks"].as_array().unwrap().iter().filter(|finding| finding["check"] == check);
    let messages: Vec<_> = findings.map(|finding| &finding["message"]).filter_map(Value::as_str).collect();
    messages.join("\n").replace(&format!("{}/", project.scratch().display()), "")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in turn in:\n{text}")).1
    });
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(!text.contains(part), "{part:?} is in:\n{text}"));
}

#[test]
fn a_project_that_was_set_up_for_another_agent_works_with_only_a_model_and_trust() {
    let project = answering(Project::sandboxed());
    let address = project.model.base_url();
    project.write_config(format!("model = 'test/scripted'\nproviders.test.base_url = '{address}'\n"));
    write_at_home(&project, ".claude/team.md", "Team rule.");
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/faulty.py");
    let docs = json!({"command": "python3", "args": [server, project.scratch().join("server.log"), "none"]});
    let files = [
        (".mcp.json", json!({"mcpServers": {"docs": docs}}).to_string()),
        ("CLAUDE.md", "@docs/rules.md\n".to_owned()),
        ("docs/rules.md", "Project rule.".to_owned()),
        ("CLAUDE.local.md", "@~/.claude/team.md".to_owned()),
        (".claude/rules/skills.md", "---\npaths: ['**/SKILL.md']\n---\nPath rule.".to_owned()),
        (".claude/skills/sum/SKILL.md", skill("Adds numbers", "Run scripts/sum.sh")),
        (".claude/skills/sum/scripts/sum.sh", "echo sum-$((40 + 2))".to_owned()),
        (".claude/commands/add.md", "Add $ARGUMENTS.".to_owned()),
        (
            ".claude/agents/reviewer.md",
            "---\nname: reviewer\ndescription: Checks sums\n---\nCheck twice.".to_owned(),
        ),
    ];
    files.iter().for_each(|(name, text)| project.write(name, text));
    project.run(&["trust"]).success();

    project.model.script([
        Reply::call("read", json!({"path": ".claude/skills/sum/SKILL.md"})),
        Reply::shell("sh .claude/skills/sum/scripts/sum.sh"),
    ]);
    project.run(&["run", "/add 40 and 2"]).success();
    let request = project.model.request(3);
    assert_in_order(request.texts("system")[0], &["Project rule.", "Team rule.", "- sum: Adds numbers"]);
    assert_in_order(
        &request.json()["messages"].to_string(),
        &["Add 40 and 2.", "Run scripts/sum.sh", "Path rule.", "sum-42"],
    );
    assert_in_order(
        agents::child_request(&project, "reviewer").texts("system")[0],
        &["Check twice.", "Project rule."],
    );
    wait_until("the server's tools", || request_for(&project, "Hello").tools().contains(&"mcp__docs__echo"));
    files.iter().for_each(|(name, text)| assert_eq!(project.read(name), *text));
}
