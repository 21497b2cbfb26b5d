//! Checkpoints are taken, used and pruned, and a session never depends on one.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, assert_contains, kind, kinds, only, payloads, wait_until};

/// Each reply costs 100 tokens, so an event that is applied twice, or not at all, shows in the usage.
fn counting_project() -> Project {
    let project = Project::new();
    project.model.respond_with(|_| Reply::text("Done.").with_usage(100, 1, 0));
    project
}

fn checkpoint(rpc: &mut Rpc, session: &str) -> u64 {
    rpc.call("createCheckpoint", json!({"sessionId": session}))["baseSequence"].as_u64().unwrap()
}

fn listed(rpc: &mut Rpc, session: &str) -> Vec<Value> {
    rpc.call("checkpoints", json!({"sessionId": session}))["checkpoints"].as_array().unwrap().clone()
}

fn triggers(rpc: &mut Rpc, session: &str) -> Vec<String> {
    let events = rpc.journal(session);
    payloads(&events, "Checkpoint")
        .iter()
        .map(|taken| taken["trigger"].as_str().unwrap().to_owned())
        .collect()
}

/// Three turns, with a checkpoint after the first and the second, and a crash. Gives their bases.
fn crashed_session(project: &Project) -> (String, [u64; 2]) {
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let bases = ["One", "Two"].map(|text| {
        rpc.turn(&session, text);
        checkpoint(&mut rpc, &session)
    });
    rpc.turn(&session, "Three");
    rpc.close();
    project.kill_service();
    (session, bases)
}

#[test]
fn on_request_it_is_an_event_with_a_label_and_is_taken_once() {
    let project = counting_project();
    let mut rpc = project.rpc();
    let session = rpc.start_turn("One");
    rpc.answer(&session);
    let base = rpc.sequence(&session);
    let request = json!({"sessionId": session, "label": "Before the “port”", "requestId": "once"});
    let created = rpc.call("createCheckpoint", request.clone());
    assert_eq!(created["baseSequence"], base);
    project.kill_service();
    assert_eq!(rpc.call("createCheckpoint", request), created);
    rpc.refused(
        "createCheckpoint",
        json!({"sessionId": session, "label": "x".repeat(1025)}),
        "LIMIT_EXCEEDED",
    );

    let (id, label) = (&created["snapshotId"], "Before the “port”");
    let event = only(&rpc.journal(&session), "Checkpoint").clone();
    assert_eq!(
        event["payload"],
        json!({"snapshot_id": id, "base_sequence": base, "trigger": "request", "label": label})
    );
    assert_eq!(
        listed(&mut rpc, &session),
        [
            json!({"snapshotId": id, "baseSequence": base, "trigger": "request", "label": label, "createdAt": event["timestamp"]})
        ]
    );
}

#[test]
fn at_the_interval_only_a_session_that_changed_gets_one_and_old_ones_are_pruned() {
    let project = counting_project();
    project.set("journal.snapshot_interval", "50ms");
    let mut rpc = project.rpc();
    let [still, busy] = [(); 2].map(|()| rpc.create_session());
    let await_checkpoint = |rpc: &mut Rpc, session: &str| {
        wait_until("a checkpoint", || kinds(&rpc.journal(session)).last() == Some(&"Checkpoint"));
    };
    await_checkpoint(&mut rpc, &still);
    rpc.attach(&still, 0);

    // The other session's checkpoints are the clock: each shows that an interval has passed.
    let mut requested = 0;
    for round in 0..8 {
        rpc.turn(&busy, "Again");
        await_checkpoint(&mut rpc, &busy);
        if round == 1 {
            requested = checkpoint(&mut rpc, &busy);
        }
    }
    assert_eq!(triggers(&mut rpc, &still), ["interval"]);
    assert!(triggers(&mut rpc, &busy).len() >= 9);
    let kept = listed(&mut rpc, &busy);
    assert_eq!(kept.len(), 5, "the first, the requested one and the latest three: {kept:?}");
    assert_eq!(kept[1]["baseSequence"], requested);
    assert_eq!(project.count("SELECT count(*) FROM snapshots"), 6);

    let mut replies = 0;
    for event in rpc.journal(&busy) {
        replies += u64::from(kind(&event) == "ModelReply");
        let then = rpc.call("state", json!({"sessionId": busy, "atSequence": event["sequence"]}));
        assert_eq!(
            (&then["state"]["usage"]["inputTokens"], then.get("warnings")),
            (&json!(100 * replies), None)
        );
    }
}

#[test]
fn a_long_turn_gets_one_after_500_events_and_goes_on_from_it_after_a_crash() {
    let project = counting_project();
    let step =
        |number: u32| Reply::call("glob", json!({"pattern": number.to_string()})).with_usage(100, 1, 0);
    project.model.script((0..180).map(step).chain([Reply::empty().and_stall()]));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Look.");
    project.model.request(181);
    project.kill_service();
    rpc.answer(&session);

    assert_eq!(triggers(&mut rpc, &session), ["events"]);
    assert!((500..510).contains(&listed(&mut rpc, &session)[0]["baseSequence"].as_u64().unwrap()));
    assert!(project.model.request(181).body == project.model.request(182).body);
    assert_eq!(rpc.state(&session)["usage"]["inputTokens"], 18_100);
}

#[test]
fn an_unused_session_gets_one_as_it_is_unloaded_and_comes_back_whole() {
    let project = counting_project();
    project.set("service.session_timeout", "100ms");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for text in ["One", "Two"] {
        rpc.turn(&session, text);
        wait_until("a checkpoint", || kinds(&rpc.journal(&session)).last() == Some(&"Checkpoint"));
    }
    assert!(triggers(&mut rpc, &session).iter().all(|trigger| trigger == "unload"));
    assert_eq!(project.model.request(2).texts("user"), ["One", "Two"]);
    assert_eq!(rpc.state(&session)["usage"]["inputTokens"], 200);
}

#[test]
fn a_service_that_exits_for_want_of_work_takes_one_first() {
    let project = counting_project();
    project.set("service.idle_exit", "100ms");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "One");
    rpc.close();
    wait_until("the service to exit", || project.service_pid().is_none());
    assert_eq!(triggers(&mut project.rpc(), &session), ["unload"]);
}

#[test]
fn recovery_reads_nothing_before_the_latest_one_and_applies_nothing_twice() {
    let project = counting_project();
    let (session, [first, latest]) = crashed_session(&project);
    // A fold from any earlier point would stop at this.
    project.sql(&format!("UPDATE events SET payload = '{{' WHERE event_id = '{session}-{latest}'"));

    let mut rpc = project.rpc();
    let attached = rpc.call("attach", json!({"sessionId": session}));
    assert_eq!(attached["state"]["usage"]["inputTokens"], 300);
    project.sql(&format!("DELETE FROM snapshots WHERE snapshot_id != '{session}-c{first}'"));
    rpc.refused("state", json!({"sessionId": session, "atSequence": latest}), "JOURNAL_UNREADABLE");
}

#[test]
fn one_taken_under_a_question_or_a_command_carries_them_through_a_crash() {
    let project = counting_project();
    project.set("permissions.shell", "ask");
    let latch = project.latch();
    project.model.script([0, 1].map(|_| Reply::shell(format!("{}; echo finished", latch.command()))));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Run it twice.");
    let question = rpc.question(&session);
    checkpoint(&mut rpc, &session);
    project.kill_service();
    assert_eq!(rpc.decide(&session, "always"), question);

    latch.wait_until_reached();
    rpc.call("prompt", json!({"sessionId": session, "text": "Queued", "delivery": "queue"}));
    checkpoint(&mut rpc, &session);
    project.kill_service();
    latch.open();
    rpc.answer(&session);
    assert_eq!(latch.arrivals().len(), 2);
    assert_eq!(project.model.request(4).texts("user"), ["Run it twice.", "Queued"]);
    assert!(project.model.request(4).texts("tool").iter().all(|output| output.contains("finished")));
}

#[test]
fn one_that_is_damaged_or_of_another_version_is_passed_over_and_reported_once() {
    let latest = "WHERE place = (SELECT max(place) FROM snapshots)";
    let of_the_first = "(SELECT bytes, checksum FROM snapshots ORDER BY place LIMIT 1)";
    for (damage, why, falls_back_to_first) in [
        (format!("bytes = x'00' {latest}"), "is damaged", true),
        (
            format!("bytes = CAST(replace(CAST(bytes AS TEXT), ':200', ':900') AS BLOB) {latest}"),
            "is damaged",
            true,
        ),
        (format!("(bytes, checksum) = {of_the_first} {latest}"), "is damaged", true),
        (format!("version = '0.0.0+0' {latest}"), "another version (0.0.0+0)", true),
        ("bytes = x''".to_owned(), "is damaged", false),
        ("version = '99.0.0+1'".to_owned(), "another version (99.0.0+1)", false),
    ] {
        let project = counting_project();
        let (session, [first, _]) = crashed_session(&project);
        project.sql(&format!("UPDATE snapshots SET {damage}"));
        let fallback =
            if falls_back_to_first { format!("checkpoint at event {first}.") } else { "first event".into() };

        let mut rpc = project.rpc();
        let looked = rpc.call("state", json!({"sessionId": session}));
        assert_eq!(looked["state"]["usage"]["inputTokens"], 300, "{damage}");
        let warning = looked["warnings"][0].as_str().unwrap();
        assert_contains(warning, why);
        assert_contains(warning, &fallback);

        for text in ["Four", "Five"] {
            rpc.turn(&session, text);
            project.stop_service();
        }
        let report = json!({"error_code": "CHECKPOINT_UNUSABLE", "message": warning});
        assert_eq!(only(&rpc.journal(&session), "SystemError")["payload"], report);
        assert_eq!(project.model.request(5).texts("user"), ["One", "Two", "Three", "Four", "Five"]);
        assert_eq!(rpc.state(&session)["usage"]["inputTokens"], 500);
    }
}

#[test]
fn an_automatic_one_that_cannot_be_stored_holds_nothing_up() {
    let project = counting_project();
    project.set("journal.snapshot_interval", "1ms");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.fail_commits_of("Checkpoint");
    rpc.turn(&session, "One");
    wait_until("a checkpoint to fail", || project.log().contains("cannot take a checkpoint"));
    assert_eq!(rpc.turn(&session, "Two")["outcome"], "succeeded");

    rpc.refused("createCheckpoint", json!({"sessionId": session}), "JOURNAL_WRITE_FAILED");
    assert_eq!(listed(&mut rpc, &session).len(), triggers(&mut rpc, &session).len());
}
