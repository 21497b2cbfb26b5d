//! What a person has written and not sent.

use serde_json::json;

use crate::harness::{Project, Rpc};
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

#[test]
fn two_windows_of_one_front_neither_overwrite_nor_clear_each_others_draft() {
    let project = Project::new();
    let session = project.rpc().create_session();
    let read = |rpc: &mut Rpc| {
        rpc.call("readDraft", json!({"sessionId": session, "front": "neovim"}))["text"].take()
    };
    let save = |rpc: &mut Rpc, text: &str| {
        rpc.call("saveDraft", json!({"sessionId": session, "front": "neovim", "text": text}));
    };
    let [mut left, mut right] = [(); 2].map(|()| project.rpc());
    assert_eq!([read(&mut left), read(&mut right)], ["", ""]);
    save(&mut left, "A long thought");
    for text in ["Sent", "", "Another", "Another thought"] {
        save(&mut right, text);
    }
    assert_eq!([read(&mut left), read(&mut right)], ["A long thought", "Another thought"]);
    drop((left, right));

    let mut later = project.rpc();
    for text in ["A long thought", "Another thought", ""] {
        assert_eq!(read(&mut later), text);
        save(&mut later, "");
    }
}

#[test]
fn a_window_that_saves_its_untouched_draft_restores_a_cleared_one_and_repeats_none_that_grew() {
    for (in_second, left) in [("", ["Half", ""]), ("Half and more", ["Half and more", ""])] {
        let project = Project::new();
        let read = |rpc: &mut Rpc| rpc.call("readDraft", json!({"front": "vscode"}))["text"].take();
        let save =
            |rpc: &mut Rpc, text: &str| rpc.call("saveDraft", json!({"front": "vscode", "text": text}));
        let [mut first, mut second, mut later] = [(); 3].map(|()| project.rpc());
        save(&mut first, "Half");
        assert_eq!(read(&mut second), "Half");
        save(&mut second, in_second);
        save(&mut first, "Half");
        for text in left {
            assert_eq!(read(&mut later), text);
            save(&mut later, "");
        }
    }
}
