//! Explains an event: what caused it, and what the model had been sent.

use serde_json::value::RawValue;
use sidekeep_engine::History;
use sidekeep_journal::{Error, Journal};
use sidekeep_models::{Request, RequestWriter};
use sidekeep_protocol::methods::{Context, ContextAt, EventPage, Events, Why};
use sidekeep_protocol::{ErrorCode, Event, EventId, Fact, Record, Refusal, Sequence, SessionId, limits};

use super::Reader;
use crate::past::{self, Stored};

impl Reader {
    pub(super) fn events(&self, query: &Events) -> Result<EventPage, Refusal> {
        let mut page = self.read(|journal| journal.events(query))?;
        if query.gists == Some(true) {
            page.gists = page.events.iter().map(sidekeep_view::gist::gist).collect();
        }
        Ok(page)
    }

    pub(super) fn why(&self, Why { session_id, event_id }: &Why) -> Result<EventPage, Refusal> {
        Refusal::check_size("eventId", &event_id.0, limits::LABEL)?;
        let page = self.read(|journal| causes(journal, session_id, event_id))?;
        if page.events.is_empty() {
            let message = format!("session {session_id} has no event {:?}", event_id.0);
            return Err(Refusal::new(ErrorCode::EventNotFound, message).with("eventId", event_id.0.clone()));
        }
        Ok(page)
    }

    pub(super) fn context(
        &self,
        Context { session_id, at_sequence }: &Context,
    ) -> Result<ContextAt, Refusal> {
        let at = self.point("atSequence", session_id, *at_sequence)?;
        let context = self.read(|journal| {
            let Some(Record { sequence, fact: Fact::ModelReply(reply), .. }) =
                Stored(journal, session_id).last("ModelReply", at)?
            else {
                return Ok(None);
            };
            let Request { body, hash, .. } = request_before(journal, session_id, sequence)?;
            let request: Box<RawValue> = serde_json::from_slice(&body)?;
            Ok(Some(ContextAt { request, exact: hash == reply.request_hash, sequence }))
        })?;
        context.ok_or_else(|| {
            Refusal::new(ErrorCode::NoReply, format!("the model had not replied at or before event {at}"))
        })
    }
}

fn causes(journal: &Journal, id: &SessionId, first: &EventId) -> Result<EventPage, Error> {
    let (mut events, mut bytes) = (Vec::new(), 0);
    let mut next = find(journal, id, first)?;
    while let Some(event) = next.take_if(|_| events.len() < limits::PAGE_EVENTS && bytes < limits::PAGE_BYTES)
    {
        // An imported file could name a later event, and so make a circle.
        let source = event.source_event_id.as_ref().filter(|source| source.sequence() < Some(event.sequence));
        next = source.map(|source| find(journal, id, source)).transpose()?.flatten();
        bytes += event.payload.get().len();
        events.push(event);
    }
    Ok(EventPage { events, has_more: next.is_some(), gists: Vec::new() })
}

fn find(journal: &Journal, id: &SessionId, event: &EventId) -> Result<Option<Event>, Error> {
    let last = journal.last_sequence(id)?;
    let Some(sequence) = event.sequence().filter(|sequence| *sequence <= last) else { return Ok(None) };
    let mut page =
        journal.events(&Events { limit: Some(1), ..Events::after(id.clone(), sequence.previous()) })?;
    Ok(page.events.pop().filter(|found| found.event_id == *event))
}

/// Nothing enters a conversation while a reply is arriving, so it is as the request had it.
fn request_before(journal: &Journal, id: &SessionId, reply: Sequence) -> Result<Request, Error> {
    let Some(Record { fact: Fact::ContextEpoch(epoch), .. }) =
        Stored(journal, id).last("ContextEpoch", reply)?
    else {
        return Err(Error::Damaged(format!("reply {reply} of session {id} has no epoch")));
    };
    let frame = sidekeep_engine::frame(&epoch, |name| journal.blob(name))?;
    Ok(RequestWriter::new(frame).request(past::conversation(journal, id, reply.previous())?.messages()))
}
