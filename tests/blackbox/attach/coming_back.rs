//! The inbox, live output, searching, and what is kept of text that was not sent.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{ASKING, IDLE, asking_project, attach};
use crate::harness::{Gate, KEY, KEY_VARIABLE, Project, Reply, Signal, assert_contains, signal, wait_until};
use crate::terminal::{Terminal, session_ids};

fn inbox(project: &Project) -> Value {
    project.rpc().call("inbox", json!({}))
}

#[test]
fn of_two_sessions_at_work_the_hidden_one_asks_and_one_key_goes_there() {
    let (project, hidden, shown) = (asking_project(), Gate::new(), Gate::new());
    let asks = Reply::gate(&hidden).and_call("shell", json!({"command": "touch made"}));
    project.model.script_for("Port the lexer", [asks, Reply::text("Ported.")]);
    project.model.script_for("Write the docs", [Reply::text("Writing").and_gate(&shown).and_text(" them.")]);
    let terminal = attach(&project);
    terminal.enter("Port the lexer");
    hidden.wait_until_reached();
    terminal.enter("/new");
    terminal.enter("Write the docs");
    terminal.wait_for("1 more running");
    shown.wait_until_reached();
    terminal.write("half a thought");
    hidden.open();
    terminal.wait_for("◆ 1 needs you · Needs an answer: Port the lexer · Ctrl-G goes there");

    terminal.press(&["C-g"]);
    assert_contains(&terminal.settled(ASKING), "$ touch made");
    terminal.enter("y");
    terminal.wait_for("Ported.");
    assert!(project.exists("made"));
    shown.open();
    terminal.wait_for("Finished: Write the docs · Ctrl-G");
    terminal.press(&["C-g"]);
    terminal.wait_for("─\n› half a thought\n─");
    wait_until("both sessions to count as seen", || inbox(&project)["count"] == 0);
}

#[test]
fn the_start_says_what_waits_and_opens_it_and_only_a_key_marks_a_result_as_seen() {
    let (project, gate) = (asking_project(), Gate::new());
    project.model.script([
        Reply::shell("touch made"),
        Reply::text("Later."),
        Reply::gate(&gate).and_text("Made."),
    ]);
    project.run(&["run", "Asks first"]).exits_with(3);
    project.run(&["run", "Comes later"]).success();
    let terminal = Terminal::run(&project, "sidekeep");
    assert_snapshot!(terminal.settled(ASKING));
    terminal.enter("y");
    gate.wait_until_reached();
    gate.open();
    terminal.wait_for("Done in");
    assert_eq!(inbox(&project)["entries"][0]["kind"], "finished");
    terminal.press(&["C-d"]);
    wait_until("the session to count as seen", || inbox(&project)["count"] == 0);
}

#[test]
fn a_long_commands_output_is_seen_before_it_ends_also_by_those_who_come_late() {
    let project = Project::new();
    let latch = project.latch();
    project.write("build.sh", format!("seq -f 'unit %g built' 30; {}; echo all linked", latch.command()));
    project.model.script([Reply::shell("sh build.sh"), Reply::text("Built.")]);
    let run = Terminal::run(&project, "sidekeep run Build; echo code $?");
    run.wait_for("● Run sh build.sh\n  │ unit 25 built\n");
    let (log, late) = (project.spawn(&["resume"]), attach(&project));
    late.wait_for("  │ unit 30 built\n");
    assert_snapshot!(late.settled(IDLE));
    log.wait_for_stderr("  │ unit 30 built\n");
    latch.open();
    run.wait_for("code 0");
    late.wait_for("Built.");
    for text in [run.text(), late.text()] {
        assert_eq!(
            ["unit 25 ", "unit 30 ", "all linked"].map(|line| text.matches(line).count()),
            [0, 1, 1],
            "{text}"
        );
    }
}

#[test]
fn the_list_of_sessions_finds_words_of_the_conversation() {
    let project = Project::new();
    project.model.script([
        Reply::text("The culprit is a stale zeppelin."),
        Reply::text("Nothing."),
        Reply::text("Ok."),
    ]);
    project.run(&["run", "Why does it fail?"]).success();
    project.run(&["run", "What is new?"]).success();
    let terminal = attach(&project);
    terminal.press(&["C-s"]);
    terminal.write("stale zepp");
    terminal.wait_for("Found in the conversation\n▸ Why does it fail?  The culprit is a stale zeppelin.");
    terminal.enter("\rMend it");
    assert_eq!(project.model.request(3).texts("user"), ["Why does it fail?", "Mend it"]);
}

#[test]
fn one_answer_accepts_edits_for_the_session_and_the_footer_says_how_full_the_window_is() {
    let project = Project::new();
    project.set("permissions.edit", "ask");
    let write = |path| Reply::call("write", json!({"path": path, "content": "x\n"}));
    project.model.script([write("a.txt"), write("b.txt"), Reply::text("Ok.").with_usage(339_990, 10, 0)]);
    let terminal = attach(&project);
    terminal.enter("Go");
    assert_contains(&terminal.settled(ASKING), "e all edits in this session");
    terminal.enter("e");
    terminal.wait_for("Done in");
    assert!(project.exists("a.txt") && project.exists("b.txt"));
    terminal.wait_for("test/scripted · 34% of context");
}

#[test]
fn an_interrupt_gives_queued_prompts_back_before_what_is_being_typed() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Thinking about").and_stall());
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Thinking about");
    terminal.write("use tabs\tthen commit\tand pu");
    terminal.wait_for("queued: then commit");
    terminal.press(&["Escape"]);
    terminal.wait_for("› use tabs\n\n  then commit\n\n  and pu\n─");

    terminal.press(&["Enter"]);
    assert_contains(project.model.request(2).last_text(), "use tabs\n\nthen commit\n\nand pu");
    terminal.write("from afar\t");
    terminal.wait_for("queued: from afar");
    assert_contains(&project.run(&["interrupt"]).success().stdout, "had not reached the model:\nfrom afar\n");
}

#[test]
fn plan_with_words_after_it_is_the_command_and_changes_no_file() {
    let project = Project::new();
    project
        .model
        .script([Reply::call("write", json!({"path": "a.txt", "content": "x"})), Reply::text("A plan.")]);
    let terminal = attach(&project);
    terminal.enter("/plan rename it");
    terminal.wait_for("A plan.");
    terminal.wait_for("plan mode · ");
    assert!(!project.model.request(1).body_text().contains("/plan rename") && !project.exists("a.txt"));
    assert_contains(project.model.request(1).body_text(), "rename it");
}

#[test]
fn a_reverted_turn_and_an_undone_revert_are_marked_and_named_by_their_prompts() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(format!("Heard {}.", request.last_text())));
    project.run(&["run", "Apples"]).success();
    project.run(&["run", "-c", "Pears"]).success();
    let terminal = attach(&project);
    terminal.enter("/undo");
    terminal.wait_for("Undo the last revert: ");
    assert_contains(&terminal.text(), "to before \"Pears\"");
    let later = attach(&project);
    assert_snapshot!("reverted", later.settled(IDLE));

    let text = terminal.text();
    terminal.enter(text.lines().find_map(|line| line.strip_prefix("  Undo the last revert: ")).unwrap());
    wait_until("a second report", || terminal.text().matches("Undo the last revert").count() == 2);
    let restored = attach(&project).settled(IDLE);
    assert!(!restored.contains("event ") && !restored.contains("┄┄"), "{restored}");
    assert_snapshot!("undone", restored);
}

#[test]
fn a_draft_stays_with_its_session_and_its_project_however_the_terminal_ends() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    project.write("a.gif", b"GIF89a\x01\x00\x01\x00\x00\x00");
    project.run(&["run", "Apples"]).success();
    project.run(&["run", "Pears"]).success();
    let pears = session_ids(&project).remove(0);
    let terminal = Terminal::run(&project, "sh -c 'echo $$ > pid; exec sidekeep'");
    terminal.settled(IDLE);
    terminal.enter("/image a.gif");
    terminal.write("about pears");
    terminal.press(&["C-s", "Enter"]);
    terminal.wait_for("── workspace · Apples");
    let shown = terminal.settled(IDLE);
    assert!(!shown.contains("about pears") && !shown.contains("1 image · "), "{shown}");
    terminal.write("about apples");
    let apples = json!({"sessionId": session_ids(&project)[1], "front": "terminal"});
    let mut rpc = project.rpc();
    wait_until("the draft to be saved", || rpc.call("readDraft", apples.clone())["text"] == "about apples");
    signal(project.read("pid").trim().parse().unwrap(), Signal::KILL);

    let other = Terminal::run(&project, "mkdir ../other; cd ../other; sidekeep");
    assert_contains(&other.settled(IDLE), "─\n›\n─");
    let again = attach(&project);
    again.wait_for("─\n› about pears\n─");
    again.wait_for("1 image · ");
    again.write(" and more");
    again.press(&["C-q"]);
    again.wait_for("Detached");
    again.enter(&format!("sidekeep attach --session {pears}"));
    again.wait_for("─\n› about pears and more\n─");
    again.press(&["C-s", "Enter"]);
    again.wait_for("─\n› about apples\n─");
}

#[test]
fn a_prompt_that_could_not_be_sent_outlives_the_terminal_and_one_that_was_sent_does_not_come_back() {
    let project = Project::new();
    project.model.script([Reply::text("Ok.")]);
    project.unset_env(KEY_VARIABLE);
    let refused = attach(&project);
    refused.enter("My careful words");
    refused.wait_for(KEY_VARIABLE);
    refused.press(&["C-q"]);
    refused.wait_until_gone(IDLE);

    project.set_env(KEY_VARIABLE, KEY);
    let terminal = attach(&project);
    terminal.wait_for("─\n› My careful words\n─");
    terminal.press(&["Enter"]);
    terminal.wait_for("Done in");
    terminal.enter("/new");
    terminal.wait_for("Your next prompt begins a new session");
    assert_contains(&terminal.settled(IDLE), "─\n›\n─");
    assert_contains(&attach(&project).settled(IDLE), "─\n›\n─");
}

#[test]
fn a_draft_that_a_second_terminal_cleared_is_kept_when_the_first_quits_untouched() {
    let project = Project::new();
    let first = attach(&project);
    first.write("half a thought");
    let key = json!({"front": "terminal"});
    let stored = || project.rpc().call("readDraft", key.clone())["text"].take();
    wait_until("the draft to be saved", || stored() == "half a thought");
    let second = Terminal::run(&project, "sidekeep");
    second.wait_for("› half a thought");
    second.press(&["C-c"]);
    wait_until("the draft to be cleared", || stored() == "");
    first.press(&["C-q"]);
    wait_until("the draft to be back", || stored() == "half a thought");
}

#[test]
fn an_interrupt_gives_back_the_picture_of_a_queued_prompt_even_if_its_file_is_gone() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Thinking about").and_stall());
    project.write("a.gif", b"GIF89a\x01\x00\x01\x00\x00\x00");
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Thinking about");
    terminal.enter("/image a.gif");
    terminal.write("like this\t");
    terminal.wait_for("queued: like this");
    std::fs::remove_file(project.path("a.gif")).unwrap();
    terminal.press(&["Escape"]);
    terminal.wait_for("› like this\n─");
    terminal.wait_for("1 image · ");
    terminal.press(&["Enter"]);
    assert_contains(project.model.request(2).body_text(), "R0lGODlhAQABAAAA");
}

#[test]
fn the_session_that_is_opened_is_not_among_those_that_need_the_person() {
    let project = asking_project();
    project.model.script([Reply::shell("touch made")]);
    project.run(&["run", "Make it"]).exits_with(3);
    let terminal = Terminal::run(&project, "sidekeep");
    let shown = terminal.settled(ASKING);
    assert!(!shown.contains("needs you"), "{shown}");
}
