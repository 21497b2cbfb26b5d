//! `sidekeep server`.

use serde_json::json;
use sidekeep_host::Store;
use sidekeep_service::{Options, ServeError};

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;
use crate::client::stop_service;
use crate::show::{Line, style};

pub async fn start(workspace: &Workspace, format: Format) -> Result<Exit, Failure> {
    let mut client = workspace.worker("server");
    client.connect().await?;
    status(workspace, format).await
}

pub fn serve(workspace: &Workspace, format: Format) -> Result<Exit, Failure> {
    let (folders, root) = (workspace.target.folders.clone(), workspace.target.workspace.clone());
    let store = Store::find_or_create(&folders, &root)?;
    let options = Options {
        folders,
        home: crate::client::home(),
        store: store.clone(),
        workspace: root,
        environment: Some(crate::client::environment()),
    };
    // Asking the lock for its holder would drop it.
    let announce = || drop(describe(workspace, Some(&store), Some(std::process::id()), format));
    match sidekeep_service::serve(options, announce) {
        Ok(()) => Ok(Exit::Done),
        Err(ServeError::Failed(message)) => Err(Failure::failed(message)),
        Err(ServeError::AlreadyRunning) => {
            let stop = workspace.command("server stop");
            Err(Failure::failed(format!("this workspace's service is already running; `{stop}` stops it")))
        }
    }
}

pub async fn stop(workspace: &Workspace) -> Result<Exit, Failure> {
    let stopped = match workspace.store()? {
        Some(store) => stop_service(&store).await?,
        None => false,
    };
    output::line(if stopped { "The service has stopped." } else { "The service is not running." })?;
    Ok(Exit::Done)
}

pub async fn status(workspace: &Workspace, format: Format) -> Result<Exit, Failure> {
    describe(workspace, workspace.store()?.as_ref(), workspace.service_pid().await?, format)
}

fn describe(
    workspace: &Workspace,
    store: Option<&Store>,
    pid: Option<u32>,
    format: Format,
) -> Result<Exit, Failure> {
    let root = workspace.target.workspace.to_string_lossy();
    let log = store.map(|store| store.log().to_string_lossy().into_owned());
    if format.json {
        output::json(json!({ "running": pid.is_some(), "pid": pid, "workspace": root, "log": log }))?;
        return Ok(Exit::Done);
    }
    let state = match pid {
        Some(pid) => format!("The service is running (pid {pid})."),
        None => "The service is not running.".to_owned(),
    };
    let mut lines =
        vec![Line::of(style::PLAIN, state), Line::of(style::DIM, "  workspace  ").and(style::PLAIN, root)];
    lines.extend(log.map(|log| Line::of(style::DIM, "  log        ").and(style::PLAIN, log)));
    output::lines(&lines)?;
    Ok(Exit::Done)
}
