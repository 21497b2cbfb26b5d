//! `sidekeep events query`.

use clap::Args;
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{Fact, Sequence, Timestamp, limits};

use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::output::{self, Reader};
use crate::cli::workspace::Workspace;
use crate::client::pages::Pages;
use crate::show::events::Rows;
use crate::show::{Line, clock};

#[derive(Args)]
pub struct Query {
    /// Only these types, such as UserInput,ToolResult
    #[arg(long = "type", short, value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// From this long ago (10m), or this time (14:30, 2026-03-01)
    #[arg(long, value_name = "WHEN", value_parser = clock::parse)]
    since: Option<Timestamp>,
    /// Up to then
    #[arg(long, value_name = "WHEN", value_parser = clock::parse)]
    until: Option<Timestamp>,
    /// Only those that hold this text, in any case
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Only those after this event
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
    /// Only those before this event
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    /// Put the newest first
    #[arg(long, short)]
    reverse: bool,
    /// Stop after this many
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

pub async fn query(workspace: &Workspace, options: Query) -> Result<Exit, Failure> {
    let mut client = workspace.reader("events");
    let session = choice::find(&mut client, options.session.prefix.as_deref(), Purpose::Look).await?;
    let types: Vec<_> = options.types.iter().map(|name| known(name).unwrap_or(name).to_owned()).collect();
    let mut rows = Rows::new(session.sequence).finding(options.grep.as_deref());
    let mut pages = Pages::new(Events {
        session_id: session.session_id,
        after_sequence: options.after.map(Sequence),
        before_sequence: options.before.map(Sequence),
        types: Some(types).filter(|types| !types.is_empty()),
        since: options.since,
        until: options.until,
        grep: options.grep,
        newest_first: Some(options.reverse),
        limit: None,
        gists: None,
    });
    let (most, mut found) = (options.limit.map_or(usize::MAX, |limit| limit as usize), 0);
    while found < most {
        pages.query.limit = Some(limits::PAGE_EVENTS.min(most - found));
        let Some(events) = pages.next(&mut client).await? else { break };
        found += events.len();
        if super::print(&events, &mut rows, options.format)? == Reader::Gone {
            break;
        }
    }
    // A later release may have stored a type that this one does not know, so only its absence is a mistake.
    match (found, options.types.iter().find(|name| known(name).is_none())) {
        (0, Some(unknown)) => {
            let types = Fact::TYPES.join(", ");
            return Err(Failure::usage(format!("there is no event type {unknown:?}; the types are {types}")));
        }
        (0, None) if !options.format.json => output::remark(Line::default(), "No event matches."),
        _ => {}
    }
    Ok(Exit::Done)
}

fn known(name: &str) -> Option<&'static str> {
    let name = name.trim().replace(['_', '-'], "");
    Fact::TYPES.iter().copied().find(|known| known.eq_ignore_ascii_case(&name))
}
