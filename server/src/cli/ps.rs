//! `sidekeep ps`: the inbox, and after it the other sessions.

use serde::Serialize;
use serde_json::json;
use sidekeep_host::Store;
use sidekeep_protocol::SessionSummary;
use sidekeep_protocol::facts::NodeStatus;
use sidekeep_protocol::methods::{GetInbox, Inbox, InboxEntry, InboxKind, Sessions};

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;
use crate::client::{self, Client, Mode, Target};
use crate::show::{Line, sessions, style, words};

#[derive(Serialize)]
struct Service {
    workspace: String,
    running: bool,
    pid: Option<u32>,
    sessions: Vec<Root>,
    inbox: Inbox,
    /// Why the sessions could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Root {
    #[serde(flatten)]
    summary: SessionSummary,
    /// This counts subsessions at any depth.
    running_subsessions: usize,
    /// The number of running subsessions that stand still.
    #[serde(skip)]
    held: usize,
    /// Of the subsessions that wait for their model, the one that asks again first.
    #[serde(skip)]
    delayed: Option<SessionSummary>,
}

/// One workspace that cannot be read does not hide the others.
pub async fn list(workspace: &Workspace, all: bool, format: Format) -> Result<Exit, Failure> {
    let (mut services, mut gone) = (Vec::new(), 0);
    if all {
        for store in Store::all(&workspace.target.folders)? {
            let Some(root) = store.workspace() else { continue };
            let pid = client::service_pid(&store).await.map_err(Failure::from);
            // A service that outlives its folder is listed, since it may still be at work.
            if !format.json && matches!(root.try_exists(), Ok(false)) && matches!(pid, Ok(None)) {
                gone += 1;
                continue;
            }
            services.push(Service::read(Target { workspace: root, ..workspace.target.clone() }, pid).await);
        }
        services
            .sort_by_key(|service| (service.inbox.count == 0, !service.running, service.workspace.clone()));
    } else {
        services.push(Service::read(workspace.target.clone(), workspace.service_pid().await).await);
    }
    if format.json {
        output::json(json!({ "services": services }))?;
    } else if services.is_empty() && gone > 0 {
        output::line(
            "No workspace that still exists has sessions. `sidekeep session relink` lists the others.",
        )?;
    } else if services.is_empty() {
        output::line("No workspace has sessions yet.")?;
    } else {
        output::lines(&services.iter().map(Service::lines).collect::<Vec<_>>().join(&Line::default()))?;
    }
    let errors: Vec<String> = services
        .iter()
        .filter_map(|service| Some(format!("{}: {}", service.workspace, service.error.as_ref()?)))
        .collect();
    if errors.is_empty() { Ok(Exit::Done) } else { Err(Failure::failed(errors.join("\n"))) }
}

impl Service {
    async fn read(target: Target, pid: Result<Option<u32>, Failure>) -> Self {
        let workspace = target.workspace.to_string_lossy().into_owned();
        let request = Sessions { include_archived: None, ..Sessions::ALL };
        let mut client = Client::new(target, "ps", Mode::Read);
        // A service of an earlier release has no inbox, and its sessions are listed all the same.
        let inbox = client.call(&GetInbox {}).await.unwrap_or_default();
        let (sessions, error) = match client.call(&request).await {
            Ok(list) => {
                (Root::among(&list.sessions), pid.as_ref().err().map(|failure| failure.message.clone()))
            }
            Err(refusal) => (Vec::new(), Some(refusal.message)),
        };
        let pid = pid.unwrap_or_default();
        Self { workspace, running: pid.is_some(), pid, sessions, inbox, error }
    }

    fn lines(&self) -> Vec<Line> {
        let state =
            self.pid.map_or("service not running".to_owned(), |pid| format!("service running, pid {pid}"));
        let mut lines = vec![Line::of(style::BOLD, &self.workspace).and(style::DIM, format!(" · {state}"))];
        if !self.inbox.summary.is_empty() {
            let style = if self.inbox.count > 0 { style::WARNING } else { style::PLAIN };
            lines.push(Line::of(style, &self.inbox.summary));
        }
        if self.sessions.is_empty() {
            let why = if self.error.is_some() { "Its sessions cannot be read." } else { "No sessions yet." };
            lines.push(Line::of(style::DIM, why));
        }
        let entries = &self.inbox.entries;
        let place =
            |root: &Root| entries.iter().position(|entry| entry.session_id == root.summary.session_id);
        let mut roots: Vec<_> =
            self.sessions.iter().map(|root| (place(root).unwrap_or(usize::MAX), root)).collect();
        roots.sort_by_key(|(place, _)| *place);
        let rows: Vec<_> = roots.into_iter().map(|(place, root)| root.row(entries.get(place))).collect();
        lines.extend(sessions::table(&rows, output::width()));
        lines
    }
}

impl Root {
    fn among(sessions: &[SessionSummary]) -> Vec<Self> {
        let nodes = sessions.iter().filter_map(|session| session.node.as_ref());
        let running: Vec<_> = nodes.filter(|node| node.status == NodeStatus::Running).collect();
        let root = |summary: &SessionSummary| {
            let own = running.iter().filter(|node| node.root_id == summary.session_id);
            let held = own.clone().filter(|node| node.held).count();
            let is_delayed = |other: &&SessionSummary| {
                other.node.is_some() && *other.root() == summary.session_id && other.retry_at.is_some()
            };
            let delayed = sessions.iter().filter(is_delayed).min_by_key(|other| other.retry_at).cloned();
            Self { summary: summary.clone(), running_subsessions: own.count(), held, delayed }
        };
        sessions.iter().filter(|session| session.node.is_none()).map(root).collect()
    }

    fn row(&self, entry: Option<&InboxEntry>) -> SessionSummary {
        let counts = [(self.running_subsessions - self.held, "running"), (self.held, "held")];
        let counts = (counts.into_iter().filter(|(count, _)| *count > 0))
            .map(|(count, state)| format!("{} {state}", words::count(count, "subsession")));
        let of_a_child = self.delayed.iter().filter(|_| self.summary.retry_at.is_none());
        let of_a_child = of_a_child.filter_map(|child| {
            Some(format!("{} is {}", words::quoted(&child.title), child.detail.as_ref()?))
        });
        let retry_at = self.summary.retry_at.or_else(|| self.delayed.as_ref()?.retry_at);
        let next_try = retry_at.map(|retry_at| {
            format!(
                "next try in {}, or now with `sidekeep resume`",
                words::elapsed(retry_at.since(words::now()))
            )
        });
        // The other kinds are told by the status and the detail.
        let label =
            entry.filter(|entry| entry.kind == InboxKind::Finished).map(|entry| entry.label.to_lowercase());
        let files = entry.map(|entry| entry.unreviewed_files).filter(|files| *files > 0);
        let to_review = files.map(|files| format!("{} to review", words::count(files, "file")));
        let standing = label.into_iter().chain(self.summary.detail.clone());
        let parts: Vec<_> =
            standing.chain(counts).chain(of_a_child).chain(next_try).chain(to_review).collect();
        let detail = (!parts.is_empty()).then(|| parts.join(" · "));
        SessionSummary { detail, ..self.summary.clone() }
    }
}
