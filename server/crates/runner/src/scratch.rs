//! What one session's commands keep between calls: their `/tmp`, and the spools of those in the background.

use std::fs;
use std::path::PathBuf;

use sidekeep_host::random_id;

use super::background::BackgroundCommand;
use super::spool::Spool;

#[derive(Clone, Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// `id` may come from a model, so it is kept from naming a path.
    pub fn command(&self, id: &str) -> BackgroundCommand {
        let name = if id.chars().all(|c| c.is_ascii_alphanumeric()) { id } else { "-" };
        BackgroundCommand { id: id.to_owned(), spool: Spool::at(&self.spools().join(name)) }
    }

    /// Asks every other background command to stop, and does not wait.
    pub fn stop_all_but(&self, is_wanted: impl Fn(&str) -> bool) {
        for spool in self.spools().read_dir().into_iter().flatten().flatten() {
            if !spool.file_name().to_str().is_some_and(&is_wanted) {
                Spool::at(&spool.path()).ask_to_stop().ok();
            }
        }
    }

    /// Stops its commands, and frees its name at once. Gives the folder that is then to be removed.
    pub fn retire(self) -> Option<PathBuf> {
        self.stop_all_but(|_| false);
        let retired = self.0.with_file_name(format!("retired-{}", random_id(12)));
        fs::rename(&self.0, &retired).ok().map(|()| retired)
    }

    pub(crate) fn all_spools(&self) -> Vec<Spool> {
        self.spools()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|spool| Spool::at(&spool.path()))
            .collect()
    }

    fn spools(&self) -> PathBuf {
        self.0.join("background")
    }
}
