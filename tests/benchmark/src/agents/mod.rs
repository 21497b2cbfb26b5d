//! Sidekeep and its peers, each driven as an editor would drive it.

mod codex;
mod opencode;
pub mod sidekeep;

use std::fs;
use std::path::{Path, PathBuf};

use scripted_model::Reply;
use serde_json::Value;

use crate::Result;
use crate::bench::Bench;
use crate::front::Front;
use crate::scratch::Scratch;

const PROMPT: &str = "Go on with the work.";

/// What the model does next.
pub enum Step {
    Read(String),
    Run(String),
    Answer,
}

pub trait Agent {
    fn program(&self) -> PathBuf;

    /// Its defaults, with the model at `base_url` and with nothing that needs the internet.
    fn configure(&self, scratch: &Scratch, base_url: &str) -> Result<()>;

    /// Starts it, with its protocol's handshake.
    fn launch(&self, scratch: &Scratch) -> Result<Front>;

    /// Whether part of it starts only with the first session.
    fn starts_lazily(&self) -> bool {
        false
    }

    /// Gives the new session's id.
    fn create(&self, front: &mut Front, workspace: &Path) -> Result<Value>;

    /// Returns once the client has the session's history.
    fn resume(&self, front: &mut Front, workspace: &Path, session: &Value) -> Result<()>;

    /// Prompts, and returns once the turn has succeeded.
    fn turn(&self, front: &mut Front, session: &Value) -> Result<()>;

    /// The step in its model's API, with its own tools.
    fn reply(&self, step: &Step) -> Reply;
}

pub struct Peer {
    /// With the version that is installed.
    pub name: String,
    /// If it is installed.
    pub agent: Option<Box<dyn Agent>>,
}

/// Where `scripts/benchmark install-peers` puts each.
pub fn peers(bench: &Bench) -> Result<Vec<Peer>> {
    if bench.alone {
        return Ok(Vec::new());
    }
    let find = |name: &str, folder: &str, package: &str, agent: &dyn Fn(PathBuf) -> Box<dyn Agent>| {
        let modules = bench.peers.join(folder).join("node_modules");
        let agent = agent(modules.clone());
        if !agent.program().exists() {
            return Ok(Peer { name: name.to_owned(), agent: None });
        }
        let manifest: Value = serde_json::from_slice(&fs::read(modules.join(package).join("package.json"))?)?;
        let version = manifest["version"].as_str().ok_or("a peer's package has no version")?;
        let product = name.split(' ').next().unwrap_or(name);
        Ok(Peer { name: format!("{product} {version}"), agent: Some(agent) })
    };
    let plugin = bench.peers.join("opencode-confdeps");
    [
        find("Codex", "codex", "@openai/codex", &|modules| Box::new(codex::Codex { modules })),
        find("opencode 1", "opencode", "opencode-ai", &|modules| {
            Box::new(opencode::Opencode::One { modules, plugin: plugin.clone() })
        }),
        find("opencode 2", "opencode2", "@opencode/cli", &|modules| {
            Box::new(opencode::Opencode::Two { modules })
        }),
    ]
    .into_iter()
    .collect()
}
