//! The agent and an editor's open buffers.

mod diagnostics;
pub mod editor;
mod editors;
mod faults;
mod stale;
mod undo;

use serde_json::{Value, json};

use crate::harness::{Project, assert_contains};
use editor::Editor;

const FILE: &str = "a.txt";
const SAVED: &str = "one\ntwo\nthree\nfour\n";
const TYPED: &str = "one, mine\ntwo\nthree\nfour\n";
const EDITED: &str = "one\ntwo\nthree\nFOUR\n";
const BOTH: &str = "one, mine\ntwo\nthree\nFOUR\n";

fn read() -> (&'static str, Value) {
    ("read", json!({ "path": FILE }))
}

fn edit(old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({ "path": FILE, "old": old, "new": new }))
}

/// `SAVED` on disk, and in an editor.
fn opened() -> (Project, Editor) {
    let project = Project::new();
    project.write(FILE, SAVED);
    let editor = Editor::open(&project, FILE, SAVED);
    (project, editor)
}

/// The same, with `TYPED` unsaved.
fn typed() -> (Project, Editor) {
    let (project, mut editor) = opened();
    editor.replace("one", "one, mine");
    (project, editor)
}

#[test]
fn a_patch_goes_on_top_of_unsaved_text_and_does_not_delete_it() {
    let (project, mut editor) = typed();
    project.set("model", "test/gpt-5.4");
    let patch =
        |body: &str| ("apply_patch", json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") }));
    let [deleted, edited] = project.run_tools([
        patch("*** Delete File: a.txt"),
        patch("*** Add File: b.txt\n+b\n*** Update File: a.txt\n-four\n+FOUR"),
    ]);
    assert_contains(deleted.failure(), "unsaved changes in an editor");
    edited.ok();
    editor.accept();
    assert_eq!([project.read(FILE), editor.text.clone()], [BOTH, BOTH]);
}

#[test]
fn typing_starts_nothing_and_a_service_that_another_client_starts_sees_the_text() {
    let (project, _editor) = typed();
    assert!(!project.home.join("state/stores").exists());
    assert_eq!(project.run_tools([read()])[0].unnumbered(), TYPED);
    assert_eq!(project.read(FILE), SAVED);
}

#[test]
fn grep_searches_unsaved_text_in_the_place_of_the_file_and_in_a_file_that_was_never_saved() {
    let (project, mut editor) = opened();
    editor.replace("two", "needle");
    let _new = Editor::open(&project, "new/b.txt", "needle too\n");
    let grep = |pattern, path| ("grep", json!({ "pattern": pattern, "path": path }));
    let [all, one, gone] = project.run_tools([grep("needle", "."), grep("needle", FILE), grep("two", ".")]);
    assert_eq!(all.ok(), "a.txt:2:needle\nnew/b.txt:1:needle too\n");
    assert_eq!(one.ok(), "a.txt:2:needle\n");
    assert!(gone.ok().starts_with("[No matches.]\n"));
}

#[test]
fn an_edit_goes_on_top_of_unsaved_text_on_disk_and_in_the_buffer_in_either_encoding() {
    for (encoding, column) in [("utf-16", 8), ("utf-8", 13)] {
        let project = Project::new();
        project.write(FILE, "\u{feff}🦀 a\r\né🦀 old\r\nend");
        let capabilities = json!({ "general": { "positionEncodings": [encoding] } });
        let mut editor = Editor::start(&project, json!({ "capabilities": capabilities }));
        editor.load(&project, FILE, "🦀 a\r\né🦀 old\r\nend");
        editor.replace(" old", "🦞 x old");
        editor.replace(" a\r\n", " b\r\nc\r\n");

        project.run_tools([edit("x old", "x new\nmore")])[0].ok();
        assert_eq!(project.read(FILE), "\u{feff}🦀 b\r\nc\r\né🦀🦞 x new\r\nmore\r\nend");
        let change = editor.accept();
        assert_eq!(editor.text, "🦀 b\r\nc\r\né🦀🦞 x new\r\nmore\r\nend");
        let at = |character| json!({ "line": 2, "character": character });
        let range = json!({ "start": at(column), "end": at(column + 3) });
        assert_eq!(change["edits"], json!([{ "range": range, "newText": "new\r\nmore" }]));
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line_but_for_the_editors_that_say_otherwise() {
    for (name, line, character) in [("any", 1, 0), ("helix", 0, 2), ("Neovim", 0, 2)] {
        let project = Project::new();
        project.write(FILE, "a\rb\nc\n");
        let mut editor = Editor::start(&project, json!({ "clientInfo": { "name": name } }));
        editor.load(&project, FILE, "a\rb\nc\n");
        let at = json!({ "line": line, "character": character });
        editor.send_changes(json!([{ "range": { "start": at, "end": at }, "text": "x" }]));
        project.run_tools([edit("c", "C")])[0].ok();
        assert_eq!(project.read(FILE), "a\rxb\nC\n", "{name}");
    }
}

#[test]
fn line_ends_that_the_editor_evened_out_are_no_change_and_stay_on_disk() {
    let project = Project::new();
    project.write(FILE, "a\r\nb\nc\r\nd");
    let mut editor = Editor::open(&project, FILE, "a\r\nb\r\nc\r\nd\r\n");
    editor.replace("a", "A");
    project.run_tools([edit("c", "C")])[0].ok();
    assert_eq!(project.read(FILE), "A\r\nb\nC\r\nd");
    editor.accept();
    assert_eq!(editor.text, "A\r\nb\r\nC\r\nd");
}

#[test]
fn a_buffer_that_still_needs_saving_gets_each_later_edit_too() {
    let (project, mut editor) = typed();
    for (old, new) in [("mine", "ours"), ("ours", "theirs")] {
        project.run_tools([edit(old, new)])[0].ok();
        editor.accept();
        assert_eq!(editor.text, SAVED.replace("one", &format!("one, {new}")));
    }
    editor.save();
    assert_eq!(editor.warnings(), [""; 0]);
}

#[test]
fn a_write_over_unsaved_text_is_refused_until_the_model_has_read_that_text() {
    let (project, mut editor) = typed();
    let write = || ("write", json!({ "path": FILE, "content": BOTH }));
    assert_contains(project.run_tools([write()])[0].failure(), "unsaved changes");

    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [read()]);
    editor.replace("two", "2");
    project.run_tools_in(&mut rpc, &session, [write()])[0].failure();
    assert_eq!(project.read(FILE), SAVED);

    project.run_tools_in(&mut rpc, &session, [read(), write()])[1].ok();
    editor.accept();
    assert_eq!([project.read(FILE), editor.text], [BOTH, BOTH]);
}

#[test]
fn a_buffer_that_was_opened_through_a_link_with_unsaved_text_is_the_files() {
    let project = Project::new();
    project.write(FILE, SAVED);
    std::os::unix::fs::symlink(FILE, project.path("my lïnk")).unwrap();
    let mut editor = Editor::open(&project, "my lïnk", TYPED);
    project.run_tools([edit("four", "FOUR")])[0].ok();
    editor.accept();
    assert_eq!([project.read(FILE), editor.text], [BOTH, BOTH]);
}

#[test]
fn closing_a_buffer_discards_its_text() {
    let (project, mut editor) = typed();
    editor.close();
    assert_eq!(project.run_tools([read()])[0].unnumbered(), SAVED);
}

#[test]
fn a_file_in_another_encoding_keeps_it() {
    let project = Project::new();
    project.write(FILE, b"caf\xe9\nfour\n");
    let mut editor = Editor::open(&project, FILE, "café\nfour\n");
    editor.replace("café", "thé");
    assert_contains(project.run_tools([edit("four", "FOUR")])[0].ok(), "unsaved changes");
    assert_eq!(std::fs::read(project.path(FILE)).unwrap(), b"caf\xe9\nFOUR\n");
    assert_eq!(editor.edits_offered(), 0);
}
