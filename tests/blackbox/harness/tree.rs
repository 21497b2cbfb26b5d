//! Briefs, reports and trees. A child's replies go in `model.script_for(mission, …)`.

use serde_json::{Value, json};

use super::{Reply, Rpc, wait_for};

/// For a worker, whose `done` report needs the section `changes`.
pub fn brief(mission: &str, scope: &str) -> Value {
    json!({
        "briefVersion": 1, "role": "worker", "mission": mission, "scope": [scope], "tokenCap": 100_000,
        "depth": 0, "report": { "sections": ["changes"], "maxTokens": 400 },
    })
}

/// The object, with these fields replaced.
pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// The arguments of a `subsession_report` that closes a child with a [`brief`] as done.
pub fn done_report(summary: &str) -> Value {
    json!({ "kind": "final", "outcome": "done", "summary": summary, "sections": { "changes": "None." } })
}

pub fn reply_done(summary: &str) -> Reply {
    Reply::call("subsession_report", done_report(summary))
}

pub fn reply_spawn(briefs: impl IntoIterator<Item = Value>) -> Reply {
    let spawn = |reply: Reply, brief| reply.and_call("subsession_spawn", json!({ "brief": brief }));
    briefs.into_iter().fold(Reply::empty(), spawn)
}

impl Rpc {
    /// Gives the node's id.
    #[track_caller]
    pub fn spawn(&mut self, parent: &str, brief: Value) -> String {
        let spawned = self.call("spawn", json!({ "sessionId": parent, "brief": brief }));
        spawned["nodeId"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn tree(&mut self, session: &str) -> Value {
        self.call("tree", json!({ "sessionId": session }))
    }

    /// Each node of the session's tree, in the order of their spawns.
    #[track_caller]
    pub fn nodes(&mut self, session: &str) -> Vec<Value> {
        self.tree(session)["nodes"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn node(&mut self, id: &str) -> Value {
        self.nodes(id).into_iter().find(|node| node["nodeId"] == id).unwrap()
    }

    /// Waits until the node has closed, and gives it.
    #[track_caller]
    pub fn closed_node(&mut self, id: &str) -> Value {
        wait_for("a node to close", || Some(self.node(id)).filter(|node| node["status"] != "running"))
    }
}
