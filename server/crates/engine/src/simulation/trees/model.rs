//! A model that delegates and reports, by a number. Zero is always the plain way to an end.

use serde_json::{Value, json};
use sidekeep_domain::ProposedCall;
use sidekeep_protocol::SessionId;

use super::Simulation;
use crate::simulation::stand_ins;
use crate::{Input, Work};

const FOLDERS: [&str; 4] = ["a", "b", "c", "d"];

/// It is in all that a session does, but for its final report.
pub fn secret(session: &SessionId) -> String {
    format!("secret of {session}")
}

pub fn brief(choice: usize, for_a_root: bool) -> Value {
    let (folder, is_lead) = (FOLDERS[choice % 4], for_a_root && !choice.is_multiple_of(3));
    json!({
        "briefVersion": 1,
        "role": if is_lead { "lead" } else { "worker" },
        "mission": format!("mission {choice}"),
        "scope": [if for_a_root { format!("{{{folder},shared{}}}", choice % 23) } else { format!("{folder}/{}", choice % 5) }],
        "tokenCap": if choice % 11 == 1 { 1500 } else if for_a_root { 40_000 } else { 15_000 },
        "depth": u32::from(is_lead),
        "report": { "sections": [], "maxTokens": 200 },
        "verify": if choice % 7 == 1 { vec!["make"] } else { Vec::new() },
    })
}

pub fn finish(simulation: &Simulation, id: &SessionId, work: &Work, choice: usize) -> Input {
    let tokens = simulation.journals[id].live().conversation.estimated_tokens() + 1000;
    let mut input = stand_ins::finish(work, choice, tokens);
    match &mut input {
        Input::Replied { reply, .. } => {
            let own = (0..[1, 1, 2, 0, 1][choice % 5])
                .filter_map(|place| call(simulation, id, choice / (5 + place)));
            reply.calls = own.chain(reply.calls.drain(..).filter(|_| choice % 13 > 9)).collect();
            reply.text.extend((!reply.text.is_empty()).then(|| secret(id)));
        }
        Input::Finished { outcome, .. } => {
            outcome.output += &secret(id);
            outcome.exit_code = Some(i32::from(outcome.error.is_some()));
        }
        _ => {}
    }
    input
}

fn call(simulation: &Simulation, id: &SessionId, choice: usize) -> Option<ProposedCall> {
    let (tree, own) = (simulation.root().live().session.tree(), simulation.session(id).briefed());
    let folder = own.map_or(choice / 12, |own| {
        own.node.brief.scope[0].bytes().find(u8::is_ascii_lowercase).unwrap() as usize - 97
    });
    let last = |outcome| json!({ "kind": "final", "outcome": outcome, "summary": "a summary ".repeat(choice % 90 + 1) });
    let (name, arguments) = match choice % 12 {
        0 if own.is_none() || tree.running_children(id).next().is_some() => return None,
        0 if choice == 0 && own.is_some_and(|own| !own.node.brief.verify.is_empty()) => {
            ("subsession_report", last("failed"))
        }
        0 | 1 => ("subsession_report", last("done")),
        2 => ("subsession_report", last(["failed", "blocked"][choice / 12 % 2])),
        3 => ("subsession_report", json!({ "kind": "progress", "summary": secret(id) })),
        4 => ("subsession_checkpoint", json!({ "phase": "p", "status": "s", "decisions": [], "next": [] })),
        5 => ("shell", json!({ "command": "make" })),
        6 => ("write", json!({ "path": format!("{}/{}/x", FOLDERS[folder % 4], choice % 5), "content": "" })),
        7 => {
            let node = tree.nodes().nth(choice / 12 % tree.nodes().count().max(1))?;
            ("subsession_succeed", json!({ "nodeId": node.id() }))
        }
        _ => ("subsession_spawn", json!({ "brief": brief(choice / 12 * 4 + folder % 4, own.is_none()) })),
    };
    Some(ProposedCall { name: name.into(), arguments: arguments.to_string(), ..ProposedCall::default() })
}
