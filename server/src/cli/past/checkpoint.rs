//! `sidekeep checkpoint`.

use clap::Subcommand;
use sidekeep_commands::{name_point, named_checkpoints};
use sidekeep_protocol::methods::{Checkpoints, CreateCheckpoint};

use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::output;
use crate::cli::workspace::{Workspace, quoted};
use crate::show::{Line, style, words};

#[derive(Subcommand)]
pub enum Command {
    /// Mark this point, to revert to it or fork from it later
    Create {
        /// A name that --at and --to will take
        #[arg(id = "name", value_name = "LABEL")]
        name: Option<String>,
        /// The same as LABEL
        #[arg(long, conflicts_with = "name")]
        label: Option<String>,
        #[command(flatten)]
        session: Session,
        #[command(flatten)]
        format: Format,
    },
    /// List a session's checkpoints, the oldest first
    List {
        #[command(flatten)]
        session: Session,
        #[command(flatten)]
        format: Format,
    },
}

pub async fn execute(workspace: &Workspace, command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Create { name, label, session, format } => {
            create(workspace, name.or(label), session, format).await
        }
        Command::List { session, format } => list(workspace, session, format).await,
    }
}

async fn create(
    workspace: &Workspace,
    label: Option<String>,
    session: Session,
    format: Format,
) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("checkpoint");
    let id = choice::find(&mut reader, session.prefix.as_deref(), Purpose::Continue).await?.session_id;
    let created =
        workspace.worker("checkpoint").call(&CreateCheckpoint { session_id: id.clone(), label }).await?;
    if format.json {
        output::json(created)?;
        return Ok(Exit::Done);
    }
    let name = name_point(&mut reader, &id, created.base_sequence).await?;
    let back = workspace.session_command(&format!("revert --to {}", quoted(&name.typed)), &id);
    output::lines(&[
        Line::of(style::PLAIN, format!("Made {}.", name.place)),
        Line::of(style::DIM, format!("To come back to it: {back}")),
    ])?;
    Ok(Exit::Done)
}

async fn list(workspace: &Workspace, session: Session, format: Format) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("checkpoint");
    let session_id = choice::find(&mut reader, session.prefix.as_deref(), Purpose::Look).await?.session_id;
    let list = reader.call(&Checkpoints { session_id: session_id.clone() }).await?;
    if format.json {
        output::json(list)?;
        return Ok(Exit::Done);
    }
    let named = named_checkpoints(&mut reader, &session_id).await?;
    let heading =
        if list.checkpoints.is_empty() { "No checkpoints yet." } else { "TAKEN      TRIGGER   POINT" };
    let rows = list.checkpoints.iter().map(|checkpoint| {
        let (age, trigger) =
            (words::age(checkpoint.created_at), sidekeep_view::gist::name(checkpoint.trigger));
        let at = checkpoint.base_sequence;
        let name = named.iter().find(|(point, _)| *point == at).map(|(_, name)| name.typed());
        let is_taken_over =
            |name: &str| named.iter().any(|(point, later)| *point > at && later.typed() == name);
        // The number is shown only where no words lead there.
        let point = match name {
            Some(name) if is_taken_over(&name) || name.parse::<u64>().is_ok() => format!("{at} ({name})"),
            Some(name) => name,
            None => at.to_string(),
        };
        Line::of(style::DIM, format!("{age:9}  {trigger:8}  ")).and(style::ACCENT, point)
    });
    output::lines(&[Line::of(style::DIM, heading)].into_iter().chain(rows).collect::<Vec<_>>())?;
    Ok(Exit::Done)
}
