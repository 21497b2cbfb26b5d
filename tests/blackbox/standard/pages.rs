//! The lists that stand in for pickers.

use serde_json::json;

use super::Editor;
use crate::harness::{Project, Reply, assert_contains, brief, reply_done, reply_spawn, wait_for, wait_until};
use crate::terminal::session_ids;

fn write(content: &str) -> [Reply; 2] {
    [
        Reply::call("write", json!({"path": "a.txt", "content": content})),
        Reply::text(format!("Wrote {content}")),
    ]
}

#[test]
fn sessions_are_started_listed_and_switched_and_the_model_and_mode_changed() {
    let project = Project::new();
    project.set("providers.test.models.other.context_window", 100_000);
    project.model.respond_with(|request| Reply::text(format!("Heard {}", request.last_text())));
    let mut editor = Editor::at_prompt(&project);
    editor.send("Apples");
    editor.panel("Heard Apples");
    editor.act_in_prompt("New session");
    editor.panel("New session");
    assert_eq!(session_ids(&project).len(), 1);
    editor.send("Pears");
    editor.panel("Heard Pears");

    let sessions = editor.page("sessions", "");
    editor.act(&sessions.uri, sessions.line_of("Apples"), "Switch to this session");
    assert!(!editor.panel("Heard Apples").contains("Pears"));
    let models = editor.page("model", "");
    editor.act(&models.uri, models.line_of("test/other"), "Use this model");
    editor.act(&models.uri, models.line_of("- high"), "Use this effort");
    editor.act_in_prompt("Plan mode");
    editor.panel("Idle · plan mode · test/other · high effort");
}

#[test]
fn changes_are_reviewed_and_a_checkpoint_is_reverted_to_and_forked_from() {
    let project = Project::new();
    project.model.script(write("one\n").into_iter().chain(write("two\n")));
    let mut editor = Editor::at_prompt(&project);
    editor.send("First");
    editor.seen("window/showMessage", "done · changed a.txt");
    editor.send("/checkpoint good");
    let before = editor.page("diff", "");
    editor.send("Second");
    editor.panel("Wrote two");
    editor.panel("Idle");
    let last = editor.page("diff", "");
    assert_contains(&last.text, "-one\n+two\n");
    assert_ne!(before.uri, last.uri, "an open page would show its old text");
    assert!(!editor.page("diff", "all").text.contains("one"));

    let events = editor.page("events", "");
    editor.act(&events.uri, events.line_of("Second"), "Read this event");
    assert_contains(&editor.shown().text, "UserInput");

    let history = editor.page("history", "");
    let checkpoint = history.line_of("Checkpoint: good");
    editor.act(&history.uri, checkpoint, "See what a revert");
    editor.panel("Would revert the conversation and 1 file");
    assert_eq!(project.read("a.txt"), "two\n");
    editor.act(&history.uri, checkpoint, "Revert only the files");
    assert_eq!(project.read("a.txt"), "one\n");
    editor.act(&history.uri, history.line_of("Before: Second"), "Fork from here");
    assert!(!editor.panel("Forked from").replace("from before \"Second\"", "").contains("Second"));

    let stale = editor.menu(&history.uri, checkpoint);
    let refusal = editor.attempt("revert", stale[1]["command"]["arguments"].clone());
    assert_contains(refusal["error"]["message"].as_str().unwrap(), "that list is of another session");
}

#[test]
fn a_reverted_turn_is_marked_and_named_by_its_prompt_until_the_revert_is_undone() {
    let project = Project::new();
    project.model.script(write("one\n"));
    let mut editor = Editor::at_prompt(&project);
    editor.send("Spoil it");
    editor.panel("Done in");
    editor.order("undo", json!([]));
    assert_contains(&editor.panel("End of what was reverted"), "before \"Spoil it\"");
    let history = editor.page("history", "");
    editor.act(&history.uri, history.line_of("undoing of \"Spoil it\""), "Revert the conversation");
    assert!(project.exists("a.txt"));
    wait_until("the turn to count again", || {
        let text = editor.page("transcript", "").text;
        !text.contains("to event") && !text[..text.find("Wrote one").unwrap()].contains("Reverted")
    });
}

#[test]
fn trust_is_offered_in_the_panel_and_given_under_all_that_it_allows() {
    let project = Project::new();
    project.write(".sidekeep/config.toml", "[permissions]\nallow = [\"make *\"]\n");
    project.model.script([Reply::text("Hello.")]);
    let mut editor = Editor::at_prompt(&project);
    editor.send("Go");
    assert_contains(&editor.panel("Done in"), "`/trust`");
    let offer = editor.page("trust", "");
    assert!(offer.line_of("make *") < offer.line_of("Trust it"));
    editor.act(&offer.uri, offer.line_of("Trust it"), "Trust it");
    assert!(!editor.panel("This workspace is trusted").contains("/trust"));
}

#[test]
fn a_blocked_child_is_read_handed_over_and_succeeded_with_its_grant() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.script([reply_spawn([brief("Write the manual", "docs/**")])]);
    let command = Reply::shell("mkdir docs");
    project
        .model
        .script_for("Write the manual", [command, Reply::shell("mkdir docs"), reply_done("Written.")]);
    project.model.respond_with(|_| Reply::text("Waiting."));
    let mut editor = Editor::at_prompt(&project);
    editor.send("Delegate");
    editor.panel("1 subsession blocked");
    let tree = editor.page("tree", "");
    let child = tree.line_of("needs the grant `mkdir docs`");
    editor.act(&tree.uri, child, "Read its transcript");
    assert_contains(&editor.shown().text, "mkdir docs");
    editor.act(&tree.uri, child, "Open its handover");
    assert_contains(&editor.shown().text, "Write the manual");
    editor.act(&tree.uri, child, "grant it `mkdir docs`");
    wait_until("the successor's command", || project.exists("docs"));
    editor.panel_without("1 subsession blocked\n→");
}

#[test]
fn a_successor_gets_the_earlier_grants_too_by_an_action_or_by_a_command() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.model.script([reply_spawn([brief("Build", "**")])]);
    project.model.respond_with(|_| Reply::text("Noted."));
    let commands = "aababcabc".chars().map(|name| Reply::shell(format!("touch {name}")));
    project.model.script_for("Build", commands.chain([reply_done("Built.")]));
    let mut editor = Editor::at_prompt(&project);
    editor.send("Delegate");
    editor.seen("window/showMessage", "1 subsession blocked · ended");
    let blocked_on = |editor: &mut Editor, rule: &str| {
        let row = format!("needs the grant `{rule}`");
        let tree = wait_for(&row, || Some(editor.page("tree", "")).filter(|tree| tree.text.contains(&row)));
        (tree.line_of(&row), tree)
    };
    let (line, tree) = blocked_on(&mut editor, "touch a");
    editor.act(&tree.uri, line, "grant it `touch a`");
    let (line, tree) = blocked_on(&mut editor, "touch b");
    assert_contains(&tree.text, "was granted `touch a`");
    editor.act(&tree.uri, line, "grant it `touch a`, `touch b`");
    blocked_on(&mut editor, "touch c");
    let mut rpc = project.rpc();
    let third = rpc.nodes(&session_ids(&project)[0]).remove(2);
    editor.order("succeed", json!([third["nodeId"], "touch c"]));
    wait_until("the last successor's last command", || project.exists("c"));
}

#[test]
fn a_blocked_child_is_told_of_beside_the_recap() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.assist_after("1h");
    project.model.script([reply_spawn([brief("Build", "**")])]);
    project.model.script_for("Build", [Reply::shell("make")]);
    project.model.respond_with(|_| Reply::text(r#"{"recap": "Began the build."}"#));
    project.run(&["run", "Delegate"]).exits_with(4);
    project.run(&["recap"]).success();
    let mut editor = Editor::start(&project);
    editor.seen("window/showMessage", "A subsession is blocked: Delegate · Began the build.");
    assert_contains(&editor.page("sessions", "").text, "shows how to go on\n  Began the build.");
    editor.page("prompt", "");
    assert_contains(&editor.panel("Recap: Began the build."), "1 subsession blocked");
}

#[test]
fn a_child_that_stands_still_shows_as_held() {
    let project = Project::new();
    project.set("service.resume_within", "0s");
    project.model.script([reply_spawn([brief("Build", "**")])]);
    project.model.script_for("Build", [Reply::text("Half").and_stall()]);
    project.model.respond_with(|_| Reply::text("Noted."));
    let mut editor = Editor::at_prompt(&project);
    editor.send("Delegate");
    editor.panel("Waiting for subsessions");
    wait_until("the child to start", || !project.model.requests_for("Build").is_empty());
    project.kill_service();
    editor.seen("window/showMessage", "paused");
    assert_contains(&editor.page("tree", "").text, "held · worker: Build");
}

#[test]
fn pages_are_private_and_go_with_their_front() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    let [mut killed, mut closed] = [(); 2].map(|()| Editor::start(&project));
    let [left, removed] =
        [&mut killed, &mut closed].map(|editor| editor.page("help", "").uri.to_file_path().unwrap());
    assert_eq!(left.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    closed.lsp.close();
    assert!(left.exists() && !removed.exists());
    drop(killed);
    let _next = Editor::start(&project);
    wait_until("the pages of the killed front to go", || !left.exists());
}
