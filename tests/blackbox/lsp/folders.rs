//! Several workspace folders in one front.

use std::path::PathBuf;

use super::*;
use crate::harness::{brief, tool_results};

fn listed(paths: &[&Path]) -> Value {
    paths.iter().map(|path| json!({ "uri": uri(path), "name": "" })).collect()
}

/// A front on the project's workspace and a second folder.
fn two(project: &Project) -> (Rpc, PathBuf) {
    let second = project.scratch().join("second földer");
    fs::create_dir_all(&second).unwrap();
    let mut lsp = start(project, &["lsp"]);
    let folders = listed(&[&project.workspace, &second]);
    initialize(
        &mut lsp,
        json!({ "workspaceFolders": folders, "initializationOptions": { "standardUi": false } }),
    );
    (lsp, second)
}

fn change(lsp: &mut Rpc, added: &[&Path], removed: &[&Path]) {
    let event = json!({ "added": listed(added), "removed": listed(removed) });
    lsp.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
}

fn create(lsp: &mut Rpc, params: Value) -> String {
    lsp.call("createSession", params)["sessionId"].as_str().unwrap().to_owned()
}

fn sessions(lsp: &mut Rpc, params: Value) -> Vec<Value> {
    let list = lsp.call("sessions", params);
    list["sessions"].as_array().unwrap().iter().map(|session| session["sessionId"].clone()).collect()
}

#[test]
fn a_request_goes_by_its_session_else_by_its_workspace_else_to_the_first() {
    let project = Project::new();
    let (mut lsp, second) = two(&project);
    let (ours, theirs) = (create(&mut lsp, json!({})), create(&mut lsp, json!({ "workspace": second })));
    assert_eq!(sessions(&mut lsp, json!({})), [ours]);
    assert_eq!(sessions(&mut lsp, json!({ "workspace": uri(&second) })), [theirs.as_str()]);

    // A new front has not seen the session.
    let (mut lsp, _) = two(&project);
    fs::write(second.join("a"), "saved\n").unwrap();
    let document =
        json!({ "uri": uri(&second.join("a")), "languageId": "", "version": 1, "text": "unsaved\n" });
    lsp.notify("textDocument/didOpen", json!({ "textDocument": document }));
    project.model.script([Reply::call("read", json!({ "path": "a" })), Reply::text("Done.")]);
    lsp.attach(&theirs, 0);
    lsp.turn(&theirs, "Read.");
    assert_eq!(tool_results(&lsp.notifications("event"))[0].ok(), "1\tunsaved\n");
    lsp.call("state", json!({ "sessionId": theirs, "workspace": project.workspace }));
    lsp.refused("state", json!({ "sessionId": "nope" }), "SESSION_NOT_FOUND");
}

#[test]
fn a_subsession_is_found_by_its_node_id() {
    let project = Project::new();
    let (mut lsp, second) = two(&project);
    let session = create(&mut lsp, json!({ "workspace": second }));
    project.model.respond_with(|_| Reply::text("Done."));
    let node = lsp.spawn(&session, brief("Look around", "**"));
    assert_contains(lsp.call("handover", json!({ "nodeId": node }))["text"].as_str().unwrap(), "Look around");
}

#[test]
fn a_workspace_that_the_editor_has_not_named_is_refused() {
    let project = Project::new();
    let (mut lsp, second) = two(&project);
    for workspace in [json!(project.scratch()), json!("workspace"), json!(7)] {
        let error = lsp.refused("createSession", json!({ "workspace": workspace }), "INVALID_PARAMS");
        assert_contains(error["message"].as_str().unwrap(), second.to_str().unwrap());
    }
    assert!(!project.home.join("state").exists());
}

#[test]
fn two_folders_of_one_repository_are_one_workspace() {
    let project = Project::new();
    project.git(&["init"]);
    project.write("inner/a", "");
    let (mut lsp, _) = two(&project);
    change(&mut lsp, &[&project.path("inner")], &[]);
    let session = create(&mut lsp, json!({ "workspace": project.path("inner") }));
    assert_eq!(sessions(&mut lsp, json!({})), [session]);
}

#[test]
fn a_removed_folder_is_let_go_while_its_turn_goes_on_and_can_be_added_again() {
    for removes_first in [true, false] {
        let (project, gate) = (Project::new(), Gate::new());
        let (mut lsp, second) = two(&project);
        let (gone, kept) =
            if removes_first { (&project.workspace, &second) } else { (&second, &project.workspace) };
        let [leaving, staying] = [gone, kept].map(|folder| create(&mut lsp, json!({ "workspace": folder })));
        project.model.script([Reply::gate(&gate).and_text("Done.")]);
        lsp.prompt(&leaving, "Go.");
        let wait = lsp.begin("wait", json!({ "sessionId": leaving }));

        change(&mut lsp, &[], &[gone]);
        assert_eq!(lsp.response(wait)["error"]["data"]["code"], "REQUEST_CANCELLED");
        assert_eq!(sessions(&mut lsp, json!({})), [staying]);
        lsp.refused("state", json!({ "sessionId": leaving }), "SESSION_NOT_FOUND");

        change(&mut lsp, &[gone], &[]);
        let wait = lsp.begin("wait", json!({ "sessionId": leaving }));
        lsp.notify("$/cancelRequest", json!({ "id": wait }));
        assert_eq!(lsp.response(wait)["error"]["data"]["code"], "REQUEST_CANCELLED");
        gate.open();
        assert_eq!(lsp.answer(&leaving), "Done.");
    }
}

#[test]
fn a_request_to_any_folder_is_answered_before_the_front_exits() {
    let project = Project::new();
    let (mut lsp, second) = two(&project);
    create(&mut lsp, json!({ "workspace": second }));
    let id = lsp.begin("createSession", json!({ "workspace": second }));
    lsp.close();
    assert!(lsp.result(id)["sessionId"].is_string());
}
