//! What one session's commands keep between calls: their `/tmp`, long output, and the spools of those in the
//! background.

use std::path::PathBuf;
use std::{fs, io};

use sidekeep_host::random_id;

use super::background::BackgroundCommand;
use super::spool::Spool;
use crate::{limits, log};

#[derive(Clone, Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// The folder through which git reaches the service, to sign and to use SSH.
    pub fn broker(&self) -> PathBuf {
        self.0.join("broker")
    }

    /// This file exists once a person has given the session's commands the logins of registries.
    pub fn logins(&self) -> PathBuf {
        self.0.join("logins")
    }

    /// This file names a credential that a child's background command was refused, until the child's next call ends.
    pub fn refused_credential(&self) -> PathBuf {
        self.0.join("refused-credential")
    }

    /// This file holds the command that a person has let change what undo cannot keep, until that runs again.
    pub fn unlocked(&self) -> PathBuf {
        self.0.join("unlocked")
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// The folder in which the session's loopback is registered.
    pub fn loopback(&self) -> PathBuf {
        self.0.join("loopback")
    }

    /// The file that lists the ports that the person has opened.
    pub fn opened_ports(&self) -> PathBuf {
        self.0.join("ports")
    }

    pub fn command(&self, id: &str) -> BackgroundCommand {
        BackgroundCommand { id: id.to_owned(), spool: Spool::at(&self.spools().join(file_name(id))) }
    }

    /// Keeps the output of a command that has ended, and drops that of the oldest ones.
    pub fn keep_output(&self, id: &str, text: &str) -> io::Result<()> {
        fs::create_dir_all(self.logs())?;
        let mut names: Vec<_> = self.logs().read_dir()?.flatten().map(|entry| entry.file_name()).collect();
        // Ids count upwards.
        names.sort_by_key(|name| (name.len(), name.clone()));
        for name in names.iter().rev().skip(limits::LOGS - 1) {
            fs::remove_file(self.logs().join(name))?;
        }
        let path = self.logs().join(file_name(id));
        fs::write(&path, text).inspect_err(|_| _ = fs::remove_file(&path))
    }

    /// Gives all that is kept of a command's output, whether it ran in the background or not.
    pub fn whole_output(&self, id: &str) -> Option<String> {
        let command = self.command(id);
        if command.has_started() {
            return Some(log::whole_output(&command.spool));
        }
        fs::read_to_string(self.logs().join(file_name(id))).ok()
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

    fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    fn spools(&self) -> PathBuf {
        self.0.join("background")
    }
}

/// An id may come from a model, so it is kept from naming a path.
fn file_name(id: &str) -> &str {
    if id.chars().all(|c| c.is_ascii_alphanumeric()) { id } else { "-" }
}
