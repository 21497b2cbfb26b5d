//! Buffers that the disk has left behind.

use super::*;
use crate::harness::{Gate, Reply};

const OVERWROTE: &str = "overwrote your change to a.txt";

/// The session that edited the file behind an unmodified buffer.
fn overtake(project: &Project) -> String {
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [edit("four", "FOUR")])[0].ok();
    session
}

#[test]
fn an_unmodified_buffer_is_not_read_and_not_edited() {
    let (project, mut editor) = opened();
    let [_, seen] = project.run_tools([edit("four", "FOUR"), read()]);
    assert_eq!(seen.unnumbered(), EDITED);
    project.write(FILE, "by git\n");
    assert_eq!(project.run_tools([read()])[0].unnumbered(), "by git\n");
    assert_eq!(editor.edits_offered(), 0);
}

#[test]
fn a_reload_is_no_modification_even_if_the_agent_has_gone_on_since() {
    let (project, mut editor) = opened();
    project.run_tools([edit("four", "FOUR"), edit("FOUR", "4")]);
    editor.reload_as(EDITED);
    assert_eq!(project.run_tools([read()])[0].unnumbered(), SAVED.replace("four", "4"));
    editor.reload_as(&project.read(FILE));
    editor.save();
    assert_eq!((editor.edits_offered(), editor.warnings()), (0, vec![]));
}

#[test]
fn a_stale_buffer_gets_the_agents_edit_at_its_first_change() {
    let project = Project::new();
    project.write(FILE, SAVED);
    let mut editor = Editor::start(&project, json!({ "initializationOptions": null }));
    editor.load(&project, FILE, SAVED);
    overtake(&project);
    editor.replace("one", "one, mine");
    assert_eq!(project.run_tools([read()])[0].unnumbered(), BOTH);
    editor.accept();
    editor.save();
    assert_eq!(project.read(FILE), BOTH);
    assert!(!editor.warnings().concat().contains("overwrote"));
}

#[test]
fn an_edit_keeps_both_the_unsaved_text_and_what_something_else_wrote_meanwhile() {
    let (project, mut editor) = typed();
    project.write(FILE, EDITED);
    project.run_tools([edit("two", "2")])[0].ok();
    editor.accept();
    let all = BOTH.replace("two", "2");
    assert_eq!([project.read(FILE), editor.text], [all.clone(), all]);
}

#[test]
fn a_stale_buffer_is_still_not_read_after_its_front_restarts() {
    let (project, editor) = opened();
    overtake(&project);
    drop(editor);
    let _editor = Editor::open(&project, FILE, SAVED);
    assert_eq!(project.run_tools([read()])[0].unnumbered(), EDITED);
}

#[test]
fn typing_on_a_line_that_the_agent_changed_leaves_both_versions_and_tells_both() {
    let (project, mut editor) = opened();
    overtake(&project);
    editor.replace("four", "fou");
    editor.replace("fou", "fo");
    assert_contains(&editor.warning(), "lines that you have changed too");
    let [seen, edited] = project.run_tools([read(), edit("two", "2")]);
    assert_contains(
        &seen.unnumbered(),
        &format!("{EDITED}[An editor has unsaved changes to a.txt that conflict"),
    );
    edited.ok();
    assert_eq!((project.read(FILE), editor.edits_offered()), (EDITED.replace("two", "2"), 0));
}

#[test]
fn a_save_that_overwrites_an_edit_is_told_to_the_user_and_once_to_the_model_though_both_had_quit() {
    let (project, mut editor) = opened();
    let session = overtake(&project);
    project.stop_service();
    editor.save();
    assert_contains(&editor.warning(), "saving a.txt overwrote the agent's change");
    drop(editor);
    assert_eq!(project.service_pid(), None);

    let mut rpc = project.rpc();
    project.model.script([Reply::text("Oh."), Reply::text("Yes.")]);
    rpc.turn(&session, "Go on.");
    rpc.turn(&session, "And on.");
    let request = project.model.requests().pop().unwrap();
    assert_eq!(String::from_utf8_lossy(&request.body).matches(OVERWROTE).count(), 1);
}

#[test]
fn an_edit_that_reached_the_buffer_is_lost_if_it_is_undone_there_but_not_if_it_is_reworked() {
    for (was_reloaded, word, is_lost) in
        [(false, "four", true), (true, "four", true), (false, "Four!", false)]
    {
        let (project, mut editor) = opened();
        overtake(&project);
        if was_reloaded {
            editor.reload_as(EDITED);
        } else {
            editor.replace("one", "one, mine");
            editor.accept();
        }
        editor.replace("FOUR", word);
        editor.save();
        assert_eq!(editor.warnings().concat().contains("overwrote"), is_lost, "{was_reloaded} {word}");
    }
}

#[test]
fn a_running_turn_hears_of_it_with_its_next_result() {
    let (project, mut editor) = opened();
    let gate = Gate::new();
    let (name, arguments) = edit("four", "FOUR");
    let glob = Reply::call("glob", json!({ "pattern": "*" })).and_gate(&gate);
    project.model.script([Reply::call(name, arguments), glob, Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Edit.");
    rpc.event("ToolResult");
    editor.save();
    gate.open();
    rpc.answer(&session);
    assert_contains(&String::from_utf8_lossy(&project.model.request(3).body), OVERWROTE);
}

#[test]
fn a_save_is_not_taken_for_a_reload_when_the_front_lags_behind_the_editor() {
    let (project, mut editor) = opened();
    overtake(&project);
    project.write(FILE, TYPED);
    editor.replace("one", "one, mine");
    editor.report_save();
    assert_contains(&editor.warning(), "overwrote");
}
