//! What needs the person in the workspace: the word at the start, news of other sessions, and what has been seen.

use lsp_types::MessageType;
use sidekeep_protocol::Refusal;
use sidekeep_protocol::methods::{Inbox, InboxEntry, InboxKind, MarkSeen, Watch};

use super::chat::Chat;
use super::editor::Key;
use crate::client;
use crate::show::{Line, style, words};

impl Chat {
    /// Begins to watch the inbox, which starts no service.
    pub async fn watch(&mut self) -> Result<(), Refusal> {
        if self.inbox.is_none() {
            self.inbox = Some(self.client.call(&Watch {}).await?);
        }
        Ok(())
    }

    /// A session is followed unasked only while its service runs, since attaching would start one.
    pub async fn greet(&mut self) -> Result<(), Refusal> {
        self.files.sweep();
        let found = self.return_to_latest().await;
        self.watch().await?;
        let Some((store, latest)) = found else { return Ok(()) };
        let Some((summary, entry)) = self.inbox.as_ref().and_then(|inbox| {
            let entry = inbox.entries.iter().find(|entry| Some(&entry.session_id) == inbox.next.as_ref())?;
            Some((inbox.summary.clone(), entry.clone()))
        }) else {
            latest.recap.into_iter().for_each(|recap| self.report(MessageType::INFO, recap));
            return Ok(());
        };
        if client::service_pid(&store).await?.is_some() {
            self.follow(Some(&entry.session_id)).await?;
            self.opens_prompt = self.editor.opens_on_start && self.editor.has_room_for_split();
        }
        let way = (!self.opens_prompt).then(|| format!("{} opens it", self.editor.way_to(Key::Prompt)));
        let kind = if entry.needs_you { MessageType::WARNING } else { MessageType::INFO };
        self.report(kind, words::joined([Some(summary), way, Some(headline(&entry)), entry.recap]));
        Ok(())
    }

    /// The session on show has its own messages.
    pub fn take_inbox(&mut self, inbox: Inbox) {
        let before = self.inbox.replace(inbox).map(|before| before.entries).unwrap_or_default();
        let is_news = |entry: &&InboxEntry| {
            let is_same = |old: &InboxEntry| {
                (&old.session_id, &old.kind, old.sequence) == (&entry.session_id, &entry.kind, entry.sequence)
            };
            !before.iter().any(is_same)
        };
        let news = self.others().find(is_news).map(headline);
        if let Some(news) = news {
            self.report(
                MessageType::WARNING,
                format!("{news} · {} goes there", self.editor.way_to(Key::Next)),
            );
        }
    }

    /// The other sessions that need the person.
    pub fn others(&self) -> impl Iterator<Item = &InboxEntry> {
        let own = self.session.as_ref().map(|session| &session.id);
        let entries = self.inbox.iter().flat_map(|inbox| &inbox.entries);
        let is_seen = |entry: &InboxEntry| {
            let last = self.seen.get(&entry.session_id);
            entry.kind == InboxKind::Finished && last.is_some_and(|last| entry.sequence <= *last)
        };
        entries.filter(move |entry| entry.needs_you && Some(&entry.session_id) != own && !is_seen(entry))
    }

    pub fn own_entry(&self) -> Option<&InboxEntry> {
        let own = &self.session.as_ref()?.id;
        self.inbox.as_ref()?.entries.iter().find(|entry| entry.session_id == *own)
    }

    /// The panel's note on the other sessions that need the person.
    pub fn others_note(&self) -> Option<String> {
        let first = headline(self.others().next()?);
        let count = match self.others().count() {
            1 => "1 other session needs you".to_owned(),
            count => format!("{count} other sessions need you"),
        };
        Some(format!("{count} · {} goes there\n{first}", self.editor.way_to(Key::Next)))
    }

    /// LSP does not tell what is in view, so the panel counts as such from when the person uses it until they are in
    /// their code.
    pub async fn mark_seen(&mut self) {
        let Some(session) = self.session.as_ref().filter(|_| self.is_at_panel) else { return };
        // The inbox lags, and the person may move on before it has the end of a turn.
        let has_ended = std::mem::take(&mut self.has_unseen_end);
        let is_news = |entry: &InboxEntry| entry.needs_you && entry.kind != InboxKind::Question;
        if has_ended || self.own_entry().is_some_and(is_news) {
            self.seen.insert(session.id.clone(), session.sequence);
            self.client.call(&MarkSeen { session_id: session.id.clone() }).await.ok();
        }
    }
}

fn headline(entry: &InboxEntry) -> String {
    let title = Line::start_of(style::PLAIN, &entry.title).clip(30).render(false);
    format!("{}: {title}", entry.label)
}
