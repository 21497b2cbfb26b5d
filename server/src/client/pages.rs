//! Reads events and items a page at a time, so that a journal of any size needs little memory.

use sidekeep_protocol::facts::AttachmentKind;
use sidekeep_protocol::methods::{Events, Transcript};
use sidekeep_protocol::transcript::Item;
use sidekeep_protocol::{Event, Fact, Refusal, Sequence, SessionId, rpc};

use crate::client::Client;

const ITEM_BYTES: usize = 4 << 20;

pub struct Pages {
    /// Its `limit` is the size of one page.
    pub query: Events,
    is_over: bool,
}

impl Pages {
    pub fn new(query: Events) -> Self {
        Self { query, is_over: false }
    }

    /// Reads backwards from the session's end.
    pub fn backwards(session: &SessionId, page: usize) -> Self {
        Self::new(Events {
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

/// A session's items, from its end.
pub struct ItemPages {
    query: Transcript,
    has_more: bool,
}

impl ItemPages {
    /// The items are as they stood at the event `at`, or else as they stand at the first page.
    pub fn new(session: &SessionId, at: Option<Sequence>, page: usize) -> Self {
        let query = Transcript { at_sequence: at, limit: Some(page), ..Transcript::latest(session.clone()) };
        Self { query, has_more: true }
    }

    pub fn has_more(&self) -> bool {
        self.has_more
    }

    /// Gives the items that come before those given so far, the oldest first.
    pub async fn next(&mut self, client: &mut Client) -> Result<Vec<Item>, Refusal> {
        let page = client.call(&self.query).await?;
        self.query.at_sequence = Some(page.sequence);
        self.query.before_position = page.items.first().map(|item| item.position);
        self.has_more = page.has_more && !page.items.is_empty();
        Ok(page.items)
    }

    /// Reads pages until `is_enough` for the items so far, and gives those, the oldest first. However few they
    /// are, it stops after some megabytes.
    pub async fn until(
        &mut self,
        client: &mut Client,
        is_enough: impl Fn(&[Item]) -> bool,
    ) -> Result<Vec<Item>, Refusal> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        while self.has_more && bytes < ITEM_BYTES && !is_enough(&items) {
            let page = self.next(client).await?;
            bytes += rpc::to_raw(&page).get().len();
            items.splice(..0, page);
        }
        Ok(items)
    }
}

/// Puts back the data of a prompt's images, which only its event has.
pub async fn load_images(client: &mut Client, session: &SessionId, prompt: &mut Item) -> Result<(), Refusal> {
    let has_images = prompt.attachments.iter().any(|shown| shown.attachment.kind == AttachmentKind::Image);
    if let Some(at) = prompt.id.sequence().filter(|_| has_images)
        && let Some(Ok(Fact::UserInput(input))) =
            event_at(client, session, at).await?.map(|event| event.fact())
    {
        prompt
            .attachments
            .iter_mut()
            .zip(input.attachments)
            .for_each(|(shown, whole)| shown.attachment = whole);
    }
    Ok(())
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
