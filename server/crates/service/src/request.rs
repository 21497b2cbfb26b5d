//! A client's request, parsed before it reaches the writer.

use serde_json::{Map, Value};
use sidekeep_protocol::facts::{Kept, Reverted};
use sidekeep_protocol::link::{Connect, Reattach};
use sidekeep_protocol::methods::{self, *};
use sidekeep_protocol::{Refusal, Sequence, SessionId, limits, rpc};

use crate::transfer::Staged;

macro_rules! requests {
    ($($name:ident),* $(,)?) => {
        pub enum Request {
            $($name($name),)*
            /// What `Reader::prepare` makes of a `Revert`.
            PlannedRevert(Box<PlannedRevert>),
            /// What it makes of a `Keep`, for this root.
            PlannedKeep(SessionId, Kept),
            /// What it makes of an `ImportSession`.
            StagedImport(Box<Staged>),
            /// A prompt whose text an MCP server has given, and which so names no command.
            ServersPrompt(Prompt),
        }

        impl Request {
            fn of(method: &str, params: Map<String, Value>) -> Result<Self, Refusal> {
                match method {
                    $($name::NAME => rpc::parse_params(params).map(Self::$name),)*
                    _ => Err(rpc::method_not_found(method)),
                }
            }
        }
    };
}

requests! {
    Connect, Reattach, Hello, CreateSession, Sessions, State, Events, Attach, Detach, Wait, Prompt, Resume,
    Interrupt, Approve, Compact, Pin, Unpin, Why, Context, CreateCheckpoint, Checkpoints, Fork, Diff, Revert,
    RenameSession, ArchiveSession, DeleteSession, ExportSession, ImportSession, SetModel, SetMode, SetVerify, GetUsage, Models,
    GetAssist, GenerateAssist, DismissSuggestion, Spawn, Succeed,
    Tree, Handover, FileVersion, SetMcpServers, StopCommand, AnswerQuestion, Transcript, RevertPoints,
    RevertHunk, GetReview, Keep, Reject, Comment, GetInbox, Search, OpenPort,
}

impl Request {
    /// Whether it is one of those that the engine decides with the session's conversation at hand.
    pub fn needs_the_conversation(&self) -> bool {
        matches!(
            self,
            Self::Prompt(_)
                | Self::Resume(_)
                | Self::Compact(_)
                | Self::Approve(_)
                | Self::AnswerQuestion(_)
                | Self::SetModel(_)
                | Self::SetMode(_)
                | Self::SetVerify(_)
                | Self::Spawn(_)
                | Self::Interrupt(_)
                | Self::PlannedRevert(_)
        )
    }

    pub fn session_shown_a_hunk(&self) -> Option<&SessionId> {
        match self {
            Self::Reject(Reject { session_id, .. })
            | Self::RevertHunk(RevertHunk { session_id, .. })
            | Self::Comment(Comment { session_id, .. }) => Some(session_id),
            _ => None,
        }
    }

    /// Gives every text into which a person could paste a key.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Prompt(prompt) | Self::ServersPrompt(prompt) => texts_of_prompt(prompt),
            Self::Pin(Pin { text, .. }) | Self::Unpin(Unpin { text, .. }) => vec![text],
            Self::RenameSession(rename) => vec![&mut rename.title],
            Self::CreateSession(CreateSession { title, .. }) | Self::Fork(Fork { title, .. }) => {
                title.iter_mut().collect()
            }
            Self::CreateCheckpoint(create) => create.label.iter_mut().collect(),
            Self::Approve(approve) => approve.reason.iter_mut().collect(),
            Self::AnswerQuestion(answer) => answer.text.iter_mut().collect(),
            Self::SetVerify(set) => set.command.iter_mut().collect(),
            Self::PlannedRevert(planned) => planned
                .reverted
                .rejected
                .iter_mut()
                .chain(&mut planned.reverted.hunk)
                .map(|hunk| &mut hunk.diff)
                .collect(),
            Self::Spawn(spawn) => strings(&mut spawn.brief),
            Self::Succeed(succeed) => succeed.patch.iter_mut().flat_map(strings).collect(),
            _ => Vec::new(),
        }
    }
}

fn texts_of_prompt(Prompt { text, attachments, verify, .. }: &mut Prompt) -> Vec<&mut String> {
    attachments.iter_mut().flatten().flat_map(strings).chain([text]).chain(verify).collect()
}

fn strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub struct PlannedRevert {
    pub session: SessionId,
    pub reverted: Reverted,
    /// The last event that the plan knows of.
    pub planned_at: Sequence,
    pub restoration: Restoration,
}

pub struct Call {
    pub id: Value,
    pub request: Request,
    /// The session that the request names, if it names one.
    pub session: Option<SessionId>,
    /// This is absent for the methods that only fronts send.
    pub kind: Option<Kind>,
    /// Names this request among its repeats. Scripts number their requests from 1, so a `requestId` only
    /// counts as a repeat for the same method and session.
    pub receipt: Option<String>,
}

impl Call {
    pub fn parse(id: Value, method: &str, params: Value) -> Result<Self, Refusal> {
        let params = rpc::params_object(params)?;
        let kind = methods::kind(method, &params);
        let receipt = if kind == Some(Kind::Changes) { receipt(method, &params)? } else { None };
        let session = params.get("sessionId").and_then(Value::as_str).map(SessionId::from);
        Ok(Self { id, request: Request::of(method, params)?, session, kind, receipt })
    }

    pub fn needs_preparing(&self) -> bool {
        match &self.request {
            Request::Prompt(prompt) => {
                prompt.attachments.iter().flatten().any(|attachment| attachment["kind"] == "image")
            }
            Request::Keep(_)
            | Request::Reject(_)
            | Request::Comment(_)
            | Request::Revert(_)
            | Request::RevertHunk(_)
            | Request::ImportSession(_) => true,
            _ => false,
        }
    }
}

fn receipt(method: &str, params: &Map<String, Value>) -> Result<Option<String>, Refusal> {
    let Some(request_id) = rpc::request_id(params)? else { return Ok(None) };
    Refusal::check_size("requestId", &request_id, limits::LABEL)?;
    let session = params.get("sessionId").and_then(Value::as_str).unwrap_or_default();
    Ok(Some(format!("{method} {session} {request_id}")))
}
