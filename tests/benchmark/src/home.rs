//! Sidekeep in a scratch home, with its store at hand.

use std::path::PathBuf;
use std::time::Duration;

use sidekeep_host::{Folders, ServiceLock, Store};

use crate::Result;
use crate::bench::Bench;
use crate::front::Front;
use crate::processes::holds_within;
use crate::scratch::Scratch;

const PATIENCE: Duration = Duration::from_mins(10);

pub struct Home {
    pub scratch: Scratch,
    pub store: Store,
    binary: PathBuf,
}

impl Home {
    pub fn new(bench: &Bench) -> Result<Self> {
        let scratch = Scratch::new(bench)?;
        let [config_file, state] = ["config.toml", "state"].map(|name| scratch.home.join(name));
        let store = Store::find_or_create(&Folders { config_file, state }, &scratch.workspace)?;
        Ok(Self { scratch, store, binary: bench.binary.clone() })
    }

    /// With Assist off, since it would take replies from a script.
    pub fn configure(&self, config: &str) -> Result<()> {
        self.scratch
            .put("config.toml", &format!("assist = {{ recap = false, suggestion = false }}\n{config}"))
    }

    pub fn rpc(&self) -> Result<Front> {
        Front::start(self.scratch.command(&self.binary, &["rpc"]))
    }

    pub fn lsp(&self) -> Result<Front> {
        Front::start_lsp(self.scratch.command(&self.binary, &["lsp"]), &self.scratch.workspace)
    }

    pub fn service(&self) -> Result<Option<u32>> {
        Ok(ServiceLock::holder(&self.store)?)
    }

    pub fn stop(&self) -> Result<()> {
        self.scratch.command(&self.binary, &["server", "stop"]).output()?;
        self.wait_for_exit()
    }

    pub fn wait_for_exit(&self) -> Result<()> {
        let exited = holds_within(PATIENCE, || Ok(self.service()?.is_none()))?;
        if exited { Ok(()) } else { Err("the service does not exit".into()) }
    }

    /// Every file of the store but the service's log.
    pub fn store_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for entry in ignore::WalkBuilder::new(self.store.folder()).standard_filters(false).build() {
            let entry = entry?;
            // The search index is a cache, whose size `search` reports.
            let is_apart = ["service.log", "search.db"]
                .map(|name| entry.file_name().to_string_lossy().starts_with(name));
            if entry.path().is_file() && !is_apart.contains(&true) {
                bytes += entry.metadata()?.len();
            }
        }
        Ok(bytes)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.stop().ok();
    }
}
