//! Asks a model for a reply: writes the request, reads the stream, and says what kind of failure it was. Internal.
//!
//! It knows nothing of sessions, the journal or what a tool does, and judges no call's arguments. Only an
//! adapter knows a wire format. No key leaves it, except in a header to the provider's own address.

mod adapter;
mod address;
mod anthropic;
mod client;
mod complaint;
mod exchange;
mod facts;
mod failure;
mod fields;
mod key_command;
mod layout;
mod limits;
mod listing;
mod measure;
mod offline;
mod openai_chat;
mod openai_responses;
mod parts;
mod request;
mod retry_after;
mod schemas;
mod stream;
#[cfg(test)]
mod tests;
mod transport;

pub use adapter::Progress;
pub use client::Models;
pub use offline::read_error;
pub use request::{Request, RequestWriter};
