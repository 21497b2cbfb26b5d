//! Whether the journal can be written, and its latest sessions loaded.

use std::path::Path;

use rustix::fs::{Access, access, statvfs};
use sidekeep_protocol::methods::{Sessions, State};

use super::finding::{Check, Finding};
use crate::cli::show::words;
use crate::cli::workspace::Workspace;

const SESSIONS_LOADED: usize = 20;
const LITTLE_ROOM_MIB: u64 = 100;
const ELSEWHERE: &str = "or set SIDEKEEP_HOME to another folder";

pub async fn check(workspace: &Workspace) -> Vec<Finding> {
    let store = match workspace.store() {
        Ok(store) => store,
        Err(error) => {
            return vec![Check::Journal.error(error.to_string()).remedy(format!("Mend that, {ELSEWHERE}."))];
        }
    };
    let Some(store) = store else {
        let state = &workspace.target.folders.state;
        let none = || Check::Journal.ok(format!("no sessions yet; they will be kept in {}", state.display()));
        return vec![obstacle(state).unwrap_or_else(none)];
    };
    let file = store.journal();
    let mut findings = Vec::from_iter(obstacle(store.folder()).or_else(|| obstacle(&file)));
    let mut client = workspace.reader("doctor");
    let sessions = match client.call(&Sessions::ALL).await {
        Ok(list) => list.sessions,
        Err(refusal) => {
            let (stop, folder) = (workspace.command("server stop"), store.folder().display());
            let remedy = format!("To begin again with no sessions, run `{stop}` and move {folder} away.");
            findings.push(Check::Journal.error(refusal.message).remedy(remedy));
            return findings;
        }
    };
    for id in sessions.iter().take(SESSIONS_LOADED).map(|session| &session.session_id) {
        match client.call(&State { session_id: id.clone(), at_sequence: None }).await {
            Ok(state) => findings.extend(state.warnings.iter().map(|warning| {
                let remedy = "Nothing is lost, and the session's next turn mends it.";
                Check::Journal.warning(format!("session {id}: {warning}")).remedy(remedy)
            })),
            Err(refusal) => {
                let fork = workspace.session_command("fork --at SEQ", id);
                let remedy = format!("Other sessions work. To save what comes before the damage: {fork}");
                findings.push(Check::Journal.warning(refusal.message).remedy(remedy));
            }
        }
    }
    if findings.is_empty() {
        findings.push(Check::Journal.ok(format!(
            "{} in {}",
            words::count(sessions.len(), "session"),
            file.display()
        )));
    }
    findings
}

/// What stands in the way of writing at `path`, which need not exist yet.
fn obstacle(path: &Path) -> Option<Finding> {
    let nearest = path.ancestors().find(|place| place.exists())?;
    let name = nearest.display();
    if let Err(error) = access(nearest, Access::WRITE_OK) {
        let remedy = format!("Make it writable, {ELSEWHERE}.");
        return Some(Check::Journal.error(format!("cannot write to {name}: {error}")).remedy(remedy));
    }
    // Some file systems count no blocks at all.
    let disk = statvfs(nearest).ok().filter(|disk| disk.f_blocks > 0)?;
    let finding = match disk.f_bavail.saturating_mul(disk.f_frsize) >> 20 {
        0 => Check::Journal.error(format!("the disk of {name} is full")),
        free @ ..LITTLE_ROOM_MIB => Check::Journal.warning(format!("the disk of {name} has {free} MiB left")),
        _ => return None,
    };
    Some(finding.remedy(format!("Make room there, {ELSEWHERE}.")))
}
