//! The command that is run when a turn ends or needs a person.

use serde_json::{Value, json};

use crate::harness::{KEY_VARIABLE, Project, Reply, wait_for};

#[test]
fn it_hears_of_a_question_and_of_the_end_on_stdin_and_gets_no_key() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.set("notify", json!(["sh", "-c", format!("test -z \"${KEY_VARIABLE}\" && cat >> heard")]));
    project.model.script([Reply::shell("true"), Reply::text("$(touch pwned)")]);
    let heard = |count: usize| {
        wait_for("the notify command", || {
            let text = std::fs::read_to_string(project.scratch().join("user/heard")).ok()?;
            serde_json::from_str::<Value>(text.lines().nth(count - 1)?).ok()
        })
    };
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Run it.");
    let asked = heard(1);
    assert_eq!(
        (&asked["outcome"], &asked["message"], &asked["title"]),
        (&json!("waiting"), &json!("Run true"), &json!("Run it."))
    );
    rpc.decide(&session, "once");
    let ended = heard(2);
    assert_eq!(
        (&ended["outcome"], &ended["text"], &ended["sessionId"]),
        (&json!("succeeded"), &json!("$(touch pwned)"), &json!(session))
    );
    assert!(!project.scratch().join("user/pwned").exists());
}

#[test]
fn a_missing_command_does_not_hold_up_a_turn() {
    let project = Project::new();
    project.set("notify", json!(["./no-such-program"]));
    project.model.script([Reply::text("Fine.")]);
    project.run(&["run", "Hi."]).success();
}
