//! `sidekeep lsp`: the lifecycle, the framing, and Sidekeep's methods through it.

mod folders;

use std::fs;
use std::path::Path;

use lsp_types::Url;
use serde_json::{Value, json};
use sidekeep_protocol::limits;

use crate::harness::{Framing, Gate, Project, Reply, Rpc, assert_contains};

const CAPTURES: [&str; 3] = [
    include_str!("captures/vscode-initialize.json"),
    include_str!("captures/nvim-initialize.json"),
    include_str!("captures/helix-initialize.json"),
];

/// In the scratch folder, so that the current folder is not the workspace.
fn start(project: &Project, arguments: &[&str]) -> Rpc {
    Rpc::start(project.command(arguments).current_dir(project.scratch()), Framing::Lsp)
}

fn initialize(lsp: &mut Rpc, mut params: Value) {
    params["capabilities"] = json!({});
    let id = lsp.request("initialize", params);
    lsp.result(id);
}

fn uri(path: &Path) -> Url {
    Url::from_file_path(path).unwrap()
}

fn refusal(lsp: &mut Rpc, method: &str, params: Value) -> (i64, String) {
    let id = lsp.request(method, params);
    let error = lsp.response(id)["error"].take();
    (error["code"].as_i64().unwrap(), error["data"]["code"].as_str().unwrap().to_owned())
}

fn titles(project: &Project) -> Vec<Value> {
    let list = project.rpc().call("sessions", json!({}));
    list["sessions"].as_array().unwrap().iter().map(|session| session["title"].clone()).collect()
}

#[test]
fn each_editor_can_open_a_project_and_that_starts_nothing() {
    for (capture, encoding) in CAPTURES.into_iter().zip(["utf-16", "utf-8", "utf-8"]) {
        let project = Project::new();
        let mut lsp = start(&project, &["lsp", "--stdio"]);
        lsp.send(capture.replace("/project", project.workspace.to_str().unwrap()));
        let result = lsp.next()["result"].take();
        assert_eq!(result["serverInfo"]["name"], "sidekeep");
        assert_eq!(result["capabilities"]["positionEncoding"], encoding);
        for claim in ["hoverProvider", "completionProvider", "documentFormattingProvider"] {
            assert_eq!(result["capabilities"].get(claim), None);
        }

        lsp.notify("initialized", json!({}));
        let document =
            json!({ "uri": uri(&project.path("a.rs")), "languageId": "rust", "version": 1, "text": "" });
        lsp.notify("textDocument/didOpen", json!({ "textDocument": document }));
        lsp.send(json!({ "jsonrpc": "2.0", "id": "list", "method": "sidekeep/sessions" }));
        assert_eq!(lsp.response("list")["result"], json!({ "sessions": [] }));
        assert!(!project.home.join("state/stores").exists());

        lsp.send(json!({ "id": "new", "method": "sidekeep/createSession", "params": { "title": "Mine" } }));
        lsp.response("new");
        assert_eq!(titles(&project), ["Mine"]);
        assert_eq!(project.model.request_count(), 0);
    }
}

#[test]
fn values_that_a_later_lsp_adds_to_its_enums_are_ignored() {
    let project = Project::new();
    let mut lsp = start(&project, &["lsp"]);
    let capabilities = json!({
        "general": { "positionEncodings": ["utf-7", "utf-8"] },
        "textDocument": { "hover": { "contentFormat": ["asciidoc"] } },
        "workspace": { "workspaceEdit": { "resourceOperations": ["copy"], "failureHandling": "retry" } },
    });
    let params = json!({ "rootPath": project.workspace, "trace": "compact", "capabilities": capabilities });
    let id = lsp.request("initialize", params);
    assert_eq!(lsp.result(id)["capabilities"]["positionEncoding"], "utf-8");
    let id = lsp.request("sidekeep/createSession", json!({ "title": "Mine" }));
    lsp.result(id);
    assert_eq!(titles(&project), ["Mine"]);
}

#[test]
fn the_workspace_is_the_flag_else_the_folders_else_the_root_uri_else_the_root_path_else_the_current_folder() {
    let project = Project::with_folders("home", "my wörk #1");
    let (ours, other) = (&project.workspace, &project.home);
    let folders = |paths: &[&Path]| {
        json!(paths.iter().map(|p| json!({ "uri": uri(p), "name": "" })).collect::<Vec<_>>())
    };
    let cases = [
        (Some(ours), json!({ "workspaceFolders": folders(&[other]), "rootUri": uri(other) })),
        (
            None,
            json!({ "workspaceFolders": folders(&[ours, other]), "rootUri": uri(other), "rootPath": other }),
        ),
        (None, json!({ "workspaceFolders": [], "rootUri": uri(ours), "rootPath": other })),
        (None, json!({ "rootUri": "untitled:/nothing", "rootPath": ours })),
    ];
    for (done, (flag, params)) in cases.into_iter().enumerate() {
        let mut lsp = match flag {
            Some(folder) => start(&project, &["lsp", "--workspace", folder.to_str().unwrap()]),
            None => start(&project, &["lsp"]),
        };
        initialize(&mut lsp, params);
        lsp.create_session();
        assert_eq!(titles(&project).len(), done + 1);
    }
    let mut lsp = Rpc::start(&mut project.command(&["lsp"]), Framing::Lsp);
    initialize(&mut lsp, json!({ "rootUri": null }));
    lsp.create_session();
    assert_eq!(titles(&project).len(), 5);
}

#[test]
fn a_folder_that_does_not_exist_is_named_at_the_first_change_and_works_once_it_does() {
    let project = Project::new();
    fs::remove_dir(&project.workspace).unwrap();
    let mut lsp = start(&project, &["lsp"]);
    initialize(&mut lsp, json!({ "rootUri": uri(&project.workspace) }));
    lsp.call("hello", json!({}));

    let error = lsp.refused("createSession", json!({}), "CONFIG_INVALID");
    assert_contains(error["message"].as_str().unwrap(), project.workspace.to_str().unwrap());
    fs::create_dir(&project.workspace).unwrap();
    lsp.create_session();
    assert_eq!(titles(&project).len(), 1);
}

#[test]
fn requests_out_of_phase_are_refused_and_change_nothing() {
    let project = Project::new();
    let mut lsp = Rpc::start(&mut project.command(&["lsp"]), Framing::Lsp);
    lsp.notify("sidekeep/createSession", json!({}));
    for method in ["sidekeep/createSession", "textDocument/hover", "shutdown"] {
        assert_eq!(refusal(&mut lsp, method, json!({})), (-32002, "NOT_INITIALIZED".into()));
    }
    assert_eq!(refusal(&mut lsp, "initialize", json!({ "capabilities": 1 })).0, -32602);
    initialize(&mut lsp, json!({}));
    assert_eq!(refusal(&mut lsp, "initialize", json!({ "capabilities": {} })).0, -32600);

    let shutdown = lsp.request("shutdown", Value::Null);
    assert_eq!(lsp.result(shutdown), Value::Null);
    assert_eq!(refusal(&mut lsp, "sidekeep/createSession", json!({})).0, -32600);
    assert!(!project.home.join("state").exists());
}

#[test]
fn it_exits_on_exit_or_the_end_of_input_with_zero_only_after_shutdown() {
    let project = Project::new();
    let shutdowns = [json!({ "params": null }), json!({ "params": {} }), json!({})];
    for shutdown in shutdowns.into_iter().map(Some).chain([None]) {
        for says_exit in [true, false] {
            let mut lsp = project.lsp();
            if let Some(mut request) = shutdown.clone() {
                (request["id"], request["method"]) = ("bye".into(), "shutdown".into());
                lsp.send(request);
                assert_eq!(lsp.response("bye").get("result"), Some(&Value::Null));
            }
            if says_exit {
                lsp.notify("exit", Value::Null);
            } else {
                lsp.front.close_stdin();
            }
            assert_eq!(lsp.wait_for_exit().exits_with(i32::from(shutdown.is_none())).stderr, "");
        }
    }
}

#[test]
fn unknown_requests_are_refused_and_unknown_notifications_are_ignored() {
    let project = Project::new();
    let mut lsp = project.lsp();
    for method in ["$/setTrace", "$/cancelRequest", "sidekeep/dance", "workspace/didChangeConfiguration"] {
        lsp.notify(method, json!(7));
    }
    let position =
        json!({ "textDocument": { "uri": "file:///a" }, "position": { "line": 0, "character": 0 } });
    let methods = ["textDocument/hover", "$/dance", "dance", "sidekeep/dance", "link/reattach"];
    for method in methods {
        assert_eq!(refusal(&mut lsp, method, position.clone()), (-32601, "METHOD_NOT_FOUND".into()));
    }
    assert_eq!(lsp.received().len(), 1 + methods.len());
}

#[test]
fn a_bad_frame_gets_one_error_and_the_next_frame_is_read() {
    let project = Project::new();
    let mut lsp = project.lsp();
    let too_large =
        format!("Content-Length: {0}\r\n\r\n{1}", limits::FRAME + 1, "x".repeat(limits::FRAME + 1));
    for (frame, code) in [
        ("Content-Length: many\r\n\r\n{}", "PARSE_ERROR"),
        ("Content-Type: text/plain\r\n\r\n{}", "PARSE_ERROR"),
        ("hello?\n", "PARSE_ERROR"),
        ("Content-Length: 5\r\n\r\n{oops", "PARSE_ERROR"),
        ("Content-Length: 2\r\n\r\n[]", "INVALID_REQUEST"),
        ("Content-Length: 99999999999999\r\n\r\n", "FRAME_TOO_LARGE"),
        (&too_large, "FRAME_TOO_LARGE"),
    ] {
        lsp.front.write(frame);
        let error = lsp.next();
        assert_eq!(
            (&error["id"], &error["error"]["data"]["code"]),
            (&Value::Null, &json!(code)),
            "{frame:.50}"
        );
        let hello = lsp.begin("hello", json!({}));
        assert_eq!(lsp.next()["id"], hello);
    }
}

#[test]
fn a_turn_streams_to_the_editor_in_order() {
    let project = Project::new();
    let words: Vec<_> = (0..300).map(|n| format!("wörd{n} ")).collect();
    let gate = Gate::new();
    project.model.script([words.iter().fold(Reply::empty(), Reply::and_text).and_gate(&gate)]);
    let mut lsp = project.lsp();
    let session = lsp.start_turn("Speak.");
    lsp.delta("wörd299");
    gate.open();

    assert_eq!(lsp.answer(&session).trim_end(), words.concat().trim_end());
    let deltas = lsp.notifications("delta");
    assert_eq!(
        deltas.iter().map(|delta| delta["text"].as_str().unwrap()).collect::<String>(),
        words.concat()
    );
    assert_eq!(lsp.notifications("event"), lsp.journal(&session));
}

#[test]
fn many_waits_block_nothing_and_cancelling_one_leaves_the_turn_and_the_others() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Done.")]);
    let mut lsp = project.lsp();
    let session = lsp.start_turn("Go.");
    let waits: Vec<_> = (0..10).map(|_| lsp.begin("wait", json!({ "sessionId": session }))).collect();

    lsp.notify("$/cancelRequest", json!({ "id": waits[0] }));
    assert_eq!(lsp.response(waits[0])["error"]["code"], -32800);
    assert_eq!(lsp.state(&session)["status"], "running");
    gate.open();
    for wait in &waits[1..] {
        assert_eq!(lsp.result(*wait)["text"], "Done.");
    }
    assert_eq!(lsp.received().iter().filter(|message| message["id"] == waits[0]).count(), 1);
}

#[test]
fn a_prompt_sent_just_before_quitting_is_carried_out() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Finished alone.")]);
    let mut lsp = project.lsp();
    let session = lsp.create_session();
    lsp.begin("prompt", json!({ "sessionId": session, "text": "Go." }));
    let wait = lsp.begin("wait", json!({ "sessionId": session }));
    lsp.request("shutdown", Value::Null);
    lsp.notify("exit", Value::Null);
    lsp.wait_for_exit().success();
    assert_eq!(lsp.response(wait)["error"]["data"]["code"], "REQUEST_CANCELLED");

    gate.open();
    assert_eq!(project.rpc().answer(&session), "Finished alone.");
}

#[test]
fn an_editor_that_has_stopped_reading_can_still_end_it() {
    let project = Project::new();
    project.model.script([Reply::text("word ".repeat(100_000))]);
    let (mut lsp, mut other) = (project.lsp(), project.rpc());
    let session = other.create_session();
    lsp.attach(&session, 0);
    lsp.set_reading(false);
    other.turn(&session, "Speak.");

    lsp.notify("exit", Value::Null);
    lsp.front.wait().exits_with(1);
}
