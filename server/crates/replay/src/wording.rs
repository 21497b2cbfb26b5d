//! Lets a recording outlive a change to the system prompt or to the tools' descriptions.
//!
//! The recorded replies answered the recorded words, so requests are rebuilt with those, and a change is a
//! note and no difference. The prompt goes in as a setting. The engine always describes the tools as it does
//! today, so the state that it decides on gets today's digest in the place of the recorded one.

use sidekeep_domain::{Tool, ToolSpec};
use sidekeep_engine::{Decision, Session};
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Digest, Fact, Record, Refusal};

use crate::Blobs;

pub const OTHER_PROMPT: &str = "The recorded system prompt is not today's built-in one.";

pub fn last_epoch(records: &[Record]) -> Option<&ContextEpoch> {
    records.iter().rev().find_map(|record| match &record.fact {
        Fact::ContextEpoch(epoch) => Some(epoch),
        _ => None,
    })
}

/// Two epochs are the same if only the tools' descriptions, and with them the size, set them apart.
pub fn is_same(recorded: &Record, decided: &Record) -> bool {
    match (&recorded.fact, &decided.fact) {
        (Fact::ContextEpoch(then), Fact::ContextEpoch(now)) if then.tools != now.tools => {
            let (tools, estimated_tokens) = (then.tools.clone(), then.estimated_tokens);
            *recorded
                == Record {
                    fact: ContextEpoch { tools, estimated_tokens, ..now.clone() }.into(),
                    ..decided.clone()
                }
        }
        _ => recorded == decided,
    }
}

/// Has the engine find the descriptions changed exactly where the `recorded` decision did. It gives the state
/// that it decided on too.
pub fn decide_as_recorded(
    session: Session,
    recorded: &[Record],
    decide: impl Fn(&Session) -> Result<Decision, Refusal>,
) -> Result<(Session, Decision), Refusal> {
    let differs =
        |epoch: &&ContextEpoch| session.epoch().is_some_and(|(_, current)| current.tools != epoch.tools);
    let to_come = &recorded[recorded.partition_point(|record| record.sequence <= session.sequence())..];
    let tools = if last_epoch(to_come).filter(differs).is_some() {
        Digest::from("none")
    } else {
        let decision = decide(&session)?;
        match last_epoch(&decision.records).filter(differs) {
            Some(today) => today.tools.clone(),
            None => return Ok((session, decision)),
        }
    };
    let session = session.with_tools(tools);
    decide(&session).map(|decision| (session, decision))
}

pub fn notes_on_tools(epoch: &ContextEpoch, blobs: &Blobs) -> impl Iterator<Item = String> {
    let specs = blobs.get(&epoch.tools).and_then(|bytes| serde_json::from_slice::<Vec<ToolSpec>>(bytes).ok());
    let is_reworded = |spec: &ToolSpec| {
        Tool::named(&spec.name).is_some_and(|tool| {
            // The engine adds the roles, which are a setting.
            let own = spec.description.split(" Roles: ").next().filter(|_| tool == Tool::SubsessionSpawn);
            *tool.spec()
                != ToolSpec { description: own.unwrap_or(&spec.description).to_owned(), ..spec.clone() }
        })
    };
    let note = |spec: ToolSpec| format!("The tool `{}` is described differently today.", spec.name);
    specs.into_iter().flatten().filter(is_reworded).map(note)
}
