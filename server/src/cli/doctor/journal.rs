//! Whether the journal can be written, is sound, and its latest sessions loaded.

use std::path::Path;

use rustix::fs::{Access, access, statvfs};
use sidekeep_host::Store;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::methods::{Sessions, State};

use super::finding::{Check, Finding};
use crate::cli::workspace::Workspace;
use crate::show::words;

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
    let listed = client.call(&Sessions::ALL).await;
    let sessions = match (Journal::open_for_reading(Some(&file)).and_then(|journal| journal.check()), listed)
    {
        (Ok(()), Ok(list)) => list.sessions,
        (Err(Error::Corrupt(cause)), listed) => {
            let finding = Check::Journal.error(format!("{}: it is damaged ({cause})", file.display()));
            findings.push(finding.remedy(salvage(workspace, &store, listed.is_ok())));
            return findings;
        }
        // Any other fault names its own remedy.
        (Err(error), _) => {
            findings.push(Check::Journal.error(format!("cannot read {}: {error}", file.display())));
            return findings;
        }
        (Ok(()), Err(refusal)) => {
            findings.push(Check::Journal.error(refusal.message).remedy(salvage(workspace, &store, false)));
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

fn salvage(workspace: &Workspace, store: &Store, lists_sessions: bool) -> String {
    let [stop, export, import] =
        ["server stop", "session export", "session import"].map(|name| workspace.command(name));
    let afresh = format!("run `{stop}` and move {} away", store.folder().display());
    if lists_sessions {
        format!(
            "Restore a backup. Or save each session with `{export}`, then {afresh}, and bring them back with `{import}`."
        )
    } else {
        format!("Restore a backup. To begin again with no sessions, {afresh}.")
    }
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
