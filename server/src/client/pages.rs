//! Reads events a page at a time, so that a journal of any size needs little memory.

use sidekeep_protocol::methods::Events;
use sidekeep_protocol::{Event, Refusal, Sequence, SessionId};

use crate::client::Client;

pub struct Pages {
    /// Its `limit` is a page's.
    pub query: Events,
    is_over: bool,
}

impl Pages {
    pub fn new(query: Events) -> Self {
        Self { query, is_over: false }
    }

    /// From the session's end, or from the event `through`.
    pub fn backwards(session: &SessionId, through: Option<Sequence>, page: usize) -> Self {
        Self::new(Events {
            before_sequence: through.map(Sequence::next),
            newest_first: Some(true),
            limit: Some(page),
            ..Events::after(session.clone(), Sequence::default())
        })
    }

    pub fn of_types(mut self, types: &[&str]) -> Self {
        self.query.types = Some(types.iter().map(|name| (*name).to_owned()).collect());
        self
    }

    /// A page is never empty.
    pub async fn next(&mut self, client: &mut Client) -> Result<Option<Vec<Event>>, Refusal> {
        if self.is_over {
            return Ok(None);
        }
        let page = client.call(&self.query).await?;
        let Some(last) = page.events.last() else { return Ok(None) };
        match self.query.newest_first {
            Some(true) => self.query.before_sequence = Some(last.sequence),
            _ => self.query.after_sequence = Some(last.sequence),
        }
        self.is_over = !page.has_more;
        Ok(Some(page.events))
    }
}

pub async fn event_at(
    client: &mut Client,
    session: &SessionId,
    at: Sequence,
) -> Result<Option<Event>, Refusal> {
    let page =
        client.call(&Events { limit: Some(1), ..Events::after(session.clone(), at.previous()) }).await?;
    Ok(page.events.into_iter().find(|event| event.sequence == at))
}
