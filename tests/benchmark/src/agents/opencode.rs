//! Both lines of opencode, through `opencode acp`, with their snapshots for undo. They have no sandbox.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use scripted_model::Reply;
use serde_json::{Value, json};

use super::{Agent, PROMPT, Step};
use crate::Result;
use crate::front::Front;
use crate::scratch::Scratch;

/// Each would wait for the internet.
const DISABLED: [&str; 5] = ["AUTOUPDATE", "DEFAULT_PLUGINS", "FREE_MODELS", "LSP_DOWNLOAD", "MODELS_FETCH"];

pub enum Opencode {
    /// `plugin` holds the package that it would fetch at its first launch.
    One {
        modules: PathBuf,
        plugin: PathBuf,
    },
    Two {
        modules: PathBuf,
    },
}

impl Agent for Opencode {
    fn program(&self) -> PathBuf {
        match self {
            Self::One { modules, .. } => modules.join("opencode-linux-x64/bin/opencode"),
            Self::Two { modules } => modules.join("@opencode/cli-linux-x64/bin/opencode"),
        }
    }

    fn configure(&self, scratch: &Scratch, base_url: &str) -> Result<()> {
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": base_url, "apiKey": "none" },
            "models": { "mock": { "tool_call": true, "limit": { "context": 1_000_000, "output": 8000 } } },
        });
        let mut config = json!({
            "model": "mock/mock", "provider": { "mock": provider }, "enabled_providers": ["mock"],
            "share": "disabled",
        });
        match self {
            Self::One { plugin, .. } => {
                (config["autoupdate"], config["small_model"]) = (json!(false), json!("mock/mock"));
                for name in ["package.json", "package-lock.json"] {
                    scratch
                        .put(&format!(".config/opencode/{name}"), &fs::read_to_string(plugin.join(name))?)?;
                }
                symlink(plugin.join("node_modules"), scratch.home.join(".config/opencode/node_modules"))?;
            }
            Self::Two { .. } => {
                config["update"] = json!("disable");
                // Its other providers look for local servers.
                config["plugins"] = json!([
                    "-opencode.provider.*",
                    "opencode.provider.dynamic",
                    "-opencode.websearch.*",
                    "-opencode.wellknown",
                ]);
            }
        }
        scratch.put(".config/opencode/opencode.json", &config.to_string())
    }

    fn launch(&self, scratch: &Scratch) -> Result<Front> {
        let mut command = scratch.command(self.program(), &["acp"]);
        command.envs(DISABLED.map(|feature| (format!("OPENCODE_DISABLE_{feature}"), "1")));
        let mut front = Front::start(command)?;
        front.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }))?;
        Ok(front)
    }

    fn create(&self, front: &mut Front, workspace: &Path) -> Result<Value> {
        Ok(front.request("session/new", json!({ "cwd": workspace, "mcpServers": [] }))?["sessionId"].take())
    }

    fn resume(&self, front: &mut Front, workspace: &Path, session: &Value) -> Result<()> {
        let params = json!({ "sessionId": session, "cwd": workspace, "mcpServers": [] });
        front.request("session/load", params).map(drop)
    }

    fn turn(&self, front: &mut Front, session: &Value) -> Result<()> {
        let prompt = json!([{ "type": "text", "text": PROMPT }]);
        let end = front.request("session/prompt", json!({ "sessionId": session, "prompt": prompt }))?;
        if end["stopReason"] == "end_turn" { Ok(()) } else { Err(format!("a turn ended with {end}").into()) }
    }

    fn reply(&self, step: &Step) -> Reply {
        match (step, self) {
            (Step::Read(path), Self::One { .. }) => Reply::call("read", json!({ "filePath": path })),
            (Step::Read(path), Self::Two { .. }) => Reply::call("read", json!({ "path": path })),
            (Step::Run(command), Self::One { .. }) => {
                Reply::call("bash", json!({ "command": command, "description": "A step" }))
            }
            (Step::Run(command), Self::Two { .. }) => Reply::shell(command),
            (Step::Answer, _) => Reply::text("Done."),
        }
    }
}
