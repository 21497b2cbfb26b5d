//! Crashes, races and bounds.

use super::*;
use crate::harness::{Reply, Rpc, tool_results, wait_until};

/// Starts a turn with the edit that makes `BOTH`, in which the commit of this event fails.
fn stall_at(project: &Project, event_type: &str) -> (Rpc, String) {
    let (name, arguments) = edit("four", "FOUR");
    project.model.script([Reply::call(name, arguments), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.fail_commits_of(event_type);
    rpc.attach(&session, 0);
    rpc.prompt(&session, "Edit.");
    rpc.notification("notice", |_| true);
    (rpc, session)
}

fn finish(rpc: &mut Rpc, session: &str) -> String {
    rpc.answer(session);
    tool_results(&rpc.journal(session)).remove(0).status
}

#[test]
fn a_new_service_knows_the_buffers() {
    let (project, mut editor) = typed();
    project.run_tools([read()]);
    project.kill_service();
    editor.replace("four", "FOUR");
    assert_eq!(project.run_tools([read()])[0].unnumbered(), BOTH);
}

#[test]
fn what_is_typed_between_the_plan_and_the_edit_stays_in_the_buffer() {
    let (project, mut editor) = typed();
    let (mut rpc, session) = stall_at(&project, "ToolStarted");
    editor.replace("mine", "mine!");
    project.mend_commits();
    assert_eq!((&*finish(&mut rpc, &session), &*project.read(FILE)), ("ok", BOTH));
    editor.accept();
    assert_eq!(editor.text, BOTH.replace("mine", "mine!"));
}

#[test]
fn text_that_is_discarded_between_the_plan_and_the_edit_does_not_reach_the_disk() {
    let (project, mut editor) = typed();
    let (mut rpc, session) = stall_at(&project, "ToolStarted");
    editor.close();
    project.mend_commits();
    assert_eq!((&*finish(&mut rpc, &session), &*project.read(FILE)), ("error", SAVED));
}

#[test]
fn an_edit_that_a_crash_cut_off_before_the_write_goes_on_the_unsaved_text() {
    let (project, mut editor) = typed();
    let (name, arguments) = edit("four", "FOUR");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [("write", json!({ "path": "other", "content": "x" }))]);
    // The old version is kept for undo before the write, and that now has to wait.
    let versions = rusqlite::Connection::open(project.store().versions().join("versions.db")).unwrap();
    versions.execute_batch("BEGIN IMMEDIATE").unwrap();
    project.model.script([Reply::call(name, arguments), Reply::text("Done.")]);
    let after = rpc.sequence(&session);
    rpc.attach(&session, after);
    rpc.prompt(&session, "Edit.");
    rpc.event("ToolStarted");
    drop(rpc);
    project.kill_service();
    assert_eq!(project.read(FILE), SAVED);
    drop(versions);

    project.rpc().answer(&session);
    editor.accept();
    assert_eq!([project.read(FILE), editor.text], [BOTH, BOTH]);
}

#[test]
fn an_edit_that_a_crash_cut_off_after_the_write_is_made_once_in_both_places() {
    let (project, mut editor) = typed();
    let (rpc, session) = stall_at(&project, "ToolResult");
    wait_until("the edit", || project.read(FILE) == BOTH);
    drop(rpc);
    project.kill_service();
    project.mend_commits();
    editor.accept();
    editor.replace("two", "2");
    assert_eq!((&*finish(&mut project.rpc(), &session), &*project.read(FILE)), ("ok", BOTH));
    assert_eq!((editor.edits_offered(), editor.warnings()), (1, vec![]));
}

#[test]
fn a_buffer_is_given_up_when_a_change_does_not_fit_it() {
    let far = json!({ "line": 99, "character": 0 });
    for changes in [json!([{ "range": { "start": far, "end": far }, "text": "x" }]), json!([{ "text": 1 }])] {
        let (project, mut editor) = typed();
        editor.send_changes(changes);
        editor.replace("two", "2");
        assert_contains(&editor.warning(), "will see a.txt only as it is saved");
        assert_eq!(project.run_tools([read()])[0].unnumbered(), SAVED);
    }
}

#[test]
fn buffers_are_given_up_when_a_change_cannot_be_read() {
    let (project, mut editor) = typed();
    editor.lsp.send(r#"{"method": "textDocument/didChange", "params": {"text": "\ud83e"}}"#);
    assert_contains(&editor.warning(), "cannot be read");
    assert_eq!(project.run_tools([read()])[0].unnumbered(), SAVED);
}

#[test]
fn a_buffer_that_grows_too_large_is_given_up() {
    let (project, mut editor) = typed();
    editor.replace("two", &"x".repeat(8 << 20));
    assert_contains(&editor.warning(), "larger than 8 MiB");
    assert_eq!(project.run_tools([read()])[0].unnumbered(), SAVED);
}

#[test]
fn buffers_past_the_most_are_not_followed_and_the_others_are() {
    let (project, mut editor) = typed();
    for number in 0..2002 {
        editor.load(&project, &format!("{number}.txt"), "new\n");
    }
    assert_contains(&editor.warning(), "1999.txt");
    let reads = ["1998.txt", "1999.txt"].map(|path| ("read", json!({ "path": path })));
    let [last, past] = project.run_tools(reads);
    assert_eq!(last.ok(), "1\tnew\n");
    assert_contains(past.failure(), "does not exist");
}
