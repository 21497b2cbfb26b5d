//! New ids for a tree that is imported beside its original.

use serde_json::Value;
use serde_json::value::to_raw_value;
use sidekeep_domain::digest;
use sidekeep_protocol::{Event, EventId, SessionId};

/// The id of the node that the event `spawn` started, in a copy of its tree under `root`. It is derived, so
/// that a replay can tell what the node was called in each of the tree's homes.
pub fn copied_node_id(root: &SessionId, spawn: &EventId) -> SessionId {
    SessionId::from(&digest(format!("{root} {spawn}").as_bytes()).0[..10])
}

/// Changes the fields of a payload that name sessions of its tree, and says whether any changed. Text stays
/// as it is, since it is what the model was sent.
pub fn rename_sessions(event: &mut Event, new_id: impl Fn(&SessionId) -> Option<SessionId>) -> bool {
    let fields: &[&str] = match event.event_type.as_str() {
        "NodeSpawned" => &["/node_id", "/parent_id", "/overlaps", "/brief/continues"],
        "Briefed" => &["/root_id", "/node_id", "/parent_id", "/overlaps", "/brief/continues"],
        "NodeReported" | "NodeCheckpointed" | "NodeClosed" => &["/node_id"],
        _ => return false,
    };
    let Ok(mut payload) = serde_json::from_str::<Value>(event.payload.get()) else { return false };
    let mut has_changed = false;
    for field in fields {
        let ids = match payload.pointer_mut(field) {
            Some(Value::Array(ids)) => &mut ids[..],
            id => id.map(std::slice::from_mut).unwrap_or_default(),
        };
        for id in ids {
            if let Some(SessionId(new)) =
                id.as_str().and_then(|old| new_id(&old.into())).filter(|new| *id != new.0)
            {
                *id = new.into();
                has_changed = true;
            }
        }
    }
    if has_changed {
        event.payload = to_raw_value(&payload).expect("a value is plain JSON");
    }
    has_changed
}
