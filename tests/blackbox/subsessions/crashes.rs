//! A tree outlives its service, and a journal that cannot be written.

use super::*;

#[test]
fn eight_children_outlive_kill_9_and_each_reports_once() {
    let mut family = Family::new();
    family.project.use_the_sandbox();
    family.project.set("subsessions.max_concurrent", 8);
    let latch = family.project.latch();
    for part in 0..8 {
        let command = Reply::shell(format!("{}; echo ran >> {part}/log", latch.command()));
        let cut_off = if part % 2 == 0 { command } else { Reply::text("So far").and_stall() };
        family.start(brief(&format!("Part {part}"), &part.to_string()), [cut_off, reply_done("Did it.")]);
    }
    family.wait_for_requests("Part", 8);
    wait_until("four commands", || latch.arrivals().len() == 4);
    family.end_service(true);
    assert_eq!(family.project.model.request_count(), 8);
    family.reconnect();
    latch.open();

    family.rpc.answer(&family.root);
    assert_eq!(family.statuses(), ["done"; 8]);
    assert_eq!(["0", "2", "4", "6"].map(|part| family.project.read(format!("{part}/log"))), ["ran\n"; 4]);
    assert_eq!(family.project.model.requests_for("Part").len(), 16);
    assert_eq!(family.project.model.requests_for("[Final").pop().unwrap().texts("user").len(), 8);
}

#[test]
fn a_child_that_cannot_go_on_unasked_pauses_its_root_and_resumes_with_it() {
    for reason in ["repeated_crashes", "long_absence", "no_model"] {
        let mut family = Family::new();
        let child = family.start(brief("Work", "**"), []);
        family.wait_for_requests("Work", 1);
        for request in 2..=(if reason == "repeated_crashes" { 3 } else { 1 }) {
            family.end_service(true);
            family.reconnect();
            family.wait_for_requests("Work", request);
        }
        family.end_service(true);
        match reason {
            "long_absence" => family.project.set("service.resume_within", "0s"),
            "no_model" => family.project.unset_env(KEY_VARIABLE),
            _ => {}
        }
        family.reconnect();
        let waited = family.rpc.wait(&family.root);
        assert_eq!([&waited["outcome"], &waited["reason"]], ["interrupted", reason]);
        assert!(!kinds(&family.rpc.journal(&child)).contains(&"paused"));
        assert_eq!(family.rpc.node(&child)["held"], true);
        assert_contains(&family.project.run(&["tree"]).success().stdout, &format!("{child}  held"));
        assert!(!family.project.run(&["ps"]).success().stdout.contains("subsession running"));

        family.end_service(false);
        family.project.set_env(KEY_VARIABLE, KEY);
        family.project.model.script_for("Work", [reply_done("Did it.")]);
        family.reconnect();
        assert_eq!(family.statuses(), ["running"]);
        family.rpc.call("resume", json!({ "sessionId": family.root }));
        family.rpc.answer(&family.root);
        assert_eq!(family.statuses(), ["done"]);
    }
}

#[test]
fn a_report_that_cannot_be_committed_is_kept_and_closes_its_node_once() {
    let mut family = Family::new();
    family.project.fail_commits_of("NodeClosed");
    let child = family.start(brief("Work", "**"), [reply_done("Did it.")]);
    wait_until("the commit to fail", || family.project.log().contains("no room on the disk"));
    assert!(!kinds(&family.rpc.journal(&child)).contains(&"closed"));
    family.project.mend_commits();
    family.rpc.answer(&family.root);
    only(&family.rpc.journal(&family.root), "NodeClosed");
    assert_eq!(family.project.model.request_count(), 2);
}
