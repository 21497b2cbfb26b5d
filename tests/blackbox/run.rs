//! `sidekeep run` and `sidekeep resume`.

mod scripts;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::{
    Gate, KEY_VARIABLE, Project, Reply, Running, Signal, assert_contains, kind, kinds, only, payloads,
    sequences, signal, wait_until, wait_until_gone,
};
use crate::terminal::{Terminal, masked, session_ids};

fn asking_project() -> Project {
    let project = Project::new();
    project.unset("permissions.shell");
    project.model.script([Reply::shell("touch made"), Reply::text("Over.")]);
    project
}

fn latest_events(project: &Project) -> Vec<Value> {
    project.run(&["events", "dump"]).success().json_lines()
}

#[test]
fn the_answer_alone_goes_to_stdout_and_plain_progress_to_stderr() {
    let project = Project::new();
    project.write("a.txt", "one\n");
    project.model.script([
        Reply::text("Let me see.").and_call("read", json!({"path": "a.txt"})),
        Reply::call("edit", json!({"path": "a.txt", "old": "one", "new": "two"})),
        Reply::shell("cat a.txt").and_call("glob", json!({"pattern": "*.rs"})),
        Reply::text("It says **two**.\n\n\tIndented.\r\n"),
    ]);
    let output = project.run(&["run", "Change", "it"]).success();
    assert_eq!(output.stdout, "It says **two**.\n\n\tIndented.\n");
    assert_snapshot!(output.stderr);
    assert_eq!(project.model.request(1).last_text(), "Change it");
}

#[test]
fn a_prompt_that_cannot_be_used_exits_2_and_starts_nothing() {
    let project = Project::new();
    let refused = |input: &[u8]| project.run_with_input(&["run", "-"], input).exits_with(2).stderr;
    assert_contains(&refused(b" \n"), "empty");
    assert_contains(&refused(b"\xff\xfeh\0"), "not UTF-8");
    assert_contains(&refused(&vec![b'a'; (2 << 20) + 1]), "limit is 2097152");
    let endless = Running::start(project.program("sh").args([
        "-c",
        "yes | \"$0\" run -",
        env!("CARGO_BIN_EXE_sidekeep"),
    ]));
    assert_contains(&endless.finish().exits_with(2).stderr, "limit of 2097152");
    for flags in [
        &["--timeout", "soon"][..],
        &["--timeout", "0s"],
        &["--yes", "--on-approval", "deny"],
        &["--continue"],
    ] {
        project.run(&[&["run", "Go"], flags].concat()).exits_with(2);
    }
    assert_eq!(project.service_pid(), None);
}

#[test]
fn with_no_usable_model_it_exits_2_and_leaves_no_session() {
    let project = Project::new();
    assert_contains(&project.run(&["run", "Go", "--model", "nowhere/big"]).exits_with(2).stderr, "nowhere");
    project.unset_env(KEY_VARIABLE);
    assert_contains(&project.run(&["run", "Go"]).exits_with(2).stderr, KEY_VARIABLE);
    project.write_config("");
    assert_contains(&project.run(&["run", "Go"]).exits_with(2).stderr, "OPENAI_API_KEY");
    assert_eq!(session_ids(&project), [""; 0]);
}

#[test]
fn each_run_is_a_new_session_unless_one_is_named_or_continued() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(request.texts("user").join("+")));
    let answer = |arguments: &[&str]| project.run(arguments).success().stdout;
    assert_eq!(answer(&["run", "a"]), "a\n");
    let first = session_ids(&project).remove(0);
    assert_eq!(answer(&["run", "b"]), "b\n");
    assert_eq!(answer(&["run", "c", "--continue"]), "b+c\n");
    assert_eq!(answer(&["run", "d", "--session", &first[..6], "--model", "test/other"]), "a+d\n");
    assert_eq!(project.model.request(4).json()["model"], "other");
}

#[test]
fn a_failed_turn_exits_1_and_resume_tries_again() {
    let project = Project::new();
    project.model.script([Reply::error(401, "bad \x1b[2Jkey"), Reply::text("Now it works.")]);
    let failed = project.run(&["run", "Go"]).exits_with(1);
    assert_eq!(failed.stdout, "");
    assert_contains(&failed.stderr, "sidekeep resume --session");
    assert!(!failed.stderr.contains('\x1b'));
    assert_eq!(project.run(&["resume"]).success().stdout, "Now it works.\n");
}

#[test]
fn resume_gives_the_answer_of_a_turn_that_has_finished_since_its_approval() {
    let project = asking_project();
    project.run(&["run", "Go"]).exits_with(3);
    project.run(&["approve"]).success();
    project.wait_for_event(&session_ids(&project)[0], "turn_ended");
    let resumed = project.run(&["resume"]).success();
    assert_eq!((&*resumed.stdout, project.model.request_count()), ("Over.\n", 2));
    assert_contains(&resumed.stderr, "over already");

    let empty = project.rpc().create_session();
    assert_contains(
        &project.run(&["resume", "--session", &empty]).exits_with(1).stderr,
        "no unfinished turn",
    );
}

#[test]
fn a_prompt_behind_another_turns_question_is_said_to_stay_queued() {
    let project = asking_project();
    project.run(&["run", "Go"]).exits_with(3);
    let behind = project.run(&["run", "--continue", "--on-approval", "deny", "More"]).exits_with(3).stderr;
    assert_contains(&behind, "Your prompt stays queued");
    assert!(!behind.contains("--on-approval"), "{behind}");
}

#[test]
fn a_prompt_that_cannot_fit_is_not_met_with_advice_to_try_again() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::error(400, "This model's maximum context length is 8 tokens"));
    let failed = project.run(&["run", "Go"]).exits_with(1).stderr;
    assert!(failed.contains("sidekeep revert --last") && !failed.contains("sidekeep resume"), "{failed}");
    assert_contains(&project.run(&["attach"]).success().stdout, "/undo");
}

#[test]
fn json_prints_each_event_once_to_the_turns_end_and_is_safe_to_show() {
    let project = Project::new();
    let text = "a\x1b[2J\u{9b}\u{7f}\u{202e}b";
    project.model.script([Reply::shell("true"), Reply::text(text)]);
    let output = project.run(&["run", "--json", "Go"]).success();
    assert!(!output.stdout.contains(['\x1b', '\u{9b}', '\u{7f}', '\u{202e}']));
    let events = output.json_lines();
    assert_eq!(sequences(&events), (1..=events.len() as u64).collect::<Vec<_>>());
    assert_eq!(kind(events.last().unwrap()), "turn_ended");
    assert_eq!(payloads(&events, "AgentAction")[1]["params"]["content"], text);
    assert_eq!(output.stderr, "");
}

#[test]
fn control_characters_are_spelled_out_also_in_a_pipe() {
    let project = Project::new();
    project.model.script([
        Reply::shell("printf 'x\\033]2;t\\007\\302\\233y' # \x1b[1m"),
        Reply::text("a\x1b[2J\u{9b}\rb"),
    ]);
    let output = project.run(&["run", "Go"]).success();
    assert_eq!(output.stdout, "a\\u{1b}[2J\\u{9b}\\rb\n");
    assert!(!output.stderr.contains(|c: char| c.is_control() && c != '\n'), "{:?}", output.stderr);
}

#[test]
fn detach_prints_the_session_while_the_turn_goes_on() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Later.")]);
    let session = project.run(&["run", "--detach", "Go"]).success().stdout;
    assert_eq!(session_ids(&project), [session.trim_end()]);
    gate.open();
    assert_eq!(project.rpc().answer(session.trim_end()), "Later.");
}

#[test]
fn without_a_terminal_a_question_exits_3_with_a_command_that_works_as_printed() {
    let project = Project::with_folders("home", "it's here");
    project.unset("permissions.shell");
    project.model.script([Reply::shell("touch made"), Reply::text("Over.")]);
    let output = project.run(&["run", "Go", "--workspace", "."]).exits_with(3);
    assert_eq!(output.stdout, "");
    assert_snapshot!(masked(&project, &output.stderr));

    let printed =
        output.stderr.lines().find_map(|line| line.strip_prefix("  To allow it:  sidekeep")).unwrap();
    let mut shell = project.program("sh");
    shell
        .args(["-c", &format!("\"$0\"{printed}"), env!("CARGO_BIN_EXE_sidekeep")])
        .current_dir(project.scratch());
    Running::start(&mut shell).finish().success();
    wait_until("the command to run", || project.exists("made"));
}

#[test]
fn yes_allows_and_on_approval_deny_refuses_without_stopping() {
    for (flags, made) in [(&["--yes"][..], true), (&["--on-approval", "deny"], false)] {
        let project = asking_project();
        assert_eq!(project.run(&[&["run", "Go"], flags].concat()).success().stdout, "Over.\n");
        assert_eq!(project.exists("made"), made);
    }
}

#[test]
fn on_approval_wait_stays_until_another_client_answers() {
    for format in [&[][..], &["--json"]] {
        let project = asking_project();
        let run = project.spawn(&[&["run", "Go", "--on-approval", "wait"], format].concat());
        run.wait_for_stderr("sidekeep approve");
        project.run(&["approve"]).success();
        assert_contains(&run.finish().success().stdout, "Over.");
    }
}

#[test]
fn on_a_terminal_it_asks_and_ignores_what_was_typed_ahead() {
    let (project, gate) = (Project::new(), Gate::new());
    project.unset("permissions.shell");
    project.model.script([
        Reply::gate(&gate).and_call("shell", json!({"command": "touch one"})),
        Reply::shell("touch two"),
        Reply::shell("touch three"),
        Reply::text("Made **two** files."),
    ]);
    let terminal = Terminal::run(&project, "sidekeep run Go; echo code $?");
    terminal.wait_for("Thinking");
    terminal.enter("y");
    terminal.wait_for("y\n");
    gate.open();
    terminal.settled("›");
    terminal.enter("n");
    terminal.wait_for("$ touch two");
    terminal.settled("›");
    terminal.enter("y");
    terminal.wait_for("$ touch three");
    terminal.settled("›");
    project.run(&["approve"]).success();
    let screen = terminal.settled("code 0\n$");
    assert_snapshot!(screen[screen.find("? Run").unwrap()..]);
    assert_eq!(["one", "two", "three"].map(|file| project.exists(file)), [false, true, true]);
}

#[test]
fn sigint_and_sigterm_end_the_turn_and_its_command() {
    for which in [Signal::INT, Signal::TERM] {
        let project = Project::new();
        let latch = project.latch();
        project.model.script([Reply::shell(latch.command())]);
        let run = project.spawn(&["run", "Go"]);
        let command = latch.wait_until_reached();
        run.signal(which);
        assert_contains(&run.finish().exits_with(130).stderr, "sidekeep resume --session");
        wait_until_gone(command);
        assert_eq!(only(&latest_events(&project), "turn_ended")["payload"]["outcome"], "interrupted");
    }
}

#[test]
fn a_signal_at_any_early_moment_leaves_no_turn_running() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::empty().and_stall());
    project.run(&["server", "start"]).success();
    for step in 0..25 {
        let run = project.spawn(&["run", "Go"]);
        // Not a wait for anything: it moves the signal through the start-up.
        std::thread::sleep(std::time::Duration::from_micros(step * step * 60));
        run.signal(Signal::TERM);
        let output = run.finish();
        assert!(matches!(output.code, 130 | 143), "{output:?}");
    }
    let listed = project.run(&["ps", "--json"]).success().stdout;
    assert!(!listed.contains(r#""status":"running""#), "{listed}");
}

#[test]
fn a_signal_ends_only_its_own_turn() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("First.")]);
    let first = project.spawn(&["run", "One"]);
    gate.wait_until_reached();
    let second = project.spawn(&["run", "--continue", "Two"]);
    second.wait_for_stderr("Queued");
    second.signal(Signal::TERM);
    second.finish().exits_with(130);
    gate.open();
    assert_eq!(first.finish().success().stdout, "First.\n");
    assert_eq!(project.model.request_count(), 1);
}

#[test]
fn a_signal_ends_the_turn_even_if_nobody_reads_the_output() {
    let project = Project::new();
    project.model.script([
        Reply::text("word ".repeat(100_000)).and_call("glob", json!({"pattern": "*"})),
        Reply::empty().and_stall(),
    ]);
    let mut command = project.command(&["run", "--json", "Go"]);
    let mut run =
        command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).spawn().unwrap();
    project.model.request(2);
    signal(run.id(), Signal::TERM);
    project.model.wait_for_hang_up(2);
    drop(run.stdout.take());
    assert_eq!(run.wait().unwrap().code(), Some(130));
}

#[test]
fn sighup_leaves_the_turn_running() {
    let (project, gate) = (Project::new(), Gate::new());
    project.model.script([Reply::gate(&gate).and_text("Finished.")]);
    let run = project.spawn(&["run", "Go"]);
    gate.wait_until_reached();
    run.signal(Signal::HUP);
    run.finish().exits_with(129);
    gate.open();
    assert_eq!(project.rpc().answer(&session_ids(&project)[0]), "Finished.");
}

#[test]
fn a_timeout_exits_130_and_holds_with_no_front() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::empty().and_stall());
    assert_contains(
        &project.run(&["run", "Go", "--timeout", "200ms"]).exits_with(130).stderr,
        "ran out of time",
    );
    let session = project.run(&["run", "Go", "--timeout", "200ms", "--detach"]).success().stdout;
    let events = project.wait_for_event(session.trim_end(), "turn_ended");
    assert_eq!(only(&events, "turn_ended")["payload"]["reason"], "timeout");
}

#[test]
fn a_crash_of_the_service_goes_unnoticed() {
    let project = Project::new();
    project.model.script([Reply::text("Half an ans").and_stall(), Reply::text("A whole answer.")]);
    let run = project.spawn(&["run", "Go"]);
    project.model.request(1);
    project.wait_for_saved_draft("Half an ans");
    project.kill_service();
    let output = run.finish().success();
    // Only what the cut reply cost is left to say.
    assert_eq!((&*output.stdout, output.stderr.trim().lines().count()), ("A whole answer.\n", 1));
    assert_contains(&output.stderr, "3 out");
}

#[test]
fn after_server_stop_it_says_what_to_do_and_resume_finishes_the_same_turn() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall(), Reply::text("Finished.")]);
    let run = project.spawn(&["run", "Go"]);
    project.model.request(1);
    project.stop_service();
    assert_snapshot!(masked(&project, &run.finish().exits_with(130).stderr));
    assert_eq!(project.service_pid(), None);
    assert_eq!(project.run(&["resume"]).success().stdout, "Finished.\n");
    assert_eq!(kinds(&latest_events(&project)).iter().filter(|kind| **kind == "turn_started").count(), 1);
}

#[test]
fn an_answer_that_cannot_be_written_is_a_failure() {
    let project = Project::new();
    project.model.script([Reply::text("Lost?")]);
    let mut shell = project.program("sh");
    shell.args(["-c", "\"$0\" run Go > /dev/full", env!("CARGO_BIN_EXE_sidekeep")]);
    assert_contains(&Running::start(&mut shell).finish().exits_with(1).stderr, "cannot write the output");
}
