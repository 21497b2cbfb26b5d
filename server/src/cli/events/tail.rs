//! `sidekeep events tail`.
//!
//! It reads the journal and is no client of the service, so following keeps no service alive, and goes on
//! through stops, crashes and upgrades.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::Args;
use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{ErrorCode, Sequence, SessionId, SessionSummary, Timestamp};

use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{Choice, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::output::{self, Reader};
use crate::cli::workspace::Workspace;
use crate::client::Client;
use crate::client::pages::Pages;
use crate::show::events::Rows;
use crate::show::{Line, sessions, style, words};

/// The pause between looks doubles from the shortest to the longest while nothing happens.
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

#[derive(Args)]
pub struct Tail {
    /// Keep following; without --session, whichever session is at work
    #[arg(long, short)]
    follow: bool,
    /// How many of the last events to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: u64,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

struct Follower {
    client: Client,
    format: Format,
    began: Timestamp,
    /// The last event seen of each session.
    seen: BTreeMap<SessionId, Sequence>,
    /// The session that the last rows were of.
    showing: Option<(SessionId, Rows)>,
}

pub async fn tail(workspace: &Workspace, options: Tail) -> Result<Exit, Failure> {
    let (began, mut client) = (words::now(), workspace.watcher("events"));
    let choice = Choice::load(&mut client).await?;
    let seen = choice.0.iter().map(|session| (session.session_id.clone(), session.sequence)).collect();
    let mut follower = Follower { client, format: options.format, began, seen, showing: None };
    let prefix = options.session.prefix.as_deref();
    if options.follow && prefix.is_none() && choice.latest().is_none() {
        output::remark(Line::default(), "No session yet; waiting for one.");
        return follower.follow(workspace, None).await;
    }
    let session = choice.pick(prefix, Purpose::Look)?;
    let start = Sequence(session.sequence.0.saturating_sub(options.limit));
    follower.seen.insert(session.session_id.clone(), start);
    if follower.catch_up(session).await? == Reader::Gone || !options.follow {
        return Ok(Exit::Done);
    }
    follower.follow(workspace, prefix.and(Some(&session.session_id))).await
}

impl Follower {
    async fn follow(&mut self, workspace: &Workspace, only: Option<&SessionId>) -> Result<Exit, Failure> {
        let mut pause = SHORTEST_PAUSE;
        while output::reader() == Reader::Listening {
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            let Choice(mut sessions) = Choice::load(&mut self.client).await?;
            if sessions.is_empty() {
                // The journal may not have been there to open.
                self.client = workspace.watcher("events");
            }
            if let Some(only) = only {
                sessions.retain(|session| session.session_id == *only);
                if sessions.is_empty() {
                    return Err(Failure::failed(format!("session {only} was deleted")));
                }
            }
            sessions.retain(|session| self.seen.get(&session.session_id) < Some(&session.sequence));
            for session in sessions.iter().rev() {
                pause = SHORTEST_PAUSE;
                if self.catch_up(session).await? == Reader::Gone {
                    return Ok(Exit::Done);
                }
            }
        }
        Ok(Exit::Done)
    }

    async fn catch_up(&mut self, session: &SessionSummary) -> Result<Reader, Failure> {
        let id = &session.session_id;
        let seen = self.seen.insert(id.clone(), session.sequence);
        let mut pages = Pages::new(Events {
            before_sequence: Some(session.sequence.next()),
            // What a fork or an import has copied is no news.
            since: seen.is_none().then_some(self.began),
            ..Events::after(id.clone(), seen.unwrap_or_default())
        });
        loop {
            let events = match pages.next(&mut self.client).await {
                Err(refusal) if refusal.code == ErrorCode::SessionNotFound => None,
                page => page?,
            };
            let Some(events) = events else { return Ok(Reader::Listening) };
            let is_switch = self.showing.take_if(|(shown, _)| shown != id).is_some();
            if self.showing.is_none() && !self.format.json {
                let heading = Line::of(style::BOLD, format!("── {}", sessions::name(session)));
                output::lines(&[Line::default(), heading][usize::from(!is_switch)..])?;
            }
            let (_, rows) = self.showing.get_or_insert_with(|| (id.clone(), Rows::new(session.sequence)));
            if super::print(&events, rows, self.format)? == Reader::Gone {
                return Ok(Reader::Gone);
            }
        }
    }
}
