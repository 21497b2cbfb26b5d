//! The per-workspace service: the imperative shell around the engine. Internal.
//!
//! One thread, the writer, owns the journal and the sessions. Connections and workers are tasks that
//! send it messages, and it never waits for any of them. It decides nothing about a conversation: that
//! is the engine's job. It knows nothing of LSP or of terminals.

mod buffers;
mod clock;
mod connection;
pub mod desk;
mod executor;
mod inbox;
mod launch;
mod log;
mod loopbacks;
mod past;
mod reader;
mod request;
mod secrets;
#[cfg(test)]
mod simulation;
mod situation;
mod transfer;
mod watcher;
mod workers;
mod writer;

pub use launch::{Options, ServeError, read_only, serve};
pub use secrets::{SecretFiles, Secrets, known_to_calls};
pub use sidekeep_permissions::panic_is_expected;
pub use watcher::{Sighting, Watcher};
pub use workers::listing::list_models;
pub use workers::mcp::mcp_surroundings;
pub use workers::watching::check_recording;
