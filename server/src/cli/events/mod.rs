//! `sidekeep events`.

mod query;
mod tail;
mod why;

use clap::Subcommand;
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{Event, Sequence};

use super::arguments::{Format, Session};
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output::{self, Reader};
use crate::client::pages::Pages;
use crate::show::events::Rows;

#[derive(Subcommand)]
pub enum Command {
    /// Show the last events, and with -f those that follow
    Tail(tail::Tail),
    /// Find events by type, time or text
    Query(query::Query),
    /// Show an event, and what led to it from your request
    Why(why::Why),
    /// Print every event as JSON Lines
    Dump {
        #[command(flatten)]
        session: Session,
        /// The output's format
        #[arg(long, default_value = "json", value_parser = ["json"])]
        format: String,
        /// The same as --format json
        #[arg(long)]
        json: bool,
    },
}

pub async fn execute(workspace: &Workspace, command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Tail(options) => tail::tail(workspace, options).await,
        Command::Query(options) => query::query(workspace, options).await,
        Command::Why(options) => why::why(workspace, options).await,
        Command::Dump { session, .. } => dump(workspace, session).await,
    }
}

async fn dump(workspace: &Workspace, session: Session) -> Result<Exit, Failure> {
    let mut client = workspace.reader("events");
    let session = choice::find(&mut client, session.prefix.as_deref(), Purpose::Look).await?;
    let mut pages = Pages::new(Events::after(session.session_id, Sequence::default()));
    while let Some(events) = pages.next(&mut client).await?
        && output::json_lines(&events)? == Reader::Listening
    {}
    Ok(Exit::Done)
}

fn print(events: &[Event], rows: &mut Rows, format: Format) -> Result<Reader, Failure> {
    if format.json {
        return output::json_lines(events);
    }
    output::print(|screen| events.iter().for_each(|event| rows.print(event, screen)))
}
