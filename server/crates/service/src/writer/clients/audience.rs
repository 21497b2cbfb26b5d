//! Tells clients what happens in the sessions that they follow.
//!
//! Every event is sent from the journal, from the client's cursor on. A client that is up to date and
//! one that is a million events behind take the same path, so neither can miss one or get it twice.

use sidekeep_engine::Chore;
use sidekeep_journal::{Error, Journal};
use sidekeep_protocol::link::Reattach;
use sidekeep_protocol::methods::{Attach, Attached, Events, StateAt};
use sidekeep_protocol::notifications::{Delta, DeltaKind, LiveOutput, Notice, TreeChanged};
use sidekeep_protocol::outbox::Outbox;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{Assist, Draft, ErrorCode, Refusal, ReplyId, Sequence, SessionId};

use super::{Client, Clients, record_presence};
use crate::inbox::ClientId;
use crate::past::check_reached;
use crate::reader::transcript;
use crate::writer::sessions::{LoadedSession, Sessions};

/// Past this backlog, events and deltas are held back: the journal keeps them just as well.
const FULL_BYTES: usize = 1 << 20;

pub struct Attachment {
    /// The last event that was sent.
    pub cursor: Sequence,
    wants_items: bool,
    /// The reply that is arriving, and how much of it was sent.
    draft: Option<DraftCursor>,
    /// The recap that the client takes to be fresh.
    assist: Option<Assist>,
    /// The lines of a running command that were sent last.
    output: Option<LiveOutput>,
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

impl Clients {
    pub fn attach(&mut self, client: ClientId, attach: &Attach, sessions: &mut Sessions) -> Answer {
        let Attach { session_id: id, after_sequence, transcript } = attach;
        let last = sessions.load(id)?.session().sequence();
        check_reached("afterSequence", after_sequence.unwrap_or_default(), last)?;
        let newcomer = self.connected.get(&client).filter(|client| !client.attachments.contains_key(id));
        if let Some(name) = newcomer.and_then(Client::name_to_record) {
            record_presence(id, Chore::Attached { client: name }, sessions);
        }
        let StateAt { sequence, state, .. } = sessions.load(id)?.state();
        let draft = state.draft.as_ref().map(DraftCursor::at_end_of);
        let (cursor, assist) = (after_sequence.unwrap_or(sequence), state.assist.clone());
        let wants_items = *transcript == Some(true);
        let attachment =
            Attachment { cursor, wants_items, draft, assist, output: None, tree_has_changed: false };
        self.follow(client, id, attachment, sessions);
        Ok(to_raw(&Attached { session_id: id.clone(), sequence, state }))
    }

    /// `shown` is the recap that was fresh at the client's cursor.
    pub fn reattach(
        &mut self,
        client: ClientId,
        reattach: &Reattach,
        shown: Option<Assist>,
        sessions: &mut Sessions,
    ) -> Answer {
        let Reattach { session_id: id, after_sequence: cursor, transcript } = reattach;
        check_reached("afterSequence", *cursor, sessions.load(id)?.session().sequence())?;
        let now = sessions[id].session();
        let tree_has_changed = now.briefed().is_some() || now.tree().nodes().next().is_some();
        // The crash may have come between an event and the notification that follows it.
        let assist = shown.filter(|_| now.assist().is_none());
        let attachment = Attachment {
            cursor: *cursor,
            wants_items: *transcript,
            draft: None,
            assist,
            output: None,
            tree_has_changed,
        };
        self.follow(client, id, attachment, sessions);
        Ok(to_raw(&()))
    }

    pub fn detach(&mut self, client: ClientId, id: &SessionId, sessions: &mut Sessions) -> Answer {
        sessions.load(id)?;
        if let Some(client) = self.connected.get_mut(&client)
            && client.attachments.remove(id).is_some()
            && let Some(name) = client.name_to_record()
        {
            record_presence(id, Chore::Detached { client: name }, sessions);
        }
        sessions.mark_changed(id);
        Ok(to_raw(&()))
    }

    /// Sends each client what it has yet to hear of a session, as far as its outbox has room.
    pub fn publish(&mut self, id: &SessionId, sessions: &Sessions) {
        let Some(loaded) = sessions.get(id) else { return };
        for client in self.connected.values_mut() {
            if let Err(error) = client.send_news(loaded, sessions.journal()) {
                // Skipping the damage would pass off a part of the session as the whole.
                let Refusal { code, message, .. } = sessions.unreadable(error);
                client.outbox.notify(&Notice { session_id: id.clone(), code, message });
                client.attachments.remove(id);
            }
            client.answer_waiters(loaded.session(), sessions.journal());
        }
    }

    pub fn catch_up(&mut self, client: ClientId, sessions: &mut Sessions) {
        if let Some(client) = self.connected.get_mut(&client) {
            client.is_behind = false;
            client.attachments.keys().for_each(|id| sessions.mark_changed(id));
        }
    }

    /// A notice is of the moment, so a client that is not reading does without.
    pub fn tell_audience(&self, id: &SessionId, code: ErrorCode, message: &str) {
        let notice = Notice { session_id: id.clone(), code, message: message.to_owned() };
        let audience =
            self.connected.values().filter(|client| client.follows(id) && !is_full(&client.outbox));
        audience.for_each(|client| client.outbox.notify(&notice));
    }

    /// Notes the change for everyone who is attached to any session in the tree of `id`.
    pub fn tree_changed(&mut self, id: &SessionId, sessions: &mut Sessions) {
        let Some(root) = sessions.session(id).map(|session| session.root().clone()) else { return };
        for (attached, attachment) in self.connected.values_mut().flat_map(|client| &mut client.attachments) {
            if sessions.session(attached).is_some_and(|session| *session.root() == root) {
                attachment.tree_has_changed = true;
                sessions.mark_changed(attached);
            }
        }
    }

    pub fn session_deleted(&mut self, id: &SessionId) {
        let gone = Refusal::new(ErrorCode::SessionNotFound, format!("session {id} was deleted"));
        let notice = Notice { session_id: id.clone(), code: gone.code, message: gone.message.clone() };
        for client in self.connected.values_mut() {
            if client.attachments.remove(id).is_some() {
                client.outbox.notify(&notice);
            }
            client.dismiss_waiters(id, &gone);
        }
    }

    fn follow(&mut self, client: ClientId, id: &SessionId, attachment: Attachment, sessions: &mut Sessions) {
        if let Some(client) = self.connected.get_mut(&client) {
            client.tell_of_stall(&sessions[id]);
            client.attachments.insert(id.clone(), attachment);
            sessions.mark_changed(id);
        }
    }
}

impl Client {
    /// A client that begins to follow a stalled session hears what the others were told.
    pub(super) fn tell_of_stall(&self, loaded: &LoadedSession) {
        if let Some(notice) = loaded.stall_notice().filter(|_| !self.follows(loaded.id())) {
            self.outbox.notify(notice);
        }
    }

    /// Sends at most one page, so that no client holds the writer for long.
    fn send_news(&mut self, loaded: &LoadedSession, journal: &Journal) -> Result<(), Error> {
        let (id, last) = (loaded.id(), loaded.session().sequence());
        let Some(attachment) = self.attachments.get_mut(id) else { return Ok(()) };
        if attachment.cursor < last && !self.is_behind && !is_full(&self.outbox) {
            let events = journal.events(&Events::after(id.clone(), attachment.cursor))?.events;
            if attachment.wants_items {
                let mut items = transcript::items_of(journal, id, &events)?;
                items.state = (items.sequence == last).then(|| Box::new(loaded.session().state(None)));
                self.outbox.notify(&items);
            }
            for event in events {
                attachment.cursor = event.sequence;
                self.outbox.notify(&event);
            }
        }
        if attachment.cursor < last || is_full(&self.outbox) {
            if !std::mem::replace(&mut self.is_behind, true) {
                self.outbox.mark();
            }
        } else {
            attachment.send_views(loaded, &self.outbox);
        }
        Ok(())
    }
}

impl Attachment {
    /// Sends only how things stand now, so a client that fell behind is spared what has passed.
    fn send_views(&mut self, loaded: &LoadedSession, outbox: &Outbox) {
        let (id, assist) = (loaded.id(), loaded.session().assist());
        if let Some(draft) = loaded.draft() {
            self.send_deltas(id, draft, outbox);
        }
        if self.wants_items && self.output != loaded.output {
            self.output.clone_from(&loaded.output);
            self.output.iter().for_each(|output| outbox.notify(output));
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

fn is_full(outbox: &Outbox) -> bool {
    outbox.backlog() > FULL_BYTES
}
