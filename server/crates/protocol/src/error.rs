//! Refusals: the errors that a client can act on by name.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The stable name in an error's `data.code` or a `SystemError`'s `error_code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    ParseError,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    FrameTooLarge,
    NotInitialized,
    RequestCancelled,
    LimitExceeded,
    SessionNotFound,
    TurnNotFound,
    ApprovalNotFound,
    NothingToResume,
    EventNotFound,
    PinNotFound,
    CommandNotFound,
    /// It has a turn that is not over.
    SessionBusy,
    /// The model has not replied at or before that point.
    NoReply,
    /// A checkpoint is damaged or from another release, and state was rebuilt without it.
    CheckpointUnusable,
    ExportFailed,
    ImportInvalid,
    /// The store of earlier versions of files cannot be used.
    UndoUnavailable,
    /// A version of a file cannot be shown. `data.reason` is `gone`, `binary` or `too_large`.
    VersionUnavailable,
    BriefInvalid,
    RoleUnknown,
    RoleUnsafe,
    DepthExceeded,
    ToolFilterViolation,
    ScopeOverlap,
    ScopeViolation,
    BudgetExceeded,
    ConcurrencyExceeded,
    ReportTooLarge,
    ReportInvalid,
    VerifyMissing,
    NodeNotFound,
    NodeClosed,
    /// It is running, is done, or has a successor already.
    NotSucceedable,
    ChildrenLive,
    /// No recap could be made; the message says why.
    AssistUnavailable,
    /// An MCP server is slow or has failed, or some of its tools are left out.
    McpUnavailable,
    ConfigInvalid,
    NoModel,
    KeyMissing,
    ServiceStopped,
    ServiceUnavailable,
    JournalWriteFailed,
    JournalUnreadable,
    /// The provider refused the key.
    ModelAuth,
    /// The provider refused the request itself, or the address is not a model's.
    ModelRejected,
    /// Nothing answers at the address.
    ModelUnreachable,
    /// The provider is busy or failing.
    ModelUnavailable,
    /// Only in sessions of format 1: the provider refused a request, and its images left the conversation.
    ImagesRejected,
    ContextOverflow,
    ReplyIncomplete,
    StepLimit,
    SpendingLimit,
    /// The turn's check did not pass, or was not allowed to run.
    VerifyFailed,
    LoopDetected,
    /// A name from a later release.
    #[serde(other)]
    Unknown,
}

impl ErrorCode {
    /// As it is on the wire.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// JSON-RPC's and LSP's own numbers where they have one, else LSP's `RequestFailed`.
    pub fn number(self) -> i64 {
        match self {
            Self::ParseError => -32700,
            Self::InvalidRequest | Self::FrameTooLarge => -32600,
            Self::MethodNotFound => -32601,
            Self::InvalidParams => -32602,
            Self::NotInitialized => -32002,
            Self::RequestCancelled => -32800,
            _ => -32803,
        }
    }
}

/// A request that was not carried out. On the wire it is a JSON-RPC error object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "ErrorObject", from = "ErrorObject")]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
    pub details: Map<String, Value>,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: Map::new() }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }

    /// Refuses a `field` of more than `limit` bytes.
    pub fn check_size(field: &str, text: &str, limit: usize) -> Result<(), Self> {
        if text.len() <= limit {
            return Ok(());
        }
        let message = format!("{field} is {} bytes long; the limit is {limit}", text.len());
        Err(Self::new(ErrorCode::LimitExceeded, message).with("field", field).with("limit", limit))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

#[derive(Serialize, Deserialize)]
struct ErrorObject {
    code: i64,
    message: String,
    data: ErrorData,
}

#[derive(Serialize, Deserialize)]
struct ErrorData {
    code: ErrorCode,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl From<Refusal> for ErrorObject {
    fn from(Refusal { code, message, details }: Refusal) -> Self {
        Self { code: code.number(), message, data: ErrorData { code, details } }
    }
}

impl From<ErrorObject> for Refusal {
    fn from(ErrorObject { message, data, .. }: ErrorObject) -> Self {
        Self { code: data.code, message, details: data.details }
    }
}
