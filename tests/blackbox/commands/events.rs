//! `events`, `context` and `state`: why it did that, and what the model saw.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{advised, shell, typed, worked_project};
use crate::harness::{Project, Reply, assert_contains, kind, sequences, wait_until, wait_until_gone};
use crate::terminal::{Terminal, session_ids};

fn action(project: &Project, tool: &str) -> Value {
    let events = project.events(&session_ids(project)[0]);
    events.into_iter().find(|event| event["payload"]["action_type"] == tool).unwrap()
}

#[test]
fn events_read_as_rows_and_a_search_shows_its_match() {
    assert_snapshot!(typed(
        &worked_project(),
        &[
            "sidekeep events query --before 24",
            "sidekeep events tail -n 3",
            "sidekeep events query --type userinput,ToolStarted --since 10m",
            "sidekeep events query --grep 'greetings WORK'",
            "sidekeep events query --until 1h",
            "sidekeep events query --type Prompt",
            "sidekeep events query --since 10",
        ]
    ));
}

#[test]
fn times_are_read_and_shown_in_the_readers_zone() {
    let project = Project::new();
    project.rpc().create_session();
    project.set_env("TZ", "XYZ-5:30");
    let millis = project.events(&session_ids(&project)[0])[0]["timestamp"].as_i64().unwrap();
    let date = |shift: i64, format: &str| {
        let line = format!("date -d @{} '+{format}'", millis / 1000 + shift);
        shell(&project, &line).success().stdout.trim_end().to_owned()
    };
    let rows = project.run(&["events", "tail"]).success().stdout;
    assert_contains(&rows, &date(0, "%a %F%n  1  %T  SessionEvent"));
    let found = |since: &str| {
        project.run(&["events", "query", "--json", "--since", since]).success().json_lines().len()
    };
    for format in ["%F %T", "%FT%T%:z"] {
        assert_eq!((found(&date(0, format)), found(&date(1, format))), (1, 0), "{format}");
    }
    assert_eq!((found(&date(0, "%F")), found(&date(86_400, "%F")), found("9999y")), (1, 0, 1));
}

#[test]
fn why_leads_to_the_request_and_to_what_the_model_saw() {
    let project = worked_project();
    let edit = action(&project, "edit");
    let why = format!("sidekeep events why {}", edit["sequence"]);
    assert_snapshot!(typed(&project, &[&why, "sidekeep events why 999", "sidekeep events why nonsense"]));

    let told = shell(&project, &why).success().stdout;
    let raw = shell(&project, &format!("{} --raw", advised(&told, "What the model saw: "))).success();
    assert_eq!(raw.stdout, project.model.request(2).body_text());

    // An id finds its own session, though another is the latest.
    project.rpc().create_session();
    let chain =
        project.run(&["events", "why", edit["event_id"].as_str().unwrap(), "--json"]).success().json_lines();
    assert_eq!((&chain[0], kind(chain.last().unwrap())), (&edit, "UserInput"));
}

/// A request names the day, the processor and the scratch folder, which also change its size.
fn on_any_machine(text: &str) -> String {
    let mut text = text.to_owned();
    for (before, after) in [("event 11 · ", " bytes"), ("Date: ", "\n"), ("window   ", " of")] {
        if let Some((head, rest)) = text.split_once(before) {
            text = format!("{head}{before}…{after}{}", rest.split_once(after).unwrap().1);
        }
    }
    text
}

#[test]
fn context_and_state_are_set_for_reading() {
    let project = Project::new();
    project.set("providers.test.models.scripted.system_prompt", "Be brief.");
    project.set("providers.test.models.scripted.tools", json!(["read"]));
    project.write("a.txt", "one\ntwo\n");
    let read = Reply::text("Reading.").and_call("read", json!({"path": "a.txt"}));
    project.model.script([read.with_usage(1500, 20, 1000), Reply::text("Two lines.")]);
    project.run(&["run", "Count the lines\nof a.txt"]).success();
    let commands = [
        "sidekeep context",
        "sidekeep context --at 2",
        "sidekeep state",
        "sidekeep state --at 6",
        "sidekeep state --at 999",
    ];
    assert_snapshot!(on_any_machine(&typed(&project, &commands)));

    let context = project.run(&["context", "--json"]).success().json();
    assert_eq!((&context["request"], &context["exact"]), (project.model.request(2).json(), &json!(true)));
    let state = project.run(&["state", "--at", "6", "--json"]).success().json();
    assert_eq!((&state["sequence"], &state["state"]["status"]), (&json!(6), &json!("running")));
}

#[test]
fn context_sets_out_the_other_wire_formats_too() {
    let formats = [
        ("anthropic", Reply::for_anthropic as fn(Reply) -> Reply),
        ("openai-responses", Reply::for_responses),
    ];
    for (api, spoken) in formats {
        let project = Project::new();
        project.set("providers.test.api", api);
        project.set("providers.test.models.scripted.system_prompt", "Be brief.");
        project.set("providers.test.models.scripted.tools", json!(["read"]));
        project.write("a.txt", "one\ntwo\n");
        let read = Reply::text("Reading.").and_call("read", json!({"path": "a.txt"}));
        project.model.script([read, Reply::text("Two lines.")].map(spoken));
        project.run(&["run", "Count the lines"]).success();
        assert_snapshot!(api, on_any_machine(&typed(&project, &["sidekeep context"])));
    }
}

#[test]
fn no_command_lets_a_control_character_through_but_raw_bytes_go_to_a_pipe() {
    let (project, nasty) = (Project::new(), "x\x1b]2;taken\x07\u{9b}2J\u{202e}\ry");
    project.model.script([
        Reply::text(nasty).and_call("write", json!({"path": nasty, "content": nasty})),
        Reply::text(nasty),
    ]);
    for command in [&["run"][..], &["pin"], &["session", "rename"], &["checkpoint", "create"]] {
        let output = project.run(&[command, &[nasty]].concat()).success();
        assert!(!(output.stdout + &output.stderr).contains(['\x1b', '\u{9b}']), "{command:?}");
    }
    let why = format!("events why {}", action(&project, "write")["sequence"]);
    let commands = [
        "events tail",
        "events query --grep taken",
        &why,
        "context",
        "state",
        "diff",
        "pin",
        "session list",
        "checkpoint list",
        "revert --last --dry-run",
    ];
    for command in commands.iter().flat_map(|command| [command.to_string(), format!("{command} --json")]) {
        let shown = shell(&project, &format!("sidekeep {command} 2>&1")).success().stdout;
        assert_contains(&shown, "taken");
        assert!(
            !shown.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{command}: {shown:?}"
        );
    }
    assert_eq!(project.run(&["context", "--raw"]).success().stdout, project.model.request(2).body_text());
    let terminal = Terminal::run(&project, "sidekeep context --raw; echo over$?");
    terminal.wait_for("over0");
    assert_contains(&terminal.text().replace('\n', ""), r"taken\u0007\u009b2J\u202e");
}

#[test]
fn following_starts_nothing_and_sees_each_event_of_later_work_once() {
    let project = Project::new();
    project.model.respond_with(|request| Reply::text(format!("Answer {}.", request.number)));
    let tail = project.spawn(&["events", "tail", "-f", "--json"]);
    tail.wait_for_stderr("waiting");
    assert!(!project.home.join("state").exists());
    project.run(&["run", "One"]).success();
    tail.wait_for_stdout("Answer 1.");
    project.kill_service();
    project.run(&["run", "--continue", "Two"]).success();
    project.stop_service();
    project.run(&["run", "Three"]).success();
    project.stop_service();
    for session in session_ids(&project) {
        let events = project.events(&session);
        let followed = || -> Vec<Value> {
            let parsed = |line: &str| serde_json::from_str::<Value>(line).ok();
            tail.stdout().lines().filter_map(parsed).filter(|event| event["session_id"] == session).collect()
        };
        wait_until("the last event", || followed().last() == events.last());
        assert_eq!(sequences(&followed()), sequences(&events));
    }
    assert_eq!(project.service_pid(), None);
}

#[test]
fn following_resumes_no_turn_keeps_no_service_alive_and_ends_with_its_session_or_its_reader() {
    let project = Project::new();
    project.model.script([Reply::empty().and_stall(), Reply::text("Finished.")]);
    let session = super::detached(&project, "Go");
    project.model.request(1);
    project.stop_service();
    let mut tail = project.spawn(&["events", "tail", "-f", "--session", &session]);
    tail.wait_for_stdout("suspended");
    assert_eq!(shell(&project, "sidekeep events tail -f | head -n 1").success().stderr, "");
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 1));

    project.set("service.idle_exit", "200ms");
    project.run(&["resume"]).success();
    tail.wait_for_stdout("Finished.");
    project.service_pid().into_iter().for_each(wait_until_gone);
    project.run(&["session", "delete"]).success();
    assert_contains(&tail.wait().exits_with(1).stderr, "was deleted");
}
