//! The recap, the suggestion, attachments and `/model`.

use insta::assert_snapshot;
use serde_json::json;

use super::{IDLE, attach};
use crate::harness::{Project, Reply, assert_contains, payloads};
use crate::terminal::{masked, session_ids};

const RECAP: &str = "Ported the lexer with its tests; the parser is left.";
const SUGGESTION: &str = "Port the parser too.";
const OFFERED: &str = "Esc dismisses it";

/// Only the first answer gets a recap that can be used.
fn advised_project(idle: &str) -> Project {
    let project = Project::new();
    project.assist_after(idle);
    let advice = json!({"recap": RECAP, "suggestion": SUGGESTION});
    project.model.script([Reply::text("The lexer is done."), Reply::text(advice.to_string())]);
    project.model.respond_with(|_| Reply::text("Ok."));
    project
}

#[test]
fn tab_takes_the_suggestion_and_only_enter_sends_it() {
    let project = advised_project("10ms");
    let terminal = attach(&project);
    terminal.enter("Port the lexer and the parser");
    assert_snapshot!(terminal.settled(OFFERED));
    assert_contains(terminal.styled().lines().find(|row| row.contains(SUGGESTION)).unwrap(), "\x1b[0;2m");

    terminal.press(&["Enter", "x"]);
    terminal.wait_until_gone(SUGGESTION);
    terminal.press(&["BSpace", "Tab"]);
    terminal.write(" Gently.");
    terminal.wait_for("› Port the parser too. Gently.");
    assert_eq!(payloads(&project.events(&session_ids(&project)[0]), "UserInput").len(), 1);
    terminal.press(&["Enter"]);
    assert_eq!(project.model.request(3).last_text(), "Port the parser too. Gently.");
    terminal.wait_until_gone(RECAP);
}

#[test]
fn esc_dismisses_it_for_every_client_and_another_clients_prompt_ends_the_recap() {
    let project = advised_project("10ms");
    project.run(&["run", "Port the lexer and the parser"]).success();
    let terminals = [attach(&project), attach(&project)];
    terminals.iter().for_each(|terminal| terminal.wait_for(SUGGESTION));
    terminals[0].press(&["Escape"]);
    for terminal in &terminals {
        let shown = terminal.settled(IDLE);
        assert!(shown.contains(RECAP) && !shown.contains(SUGGESTION), "{shown}");
    }
    assert_eq!(project.run(&["recap"]).success().stdout, format!("{RECAP}\n"));
    project.run(&["run", "--continue", "Something else"]).success();
    terminals.iter().for_each(|terminal| terminal.wait_until_gone(RECAP));
}

#[test]
fn a_script_asks_for_a_recap_and_changes_the_model() {
    let project = advised_project("1h");
    let script = "/model\n/model test/first\nPort it\n/recap\n/tree\n/model nobody/x\n/model test/second\n/model\nGo on\n";
    assert_snapshot!(masked(&project, &project.run_with_input(&["attach"], script).exits_with(2).stdout));
    let models: Vec<_> =
        project.model.requests().iter().map(|request| request.json()["model"].clone()).collect();
    assert_eq!(models, ["first", "small", "second"]);
}

#[test]
fn a_prompts_attachments_are_shown_under_it() {
    let project = Project::new();
    project.model.script([Reply::text("Ok.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let attachments = json!([
        {"kind": "code_comment", "path": "src/parse.rs", "lines": {"start": 3, "end": 7},
         "quote": "one\ntwo\u{1b}[2J\nthree\nfour\nfive", "comment": "Return an error here."},
        {"kind": "github_issue", "label": "Crash on empty input", "url": "https://example.invalid/1"},
    ]);
    rpc.call("prompt", json!({"sessionId": session, "text": "Fix this", "attachments": attachments}));
    rpc.wait(&session);
    let commands = [&["attach"][..], &["events", "query", "--type", "UserInput"]];
    assert_snapshot!(masked(
        &project,
        &commands.map(|command| project.run(command).success().stdout).concat()
    ));
}
