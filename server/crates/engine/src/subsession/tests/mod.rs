mod briefs;
mod gates;
mod reports;
mod tokens;

use serde_json::{Value, json};
use sidekeep_protocol::facts::{Briefed, NodeSpawned};
use sidekeep_protocol::{ErrorCode, EventId, Fact, Record, Refusal, Sequence, Timestamp};

use super::{Member, read_brief};

/// A worker's, with these fields replaced.
fn brief(changes: Value) -> Value {
    let usual = json!({
        "briefVersion": 1, "role": "worker", "mission": "Port it", "scope": ["src/**"], "tokenCap": 1000,
        "depth": 0, "report": { "sections": ["changes"], "maxTokens": 10 },
    });
    with(usual, changes)
}

fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

fn record(sequence: u64, fact: impl Into<Fact>) -> Record {
    let (id, sequence) = (EventId(format!("e{sequence}")), Sequence(sequence));
    Record { id, sequence, timestamp: Timestamp(0), source: None, turn: None, fact: fact.into() }
}

fn member(changes: Value) -> Member {
    let node = NodeSpawned {
        node_id: "child".into(),
        parent_id: "root".into(),
        brief: read_brief(&brief(changes)).unwrap(),
        tools: Vec::new(),
        read_only: false,
        overlaps: Vec::new(),
        grant: Vec::new(),
    };
    Member::new(&Briefed { root_id: "root".into(), node, inherited: Vec::new(), handed_over: None })
}

/// A fact as it is stored.
fn payload<T: serde::de::DeserializeOwned>(payload: Value) -> T {
    serde_json::from_value(payload).unwrap()
}

fn code<T>(result: Result<T, Refusal>) -> Option<ErrorCode> {
    result.err().map(|refusal| refusal.code)
}
