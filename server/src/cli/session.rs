//! `sidekeep session`: listing, naming and putting away.

use clap::{Args, Subcommand};
use sidekeep_journal::Journal;
use sidekeep_protocol::SessionSummary;
use sidekeep_protocol::methods::{ArchiveSession, DeleteSession, RenameSession, SessionList, Sessions};

use super::arguments::{Format, Session};
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::input::lines;
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::{Line, sessions, style, words};

#[derive(Subcommand)]
pub enum Command {
    /// List the workspace's sessions, the latest first
    List {
        /// List archived ones too
        #[arg(long, short)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Find words in all of the workspace's sessions, the latest first
    Search(super::search::Options),
    /// Give a session another title
    #[command(allow_missing_positional = true)]
    Rename {
        #[command(flatten)]
        session: Subject,
        /// The new title
        title: String,
    },
    /// Leave a session out of lists; nothing of it is lost
    Archive {
        #[command(flatten)]
        session: Subject,
        /// Bring it back
        #[arg(long)]
        undo: bool,
    },
    /// Delete a session for good, and free its space
    Delete {
        #[command(flatten)]
        session: Subject,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    #[command(flatten)]
    Transfer(super::transfer::Command),
}

/// A session that is named with or without `--session`.
#[derive(Args)]
pub struct Subject {
    /// The same as --session ID
    #[arg(conflicts_with = "session")]
    id: Option<String>,
    #[command(flatten)]
    flag: Session,
}

impl Subject {
    pub fn prefix(&self) -> Option<&str> {
        self.id.as_deref().or(self.flag.prefix.as_deref())
    }

    async fn find(&self, workspace: &Workspace) -> Result<SessionSummary, Failure> {
        choice::find(&mut workspace.reader("session"), self.prefix(), Purpose::Continue).await
    }
}

pub async fn execute(workspace: &Workspace, command: Command) -> Result<Exit, Failure> {
    match command {
        Command::List { all, format } => list(workspace, all, format).await,
        Command::Search(options) => super::search::search(workspace, options).await,
        Command::Rename { session, title } => rename(workspace, session.find(workspace).await?, title).await,
        Command::Archive { session, undo } => archive(workspace, session.find(workspace).await?, !undo).await,
        Command::Delete { session, yes } => delete(workspace, session.find(workspace).await?, yes).await,
        Command::Transfer(command) => super::transfer::execute(workspace, command).await,
    }
}

async fn list(workspace: &Workspace, all: bool, format: Format) -> Result<Exit, Failure> {
    let everything =
        workspace.reader("session").call(&Sessions { include_subsessions: None, ..Sessions::ALL }).await?;
    let (sessions, hidden): (Vec<_>, Vec<_>) =
        everything.sessions.into_iter().partition(|session| all || !session.archived);
    if format.json {
        output::json(SessionList { sessions })?;
        return Ok(Exit::Done);
    }
    let mut lines = sessions::table(&sessions, output::width());
    if !hidden.is_empty() {
        let (count, all) = (words::count(hidden.len(), "archived session"), "session list --all");
        lines.push(Line::of(style::DIM, format!("{count}: see `{}`", workspace.command(all))));
    } else if sessions.is_empty() {
        lines.push(Line::of(style::DIM, "No sessions yet."));
    }
    output::lines(&lines)?;
    Ok(Exit::Done)
}

async fn rename(workspace: &Workspace, session: SessionSummary, title: String) -> Result<Exit, Failure> {
    let done = format!("Session {} is now \"{}\".", session.session_id, title.trim());
    workspace.worker("session").call(&RenameSession { session_id: session.session_id, title }).await?;
    output::line(done)?;
    Ok(Exit::Done)
}

async fn archive(workspace: &Workspace, session: SessionSummary, archived: bool) -> Result<Exit, Failure> {
    let (id, name) = (&session.session_id, sessions::name(&session));
    let request = ArchiveSession { session_id: id.clone(), archived: Some(archived) };
    workspace.worker("session").call(&request).await?;
    if archived {
        let back = workspace.command(&format!("session archive {id} --undo"));
        output::lines(&[
            Line::of(style::PLAIN, format!("Archived {name}.")),
            Line::of(style::DIM, format!("To bring it back: {back}")),
        ])?;
    } else {
        output::line(format!("Brought back {name}."))?;
    }
    Ok(Exit::Done)
}

async fn delete(workspace: &Workspace, session: SessionSummary, yes: bool) -> Result<Exit, Failure> {
    let name = sessions::name(&session);
    let question = format!("Delete {name} and all that it could undo? It cannot be brought back.");
    if !yes && lines::person_is_there() && !lines::confirm(&question).await {
        return Err(Failure::interrupted("Nothing was deleted."));
    }
    workspace.worker("session").call(&DeleteSession { session_id: session.session_id }).await?;
    output::line(format!("Deleted {name}."))?;
    if let Some(store) = workspace.store()?.filter(|store| Journal::has_remnants(&store.journal())) {
        output::warn(&[format!(
            "its text is not yet erased from the journal's free space. That is tried again shortly, \
             and at each start of the service. {} names any failure",
            store.log().display()
        )]);
    }
    Ok(Exit::Done)
}
