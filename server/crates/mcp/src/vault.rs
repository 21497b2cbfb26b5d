//! Keeps what `sidekeep mcp login` was given, in files that only the user can read.
//!
//! They lie in the state folder, which no sandboxed command sees. A file is replaced as a whole, so a reader
//! needs no lock.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rmcp::transport::auth::{AuthorizationMetadata, StoredCredentials};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sidekeep_domain::{McpInput, digest};
use tempfile::NamedTempFile;
use url::Url;

use crate::limits;

#[derive(Clone)]
pub struct Vault {
    folder: PathBuf,
}

/// It belongs to a server's address, so all workspaces share it and no other address is sent it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub credentials: StoredCredentials,
    pub client_secret: Option<String>,
    /// A renewal goes to the authorization server of the login, whichever one the server names by then.
    pub metadata: AuthorizationMetadata,
    pub resource: String,
    /// The scopes that the server has missed since, which the next login asks for.
    #[serde(default)]
    pub wanted_scopes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct GivenInput {
    pub value: String,
    pub is_password: bool,
}

impl Login {
    pub fn token(&self, name: &str) -> Option<String> {
        Some(self.field(name).as_str()?.to_owned())
    }

    pub fn field(&self, name: &str) -> serde_json::Value {
        serde_json::to_value(&self.credentials.token_response).unwrap_or_default()[name].clone()
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> + use<> {
        let tokens = ["access_token", "refresh_token", "id_token"].map(|name| self.token(name));
        tokens.into_iter().flatten().chain(self.client_secret.clone())
    }
}

impl Vault {
    /// What the mark of a redacted token calls it.
    pub(crate) const LABEL: &'static str = "an MCP login";

    pub fn in_state(state: &Path) -> Self {
        Self { folder: state.join("mcp-logins") }
    }

    /// It changes with each login.
    pub(crate) fn stamp(&self) -> Option<SystemTime> {
        self.folder.metadata().and_then(|folder| folder.modified()).ok()
    }

    pub(crate) fn login(&self, url: &Url) -> Option<Login> {
        read(&self.login_file(url))
    }

    pub(crate) fn save_login(&self, url: &Url, login: &Login) -> Result<(), String> {
        write_privately(&self.login_file(url), login)
    }

    /// Says whether there was one.
    pub(crate) fn forget_login(&self, url: &Url) -> Result<bool, String> {
        remove(&self.login_file(url))
    }

    /// Whoever changes a login holds this, in any process. A refresh token may be good for one use only, and
    /// some servers end the whole login when they see one twice.
    pub(crate) async fn lock_login(&self, url: &Url) -> Result<File, String> {
        let path = self.login_file(url).with_extension("lock");
        let problem = |error: io::Error| format!("cannot lock {}: {error}", path.display());
        private_folder(&self.folder).map_err(problem)?;
        let file = File::options().create(true).append(true).mode(0o600).open(&path).map_err(problem)?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if began.elapsed() < limits::RENEWAL => {}
                Err(error) => return Err(problem(error.into())),
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub(crate) fn inputs(&self, root: &Path, server: &str) -> BTreeMap<String, GivenInput> {
        read(&self.inputs_file(root, server)).unwrap_or_default()
    }

    /// They count for this workspace's server alone, since another project may use the same ids.
    pub fn save_inputs(
        &self,
        root: &Path,
        server: &str,
        given: &[(&McpInput, String)],
    ) -> Result<(), String> {
        let mut inputs = self.inputs(root, server);
        for (McpInput { id, is_password, .. }, value) in given {
            inputs.insert(id.clone(), GivenInput { value: value.clone(), is_password: *is_password });
        }
        write_privately(&self.inputs_file(root, server), &inputs)
    }

    pub(crate) fn inputs_stamp(&self, root: &Path, server: &str) -> Option<SystemTime> {
        self.inputs_file(root, server).metadata().and_then(|file| file.modified()).ok()
    }

    pub fn has_input(&self, root: &Path, server: &str, id: &str) -> bool {
        self.inputs(root, server).contains_key(id)
    }

    pub(crate) fn forget_inputs(&self, root: &Path, server: &str) -> Result<bool, String> {
        remove(&self.inputs_file(root, server))
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for file in self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if file.extension().is_some_and(|kind| kind == "login") {
                secrets.extend(read::<Login>(&file).iter().flat_map(Login::secrets));
            } else if file.extension().is_some_and(|kind| kind == "inputs") {
                let inputs: BTreeMap<String, GivenInput> = read(&file).unwrap_or_default();
                secrets
                    .extend(inputs.into_values().filter(|input| input.is_password).map(|input| input.value));
            }
        }
        secrets
    }

    fn login_file(&self, url: &Url) -> PathBuf {
        self.folder.join(format!("{}.login", digest(url.as_str().as_bytes())))
    }

    fn inputs_file(&self, root: &Path, server: &str) -> PathBuf {
        self.folder.join(format!(
            "{}.inputs",
            digest(root.join(format!("mcp-{server}")).as_os_str().as_encoded_bytes())
        ))
    }
}

/// A file that is damaged counts as absent, so that a new login mends it.
pub(crate) fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

pub(crate) fn write_privately(file: &Path, value: &impl Serialize) -> Result<(), String> {
    let write = || -> io::Result<()> {
        let folder = file.parent().ok_or(ErrorKind::InvalidInput)?;
        private_folder(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        io::Write::write_all(&mut draft, &serde_json::to_vec(value)?)?;
        draft.as_file().sync_all()?;
        draft.persist(file)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(|error| format!("cannot write {}: {error}", file.display()))
}

fn private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn remove(file: &Path) -> Result<bool, String> {
    match fs::remove_file(file) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(format!("cannot remove {}: {error}", file.display())),
    }
}
