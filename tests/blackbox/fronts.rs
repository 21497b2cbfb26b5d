//! The terminal and standard LSP draw any question whole, and answer it. `tests/editors/acp` has the same for ACP.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{Project, Reply, assert_contains};
use crate::standard::editor::Editor;
use crate::terminal::{Terminal, session_ids};

const ASKING: &str = "Type your answer, then Enter.";
const DESTRUCTIVE: &str = "git reset --hard";

/// The model asks for a choice and then for words. Its first option would clear a careless screen.
fn inquiring_project() -> Project {
    let project = Project::new();
    project.model.script([
        Reply::call("ask", json!({"question": "Which store?", "options": ["SQLite\x1b[2J", "Postgres"]})),
        Reply::call("ask", json!({"question": "Where is the schema?"})),
        Reply::text("Thanks."),
    ]);
    project
}

#[track_caller]
fn assert_model_heard_the_answers(project: &Project) {
    assert_contains(project.model.request(2).last_text(), "Postgres");
    assert_contains(project.model.request(3).last_text(), "db/schema.sql");
}

/// Gives the caution of the session's first step, as the service words it.
fn caution(project: &Project) -> String {
    let page = project.rpc().call("transcript", json!({"sessionId": session_ids(project)[0]}));
    page["items"][1]["cautions"][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_caution_stands_under_its_question_in_each_front_and_in_the_menu_that_covers_it() {
    let project = Project::new();
    project.unset("permissions.shell");
    project.model.script([Reply::shell(DESTRUCTIVE)]);
    let run = project.run(&["run", "Go"]).exits_with(3).stderr;
    let caution = caution(&project);
    let shown = format!("$ {DESTRUCTIVE}\n  ! {caution}\n");
    assert_contains(&run, &shown);
    assert_contains(&project.run(&["attach"]).exits_with(3).stdout, &shown);
    assert_contains(&project.run(&["state"]).success().stdout, &caution);

    let mut editor = Editor::at_prompt(&project);
    editor.panel(&shown);
    let prompt = editor.prompt();
    assert_eq!(editor.menu(&prompt, 0)[0]["title"], format!("Allow: {DESTRUCTIVE} · {caution}"));
}

#[test]
fn a_call_that_nobody_was_asked_about_shows_its_caution_too() {
    let project = Project::new();
    project.model.script([Reply::shell(DESTRUCTIVE), Reply::text("Gone.")]);
    let run = project.run(&["run", "--yes", "Go"]).success().stderr;
    let shown = format!("● Run {DESTRUCTIVE}\n  ! {}\n", caution(&project));
    assert_contains(&run, &shown);
    assert_contains(&Editor::at_prompt(&project).panel("Gone."), &shown);
}

#[test]
fn attach_answers_a_choice_by_its_number_and_a_question_in_words() {
    let project = inquiring_project();
    let terminal = Terminal::run(&project, "sidekeep attach");
    terminal.wait_for("───");
    terminal.enter("Go");
    assert_snapshot!("choosing", terminal.settled(ASKING));
    terminal.enter("2");
    terminal.wait_for("? Where is the schema?");
    terminal.settled(ASKING);
    terminal.enter("db/schema.sql");
    terminal.wait_for("Done in");
    assert_snapshot!("chosen", terminal.settled("Ctrl-D detaches"));
    assert_model_heard_the_answers(&project);
}

#[test]
fn run_on_a_terminal_answers_a_choice_by_its_label_and_a_question_in_words() {
    let project = inquiring_project();
    let terminal = Terminal::run(&project, "sidekeep run Go; echo code $?");
    terminal.wait_for("2. Postgres");
    terminal.settled("›");
    terminal.enter("postgres");
    terminal.wait_for("? Where is the schema?");
    terminal.settled("›");
    terminal.enter("/srv/db/schema.sql");
    terminal.wait_for("code 0");
    assert_model_heard_the_answers(&project);
}

#[test]
fn standard_lsp_offers_each_option_as_a_code_action_and_takes_words() {
    let project = inquiring_project();
    let mut editor = Editor::at_prompt(&project);
    editor.send("Go");
    assert_contains(&editor.panel("? Which store?"), r"1. SQLite\u{1b}[2J");
    editor.act_in_prompt("Postgres");
    editor.panel("? Where is the schema?");
    editor.send("/answer db/schema.sql");
    assert_contains(&editor.panel("Thanks."), "? Which store?\n  ✓ Postgres\n");
    assert_model_heard_the_answers(&project);
}

#[test]
fn the_panel_leaves_out_a_steps_output_and_keeps_a_reply_that_looks_like_it() {
    let project = Project::new();
    project.model.script([Reply::shell("echo $((6 * 7))"), Reply::text("Look:\n    indented\n  │ barred")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Go");
    let panel = editor.panel("Done in");
    assert_contains(&panel, "● Run echo $((6 * 7))\n\nLook:\n    indented\n  │ barred\n");
    assert_contains(&editor.page("transcript", "").text, "  │ 42\n");
}
