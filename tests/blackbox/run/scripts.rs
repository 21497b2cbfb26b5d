//! What a script gives to `run` on stdin, and what it can read from its end.

use serde_json::json;

use crate::harness::{KEY_VARIABLE, Output, Project, Reply, Running, assert_contains, brief, reply_spawn};
use crate::terminal::{Terminal, session_ids};

fn agreeing_project() -> Project {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Ok."));
    project
}

/// Runs a script in which `$0` is the binary.
fn in_shell(project: &Project, script: &str) -> Output {
    Running::start(project.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_sidekeep")])).finish()
}

#[test]
fn a_diff_that_is_piped_in_is_attached_without_its_secrets() {
    let project = agreeing_project();
    let secret = "q8Zr3Lw9Xk2Vb7Nm4Tc6Yh1D";
    project.write("a.txt", "old\n");
    project.git(&["init", "-q"]);
    project.git(&["add", "."]);
    project.write(".env", format!("SERVICE_TOKEN={secret}\n"));
    let token = "h5Nc3Jd8Pq1Ys6Ge";
    project.set("mcp.docs.command", json!(["true"]));
    project.set("mcp.docs.env.DOCS_TOKEN", token);
    project.write("a.txt", [format!("new {secret} {token}\nlatin ").as_bytes(), b"\xe9\n"].concat());
    let terminal = Terminal::run(&project, "git diff | sidekeep run 'review this'; echo code $?");
    terminal.wait_for("code 0");
    let request = project.model.request(1);
    assert_contains(request.last_text(), "review this");
    assert_contains(request.last_text(), "-old\n+new ");
    assert!(
        [secret, token].iter().all(|hidden| !request.body_text().contains(hidden)),
        "{}",
        request.last_text()
    );
}

#[test]
fn a_silent_pipe_is_given_up_aloud_and_one_that_was_asked_for_is_waited_for() {
    let (silent, asked) = (agreeing_project(), agreeing_project());
    let mut patient = Running::start(&mut asked.command(&["run", "Read it", "-"]));
    let ended = Running::start(&mut silent.command(&["run", "Go"])).wait().success();
    assert_contains(&ended.stderr, "stdin was silent for 3 s, so nothing is attached");
    assert_eq!(silent.model.request(1).last_text(), "Go");

    patient.wait_for_stderr("Waiting for the end of stdin");
    patient.write("\u{feff}late\r\ninput\r\n");
    assert_contains(&patient.finish().success().stderr, "Attached 2 lines from stdin.");
    assert_contains(asked.model.request(1).last_text(), "Read it");
    assert_contains(asked.model.request(1).last_text(), "\nlate\ninput\n");
}

#[test]
fn a_loop_keeps_its_list_whether_that_is_a_file_or_a_pipe() {
    let project = agreeing_project();
    project.write("list", "one\ntwo\n");
    in_shell(&project, r#"while read task; do "$0" run "$task"; done < list"#).success();
    in_shell(&project, r#"cat list | while read task; do "$0" run --no-stdin "$task"; done"#).success();
    assert_contains(&in_shell(&project, r#""$0" run three < list"#).success().stderr, "not attached");
    in_shell(&project, r#"true | "$0" run four"#).success();
    let prompts: Vec<_> =
        project.model.requests().iter().map(|request| request.last_text().to_owned()).collect();
    assert_eq!(prompts, ["one", "two", "one", "two", "three", "four"]);

    in_shell(&project, r#""$0" run five - < list"#).success();
    assert_contains(project.model.request(7).last_text(), "\none\ntwo\n");
}

#[test]
fn piped_input_that_cannot_be_used_exits_2_and_starts_nothing() {
    let project = Project::new();
    assert_contains(
        &project.run_with_input(&["run", "Go"], b"\xff\xfeh\0").exits_with(2).stderr,
        "not UTF-8",
    );
    assert_contains(
        &in_shell(&project, r#"yes | "$0" run Go"#).exits_with(2).stderr,
        "longer than the limit",
    );
    assert_contains(&project.run(&["run", "Go", "-", "--no-stdin"]).exits_with(2).stderr, "--no-stdin");
    assert_eq!(project.service_pid(), None);
}

#[test]
fn the_summary_has_the_answer_the_outcome_the_files_and_the_cost_of_its_own_turn() {
    let project = Project::new();
    project.set("providers.test.models.scripted.price.input", 2);
    project.set("providers.test.models.scripted.price.output", 10);
    project.write("gone.txt", "old\n");
    project.model.script([
        Reply::call("write", json!({"path": "earlier.txt", "content": "x"})).with_usage(7, 7, 0),
        Reply::text("First.").with_usage(7, 7, 0),
        Reply::shell("echo new > made.txt; rm gone.txt").with_usage(100_000, 0, 0),
        Reply::text("Two\nlines.").with_usage(150_000, 25_000, 0),
    ]);
    project.run(&["run", "One"]).success();
    let output = project.run(&["run", "-c", "--summary", "Two"]).success();
    assert_eq!(output.stdout.lines().count(), 1);
    let summary = output.json();
    assert_eq!(summary["sessionId"], session_ids(&project)[0]);
    assert_eq!(summary["answer"], "Two\nlines.");
    assert_eq!((&summary["outcome"], &summary["exitCode"]), (&json!("succeeded"), &json!(0)));
    let files = json!([{"path": "gone.txt", "status": "deleted"}, {"path": "made.txt", "status": "added"}]);
    assert_eq!(summary["files"], files);
    assert!((summary["cost"].as_f64().unwrap() - 0.75).abs() < 1e-9, "{summary}");

    let again = project.run(&["resume", "--summary", "--json"]).success().json_lines();
    assert_eq!(again.last(), Some(&summary));
}

#[test]
fn the_summary_also_ends_a_run_that_fails_waits_or_never_begins() {
    let project = Project::new();
    project.unset("permissions.shell");
    project.model.script([Reply::error(401, "bad key"), Reply::shell("touch made")]);
    let failed = project.run(&["run", "--summary", "Go"]).exits_with(1).json();
    assert_eq!((&failed["outcome"], &failed["answer"]), (&json!("failed"), &json!(null)));
    assert_contains(failed["error"].as_str().unwrap(), "bad key");
    let waiting = project.run(&["run", "--summary", "Go"]).exits_with(3).json();
    assert_eq!((&waiting["outcome"], &waiting["exitCode"]), (&json!("waiting"), &json!(3)));
    project.unset_env(KEY_VARIABLE);
    let refused = project.run(&["run", "--summary", "Go"]).exits_with(2).json();
    assert_eq!((&refused["outcome"], &refused["sessionId"]), (&json!(null), &json!(null)));
    assert_contains(refused["error"].as_str().unwrap(), KEY_VARIABLE);
}

#[test]
fn a_run_that_leaves_a_child_blocked_exits_4_and_names_it() {
    let project = agreeing_project();
    let blocked =
        json!({"kind": "final", "outcome": "blocked", "summary": "Stuck.", "blockers": ["Which tool?"]});
    project.model.script_for("Go", [reply_spawn([brief("Build the docs", "docs")])]);
    project.model.script_for("Build the docs", [Reply::call("subsession_report", blocked)]);
    let terminal = Terminal::run(&project, "sidekeep run --summary Go > summary; echo code $?");
    terminal.wait_for("code 4");
    assert_contains(&terminal.text(), "with 1 subsession blocked");
    assert!(!terminal.text().contains("✓ Done"), "{}", terminal.text());
    let summary: serde_json::Value = serde_json::from_str(&project.read("summary")).unwrap();
    assert_eq!((&summary["outcome"], &summary["exitCode"]), (&json!("succeeded"), &json!(4)));
    assert_contains(
        &terminal.text(),
        &format!("sidekeep succeed {}", summary["blocked"][0].as_str().unwrap()),
    );
    project.run(&["run", "-c", "Something else"]).success();
}
