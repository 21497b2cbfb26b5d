//! The interface in standard LSP messages, as any editor with no plugin gets it.

mod commands;
mod drafts;
pub mod editor;
mod folders;
mod pages;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, assert_contains, payloads};
use crate::terminal::session_ids;
use editor::Editor;

#[test]
fn a_plugin_switches_it_off() {
    let project = Project::new();
    let on = Editor::start(&project).capabilities.clone();
    assert_eq!(on["codeActionProvider"], true);
    let mut off = Editor::with_options(&project, json!({"standardUi": false}));
    assert_eq!(off.capabilities.get("codeActionProvider"), None);
    assert_eq!(off.capabilities.get("executeCommandProvider"), None);
    assert_eq!(off.attempt("send", json!(["Hello"]))["error"]["data"]["code"], "METHOD_NOT_FOUND");
}

#[test]
fn opening_a_project_resumes_no_turn() {
    let project = Project::new();
    project.model.script([Reply::text("Half").and_stall()]);
    project.run(&["run", "--detach", "Go"]).success();
    project.model.request(1);
    project.kill_service();
    let mut editor = Editor::start(&project);
    // Orders are taken in turn, so this comes after all that opening does.
    assert_contains(&editor.page("sessions", "").text, "- Go · ");
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 1));
}

#[test]
fn a_turn_is_watched_steered_queued_behind_and_interrupted() {
    let project = Project::new();
    let gate = Gate::new();
    project.model.script([
        Reply::text("Looking\x1b[2J").and_gate(&gate).and_call("glob", json!({"pattern": "*"})),
        Reply::text("Stuck").and_stall(),
    ]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Start\r\nhere 😀");
    assert_eq!(project.model.request(1).last_text(), "Start\nhere 😀");
    editor.panel(r"Looking\u{1b}[2J");
    editor.seen("$/progress", "begin");
    editor.send("Go left");
    editor.send("/queue And then");
    assert_contains(&editor.panel("queued: And then"), "next step: Go left");
    gate.open();
    assert_eq!(project.model.request(2).last_text(), "Go left");
    assert_contains(&editor.panel("Stuck"), "● Find *");
    editor.act_in_prompt("Interrupt");
    editor.panel("Interrupted · test/scripted");
    editor.seen("$/progress", "end");
}

#[test]
fn a_selection_goes_with_its_unsaved_text_and_its_diagnostics() {
    let project = Project::with_folders("home", "my wörk");
    project.model.respond_with(|_| Reply::text("Ok."));
    project.write("a.py", "saved\n");
    let mut editor = Editor::start(&project);
    let file = editor.open(&project.path("a.py"), "# Say it\r\n# twice.\r\nx = '😀'\r\ny = 2\r\n");
    let fault = json!([{"range": editor::range(2, 3), "message": "x is unused"}]);
    let context = |context: Value| json!({"textDocument": {"uri": file}, "range": editor::range(2, 3), "context": context});

    for quiet in [
        json!({"diagnostics": [], "triggerKind": 2}),
        json!({"diagnostics": fault, "only": ["source.fixAll"]}),
    ] {
        assert_eq!(editor.actions(context(quiet)), Vec::<Value>::new());
    }
    let actions = editor.actions(context(json!({"diagnostics": fault})));
    editor.run(&actions, "ask about line 3");
    editor.follow_to_prompt();
    editor.panel("With this prompt: file quote a.py (line 3), diagnostics a.py");
    editor.send("Why?");
    let asked = project.model.request(1).last_text().to_owned();
    assert!(["Why?", "x = '😀'", "line 3: x is unused"].iter().all(|part| asked.contains(part)), "{asked}");
    assert!(!asked.contains("y = 2"), "{asked}");
    editor.panel("Done in");

    editor.act(&file, 1, "do what this comment says");
    let asked = project.model.request(2).last_text().to_owned();
    assert!(asked.contains("Say it\ntwice.") && !asked.contains("unused"), "{asked}");
    editor.act(&file, 3, "ask about this file");
    editor.panel("a.py (lines 1-4)");
}

#[test]
fn a_picture_from_outside_the_workspace_goes_with_the_next_prompt() {
    let project = Project::new();
    project.model.script([Reply::text("A dot.")]);
    project.write("../user/a b.gif", b"GIF89a\x01\x00\x01\x00\x00\x00");
    let mut editor = Editor::at_prompt(&project);
    editor.send("/image ~/a b.gif");
    assert_contains(&editor.panel("With this prompt: image"), "a b.gif");
    editor.send("What is it?");
    assert_contains(project.model.request(1).body_text(), "data:image/gif;base64,R0lGODlhAQABAAAA");
}

#[test]
fn a_question_is_answered_only_where_it_can_be_read_whole_and_never_for_the_next() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    let long = "true\n".repeat(30) + "touch long";
    project.model.script([Reply::shell(long), Reply::shell("touch next"), Reply::text("As you wish.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Go");
    assert!(!editor.panel("to be answered there").contains("touch long"));
    let prompt = editor.prompt();
    assert!(editor.menu(&prompt, 0).iter().all(|action| !action["title"].to_string().contains("Allow")));
    assert_contains(&editor.attempt("allow", json!([])).to_string(), "only part of the question");

    let transcript = editor.page("transcript", "");
    assert_contains(&transcript.text, "touch long");
    let answers = editor.menu(&transcript.uri, 0);
    editor.run(&answers, "Allow: true");
    editor.panel("$ touch next");
    let again = editor.attempt("allow", answers[0]["command"]["arguments"].clone());
    assert_eq!(again["error"]["data"]["code"], "APPROVAL_NOT_FOUND");
    assert_contains(&editor.attempt("allow", json!(["but not that"])).to_string(), "/allow takes no text");
    editor.send("/deny Not that one");
    assert_contains(project.model.request(3).last_text(), "Not that one");
    assert_eq!((project.exists("long"), project.exists("next")), (true, false));
}

#[test]
fn an_mcp_call_shows_its_arguments_and_the_rule_that_always_saves() {
    let project = Project::new();
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/faulty.py");
    project.set("mcp.f.command", json!(["python3", server, project.scratch().join("mcp.log")]));
    project.set("mcp.f.wait", "2m");
    let echo = |text| Reply::call("mcp__f__echo", json!({"text": text}));
    project.model.script([echo("one\u{200b}"), echo("two"), Reply::text("Echoed.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Echo");
    let question = editor.panel("? Call the MCP tool f/echo?");
    assert_contains(&question, r#""text": "one\u{200b}""#);
    assert_contains(&question, "Always · Saves, for this workspace: mcp:f/echo");
    editor.act_in_prompt("Always: Saves, for this workspace: mcp:f/echo");
    let story = editor.panel("Echoed.");
    assert_contains(&story, r#"● Call f/echo text="two""#);
    assert!(!story.contains("Saves, for"), "{story}");
}

#[test]
fn the_chip_hides_behind_typing_is_dismissed_everywhere_and_goes_stale_with_the_recap() {
    let project = Project::new();
    project.assist_after("10ms");
    let advice = json!({"recap": "Ported the lexer.", "suggestion": "Port the parser too"});
    project.model.script([
        Reply::text("Done."),
        Reply::text(advice.to_string()),
        Reply::text("More").and_stall(),
    ]);
    project.run(&["run", "Port the lexer and the parser"]).success();
    let [mut one, mut other] = [(); 2].map(|()| Editor::at_prompt(&project));
    one.panel("[ Port the parser too ]");
    one.type_prompt("x");
    one.panel_without("Port the parser too");
    other.panel("[ Port the parser too ]");
    one.type_prompt("\n");
    one.panel("[ Port the parser too ]");
    one.act_in_prompt("Dismiss the suggestion");
    assert_contains(&other.panel_without("Port the parser too"), "Recap: Ported the lexer.");
    one.send("Go on");
    other.panel_without("Recap");
}

#[test]
fn a_stopped_service_leaves_the_last_view_and_starts_again_at_the_next_prompt() {
    let project = Project::new();
    project.model.script([Reply::text("First.").with_usage(1200, 100, 0), Reply::text("Second.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("One");
    editor.panel("% of context · in workspace");
    project.stop_service();
    assert_contains(&editor.panel("the service was stopped"), "First.");
    editor.send("Two");
    assert!(!editor.panel("Second.").contains("stopped"));
    assert_eq!(payloads(&project.events(&session_ids(&project)[0]), "UserInput").len(), 2);
}

#[test]
fn the_next_to_do_and_background_commands_show_and_a_command_is_stopped() {
    let project = Project::new();
    let items = json!([{"text": "Start it", "status": "done"}, {"text": "Try it", "status": "doing"}]);
    project.model.script([
        Reply::call("todo", json!({"items": items})),
        Reply::call("shell", json!({"command": "sleep 600", "background": true})),
    ]);
    project.model.respond_with(|_| Reply::text("It runs."));
    let mut editor = Editor::at_prompt(&project);
    editor.send("Serve");
    assert_contains(&editor.panel("In the background: sleep 600"), "To do (1 of 2 done): Try it");
    editor.act_in_prompt("Stop: sleep 600");
    editor.panel_without("In the background: sleep 600");
}

#[test]
fn a_bad_order_is_refused_aloud() {
    let project = Project::new();
    let mut editor = Editor::start(&project);
    for (command, arguments, cause) in [
        ("fly", json!([]), "there is no command"),
        ("send", json!([{"text": "x"}]), "takes text"),
        ("diff", json!([]), "/diff needs a session"),
        ("switch", json!(["../nowhere"]), "../nowhere"),
        ("image", json!(["none.png"]), "none.png is no file"),
        ("accept", json!([]), "/accept needs a session"),
    ] {
        assert_contains(editor.attempt(command, arguments)["error"]["message"].as_str().unwrap(), cause);
        editor.seen("window/showMessage", cause);
    }
    assert_eq!(project.service_pid(), None);
}
