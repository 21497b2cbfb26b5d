//! Completion, pickers, `!COMMAND` and the prompts of the past.

use insta::assert_snapshot;

use super::{IDLE, attach};
use crate::harness::{Project, Reply, assert_contains, wait_until, wait_until_gone};
use crate::terminal::Terminal;

const COMPLETING: &str = "Esc closes";

fn echoing_project() -> Project {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(format!("Heard {}.", request.last_text())));
    project
}

#[test]
fn sidekeep_alone_opens_the_conversation_but_not_for_a_script() {
    let project = echoing_project();
    assert_contains(&project.run_with_input(&[], "Not a prompt\n").exits_with(2).stderr, "Usage:");
    let terminal = Terminal::run(&project, "sidekeep");
    assert_snapshot!(terminal.settled(IDLE));
    terminal.enter("Apples");
    terminal.wait_for("Heard Apples.");
    terminal.wait_for("── workspace · Apples ──");
}

#[test]
fn a_slash_lists_the_commands_and_tab_or_the_arrows_take_one() {
    let project = Project::new();
    project.write(".sidekeep/commands/reword.md", "Reword it.");
    let terminal = attach(&project);
    terminal.write("/rew");
    terminal.wait_for("/reword");
    terminal.press(&["C-u"]);
    terminal.write("/mo");
    terminal.wait_for("› /mo");
    assert_snapshot!(terminal.settled(COMPLETING));
    terminal.press(&["C-u"]);
    terminal.write("/eff\t x\t\r");
    terminal.wait_for("xhigh effort");
    terminal.write("/pl");
    terminal.press(&["Down", "Enter"]);
    terminal.wait_for("plan mode · ");
    // A command that is recalled must not trap the arrows in its menu.
    terminal.press(&["Up", "Up"]);
    terminal.wait_for("› /effort xhigh\n─");
}

#[test]
fn an_at_sign_completes_files_that_are_not_ignored_and_the_prompt_names_them() {
    let project = echoing_project();
    project.write(".gitignore", "target/\n");
    ["src/parser.rs", "target/parser.o", "notes/old parser.md"]
        .iter()
        .for_each(|path| project.write(path, "x"));
    let terminal = attach(&project);
    terminal.write("Compare @pars");
    terminal.wait_for("  src/parser.rs\n  notes/old parser.md\n  Tab completes");
    terminal.write("\twith @no\t");
    terminal.wait_for("with @notes/\n");
    terminal.press(&["Down", "Enter"]);
    terminal.enter("for @nobody");
    terminal.wait_for("  + file quote src/parser.rs\n  + file quote notes/old parser.md\n\n");
    let prompt = "Compare @src/parser.rs with @\"notes/old parser.md\" for @nobody";
    assert_contains(project.model.request(1).last_text(), prompt);
}

#[test]
fn the_list_of_sessions_is_narrowed_by_typing_and_holds_archived_ones() {
    let project = echoing_project();
    project.run(&["run", "Ripe apples"]).success();
    project.run(&["session", "archive"]).success();
    project.run(&["run", "Ripe plums"]).success();
    project.run(&["run", "Pears"]).success();
    let terminal = attach(&project);
    terminal.press(&["C-s"]);
    terminal.wait_for("▸ Ripe plums");
    terminal.press(&["Escape"]);
    terminal.settled(IDLE);
    terminal.enter("/sessions");
    terminal.write("ripe");
    terminal.wait_for("› ripe");
    terminal.press(&["Down"]);
    terminal.wait_for("▸ Ripe apples  archived");
    terminal.enter("\rMore");
    assert_eq!(project.model.request(4).texts("user"), ["Ripe apples", "More"]);
}

#[test]
fn a_picker_chooses_the_effort_and_a_point_to_go_back_to() {
    let project = echoing_project();
    let terminal = attach(&project);
    terminal.enter("/effort");
    terminal.wait_for("▸ default  current");
    terminal.enter("xhi");
    terminal.wait_for("xhigh effort");
    terminal.enter("Apples");
    terminal.wait_for("Done in");
    terminal.enter("/history");
    terminal.wait_for("Points to revert to or fork from");
    terminal.enter("apples");
    terminal.wait_for("▸ See what a revert to here would do");
    terminal.press(&["Down", "Enter"]);
    terminal.wait_for("↶ ");
    terminal.enter("Pears");
    assert_eq!(project.model.request(2).texts("user"), ["Pears"]);
}

#[test]
fn a_command_after_an_exclamation_mark_runs_here_and_goes_with_the_next_prompt_without_secrets() {
    let project = Project::new();
    let secret = "q8Zr3Lw9Xk2Vb7Nm4Tc6Yh1D";
    project.write(".env", format!("SERVICE_TOKEN={secret}\n"));
    project.model.respond_with(|_| Reply::text("Ok."));
    let terminal = attach(&project);
    terminal.write("!cat .env; seq 1000 >&2; read answer; exit 3");
    terminal.settled("outside the sandbox");
    terminal.enter("");
    terminal.wait_for("  │ 1000\n  └ exit 3");
    assert_contains(&terminal.settled(IDLE), "  │ 499\n  … 495 more lines\n  │ 995\n");
    assert_eq!(project.service_pid(), None);
    terminal.enter("Why?");
    let request = project.model.request(1);
    assert_contains(request.last_text(), "\n700\n");
    assert_contains(request.last_text(), "\n1000\n[exit 3]");
    assert!(!request.body_text().contains(secret));
    terminal.wait_for("Done in");
    terminal.enter("![a picture](a.png) is no command");
    assert_eq!(project.model.request(2).last_text(), "![a picture](a.png) is no command");

    // Whatever a script pipes in, it is never run.
    project.run_with_input(&["attach"], "!touch made\n").success();
    assert!(!project.exists("made"));
}

#[test]
fn esc_stops_a_command_of_ones_own_and_leaving_ends_it() {
    let project = Project::new();
    let (first, second) = (project.latch(), project.latch());
    let terminal = attach(&project);
    terminal.enter(&format!("!echo be''gun; {}", first.command()));
    terminal.wait_for("│ begun\n  └ Running");
    let shell = first.wait_until_reached();
    terminal.press(&["Escape"]);
    terminal.wait_for("└ stopped");
    wait_until_gone(shell);
    terminal.enter("/unattach");
    terminal.wait_for("Dropped 1 attachment");
    terminal.enter(&format!("!{}", second.command()));
    let shell = second.wait_until_reached();
    terminal.press(&["C-d"]);
    wait_until_gone(shell);
}

#[test]
fn up_reaches_the_prompts_of_other_sessions() {
    let project = echoing_project();
    project.run(&["run", "Apples"]).success();
    project.run(&["run", "Pears"]).success();
    let terminal = Terminal::run(&project, "sidekeep attach --new");
    terminal.settled(IDLE);
    terminal.press(&["Up", "Up", "Enter"]);
    wait_until("the prompt", || project.model.request_count() == 3);
    assert_eq!(project.model.request(3).texts("user"), ["Apples"]);
}
