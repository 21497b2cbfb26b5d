//! Which of the editor's workspaces the interface is in. It is in one at a time, as there is one prompt.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use lsp_types::MessageType;
use sidekeep_host::Store;
use sidekeep_host::resolved;
use sidekeep_protocol::facts::Attachment;
use sidekeep_protocol::methods::Sessions;
use sidekeep_protocol::{Refusal, SessionSummary};

use super::chat::{Chat, is_active};
use super::invalid;
use crate::client::{Client, Mode, Target};

impl Chat {
    /// With no folder left it stays where it is, since the prompt would have nowhere to go.
    pub async fn set_roots(&mut self, roots: Vec<PathBuf>) -> Result<(), Refusal> {
        self.roots = roots;
        match self.roots.first().filter(|_| !self.roots.contains(&self.target.workspace)) {
            Some(first) if self.has_chosen => self.enter(first.clone()).await,
            Some(first) => {
                self.move_to(first.clone());
                self.watch().await
            }
            None => Ok(()),
        }
    }

    /// Moves to the workspace that was left, and gives its latest session. It starts no service.
    pub async fn return_to_latest(&mut self) -> Option<(Store, SessionSummary)> {
        let mut found = Vec::new();
        for root in &self.roots {
            let target = Target { workspace: root.clone(), ..self.target.clone() };
            if let Ok(Some(store)) = Store::find(&target.folders, root)
                && let Ok(list) = Client::new(target, "lsp", Mode::Read).call(&Sessions::default()).await
                && let Some(latest) = list.sessions.into_iter().min_by_key(|session| !is_active(session))
            {
                found.push((root.clone(), store, latest));
            }
        }
        let (root, store, latest) =
            found.into_iter().min_by_key(|(.., latest)| (!is_active(latest), Reverse(latest.updated_at)))?;
        self.move_to(root);
        Some((store, latest))
    }

    /// `name` is a workspace's path, or the end of it.
    pub async fn enter_named(&mut self, name: &str) -> Result<(), Refusal> {
        let path = if name.starts_with('/') { resolved(Path::new(name)) } else { name.into() };
        match self.roots.iter().filter(|root| root.ends_with(&path)).collect::<Vec<_>>()[..] {
            [root] => self.enter(root.clone()).await,
            _ => {
                let known: Vec<_> = self.roots.iter().map(|root| root.display().to_string()).collect();
                Err(invalid(format!("name one of the editor's folders: {}", known.join(", "))))
            }
        }
    }

    /// Moves to the file's workspace, so that what is asked about the file is asked where the agent can change it.
    pub async fn enter_home_of(&mut self, file: &Path) -> Result<(), Refusal> {
        let home = self.roots.iter().filter(|root| file.starts_with(root)).max();
        match home.filter(|_| !file.starts_with(&self.target.workspace)) {
            Some(home) => {
                // The attachments were gathered for the question that is now being asked there.
                let (home, gathered) = (home.clone(), std::mem::take(&mut self.draft.attachments));
                let entered = self.enter(home).await;
                self.draft.attachments.extend(gathered);
                entered
            }
            None => Ok(()),
        }
    }

    pub fn project_name(&self) -> String {
        self.inbox.as_ref().map(|inbox| inbox.project.name.clone()).unwrap_or_default()
    }

    pub fn has_other_folders(&self) -> bool {
        self.roots.iter().any(|other| *other != self.target.workspace)
    }

    /// An attachment waits with its whole path, as the prompt may yet go to another workspace.
    pub fn as_sent(&self, attachment: &Attachment) -> Attachment {
        let inner = |path: &String| {
            Some(Path::new(path).strip_prefix(&self.target.workspace).ok()?.display().to_string())
        };
        let path = attachment.path.as_ref().map(|path| inner(path).unwrap_or_else(|| path.clone()));
        Attachment { path, ..attachment.clone() }
    }

    async fn enter(&mut self, root: PathBuf) -> Result<(), Refusal> {
        if root != self.target.workspace {
            self.leave_draft().await?;
            self.report(MessageType::INFO, format!("now in {}", root.display()));
        }
        self.move_to(root);
        self.choose().await
    }

    /// The turns of the workspace that is left go on.
    fn move_to(&mut self, root: PathBuf) {
        if root != self.target.workspace {
            self.target.workspace = root;
            self.client = Client::new(self.target.clone(), "lsp", Mode::Work);
            self.show_session(None);
            self.inbox = None;
            self.has_chosen = false;
        }
    }
}
