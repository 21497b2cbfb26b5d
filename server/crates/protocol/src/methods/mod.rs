//! Requests. Each type is a method's params, and names the method and its result.

mod assist;
mod choices;
mod commands;
mod drafts;
mod history;
mod inbox;
mod mcp;
mod ports;
mod review;
mod search;
mod sessions;
mod transcript;
mod tree;
mod trust;
mod turns;
mod usage;

pub use assist::*;
pub use choices::*;
pub use commands::*;
pub use drafts::*;
pub use history::*;
pub use inbox::*;
pub use mcp::*;
pub use ports::*;
pub use review::*;
pub use search::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use sessions::*;
pub use transcript::*;
pub use tree::*;
pub use trust::*;
pub use turns::*;
pub use usage::*;

use crate::Assist;

pub trait Method: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Result: Serialize + DeserializeOwned;
}

/// What a method needs of the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Can be answered from the journal alone, so it never starts a stopped service.
    Reads,
    /// Follows live work.
    Follows,
    /// Needs the settings as the service has them, and no session.
    Consults,
    /// Changes something, and takes a `requestId`.
    Changes,
}

macro_rules! methods {
    ($($name:literal: $params:ident => $result:ty, $kind:ident;)*) => {
        $(impl Method for $params {
            const NAME: &'static str = concat!("sidekeep/", $name);
            type Result = $result;
        })*

        /// Every public method.
        pub const ALL: &[(&str, Kind)] = &[$(($params::NAME, Kind::$kind)),*];

        #[cfg(test)]
        pub(crate) fn describe(catalog: &mut crate::schema::Catalog) {
            $(catalog.method::<$params, $result>($name);)*
        }
    };
}

methods! {
    "hello": Hello => Greeting, Reads;
    "createSession": CreateSession => Created, Changes;
    "sessions": Sessions => SessionList, Reads;
    "state": State => StateAt, Reads;
    "events": Events => EventPage, Reads;
    "transcript": Transcript => TranscriptPage, Reads;
    "revertPoints": RevertPoints => RevertPointList, Reads;
    "usage": GetUsage => UsageReport, Reads;
    "attach": Attach => Attached, Follows;
    "detach": Detach => (), Reads;
    "wait": Wait => Waited, Follows;
    "prompt": Prompt => Accepted, Changes;
    "resume": Resume => Accepted, Changes;
    "interrupt": Interrupt => (), Changes;
    "stopCommand": StopCommand => (), Changes;
    "openPort": OpenPort => OpenedPorts, Changes;
    "approve": Approve => (), Changes;
    "answer": AnswerQuestion => (), Changes;
    "compact": Compact => Accepted, Changes;
    "pin": Pin => (), Changes;
    "unpin": Unpin => (), Changes;
    "why": Why => EventPage, Reads;
    "context": Context => ContextAt, Reads;
    "createCheckpoint": CreateCheckpoint => CheckpointCreated, Changes;
    "checkpoints": Checkpoints => CheckpointList, Reads;
    "fork": Fork => Created, Changes;
    "diff": Diff => DiffPage, Reads;
    "fileVersion": FileVersion => FileText, Reads;
    "revert": Revert => Restoration, Changes;
    "revertHunk": RevertHunk => Restoration, Changes;
    "review": GetReview => ReviewPage, Reads;
    "keep": Keep => (), Changes;
    "reject": Reject => Restoration, Changes;
    "comment": Comment => Accepted, Changes;
    "inbox": GetInbox => Inbox, Reads;
    "watch": Watch => Inbox, Reads;
    "markSeen": MarkSeen => (), Reads;
    "saveDraft": SaveDraft => (), Reads;
    "readDraft": ReadDraft => PromptDraft, Reads;
    "search": Search => SearchPage, Reads;
    "renameSession": RenameSession => (), Changes;
    "archiveSession": ArchiveSession => (), Changes;
    "deleteSession": DeleteSession => (), Changes;
    "exportSession": ExportSession => Exported, Reads;
    "importSession": ImportSession => Created, Changes;
    "setModel": SetModel => (), Changes;
    "setMode": SetMode => (), Changes;
    "setVerify": SetVerify => (), Changes;
    "setMcpServers": SetMcpServers => (), Changes;
    "models": Models => ModelList, Consults;
    "commands": Commands => CommandList, Reads;
    "runCommand": RunCommand => CommandResult, Changes;
    "trust": Trust => TrustState, Reads;
    "getAssist": GetAssist => Option<Assist>, Reads;
    "generateAssist": GenerateAssist => Assist, Changes;
    "dismissSuggestion": DismissSuggestion => (), Changes;
    "spawn": Spawn => Spawned, Changes;
    "succeed": Succeed => Spawned, Changes;
    "tree": Tree => TreeView, Reads;
    "handover": Handover => HandoverNote, Reads;
}

/// The other methods wait for a turn, a provider or a model, and later requests overtake them.
pub fn is_answered_in_order(name: &str) -> bool {
    ![Wait::NAME, Models::NAME, GenerateAssist::NAME].contains(&name)
}

/// `None` for a name that is not a public method.
pub fn kind(name: &str, params: &Map<String, Value>) -> Option<Kind> {
    if [Revert::NAME, RevertHunk::NAME].contains(&name) && params.get("dryRun") == Some(&Value::Bool(true)) {
        return Some(Kind::Reads);
    }
    ALL.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Hello {}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Greeting {
    pub version: String,
    pub protocol_version: u32,
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub methods: Vec<String>,
    pub event_types: Vec<String>,
}
