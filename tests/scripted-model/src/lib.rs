//! A loopback model server that follows a script, for tests and the benchmark.
//!
//! It speaks OpenAI's chat API over plain HTTP/1.1 on std threads. It shares no code with Sidekeep, so
//! it cannot share a mistake with it.
//!
//! ```
//! use scripted_model::{Gate, Reply, ScriptedModel};
//! use serde_json::json;
//!
//! let (model, gate) = (ScriptedModel::start(), Gate::new());
//! model.script([
//!     Reply::call("read", json!({"path": "a.txt"})),
//!     Reply::text("It says ").and_gate(&gate).and_text("hello."),
//! ]);
//! assert!(model.base_url().ends_with("/v1"));
//! ```

mod anthropic;
mod chat;
mod gate;
mod http;
mod model;
mod play;
mod reply;
mod request;
mod responses;

use std::time::Duration;

pub use gate::Gate;
pub use model::ScriptedModel;
pub use reply::Reply;
pub use request::Request;

/// How long any wait lasts before it fails the test. It guards against hangs, and measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(30);
