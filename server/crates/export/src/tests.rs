use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use sidekeep_domain::digest;
use sidekeep_protocol::Event;

use crate::{Error, Item, NewFile, Reader, Writer};

const BINARY: &[u8] = b"\0\xff";

fn event(session: &str, sequence: u64, event_type: &str, payload: Value) -> Event {
    let event = json!({
        "event_id": format!("{session}-{sequence}"), "event_type": event_type, "session_id": session,
        "sequence": sequence, "timestamp": 7, "schema_version": 1, "payload": payload,
    });
    serde_json::from_str(&event.to_string()).unwrap()
}

/// Line 1 is the header, 2 a blob, 3 to 9 events, 10 a file and 11 the end.
fn sample() -> String {
    let created = json!({"state": "created"});
    let epoch = json!({
        "model": "p/m", "api": "openai-chat", "parameters": {}, "estimated_tokens": 1,
        "system": digest(b"[]"), "tools": digest(b"[]"), "later_field": true,
    });
    let revert = json!({"to_sequence": 1, "conversation": true, "files": []});
    let node = json!({"node_id": "child", "parent_id": "root", "tools": [], "brief": {
        "briefVersion": 1, "role": "worker", "mission": "Work", "scope": [], "tokenCap": 1, "depth": 0,
        "report": {"sections": [], "maxTokens": 1},
    }});
    let mut briefed = node.clone();
    briefed["root_id"] = json!("root");
    let mut writer = Writer::new(Vec::new(), &["root".into(), "child".into()]).unwrap();
    let input = to_raw_value(&json!({"chore": {"create": {}}})).unwrap();
    writer.blob(&"root".into(), b"[]").unwrap();
    writer.event(40, &event("root", 1, "SessionEvent", created.clone()), Some(&input)).unwrap();
    writer.event(52, &event("root", 2, "LaterType", json!({"é": [1.5]})), None).unwrap();
    writer.event(52, &event("root", 3, "NodeSpawned", node), None).unwrap();
    writer.event(52, &event("child", 1, "SessionEvent", created), None).unwrap();
    writer.event(52, &event("child", 2, "Briefed", briefed), None).unwrap();
    writer.event(53, &event("root", 4, "ContextEpoch", epoch), None).unwrap();
    writer.event(60, &event("root", 5, "Reverted", revert), None).unwrap();
    writer.file(&"child".into(), BINARY).unwrap();
    String::from_utf8(writer.finish().unwrap().0).unwrap()
}

fn read(input: impl BufRead) -> Result<Vec<Item>, Error> {
    let mut reader = Reader::new(input)?;
    std::iter::from_fn(|| reader.next_item().transpose()).collect()
}

fn rewrite(text: &str) -> String {
    let mut writer = Writer::new(Vec::new(), Reader::new(text.as_bytes()).unwrap().sessions()).unwrap();
    for (item, number) in read(text.as_bytes()).unwrap().into_iter().zip(0..) {
        match item {
            Item::Blob(session, blob) => writer.blob(&session, &blob.bytes).unwrap(),
            Item::Commit(entries) => {
                entries.iter().for_each(|e| writer.event(number, &e.event, e.input.as_deref()).unwrap())
            }
            Item::File(session, blob) => writer.file(&session, &blob.bytes).unwrap(),
        }
    }
    String::from_utf8(writer.finish().unwrap().0).unwrap()
}

#[test]
fn what_is_read_is_what_was_written_with_unknown_types_and_commits_across_sessions() {
    assert_eq!(rewrite(&sample()), sample());
    let items = read(sample().as_bytes()).unwrap();
    assert!(matches!(&items[1], Item::Commit(entries) if entries[0].input.is_some()));
    assert!(matches!(&items[2], Item::Commit(entries) if entries.len() == 4));
    assert!(matches!(&items[5], Item::File(_, blob) if blob.bytes == BINARY));
}

#[test]
fn a_bom_crlf_blank_lines_and_lines_from_a_later_release_change_nothing() {
    let saved = format!("\u{feff}\n{}", sample().trim_end().replace('\n', "\r\n \r\n"));
    assert_eq!(rewrite(&saved), sample());
    assert_eq!(rewrite(&sample().replace(r#"{"end""#, "{\"later\":1}\n{\"end\"")), sample());
}

#[test]
fn a_file_cut_at_any_byte_or_short_of_any_line_is_refused() {
    let text = sample();
    let header = text.find('\n').unwrap();
    for length in 0..text.trim_end().len() {
        let cause = read(&text.as_bytes()[..length]).unwrap_err().cause;
        assert!(length < header || cause.contains("cut short"), "{length}: {cause}");
    }
    for line in text.split_inclusive('\n') {
        assert!(read(text.replace(line, "").as_bytes()).is_err(), "{line}");
    }
}

#[test]
fn each_fault_is_refused_with_its_line_and_cause() {
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let faults = [
        (r#""sidekeep-export""#, r#""other""#, "line 1: this is not a file that"),
        (r#""version":2,"#, r#""version":3,"sessions":0,"#, "line 1: it has format 3, from a newer"),
        (r#"["root","#, r#"["../root","#, r#"line 1: "../root" is no session id"#),
        (r#"["root","#, r#"["","#, r#"line 1: "" is no session id"#),
        (r#"["root","#, r#"["child","#, "line 1: it names the session child twice"),
        (r#"["root","child"]"#, "[]", "line 1: it names 0 sessions"),
        (r#","child"]"#, "]", "line 6: the first line does not name the session child"),
        (r#","child"]"#, r#","child","idle"]"#, "line 11: the session idle has no events"),
        (r#""text":"[]""#, r#""text":"[ ]""#, "line 2: its content has the digest"),
        (r#""text":"[]""#, r#""other":1"#, "line 2: it must have one of"),
        (r#""base64":""#, r#""base64":"*"#, "line 10: its base64 is bad"),
        (r#""created""#, r#""archived""#, "line 3: a session's first event"),
        (r#""sequence":2"#, r#""sequence":3"#, "line 4: event 2 of session root is due here, not 3"),
        (r#""root-2""#, r#""root-9""#, "line 4: the id root-9 does not end in its sequence"),
        (r#""source_event_id":null"#, r#""source_event_id":"root-1""#, "line 3: its source, root-1, is not"),
        (r#""turn_id":null"#, r#""turn_id":"a/b""#, r#"line 3: "a/b" is no turn id"#),
        ("[1.5]", &deep, "line 4: its payload is bad: recursion limit"),
        (r#""model":"p/m","#, "", "line 8: its payload is bad: missing field `model`"),
        (r#""system":""#, r#""system":"0"#, "line 8: no earlier line holds the blob"),
        (r#""to_sequence":1"#, r#""to_sequence":5"#, "line 9: event 5 refers to event 5"),
        (r#""node_id":"child""#, r#""node_id":"root""#, "line 5: session root is in its tree twice"),
        (r#""node_id":"child""#, r#""node_id":"other""#, "line 6: the root has not spawned session child"),
        (r#""parent_id":"root""#, r#""parent_id":"child""#, "line 5: the parent of subsession child"),
        (r#""depth":0"#, r#""depth":0,"continues":"child""#, "line 5: it names child, which is not"),
        (r#""root_id":"root""#, r#""root_id":"other""#, "line 7: session child belongs to the tree of other"),
        (r#""depth":0"#, r#""depth":1"#, "line 7: subsession child is briefed otherwise"),
        (r#""Briefed""#, r#""LaterType""#, "line 7: a subsession's second event"),
        (r#""commit":3"#, r#""commit":1"#, "line 8: commit 1 cannot follow commit 2"),
        (r#""commit":3,"#, "", "line 8: an event needs a `commit`"),
        (r#""commit":3"#, r#""commit"=3"#, "line 8: expected `:` at column 10"),
        (r#""files":1}}"#, "\"files\":1}}\n{}", "line 12: it follows the closing line"),
    ];
    for (sound, faulty, expected) in faults {
        let error = read(sample().replacen(sound, faulty, 1).as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_compaction_that_would_repeat_events_is_refused() {
    let with = |kept: &str, trimmed: &str| {
        let payload =
            format!(r#""cause":"request","kept":{kept},"trimmed":{trimmed},"seen":[],"to_sequence""#);
        read(sample().replace("Reverted", "Compacted").replace(r#""to_sequence""#, &payload).as_bytes())
    };
    assert!(with("[[1,2],[3,3]]", "[2,3]").is_ok());
    for (kept, trimmed) in
        [("[[1,3],[1,3]]", "[]"), ("[[1,2],[2,3]]", "[]"), ("[[3,1]]", "[]"), ("[[1,3]]", "[3,2]")]
    {
        let error = with(kept, trimmed).unwrap_err().to_string();
        assert!(error.ends_with("keeps or trims are not in order"), "{error}");
    }
}

#[test]
fn a_line_with_no_end_is_refused_at_the_limit() {
    let header = sample().split_inclusive('\n').next().unwrap().to_owned();
    let error = read(BufReader::new(header.as_bytes().chain(io::repeat(b'x')))).unwrap_err();
    assert_eq!(error.to_string(), "line 2: it is longer than 64 MiB");
}

#[test]
fn a_new_file_is_private_appears_only_when_whole_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let [mut first, second, abandoned] = [(); 3].map(|()| NewFile::create(&path).unwrap());
    first.write_all(b"first").unwrap();
    drop(abandoned);
    assert!(!path.exists());

    first.publish().unwrap();
    assert_eq!(second.publish().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    assert_eq!(fs::read(&path).unwrap(), b"first");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    symlink("nowhere", folder.path().join("link")).unwrap();
    assert!(NewFile::create(&folder.path().join("link")).is_err());
}
