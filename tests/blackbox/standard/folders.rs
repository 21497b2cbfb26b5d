//! An editor with several workspace folders.

use std::fs;
use std::path::{Path, PathBuf};

use lsp_types::Url;
use serde_json::{Value, json};

use super::Editor;
use crate::harness::{Project, Reply, assert_contains};

fn listed(paths: &[&Path]) -> Value {
    paths.iter().map(|path| json!({"uri": Url::from_file_path(path).unwrap(), "name": ""})).collect()
}

/// At the prompt, with the project's workspace and a second folder.
fn two(project: &Project) -> (Editor<'_>, PathBuf) {
    let second = project.scratch().join("second földer");
    fs::create_dir_all(&second).unwrap();
    let folders = listed(&[&project.workspace, &second]);
    let mut editor = Editor::with_params(project, json!({"workspaceFolders": folders}));
    editor.page("prompt", "");
    (editor, second)
}

#[test]
fn a_question_about_a_file_goes_to_its_folder_with_what_was_attached_in_another() {
    let project = Project::new();
    project
        .model
        .script([Reply::call("write", json!({"path": "made", "content": ""})), Reply::text("Made.")]);
    let (mut editor, second) = two(&project);
    editor.panel("New session · in workspace");
    for file in [project.path("a.py"), second.join("b.py")] {
        let uri = editor.open(&file, "pass\n");
        editor.act(&uri, 0, "ask about this file");
    }
    let attached = format!("{} (line 1), file quote b.py", project.path("a.py").display());
    assert_contains(&editor.panel("in second földer"), &attached);
    editor.send("Compare them");
    editor.panel("Made.");
    assert_eq!((second.join("made").exists(), project.exists("made")), (true, false));

    drop(editor);
    assert_contains(&two(&project).0.panel("Made."), "in second földer");
}

#[test]
fn a_folder_is_picked_or_named_and_one_that_is_removed_is_left() {
    let project = Project::new();
    project.model.script([Reply::text("Here."), Reply::text("There.")]);
    let (mut editor, second) = two(&project);
    editor.send("One");
    editor.panel("Here.");
    editor.act_in_prompt("Workspace folders");
    let folders = editor.shown();
    editor.act(&folders.uri, folders.line_of("second földer"), "Choose this");
    editor.panel("New session · in second földer");
    editor.send("Two");
    editor.panel("There.");
    editor.send("/folder workspace");
    editor.panel("Here.");
    let refusal = editor.attempt("folder", json!([project.scratch()]));
    assert_contains(refusal["error"]["message"].as_str().unwrap(), second.to_str().unwrap());

    let event = json!({"added": [], "removed": listed(&[&project.workspace])});
    editor.lsp.notify("workspace/didChangeWorkspaceFolders", json!({"event": event}));
    assert_contains(&editor.panel("There."), " · in second földer");
}
