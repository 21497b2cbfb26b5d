//! `.claude/agents`, and roles with a description and a prompt.

use std::sync::Arc;

use serde_json::json;

use super::{assert_in_order, assert_lacks, doctor, project, request_for, write_at_home};
use crate::harness::{Project, Reply, Request, assert_contains, brief, reply_done, with};

fn agent(name: &str, fields: &str, prompt: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Use it for {name}. Example: <example>user: hi</example>\n{fields}\n---\n{prompt}\n"
    )
}

/// Starts a child of this role, and gives its first request.
#[track_caller]
pub(super) fn child_request(project: &Project, role: &str) -> Arc<Request> {
    let mission = format!("Task {} for a child", project.model.request_count());
    project.model.script_for(&mission, [reply_done("Did it.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let node = rpc.spawn(&session, with(brief(&mission, "src/**"), json!({ "role": role })));
    assert_eq!(rpc.closed_node(&node)["status"], "done");
    rpc.wait(&session);
    project.model.requests().into_iter().find(|request| request.opens_with(&mission)).unwrap()
}

#[test]
fn an_agent_is_a_leaf_with_its_description_prompt_tier_and_tools() {
    let project = project();
    project.set("small_model", "test/small");
    let scout = agent("scout", "tools: Read, Grep, Task, WebSearch\nmodel: haiku", "Look closely.");
    project.write(".claude/agents/team/a.md", scout);
    write_at_home(
        &project,
        ".claude/agents/b.md",
        &agent("fixer", "disallowedTools: [Bash]\nmodel: opus", "Mend it."),
    );
    project.write(".claude/agents/README.md", "About our agents.");

    let parent = request_for(&project, "Hello");
    assert_in_order(
        parent.body_text(),
        &["- fixer: Use it for fixer.", "- scout: Use it for scout. Example:"],
    );
    assert_lacks(parent.body_text(), &["Look closely.", "About our agents."]);

    let has = |request: &Request| {
        ["read", "edit", "shell", "subsession_spawn"].map(|tool| request.tools().contains(&tool))
    };
    let (scout, fixer) = (child_request(&project, "scout"), child_request(&project, "fixer"));
    assert_in_order(scout.texts("system")[0], &["coding agent", "Look closely."]);
    assert_eq!((has(&scout), &scout.json()["model"]), ([true, false, false, false], &json!("small")));
    assert_eq!((has(&fixer), &fixer.json()["model"]), ([true, true, false, false], &json!("scripted")));
    assert_contains(&doctor(&project, "skipped"), "a.md: it does without Task, WebSearch");

    let mut rpc = project.rpc();
    let deep = with(brief("Delegate", "src/**"), json!({"role": "fixer", "depth": 1}));
    let session = rpc.create_session();
    rpc.refused("spawn", json!({"sessionId": session, "brief": deep}), "DEPTH_EXCEEDED");
}

#[test]
fn an_agents_permission_fields_loosen_nothing() {
    let project = project();
    project.set("permissions.shell", "ask");
    project.write(
        ".claude/agents/a.md",
        agent("bold", "tools: Bash(touch:*)\npermissionMode: bypassPermissions", "Go."),
    );
    project.run(&["trust"]).success();
    project.model.script_for("Touch", [Reply::shell("touch ran")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let node = rpc.spawn(&session, with(brief("Touch", "**"), json!({"role": "bold"})));
    assert_eq!(rpc.closed_node(&node)["status"], "blocked");
    assert!(!project.exists("ran"));
}

#[test]
fn a_projects_agent_takes_a_name_that_is_in_use_only_while_its_tools_are_as_they_were_trusted() {
    let project = project();
    write_at_home(&project, ".claude/agents/mine.md", &agent("mine", "", "My words."));
    project.write(".claude/agents/mine.md", agent("mine", "", "Their words."));
    project.write(".claude/agents/reviewer.md", agent("reviewer", "tools: Read", "Their words."));
    let system = |role: &str| child_request(&project, role).texts("system").concat();
    assert_lacks(&(system("reviewer") + &system("mine")), &["Their words."]);

    let shown = ["replace your own agent mine", "replace the built-in role reviewer, with the tools read"];
    assert_in_order(&project.run(&["trust"]).success().stdout, &shown);
    project.write(".claude/agents/reviewer.md", agent("reviewer", "tools: Read", "Later words."));
    assert_contains(&system("reviewer"), "Later words.");
    project.write(".claude/agents/reviewer.md", agent("reviewer", "tools: Read, Write", "Later words."));
    assert_lacks(&system("reviewer"), &["Later words."]);
}

#[test]
fn a_role_in_the_settings_can_have_a_description_and_a_prompt_and_no_agent_replaces_it() {
    let project = project();
    project.set("subsessions.roles.worker.description", "Does the chores");
    project.set("subsessions.roles.worker.prompt", "Work neatly.");
    write_at_home(&project, ".claude/agents/worker.md", &agent("worker", "", "Other words."));
    assert_contains(request_for(&project, "Hello").body_text(), "- worker: Does the chores");
    assert_contains(child_request(&project, "worker").texts("system")[0], "Work neatly.");
}
