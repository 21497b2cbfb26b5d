//! `recap`, and the recap in `ps` and `events`.

use insta::assert_snapshot;
use serde_json::json;

use super::typed;
use crate::harness::{Project, Reply, assert_contains};
use crate::terminal::session_ids;

fn advice(recap: &str, suggestion: &str) -> Reply {
    Reply::text(json!({"recap": recap, "suggestion": suggestion}).to_string())
}

fn answered_project() -> Project {
    let project = Project::new();
    project.assist_after("1h");
    project.model.script([Reply::text("The lexer is ported. The parser is next.")]);
    project.run(&["run", "Port the lexer and the parser"]).success();
    project
}

#[test]
fn a_recap_is_made_once_and_then_shown_with_no_model_and_no_service() {
    let project = answered_project();
    project.model.script([advice("Ported the lexer; the parser is left.", "Port the parser.")]);
    let made = project.run(&["recap"]).success().stdout;
    project.stop_service();
    assert_eq!(project.run(&["recap"]).success().stdout, made);
    assert_snapshot!(typed(
        &project,
        &["sidekeep recap", "sidekeep ps", "sidekeep events query --type AssistGenerated"]
    ));
    assert_eq!(project.run(&["recap", "--json"]).success().json()["suggestion"], "Port the parser.");
    assert_eq!((project.model.request_count(), project.service_pid()), (2, None));
}

#[test]
fn a_flag_or_a_named_model_makes_a_new_one() {
    let project = answered_project();
    project.model.script([advice("First.", ""), advice("Second.", ""), advice("Third.", "")]);
    assert_eq!(project.run(&["recap"]).success().stdout, "First.\n");
    assert_eq!(project.run(&["recap", "--new"]).success().stdout, "Second.\n");
    assert_eq!(project.run(&["recap", "--model", "test/other"]).success().stdout, "Third.\n");
    assert_eq!(project.model.request(4).json()["model"], "other");
    assert_contains(&project.run(&["recap", "--model", "nobody/x"]).exits_with(1).stderr, "nobody");
    project.model.script([Reply::text("no JSON here")]);
    assert_contains(&project.run(&["recap", "--new"]).exits_with(1).stderr, "no recap could be made");
    assert_eq!(project.run(&["recap"]).success().stdout, "Third.\n");
}

#[test]
fn a_session_with_no_answer_gets_its_status_and_starts_nothing() {
    let project = Project::new();
    project.unset("permissions.shell");
    project.model.script([Reply::error(404, "no such model"), Reply::shell("make"), Reply::shell("make")]);
    project.run(&["run", "Fail"]).exits_with(1);
    project.run(&["run", "Be stopped"]).exits_with(3);
    project.run(&["interrupt"]).success();
    project.run(&["run", "Ask"]).exits_with(3);
    project.stop_service();
    let recap = |id: &String| project.run(&["recap", "--new", "--session", id]).success().stdout;
    let said: Vec<_> = session_ids(&project).iter().map(recap).collect();
    assert!(said[0].starts_with("Waits for an answer: ") && said[0].contains("make"), "{said:?}");
    assert_eq!(said[1], "Interrupted: the turn was interrupted\n");
    assert!(said[2].starts_with("Failed: ") && said[2].contains("no such model"), "{said:?}");
    assert!(said.iter().all(|text| text.lines().count() == 1));
    assert_eq!((project.model.request_count(), project.service_pid()), (3, None));
}
