use ErrorCode::{ChildrenLive, NodeClosed, ReportInvalid, ReportTooLarge, VerifyMissing};
use sidekeep_protocol::facts::{Access, Place};
use sidekeep_protocol::facts::{NodeStatus, Origin, SessionEvent, ToolResult, ToolStarted, UserInput};

use super::*;
use crate::subsession::{check_report, read_checkpoint};

/// With no changes, it has 9 of the 40 bytes that the brief allows.
fn judge(member: &Member, changes: Value) -> Option<ErrorCode> {
    let done = json!({ "kind": "final", "outcome": "done", "summary": "s", "sections": { "changes": "c" } });
    code(check_report(member, 0, &with(done, changes)))
}

fn perform(member: &mut Member, access: Access, status: &str, exit_code: Option<i32>) {
    member.apply(&record(
        1,
        ToolStarted { call_id: "c".into(), access, cautions: None, change: None, more_changes: Vec::new() },
    ));
    let result =
        json!({ "call_id": "c", "tool_name": "x", "status": status, "output": "", "exit_code": exit_code });
    member.apply(&record(2, payload::<ToolResult>(result)));
}

#[test]
fn a_report_is_weighed_to_the_byte_before_its_shape_is_looked_at() {
    let member = member(json!({}));
    assert_eq!(judge(&member, json!({ "summary": "é".repeat(16) })), None);
    for too_large in [
        json!({ "summary": "x".repeat(33) }),
        json!({ "blockers": vec![""; 32] }),
        json!({ "sections": { "x".repeat(40): "" } }),
        json!({ "kind": "progress", "summary": "x".repeat(33) }),
        json!({ "kind": 7, "summary": null, "notes": "x".repeat(33) }),
    ] {
        assert_eq!(judge(&member, too_large.clone()), Some(ReportTooLarge), "{too_large}");
    }
}

#[test]
fn a_report_needs_a_summary_a_final_one_an_outcome_and_a_done_one_its_sections() {
    let member = member(json!({}));
    for (changes, refusal) in [
        (json!({ "summary": " " }), Some(ReportInvalid)),
        (json!({ "kind": "last" }), Some(ReportInvalid)),
        (json!({ "kind": null }), None),
        (json!({ "outcome": null }), Some(ReportInvalid)),
        (json!({ "sections": {} }), Some(ReportInvalid)),
        (json!({ "sections": { "changes": "\n" } }), Some(ReportInvalid)),
        (json!({ "sections": { "changes": [1] } }), Some(ReportInvalid)),
        (json!({ "sections": null, "outcome": "failed" }), None),
        (json!({ "sections": null, "outcome": "blocked" }), None),
        (json!({ "sections": null, "kind": "progress" }), None),
    ] {
        assert_eq!(judge(&member, changes.clone()), refusal, "{changes}");
    }
}

#[test]
fn done_waits_for_children_and_nothing_follows_a_closing() {
    let mut member = member(json!({ "report": { "sections": [], "maxTokens": 1 } }));
    let report = |outcome| json!({ "kind": "final", "outcome": outcome, "summary": "s" });
    assert_eq!(code(check_report(&member, 1, &report("done"))), Some(ChildrenLive));
    assert_eq!(code(check_report(&member, 1, &report("failed"))), None);
    member.apply(&record(1, SessionEvent::Closed { status: NodeStatus::Failed }));
    assert_eq!(judge(&member, json!({})), Some(NodeClosed));
}

#[test]
fn done_needs_each_verify_command_to_have_passed_since_the_last_edit() {
    let mut member = member(json!({ "verify": ["make", "make test"] }));
    let run = |member: &mut Member, command: &str, exit_code| {
        perform(
            member,
            Access::Command { command: command.into(), confinement: Default::default() },
            "ok",
            exit_code,
        );
        judge(member, json!({}))
    };
    let edit = |member: &mut Member, status| {
        perform(member, Access::Write { path: "src/a".into(), place: Place::Workspace }, status, None);
        judge(member, json!({}))
    };
    assert_eq!(judge(&member, json!({ "outcome": "failed" })), None);
    assert_eq!(run(&mut member, "make", Some(0)), Some(VerifyMissing));
    assert_eq!(run(&mut member, "make test || true", Some(0)), Some(VerifyMissing));
    assert_eq!(run(&mut member, "make test", None), Some(VerifyMissing));
    assert_eq!(run(&mut member, " make test\n", Some(0)), None);
    assert_eq!(run(&mut member.clone(), "make", Some(2)), Some(VerifyMissing));
    assert_eq!(edit(&mut member, "error"), None);
    assert_eq!(edit(&mut member.clone(), "ok"), Some(VerifyMissing));
    assert_eq!(edit(&mut member.clone(), "unknown"), Some(VerifyMissing));
    member.apply(&record(3, UserInput::new(Origin::Report, "Its own child edited.", None)));
    assert_eq!(judge(&member, json!({})), Some(VerifyMissing));
}

#[test]
fn a_checkpoint_has_a_shape_and_a_bound() {
    let read = |changes| {
        read_checkpoint(&with(json!({ "phase": "p", "status": "s", "decisions": [], "next": "n" }), changes))
    };
    assert_eq!(read(json!({})).unwrap().next, ["n"]);
    assert_eq!(code(read(json!({ "phase": null }))), Some(ErrorCode::InvalidParams));
    assert_eq!(code(read(json!({ "decisions": [1] }))), Some(ErrorCode::InvalidParams));
    assert_eq!(code(read(json!({ "phase": "x".repeat(201) }))), Some(ErrorCode::LimitExceeded));
    assert_eq!(code(read(json!({ "status": "x".repeat(16 << 10) }))), Some(ErrorCode::LimitExceeded));
}
