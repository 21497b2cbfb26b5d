//! The workspace that a command is about.

use std::io;
use std::path::{Path, PathBuf};

use sidekeep_host::Store;
use sidekeep_host::resolved;
use sidekeep_protocol::SessionId;

use super::failure::Failure;
use crate::client::{self, Client, Mode, Target};
use crate::show::safe;

pub struct Workspace {
    pub target: Target,
    /// The workspace was given with `--workspace`, so the commands that we suggest need that too.
    named: bool,
}

impl Workspace {
    pub fn find(folder: Option<&Path>) -> Result<Self, Failure> {
        let target = Target::find(folder).map_err(|refusal| Failure::usage(refusal.message))?;
        Ok(Self { target, named: folder.is_some() })
    }

    /// The project's name, which is that of its folder.
    pub fn name(&self) -> String {
        let root = &self.target.workspace;
        root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned()
    }

    /// A client that starts no service and resumes no turn.
    pub fn reader(&self, name: &'static str) -> Client {
        Client::new(self.target.clone(), name, Mode::Read)
    }

    /// A reader for a long watch: it is no client of the service.
    pub fn watcher(&self, name: &'static str) -> Client {
        Client::new(self.target.clone(), name, Mode::Watch)
    }

    pub fn worker(&self, name: &'static str) -> Client {
        Client::new(self.target.clone(), name, Mode::Work)
    }

    /// Gives `None` until the workspace has a store.
    pub fn store(&self) -> io::Result<Option<Store>> {
        Store::find(&self.target.folders, &self.target.workspace)
    }

    pub async fn service_pid(&self) -> Result<Option<u32>, Failure> {
        let Some(store) = self.store()? else { return Ok(None) };
        Ok(client::service_pid(&store).await?)
    }

    /// Gives the paths as events hold them, or `None` if none is given. A relative one starts from the current
    /// folder if that is in the workspace, and else from the workspace.
    pub fn paths(&self, given: &[PathBuf]) -> Result<Option<Vec<String>>, Failure> {
        let root = &self.target.workspace;
        let here = std::env::current_dir().ok().filter(|here| here.starts_with(root));
        let held = |path: &PathBuf| {
            let whole = resolved(&here.as_ref().unwrap_or(root).join(path));
            match whole.strip_prefix(root).unwrap_or(&whole).to_str() {
                Some("") => Ok(".".to_owned()),
                Some(held) => Ok(held.to_owned()),
                None => Err(Failure::usage(format!("the path {} is not UTF-8", path.display()))),
            }
        };
        (!given.is_empty()).then(|| given.iter().map(held).collect()).transpose()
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

/// Quotes one word for a shell, so that it also stays the same word once it has been shown and pasted.
pub fn quoted(word: &str) -> String {
    if word.contains('\t') || safe::reveal(word) != word {
        let spell = |byte: u8| match byte {
            b'\n' => r"\n".to_owned(),
            b' '..=b'~' if !br"'\!".contains(&byte) => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        };
        return format!("$'{}'", word.bytes().map(spell).collect::<String>());
    }
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c)) {
        return word.to_owned();
    }
    // Fish reads a backslash even within single quotes.
    let escape = |c: char| if matches!(c, '\'' | '\\') { format!("'\\{c}'") } else { c.to_string() };
    format!("'{}'", word.chars().map(escape).collect::<String>())
}
