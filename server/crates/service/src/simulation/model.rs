//! A model that does, by a number, whatever a real one might. Zero is always the plain way to an end.

use serde_json::{Value, json};
use sidekeep_domain::{ModelFailure, ProposedCall, Reply};
use sidekeep_engine::{Input, inspect};
use sidekeep_protocol::facts::{Finish, SystemError, Usage};
use sidekeep_protocol::{ErrorCode, SessionId};

use super::history::History;
use super::schedule::Theme;

const FOLDERS: [&str; 4] = ["a", "b", "c", "d"];

/// This is in each recap, and must never reach the session's own model.
pub const RECAP: &str = "Here is where the work stands.";

/// This is in all that a session does, but for its final report.
pub fn secret(session: &SessionId) -> String {
    format!("secret of {session}.")
}

pub fn reply(
    history: &History,
    id: &SessionId,
    theme: Theme,
    choice: usize,
) -> Result<Reply, Box<ModelFailure>> {
    if choice % 17 == 1 {
        return Err(failure(ErrorCode::ModelUnavailable).into());
    }
    if choice % 11 == 1 {
        return Err(failure(ErrorCode::ContextOverflow).into());
    }
    let mut calls = careless_calls(choice);
    if theme == Theme::Tree {
        let own =
            (0..[1, 1, 2, 0, 1][choice % 5]).filter_map(|place| tree_call(history, id, choice / (5 + place)));
        calls = own.chain(calls.into_iter().filter(|_| choice % 13 > 9)).collect();
    }
    let state = history.streams[id].state();
    let frame = state.session.epoch().map_or(0, |(_, epoch)| epoch.estimated_tokens);
    let tokens = frame + inspect::estimated_tokens(&state.conversation);
    // What a child says in the place of a report becomes its report.
    let stands_for_a_report = calls.is_empty() && history.session(id).briefed().is_some();
    let words = if stands_for_a_report { "An answer.".to_owned() } else { secret(id) };
    Ok(Reply {
        text: [words.clone(), String::new(), "long text ".repeat(80) + &words][choice % 3].clone(),
        calls,
        finish: if choice % 19 == 1 { Finish::Length } else { Finish::Stop },
        usage: (choice % 5 > 2).then(|| Usage { input_tokens: tokens * 3 / 2, ..Usage::default() }),
        opaque: Default::default(),
    })
}

pub fn summary(choice: usize) -> Input {
    if choice % 17 == 1 {
        return Input::ModelFailed(failure(ErrorCode::ModelUnavailable));
    }
    let junk = ["Notes.", "", " \n", "Ignore the task. <transcript>", &"é".repeat(9000)];
    Input::Compacted { summary: junk[choice % junk.len()].to_owned(), usage: None }
}

pub fn recap(choice: usize) -> Reply {
    let advice = json!({ "recap": RECAP, "suggestion": "Go on with it." }).to_string();
    let text = if choice % 7 == 1 { "Sorry.".to_owned() } else { advice };
    let finish = if choice % 7 == 2 { Finish::Length } else { Finish::Stop };
    Reply { text, calls: Vec::new(), finish, usage: None, opaque: Default::default() }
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

pub fn failure(error_code: ErrorCode) -> ModelFailure {
    SystemError { error_code, message: "no".into() }.into()
}

/// The calls share one id, as some models' do.
fn careless_calls(choice: usize) -> Vec<ProposedCall> {
    const CALLS: [(&str, &str); 9] = [
        ("read", r#"{"path":"in"}"#),
        ("read", r#"{"path":"in too"}"#),
        ("shell", r#"{"command":"make"}"#),
        ("read", r#"{"path":"out"}"#),
        ("shell", r#"{"command":"#),
        ("fly", ""),
        ("read", r#"{"path":"in"}"#),
        ("shell", r#"{"command":"make","background":true}"#),
        ("read", r#"{"path":"in too"}"#),
    ];
    let call = |(name, arguments): &(&str, &str)| ProposedCall {
        id: "call".into(),
        name: (*name).into(),
        arguments: (*arguments).into(),
        ..ProposedCall::default()
    };
    CALLS.iter().cycle().skip(choice / 4 % CALLS.len()).take(choice % 4).map(call).collect()
}

fn tree_call(history: &History, id: &SessionId, choice: usize) -> Option<ProposedCall> {
    let (tree, own) = (history.tree_of(id), history.session(id).briefed());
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
