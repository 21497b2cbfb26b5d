//! What the editor's language servers say reaches the model.

use serde_json::{Value, json};

use super::editor::Editor;
use super::{FILE, SAVED, edit};
use crate::harness::*;

fn editor_that_tells(project: &Project) -> Editor {
    project.write(FILE, SAVED);
    Editor::start(project, json!({ "initializationOptions": { "standardUi": false, "diagnostics": true } }))
}

/// Answers the front's request of this number.
fn tell(editor: &mut Editor, number: u64, problems: &[(u32, u8, &str)]) {
    let id = format!("buffers/{number}");
    let request = editor.lsp.message("a request for diagnostics", |message| message["id"] == id);
    assert_eq!(request["method"], "sidekeep/diagnostics");
    assert!(request["params"]["uri"].as_str().unwrap().ends_with(FILE));
    let diagnostic = |(line, severity, message): &(u32, u8, &str)| json!({ "range": { "start": { "line": line, "character": 0 } }, "severity": severity, "message": message });
    let diagnostics: Vec<Value> = problems.iter().map(diagnostic).collect();
    editor.lsp.send(json!({ "jsonrpc": "2.0", "id": id, "result": { "diagnostics": diagnostics } }));
}

#[test]
fn after_the_last_edit_of_a_reply_the_model_hears_of_the_errors_that_are_new() {
    let project = Project::new();
    let mut editor = editor_that_tells(&project);
    let edits = Reply::call("edit", edit("one", "1").1).and_call("edit", edit("two", "2").1);
    project.model.script([edits, Reply::text("Done.")]);
    let session = editor.lsp.start_turn("Go");
    tell(&mut editor, 1, &[(2, 1, "old")]);
    tell(&mut editor, 2, &[(0, 1, "new,\n  in two lines"), (1, 2, "a warning"), (3, 1, "old")]);
    editor.lsp.answer(&session);
    assert_eq!(
        project.model.request(2).texts("tool"),
        [
            "Edited a.txt.",
            "Edited a.txt.\n[The user's editor shows new errors:\na.txt:1: error: new, in two lines]\n"
        ]
    );
}

#[test]
fn it_hears_of_them_also_if_the_last_edit_fails() {
    let project = Project::new();
    let mut editor = editor_that_tells(&project);
    let edits = Reply::call("edit", edit("one", "1").1).and_call("edit", edit("absent", "2").1);
    project.model.script([edits, Reply::text("Done.")]);
    let session = editor.lsp.start_turn("Go");
    tell(&mut editor, 1, &[]);
    tell(&mut editor, 2, &[(0, 1, "broken")]);
    editor.lsp.answer(&session);
    assert_contains(project.model.request(2).last_text(), "a.txt:1: error: broken");
}

#[test]
fn the_model_can_ask_for_the_problems_of_a_file() {
    let project = Project::new();
    let mut editor = editor_that_tells(&project);
    project.model.script([Reply::call("diagnostics", json!({ "path": FILE })), Reply::text("Done.")]);
    let session = editor.lsp.start_turn("Go");
    tell(&mut editor, 1, &[(0, 2, "unused"), (1, 4, "a hint"), (3, 1, "broken")]);
    editor.lsp.answer(&session);
    assert_eq!(project.model.request(2).last_text(), "a.txt:4: error: broken\na.txt:1: warning: unused\n");
}

#[test]
fn an_editor_that_does_not_answer_holds_up_no_edit_and_one_that_did_not_offer_is_not_asked() {
    let project = Project::new();
    let mut silent = editor_that_tells(&project);
    assert_eq!(project.run_tools([edit("one", "1")])[0].ok(), "Edited a.txt.");
    silent.lsp.close();

    let mut editor = Editor::open(&project, "other.txt", "");
    let [edited, asked] = project.run_tools([edit("two", "2"), ("diagnostics", json!({ "path": FILE }))]);
    assert_eq!(edited.ok(), "Edited a.txt.");
    assert_contains(asked.failure(), "no editor");
    editor.edits_offered();
    assert!(editor.lsp.received().iter().all(|message| message["method"] != "sidekeep/diagnostics"));
}
