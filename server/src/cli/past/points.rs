//! The points of a session that a person names, or may want to go back to.

use clap::Args;
use sidekeep_protocol::facts::{Delivery, Origin};
use sidekeep_protocol::methods::Checkpoints;
use sidekeep_protocol::{Event, Fact, Refusal, Sequence, SessionId, SessionSummary, Timestamp, TurnId};

use crate::cli::arguments::Session;
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::Failure;
use crate::client::Client;
use crate::client::pages::{self, Pages};

const PAGE: usize = 16;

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

/// Where a prompt began a turn.
pub struct Start {
    /// Reverting to this takes the turn back.
    pub before: Sequence,
    pub turn: Option<TurnId>,
    pub time: Timestamp,
    pub prompt: String,
}

/// The last turns that no revert has taken back, the newest first. With `by_person`, a turn that only
/// resumed another counts as part of that one.
pub async fn last_turns(
    client: &mut Client,
    session: &SessionId,
    most: usize,
    by_person: bool,
) -> Result<Vec<Start>, Refusal> {
    let from = |through| {
        Pages::backwards(session, through, PAGE).of_types(&["UserInput", "InputDelivered", "Reverted"])
    };
    let (mut pages, mut starts) = (from(None), Vec::new());
    while let Some(events) = pages.next(client).await? {
        for event in events {
            let input = match event.fact() {
                Ok(Fact::Reverted(reverted)) if reverted.conversation => {
                    pages = from(Some(reverted.to_sequence.min(event.sequence.previous())));
                    break;
                }
                Ok(Fact::UserInput(input)) if input.delivery.is_none() => input,
                // A queued prompt was said in the middle of the turn before its own.
                Ok(Fact::InputDelivered(delivered)) => {
                    let said = delivered.input_event_id.sequence().unwrap_or_default();
                    match pages::event_at(client, session, said).await?.map(|event| event.fact()) {
                        Some(Ok(Fact::UserInput(input))) if input.delivery == Some(Delivery::Queue) => input,
                        _ => continue,
                    }
                }
                _ => continue,
            };
            if !by_person || input.origin == Origin::Person {
                let (before, turn, time) = (event.sequence.previous(), event.turn_id, event.timestamp);
                starts.push(Start { before, turn, time, prompt: input.content });
            }
            if starts.len() == most {
                return Ok(starts);
            }
        }
    }
    Ok(starts)
}

pub async fn last_turn(client: &mut Client, session: &SessionId, by_person: bool) -> Result<Start, Failure> {
    let last = last_turns(client, session, 1, by_person).await?.pop();
    last.ok_or_else(|| Failure::failed("this session has no turn yet, or each has been taken back"))
}
