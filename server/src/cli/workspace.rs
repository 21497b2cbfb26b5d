//! The workspace that a command is about.

use std::io;
use std::path::Path;

use sidekeep_host::{ServiceLock, Store};
use sidekeep_protocol::SessionId;

use super::failure::Failure;
use crate::client::{Client, Mode, Target};

pub struct Workspace {
    pub target: Target,
    /// It was given with `--workspace`, so the commands that we suggest need that too.
    named: bool,
}

impl Workspace {
    pub fn find(folder: Option<&Path>) -> Result<Self, Failure> {
        let target = Target::find(folder).map_err(|refusal| Failure::usage(refusal.message))?;
        Ok(Self { target, named: folder.is_some() })
    }

    /// A client that starts no service and resumes no turn.
    pub fn reader(&self, name: &'static str) -> Client {
        Client::new(self.target.clone(), name, Mode::Read)
    }

    pub fn worker(&self, name: &'static str) -> Client {
        Client::new(self.target.clone(), name, Mode::Work)
    }

    /// `None` until a service has run here.
    pub fn store(&self) -> io::Result<Option<Store>> {
        Store::find(&self.target.folders, &self.target.workspace)
    }

    pub fn service_pid(&self) -> io::Result<Option<u32>> {
        self.store()?.map_or(Ok(None), |store| ServiceLock::holder(&store))
    }

    /// A command line that can be pasted into a shell.
    pub fn command(&self, arguments: &str) -> String {
        if !self.named {
            return format!("sidekeep {arguments}");
        }
        format!("sidekeep {arguments} --workspace {}", quoted(&self.target.workspace.to_string_lossy()))
    }

    pub fn session_command(&self, name: &str, session: &SessionId) -> String {
        self.command(&format!("{name} --session {session}"))
    }
}

fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
