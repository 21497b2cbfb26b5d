//! What holds a child in while it runs: its scope, its cap, and the gates for its reports.

use std::os::unix::fs::symlink;

use super::*;

fn report(changes: Value) -> Reply {
    Reply::call("subsession_report", with(done_report("Did it."), changes))
}

#[test]
fn a_child_writes_only_in_its_scope_by_whatever_path() {
    let mut family = Family::new();
    let project = &family.project;
    project.write("docs/a.md", "old");
    project.write("src/own.rs", "old");
    symlink("../docs", project.path("src/folder")).unwrap();
    symlink("../docs/a.md", project.path("src/file")).unwrap();
    symlink(project.scratch(), project.path("src/out")).unwrap();
    let edit = Reply::call("edit", json!({ "path": "docs/a.md", "old": "old", "new": "new" }));
    let escapes = ["docs/b.md", "src/../docs/b.md", "src/folder/b.md", "src/file", "src/out/b.md"].map(write);
    let within = [write(project.path("src/deep/b.rs").to_str().unwrap()), reply_done("Did it.")];

    let (_, results) = family.run(brief("Write", "src/**"), escapes.into_iter().chain([edit]).chain(within));
    assert_eq!(verdicts(&results), [&["SCOPE_VIOLATION"; 6][..], &["ok"; 2]].concat());
    assert_eq!([family.project.read("docs/a.md"), family.project.read("src/deep/b.rs")], ["old", "new"]);
    assert!(!family.project.exists("docs/b.md") && !family.project.exists("../b.md"));
}

#[test]
fn a_parent_keeps_out_of_a_childs_scope_until_its_report() {
    let (mut family, gate) = (Family::new(), Gate::new());
    family.start(brief("Own", "src/**"), [reply_done("Did it.").and_gate(&gate)]);
    let replies =
        [write("src/a"), write("docs/a"), Reply::text("Waiting."), write("src/a"), Reply::text("Done.")];
    family.project.model.script_for("Meddle", replies);
    family.rpc.prompt(&family.root, "Meddle");
    wait_until("it to wait", || payloads(&family.rpc.journal(&family.root), "awaiting").len() == 2);
    gate.open();
    family.rpc.answer(&family.root);
    assert_eq!(verdicts(&tool_results(&family.rpc.journal(&family.root))), ["SCOPE_VIOLATION", "ok", "ok"]);
}

#[test]
fn a_child_is_stopped_at_its_cap_of_new_tokens_with_a_checkpoint_and_a_failed_report() {
    let mut family = Family::new();
    let step = |phase, input| checkpoint(phase).with_usage(input, 100, 0);
    let capped = with(brief("Spend", "**"), json!({ "tokenCap": 3000 }));
    let (node, _) = family.run(capped, [step("one", 2000), step("two", 2799), step("three", 2900)]);
    assert_eq!(family.project.model.requests_for("Spend").len(), 3);
    assert_eq!((&node["status"], &node["tokensUsed"]), (&json!("failed"), &json!(3000)));
    assert_eq!(
        (&node["checkpoint"]["phase"], &node["report"]["outcome"]),
        (&json!("three"), &json!("failed"))
    );
    assert_contains(&text(&node["report"]["summary"]), "cap of 3000 tokens");
}

#[test]
fn without_reported_usage_the_cap_still_holds_and_no_number_is_shown() {
    let mut family = Family::new();
    let capped = with(brief("Spend", "**"), json!({ "tokenCap": 6000 }));
    let (node, _) = family.run(capped, (0..9).map(|step| Reply::shell(format!("seq 1{step}000 1{step}999"))));
    assert_contains(&text(&node["report"]["summary"]), "cap of 6000 tokens");
    assert!((4..=6).contains(&family.project.model.requests_for("Spend").len()));
    assert_eq!((node.get("tokensUsed"), &node["tokenCap"]), (None, &json!(6000)));
    assert!(node["checkpoint"].is_object());
}

#[test]
fn a_refused_report_can_be_tried_again_and_nothing_runs_after_the_final_one() {
    let mut family = Family::new();
    let replies = [
        report(json!({ "summary": "x".repeat(1601), "sections": {} })),
        report(json!({ "sections": {} })),
        reply_done("First.")
            .and_call("subsession_report", done_report("Second."))
            .and_call("write", json!({ "path": "late", "content": "" })),
    ];
    let (node, results) = family.run(brief("Report", "**"), replies);
    assert_eq!(
        verdicts(&results),
        ["REPORT_TOO_LARGE", "REPORT_INVALID", "ok", "NODE_CLOSED", "NODE_CLOSED"]
    );
    assert_eq!(node["reports"], json!([done_report("First.")]));
    assert!(!family.project.exists("late"));
}

#[test]
fn done_is_refused_until_each_verify_command_has_passed_after_the_last_edit() {
    let mut family = Family::new();
    let (check, done) = (|| Reply::shell("test -e a"), || reply_done("It passes."));
    let replies = [done(), check(), done(), write("a"), check(), write("b"), done(), check(), done()];
    let (node, mut results) =
        family.run(with(brief("Verify", "**"), json!({ "verify": ["test -e a"] })), replies);
    results.retain(|result| result.tool_name == "subsession_report");
    assert_eq!(verdicts(&results), ["VERIFY_MISSING", "VERIFY_MISSING", "VERIFY_MISSING", "ok"]);
    assert_eq!(node["status"], "done");
}

#[test]
fn a_child_that_stops_without_a_report_is_reminded_once_and_then_fails() {
    let mut family = Family::new();
    let (node, _) = family.run(brief("Forget", "**"), [Reply::text("All done!"), Reply::text("Really.")]);
    let requests = family.project.model.requests_for("Forget");
    assert_eq!((requests.len(), &node["status"]), (2, &json!("failed")));
    assert_contains(requests[1].last_text(), "You stopped without a final report");
    assert_contains(&text(&node["report"]["summary"]), "without a valid final report");
}

#[test]
fn a_child_whose_model_fails_reports_that_to_its_parent() {
    let mut family = Family::new();
    let (node, _) = family.run(brief("Fail", "**"), [Reply::error(404, "no such model")]);
    assert_eq!(node["status"], "failed");
    family.rpc.answer(&family.root);
    assert_contains(family.project.model.requests_for("[Final")[0].last_text(), "no such model");
}
