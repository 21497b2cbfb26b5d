//! Gives each test a home, a workspace and a model of its own, and the means to act as a user.
//!
//! ```ignore
//! let project = Project::new();
//! project.write("a.txt", "hello\n");
//! project.model.script([Reply::call("read", json!({"path": "a.txt"})), Reply::text("It says hello.")]);
//!
//! // From a terminal:
//! assert_eq!(project.run(&["run", "What does a.txt say?"]).success().stdout, "It says hello.\n");
//!
//! // From a script or an editor:
//! let mut rpc = project.rpc();
//! let session = rpc.create_session();
//! assert_eq!(rpc.turn(&session, "What does a.txt say?")["outcome"], "succeeded");
//!
//! // Where only a tool matters:
//! assert_eq!(project.run_tool("shell", json!({"command": "exit 3"})).exit_code, Some(3));
//! ```
//!
//! Every wait fails the test after `PATIENCE`. A failed test prints the service's log.

mod events;
mod inspect;
mod journal;
mod latch;
mod process;
mod project;
mod rpc;
mod sandbox;
mod service;
mod session;
mod tools;
mod tree;
mod wait;

pub use events::{kind, kinds, only, payloads, sequences};
pub use inspect::{is_alive, parent_of};
pub use latch::Latch;
pub use process::{Output, Running, node, signal, wait_until_gone};
pub use project::{KEY, KEY_VARIABLE, Project};
pub use rpc::{Framing, Rpc};
pub use rustix::process::Signal;
pub(crate) use sandbox::{runner_of, with_and_without_the_sandbox};
pub use scripted_model::{Gate, PATIENCE, Reply, Request, ScriptedModel};
pub use tools::{ToolResult, tool_results};
pub use tree::{brief, done_report, reply_done, reply_spawn, with};
pub use wait::{assert_contains, wait_for, wait_until};
