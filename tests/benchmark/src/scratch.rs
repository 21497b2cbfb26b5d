//! A scratch home and workspace, with a clean environment.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::Result;
use crate::bench::Bench;

pub struct Scratch {
    pub home: PathBuf,
    pub workspace: PathBuf,
    temporary: PathBuf,
    search_path: OsString,
    _folder: TempDir,
}

impl Scratch {
    pub fn new(bench: &Bench) -> Result<Self> {
        let folder = tempfile::tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let folders = ["home", "workspace", "tmp"].map(|name| folder.path().join(name));
        folders.iter().try_for_each(fs::create_dir)?;
        let [home, workspace, temporary] = folders;
        // The peers' `bin` has ripgrep, which opencode would otherwise try to download.
        let mut search_path = bench.peers.join("bin").into_os_string();
        search_path.push(":/usr/local/bin:/usr/bin:/bin");
        Ok(Self { home, workspace, temporary, search_path, _folder: folder })
    }

    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.workspace).env_clear();
        command.env("HOME", &self.home).env("SIDEKEEP_HOME", &self.home).env("TMPDIR", &self.temporary);
        command.env("PATH", &self.search_path).envs([("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")]);
        command
    }

    /// Gives its output, and fails unless it succeeds.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let ran = self.command(program, arguments).output().map_err(|error| format!("{program}: {error}"))?;
        if !ran.status.success() {
            return Err(format!("{program} failed: {}", String::from_utf8_lossy(&ran.stderr)).into());
        }
        Ok(String::from_utf8(ran.stdout)?)
    }

    /// Writes a file below the home folder. A running service never reads half of it.
    pub fn put(&self, name: &str, content: &str) -> Result<()> {
        let (staged, path) = (self.temporary.join("staged"), self.home.join(name));
        fs::create_dir_all(path.parent().ok_or("a file has no folder")?)?;
        fs::write(&staged, content)?;
        Ok(fs::rename(staged, path)?)
    }
}
