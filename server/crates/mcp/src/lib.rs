//! Reaches MCP servers over stdio and HTTP, lists what they have and calls them. Internal.
//!
//! A server is trusted for nothing but its work: all that it says is bounded, and it is heard on a thread of
//! its own. This is the one crate that knows rmcp. It knows nothing of sessions or permissions.

mod call;
mod client;
mod form;
mod http;
mod interview;
mod limits;
mod link;
mod listing;
mod login;
mod masking;
mod offer;
mod post;
mod process;
mod prompts;
mod redirect;
mod requests;
mod results;
mod server;
mod tokens;
mod tools;
mod transport;
mod variables;
mod vault;

pub use interview::Person;
pub use login::{PendingLogin, log_out};
pub use masking::learn_secrets;
pub use offer::{Offer, offer};
pub use prompts::{PROMPT_PREFIX, PromptCache};
pub use server::{Checked, Server, Surroundings, check};
pub use vault::Vault;

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::form::Field;
    pub use crate::post::scope_in;
    pub use crate::variables::{env_file, expand};
}
