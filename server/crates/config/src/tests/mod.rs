mod choice;
mod files;
mod roles;
mod settings;
mod workspace;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sidekeep_protocol::ErrorCode;
use tempfile::TempDir;

use crate::{Config, Loader, Passage};

const USER: &str = "config.toml";
const WORKSPACE: &str = "work/.sidekeep/config.toml";
const LOCAL: &str = "model = 'local/big'\n[providers.local]\nbase_url = 'http://127.0.0.1:8080/v1'\n";

/// A folder for the user's files, with a workspace in `work`.
struct Home {
    folder: TempDir,
    loader: Loader,
}

impl Home {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::create_dir_all(folder.path().join("work/.sidekeep")).unwrap();
        Self { loader: Loader::new(folder.path().join(USER), sidekeep_tools::catalog()), folder }
    }

    fn with(settings: &str) -> Self {
        let mut home = Self::new();
        home.write(USER, settings);
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&mut self, name: &str, content: impl AsRef<[u8]>) -> &mut Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn load(&mut self) -> Arc<Config> {
        self.loader.load(&self.path("work")).unwrap()
    }

    fn instructions(&mut self) -> String {
        Passage::join(&self.load().instructions, u64::MAX)
    }

    fn error(&mut self) -> String {
        let refusal = self.loader.load(&self.path("work")).unwrap_err();
        assert_eq!(refusal.code, ErrorCode::ConfigInvalid);
        self.shorten(&refusal.message)
    }

    fn warnings(&mut self) -> Vec<String> {
        self.load().warnings.iter().map(|warning| self.shorten(warning)).collect()
    }

    fn shorten(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.folder.path().display()), "")
    }
}
