//! The small commands: `ps`, `server`, `events`, `approve`, `interrupt` and `init`.

mod daily;
mod doctor;
mod events;
mod going_back;
mod keeping;
mod recap;
mod tree;

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{
    Output, Project, Reply, Running, Signal, assert_contains, only, payloads, sequences, wait_until,
    wait_until_gone,
};
use crate::terminal::{masked, session_ids};

fn detached(project: &Project, text: &str) -> String {
    project.run(&["run", "--detach", text]).success().stdout.trim_end().to_owned()
}

/// Two turns: one fixes `src/greet.py` and runs a command that writes `out.log`, one adds `NOTES.md`.
fn worked_project() -> Project {
    let project = Project::new();
    project.write("src/greet.py", BEFORE);
    project.model.script([
        Reply::text("I'll read it first.")
            .and_call("read", json!({"path": "src/greet.py"}))
            .with_usage(900, 20, 0),
        Reply::call("edit", json!({"path": "src/greet.py", "old": "Helo", "new": "Hello"})),
        Reply::shell("echo ran > out.log; printf 'checked\\n1 warning: unused Name\\n'"),
        Reply::text("Fixed the typo."),
        Reply::call("write", json!({"path": "NOTES.md", "content": "Greetings work.\n"})),
        Reply::text("Noted."),
    ]);
    project.run(&["run", "Fix the greeting"]).success();
    project.run(&["run", "--continue", "Write a note"]).success();
    project
}

const BEFORE: &str = "def greet(name):\n    return 'Helo ' + name\n";

/// Runs a line in a shell that has `sidekeep` on its path.
#[track_caller]
fn shell(project: &Project, line: &str) -> Output {
    let script = format!("sidekeep() {{ \"$0\" \"$@\"; }}; {line}");
    let mut shell = project.program("bash");
    Running::start(shell.args(["-o", "pipefail", "-c", &script, env!("CARGO_BIN_EXE_sidekeep")])).finish()
}

/// What a person sees who types these lines.
fn typed(project: &Project, lines: &[&str]) -> String {
    let seen = |line: &&str| {
        wait_until("earlier commands to have detached", || {
            session_ids(project).iter().all(|id| is_deserted(project, id))
        });
        let Output { code, stdout, .. } = shell(project, &format!("{{ {line}; }} 2>&1"));
        let code = if code == 0 { String::new() } else { format!("[exit {code}]\n") };
        format!("$ {line}\n{stdout}{code}\n")
    };
    masked(project, &lines.iter().map(seen).collect::<String>())
}

fn is_deserted(project: &Project, session: &str) -> bool {
    let events = project.events(session);
    payloads(&events, "attached").len() == payloads(&events, "detached").len()
}

/// The command that follows `lead` in some advice.
#[track_caller]
fn advised<'a>(text: &'a str, lead: &str) -> &'a str {
    text.lines().find_map(|line| line.strip_prefix(lead)).unwrap_or_else(|| panic!("no {lead:?} in:\n{text}"))
}

#[test]
fn help_lists_the_commands_and_a_misuse_exits_2_with_its_arguments_defused() {
    let project = Project::new();
    assert_snapshot!("help", project.run(&["--help"]).success().stdout);
    assert_snapshot!("help_run", project.run(&["run", "-h"]).success().stdout);
    assert_contains(&project.run(&["--version"]).success().stdout, env!("CARGO_PKG_VERSION"));
    assert_contains(&project.run(&[]).exits_with(2).stderr, "Usage:");
    assert_contains(&project.run(&["atach"]).exits_with(2).stderr, "'attach'");
    for arguments in [&["\u{9b}2J\x1b[2J"][..], &["ps", "--workspace", "\u{9b}2J\x1b[2J"]] {
        assert!(!project.run(arguments).exits_with(2).stderr.contains(['\u{9b}', '\x1b']));
    }
}

#[test]
fn commands_that_read_create_nothing_in_a_new_workspace() {
    let project = Project::new();
    assert_contains(&project.run(&["ps"]).success().stdout, "No sessions yet");
    assert_eq!(project.run(&["ps", "--all", "--json"]).success().json(), json!({"services": []}));
    assert_eq!(project.run(&["server", "status", "--json"]).success().json()["running"], false);
    assert_contains(&project.run(&["server", "stop"]).success().stdout, "not running");
    assert_eq!(project.run(&["session", "list", "--json"]).success().json(), json!({"sessions": []}));
    let commands = "events dump,events tail,events query,events why 1,approve,interrupt,resume,state,context,diff,\
        fork,revert --last,checkpoint list,checkpoint create,recap,tree,compact,pin,unpin 1,session delete";
    for command in commands.split(',').map(|command| command.split(' ').collect::<Vec<_>>()) {
        assert_contains(&project.run(&command).exits_with(2).stderr, "no sessions yet");
    }
    assert!(!project.home.join("state").exists());
}

#[test]
fn ps_shows_each_state_and_reading_never_resumes_a_turn() {
    let project = Project::new();
    project.unset("permissions.shell");
    project.model.script([Reply::text("Done."), Reply::shell("make \x1b[2Jall"), Reply::empty().and_stall()]);
    project.run(&["run", "A finished \x1b]2;x\x07task"]).success();
    project.run(&["run", "A question"]).exits_with(3);
    detached(&project, "A long task");
    project.model.request(3);
    assert_snapshot!("ps_running", masked(&project, &project.run(&["ps"]).success().stdout));

    project.stop_service();
    assert_snapshot!("ps_stopped", masked(&project, &project.run(&["ps"]).success().stdout));
    let commands = "events dump,events tail,events query,events why 1,ps --all,server status,state,state --at 2,\
        diff,diff --last,checkpoint list,pin,session list";
    for command in commands.split(',') {
        project.run(&command.split(' ').collect::<Vec<_>>()).success();
    }
    let finished = session_ids(&project).pop().unwrap();
    project.run(&["context", "--session", &finished]).success();
    project.run(&["revert", "--last", "--dry-run", "--session", &finished]).success();
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 3));
}

#[test]
fn ps_all_lists_other_workspaces_also_deleted_ones() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    let other = project.scratch().join("other");
    std::fs::create_dir(&other).unwrap();
    project.run(&["run", "Here"]).success();
    project.run(&["--workspace", "../other", "run", "There"]).success();
    project.run(&["server", "stop", "--workspace", "../other"]).success();
    std::fs::remove_dir(&other).unwrap();

    assert!(!project.run(&["ps"]).success().stdout.contains("There"));
    let all = project.run(&["ps", "--all", "--json"]).success().json();
    let brief = |place: usize| {
        let service = &all["services"][place];
        json!([service["workspace"], service["running"], service["pid"], service["sessions"][0]["title"]])
    };
    assert_eq!(brief(0), json!([project.workspace, true, project.service_pid(), "Here"]));
    assert_eq!(brief(1), json!([other, false, null, "There"]));
}

#[test]
fn the_service_starts_once_reports_its_pid_and_stops() {
    let project = Project::new();
    project.run(&["server", "start"]).success();
    let pid = project.service_pid().unwrap();
    assert_contains(&project.run(&["server", "start"]).success().stdout, &format!("pid {pid}"));
    let status = project.run(&["server", "status", "--json"]).success().json();
    assert_eq!((&status["running"], &status["pid"]), (&json!(true), &json!(pid)));
    assert_contains(
        &project.run(&["server", "start", "--foreground"]).exits_with(1).stderr,
        "already running",
    );
    project.stop_service();
    assert_eq!(project.run(&["server", "status", "--json"]).success().json()["pid"], json!(null));
}

#[test]
fn a_service_whose_lock_file_was_deleted_is_still_reported() {
    let project = Project::new();
    let pid = project.run(&["server", "start", "--json"]).success().json()["pid"].take();
    std::fs::remove_file(project.store().folder().join("service.lock")).unwrap();
    let (status, listed) = (project.run(&["server", "status", "--json"]), project.run(&["ps", "--json"]));
    assert_contains(&project.run(&["server", "stop"]).success().stdout, "has stopped");
    assert_eq!((&status.json()["pid"], &listed.json()["services"][0]["pid"]), (&pid, &pid));
}

#[test]
fn in_the_foreground_the_command_is_the_service_and_resumes_open_turns() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall(), Reply::text("Finished.")]);
    let session = detached(&project, "Go");
    project.model.request(1);
    project.stop_service();

    let server = project.spawn(&["server", "start", "--foreground"]);
    server.wait_for_stdout("running");
    assert_eq!(project.service_pid(), Some(server.pid()));
    project.wait_for_event(&session, "turn_ended");
    server.signal(Signal::TERM);
    server.finish().success();
}

#[test]
fn dump_prints_every_page_and_ends_quietly_at_a_closed_pipe() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    for _ in 0..3 {
        let flags: &[&str] = if session_ids(&project).is_empty() { &[] } else { &["--continue"] };
        project.run_with_input(&[&["run", "-"], flags].concat(), "long ".repeat(250_000)).success();
    }
    let events = project.run(&["events", "dump", "--format", "json"]).success().json_lines();
    assert_eq!(sequences(&events), (1..=events.len() as u64).collect::<Vec<_>>());
    assert_eq!(payloads(&events, "turn_ended").len(), 3);

    let cut = shell(&project, "sidekeep events dump | head -n 1").success();
    assert_eq!((cut.json(), &*cut.stderr), (events[0].clone(), ""));
    for command in
        ["context", "context --raw", "context --json", "events query --json", "events tail -f -n 99 --json"]
    {
        assert_eq!(
            shell(&project, &format!("sidekeep {command} | head -c 1")).success().stderr,
            "",
            "{command}"
        );
    }
    let sequences_of = |command| sequences(&shell(&project, command).success().json_lines());
    let reversed = sequences_of("sidekeep events query --json --reverse --type UserInput");
    assert!(reversed.len() == 3 && reversed.is_sorted_by(|a, b| a > b), "{reversed:?}");
    assert_eq!(sequences_of("sidekeep events query --json --reverse --type UserInput -n 2"), reversed[..2]);
}

#[test]
fn a_session_is_named_by_any_prefix_that_only_it_has() {
    let project = Project::new();
    let mut rpc = project.rpc();
    // More sessions than there are first characters.
    let mut ids: Vec<_> = (0..33).map(|_| rpc.create_session()).collect();
    ids.sort();
    let pair = ids.windows(2).find(|pair| pair[0][..1] == pair[1][..1]).unwrap();
    let dump = |prefix: &str| project.run(&["events", "dump", "--session", prefix]);
    let refused = dump(&pair[0][..1]).exits_with(2).stderr;
    assert!(refused.contains(&pair[0]) && refused.contains(&pair[1]), "{refused}");
    assert_eq!(dump(&pair[0][..pair[0].len() - 1]).success().json()["session_id"], pair[0]);
    assert_contains(&dump("unknown").exits_with(2).stderr, "sidekeep ps");
    dump("").exits_with(2);
}

#[test]
fn a_change_asks_which_session_only_while_several_are_active() {
    let project = Project::new();
    project.model.respond_with(|_| Reply::empty().and_stall());
    let (first, second) = (detached(&project, "One"), detached(&project, "Two"));
    for command in [&["interrupt"][..], &["approve"], &["resume"], &["run", "--continue", "More"]] {
        let refused = project.run(command).exits_with(2).stderr;
        assert!(refused.contains("--session") && refused.contains(&first) && refused.contains(&second));
    }
    project.run(&["interrupt", "--session", &second]).success();
    // The latest session is now the interrupted one, but only the other can be meant.
    assert_contains(&project.run(&["interrupt"]).success().stdout, &first);
    assert_eq!(only(&project.events(&first), "turn_ended")["payload"]["outcome"], "interrupted");
    project.stop_service();
    assert_contains(&project.run(&["interrupt"]).success().stdout, "Nothing is running");
    assert_eq!(project.service_pid(), None);
}

#[test]
fn approve_allows_once_or_always_or_denies_with_a_reason_also_after_a_stop() {
    let project = Project::new();
    project.unset("permissions.shell");
    let append = || Reply::shell("echo x >> log");
    project.model.script([append(), append(), append(), Reply::shell("rm log"), Reply::text("Over.")]);
    project.run(&["run", "Go"]).exits_with(3);
    let session = session_ids(&project).remove(0);
    let first = project.rpc().question(&session)["approvalId"].as_str().unwrap().to_owned();
    project.stop_service();
    assert_contains(&project.run(&["approve", &first]).success().stdout, "Allowed: Run echo x >> log");

    project.run(&["resume"]).exits_with(3);
    assert_contains(&project.run(&["approve", &first]).exits_with(1).stderr, "answered already");
    project.run(&["approve", "nonsense"]).exits_with(2);
    project.run(&["approve", "--reason", "without --deny"]).exits_with(2);
    project.run(&["approve", "--always"]).success();

    assert_contains(&project.run(&["resume"]).exits_with(3).stderr, "rm log");
    project.run(&["approve", "--deny", "--reason", "keep the log"]).success();
    assert_contains(project.model.request(5).last_text(), "keep the log");
    assert_eq!(project.read("log"), "x\nx\nx\n");
    assert_contains(&project.run(&["approve"]).exits_with(1).stderr, "not waiting");
}

#[test]
fn init_writes_a_config_once() {
    let project = Project::new();
    std::fs::remove_file(project.config_file()).unwrap();
    assert_contains(&project.run(&["init"]).success().stdout, project.config_file().to_str().unwrap());
    assert_contains(&std::fs::read_to_string(project.config_file()).unwrap(), "# ");
    project.write_config("# mine\n");
    assert_contains(&project.run(&["init"]).success().stdout, "left as it is");
    assert_eq!(std::fs::read_to_string(project.config_file()).unwrap(), "# mine\n");
}

#[test]
fn interrupt_after_a_stop_or_a_crash_does_not_resume_the_turn_first() {
    for stop in [Project::stop_service, |project: &Project| _ = project.kill_service()] {
        let project = Project::new();
        project.model.respond_with(|_| Reply::text("Half").and_stall());
        let session = detached(&project, "Go");
        project.model.request(1);
        stop(&project);
        project.run(&["interrupt"]).success();
        let events = project.events(&session);
        assert_eq!(only(&events, "turn_ended")["payload"]["outcome"], "interrupted");
        assert_eq!((payloads(&events, "resumed").len(), project.model.request_count()), (0, 1));
    }
}

#[test]
fn interrupt_after_a_crash_ends_the_command_that_outlived_the_service() {
    let project = Project::new();
    project.model.script([Reply::shell("echo $$ > pid.new; mv pid.new pid; exec sleep 600")]);
    let session = detached(&project, "Go");
    wait_until("the command to start", || project.exists("pid"));
    project.kill_service();
    project.run(&["interrupt"]).success();
    let events = project.wait_for_event(&session, "turn_ended");
    wait_until_gone(project.read("pid").trim().parse().unwrap());
    assert_eq!(only(&events, "ToolResult")["payload"]["status"], "interrupted");
    assert_eq!((payloads(&events, "resumed").len(), project.model.request_count()), (0, 1));
}
