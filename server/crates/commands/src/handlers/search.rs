//! Finding a session again by its words.

use std::collections::BTreeMap;

use sidekeep_protocol::methods::{Choice, Search, SearchHit};
use sidekeep_view::words;

use crate::invocation::{Invocation, Outcome};
use crate::reply;
use crate::run::Caller;

const HITS_READ: usize = 200;
/// More from one session would crowd out the others.
const HITS_OF_A_SESSION: usize = 5;
/// A list that is printed into the conversation has only the latest hits.
const HITS_PRINTED: usize = 20;

pub async fn search(call: &mut Invocation) -> Outcome {
    let Some(text) = call.given() else { return Ok(reply::compose("/search ".to_owned())) };
    let mut hits =
        call.call(&Search { text: text.clone(), limit: Some(HITS_READ), cursor: None }).await?.hits;
    let mut counts = BTreeMap::new();
    hits.retain(|hit| {
        let count = counts.entry(hit.session_id.clone()).or_insert(0);
        *count += 1;
        *count <= HITS_OF_A_SESSION
    });
    if !call.has_live_lists() {
        hits.truncate(HITS_PRINTED);
    }
    let option = |SearchHit { session_id, title, position, time, label, snippet, .. }| {
        let mut option = Choice {
            description: Some(format!("{label} · {title} · {}", words::ago(time, call.now))),
            ..reply::choice(&snippet, "Switch to this session", format!("/switch {session_id} {position}"))
        };
        option.actions.push(reply::button("Read its transcript", format!("/transcript {session_id}")));
        option
    };
    let (text, options) = (words::quoted(&text), hits.into_iter().map(option).collect());
    Ok(reply::choices(
        "search",
        &format!("Sessions with {text}"),
        options,
        &format!("No session has {text}."),
    ))
}
