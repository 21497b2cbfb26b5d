//! What a parent hears and when, and what a person sees.

use super::*;

fn progress(reply: Reply, summary: &str) -> Reply {
    reply.and_call("subsession_report", json!({ "kind": "progress", "summary": summary }))
}

#[test]
fn a_marker_in_a_childs_work_is_in_no_request_of_any_ancestor() {
    let project = Project::new();
    project.write("src/a/marked", "MARKER in a file");
    let recall = || Reply::call("recall", json!({ "query": "in a file" }));
    let work = || {
        let read = Reply::text("MARKER in a reply").and_call("read", json!({ "path": "src/a/marked" }));
        let note = json!({ "phase": "MARKER", "status": "MARKER", "decisions": [], "next": ["MARKER"] });
        [progress(read, "MARKER").and_call("subsession_checkpoint", note), Reply::shell("cat src/a/marked")]
    };
    let workers = [brief("Finish", "src/a/**"), brief("Trail off", "src/b/**")];
    project.model.script_for("Finish", work().into_iter().chain([reply_done("Finished.")]));
    project.model.script_for("Trail off", work().into_iter().chain(["Hm."; 2].map(Reply::text)));
    project.model.script_for("Lead", [reply_spawn(workers)]);
    project.model.script_for("Begin", [reply_spawn([lead("Lead", "src/**")])]);
    project.model.respond_with(move |request| {
        let (is_lead, reports) = (request.opens_with("Lead"), request.texts("user").len() - 1);
        match (is_lead, reports, request.last_role()) {
            (true, 2, "user") | (false, 1, "user") => recall(),
            (true, 2, _) => reply_done("Both reported."),
            _ => Reply::text("Noted."),
        }
    });
    let mut rpc = project.rpc();
    let root = rpc.start_turn("Begin");
    rpc.answer(&root);

    let marked =
        |opening| project.model.requests_for(opening).iter().any(|r| r.body_text().contains("MARKER"));
    assert_eq!(["Begin", "Lead", "Finish", "Trail off"].map(marked), [false, false, true, true]);
    let last = project.model.requests_for("Begin").pop().unwrap();
    assert!(last.body_text().contains("Both reported.") && !last.body_text().contains("Finished."));
}

#[test]
fn seven_reports_at_once_reach_the_parent_each_once_and_alone() {
    let (mut family, gate) = (Family::new(), Gate::new());
    family.project.set("subsessions.max_concurrent", 7);
    for part in 0..7 {
        let last = reply_done(&format!("Result {part}.")).and_text("Chatter").and_gate(&gate);
        family.start(brief(&format!("Part {part}"), &format!("{part}/**")), [last]);
    }
    family.wait_for_requests("Part", 7);
    gate.open();
    family.rpc.answer(&family.root);

    let last = family.project.model.requests_for("[Final").pop().unwrap();
    let mut heard: Vec<_> = last.texts("user").iter().map(|text| text.split_once('\n').unwrap().1).collect();
    heard.sort_unstable();
    assert_eq!(heard, (0..7).map(|part| format!("Result {part}.\nchanges: None.")).collect::<Vec<_>>());
    assert!(!last.body_text().contains("Chatter"));
}

#[test]
fn progress_wakes_nobody_and_a_final_report_wakes_the_model_last_chosen_once() {
    let (mut family, gate) = (Family::new(), Gate::new());
    let many = (1..=60).fold(Reply::empty(), |reply, step| progress(reply, &format!("Step {step}")));
    let child = family.start(brief("Work", "**"), [many, reply_done("Did it.").and_gate(&gate)]);
    gate.wait_until_reached();
    let node = family.rpc.node(&child);
    assert_eq!(node["reports"].as_array().unwrap().len(), 50);
    assert_eq!([&node["reports"][0]["summary"], &node["report"]["summary"]], ["Step 11", "Step 60"]);

    family.rpc.call("setModel", json!({ "sessionId": family.root, "model": "test/other" }));
    assert_eq!(family.project.model.request_count(), 2);
    gate.open();
    family.rpc.answer(&family.root);
    let woken = family.project.model.request(3);
    assert_eq!((family.project.model.request_count(), &woken.json()["model"]), (3, &json!("other")));
    assert!(!woken.body_text().contains("Step "));
}

#[test]
fn reports_that_were_read_make_way_when_the_window_fills() {
    let project = Project::new();
    project.set("providers.test.models.scripted.context_window", 8000);
    let long = |part| {
        with(brief(&format!("Part {part}"), "**"), json!({ "report": { "sections": [], "maxTokens": 1100 } }))
    };
    project.model.intercept(|request| request.wants_summary().then(|| Reply::text("Parts were done.")));
    project.model.script_for("Part", (0..12).map(|_| reply_done(&"word ".repeat(800))));
    project.model.respond_with(move |request| {
        let last = request
            .last_text()
            .split_once("Part ")
            .and_then(|(_, rest)| rest.split_once(')')?.0.parse().ok());
        match last.or((request.last_text() == "Begin").then_some(0u32)) {
            Some(part @ ..12) => reply_spawn([long(part + 1)]),
            _ => Reply::text("Noted."),
        }
    });
    let mut rpc = project.rpc();
    let root = rpc.start_turn("Begin");
    rpc.answer(&root);
    assert_eq!(rpc.nodes(&root).len(), 12);
    let largest = project.model.requests_for("Begin").iter().map(|request| request.body.len()).max().unwrap();
    assert!(largest < 8000 * 4, "a request of {largest} bytes");
}

#[test]
fn each_change_of_the_tree_is_pushed_to_whoever_is_attached_to_it() {
    let (mut family, gates) = (Family::new(), [Gate::new(), Gate::new(), Gate::new()]);
    family.rpc.attach(&family.root, 0);
    let replies = [progress(Reply::empty(), "Going"), checkpoint("one"), reply_done("Did it.")];
    let child =
        family.start(brief("Work", "**"), replies.into_iter().zip(&gates).map(|(r, gate)| r.and_gate(gate)));
    family.rpc.notification("treeChanged", |changed| changed["sessionId"] == family.root);

    let mut watcher = family.project.rpc();
    watcher.attach(&child, 0);
    for (gate, field) in gates.iter().zip(["/report/summary", "/checkpoint/phase", "/report/outcome"]) {
        assert_eq!(watcher.node(&child).pointer(field), None);
        gate.open();
        while watcher.next()["method"] != "sidekeep/treeChanged" {}
        assert!(watcher.node(&child).pointer(field).is_some(), "{field}");
    }

    let mut latecomer = family.project.rpc();
    assert_eq!(latecomer.attach(&child, 0)["state"]["node"]["status"], "done");
    assert_eq!(latecomer.event("SubsessionCheckpoint")["payload"]["decisions"], json!(["Keep tabs"]));
}
