//! Asking the journal what happened: `events`, `why` and `state`.

use serde_json::{Value, json};

use crate::harness::{Project, Reply, Rpc, kind, kinds, only, sequences};

type Wanted<'a> = &'a dyn Fn(&Value) -> bool;

/// Two turns. The first reads, and then runs a command that needs approval.
fn session_with_a_past() -> (Project, Rpc, String) {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project.write("a.txt", "Größe: 100% \"sure\"\nC:\\new\n");
    project.model.script([
        Reply::call("read", json!({"path": "a.txt"})).with_usage(100, 1, 0),
        Reply::shell("echo hello").with_usage(200, 2, 0),
        Reply::text("One."),
        Reply::text("Two.").with_usage(400, 4, 0),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Find the needle.");
    rpc.decide(&session, "once");
    rpc.answer(&session);
    rpc.turn(&session, "Thanks.");
    (project, rpc, session)
}

/// Follows the pages to their end.
#[track_caller]
fn query(rpc: &mut Rpc, session: &str, mut filter: Value) -> Vec<Value> {
    let cursor = if filter["newestFirst"] == true { "beforeSequence" } else { "afterSequence" };
    filter["sessionId"] = session.into();
    let mut found = Vec::new();
    loop {
        let page = rpc.call("events", filter.clone());
        let events = page["events"].as_array().unwrap();
        assert!(events.len() as u64 <= filter["limit"].as_u64().unwrap_or(1000));
        found.extend_from_slice(events);
        if page["hasMore"] == false {
            return found;
        }
        filter[cursor] = events.last().expect("a page with more to come is not empty")["sequence"].clone();
    }
}

#[test]
fn each_filter_gives_the_same_events_whatever_the_pages_and_the_direction() {
    let (_project, mut rpc, session) = session_with_a_past();
    let all = rpc.journal(&session);
    let time = |event: &Value| event["timestamp"].as_i64().unwrap();
    let middle = time(only(&all, "ApprovalResolved"));
    let is_action = |event: &Value| ["AgentAction", "UserInput"].contains(&kind(event));
    let cases: [(Value, Wanted); 7] = [
        (json!({}), &|_| true),
        (json!({"types": ["AgentAction", "UserInput", "AgentAction"]}), &is_action),
        (json!({"since": middle}), &|event| time(event) >= middle),
        (json!({"until": middle}), &|event| time(event) < middle),
        (json!({"afterSequence": 3, "beforeSequence": 9}), &|event| {
            (4..9).contains(&event["sequence"].as_u64().unwrap())
        }),
        (json!({"grep": "HELLO"}), &|event| event["payload"].to_string().contains("hello")),
        (json!({"types": ["AgentAction", "UserInput"], "since": middle, "grep": "t"}), &|event| {
            ["Thanks.", "Two."].iter().any(|text| event["payload"].to_string().contains(text))
        }),
    ];
    for (mut filter, wanted) in cases {
        let expected: Vec<_> = all.iter().filter(|event| wanted(event)).cloned().collect();
        assert!(!expected.is_empty(), "{filter}");
        for (limit, newest_first) in [(1, false), (3, false), (1000, false), (1, true), (3, true)] {
            (filter["limit"], filter["newestFirst"]) = (limit.into(), newest_first.into());
            let mut found = query(&mut rpc, &session, filter.clone());
            if newest_first {
                found.reverse();
            }
            assert_eq!(sequences(&found), sequences(&expected), "{filter}");
        }
    }
}

#[test]
fn grep_finds_text_as_a_person_reads_it_and_not_as_it_is_stored() {
    let (_project, mut rpc, session) = session_with_a_past();
    for text in ["GRÖßE", "100%", "\"sure\"", "C:\\new", "sure\"\n"] {
        assert_eq!(kinds(&query(&mut rpc, &session, json!({"grep": text}))), ["ToolResult"], "{text}");
    }
    for text in ["call_id", "n_edle", "nee.le", "\\\"sure", "' OR 1=1 --"] {
        assert_eq!(query(&mut rpc, &session, json!({"grep": text})), [""; 0], "{text}");
    }
}

#[test]
fn bounds_that_match_nothing_give_an_empty_page() {
    let (_project, mut rpc, session) = session_with_a_past();
    rpc.create_session();
    for filter in [
        json!({"afterSequence": u64::MAX}),
        json!({"afterSequence": 1u64 << 40}),
        json!({"beforeSequence": 0}),
        json!({"beforeSequence": 1, "newestFirst": true}),
        json!({"afterSequence": 9, "beforeSequence": 3}),
        json!({"since": i64::MAX}),
        json!({"until": i64::MIN}),
        json!({"types": ["Compacted"]}),
    ] {
        assert_eq!(query(&mut rpc, &session, filter.clone()), [""; 0], "{filter}");
    }
    let everything = json!({"beforeSequence": u64::MAX, "since": i64::MIN});
    assert_eq!(query(&mut rpc, &session, everything), rpc.journal(&session));
}

#[track_caller]
fn why(rpc: &mut Rpc, session: &str, event: &Value) -> (Vec<Value>, bool) {
    let page = rpc.call("why", json!({"sessionId": session, "eventId": event["event_id"]}));
    (page["events"].as_array().unwrap().clone(), page["hasMore"] == true)
}

#[test]
fn why_leads_from_any_event_of_a_turn_back_to_its_request() {
    let (_project, mut rpc, session) = session_with_a_past();
    let all = rpc.journal(&session);
    for event in all.iter().filter(|event| !event["turn_id"].is_null()) {
        let (chain, _) = why(&mut rpc, &session, event);
        assert_eq!(&chain[0], event);
        assert!(chain.windows(2).all(|pair| pair[0]["source_event_id"] == pair[1]["event_id"]));
        let request = chain.last().unwrap();
        assert_eq!((kind(request), &request["turn_id"]), ("UserInput", &event["turn_id"]));
    }
    let (chain, _) = why(&mut rpc, &session, only(&all, "ToolStarted"));
    let step = ["AgentAction", "ModelReply"];
    assert_eq!(kinds(&chain), [&["ToolStarted"][..], &step, &["ToolResult"], &step, &["UserInput"]].concat());

    for id in ["", "junk", "other-2", &format!("{session}-0"), &format!("{session}-{}", u64::MAX)] {
        rpc.refused("why", json!({"sessionId": session, "eventId": id}), "EVENT_NOT_FOUND");
    }
}

#[test]
fn a_long_chain_comes_in_pages() {
    let project = Project::new();
    project.model.script((0..340).map(|step| Reply::call("glob", json!({"pattern": step.to_string()}))));
    project.model.script([Reply::text("Done.")]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "Look.");
    let ended = only(&rpc.journal(&session), "turn_ended").clone();

    let (page, has_more) = why(&mut rpc, &session, &ended);
    assert_eq!((page.len(), has_more), (1000, true));
    let (rest, has_more) = why(&mut rpc, &session, &page[999]);
    assert_eq!((kind(rest.last().unwrap()), has_more), ("UserInput", false));
}

#[test]
fn state_at_a_sequence_is_what_a_client_saw_then() {
    let project = Project::new();
    project.set("permissions.shell", "ask");
    project
        .model
        .script([Reply::shell("true").with_usage(100, 1, 0), Reply::text("Done.").with_usage(200, 2, 0)]);
    project.model.script([Reply::text("Half").and_stall()]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let steps: [&dyn Fn(&mut Rpc) -> Value; 6] = [
        &|rpc| rpc.attach(&session, 0),
        &|rpc| rpc.turn(&session, "Run it."),
        &|rpc| rpc.call("createCheckpoint", json!({"sessionId": session})),
        &|rpc| rpc.call("pin", json!({"sessionId": session, "text": "Be brief."})),
        &|rpc| json!([rpc.decide(&session, "once"), rpc.wait(&session)]),
        &|rpc| rpc.call("renameSession", json!({"sessionId": session, "title": "Later"})),
    ];
    let seen = steps.map(|step| {
        step(&mut rpc);
        rpc.call("state", json!({"sessionId": session}))
    });
    assert_eq!(seen[1]["state"]["status"], "waiting");

    // A reply in progress belongs to the present alone.
    rpc.prompt(&session, "More.");
    rpc.delta("Half");
    for is_running in [true, false] {
        for then in &seen {
            assert_eq!(
                &rpc.call("state", json!({"sessionId": session, "atSequence": then["sequence"]})),
                then
            );
        }
        if is_running {
            project.stop_service();
        }
    }
    rpc.refused("state", json!({"sessionId": session, "atSequence": 9999}), "INVALID_PARAMS");
    assert_eq!(project.service_pid(), None, "looking must resume nothing");
}
