//! What is written and not sent, and finding a session again.

use std::fs;

use serde_json::json;

use super::Editor;
use crate::harness::{Project, Reply, assert_contains};
use crate::terminal::session_ids;

#[test]
fn a_draft_stays_with_its_session_and_not_in_the_file_that_all_projects_share() {
    let project = Project::new();
    project.model.script([Reply::text("About apples.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Apples");
    editor.panel("About apples.");
    editor.type_prompt("More on apples");
    editor.order("new", json!([]));
    assert_eq!(editor.take_prompt_edit(), "");
    editor.type_prompt("Pears, perhaps");
    let file = editor.prompt().to_file_path().unwrap();
    fs::write(&file, "Pears, perhaps").unwrap();
    editor.lsp.notify("textDocument/didSave", json!({"textDocument": {"uri": editor.prompt()}}));
    editor.order("switch", json!([session_ids(&project)[0]]));
    assert_eq!(editor.take_prompt_edit(), "More on apples");
    assert_eq!(fs::read_to_string(file).unwrap(), "");
    drop(editor);

    let mut editor = Editor::at_prompt(&project);
    assert_eq!(editor.take_prompt_edit(), "More on apples");
    editor.order("new", json!([]));
    assert_eq!(editor.take_prompt_edit(), "Pears, perhaps");
}

#[test]
fn a_draft_still_arrives_if_the_editor_empties_the_prompt_under_its_edit() {
    let project = Project::new();
    project.model.script([Reply::text("About apples.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Apples");
    editor.panel("About apples.");
    editor.type_prompt("More on apples");
    editor.order("new", json!([]));
    editor.take_prompt_edit();
    editor.type_prompt(&format!("/switch {}", session_ids(&project)[0]));
    editor.order("send", json!([]));
    editor.seen("workspace/applyEdit", "More on apples");
    editor.type_prompt("");
    assert_eq!(editor.take_prompt_edit(), "More on apples");
}

#[test]
fn an_interrupt_gives_the_waiting_prompts_back_before_what_is_being_written() {
    let project = Project::new();
    project.model.script([Reply::text("Stuck").and_stall()]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Start");
    editor.send("/queue And then");
    editor.panel("queued: And then");
    editor.type_prompt("half a word");
    editor.order("interrupt", json!([]));
    assert_eq!(editor.take_prompt_edit(), "And then\n\nhalf a word");
}

#[test]
fn a_search_lists_what_all_sessions_said_and_opens_the_transcript_there() {
    let project = Project::new();
    project.model.script(["The quince is ripe.", "Later words.", "Other."].map(Reply::text));
    for arguments in [&["run", "Fruit"][..], &["run", "--continue", "More"], &["run", "Something else"]] {
        project.run(arguments).success();
    }
    let mut editor = Editor::at_prompt(&project);
    let hits = editor.page("search", "quince");
    let menu = editor.menu(&hits.uri, hits.line_of("quince is ripe"));
    editor.run(&menu[..1], "");
    let transcript = editor.shown();
    assert_contains(&transcript.text, "Later words.");
    let shown = editor.lsp.received().iter().rfind(|it| it["method"] == "window/showDocument").unwrap();
    assert_eq!(shown["params"]["selection"]["start"]["line"], transcript.line_of("The quince is ripe."));
}
