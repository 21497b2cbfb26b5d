//! `shell`, and the runner behind it.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{
    Project, Reply, Rpc, Signal, ToolResult, assert_contains, is_alive, runner_of, signal, tool_results,
    wait_until, wait_until_gone, with_and_without_the_sandbox,
};

/// Leaves a plain child, one in a session of its own, an orphan, and one that ignores SIGTERM. It goes on
/// once all four have written their ids to `pids`.
const FAMILY: &str = r#": > pids
    child='echo $$ >> pids; exec sleep 600'
    sh -c "$child" &
    setsid sh -c "$child" &
    (setsid sh -c "$child" > /dev/null 2>&1 &)
    sh -c "trap '' TERM; $child" &
    until [ "$(wc -l < pids)" = 4 ]; do sleep 0.01; done"#;

fn shell(command: &str) -> (&'static str, Value) {
    ("shell", json!({ "command": command }))
}

#[track_caller]
fn assert_the_family_is_gone(project: &Project) {
    assert_eq!((project.read("pids").lines().count(), project.running("sleep")), (4, vec![]));
}

/// Starts a turn that runs `command`, and then answers.
fn start(project: &Project, command: &str) -> (Rpc, String) {
    project.model.script([Reply::shell(command), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    (rpc, session)
}

fn result(rpc: &mut Rpc, session: &str) -> ToolResult {
    rpc.wait(session);
    tool_results(&rpc.journal(session)).remove(0)
}

/// The content of every regular file under `folder`.
fn stored(folder: &Path) -> String {
    let content = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => stored(&entry.path()),
        Ok(kind) if kind.is_file() => {
            String::from_utf8_lossy(&fs::read(entry.path()).unwrap_or_default()).into()
        }
        _ => String::new(),
    };
    folder.read_dir().into_iter().flatten().flatten().map(content).collect()
}

fn peak_memory_in_mib(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    peak.trim().parse::<u64>().unwrap() >> 10
}

fn a_command_gives_both_streams_in_order_and_how_it_ended(project: Project) {
    let [fine, failed, killed, unknown, bytes] = project.run_tools([
        shell("[[ -n $BASH ]] && pwd"),
        shell("echo one; echo two >&2; echo three; exit 3"),
        shell("echo last; kill -9 0"),
        shell("--no-such-program"),
        shell(r"printf 'caf\xe9'; yes | head -c 1"),
    ]);
    assert_eq!((fine.ok(), fine.exit_code), (&*format!("{}\n", project.workspace.display()), Some(0)));
    assert_eq!((&*failed.output, failed.exit_code), ("one\ntwo\nthree\n", Some(3)));
    assert_contains(failed.failure(), "exit status 3");
    // In bubblewrap, a shell that signal N kills has the exit status 128 + N.
    let ending =
        if killed.exit_code.is_some() { "ended with exit status 137" } else { "was killed by signal 9" };
    assert_eq!((&*killed.output, killed.failure()), ("last\n", &*format!("the command {ending}")));
    assert_eq!(unknown.exit_code, Some(127));
    assert_eq!(bytes.ok(), "caf\u{fffd}y");
    wait_until("the spool to be emptied", || project.store().spool().read_dir().unwrap().count() == 0);
}

fn what_a_command_leaves_running_is_ended_and_does_not_hold_up_its_result(project: Project) {
    let [left, late] = project.run_tools([shell(&format!("{FAMILY}; echo up")), shell("echo quick")]);
    assert_eq!(left.ok(), "up\n[What the command left running was ended.]\n");
    assert_the_family_is_gone(&project);
    assert_eq!(late.ok(), "quick\n");
}

fn an_orphan_that_ends_is_seen_to_be_gone(project: Project) {
    let command =
        "(true & echo $! > pid); while kill -0 $(cat pid) 2> /dev/null; do sleep 0.01; done; echo gone";
    assert_eq!(project.run_tools([shell(command)])[0].ok(), "gone\n");
}

fn nothing_waits_for_input_a_terminal_a_pager_or_an_editor(project: Project) {
    project.git(&["init"]);
    project.git(&["commit", "--allow-empty", "-m", "first words"]);
    for name in ["PAGER", "GIT_PAGER", "EDITOR", "GIT_EDITOR", "VISUAL"] {
        project.set_env(name, "sleep 600; :");
    }
    // The protocol goes on over the front's input all the while.
    let [input, terminal, pager, editor, commit] = project.run_tools([
        shell("cat; read -r line; echo $?"),
        shell("read -r line < /dev/tty"),
        shell("git -p log | sh -c \"$PAGER\" | sh -c \"$GIT_PAGER\""),
        shell("sh -c \"$EDITOR x\" || sh -c \"$VISUAL x\""),
        shell("git -c user.name=A -c user.email=a@example.invalid commit --allow-empty"),
    ]);
    assert_eq!(input.ok(), "1\n");
    assert_contains(&terminal.output, "/dev/tty: No such device");
    assert_contains(pager.ok(), "first words");
    assert_eq!(editor.exit_code, Some(1));
    assert_contains(&commit.output, "empty commit message");
}

fn a_command_gets_the_clients_variables_which_never_reach_the_disk_and_no_open_file_of_ours(
    project: Project,
) {
    project.set_env("PRIVATE", "an-unusual-value");
    let latch = project.latch();
    let command =
        format!("{}; echo ${{#PRIVATE}}; env | grep -c ^__SIDEKEEP; ls /proc/$$/fd; :", latch.command());
    let (mut rpc, session) = start(&project, &command);
    latch.wait_until_reached();
    assert!(!stored(&project.home).contains("an-unusual-value"));
    latch.open();
    assert_eq!(result(&mut rpc, &session).ok(), "16\n0\n0\n1\n2\n");
}

fn a_time_out_ends_every_process_and_gives_the_output_so_far(project: Project) {
    let command = format!("{FAMILY}; echo so far; wait");
    let result = project.run_tool("shell", json!({ "command": command, "timeout_seconds": 3 }));
    assert_contains(result.failure(), "timed out after 3 s");
    assert_eq!((&*result.output, result.exit_code), ("so far\n", None));
    assert_the_family_is_gone(&project);
}

fn an_interrupt_ends_every_process_and_gives_the_output_so_far(project: Project) {
    let (mut rpc, session) = start(&project, &format!("{FAMILY}; echo so far; : > ready; wait"));
    wait_until("the command to be ready", || project.exists("ready") && project.running("sleep").len() == 4);
    rpc.call("interrupt", json!({ "sessionId": session }));
    let result = result(&mut rpc, &session);
    assert_eq!((&*result.status, &*result.output), ("interrupted", "so far\n"));
    assert_the_family_is_gone(&project);
}

fn the_runner_enforces_the_time_out_when_no_service_runs(project: Project) {
    let latch = project.latch();
    let call = json!({ "command": format!("echo so far; {}", latch.command()), "timeout_seconds": 2 });
    project.model.script([Reply::call("shell", call), Reply::text("Done.")]);
    let session = project.run(&["run", "--detach", "Go."]).success().stdout.trim().to_owned();
    let shell = latch.wait_until_reached();
    project.kill_service();
    wait_until_gone(shell);

    project.run(&["server", "start"]).success();
    let result = result(&mut project.rpc(), &session);
    assert_contains(result.failure(), "timed out after 2 s");
    assert_eq!((&*result.output, latch.arrivals().len()), ("so far\n", 1));
}

fn the_runner_enforces_the_turns_time_out_when_no_service_runs(project: Project) {
    let latch = project.latch();
    project.model.script([Reply::shell(format!("{}; touch after", latch.command()))]);
    let session =
        project.run(&["run", "--detach", "--timeout", "4s", "Go."]).success().stdout.trim().to_owned();
    let shell = latch.wait_until_reached();
    project.kill_service();
    wait_until_gone(shell);

    project.run(&["server", "start"]).success();
    let mut rpc = project.rpc();
    assert_eq!(rpc.wait(&session)["reason"], "timeout");
    assert_eq!((&*result(&mut rpc, &session).status, project.exists("after")), ("interrupted", false));
}

fn a_command_that_a_restarted_service_adopted_can_be_interrupted(project: Project) {
    let latch = project.latch();
    let (mut rpc, session) = start(&project, &format!("echo so far; {}", latch.command()));
    let shell = latch.wait_until_reached();
    project.kill_service();
    rpc.event("resumed");
    rpc.call("interrupt", json!({ "sessionId": session }));
    let result = result(&mut rpc, &session);
    assert_eq!(result.status, "interrupted");
    assert!(result.output.starts_with("so far\n") && !is_alive(shell));
}

fn the_loss_of_a_runner_ends_its_command_and_gives_an_unknown_result_with_the_output_so_far(
    project: Project,
) {
    let latch = project.latch();
    let (mut rpc, session) = start(&project, &format!("echo so far; {}", latch.command()));
    let shell = latch.wait_until_reached();
    let is_recorded = |spool: String| spool.contains("so far") && spool.contains(r#"{"started":"#);
    wait_until("the runner to record the shell and its output", || {
        is_recorded(stored(&project.store().spool()))
    });
    signal(runner_of(shell), Signal::KILL);
    let result = result(&mut rpc, &session);
    assert_eq!((&*result.status, &*result.output), ("unknown", "so far\n"));
    assert_contains(project.model.requests()[1].last_text(), "check before you run it again");
    wait_until_gone(shell);
    assert_eq!(latch.arrivals().len(), 1);
}

fn a_frozen_runner_does_not_hold_up_an_interrupt_for_ever(project: Project) {
    let latch = project.latch();
    let (mut rpc, session) = start(&project, &latch.command());
    signal(runner_of(latch.wait_until_reached()), Signal::STOP);
    rpc.call("interrupt", json!({ "sessionId": session }));
    assert_eq!(result(&mut rpc, &session).status, "unknown");
}

fn a_gigabyte_of_output_leaves_memory_and_spool_small_and_gives_the_head_and_the_tail(project: Project) {
    let latch = project.latch();
    let command = format!("echo first; yes | head -c 1000000000; echo last; {}", latch.command());
    let (mut rpc, session) = start(&project, &command);
    let runner = runner_of(latch.wait_until_reached());
    assert!(stored(&project.store().spool()).len() < (8 << 20) + 32_000);
    assert!(peak_memory_in_mib(runner) < 100 && peak_memory_in_mib(project.wait_for_service()) < 100);
    latch.open();
    let result = result(&mut rpc, &session);
    assert!(result.ok().starts_with("first\ny\n") && result.ok().contains("y\nlast\n[To see"));
    assert_contains(result.ok(), "\ny\n[The middle of 1000000011 bytes of output is left out.]\ny\n");
    assert!(result.ok().len() < 30_200);
}

fn endless_output_ends_at_the_time_out(project: Project) {
    let result = project.run_tool("shell", json!({ "command": "yes", "timeout_seconds": 0.3 }));
    assert_contains(result.failure(), "timed out");
    assert!(result.output.len() < 30_200);
}

fn a_bad_command_is_refused_with_the_cause_and_the_longest_one_runs(project: Project) {
    let padded = |length: usize| format!("echo ran #{}", "x".repeat(length - 10));
    let timed = |seconds: f64| ("shell", json!({ "command": "echo ran", "timeout_seconds": seconds }));
    let [empty, nul, long, negative, fine @ ..] = project.run_tools([
        shell(" "),
        shell("echo \0"),
        shell(&padded(120_001)),
        timed(-1.0),
        shell(&padded(120_000)),
        timed(0.0),
        timed(1e300),
    ]);
    assert_contains(empty.failure(), "empty");
    assert_contains(nul.failure(), "NUL");
    assert_contains(long.failure(), "longer than 120000 bytes");
    assert_contains(negative.failure(), "timeout_seconds");
    assert_eq!(fine.map(|result| result.output), ["ran\n"; 3]);
}

with_and_without_the_sandbox! {
    a_command_gives_both_streams_in_order_and_how_it_ended,
    what_a_command_leaves_running_is_ended_and_does_not_hold_up_its_result,
    an_orphan_that_ends_is_seen_to_be_gone,
    nothing_waits_for_input_a_terminal_a_pager_or_an_editor,
    a_command_gets_the_clients_variables_which_never_reach_the_disk_and_no_open_file_of_ours,
    a_time_out_ends_every_process_and_gives_the_output_so_far,
    an_interrupt_ends_every_process_and_gives_the_output_so_far,
    the_runner_enforces_the_time_out_when_no_service_runs,
    the_runner_enforces_the_turns_time_out_when_no_service_runs,
    a_command_that_a_restarted_service_adopted_can_be_interrupted,
    the_loss_of_a_runner_ends_its_command_and_gives_an_unknown_result_with_the_output_so_far,
    a_frozen_runner_does_not_hold_up_an_interrupt_for_ever,
    a_gigabyte_of_output_leaves_memory_and_spool_small_and_gives_the_head_and_the_tail,
    endless_output_ends_at_the_time_out,
    a_bad_command_is_refused_with_the_cause_and_the_longest_one_runs,
}
