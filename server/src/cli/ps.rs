//! `sidekeep ps`.

use std::io;

use serde::Serialize;
use serde_json::json;
use sidekeep_host::{ServiceLock, Store};
use sidekeep_protocol::{SessionSummary, Status};

use super::arguments::Format;
use super::choice::Choice;
use super::failure::{Exit, Failure};
use super::show::{Line, output, style, words};
use super::workspace::Workspace;
use crate::client::{Client, Mode, Target};

const TITLE_WIDTH: usize = 80;

#[derive(Serialize)]
struct Service {
    workspace: String,
    running: bool,
    pid: Option<u32>,
    sessions: Vec<SessionSummary>,
    /// Why the sessions could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// One workspace that cannot be read does not hide the others.
pub async fn list(workspace: &Workspace, all: bool, format: Format) -> Result<Exit, Failure> {
    let mut services = Vec::new();
    if all {
        for store in Store::all(&workspace.target.folders)? {
            let Some(root) = store.workspace() else { continue };
            let target = Target { folders: workspace.target.folders.clone(), workspace: root };
            services.push(Service::read(target, ServiceLock::holder(&store)).await);
        }
        services.sort_by(|a, b| (b.running, &a.workspace).cmp(&(a.running, &b.workspace)));
    } else {
        services.push(Service::read(workspace.target.clone(), workspace.service_pid()).await);
    }
    if format.json {
        output::json(json!({ "services": services }))?;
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
    async fn read(target: Target, pid: io::Result<Option<u32>>) -> Self {
        let workspace = target.workspace.to_string_lossy().into_owned();
        let (sessions, error) = match Choice::load(&mut Client::new(target, "ps", Mode::Read)).await {
            Ok(Choice(sessions)) => (sessions, pid.as_ref().err().map(io::Error::to_string)),
            Err(refusal) => (Vec::new(), Some(refusal.message)),
        };
        let pid = pid.unwrap_or_default();
        Self { workspace, running: pid.is_some(), pid, sessions, error }
    }

    fn lines(&self) -> Vec<Line> {
        let state =
            self.pid.map_or("service not running".to_owned(), |pid| format!("service running, pid {pid}"));
        let mut lines = vec![Line::of(style::BOLD, &self.workspace).and(style::DIM, format!(" · {state}"))];
        let Some(width) = self.sessions.iter().map(|session| session.session_id.0.len().max(7)).max() else {
            let why = if self.error.is_some() { "Its sessions cannot be read." } else { "No sessions yet." };
            lines.push(Line::of(style::DIM, why));
            return lines;
        };
        lines.push(Line::of(
            style::DIM,
            format!("{:width$}  {:11}  {:9}  TITLE", "SESSION", "STATUS", "UPDATED"),
        ));
        for session in &self.sessions {
            let colour = match session.status {
                Status::Idle => style::PLAIN,
                Status::Running => style::GOOD,
                Status::Waiting | Status::Interrupted => style::WARNING,
            };
            let row = Line::of(style::ACCENT, format!("{:width$}  ", session.session_id))
                .and(colour, format!("{:11}  ", words::status(session.status)))
                .and(style::DIM, format!("{:9}  ", words::age(session.updated_at)));
            lines.push(row.then(Line::of(style::PLAIN, &session.title).clip(TITLE_WIDTH)));
            lines.extend(
                session
                    .detail
                    .iter()
                    .map(|detail| Line::of(style::DIM, format!("{:width$}  └ {detail}", ""))),
            );
        }
        lines
    }
}
