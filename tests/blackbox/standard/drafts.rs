//! What is written and not sent, and finding a session again.

use std::fs;

use lsp_types::Url;
use serde_json::{Value, json};

use super::Editor;
use crate::harness::{Project, Reply, assert_contains, wait_until, with};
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

/// Another window takes the session's draft over, and clears it. Gives what that held.
fn clear_elsewhere(project: &Project, session: &str) -> Value {
    let (mut other, key) = (project.rpc(), json!({"sessionId": session, "front": "lsp"}));
    let taken = other.call("readDraft", key.clone());
    other.call("saveDraft", with(key, json!({"text": ""})));
    taken
}

#[test]
fn a_draft_that_another_window_cleared_is_kept_at_quitting_and_so_is_the_last_key() {
    let project = Project::new();
    project.model.script([Reply::text("About apples.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Apples");
    editor.type_prompt("More on apples");
    let session = session_ids(&project).remove(0);
    wait_until("the draft to be saved", || clear_elsewhere(&project, &session)["text"] == "More on apples");
    let shutdown = editor.lsp.request("shutdown", json!(null));
    editor.lsp.result(shutdown);
    drop(editor);

    let mut editor = Editor::at_prompt(&project);
    assert_eq!(editor.take_prompt_edit(), "More on apples");
    editor.type_prompt("More on apples!");
    editor.lsp.close();
    assert_eq!(clear_elsewhere(&project, &session)["text"], "More on apples!");
}

/// An editor in the review of one change, and the file that has it.
fn reviewing(project: &Project) -> (Editor<'_>, Url) {
    project.model.script([
        Reply::call("write", json!({"path": "a.txt", "content": "new\n"})),
        Reply::text("Written."),
    ]);
    let mut editor = Editor::at_prompt(project);
    editor.send("Write it");
    editor.panel("Written.");
    editor.panel("Done");
    let file = editor.open(&project.path("a.txt"), "new\n");
    editor.order("review", json!([]));
    (editor, file)
}

#[test]
fn half_a_comment_outlasts_the_editor_and_comments_take_the_attachments_along() {
    let project = Project::new();
    let (mut editor, file) = reviewing(&project);
    editor.act(&file, 0, "comment on this change");
    editor.type_prompt("Why so sh");
    editor.lsp.close();

    project.write("a.gif", b"GIF89a\x01\x00\x01\x00\x00\x00");
    project.model.script([Reply::text("Because.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.panel("1 comment");
    editor.order("image", json!(["a.gif"]));
    editor.send("Like this");
    let sent = project.model.request(3);
    for part in ["Why so sh", "+new", "Like this", "R0lGODlhAQABAAAA"] {
        assert_contains(sent.body_text(), part);
    }
    editor.panel_without("With this prompt");
}

#[test]
fn a_review_outlasts_a_refusal_to_read_it() {
    let project = Project::new();
    let (mut editor, file) = reviewing(&project);
    editor.seen("textDocument/publishDiagnostics", "The agent added 1 line");
    project.stop_service();
    let (journal, aside) = (project.store().journal(), project.scratch().join("journal.db"));
    fs::rename(&journal, &aside).unwrap();
    fs::write(&journal, "This is no database, but it is long enough to have the header of one. ".repeat(9))
        .unwrap();
    editor.lsp.notify("textDocument/didSave", json!({"textDocument": {"uri": file}}));
    editor.panel("journal.db");
    fs::rename(&aside, &journal).unwrap();
    editor.act(&file, 0, "reject this change");
    assert!(!project.exists("a.txt"));
}

#[test]
fn a_table_is_set_in_columns_on_the_transcripts_page_unless_it_is_code() {
    let project = Project::new();
    let why = "It is long. ".repeat(9);
    let reply = Reply::text("So:\n\n| Name | Wh")
        .and_text(format!("y |\n|---|---|\n| one | {why}|\n\n```md\n|a|\n|-|\n```"));
    project.model.script([reply]);
    project.run(&["run", "Compare"]).success();
    let page = Editor::at_prompt(&project).page("transcript", "").text;
    assert_contains(&page, "So:\n\nName │ Why\n─────┼─");
    assert_contains(&page, "\n     │ ");
    assert_contains(&page, "\n\n```md\n|a|\n|-|\n```");
}
