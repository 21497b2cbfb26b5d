//! The points of a session that a person names, or may want to go back to.

use clap::Args;
use sidekeep_protocol::methods::{Checkpoints, RevertPoints};
use sidekeep_protocol::transcript::{RevertPoint, Topic};
use sidekeep_protocol::{Event, Sequence, SessionId, SessionSummary};

use crate::cli::arguments::Session;
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::Failure;
use crate::client::Client;
use crate::client::pages;

#[derive(Args)]
pub struct At {
    /// Just after this event, or at the checkpoint with this label [default: now]
    #[arg(long, value_name = "SEQ")]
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
        let at = resolve(client, &session.session_id, at).await?;
        check_reached(&session, at).map(|()| (session, Some(at)))
    }
}

/// A sequence number, or a checkpoint's label or id. Of several with one label, the latest is meant.
pub async fn resolve(client: &mut Client, session: &SessionId, point: &str) -> Result<Sequence, Failure> {
    if let Ok(number) = point.parse() {
        return Ok(Sequence(number));
    }
    let all = client.call(&Checkpoints { session_id: session.clone() }).await?.checkpoints;
    let found = all.iter().rfind(|one| one.label.as_deref() == Some(point) || one.snapshot_id.0 == point);
    found.map(|checkpoint| checkpoint.base_sequence).ok_or_else(|| {
        Failure::usage(format!(
            "{point:?} is neither an event's number nor a checkpoint's label; `sidekeep events tail` and \
             `sidekeep checkpoint list` show them"
        ))
    })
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

/// The point before the person's last prompt.
pub async fn last_prompt(client: &mut Client, session: &SessionId) -> Result<RevertPoint, Failure> {
    let points = client.call(&RevertPoints { session_id: session.clone() }).await?.points;
    let last = points.into_iter().find(|point| point.topic == Topic::Prompt);
    last.ok_or_else(|| Failure::failed(pages::NO_TURN))
}
