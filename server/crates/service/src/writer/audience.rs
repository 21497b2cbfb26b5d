//! Tells clients what happens in the sessions that they follow.
//!
//! Every event is sent from the journal, from the client's cursor on. A client that is up to date and
//! one that is a million events behind take the same path, so neither can miss one or get it twice.

use sidekeep_engine::Chore;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::link::Reattach;
use sidekeep_protocol::methods::{Attach, Attached, Events, StateAt};
use sidekeep_protocol::notifications::{Delta, DeltaKind, Notice, TreeChanged};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{Assist, Draft, ErrorCode, Refusal, ReplyId, Sequence, SessionId};

use super::clients::Client;
use super::live::Live;
use super::{ClientId, Writer};
use crate::outbox::Outbox;
use crate::reader::{check_reached, past, transcript, unreadable};

pub struct Attachment {
    /// The last event that was sent.
    pub cursor: Sequence,
    wants_items: bool,
    /// How much of which reply was sent.
    draft: Option<DraftCursor>,
    /// What the client takes to be fresh.
    assist: Option<Assist>,
    tree_has_changed: bool,
}

struct DraftCursor {
    reply: ReplyId,
    text: usize,
    reasoning: usize,
}

impl DraftCursor {
    fn at_end_of(draft: &Draft) -> Self {
        Self { reply: draft.reply_id.clone(), text: draft.text.len(), reasoning: draft.reasoning.len() }
    }
}

impl Writer {
    pub(super) fn attach(&mut self, client: ClientId, attach: &Attach) -> Answer {
        let Attach { session_id: id, after_sequence, transcript } = attach;
        check_reached(
            "afterSequence",
            after_sequence.unwrap_or_default(),
            self.live(id)?.session.sequence(),
        )?;
        if let Some(name) = self.name_to_record(client, |client| !client.attachments.contains_key(id)) {
            self.note_presence(id, Chore::Attached { client: name });
        }
        let StateAt { sequence, state, .. } = self.state(id)?;
        let draft = state.draft.as_ref().map(DraftCursor::at_end_of);
        let (cursor, assist) = (after_sequence.unwrap_or(sequence), state.assist.clone());
        self.follow(
            client,
            id,
            Attachment {
                cursor,
                wants_items: *transcript == Some(true),
                draft,
                assist,
                tree_has_changed: false,
            },
        );
        Ok(to_raw(&Attached { session_id: id.clone(), sequence, state }))
    }

    pub(super) fn reattach(&mut self, client: ClientId, reattach: &Reattach) -> Answer {
        let Reattach { session_id: id, after_sequence, transcript } = reattach;
        check_reached("afterSequence", *after_sequence, self.live(id)?.session.sequence())?;
        let then =
            past::load(&self.journal, id, *after_sequence).map_err(|error| self.unreadable(error))?.session;
        let now = &self.sessions[id].session;
        let tree_has_changed = now.briefed().is_some() || now.tree().nodes().next().is_some();
        // The crash may have come between an event and the notification that follows it.
        let assist = then.assist().filter(|_| now.assist().is_none());
        self.follow(
            client,
            id,
            Attachment {
                cursor: *after_sequence,
                wants_items: *transcript,
                draft: None,
                assist,
                tree_has_changed,
            },
        );
        Ok(to_raw(&()))
    }

    pub(super) fn detach(&mut self, client: ClientId, id: &SessionId) -> Answer {
        self.live(id)?;
        if let Some(name) = self.name_to_record(client, |client| client.attachments.contains_key(id)) {
            self.note_presence(id, Chore::Detached { client: name });
        }
        if let Some(client) = self.clients.get_mut(&client) {
            client.attachments.remove(id);
        }
        self.changed.insert(id.clone());
        Ok(to_raw(&()))
    }

    pub(super) fn publish(&mut self, id: &SessionId) {
        let Some(live) = self.sessions.get(id) else { return };
        for client in self.clients.values_mut() {
            if let Err(error) = client.send_news(live, &self.journal) {
                // Skipping the damage would pass off a part of the session as the whole.
                let Refusal { code, message, .. } = unreadable(self.journal.path(), error);
                client.outbox.notify(&Notice { session_id: id.clone(), code, message });
                client.attachments.remove(id);
            }
            client.answer_waiters(&live.session, &self.journal);
        }
    }

    pub(super) fn catch_up(&mut self, client: ClientId) {
        if let Some(client) = self.clients.get_mut(&client) {
            client.is_behind = false;
            self.changed.extend(client.attachments.keys().cloned());
        }
    }

    /// A notice is of the moment, so a client that is not reading does without.
    pub(super) fn tell_audience(&self, id: &SessionId, code: ErrorCode, message: &str) {
        let notice = Notice { session_id: id.clone(), code, message: message.to_owned() };
        let audience = self.clients.values().filter(|client| client.follows(id) && !client.outbox.is_full());
        audience.for_each(|client| client.outbox.notify(&notice));
    }

    /// For everyone who is attached to any session in the tree of `id`.
    pub(super) fn tree_changed(&mut self, id: &SessionId) {
        let root_of = |id: &SessionId| self.sessions.get(id).map(|live| live.session.root());
        let attachments = self.clients.values_mut().flat_map(|client| &mut client.attachments);
        for (attached, attachment) in attachments.filter(|(attached, _)| root_of(attached) == root_of(id)) {
            attachment.tree_has_changed = true;
            self.changed.insert(attached.clone());
        }
    }

    /// For a session that is gone.
    pub(super) fn dismiss_audience(&mut self, id: &SessionId) {
        let gone = Refusal::new(ErrorCode::SessionNotFound, format!("session {id} was deleted"));
        for client in self.clients.values_mut() {
            if client.attachments.remove(id).is_some() {
                client.outbox.notify(&Notice {
                    session_id: id.clone(),
                    code: gone.code,
                    message: gone.message.clone(),
                });
            }
            client.dismiss_waiters(id, &gone);
        }
    }

    fn follow(&mut self, client: ClientId, id: &SessionId, attachment: Attachment) {
        if let Some(client) = self.clients.get_mut(&client) {
            client.hear_of_stall(self.sessions.get(id));
            client.attachments.insert(id.clone(), attachment);
            self.changed.insert(id.clone());
        }
    }

    /// A client that only reads leaves no trace in the journal.
    fn name_to_record(&self, client: ClientId, is_news: impl Fn(&Client) -> bool) -> Option<String> {
        let client =
            self.clients.get(&client).filter(|client| client.environment.is_some() && is_news(client))?;
        Some(client.name.clone())
    }
}

impl Client {
    /// For a client that begins to follow a session after the others were told.
    pub(super) fn hear_of_stall(&self, live: Option<&Live>) {
        let stall = live.filter(|live| !self.follows(live.session.id())).and_then(|live| live.stall.as_ref());
        stall.inspect(|stall| self.outbox.notify(&stall.notice));
    }

    /// At most one page, so that no client holds the writer for long.
    fn send_news(&mut self, live: &Live, journal: &Journal) -> Result<(), Error> {
        let (id, last) = (live.session.id(), live.session.sequence());
        let Some(attachment) = self.attachments.get_mut(id) else { return Ok(()) };
        if attachment.cursor < last && !self.is_behind && !self.outbox.is_full() {
            let events = journal.events(&Events::after(id.clone(), attachment.cursor))?.events;
            if attachment.wants_items {
                let mut items = transcript::items_of(journal, id, &events)?;
                items.state = (items.sequence == last).then(|| Box::new(live.session.state(None)));
                self.outbox.notify(&items);
            }
            for event in events {
                attachment.cursor = event.sequence;
                self.outbox.notify(&event);
            }
        }
        if attachment.cursor < last || self.outbox.is_full() {
            if !std::mem::replace(&mut self.is_behind, true) {
                self.outbox.mark();
            }
        } else {
            attachment.send_views(live, &self.outbox);
        }
        Ok(())
    }
}

impl Attachment {
    /// Only how things stand now, so a client that fell behind is spared what has passed.
    fn send_views(&mut self, live: &Live, outbox: &Outbox) {
        let (id, assist) = (live.session.id(), live.session.assist());
        if let Some(draft) = &live.drafting.draft {
            self.send_deltas(id, draft, outbox);
        }
        if self.assist != assist {
            let emptied = |stale| Assist { recap: String::new(), suggestion: String::new(), ..stale };
            let stale = std::mem::replace(&mut self.assist, assist.clone()).map(emptied);
            assist.or(stale).inspect(|news| outbox.notify(news));
        }
        if std::mem::take(&mut self.tree_has_changed) {
            outbox.notify(&TreeChanged { session_id: id.clone() });
        }
    }

    fn send_deltas(&mut self, session: &SessionId, draft: &Draft, outbox: &Outbox) {
        let sent =
            self.draft.replace(DraftCursor::at_end_of(draft)).filter(|sent| sent.reply == draft.reply_id);
        let (text, reasoning) = sent.map_or((0, 0), |sent| (sent.text, sent.reasoning));
        let parts =
            [(DeltaKind::Reasoning, &draft.reasoning, reasoning), (DeltaKind::Text, &draft.text, text)];
        for (kind, whole, offset) in parts.into_iter().filter(|(_, whole, offset)| whole.len() > *offset) {
            let (session_id, reply_id) = (session.clone(), draft.reply_id.clone());
            outbox.notify(&Delta { session_id, reply_id, offset, kind, text: whole[offset..].to_owned() });
        }
    }
}
