//! The commands that a person types or picks. The front answers these methods itself, with requests of the
//! other kinds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Accepted;
use crate::facts::{Attachment, Delivery};
use crate::transcript::{Action, Item};
use crate::{QuestionId, Sequence, SessionId, TurnId};

/// One of Sidekeep's own interfaces. It decides which commands are offered, and whether they ask in dialogs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Front {
    Terminal,
    Lsp,
    Acp,
    Vscode,
    Neovim,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Commands {
    /// Only the built-in commands that this front offers are listed.
    pub front: Option<Front>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CommandList {
    /// The person's own commands.
    pub commands: Vec<SlashCommand>,
    pub built_in: Vec<BuiltInCommand>,
    /// Each says why a file is not among the person's own commands.
    pub warnings: Vec<String>,
}

/// A prompt that begins with `/name` stands for the text of its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BuiltInCommand {
    pub name: String,
    pub aliases: Vec<String>,
    /// What may follow the name, such as `[POINT]`. It is empty if nothing may.
    pub arguments: String,
    pub description: String,
    pub group: String,
    /// The words to complete after the name.
    pub values: Vec<String>,
    /// The reason of each front that does not offer the command.
    pub unavailable: BTreeMap<Front, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RunCommand {
    /// The session that is on show, if there is one.
    pub session_id: Option<SessionId>,
    /// The whole line, such as `/revert 12 --dry-run`.
    pub text: String,
    pub front: Option<Front>,
    /// A person wrote the text where prompts are written. Their own command then hides a built-in one, and
    /// text that is no command comes back as a prompt to send.
    pub typed: Option<bool>,
    /// The model of a session that the command has to create.
    pub model: Option<String>,
    /// The front shows `choices` in a list that can be searched, so no list needs to be cut short.
    pub pickers: Option<bool>,
}

/// What a client does after a command, in the order of the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CommandResult {
    /// The session to show from now on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// The item of that session to scroll to: the last one at or before this position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Sequence>,
    /// Notes to draw. They are in no transcript, so they have no id or position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// Text to put where prompts are written, unsent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compose: Option<String>,
    /// The prompts that never reached the model. They go before whatever the input holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<String>,
    /// What was attached to those prompts. It goes before whatever is attached to the input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returned_attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Choices>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<FrontAction>,
    /// The turn that the command began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Accepted>,
    /// The command has changed something, and its session's events up to this one show what.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<Sequence>,
}

/// A list to pick from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Choices {
    /// A stable name for the list, such as `sessions`.
    pub name: String,
    pub title: String,
    /// Lines that a person should read before they choose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The list asks whether to go ahead, so a dialog suits it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirm: bool,
    /// The commands of the options name this session's events, and must be run in no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// There is at least one.
    pub options: Vec<Choice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Choice {
    pub label: String,
    /// The command to run when the option is picked.
    pub command: String,
    /// A few words to show beside the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Lines to show under the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The option is the one in force.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub current: bool,
    /// The heading that the option stands under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// How many ancestors the option has in a tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
    /// Every way to use the option, for a client that has a menu on each row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
}

/// What only a front can carry out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum FrontAction {
    /// Sends a prompt with the attachments that wait for it. With no text, it sends what has been written.
    Send {
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        delivery: Option<Delivery>,
    },
    /// Answers this question, if the person has had it before their eyes.
    Answer {
        question_id: QuestionId,
        #[serde(skip_serializing_if = "Option::is_none")]
        option: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    /// Shows no session, so that the next prompt begins one.
    NewSession,
    /// The path is as the person typed it.
    AttachImage {
        path: String,
    },
    DropAttachments,
    /// Shows the changes of this turn, or else of the whole session.
    ShowDiff {
        #[serde(skip_serializing_if = "Option::is_none")]
        turn_id: Option<TurnId>,
    },
    /// The filter is an event's number, or text to find.
    ShowEvents {
        #[serde(skip_serializing_if = "Option::is_none")]
        filter: Option<String>,
    },
    ShowTree,
    /// Lets the person go through the unreviewed changes.
    ShowReview {
        session_id: SessionId,
    },
    ShowTranscript {
        session_id: SessionId,
    },
    /// Shows plain text to read or copy. The name suits a file.
    ShowText {
        name: String,
        text: String,
    },
    /// Shows the list of commands, to which a front may add its keys.
    ShowHelp {
        text: String,
    },
    /// Moves to one of the editor's workspace folders, or lets the person pick one.
    ChooseFolder {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    Quit,
}
