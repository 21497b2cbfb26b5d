//! `sidekeep session export`, `import` and `relink`.

mod relink;

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, IsTerminal, Read};
use std::path::{self, Path, PathBuf};

use clap::Subcommand;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::methods::{ExportSession, ImportSession};
use tempfile::NamedTempFile;

use super::arguments::Format;
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::session::Subject;
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::{Line, sessions, style, words};

#[derive(Subcommand)]
pub enum Command {
    /// Write a session to stdout or a file, to import or to replay
    Export {
        #[command(flatten)]
        session: Subject,
        /// A file that does not exist yet [default: stdout]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Add an exported session to this workspace, and print its id
    Import {
        /// What `session export` wrote, or - for stdin
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Give a workspace that was moved its sessions back
    Relink {
        /// Where the workspace was [default: list the workspaces that are gone]
        #[arg(value_name = "OLD_PATH")]
        from: Option<PathBuf>,
    },
}

pub async fn execute(workspace: &Workspace, command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Export { session, output } => export(workspace, &session, output).await?,
        Command::Import { file, format } => import(workspace, &file, format).await?,
        Command::Relink { from } => relink::relink(workspace, from.as_deref()).await?,
    }
    Ok(Exit::Done)
}

/// Gives stdin, for a `-` in the place of a file.
pub fn stdin() -> Result<io::Stdin, Failure> {
    Some(io::stdin())
        .filter(|stdin| !stdin.is_terminal())
        .ok_or_else(|| Failure::usage("stdin is a terminal; name an export, or pipe one in"))
}

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

async fn export(workspace: &Workspace, session: &Subject, file: Option<PathBuf>) -> Result<(), Failure> {
    let file = file.filter(|file| !is_dash(file));
    if file.is_none() && io::stdout().is_terminal() {
        return Err(Failure::usage("an export is not for a terminal; add --output FILE, or a pipe"));
    }
    let mut client = workspace.reader("session");
    let session = choice::find(&mut client, session.prefix(), Purpose::Look).await?;
    let request = |path| ExportSession { session_id: session.session_id.clone(), path };
    if let Some(file) = file {
        let exported = client.call(&request(path::absolute(&file)?)).await?;
        let (name, events) = (sessions::name(&session), words::count(exported.events as usize, "event"));
        output::line(format!("Exported {name} to {}: {events}.", file.display()))?;
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let path = scratch.path().join("export");
    client.call(&request(path.clone())).await?;
    let mut exported = File::open(path)?;
    // A slow reader is the likely time for a Ctrl-C, which then leaves nothing.
    drop(scratch);
    match io::copy(&mut exported, &mut io::stdout().lock()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

async fn import(workspace: &Workspace, file: &Path, format: Format) -> Result<(), Failure> {
    let id = if is_dash(file) {
        import_stream(workspace, stdin()?, "stdin").await?
    } else {
        let unreadable = |error| Failure::usage(format!("cannot read {}: {error}", file.display()));
        match file.canonicalize().ok().filter(|path| path.is_file()) {
            Some(path) => workspace.worker("session").call(&ImportSession { path }).await?.session_id,
            // The path may be a shell's `<(zcat FILE)`, which only this process can open.
            None => {
                import_stream(workspace, File::open(file).map_err(unreadable)?, &file.to_string_lossy())
                    .await?
            }
        }
    };
    if format.json {
        output::json(serde_json::json!({ "sessionId": id }))?;
    } else {
        output::line(&id.0)?;
        let attach = workspace.session_command("attach", &id);
        output::remark(Line::of(style::DIM, "Imported. To go on with it: "), &attach);
    }
    Ok(())
}

async fn import_stream(workspace: &Workspace, stream: impl Read, name: &str) -> Result<SessionId, Failure> {
    let mut stream = BufReader::new(stream);
    let start = sidekeep_export::read_start(&mut stream)
        .map_err(|error| Failure::failed(format!("cannot import {name}: {error}")))?;
    let mut scratch = NamedTempFile::new()?;
    io::copy(&mut start.chain(stream), &mut scratch)
        .map_err(|error| Failure::failed(format!("cannot copy {name} to a temporary file: {error}")))?;
    match workspace.worker("session").call(&ImportSession { path: scratch.path().to_owned() }).await {
        Ok(created) => Ok(created.session_id),
        Err(mut refusal) => {
            refusal.message = refusal.message.replace(&*scratch.path().to_string_lossy(), name);
            Err(refusal.into())
        }
    }
}
