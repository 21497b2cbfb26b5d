//! What a model and the tools answer, each answer chosen by a number.

use serde_json::{Value, json};
use sidekeep_domain::{Intent, ProposedCall, Reply, ToolOutcome};
use sidekeep_engine::{Clearance, Input, Job};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::*;

pub fn pick<T: Clone>(choice: usize, options: &[T]) -> T {
    options[choice % options.len()].clone()
}

pub fn failure(error_code: ErrorCode) -> sidekeep_domain::ModelFailure {
    SystemError { error_code, message: "It failed".into() }.into()
}

pub fn reply(choice: usize) -> Reply {
    const CALLS: [(&str, &str); 7] = [
        ("read", r#"{"path": "f"}"#),
        ("write", r#"{"path": "f", "content": "é"}"#),
        ("shell", r#"{"command": "git switch next"}"#),
        ("read", r#"{"path": "/out"}"#),
        ("shell", r#"{"command": "make", "timeout_seconds": 1e1}"#),
        ("shell", r#"{"command":"#),
        ("", ""),
    ];
    let call = |(name, arguments): &(&str, &str)| ProposedCall {
        id: "call".into(),
        name: (*name).into(),
        arguments: (*arguments).into(),
        opaque: Opaque::new(),
    };
    Reply {
        text: pick(choice, &["Done.", " ", ""]).into(),
        calls: CALLS.iter().cycle().skip(choice % 7).take(choice % 4).map(call).collect(),
        finish: if choice % 19 == 1 { Finish::Length } else { Finish::Stop },
        usage: (choice % 5 == 1).then(|| Usage { input_tokens: 3000, cost: Some(0.1), ..Usage::default() }),
        opaque: Opaque::from_iter([("signature".to_owned(), choice.into())]),
    }
}

/// One call to a tool that needs no worker.
pub fn reply_in_a_tree(choice: usize) -> Reply {
    let report = |kind, outcome| json!({"kind": kind, "outcome": outcome, "summary": "So far."});
    let calls = [
        ("subsession_spawn", json!({"brief": brief(choice / 7)})),
        ("subsession_spawn", json!({"brief": brief(choice / 7)})),
        ("subsession_checkpoint", json!({"phase": "one", "status": "Fine.", "decisions": [], "next": []})),
        ("subsession_report", report("progress", None)),
        ("subsession_report", report("final", Some(pick(choice / 7, &["done", "failed", "blocked"])))),
        ("todo", json!({"items": []})),
        ("subsession_succeed", json!({"nodeId": "none"})),
    ];
    let (name, arguments) = pick(choice, &calls);
    let call = ProposedCall {
        id: "call".into(),
        name: name.into(),
        arguments: arguments.to_string(),
        opaque: Opaque::new(),
    };
    Reply { calls: vec![call], finish: Finish::Stop, ..reply(choice) }
}

/// A lead's leaves room for a worker's below it.
pub fn brief(choice: usize) -> Value {
    let (role, depth, cap) =
        pick(choice / 5, &[("lead", 1, 100_000), ("worker", 0, 20_000), ("own", 0, 2000)]);
    json!({
        "briefVersion": 1, "role": role, "mission": "Work.", "scope": ["**"], "tokenCap": cap, "depth": depth,
        "allowOverlap": choice % 11 != 1, "report": {"sections": [], "maxTokens": 400},
    })
}

pub fn examine(job: &Job, clearance: &Clearance, choice: usize) -> Input {
    let text = |name| job.params[name].as_str().unwrap().to_owned();
    let (access, change) = match job.name.as_str() {
        "read" if text("path") == "f" => (Access::Read { path: text("path"), place: Place::Workspace }, None),
        "read" => (Access::Read { path: text("path"), place: Place::Outside }, None),
        "shell" => (Access::Command { command: text("command"), confinement: Default::default() }, None),
        _ => {
            let before = pick(choice, &[None, Some("1".into()), Some("2".into())]);
            let change = FileChange {
                path: "f".into(),
                before,
                after: Some("3".into()),
                mode: None,
                diff: "+é".into(),
            };
            (Access::Write { path: "f".into(), place: Place::Workspace }, Some(change))
        }
    };
    let problem = (choice % 11 == 1).then(|| "No such file".to_owned());
    if matches!(access, Access::Read { .. }) && clearance.allows(&access) && problem.is_none() {
        return result(job, choice);
    }
    Input::Examined { call: job.call_id.clone(), intent: Intent { change, problem, ..Intent::of(access) } }
}

pub fn result(job: &Job, choice: usize) -> Input {
    let seen = Some(FileSeen { path: "f".into(), hash: pick(choice, &["1", "2"]).into() });
    let outcome = ToolOutcome { seen, ..ToolOutcome::ok("Output. ".repeat(choice % 3 * 200)) };
    Input::Finished { call: job.call_id.clone(), outcome }
}
