//! Sidekeep, through `sidekeep rpc`.

use std::path::{Path, PathBuf};

use scripted_model::Reply;
use serde_json::{Value, json};

use super::{Agent, PROMPT, Step};
use crate::Result;
use crate::front::Front;
use crate::scratch::Scratch;

pub struct Sidekeep<'a>(pub &'a Path);

impl Agent for Sidekeep<'_> {
    fn program(&self) -> PathBuf {
        self.0.to_owned()
    }

    fn configure(&self, scratch: &Scratch, base_url: &str) -> Result<()> {
        scratch.put("config.toml", &format!("model = 'mock/mock'\nproviders.mock.base_url = '{base_url}'"))
    }

    fn launch(&self, scratch: &Scratch) -> Result<Front> {
        Front::start(scratch.command(self.0, &["rpc"]))
    }

    fn starts_lazily(&self) -> bool {
        true
    }

    fn create(&self, front: &mut Front, _: &Path) -> Result<Value> {
        let session = front.call("createSession", json!({}))?["sessionId"].take();
        front.call("attach", json!({ "sessionId": session }))?;
        Ok(session)
    }

    fn resume(&self, front: &mut Front, _: &Path, session: &Value) -> Result<()> {
        let attached = front.call("attach", json!({ "sessionId": session, "afterSequence": 0 }))?;
        front.read_until(|message| Ok((message["params"]["sequence"] == attached["sequence"]).then_some(())))
    }

    fn turn(&self, front: &mut Front, session: &Value) -> Result<()> {
        prompt(front, session)?;
        front.read_until(|message| Ok(ends_turn(&message)?.then_some(())))
    }

    fn reply(&self, step: &Step) -> Reply {
        match step {
            Step::Read(path) => Reply::call("read", json!({ "path": path })),
            Step::Run(command) => Reply::shell(command),
            Step::Answer => Reply::text("Done."),
        }
    }
}

pub fn prompt(front: &mut Front, session: &Value) -> Result<()> {
    front.send("sidekeep/prompt", json!({ "sessionId": session, "text": PROMPT })).map(drop)
}

/// Fails at any sign that the turn did less than it is measured for.
pub fn ends_turn(message: &Value) -> Result<bool> {
    let (event, payload) = (&message["params"], &message["params"]["payload"]);
    let is_end = payload["state"] == "turn_ended";
    let is_fine = match event["event_type"].as_str().unwrap_or_default() {
        "ToolStarted" => payload["access"]["confinement"] == "sandboxed",
        "ToolResult" => payload["status"] == "ok" && payload["changes"].get("incomplete").is_none(),
        "ApprovalRequested" => false,
        _ => !is_end || payload["outcome"] == "succeeded",
    };
    if is_fine { Ok(is_end) } else { Err(format!("a turn went wrong: {event}").into()) }
}
