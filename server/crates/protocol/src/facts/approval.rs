//! What a turn may do, and the questions that it asks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Host, NeededBy};
use crate::{ApprovalId, CallId, Digest};

/// The settings that decisions depend on. They are journaled, so the journal explains each decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Rules {
    #[serde(flatten)]
    pub permissions: Permissions,
    pub max_steps: u32,
    /// The model's window, in tokens. An event of format 1 has it only if the settings gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Permissions {
    pub edit: Policy,
    pub shell: Policy,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
}

impl Default for Permissions {
    fn default() -> Self {
        Self { edit: Policy::Allow, shell: Policy::Auto, allow: Vec::new(), deny: Vec::new() }
    }
}

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    Allow,
    /// No question where a sandbox contains the command, else ask.
    Auto,
    Ask,
    Deny,
}

/// What is about to be done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Access {
    Read {
        path: String,
        place: Place,
    },
    Write {
        path: String,
        place: Place,
    },
    Command {
        command: String,
        #[serde(default)]
        confinement: Confinement,
    },
    /// A call of an MCP server's tool, by the server's own name for it.
    Mcp {
        server: String,
        tool: String,
        arguments: Arc<Value>,
    },
    /// Going on after someone else switched the git branch.
    Branch {
        from: String,
        to: String,
    },
    /// A command's change to a file that undo cannot keep.
    Unkept {
        path: String,
        size: u64,
    },
    /// A command's use of what the sandbox hides: `signing`, `ssh:HOST`, `ssh-push:HOST` or `registries`.
    Credential {
        name: String,
    },
    /// A connection that a running command or `fetch` waits for.
    Host {
        host: Host,
    },
    /// Reading a page. Each host on the way to it is judged by itself.
    Fetch {
        url: String,
    },
    /// Any other kind, from a later release or from a tool that has a kind of its own. No rule allows it.
    #[serde(untagged)]
    #[cfg_attr(test, schemars(skip))]
    Other {
        kind: String,
        #[serde(flatten)]
        details: Map<String, Value>,
    },
}

impl Access {
    /// What the answer `edits` grants. It is kept among a session's other grants, so its children inherit it.
    pub fn to_all_edits() -> Self {
        Self::Other { kind: "workspace_edits".to_owned(), details: Map::new() }
    }

    /// Whether it changes an ordinary file of the workspace.
    pub fn is_plain_edit(&self) -> bool {
        matches!(self, Self::Write { place: Place::Workspace, .. })
    }

    /// Whether it may change files that no event names.
    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Command { .. } | Self::Mcp { .. } | Self::Other { .. })
    }
}

/// How a command is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    Sandboxed,
    /// In the sandbox, but with a network that the settings do not give.
    Networked,
    /// Outside it, because the call asked for that.
    Unsandboxed,
    /// Outside it, because none works or it is switched off.
    #[default]
    Unavailable,
}

/// Where a path leads, once symbolic links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Workspace,
    /// In `.git` or `.sidekeep`, where a write can change what later runs unasked.
    Protected,
    Outside,
    /// Outside the workspace, but where a sandboxed command could do the same, as in its `/tmp`.
    Sandbox,
}

/// Something that a person should know about a call before it is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Caution {
    pub kind: CautionKind,
    /// A whole sentence, such as "It runs outside the sandbox."
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CautionKind {
    /// The command may destroy what cannot be brought back.
    Destructive,
    /// The command asked to run outside the sandbox.
    Unsandboxed,
    /// The command gets a network that the settings do not give.
    Network,
    /// The file may hold secrets.
    Secret,
    /// The file is git's or Sidekeep's own.
    Protected,
    /// The file is outside the workspace.
    Outside,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ApprovalRequested {
    pub approval_id: ApprovalId,
    /// Absent for a question about the turn as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<CallId>,
    /// What is asked, for people. It holds the whole command.
    pub summary: String,
    pub access: Access,
    /// Events of format 1 do not have these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cautions: Option<Vec<Caution>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The version of the file that `diff` is against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Digest>,
    /// What `always` adds to the workspace's rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// Present for a host, and for a background command's credential. With no `call_id`, a background command asks,
    /// and the question belongs to no turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed_by: Option<NeededBy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ApprovalResolved {
    pub approval_id: ApprovalId,
    pub decision: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What a person can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Once,
    /// For the rest of the session, with no rule saved.
    Session,
    Always,
    /// Allows this change of a file, and every other in the workspace for the rest of the session.
    Edits,
    Deny,
}

impl Decision {
    pub const ALL: [Self; 5] = [Self::Once, Self::Session, Self::Always, Self::Edits, Self::Deny];

    pub fn name(self) -> &'static str {
        match self {
            Self::Once => "once",
            Self::Session => "session",
            Self::Always => "always",
            Self::Edits => "edits",
            Self::Deny => "deny",
        }
    }
}

/// How a question was closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    Session,
    Always,
    /// Allows this change of a file, and every other in the workspace for the rest of the session.
    Edits,
    Deny,
    /// The turn was interrupted first.
    Withdrawn,
}

impl From<Decision> for Answer {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Once => Self::Once,
            Decision::Session => Self::Session,
            Decision::Always => Self::Always,
            Decision::Edits => Self::Edits,
            Decision::Deny => Self::Deny,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_access_that_this_release_does_not_know_is_kept_whole() {
        let later = [
            json!({ "kind": "printer", "port": 443 }),
            json!({ "kind": "read", "path": "a", "place": "moon" }),
        ];
        for written in later {
            let access: Access = serde_json::from_str(&written.to_string()).unwrap();
            assert!(matches!(access, Access::Other { .. }));
            assert_eq!(json!(access), written);
        }
        let known = json!({ "kind": "branch", "from": "a", "to": "b" });
        assert!(matches!(Access::deserialize(known), Ok(Access::Branch { .. })));
    }
}
