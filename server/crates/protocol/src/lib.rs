//! What crosses the wire and what the journal stores: methods, notifications, events and errors.
//!
//! `protocol.md` is the public reference; this crate is internal. It knows nothing of LSP's methods,
//! SQLite or the engine. Events are snake_case documents; everything else is camelCase.

mod error;
mod event;
pub mod facts;
pub mod frames;
mod ids;
pub mod limits;
pub mod lines;
pub mod link;
pub mod methods;
pub mod notifications;
pub mod outbox;
mod question;
pub mod rpc;
#[cfg(test)]
mod schema;
pub mod shape;
mod state;
pub mod transcript;

pub use error::{ErrorCode, Refusal};
pub use event::{Event, Record, SCHEMA_VERSION};
pub use facts::Fact;
pub use ids::{
    ApprovalId, CallId, Digest, EventId, QuestionId, ReplyId, Sequence, SessionId, SnapshotId, Timestamp,
    TurnId,
};
pub use question::{Question, QuestionKind, QuestionOption, TextAnswer};
pub use state::{
    Activity, Approval, Assist, BackgroundCommand, Draft, Halt, HaltKind, NodeSummary, QueuedPrompt,
    SessionState, SessionSummary, Status, TokenTotals, WindowUse,
};

/// The product's version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Raised only by a change that an older client could not ignore.
pub const PROTOCOL_VERSION: u32 = 1;
