//! What a person has written and not sent.

use serde_json::json;

use crate::harness::Project;
use crate::secrets::files_holding;

#[test]
fn a_draft_outlives_its_front_stays_with_its_session_and_starts_no_service() {
    let project = Project::new();
    let mut editor = project.lsp();
    editor.call("saveDraft", json!({"front": "neovim", "text": "The first prompt"}));
    assert_eq!(project.service_pid(), None);
    let [one, two] = [(); 2].map(|()| project.rpc().create_session());
    project.stop_service();
    let draft = json!({
        "text": "Half a thought", "attachments": [{"kind": "file_quote", "path": "a"}],
        "comments": [{"path": "a", "text": "Why?"}],
    });
    editor
        .call("saveDraft", crate::harness::with(draft.clone(), json!({"sessionId": one, "front": "neovim"})));
    drop(editor);

    let mut rpc = project.rpc();
    assert_eq!(rpc.call("readDraft", json!({"sessionId": one, "front": "neovim"})), draft);
    assert_eq!(rpc.call("readDraft", json!({"sessionId": two, "front": "neovim"}))["text"], "");
    assert_eq!(rpc.call("readDraft", json!({"front": "neovim"}))["text"], "The first prompt");
    assert_eq!(project.service_pid(), None);

    rpc.call("deleteSession", json!({"sessionId": one}));
    rpc.refused("saveDraft", json!({"sessionId": one, "text": "Half a thought"}), "SESSION_NOT_FOUND");
    assert!(files_holding(&project.home, "Half a thought").is_empty());
}

#[test]
fn one_front_does_not_overwrite_anothers_draft_and_takes_it_over_if_it_has_none() {
    let project = Project::new();
    let mut rpc = project.rpc();
    for (front, text) in [("vscode", "From the editor"), ("terminal", "From the terminal"), ("terminal", "")]
    {
        rpc.call("saveDraft", json!({"front": front, "text": text}));
    }
    assert_eq!(rpc.call("readDraft", json!({"front": "terminal"}))["text"], "From the editor");
    rpc.call("saveDraft", json!({"front": "terminal", "text": ""}));
    assert_eq!(rpc.call("readDraft", json!({"front": "vscode"}))["text"], "");
}
