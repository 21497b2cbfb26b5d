//! The small commands: `ps`, `server`, `events`, `approve`, `interrupt` and `init`.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{Project, Reply, Running, Signal, assert_contains, only, payloads, sequences};
use crate::terminal::{masked, session_ids};

fn detached(project: &Project, text: &str) -> String {
    project.run(&["run", "--detach", text]).success().stdout.trim_end().to_owned()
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
    for command in [&["events", "dump"][..], &["approve"], &["interrupt"], &["resume"]] {
        assert_contains(&project.run(command).exits_with(2).stderr, "no sessions yet");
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
    for command in [&["events", "dump"][..], &["ps", "--all"], &["server", "status"]] {
        project.run(command).success();
    }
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

    let mut shell = project.program("bash");
    shell.args(["-o", "pipefail", "-c", "\"$0\" events dump | head -n 1", env!("CARGO_BIN_EXE_sidekeep")]);
    let cut = Running::start(&mut shell).finish().success();
    assert_eq!((cut.json(), &*cut.stderr), (events[0].clone(), ""));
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
