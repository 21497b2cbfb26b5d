//! The slash commands, and what other clients do to the session.

use insta::assert_snapshot;
use serde_json::json;

use super::{IDLE, attach};
use crate::harness::{Gate, Project, Reply, assert_contains, wait_until};
use crate::slash::{names, table};
use crate::terminal::{masked, session_ids};

fn project_that_writes() -> Project {
    let project = Project::new();
    let write = Reply::call("write", json!({"path": "a.txt", "content": "one\ntwo\n"}));
    project.model.script([write, Reply::shell("echo x > build.log"), Reply::text("Written.")]);
    project.model.respond_with(|_| Reply::text("Ok."));
    project
}

#[test]
fn a_turn_can_be_looked_at_undone_and_brought_back() {
    let project = project_that_writes();
    let terminal = attach(&project);
    terminal.enter("Write a.txt");
    terminal.wait_for("Done in");
    terminal.enter("/diff");
    terminal.wait_for("added     build.log");
    terminal.enter("/undo");
    terminal.wait_for("Leave them: /revert Write a.txt --exclude-commands");
    assert!(project.exists("a.txt"));
    terminal.enter("/revert Write a.txt --exclude-commands");
    terminal.wait_for("Undo the last revert");
    assert!(!project.exists("a.txt"));
    let text = terminal.text();
    terminal.enter(text.lines().find_map(|line| line.strip_prefix("  Undo the last revert: ")).unwrap());
    wait_until("a second report", || terminal.text().matches("Undo the last revert").count() == 2);
    assert_snapshot!(terminal.settled(IDLE));
    assert_eq!(project.read("a.txt"), "one\ntwo\n");
}

#[test]
fn a_script_can_use_each_command() {
    let project = project_that_writes();
    let script = "/undo\nWrite a.txt\n/checkpoint first try\n/pin Use tabs\n/pin\n/unpin 1\n/rename Letters\n\
        Say more\n/diff\n/revert\n/revert first try --dry-run\n/undo now\n/compact\n/fork first try\nIn the fork\n/help\n";
    let output = project.run_with_input(&["attach"], script).exits_with(2);
    assert_snapshot!(masked(&project, &output.stdout));
    let last = project.model.requests().pop().unwrap();
    assert_eq!((last.last_text(), last.body_text().contains("Say more")), ("In the fork", false));
    assert_eq!(session_ids(&project).len(), 2);
}

#[test]
fn another_clients_revert_is_shown_and_after_a_deletion_a_prompt_begins_afresh() {
    let project = project_that_writes();
    project.run(&["run", "Write a.txt"]).success();
    let (terminal, first) = (attach(&project), session_ids(&project).remove(0));
    terminal.wait_for("Written.");
    project.run(&["revert", "--last", "--include-commands"]).success();
    terminal.wait_for("↶ Reverted the conversation and 2 files to before \"Write a.txt\"");
    project.run(&["session", "delete"]).success();
    terminal.wait_for(&format!("Session {first} was deleted."));
    terminal.enter("Begin again");
    assert_eq!(project.model.request(4).texts("user"), ["Begin again"]);
    terminal.wait_for("Ok.");
}

#[test]
fn a_long_session_is_read_only_as_far_back_as_it_is_shown() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(format!("Answer {}.", request.number)));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    (1..=30).for_each(|number| drop(rpc.turn(&session, &format!("Prompt {number}"))));
    rpc.call("createCheckpoint", json!({"sessionId": session}));
    project.stop_service();
    // Whatever read these would fail.
    project.sql("UPDATE events SET payload = '{' WHERE place & 0xffff < 100 AND event_type = 'ModelReply'");
    project.run(&["events", "dump"]).exits_with(1);

    let shown = project.run(&["attach"]).success().stdout;
    assert_contains(&shown, "› Prompt 28");
    assert!(shown.contains("Answer 30.") && !shown.contains("Answer 27."), "{shown}");
}

#[test]
fn a_command_of_the_users_own_is_sent_and_a_mistyped_one_is_not() {
    let project = Project::new();
    std::fs::create_dir(project.home.join("commands")).unwrap();
    std::fs::write(project.home.join("commands/review.md"), "Review the last change.").unwrap();
    project.model.script([Reply::text("Ok.")]);
    let shown = project.run_with_input(&["attach"], "/reveiw\n/review\n").exits_with(2).stdout;
    assert_contains(&shown, "There is no command /reveiw. Did you mean /review?");
    assert_contains(project.model.request(1).last_text(), "Review the last change.");
}

#[test]
fn the_status_row_holds_what_bears_on_the_next_prompt_and_a_refused_prompt_keeps_its_image() {
    let project = Project::new();
    project.write("a.gif", b"GIF89a\x01\x00\x01\x00\x00\x00");
    project.model.script([Reply::text("A dot.")]);
    let terminal = attach(&project);
    terminal.enter("/plan");
    terminal.enter("/image a.gif");
    terminal.wait_for("plan mode · 1 image");
    project.set("turn.max_cost", 1);
    terminal.enter("What is it?");
    terminal.wait_for("turn.max_cost cannot be kept");
    project.unset("turn.max_cost");
    terminal.press(&["Enter"]);
    terminal.wait_for("A dot.");
    assert_contains(project.model.request(1).body_text(), "data:image/gif");
    terminal.wait_until_gone("plan mode · 1 image");
}

#[test]
fn help_lists_the_tables_commands_and_each_is_carried_out() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    let rows = table(&project, Some("terminal"));
    // These leave the session, which the others need.
    let (last, first): (Vec<_>, Vec<_>) =
        names(&rows).into_iter().partition(|name| ["archive", "new", "quit"].contains(name));
    let script: String = first.iter().chain(&last).map(|name| format!("Go\n/{name}\n")).collect();
    let shown = project.run_with_input(&["attach"], script + "Too late\n").stdout;
    assert!(!shown.contains("not offered") && !shown.contains("no command /"), "{shown}");
    let listed = shown.lines().filter_map(|line| line.strip_prefix("  /")?.split_once(' '));
    let listed: Vec<_> = listed.map(|(name, _)| name).collect();
    assert!(listed.windows(rows.len()).any(|run| run == names(&rows)), "{shown}");
    assert!(shown.contains("Archived the session.") && !shown.contains("Too late"), "{shown}");
}

#[test]
fn a_line_that_was_typed_ahead_goes_to_the_session_that_the_command_before_it_chose() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(format!("Heard {}.", request.last_text())));
    project.run(&["run", "Apples"]).success();
    let (terminal, apples) = (attach(&project), session_ids(&project).remove(0));
    terminal.enter("/new");
    terminal.enter("Pears");
    terminal.wait_for("Heard Pears.");
    terminal.enter("/sessions");
    terminal.wait_for("▸ Apples  idle");
    terminal.enter(&format!("/switch {}", &apples[..6]));
    terminal.enter("Plums");
    terminal.wait_for("Heard Plums.");
    assert_eq!(project.model.request(2).texts("user"), ["Pears"]);
    assert_eq!(project.model.request(3).texts("user"), ["Apples", "Plums"]);
    assert_eq!(terminal.text().matches("Heard Apples.").count(), 2, "{}", terminal.text());
}

#[test]
fn allow_answers_only_a_question_that_was_on_show_when_it_was_typed() {
    let (project, gate) = (super::asking_project(), Gate::new());
    project
        .model
        .script([Reply::gate(&gate).and_call("shell", json!({"command": "touch a"})), Reply::text("Ok.")]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.write("/allow");
    terminal.wait_for("› /allow");
    gate.open();
    terminal.wait_for("touch a");
    terminal.press(&["Enter"]);
    terminal.wait_for("You typed that before the question came");
    assert!(!project.exists("a"));
    terminal.enter("/allow");
    wait_until("the command", || project.exists("a"));
}
