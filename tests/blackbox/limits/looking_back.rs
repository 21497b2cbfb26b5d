//! A review, a search, and a page of events.

use serde_json::{Value, json};
use sidekeep_protocol::limits::{PAGE_EVENTS, PAGE_HITS, PROMPT};

use super::Capped;
use crate::harness::{Reply, with};

#[test]
fn a_review_comes_in_pages_and_takes_a_file_of_too_many_bytes_or_lines_whole() {
    let capped = Capped::new();
    let project = &capped.project;
    let files = [
        ("a-most", "1234567\n".repeat(249_999)),
        ("b-blank", "\n".repeat((2 << 20) - 10)),
        ("c-large", "1234567\n".repeat(1 << 20)),
    ];
    files.iter().for_each(|(path, content)| project.write(path, content));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let command = "for f in ?-*; do echo more >> $f; done; for n in $(seq 300); do echo $n > new-$n; done";
    project.run_tools_in(&mut rpc, &session, [("shell", json!({"command": command}))])[0].ok();
    let mut call = |method, params| rpc.call(method, with(params, json!({"sessionId": session})));

    let page = call("review", json!({}));
    let listed = page["files"].as_array().unwrap();
    assert_eq!((listed.len(), &page["totalFiles"], &page["hasMore"]), (200, &json!(303), &json!(true)));
    assert_eq!(listed[0]["hunks"][0]["newText"], "more\n");
    assert!(listed[1..3].iter().all(|file| file["note"] == "It is too large to show."));
    let buffer = json!({"path": "a-most", "text": "\n".repeat(4 << 20)});
    let beside_a_buffer = call("review", json!({"paths": ["a-most"], "buffer": buffer}));
    assert_eq!(beside_a_buffer["files"][0]["note"], "It is too large to show.");

    call("reject", json!({}));
    assert!(files.iter().all(|(path, content)| project.read(path) == *content) && !project.exists("new-1"));
    capped.assert_lives_on();
    let mut rpc = project.rpc();
    project.model.script([Reply::text("Noted.")]);
    rpc.turn(&session, "Go on.");
    assert!(project.model.requests().last().unwrap().texts("user").concat().len() < 60_000);
}

/// All of its words differ.
fn words(start: &str, bytes: usize) -> String {
    (0..bytes / (start.len() + 8)).map(|number| format!("{start}{number:07} ")).collect()
}

#[test]
fn a_search_knows_the_first_words_of_the_longest_texts() {
    let capped = Capped::new();
    let project = &capped.project;
    project.set("providers.test.models.scripted.context_window", 50_000_000);
    let starts = ["a", "b", "c"].map(|letter| letter.repeat(16));
    project.model.script([Reply::text("Read."), Reply::text("Read."), Reply::text(words("r", 8 << 20))]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for start in &starts {
        assert_eq!(rpc.turn(&session, &words(start, PROMPT))["outcome"], "succeeded");
    }

    let mut hits = |text: String| rpc.call("search", json!({"text": text}))["hits"].as_array().unwrap().len();
    assert_eq!(starts.map(|start| hits(format!("{start}0080000"))), [1; 3]);
    assert_eq!(["r0099999", "r0100000"].map(|word| hits(word.to_owned())), [1, 0]);
    capped.assert_lives_on();
}

#[test]
fn a_page_of_hits_or_of_events_ends_at_its_limit_however_many_are_asked_for() {
    let capped = Capped::new();
    let mut rpc = capped.project.rpc();
    let session = rpc.create_session();
    for number in 0..PAGE_EVENTS {
        rpc.begin("renameSession", json!({"sessionId": session, "title": format!("Title {number}")}));
    }
    let length = |list: &Value| list.as_array().unwrap().len();
    let page = rpc.call("search", json!({"text": "title", "limit": 1_000_000}));
    assert!(length(&page["hits"]) == PAGE_HITS && page["cursor"].is_string());
    let page = rpc.call("events", json!({"sessionId": session, "limit": 1_000_000}));
    assert!(length(&page["events"]) == PAGE_EVENTS && page["hasMore"] == true);
    rpc.refused("search", json!({"text": "a ".repeat(4 << 20)}), "LIMIT_EXCEEDED");
    capped.assert_lives_on();
}
