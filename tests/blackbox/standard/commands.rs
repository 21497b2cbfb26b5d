//! The table of commands, as workspace commands and in the prompt.

use serde_json::json;

use super::Editor;
use crate::harness::{Project, Reply, assert_contains, wait_until};
use crate::slash::{names, table};

#[test]
fn the_workspace_commands_are_the_tables_and_each_is_carried_out() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    project.run(&["run", "Go"]).success();
    let mut editor = Editor::at_prompt(&project);
    let advertised = editor.capabilities["executeCommandProvider"]["commands"].as_array().unwrap().clone();
    assert!(advertised.contains(&json!("sidekeep.approve")), "an alias is missing: {advertised:?}");
    let rows = table(&project, Some("lsp"));
    // These two leave the session, which the others need.
    let (last, first): (Vec<_>, Vec<_>) =
        names(&rows).into_iter().partition(|name| ["archive", "new"].contains(name));
    for name in first.into_iter().chain(last) {
        assert!(advertised.contains(&json!(format!("sidekeep.{name}"))), "{name} is not advertised");
        let answer = editor.attempt(name, json!([])).to_string();
        assert!(!answer.contains("not offered") && !answer.contains("no command /"), "{name}: {answer}");
    }
}

#[test]
fn a_page_that_only_looks_starts_no_service() {
    let project = Project::new();
    project
        .model
        .script([Reply::call("write", json!({"path": "a.txt", "content": "one\n"})), Reply::text("Ok.")]);
    project.run(&["run", "Write it"]).success();
    project.stop_service();
    let mut editor = Editor::start(&project);
    assert_contains(&editor.page("diff", "").text, "+one");
    assert_contains(&editor.page("history", "").text, "Before: Write it");
    assert_contains(&editor.page("help", "").text, "/checkpoint [LABEL]");
    let found = editor.page("events", "write it").text;
    assert!(found.contains("UserInput") && !found.contains("ToolResult"), "{found}");
    assert_eq!(project.service_pid(), None);
}

#[test]
fn a_command_in_the_prompt_gives_way_to_the_text_that_it_composes() {
    let project = Project::new();
    project.model.script([Reply::text("Ok.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("/plan Look around");
    assert_eq!(project.model.request(1).last_text(), "Look around");
    editor.panel("Idle · plan mode");
    editor.type_prompt("/rename");
    editor.order("send", json!([]));
    editor.seen("workspace/applyEdit", "/rename Look around");
    editor.type_prompt("/pin Use tabs");
    editor.order("send", json!([]));
    let (mut rpc, session) = (project.rpc(), crate::terminal::session_ids(&project).remove(0));
    wait_until("the pin", || rpc.state(&session)["pins"] == json!(["Use tabs"]));
}
