//! `sidekeep attach`, on a real terminal and on plain lines.

mod assist;
mod coming_back;
mod commands;
mod composing;
mod reading;
mod reviewing;

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{
    Gate, KEY_VARIABLE, Project, Reply, Signal, assert_contains, kinds, payloads, signal, wait_until,
    wait_until_gone,
};
use crate::terminal::{Terminal, masked, session_ids};

pub const IDLE: &str = "Ctrl-D detaches";
const ASKING: &str = "Type your answer, then Enter.";

fn attach(project: &Project) -> Terminal<'_> {
    let terminal = Terminal::run(project, "sidekeep attach");
    terminal.wait_for("───");
    terminal
}

fn asking_project() -> Project {
    let project = Project::new();
    project.unset("permissions.shell");
    project
}

#[test]
fn a_turn_shows_its_text_its_tools_and_a_coloured_diff() {
    let project = Project::new();
    project.write("src/greet.py", "def greet(name):\n    return 'Helo ' + name\n\nprint(greet('you'))\n");
    project.model.script([
        Reply::text("I'll look at the code first.")
            .and_call("grep", json!({"pattern": "Helo", "path": "src"})),
        Reply::call("read", json!({"path": "src/greet.py"})),
        Reply::call("edit", json!({"path": "src/greet.py", "old": "Helo", "new": "Hello"}))
            .and_call("shell", json!({"command": "seq 9; printf '\\033[31mFAILED\\033[0m\\n'; exit 2"}))
            .and_call("read", json!({"path": "missing.txt"})),
        Reply::text(
            "## Fixed\n\n- The **typo** in `greet` is gone, and this line is long enough that it must be ",
        )
        .and_text("wrapped at a word.\n\n```sh\npython3 src/greet.py\n```")
        .with_usage(12_345, 67, 0),
    ]);
    let terminal = attach(&project);
    assert_eq!(project.service_pid(), None, "looking in starts nothing");
    terminal.enter("Fix the greeting");
    terminal.wait_for("Done in");
    assert_snapshot!(terminal.settled(IDLE));
    let styled = terminal.styled();
    let row = |text| styled.lines().find(|row| row.contains(text)).unwrap();
    assert_contains(row("+     return 'Hello '"), "\x1b[32m");
    assert_contains(row("-     return 'Helo '"), "\x1b[31m");
}

#[test]
fn typing_while_a_reply_streams_garbles_neither_and_then_steers_or_queues() {
    let (project, first, second) = (Project::new(), Gate::new(), Gate::new());
    project.model.script([
        Reply::text("One line.\nHalf a").and_gate(&first).and_text(" line, and").and_gate(&second),
        Reply::text("Steered."),
        Reply::text("Queued."),
    ]);
    let terminal = attach(&project);
    terminal.enter("Begin");
    terminal.wait_for("Half a");
    terminal.enter("use tabs");
    terminal.write("then commit\t");
    terminal.write("still typ");
    terminal.wait_for("queued: then commit");
    first.open();
    terminal.wait_for("Half a line, and");
    terminal.write("ing");
    terminal.wait_for("› still typing");
    assert_snapshot!("streaming", terminal.settled("Tab queues for the next"));

    second.open();
    wait_until("both turns to end", || terminal.text().matches("Done in").count() == 2);
    assert_snapshot!("streamed", terminal.settled(IDLE));
    assert_eq!(project.model.request(2).last_text(), "use tabs");
    assert_eq!(project.model.request(3).last_text(), "then commit");
}

#[test]
fn lines_can_be_edited_continued_pasted_and_recalled_in_a_later_attach() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Noted."));
    let terminal = attach(&project);
    terminal.write("wörld wrong");
    terminal.press(&["C-w", "BSpace", "C-a"]);
    terminal.write("hello ");
    terminal.press(&["End", "M-Enter"]);
    terminal.enter("second\\");
    terminal.paste("pasted\n\tindented\nlast");
    terminal.wait_for("last");
    assert_eq!(project.model.request_count(), 0, "a pasted line end sends nothing");
    terminal.enter("");
    let prompt = "hello wörld\nsecond\npasted\n\tindented\nlast";
    assert_eq!(project.model.request(1).last_text(), prompt);
    terminal.wait_for("Done in");

    let later = attach(&project);
    later.press(&["Up", "Enter"]);
    assert_eq!(project.model.request(2).texts("user"), [prompt, prompt]);
}

#[test]
fn a_large_paste_is_sent_whole() {
    let project = Project::new();
    project.model.script([Reply::text("Read it.")]);
    let log: String = (0..20_000).map(|number| format!("línea {number}\n")).collect();
    let terminal = attach(&project);
    terminal.paste(&log);
    terminal.wait_for("línea 19999");
    terminal.enter("");
    assert_eq!(project.model.request(1).last_text(), log);
    terminal.wait_for("… 19980 more lines");
}

#[test]
fn approvals_show_the_whole_command_or_diff_and_take_each_answer() {
    let project = asking_project();
    project.set("permissions.edit", "ask");
    project.model.script([
        Reply::shell(format!("echo one > a.txt\ncat a.txt # {}\u{202e}\x1b[8m hidden", "long ".repeat(16))),
        Reply::call("edit", json!({"path": "a.txt", "old": "one", "new": "two"})),
        Reply::shell("rm a.txt"),
        Reply::text("I kept it."),
    ]);
    let terminal = attach(&project);
    terminal.enter("Go");
    assert_snapshot!("asking", terminal.settled(ASKING));
    terminal.enter("y");
    terminal.wait_for("Change a.txt?");
    terminal.enter("a");
    terminal.wait_for("$ rm a.txt");
    terminal.enter("n I need it");
    terminal.wait_for("Done in");
    assert_snapshot!("answered", terminal.settled(IDLE));
    assert_eq!(project.read("a.txt"), "two\n");
    assert_contains(project.model.request(4).last_text(), "I need it");
}

#[test]
fn text_begun_before_a_question_never_answers_it_and_another_clients_answer_closes_it() {
    let (project, gate) = (asking_project(), Gate::new());
    project
        .model
        .script([Reply::gate(&gate).and_call("shell", json!({"command": "touch made"})), Reply::text("Ok.")]);
    let terminal = attach(&project);
    terminal.enter("Go");
    gate.wait_until_reached();
    terminal.write("ye");
    terminal.wait_for("› ye");
    gate.open();
    terminal.wait_for("This text goes to the agent");
    terminal.enter("s");
    terminal.wait_for("next step: yes");
    assert!(payloads(&project.events(&session_ids(&project)[0]), "ApprovalResolved").is_empty());

    project.run(&["approve", "--deny"]).success();
    terminal.wait_for("Done in");
    assert!(!terminal.settled(IDLE).contains("Allow?"));
    assert!(!project.exists("made"));
}

#[test]
fn keys_typed_ahead_of_attach_do_not_answer_a_waiting_question() {
    let project = asking_project();
    project.model.script([Reply::shell("touch made")]);
    project.run(&["run", "Go"]).exits_with(3);
    let terminal = Terminal::run(&project, "sidekeep attach\ry");
    terminal.wait_for("next step: y");
    assert_contains(&terminal.settled(ASKING), "$ touch made");
    assert!(!project.exists("made"));
}

#[test]
fn ctrl_c_interrupts_drops_the_queue_and_says_how_to_continue() {
    let project = Project::new();
    project.model.script([Reply::text("Thinking about").and_stall(), Reply::text("Finished.")]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Thinking about");
    terminal.enter("/queue later");
    terminal.wait_for("queued: later");
    terminal.press(&["C-c"]);
    terminal.wait_for("Continue: /resume");
    terminal.wait_for("› later");
    terminal.press(&["C-u"]);
    terminal.enter("/resum");
    terminal.enter("/resume");
    terminal.wait_for("Done in");
    assert_snapshot!(without_estimate(&terminal.settled(IDLE)));
}

#[test]
fn detaching_restores_the_terminal_and_the_next_attach_shows_the_reply_so_far() {
    for key in ["C-q", "C-d"] {
        let (project, gate) = (Project::new(), Gate::new());
        project.model.script([Reply::text("Before, ").and_gate(&gate).and_text("and after.")]);
        let terminal = Terminal::run(
            &project,
            "stty -g > before; sidekeep attach; echo code $?; stty -g > after; echo back $?",
        );
        terminal.wait_for(IDLE);
        terminal.enter("Go");
        terminal.wait_for("Before,");
        terminal.press(&[key]);
        terminal.wait_for("back 0");
        assert_contains(&terminal.text(), "Detached; the turn goes on.");
        assert_contains(&terminal.text(), "code 0");
        assert_eq!(project.read("before"), project.read("after"));

        let later = attach(&project);
        later.wait_for("Before,");
        gate.open();
        later.wait_for("Done in");
        assert_contains(&later.text(), "› Go\n\nBefore, and after.\n");
        assert_eq!(project.model.request_count(), 1);
    }
}

#[test]
fn ctrl_z_gives_the_shell_a_sound_terminal_and_fg_takes_it_back() {
    let project = Project::new();
    project.model.script([Reply::text("Hello.")]);
    let terminal = attach(&project);
    terminal.write("half");
    terminal.press(&["C-z"]);
    terminal.wait_for("Stopped");
    terminal.enter("fg");
    terminal.settled(IDLE);
    terminal.enter(" and half");
    assert_eq!(project.model.request(1).last_text(), "half and half");
}

#[test]
fn a_retry_and_a_crash_mark_the_text_that_they_cut_off() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([
        Reply::text("The answer is").and_gate(&gate).and_cut(),
        Reply::text("The answer was").and_stall(),
        Reply::text("The answer is 42."),
    ]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("The answer is");
    gate.open();
    terminal.wait_for("The answer was");
    project.kill_service();
    terminal.wait_for("Done in");
    let screen = terminal.settled(IDLE);
    assert_contains(&screen, "\nThe answer is\n[reply cut off]\n");
    assert_contains(&screen, "\nThe answer was\n[reply cut off]\n\nThe answer is 42.\n");
    assert_eq!(screen.matches("The answer").count(), 3);
}

#[test]
fn a_stopped_service_stays_stopped_until_resume_is_typed() {
    let project = Project::new();
    project.model.script([Reply::text("Half").and_stall(), Reply::text("Whole.")]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Half");
    project.stop_service();
    terminal.wait_for("/resume starts it again");
    assert_eq!(project.service_pid(), None);
    terminal.enter("/resume");
    terminal.wait_for("Done in");
    assert_snapshot!(without_estimate(&terminal.settled(IDLE)));
    let events = project.events(&session_ids(&project)[0]);
    assert_eq!(payloads(&events, "UserInput").len(), 1);
}

#[test]
fn a_paused_session_says_why_and_how_to_continue() {
    let project = Project::new();
    project.set("service.resume_within", "1ms");
    project.model.script([Reply::text("Half").and_stall(), Reply::text("Whole.")]);
    project.run(&["run", "--detach", "Go"]).success();
    project.model.request(1);
    project.stop_service();
    let terminal = attach(&project);
    terminal.wait_for("Paused\n  The turn stood still");
    terminal.wait_for("Continue the turn: /resume");
    terminal.enter("/resume");
    terminal.wait_for("Whole.");
}

#[test]
fn a_refused_prompt_comes_back_to_the_line_and_leaves_no_session() {
    let project = Project::new();
    project.unset_env(KEY_VARIABLE);
    let terminal = attach(&project);
    terminal.enter("My careful words");
    terminal.wait_for(KEY_VARIABLE);
    assert_contains(&terminal.settled(IDLE), "─\n› My careful words\n─");
    assert_eq!(session_ids(&project), [""; 0]);
}

#[test]
fn escapes_from_the_model_do_not_act_on_the_terminal_and_no_color_is_obeyed() {
    let project = Project::new();
    project.set_env("NO_COLOR", "1");
    let hostile = "\x1b]2;taken\x07\x1b[2J\x1b[31m";
    project.model.script([
        Reply::call("write", json!({"path": format!("a{hostile}"), "content": hostile})),
        Reply::shell("cat a*"),
        Reply::text(format!("`Done`{hostile}\rover")),
    ]);
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Done in");
    assert_contains(&terminal.text(), r"`Done`\u{1b}]2;taken\u{7}\u{1b}[2J\u{1b}[31m\rover");
    assert_ne!(terminal.variable("pane_title"), "taken");
    assert!(!terminal.styled().contains('\x1b'));
}

#[test]
fn a_reply_longer_than_the_screen_and_a_resize_leave_each_word_once() {
    let project = Project::new();
    let words = |range: std::ops::Range<usize>| range.map(|number| format!("w{number}x "));
    project.model.script([0..700, 720..1500].map(|range| words(range).fold(Reply::empty(), Reply::and_text)));
    let terminal = attach(&project);
    terminal.enter("Go");
    terminal.wait_for("Done in");
    terminal.write(&words(700..720).collect::<String>());
    terminal.wait_for("w719x");
    // Nothing moves now. A terminal wraps its rows before it tells of its new size, so no program can
    // place a frame that it draws between the two.
    terminal.settled(IDLE);
    terminal.resize(50, 30);
    terminal.wait_for(&format!("\n{}\n", "─".repeat(49)));
    terminal.enter("");
    wait_until("both turns to end", || terminal.text().matches("Done in").count() == 2);
    // The terminal has wrapped the older rows again, also within words.
    let text = terminal.settled("/help").replace('\n', "");
    let wrong: Vec<_> = words(0..1500).filter(|word| text.matches(word.trim()).count() != 1).collect();
    assert_eq!(wrong, [""; 0]);
    assert_eq!((text.matches("── workspace").count(), text.matches(&"─".repeat(49)).count()), (1, 1));
}

#[test]
fn without_a_terminal_each_line_is_a_turn_and_only_recent_turns_are_shown_again() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text("You said: ").and_text(request.last_text()));
    let first = project.run_with_input(&["attach"], "\u{feff}one\r\n\ntwo\\\nlines\nthree\nfour").success();
    assert_snapshot!("plain", masked(&project, &first.stdout));
    assert_snapshot!("plain_again", masked(&project, &project.run(&["attach"]).success().stdout));

    project.run_with_input(&["attach", "--new"], "five\n").success();
    assert_eq!(project.model.request(5).texts("user"), ["five"]);
    project.run(&["attach", "--new"]).success();
    assert_eq!(session_ids(&project).len(), 2);
}

#[test]
fn without_a_terminal_only_a_line_sent_after_the_question_answers_it() {
    let project = asking_project();
    project.model.script([Reply::shell("touch made"), Reply::text("Made."), Reply::text("Why?")]);
    project.run_with_input(&["attach"], "Go\ny\n").exits_with(3);
    assert!(!kinds(&project.events(&session_ids(&project)[0])).contains(&"ApprovalResolved"));

    let mut attach = project.spawn(&["attach"]);
    attach.wait_for_stdout("Allow?");
    attach.write("y\n");
    assert_contains(&attach.finish().success().stdout, "Made.");
    assert!(project.exists("made"));
}

#[test]
fn with_no_input_it_shows_the_reply_so_far_and_leaves_the_turn_running() {
    let project = Project::new();
    project.model.script([Reply::text("So far").and_stall()]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go");
    rpc.delta("So far");
    assert_contains(&project.run(&["attach"]).success().stdout, "So far\n\nDetached; the turn goes on.");
    assert_eq!(rpc.state(&session)["status"], "running");
}

#[test]
fn a_closed_terminal_or_sigterm_ends_the_front_and_not_the_turn() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::text("Half").and_gate(&gate).and_text(" and half.")]);
    let command =
        "stty -g > before; sh -c 'echo $$ > pid; exec sidekeep attach'; stty -g > after; echo back $?";
    let front = || project.read("pid").trim().parse().unwrap();
    let terminal = Terminal::run(&project, command);
    terminal.wait_for(IDLE);
    terminal.enter("Go");
    terminal.wait_for("Half");
    signal(front(), Signal::TERM);
    terminal.wait_for("back 0");
    assert_eq!(project.read("before"), project.read("after"));

    let closed = Terminal::run(&project, command);
    closed.wait_for(IDLE);
    drop(closed);
    wait_until_gone(front());
    gate.open();
    assert_eq!(project.rpc().answer(&session_ids(&project)[0]), "Half and half.");
}

#[test]
fn a_reply_is_set_the_same_however_it_is_cut_into_deltas() {
    let item = "- a **long item** with `some code` and 日本語 that goes on ".repeat(12);
    let text = format!("Intro\r\n\r\n{item}\n```\nlet x = `a`;\n```\nThe end.");
    let screens = [text.len(), 1, 7].map(|size| {
        let project = Project::new();
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(size).map(String::from_iter);
        project.model.script([pieces.fold(Reply::empty(), Reply::and_text)]);
        let terminal = attach(&project);
        terminal.enter("Go");
        terminal.wait_for("Done in");
        terminal.settled(IDLE)
    });
    assert_contains(&screens[0], "\n╭─\nlet x = `a`;\n╰─\nThe end.\n");
    assert_eq!(screens[1], screens[0]);
    assert_eq!(screens[2], screens[0]);
}

/// A reply that is cut off has no count of its own, and the estimate for it follows the system prompt.
fn without_estimate(screen: &str) -> String {
    let (before, after) = screen.split_once(" tokens in").unwrap();
    format!("{} N tokens in{after}", before.rsplit_once(' ').unwrap().0)
}
