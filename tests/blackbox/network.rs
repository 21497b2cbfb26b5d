//! A session's loopback, the proxy and `fetch`. Every server here is the test's own, on the loopback: a host such
//! as `a.test` is reached through a [`Web`] that stands for the user's own proxy, so no name is ever looked up.

mod background;
mod fetch;
mod hosts;
mod login_paths;
mod login_sources;
mod logins;
mod loopback;
mod programs;
pub mod web;

use serde_json::{Value, json};

use self::web::Web;
use crate::harness::{Project, Reply, Rpc, ToolResult, payloads, tool_results};

/// A project with the default permissions, whose user has the web behind a proxy.
fn connected() -> (Project, Web) {
    let (project, web) = (Project::sandboxed(), Web::start());
    project.unset("permissions.shell");
    ["http_proxy", "https_proxy"].into_iter().for_each(|name| project.set_env(name, web.url()));
    (project, web)
}

fn shell(command: &str) -> Reply {
    Reply::shell(command)
}

fn in_background(command: &str) -> Reply {
    Reply::call("shell", json!({ "command": command, "background": true }))
}

/// Starts a turn of these calls in a new session.
fn begin(project: &Project, calls: impl IntoIterator<Item = Reply>) -> (Rpc, String) {
    project.model.script(calls.into_iter().chain([Reply::text("Done.")]));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    (rpc, session)
}

/// Waits for the turn, which must succeed with no further question, and gives the results of the session's calls.
#[track_caller]
fn finish(rpc: &mut Rpc, session: &str) -> Vec<ToolResult> {
    rpc.answer(session);
    tool_results(&rpc.journal(session))
}

/// The hosts of the session's events of this kind, as `NAME:PORT`.
fn hosts(events: &[Value], kind: &str) -> Vec<String> {
    let word =
        |event: &Value| format!("{}:{}", event["host"]["name"].as_str().unwrap(), event["host"]["port"]);
    payloads(events, kind).into_iter().map(word).collect()
}
