//! Reunites a workspace with its sessions, after a move that its inode did not survive.

use std::path::{self, Component, Path, PathBuf};

use sidekeep_host::Store;
use sidekeep_protocol::SessionSummary;
use sidekeep_protocol::methods::{ExportSession, ImportSession, Sessions};

use crate::cli::failure::Failure;
use crate::cli::output;
use crate::cli::workspace::Workspace;
use crate::client::{Client, Mode, Target, stop_service};
use crate::show::{safe, words};

pub async fn relink(workspace: &Workspace, from: Option<&Path>) -> Result<(), Failure> {
    let Target { folders, workspace: root, .. } = &workspace.target;
    let own = workspace.store()?;
    let Some(from) = from else { return Err(choices(workspace, "say where this workspace was").await?) };
    let stores = Store::all(folders)?;
    let store_of = |path: PathBuf| {
        let store = stores.iter().find(|store| store.workspace().as_ref() == Some(&path))?;
        Some((path, store))
    };
    let Some((old_path, old)) = spellings(from)?.into_iter().find_map(store_of) else {
        return Err(choices(workspace, &format!("no sessions are kept for {}", from.display())).await?);
    };
    if own.as_ref().is_some_and(|own| own.folder() == old.folder()) {
        output::line("This workspace has those sessions already.")?;
        return Ok(());
    }

    stop_service(old).await?;
    let present = sessions(&mut workspace.reader("session")).await?;
    if !present.is_empty() {
        let copied = copy(reader_at(workspace, &old_path), workspace, &present).await?;
        let (copied, folder) = (words::count(copied, "session"), old.folder().display());
        output::line(format!(
            "Copied {copied} from {}, since this workspace has its own too.",
            old_path.display()
        ))?;
        output::line(format!("The originals are still in {folder}."))?;
        return Ok(());
    }
    if let Some(empty) = own {
        stop_service(&empty).await?;
        if !sessions(&mut workspace.reader("session")).await?.is_empty() {
            return Err(Failure::failed("a session was begun here meanwhile; try again"));
        }
        empty.remove()?;
    }
    old.relink(folders, root)?;
    let moved = words::count(sessions(&mut workspace.reader("session")).await?.len(), "session");
    output::line(format!("Moved {moved} from {} to {}.", old_path.display(), root.display()))?;
    Ok(())
}

/// A workspace cannot have two journals, so the sessions are copied. This skips what is `present`, so it can be
/// repeated.
async fn copy(mut from: Client, to: &Workspace, present: &[SessionSummary]) -> Result<usize, Failure> {
    let mut missing = sessions(&mut from).await?;
    missing.retain(|session| present.iter().all(|other| other.session_id != session.session_id));
    let mut to = to.worker("session");
    for session in missing.iter().rev() {
        let scratch = tempfile::tempdir()?;
        let path = scratch.path().join("export");
        from.call(&ExportSession { session_id: session.session_id.clone(), path: path.clone() }).await?;
        to.call(&ImportSession { path }).await?;
    }
    Ok(missing.len())
}

/// Names the workspaces that have sessions and no folder.
async fn choices(workspace: &Workspace, problem: &str) -> Result<Failure, Failure> {
    let stores = Store::all(&workspace.target.folders)?;
    let mut gone: Vec<_> = stores.iter().filter_map(Store::workspace).filter(|path| !path.exists()).collect();
    gone.sort();
    let mut rows = String::new();
    for path in gone {
        let held = match sessions(&mut reader_at(workspace, &path)).await {
            Ok(sessions) if sessions.is_empty() => continue,
            Ok(sessions) => words::count(sessions.len(), "session"),
            Err(_) => "unreadable".to_owned(),
        };
        rows += &format!("\n  {}  ({held})", safe::defuse(&path.to_string_lossy()));
    }
    let command = workspace.command("session relink OLD_PATH");
    Ok(Failure::usage(match rows.as_str() {
        "" => {
            format!("{problem}; `{}` lists every workspace, for `{command}`", workspace.command("ps --all"))
        }
        rows => format!("{problem}; `{command}` takes one of these, whose folders are gone:{rows}"),
    }))
}

/// What a store may have recorded for `path`, whose end may be gone or be a symbolic link by now. The
/// spelling that follows the fewest links comes first.
fn spellings(path: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut plain = PathBuf::new();
    for part in path::absolute(path)?.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    let resolved = |start: &Path| Some(start.canonicalize().ok()?.join(plain.strip_prefix(start).ok()?));
    let mut spellings: Vec<_> = plain.ancestors().filter_map(resolved).collect();
    spellings.reverse();
    Ok(spellings)
}

fn reader_at(workspace: &Workspace, path: &Path) -> Client {
    Client::new(Target { workspace: path.to_owned(), ..workspace.target.clone() }, "session", Mode::Read)
}

async fn sessions(client: &mut Client) -> Result<Vec<SessionSummary>, Failure> {
    Ok(client.call(&Sessions { include_subsessions: None, ..Sessions::ALL }).await?.sessions)
}
