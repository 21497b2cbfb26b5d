//! The points of a session that a person names.

use clap::Args;
use sidekeep_commands::resolve_point;
use sidekeep_protocol::{Event, Sequence, SessionSummary};

use crate::cli::arguments::Session;
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::Failure;
use crate::client::Client;
use crate::client::pages;

#[derive(Args)]
pub struct At {
    /// The start of a prompt, a checkpoint's label, or an event's number [default: now]
    #[arg(long, value_name = "POINT")]
    at: Option<String>,
    #[command(flatten)]
    session: Session,
}

impl At {
    pub async fn find(
        &self,
        client: &mut Client,
        purpose: Purpose,
    ) -> Result<(SessionSummary, Option<Sequence>), Failure> {
        let session = choice::find(client, self.session.prefix.as_deref(), purpose).await?;
        let Some(at) = &self.at else { return Ok((session, None)) };
        let at = resolve_point(client, &session.session_id, at).await?;
        check_reached(&session, at).map(|()| (session, Some(at)))
    }
}

pub fn check_reached(session: &SessionSummary, at: Sequence) -> Result<(), Failure> {
    if at <= session.sequence { Ok(()) } else { Err(no_event(session, at)) }
}

pub async fn event(client: &mut Client, session: &SessionSummary, at: Sequence) -> Result<Event, Failure> {
    check_reached(session, at)?;
    pages::event_at(client, &session.session_id, at).await?.ok_or_else(|| no_event(session, at))
}

fn no_event(session: &SessionSummary, at: Sequence) -> Failure {
    Failure::usage(format!(
        "session {} has no event {at}; its events are 1 to {}",
        session.session_id, session.sequence
    ))
}
