//! Showing what a workspace asks for, and trusting it.

use sidekeep_protocol::methods::{Trust, TrustStatus};
use sidekeep_protocol::transcript::Topic;

use crate::invocation::{Invocation, Outcome};
use crate::reply;
use crate::run::Caller;

const REVOKE: &str = "revoke";

pub async fn trust(call: &mut Invocation) -> Outcome {
    let (request, done) = match call.given() {
        None => return show(call).await,
        Some(word) if word == REVOKE => {
            (Trust { accept: None, revoke: Some(true) }, "This workspace is not trusted.")
        }
        digest => (
            Trust { accept: digest, revoke: None },
            "This workspace is trusted, until it asks for something else.",
        ),
    };
    call.call(&request).await?;
    Ok(reply::note(Topic::Other, done))
}

async fn show(call: &mut Invocation) -> Outcome {
    let state = call.call(&Trust::default()).await?;
    let (title, label, argument) = match state.status {
        TrustStatus::NotNeeded => {
            return Ok(reply::note(Topic::Other, "Nothing in this workspace needs your trust."));
        }
        TrustStatus::NotGiven => ("This workspace asks for your trust", "Trust it", state.digest.as_str()),
        TrustStatus::Outdated => {
            ("This workspace has changed since you trusted it", "Trust it", state.digest.as_str())
        }
        TrustStatus::Given => ("This workspace is trusted", "Take the trust back", REVOKE),
    };
    let option = reply::choice(label, label, format!("/trust {argument}"));
    let mut result = reply::choices("trust", title, vec![option], "");
    if let Some(choices) = &mut result.choices {
        choices.detail = Some(state.allows.join("\n"));
        choices.confirm = true;
    }
    Ok(result)
}
