//! An editor's buffers.

use serde_json::json;

use super::Capped;
use crate::buffers::editor::Editor;
use crate::harness::assert_contains;

const LARGEST: usize = 8 << 20;

#[test]
fn all_the_buffers_that_fit_may_be_unsaved_and_one_more_is_seen_as_it_is_saved() {
    let capped = Capped::new();
    let project = &capped.project;
    let mut editor = Editor::start(project, json!({}));
    let filling = format!("{}\n", "x".repeat(4095)).repeat((LARGEST >> 12) - 1);
    project.write("small.txt", "saved\n");
    editor.load(project, "small.txt", "typed\n");
    for number in 0..9 {
        project.write(format!("{number}.txt"), format!("saved\n{filling}"));
        editor.load(project, &format!("{number}.txt"), &format!("typed\n{filling}"));
    }
    assert_contains(&editor.warning(), "8.txt");

    let [all, last, past] = project.run_tools([
        ("grep", json!({"pattern": "typed"})),
        ("read", json!({"path": "7.txt", "limit": 1})),
        ("read", json!({"path": "8.txt", "limit": 1})),
    ]);
    assert_contains(all.ok(), "small.txt:1:typed");
    assert_contains(&editor.warnings().concat(), "too much unsaved text");
    assert!(last.ok().starts_with("1\ttyped\n") && past.ok().starts_with("1\tsaved\n"));
    capped.assert_lives_on();
}

#[test]
fn the_most_lines_are_merged_and_a_buffer_of_millions_is_taken_whole_or_not_at_all() {
    let capped = Capped::new();
    let project = &capped.project;
    let mut editor = Editor::start(project, json!({}));
    for (file, lines, is_merged) in [("most.txt", 249_998, true), ("more.txt", 3 << 20, false)] {
        let blanks = "\n".repeat(lines);
        project.write(file, format!("saved\n{blanks}end\n"));
        editor.load(project, file, &format!("typed\n{blanks}end\n"));
        let read = || project.run_tool("read", json!({"path": file, "limit": 1})).output;
        assert!(read().starts_with("1\ttyped\n"));

        project.write(file, format!("saved\n{blanks}END\n"));
        assert_contains(&read(), if is_merged { "1\ttyped\n" } else { "conflict with this text" });
    }
    assert!(editor.lsp.call("hello", json!({})).is_object());
    capped.assert_lives_on();
}
