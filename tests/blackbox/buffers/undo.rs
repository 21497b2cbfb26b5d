//! `diff` and `revert` take unsaved text for the user's.

use super::*;
use crate::harness::Rpc;

/// The edit that makes `BOTH`, between two commands.
fn edited(project: &Project, editor: &mut Editor) -> (Rpc, String) {
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let command = || ("shell", json!({ "command": "cat a.txt" }));
    let [_, _, after] =
        project.run_tools_in(&mut rpc, &session, [command(), edit("four", "FOUR"), command()]);
    assert_contains(after.ok(), BOTH);
    editor.accept();
    (rpc, session)
}

fn revert(rpc: &mut Rpc, session: &str) -> Value {
    rpc.call("revert", json!({ "sessionId": session, "toSequence": 1, "includeCommands": true }))
}

#[test]
fn the_diff_has_only_the_agents_change() {
    let (project, mut editor) = typed();
    let (mut rpc, session) = edited(&project, &mut editor);
    let files = rpc.call("diff", json!({ "sessionId": session }))["files"].take();
    assert_eq!(files.as_array().unwrap().len(), 1);
    let changed = files[0]["diff"].as_str().unwrap().lines().filter(|line| line.starts_with(['+', '-']));
    assert_eq!(changed.filter(|line| !line.contains(FILE)).collect::<Vec<_>>(), ["-four", "+FOUR"]);
}

#[test]
fn a_revert_takes_the_edit_out_of_the_file_and_the_buffer_and_leaves_all_that_was_typed() {
    let (project, mut editor) = typed();
    let (mut rpc, session) = edited(&project, &mut editor);
    editor.replace("two", "2");
    assert_eq!(revert(&mut rpc, &session)["restored"], json!([FILE]));
    editor.accept();
    assert_eq!([project.read(FILE), editor.text], [TYPED.to_owned(), TYPED.replace("two", "2")]);
}

#[test]
fn a_revert_leaves_a_buffer_alone_in_which_the_same_line_was_typed_on() {
    let (project, mut editor) = typed();
    let (mut rpc, session) = edited(&project, &mut editor);
    editor.replace("FOUR", "FOUR!");
    revert(&mut rpc, &session);
    assert_contains(&editor.warning(), "lines that you have changed too");
    assert_eq!(editor.edits_offered(), 1);
}

#[test]
fn unsaved_text_between_two_edits_stays_through_a_revert_of_both() {
    let (project, mut editor) = typed();
    let (mut rpc, session) = edited(&project, &mut editor);
    editor.replace("two", "2");
    project.run_tools_in(&mut rpc, &session, [edit("FOUR", "4")])[0].ok();
    assert_eq!(revert(&mut rpc, &session)["merged"], json!([FILE]));
    assert_eq!(project.read(FILE), "one, mine\n2\nthree\nfour\n");
}
