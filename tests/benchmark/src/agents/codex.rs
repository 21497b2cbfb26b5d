//! Codex, through `codex app-server`, with its sandbox.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use scripted_model::Reply;
use serde_json::{Value, json};

use super::{Agent, PROMPT, Step};
use crate::Result;
use crate::front::Front;
use crate::scratch::Scratch;

const CONFIG: &str = include_str!("codex.toml");

/// Gives each reply ids of its own.
static REPLIES: AtomicU64 = AtomicU64::new(0);

pub struct Codex {
    pub modules: PathBuf,
}

impl Agent for Codex {
    fn program(&self) -> PathBuf {
        self.modules.join("@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex")
    }

    fn configure(&self, scratch: &Scratch, base_url: &str) -> Result<()> {
        scratch.put(".codex/config.toml", &CONFIG.replace("$BASE_URL", base_url))
    }

    fn launch(&self, scratch: &Scratch) -> Result<Front> {
        let mut front = Front::start(scratch.command(self.program(), &["app-server"]))?;
        front.request("initialize", json!({ "clientInfo": { "name": "benchmark", "version": "1" } }))?;
        front.notify("initialized", Value::Null)?;
        Ok(front)
    }

    fn create(&self, front: &mut Front, workspace: &Path) -> Result<Value> {
        Ok(front.request("thread/start", json!({ "cwd": workspace }))?["thread"]["id"].take())
    }

    fn resume(&self, front: &mut Front, _: &Path, session: &Value) -> Result<()> {
        front.request("thread/resume", json!({ "threadId": session })).map(drop)
    }

    fn turn(&self, front: &mut Front, session: &Value) -> Result<()> {
        let input = json!([{ "type": "text", "text": PROMPT }]);
        front.send("turn/start", json!({ "threadId": session, "input": input }))?;
        let turn = front.read_until(|mut message| {
            Ok((message["method"] == "turn/completed").then(|| message["params"]["turn"].take()))
        })?;
        if turn["status"] == "completed" { Ok(()) } else { Err(format!("a turn ended with {turn}").into()) }
    }

    /// It speaks only the Responses API, and has no tool that reads a file.
    fn reply(&self, step: &Step) -> Reply {
        let number = REPLIES.fetch_add(1, Ordering::Relaxed);
        let call = |command: &str| {
            json!({
                "type": "function_call", "id": format!("fc_{number}"), "call_id": format!("call_{number}"),
                "name": "exec_command", "arguments": json!({ "cmd": command }).to_string(),
            })
        };
        let item = match step {
            Step::Read(path) => call(&format!("cat {path}")),
            Step::Run(command) => call(command),
            Step::Answer => json!({
                "type": "message", "id": format!("msg_{number}"), "role": "assistant",
                "content": [{ "type": "output_text", "text": "Done." }],
            }),
        };
        let response = json!({ "id": format!("resp_{number}") });
        Reply::raw("")
            .and_event(json!({ "type": "response.created", "response": response }))
            .and_event(json!({ "type": "response.output_item.done", "item": item }))
            .and_event(json!({ "type": "response.completed", "response": response }))
    }
}
