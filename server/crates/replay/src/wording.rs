//! Lets a recording outlive a change to the system prompt or to the tools' descriptions.
//!
//! The recorded replies answered the recorded words, so requests are rebuilt with those, and a change is a
//! note and no difference. The prompt goes in as a setting. The engine always describes the tools as it does
//! today, so the state that it sees has today's digest in the place of the recorded one.

use sidekeep_domain::{Tool, ToolSpec};
use sidekeep_engine::Session;
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Digest, Fact, Record};

use crate::Blobs;

pub const OTHER_PROMPT: &str = "The recorded system prompt is not today's built-in one.";

pub fn last_epoch(records: &[Record]) -> Option<&ContextEpoch> {
    records.iter().rev().find_map(|record| match &record.fact {
        Fact::ContextEpoch(epoch) => Some(epoch),
        _ => None,
    })
}

/// Makes two epochs equal if only the tools' descriptions set them apart. The recorded size stays, since it
/// bears on when to compact.
pub fn overlook_descriptions(recorded: &mut Record, decided: &mut Record) {
    if let (Fact::ContextEpoch(recorded), Fact::ContextEpoch(decided)) =
        (&mut recorded.fact, &mut decided.fact)
        && recorded.tools != decided.tools
    {
        recorded.tools.clone_from(&decided.tools);
        decided.estimated_tokens = recorded.estimated_tokens;
    }
}

/// The session as a release finds it that describes the tools anew, which makes it begin an epoch.
pub fn after_upgrade(session: &Session, next: &Record) -> Session {
    let mut upgraded = session.clone();
    if let Some((_, epoch)) = session.epoch() {
        let fact = ContextEpoch { tools: Digest::from(""), ..epoch.clone() }.into();
        upgraded.apply(&Record { sequence: session.sequence(), turn: None, fact, ..next.clone() });
    }
    upgraded
}

pub fn notes_on_tools(epoch: &ContextEpoch, blobs: &Blobs) -> impl Iterator<Item = String> {
    let specs = blobs.get(&epoch.tools).and_then(|bytes| serde_json::from_slice::<Vec<ToolSpec>>(bytes).ok());
    let is_reworded = |spec: &ToolSpec| Tool::named(&spec.name).is_some_and(|tool| tool.spec() != spec);
    let note = |spec: ToolSpec| format!("The tool `{}` is described differently today.", spec.name);
    specs.into_iter().flatten().filter(is_reworded).map(note)
}
