//! `sidekeep usage`.

use std::time::Duration;

use clap::Args;
use jiff::tz::TimeZone;
use sidekeep_protocol::Timestamp;
use sidekeep_protocol::methods::GetUsage;
use sidekeep_view::usage;

use super::arguments::Format;
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::output;
use super::workspace::Workspace;
use crate::show::{Line, style};

#[derive(Args)]
pub struct Usage {
    /// Only this session, with its turns, its window and its cache misses
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The same, for the latest session
    #[arg(long, short, conflicts_with = "session")]
    last: bool,
    /// Only the requests of this much time until now, such as 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    #[command(flatten)]
    format: Format,
}

pub async fn usage(workspace: &Workspace, options: Usage) -> Result<Exit, Failure> {
    let mut client = workspace.reader("usage");
    let mut query =
        GetUsage { time_zone: TimeZone::system().iana_name().map(str::to_owned), ..GetUsage::default() };
    if options.last || options.session.is_some() {
        let session = choice::find(&mut client, options.session.as_deref(), Purpose::Look).await?;
        query.session_id = Some(session.session_id);
    }
    let ago = |time: Duration| i64::try_from(time.as_millis()).unwrap_or(i64::MAX);
    query.since = options
        .since
        .map(|time| Timestamp(jiff::Timestamp::now().as_millisecond().saturating_sub(ago(time))));
    let report = client.call(&query).await?;
    if options.format.json {
        output::json(&report)?;
        return Ok(Exit::Done);
    }
    let mut lines = vec![Line::of(style::BOLD, usage::total(&report))];
    for (heading, rows) in usage::tables(&report) {
        lines.extend([Line::default(), Line::of(style::BOLD, heading)]);
        lines.extend(rows.into_iter().map(|row| Line::of(style::PLAIN, format!("  {row}"))));
    }
    if query.session_id.is_none() && report.total.requests > 0 {
        let advice =
            format!("For a session's turns, window and cache misses: {}", workspace.command("usage --last"));
        lines.extend([Line::default(), Line::of(style::DIM, advice)]);
    }
    output::lines(&lines)?;
    Ok(Exit::Done)
}
