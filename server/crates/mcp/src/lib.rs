//! Runs MCP servers over stdio, lists their tools and calls them. Internal.
//!
//! A server is trusted for nothing but its work: all that it says is bounded, and it is heard on a thread of
//! its own. This is the one crate that knows rmcp. It knows nothing of sessions or permissions.

mod call;
mod client;
mod limits;
mod link;
mod masking;
mod process;
mod results;
mod server;
mod tools;
mod transport;

pub use server::{Checked, Server, check};
