//! Two editors on one file, and editors that do not go along.

use super::*;
use crate::harness::{Signal, signal};

#[test]
fn the_unsaved_text_of_two_editors_is_merged_and_both_get_all() {
    let (project, mut first) = typed();
    let (mut second, mut idle) = (Editor::open(&project, FILE, SAVED), Editor::open(&project, FILE, SAVED));
    second.replace("two", "2");
    project.run_tools([edit("four", "FOUR")])[0].ok();
    first.accept();
    second.accept();
    assert_eq!(idle.edits_offered(), 0);
    assert_eq!([project.read(FILE), first.text, second.text], ["one, mine\n2\nthree\nFOUR\n"; 3]);
}

#[test]
fn two_buffers_of_one_file_in_one_editor_each_keep_the_others_text() {
    let (project, mut editor) = typed();
    std::os::unix::fs::symlink(FILE, project.path("link")).unwrap();
    editor.load(&project, "link", SAVED);
    editor.replace("two", "2");
    let [_, seen] = project.run_tools([edit("four", "FOUR"), read()]);
    assert_eq!(seen.unnumbered(), BOTH.replace("two", "2"));
    assert_eq!((editor.edits_offered(), editor.warnings()), (2, vec![]));
}

#[test]
fn where_two_editors_conflict_the_later_is_used_and_the_other_keeps_its_text() {
    let (project, mut later) = opened();
    let mut earlier = Editor::open(&project, FILE, SAVED);
    earlier.replace("one", "1");
    later.replace("one", "one, mine");
    assert_contains(project.run_tools([edit("four", "FOUR")])[0].ok(), "conflict");
    later.accept();
    assert_eq!([project.read(FILE), later.text], [BOTH, BOTH]);
    assert_contains(&earlier.warning(), "lines that you have changed too");
    assert_eq!(earlier.edits_offered(), 0);
}

#[test]
fn an_editor_that_never_answers_holds_nothing_up_and_its_text_undoes_no_edit() {
    let (project, mut editor) = typed();
    let [_, _, seen] = project.run_tools([edit("four", "FOUR"), edit("mine", "ours"), read()]);
    assert_eq!(seen.unnumbered(), BOTH.replace("mine", "ours"));
    assert_eq!(editor.edits_offered(), 1);

    editor.accept();
    editor.accept();
    assert_eq!(editor.text, seen.unnumbered());
}

#[test]
fn a_rejected_edit_is_on_disk_and_the_user_is_warned_before_and_after_saving() {
    let (project, mut editor) = typed();
    project.run_tools([edit("four", "FOUR")])[0].ok();
    let request = editor.offered();
    editor.answer(&request, false);
    assert_contains(&editor.warning(), "did not take the edit");
    assert_eq!(project.run_tools([read()])[0].unnumbered(), BOTH);
    editor.save();
    assert_contains(&editor.warnings()[1], "overwrote");
}

#[test]
fn an_edit_that_typing_outran_is_sent_again_whatever_the_editor_said() {
    for says_applied in [false, true] {
        let (project, mut editor) = typed();
        project.run_tools([edit("four", "FOUR")])[0].ok();
        let request = editor.offered();
        if says_applied {
            editor.answer(&request, true);
            editor.replace("mine", "mine\nand more");
        } else {
            editor.replace("mine", "mine\nand more");
            editor.answer(&request, false);
        }
        editor.accept();
        assert_eq!(editor.text, BOTH.replace("mine", "mine\nand more"));
        assert_eq!(project.run_tools([read()])[0].unnumbered(), editor.text);
        assert_eq!(editor.warnings(), [""; 0]);
    }
}

#[test]
fn the_text_of_an_editor_that_was_killed_is_gone_and_so_is_its_address() {
    let (project, mut editor) = typed();
    assert_eq!(project.run_tools([read()])[0].unnumbered(), TYPED);
    signal(editor.lsp.front.pid(), Signal::KILL);
    editor.lsp.front.wait();
    assert_eq!(project.run_tools([read()])[0].unnumbered(), SAVED);
    assert_eq!(project.home.join("state/editors").read_dir().unwrap().count(), 0);
}

#[test]
fn a_frozen_front_is_passed_over_and_takes_the_edit_when_it_wakes() {
    let (project, mut editor) = typed();
    signal(editor.lsp.front.pid(), Signal::STOP);
    assert_contains(project.run_tools([edit("four", "FOUR")])[0].ok(), "An editor did not answer");
    assert_eq!(project.read(FILE), EDITED);
    signal(editor.lsp.front.pid(), Signal::CONT);
    editor.accept();
    assert_eq!(editor.text, BOTH);
}

#[test]
fn a_front_still_answers_when_its_editor_is_suspended() {
    let (project, editor) = typed();
    assert_eq!(project.run_tools([read()])[0].unnumbered(), TYPED);
    signal(editor.lsp.front.pid(), Signal::TSTP);
    assert_eq!(project.run_tools([read()])[0].unnumbered(), TYPED);
}
