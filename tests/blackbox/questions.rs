//! The agent asks for a choice or for words, and never stalls for want of them.

use serde_json::{Value, json};

use crate::harness::{
    Project, Reply, Rpc, assert_contains, brief, kinds, only, payloads, reply_done, tool_results, wait_for,
};
use crate::terminal::Terminal;

const DECIDE: &str = "Decide for yourself, and say in your answer what you assumed";

fn choice() -> Reply {
    Reply::call("ask", json!({"question": "Which database?", "options": ["SQLite", "Postgres"]}))
}

fn free_question() -> Reply {
    Reply::call("ask", json!({"question": "What is the service called?\nIt goes in the manifest."}))
}

/// Starts a turn of these replies and a last word.
fn start(project: &Project, replies: impl IntoIterator<Item = Reply>) -> (Rpc, String) {
    project.model.script(replies.into_iter().chain([Reply::text("Done.")]));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("attach", json!({"sessionId": session, "afterSequence": 0, "transcript": true}));
    rpc.prompt(&session, "Go.");
    (rpc, session)
}

#[track_caller]
fn open_question(rpc: &mut Rpc, session: &str) -> Value {
    let mut waited = rpc.wait(session);
    assert_eq!(waited["outcome"], "waiting", "{waited}");
    waited["questions"][0].take()
}

fn answer(session: &str, question: &Value, option: Option<&str>, text: Option<&str>) -> Value {
    json!({"sessionId": session, "questionId": question["questionId"], "option": option, "text": text})
}

fn outcomes(events: &[Value]) -> Vec<&str> {
    payloads(events, "QuestionAnswered")
        .into_iter()
        .map(|closed| closed["outcome"].as_str().unwrap())
        .collect()
}

#[test]
fn a_choice_is_shown_to_every_client_and_the_model_hears_the_option() {
    let project = Project::new();
    let (mut rpc, session) = start(&project, [choice()]);
    let question = open_question(&mut rpc, &session);
    assert_eq!((&question["kind"], &question["title"]), (&json!("choice"), &json!("Which database?")));
    assert_eq!(question["options"][1], json!({"id": "2", "label": "Postgres", "tone": "plain"}));

    let mut other = project.rpc();
    let state = other.state(&session);
    assert_eq!((&state["status"], &state["detail"]), (&json!("waiting"), &json!("Which database?")));
    assert_eq!((&state["questions"], &state["approvals"]), (&json!([question]), &json!([])));
    other.call("answer", answer(&session, &question, Some("2"), None));
    rpc.refused("answer", answer(&session, &question, Some("1"), None), "APPROVAL_NOT_FOUND");

    assert_eq!(rpc.answer(&session), "Done.");
    assert_eq!(project.model.request(2).last_text(), "The user chose: Postgres");
    let pushed = rpc.notifications("items");
    let items = pushed.iter().flat_map(|pushed| pushed["items"].as_array().unwrap());
    let forms: Vec<_> = items.filter(|item| item["kind"] == "question").collect();
    assert_eq!((&forms[0]["status"], &forms[0]["question"]), (&json!("waiting"), &question));
    let last = *forms.last().unwrap();
    assert_eq!((&last["status"], &last["detail"]), (&json!("done"), &json!("Postgres")));
    let page = rpc.call("transcript", json!({"sessionId": session}));
    assert!(page["items"].as_array().unwrap().contains(last));
}

#[test]
fn words_answer_a_free_question_or_a_choice_and_a_key_in_them_is_redacted() {
    let project = Project::new();
    let (mut rpc, session) = start(&project, [free_question(), choice()]);
    let question = open_question(&mut rpc, &session);
    assert_eq!(
        (&question["kind"], &question["title"]),
        (&json!("text"), &json!("What is the service called?"))
    );
    assert_eq!(question["body"][0]["text"], "It goes in the manifest.");
    rpc.call("answer", answer(&session, &question, None, Some(crate::harness::KEY)));
    let question = open_question(&mut rpc, &session);
    rpc.call("answer", answer(&session, &question, None, Some("Neither: use files")));

    rpc.answer(&session);
    assert_contains(project.model.request(2).last_text(), "The user wrote: [redacted");
    assert_eq!(project.model.request(3).last_text(), "The user wrote: Neither: use files");
}

#[test]
fn an_answer_that_does_not_fit_is_refused_and_the_question_stays() {
    let project = Project::new();
    let (mut rpc, session) = start(&project, [choice()]);
    let question = open_question(&mut rpc, &session);
    for (option, text) in [(Some("3"), None), (Some("once"), Some("x")), (None, None), (None, Some(" "))] {
        let refusal = rpc.refused("answer", answer(&session, &question, option, text), "INVALID_PARAMS");
        assert_contains(refusal["message"].as_str().unwrap(), "one of the options 1, 2");
    }
    let approval = json!({"sessionId": session, "approvalId": question["questionId"], "decision": "once"});
    rpc.refused("approve", approval, "APPROVAL_NOT_FOUND");
    assert_eq!(open_question(&mut rpc, &session), question);
}

#[test]
fn a_careless_call_is_understood_or_refused_and_never_asks_nonsense() {
    let project = Project::new();
    let many: Vec<_> = (0..10).map(|number| number.to_string()).collect();
    let [blank, crowded, nested] = project.run_tools([
        ("ask", json!({"question": " \n"})),
        ("ask", json!({"question": "Which?", "options": many})),
        ("ask", json!({"question": "Which?", "options": [[1], 2]})),
    ]);
    assert_contains(blank.failure(), "the question must have");
    assert_contains(crowded.failure(), "there may be 9 options");
    assert_contains(nested.failure(), "`options[0]` must be a string");

    let options = json!(["", {"label": "Left\nover", "description": "As before"}]);
    let (mut rpc, session) =
        start(&project, [Reply::call("ask", json!({"question": "Which?", "options": options}))]);
    assert_eq!(
        open_question(&mut rpc, &session)["options"],
        json!([{"id": "1", "label": "Left over", "description": "As before", "tone": "plain"}])
    );
}

#[test]
fn a_question_outlasts_a_crash_and_a_stop_and_is_asked_once() {
    let project = Project::new();
    let (mut rpc, session) = start(&project, [choice()]);
    let question = open_question(&mut rpc, &session);
    project.kill_service();
    assert_eq!(open_question(&mut rpc, &session), question);
    rpc.close();
    project.stop_service();

    let mut rpc = project.rpc();
    assert_eq!(rpc.state(&session)["questions"], json!([question]));
    rpc.call("answer", answer(&session, &question, Some("1"), None));
    assert_eq!(rpc.answer(&session), "Done.");
    only(&rpc.journal(&session), "QuestionAsked");
    assert_eq!(project.model.request(2).last_text(), "The user chose: SQLite");
}

#[test]
fn an_agent_that_was_left_alone_waits_once_and_then_decides() {
    let project = Project::new();
    project.set("turn.ask_timeout", "2s");
    // The service must outstay this, or nothing would be there to go on.
    project.set("service.idle_exit", "100ms");
    project.model.script([choice(), free_question(), Reply::text("Done.")]);
    let session = project.run(&["run", "--detach", "Go."]).success().stdout.trim().to_owned();

    let events = project.wait_for_event(&session, "turn_ended");
    assert_eq!(outcomes(&events), ["expired", "unattended"]);
    for result in tool_results(&events) {
        assert_contains(result.ok(), DECIDE);
    }
}

#[test]
fn a_question_still_expires_after_a_crash() {
    let project = Project::new();
    project.set("turn.ask_timeout", "2s");
    let (mut rpc, session) = start(&project, [choice()]);
    rpc.event("QuestionAsked");
    project.kill_service();
    rpc.event("turn_ended");
    assert_eq!(outcomes(&rpc.journal(&session)), ["expired"]);
}

#[test]
fn after_a_long_absence_the_turn_waits_for_the_person_and_an_answer_resumes_it() {
    let project = Project::new();
    project.set("service.resume_within", "1ms");
    let (mut rpc, session) = start(&project, [choice()]);
    let question = open_question(&mut rpc, &session);
    project.kill_service();
    assert_eq!(rpc.event("paused")["payload"]["reason"], "long_absence");

    rpc.call("answer", answer(&session, &question, Some("1"), None));
    assert_eq!(rpc.answer(&session), "Done.");
}

#[test]
fn a_question_that_cannot_be_committed_is_asked_once_the_journal_is_mended() {
    let project = Project::new();
    project.model.script([choice(), Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.attach(&session, 0);
    project.fail_commits_of("QuestionAsked");
    rpc.prompt(&session, "Go.");
    rpc.notification("notice", |notice| notice["code"] == "JOURNAL_WRITE_FAILED");
    project.mend_commits();
    assert_eq!(open_question(&mut rpc, &session)["title"], "Which database?");
}

#[test]
fn where_nobody_can_answer_the_model_is_told_to_decide() {
    let project = Project::new();
    for flags in [&["--yes"][..], &["--on-approval", "deny"]] {
        project.model.script([choice(), Reply::text("I took SQLite.")]);
        let run = project.run(&[&["run", "Go."], flags].concat()).success();
        assert_eq!(run.stdout, "I took SQLite.\n");
        assert_contains(project.model.requests().last().unwrap().last_text(), DECIDE);
    }
}

#[test]
fn a_child_is_not_offered_the_tool_and_cannot_ask_even_if_its_role_has_it() {
    let project = Project::new();
    project.set("subsessions.roles.curious.tools", json!(["ask"]));
    project.model.respond_with(|_| Reply::text("Noted."));
    let mut rpc = project.rpc();
    for (role, told) in [("worker", "unknown tool"), ("curious", DECIDE)] {
        let mission = format!("Be a {role}");
        project.model.script_for(&mission, [choice(), reply_done("Done.")]);
        let root = rpc.create_session();
        let child = rpc.spawn(&root, crate::harness::with(brief(&mission, "src"), json!({"role": role})));
        assert_eq!(rpc.closed_node(&child)["status"], "done");
        assert_contains(project.model.requests_for(&mission)[1].last_text(), told);
    }
}

#[test]
fn a_prompt_takes_the_place_of_the_answer() {
    let project = Project::new();
    let (mut rpc, session) = start(&project, [choice()]);
    open_question(&mut rpc, &session);
    assert_eq!(rpc.turn(&session, "Forget the database.")["outcome"], "succeeded");
    assert_eq!(outcomes(&rpc.journal(&session)), ["superseded"]);
    let request = project.model.request(2);
    assert_contains(request.texts("tool")[0], "sent a message instead");
    assert_eq!(request.last_text(), "Forget the database.");
}

#[test]
fn an_interrupt_withdraws_the_question_and_a_fork_has_none() {
    let project = Project::new();
    let (mut rpc, session) = start(&project, [choice()]);
    open_question(&mut rpc, &session);
    let fork = rpc.call("fork", json!({"sessionId": session}))["sessionId"].as_str().unwrap().to_owned();
    rpc.call("interrupt", json!({"sessionId": session}));
    for session in [session, fork] {
        assert_eq!(rpc.state(&session)["questions"], json!([]));
        let events = rpc.journal(&session);
        assert_eq!(outcomes(&events), ["withdrawn"]);
        assert_eq!(tool_results(&events)[0].status, "not_started");
    }
}

#[test]
fn the_calls_after_a_question_wait_for_its_answer_and_plan_mode_can_ask() {
    let project = Project::new();
    project.model.script([choice().and_call("glob", json!({"pattern": "*"})), Reply::text("The plan.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call("setMode", json!({"sessionId": session, "mode": "plan"}));
    rpc.prompt(&session, "Plan it.");
    let question = open_question(&mut rpc, &session);
    assert!(!kinds(&rpc.journal(&session)).contains(&"ToolResult"));
    rpc.call("answer", answer(&session, &question, Some("1"), None));
    assert_eq!(rpc.answer(&session), "The plan.");
}

#[test]
fn the_notify_command_hears_of_a_question_that_waits() {
    let project = Project::new();
    project.set("notify", json!(["sh", "-c", "cat >> heard"]));
    let _client = start(&project, [choice()]);
    let heard: Value = wait_for("the notify command", || {
        serde_json::from_str(&std::fs::read_to_string(project.scratch().join("user/heard")).ok()?).ok()
    });
    assert_eq!((&heard["outcome"], &heard["message"]), (&json!("waiting"), &json!("Which database?")));
}

#[test]
fn run_reports_a_question_as_it_does_an_approval_and_answer_replies_to_it() {
    let project = Project::new();
    project.model.script([choice(), free_question(), choice(), Reply::text("Done.")]);
    let run = project.run(&["run", "Go."]).exits_with(3);
    assert_contains(&run.stderr, "2. Postgres");
    let advice = run.stderr.lines().find_map(|line| line.trim().strip_prefix("To choose: sidekeep answer "));
    let id = advice.unwrap().strip_suffix(" NUMBER").unwrap();

    let shown = project.run(&["answer"]).success().stdout;
    assert_contains(&shown, "? Which database?");
    assert_contains(&shown, &format!("\n  To answer: sidekeep answer {id} --text TEXT\n"));
    assert_contains(&project.run(&["approve"]).exits_with(1).stderr, "sidekeep answer");
    assert_contains(&project.run(&["answer", id, "3"]).exits_with(2).stderr, "no option");
    assert_contains(&project.run(&["answer", id, "2"]).success().stdout, "Which database? Postgres");
    assert_contains(&project.run(&["resume"]).exits_with(3).stderr, "--text TEXT");
    assert_contains(&project.run(&["answer", id, "1"]).exits_with(1).stderr, "answered already");
    project.run(&["answer", "--text", "ledger"]).success();
    project.run(&["resume"]).exits_with(3);
    project.run(&["answer", "sqlite"]).success();

    assert_eq!(project.run(&["resume"]).success().stdout, "Done.\n");
    let told = project.model.request(4);
    assert_eq!(
        told.texts("tool"),
        ["The user chose: Postgres", "The user wrote: ledger", "The user chose: SQLite"]
    );
}

#[test]
fn a_label_that_is_a_number_is_never_taken_for_a_place_in_the_list() {
    let project = Project::new();
    let workers = Reply::call("ask", json!({"question": "How many workers?", "options": ["2", "4", "8"]}));
    project.model.script([workers, Reply::text("Done.")]);
    assert_contains(&project.run(&["run", "Go."]).exits_with(3).stderr, "  - 2\n  - 4\n");
    project.run(&["answer", "1"]).exits_with(2);
    project.run(&["answer", "2"]).success();
    project.run(&["resume"]).success();
    assert_eq!(project.model.request(2).last_text(), "The user chose: 2");
}

#[test]
fn a_permission_is_neither_given_by_a_number_nor_refused_by_loose_words() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    let (mut rpc, session) = start(&project, [Reply::shell("touch ran")]);
    let question = open_question(&mut rpc, &session);
    rpc.refused("runCommand", json!({"sessionId": session, "text": "/answer 2"}), "INVALID_PARAMS");
    project.run(&["answer", "2"]).exits_with(2);
    assert_contains(&project.run(&["answer", "--text", "yes please"]).exits_with(2).stderr, "approve");
    assert_eq!(rpc.state(&session)["questions"], json!([question]));
}

#[test]
fn a_person_at_a_terminal_chooses_by_number_and_answers_in_words() {
    let project = Project::new();
    project.model.script([choice(), free_question(), Reply::text("All settled.")]);
    let terminal = Terminal::run(&project, "sidekeep attach");
    terminal.wait_for("›");
    terminal.enter("Go.");
    terminal.wait_for("2. Postgres");
    terminal.enter("2");
    terminal.wait_for("It goes in the manifest.");
    terminal.enter("ledger");
    terminal.wait_for("All settled.");
    assert_eq!(
        project.model.request(3).texts("tool"),
        ["The user chose: Postgres", "The user wrote: ledger"]
    );
}

#[test]
fn a_kind_of_access_from_a_later_release_is_shown_and_answered() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    let (mut rpc, session) = start(&project, [Reply::shell("true")]);
    open_question(&mut rpc, &session);
    rpc.close();
    project.kill_service();
    project.sql(
        r#"UPDATE events SET payload = json_set(CAST(payload AS TEXT), '$.summary', 'Reach example.test',
           '$.access', json('{"kind": "host", "host": "example.test"}')) WHERE event_type = 'ApprovalRequested'"#,
    );

    assert_contains(&project.run(&["resume"]).exits_with(3).stderr, "? Reach example.test?");
    let access = project.rpc().state(&session)["approvals"][0]["access"].take();
    assert_eq!(access, json!({"kind": "host", "host": "example.test"}));
    assert_contains(&project.run(&["approve", "--deny"]).success().stdout, "Denied: Reach example.test");
    assert_eq!(project.run(&["resume"]).success().stdout, "Done.\n");
}
