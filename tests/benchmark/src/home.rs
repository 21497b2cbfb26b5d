//! A scratch home and workspace, with a clean environment.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use sidekeep_host::{Folders, ServiceLock, Store};
use tempfile::TempDir;

use crate::Result;
use crate::front::Front;

const PATIENCE: Duration = Duration::from_mins(10);

pub struct Home {
    pub workspace: PathBuf,
    pub store: Store,
    /// Beside this program, so it is of the same build.
    binary: PathBuf,
    scratch: TempDir,
}

impl Home {
    pub fn new() -> Result<Self> {
        let scratch = tempfile::tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let [workspace, config_file, state] =
            ["workspace", "config.toml", "state"].map(|name| scratch.path().join(name));
        fs::create_dir(&workspace)?;
        let store = Store::find_or_create(&Folders { config_file, state }, &workspace)?;
        Ok(Self { workspace, store, binary: std::env::current_exe()?.with_file_name("sidekeep"), scratch })
    }

    pub fn configure(&self, config: &str) -> Result<()> {
        // A running service must never read half of it.
        let staged = self.scratch.path().join("config.staged");
        fs::write(&staged, format!("assist = {{ recap = false, suggestion = false }}\n{config}"))?;
        Ok(fs::rename(staged, self.scratch.path().join("config.toml"))?)
    }

    pub fn rpc(&self) -> Result<Front> {
        Front::start(self.command(&["rpc"]))
    }

    pub fn service(&self) -> Result<Option<u32>> {
        Ok(ServiceLock::holder(&self.store)?)
    }

    pub fn stop(&self) -> Result<()> {
        self.command(&["server", "stop"]).output()?;
        self.wait_for_exit()
    }

    pub fn wait_for_exit(&self) -> Result<()> {
        let start = Instant::now();
        while self.service()?.is_some() {
            if start.elapsed() > PATIENCE {
                return Err("the service does not exit".into());
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Every file of the store but the service's log.
    pub fn store_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for entry in ignore::WalkBuilder::new(self.store.folder()).standard_filters(false).build() {
            let entry = entry?;
            if entry.path().is_file() && !entry.file_name().to_string_lossy().starts_with("service.log") {
                bytes += entry.metadata()?.len();
            }
        }
        Ok(bytes)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(&self.workspace).env_clear();
        command.env("SIDEKEEP_HOME", self.scratch.path()).env("HOME", self.scratch.path());
        command
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.stop().ok();
    }
}
