//! An exported file: its reader, and the folds that trust what the reader lets through.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sidekeep_engine::{Conversation, Session};
use sidekeep_export::{Entry, Error, Item, Reader, Writer};
use sidekeep_protocol::{Record, SessionId};

/// A refusal names a line of the file. What is accepted survives another export, CRLF and a BOM, is refused
/// once it is cut, and gives sessions that can be shown, checkpointed, continued and replayed.
pub fn check(input: &[u8]) -> bool {
    let lines = input.split(|byte| *byte == b'\n').count() as u64;
    if let Err(error) = read(input) {
        assert!((1..=lines + 1).contains(&error.line), "{error}");
    }
    let Ok((exported, sessions)) = read(&renumbered(input)) else { return false };
    let saved = format!("\u{feff}{}", str::from_utf8(&exported).unwrap().replace('\n', "\r\n\r\n"));
    assert!(read(saved.as_bytes()).unwrap().0 == exported);
    assert!(read(&exported[..input.len() * 31 % (exported.len() - 1)]).is_err());
    sessions.into_iter().for_each(|(id, records)| fold(id, &records));
    assert!(!matches!(sidekeep_replay::replay(&exported[..]), Err(sidekeep_replay::Error::Unsound(_))));
    true
}

type Sessions = BTreeMap<SessionId, Vec<Record>>;

/// Also writes the file anew.
fn read(input: &[u8]) -> Result<(Vec<u8>, Sessions), Error> {
    let mut reader = Reader::new(input)?;
    let mut writer = Writer::new(Vec::new(), reader.sessions()).unwrap();
    let (mut sessions, mut commit) = (Sessions::new(), 0);
    while let Some(item) = reader.next_item()? {
        commit += 1;
        match item {
            Item::Blob(session, blob) => writer.blob(&session, &blob.bytes).unwrap(),
            Item::File(session, file) => writer.file(&session, &file.bytes).unwrap(),
            Item::Commit(entries) => entries.into_iter().for_each(|Entry { event, record, input }| {
                writer.event(commit, &event, input.as_deref()).unwrap();
                sessions.entry(event.session_id).or_default().push(record);
            }),
        }
    }
    Ok((writer.finish().unwrap().0, sessions))
}

fn fold(id: SessionId, records: &[Record]) {
    let mut session = Session::new(id.clone());
    records.iter().for_each(|record| session.apply(record));
    assert_eq!(Session::from_snapshot(id, &session.snapshot()).unwrap(), session);
    assert_eq!(session.summary().sequence.0, records.len() as u64);
    session.state(None);
    let Ok(conversation) = Conversation::load(records, session.sequence());
    session.work(&conversation, sidekeep_tools::catalog());
}

/// Mends the numbers that a moved, lost or doubled event upsets, so that such a file reaches the folds.
fn renumbered(input: &[u8]) -> Vec<u8> {
    let (mut sequences, mut commits, mut last_commit) = (BTreeMap::<String, u64>::new(), 0, Value::Null);
    let mut output = Vec::new();
    let lines = input.split(|byte| *byte == b'\n');
    for mut line in lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
        if let Some(session) = line["event"]["session_id"].as_str().map(str::to_owned) {
            commits += u64::from(line["commit"] != last_commit);
            last_commit = std::mem::replace(&mut line["commit"], json!(commits));
            let (event, sequence) = (&mut line["event"], sequences.entry(session.clone()).or_default());
            *sequence += 1;
            if event["sequence"] != *sequence {
                event["sequence"] = json!(sequence);
                event["event_id"] = json!(format!("{session}-{sequence}"));
                event["source_event_id"] = Value::Null;
            }
        } else if let Some(events) = line.pointer_mut("/end/events") {
            *events = json!(sequences.values().sum::<u64>());
        }
        output.extend(format!("{line}\n").bytes());
    }
    output
}
