//! Bounds that a client can meet. `docs/limits.md` lists them.

/// One JSON-RPC message from a client, in bytes.
pub const FRAME: usize = 16 << 20;
/// A prompt's text, in bytes.
pub const PROMPT: usize = 2 << 20;
/// Attachments of one prompt. Together they may hold as much as its text.
pub const ATTACHMENTS: usize = 100;
/// An attachment's label, path or address, in bytes.
pub const ATTACHMENT_NAME: usize = 4096;
/// A title, a model's name, a request id or another label, in bytes.
pub const LABEL: usize = 1024;
/// Steered and queued prompts that one session may hold.
pub const UNDELIVERED_PROMPTS: usize = 100;
/// Pinned constraints in one session.
pub const PINS: usize = 50;
/// A pinned constraint, in bytes.
pub const PIN: usize = 4096;
/// Events in one page.
pub const PAGE_EVENTS: usize = 1000;
/// A page ends with the event that takes its payloads past this many bytes.
pub const PAGE_BYTES: usize = 1 << 20;
/// Connections to one service.
pub const CLIENTS: usize = 256;
/// Unanswered `wait` requests on one connection.
pub const WAITS: usize = 1000;
