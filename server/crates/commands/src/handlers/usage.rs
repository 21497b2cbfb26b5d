//! Where the tokens and the money went.

use sidekeep_protocol::methods::{FrontAction, GetUsage};
use sidekeep_view::usage;

use crate::invocation::{self, Invocation, Outcome};
use crate::reply;
use crate::run::Caller;

pub async fn usage(call: &mut Invocation) -> Outcome {
    let session_id = match call.given().as_deref() {
        None => call.shown.clone(),
        Some("all") => None,
        Some(_) => return Err(invocation::usage("/usage takes all, or nothing.")),
    };
    let report = call.call(&GetUsage { session_id, ..GetUsage::default() }).await?;
    let mut text = usage::total(&report);
    for (heading, rows) in usage::tables(&report) {
        text += &format!("\n\n{heading}\n  {}", rows.join("\n  "));
    }
    Ok(reply::action(FrontAction::ShowText { name: "usage.txt".to_owned(), text }))
}
