//! The editor's workspace folders, each with a service of its own, and which of them a request is for.
//!
//! The bridge carries the requests of the folder that came first. Those of the others go round it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use futures_util::future::select_all;
use lsp_types::Url;
use serde_json::Value;
use sidekeep_host::Folders;
use sidekeep_host::resolved;
use sidekeep_protocol::methods::{Events, Method, Prompt};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId};

use crate::client::{Client, Mode, Target};
use crate::rpc::{Call, Id, Relay};

const FOLDERS: usize = 64;
/// The workspaces of at most this many sessions are remembered.
const HOMES: usize = 4096;

pub struct Workspaces {
    state: Folders,
    /// The folders as the editor names them, each with its workspace. Those in one repository share that.
    folders: Vec<(PathBuf, PathBuf)>,
    bridged: Option<PathBuf>,
    others: BTreeMap<PathBuf, Relay>,
    homes: HashMap<SessionId, PathBuf>,
}

impl Workspaces {
    /// `bridged` is the workspace of the first of `folders`.
    pub fn new(bridged: &Target, folders: Vec<PathBuf>) -> Self {
        let mut workspaces = Self {
            state: bridged.folders.clone(),
            folders: Vec::new(),
            bridged: Some(bridged.workspace.clone()),
            others: BTreeMap::new(),
            homes: HashMap::new(),
        };
        folders.into_iter().for_each(|folder| workspaces.add(folder));
        workspaces
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        self.folders.iter().map(|(_, root)| root).filter(|root| seen.insert(*root)).cloned().collect()
    }

    fn add(&mut self, folder: PathBuf) {
        if self.folders.len() < FOLDERS && self.folders.iter().all(|(known, _)| *known != folder) {
            let root = Target::named(self.state.clone(), resolved(&folder)).workspace;
            self.folders.push((folder, root));
        }
    }

    /// Gives the answers to what was pending in a workspace that has gone with its last folder. Its turns go on.
    pub fn change(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) -> Vec<String> {
        self.folders.retain(|(known, _)| !removed.contains(known));
        added.into_iter().for_each(|folder| self.add(folder));
        let roots = self.roots();
        self.homes.retain(|_, root| roots.contains(root));
        let gone = self.others.extract_if(.., |root, _| !roots.contains(root));
        gone.flat_map(|(_, other)| other.abandon("the folder was removed from the workspace")).collect()
    }

    /// Returns true once, when the bridge's workspace has gone.
    pub fn release_bridge(&mut self) -> bool {
        self.bridged.take_if(|bridged| self.folders.iter().all(|(_, root)| root != bridged)).is_some()
    }

    /// Gives the call back if it is the bridge's to carry.
    pub async fn forward(&mut self, mut call: Call) -> Result<Option<Call>, Refusal> {
        let named = call.params.get("workspace").and_then(path_in);
        let root = self.route(&mut call.params).await?;
        if call.method == Prompt::NAME
            && let Some(params) = call.params.as_object_mut()
        {
            let target = Target { here: self.persons_folder(&root, named), ..self.target(&root) };
            params.entry("folder").or_insert_with(|| target.persons_folder().into());
        }
        if Some(&root) == self.bridged.as_ref() {
            return Ok(Some(call));
        }
        let target = self.target(&root);
        let other = self.others.entry(root).or_insert_with(|| Relay::new(super::client(target)));
        other.forward(call).await.map(|()| None)
    }

    /// Messages for the editor. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Vec<String> {
        if self.others.is_empty() {
            return std::future::pending().await;
        }
        select_all(self.others.values_mut().map(|other| Box::pin(other.next()))).await.0
    }

    pub fn has_room(&self) -> bool {
        self.others.values().all(|other| other.client.has_room())
    }

    pub fn owes_answers(&self) -> bool {
        self.others.values().any(Relay::owes_answers)
    }

    /// Gives the answers to the waits that it cancels.
    pub fn cancel_waits(&mut self, chosen: impl Fn(&Id) -> bool) -> Vec<String> {
        self.others.values_mut().flat_map(|other| other.cancel_waits(&chosen)).collect()
    }

    /// Takes `workspace` out of the params.
    async fn route(&mut self, params: &mut Value) -> Result<PathBuf, Refusal> {
        let named = params.as_object_mut().and_then(|params| params.remove("workspace"));
        let named = named.filter(|name| !name.is_null()).map(|name| self.named(&name)).transpose()?;
        let session =
            ["sessionId", "nodeId"].into_iter().find_map(|field| params[field].as_str()).map(SessionId::from);
        let known = session.as_ref().and_then(|session| self.homes.get(session));
        let likely = named
            .or(known.cloned())
            .or_else(|| self.folders.first().map(|(_, root)| root.clone()))
            .ok_or_else(|| {
                Refusal::new(ErrorCode::InvalidRequest, "the editor has no workspace folder; add one")
            })?;
        let is_in_doubt = known != Some(&likely) && self.folders.iter().any(|(_, root)| *root != likely);
        match session.filter(|_| is_in_doubt) {
            Some(session) => Ok(self.home(session, &likely).await.unwrap_or(likely)),
            None => Ok(likely),
        }
    }

    fn named(&self, name: &Value) -> Result<PathBuf, Refusal> {
        let path = path_in(name);
        let is_it = |(folder, root): &&(PathBuf, PathBuf)| {
            path.iter().any(|path| path == root || *path == resolved(folder))
        };
        self.folders.iter().find(is_it).map(|(_, root)| root.clone()).ok_or_else(|| {
            let known: Vec<_> = self.folders.iter().map(|(folder, _)| folder.display().to_string()).collect();
            let message = format!("workspace must be the path or URI of one of: {}", known.join(", "));
            Refusal::new(ErrorCode::InvalidParams, message).with("field", "workspace")
        })
    }

    /// Reads the journals, which starts no service. An imported session can be in two, so `likely` comes first.
    async fn home(&mut self, session: SessionId, likely: &Path) -> Option<PathBuf> {
        let query = Events { limit: Some(1), ..Events::after(session.clone(), Sequence(0)) };
        for root in [likely.to_owned()].into_iter().chain(self.roots()) {
            if Client::new(self.target(&root), "lsp", Mode::Watch).call(&query).await.is_ok() {
                if self.homes.len() == HOMES {
                    self.homes.clear();
                }
                self.homes.insert(session, root.clone());
                return Some(root);
            }
        }
        None
    }

    /// Of the editor's folders in a workspace, the one that a request has `named`, or else the first.
    fn persons_folder(&self, root: &Path, named: Option<PathBuf>) -> Option<PathBuf> {
        let within = self.folders.iter().filter(|(_, workspace)| workspace == root);
        within.map(|(folder, _)| resolved(folder)).min_by_key(|folder| Some(folder) != named.as_ref())
    }

    fn target(&self, root: &Path) -> Target {
        Target { folders: self.state.clone(), workspace: root.to_owned(), here: None }
    }
}

/// The path that a request's `workspace` names, as a path or a URI.
fn path_in(name: &Value) -> Option<PathBuf> {
    let text = name.as_str()?;
    let path = Url::parse(text).ok().and_then(|uri| uri.to_file_path().ok()).unwrap_or_else(|| text.into());
    path.is_absolute().then(|| resolved(&path))
}
