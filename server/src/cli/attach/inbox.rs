//! What needs the person in the rest of the workspace.

use sidekeep_protocol::methods::{GetInbox, InboxEntry, InboxKind, MarkSeen, Watch};

use super::chat::Chat;
use crate::show::{Line, style, words};

impl Chat<'_> {
    /// A terminal also hears of each change from now on. A conversation can do without an inbox.
    pub async fn read_inbox(&mut self) {
        let inbox = match self.transcript.screen.is_live() {
            true => self.client.call(&Watch {}).await,
            false => self.client.call(&GetInbox {}).await,
        };
        self.inbox = inbox.unwrap_or_default();
    }

    /// Says at the start what is going on in the other sessions.
    pub(super) fn print_inbox(&mut self) {
        let entries: Vec<_> = self.other_entries().cloned().collect();
        let running = entries.iter().filter(|entry| entry.kind == InboxKind::Running).count();
        let elsewhere = sidekeep_view::inbox::list(self.inbox.project.clone(), entries, running);
        let is_active = |entry: &&InboxEntry| matches!(entry.kind, InboxKind::Question | InboxKind::Running);
        let others = self.other_entries().filter(is_active).count();
        let line = match others {
            _ if self.transcript.screen.is_live() && !elsewhere.summary.is_empty() => {
                let colour = if elsewhere.count > 0 { style::WARNING } else { style::PLAIN };
                Line::of(colour, &elsewhere.summary).and(style::DIM, " · /inbox has the list")
            }
            0 => return,
            others => {
                let others = words::count(others, "other active session");
                Line::of(style::DIM, format!("{others}: see `{}`", self.workspace.command("ps")))
            }
        };
        self.transcript.screen.print(&line);
    }

    /// A terminal that is open may have nobody before it, so only a key shows that the session has been seen.
    pub async fn mark_seen_if_needed(&mut self) {
        if self.own_entry().is_some_and(|entry| entry.needs_you && entry.kind != InboxKind::Question) {
            self.mark_seen().await;
        }
    }

    pub async fn mark_seen(&mut self) {
        if let Some(session_id) = self.session.clone() {
            // If this fails, the entry stays, which loses nothing.
            self.client.call(&MarkSeen { session_id }).await.ok();
        }
    }

    pub fn is_needed_elsewhere(&self) -> bool {
        self.other_entries().any(|entry| entry.needs_you)
    }

    /// The row that tells of the most urgent of the other sessions.
    pub fn inbox_row(&self, width: usize) -> Option<Line> {
        let entries: Vec<_> = self.other_entries().filter(|entry| entry.needs_you).collect();
        let first = entries.first()?;
        let count =
            if entries.len() == 1 { "1 needs you".to_owned() } else { format!("{} need you", entries.len()) };
        let key = Line::of(style::DIM, " · ").and(style::BOLD, "Ctrl-G").and(style::DIM, " goes there");
        let row = Line::of(style::WARNING.bold(), format!("◆ {count}"))
            .and(style::WARNING, format!(" · {}: ", first.label))
            .then(Line::start_of(style::PLAIN, &first.title));
        Some(row.clip(width.saturating_sub(key.width())).then(key))
    }

    /// Describes the work that can wait, in a few words.
    pub fn pending_work(&self) -> String {
        let running = self.other_entries().filter(|entry| entry.kind == InboxKind::Running).count();
        let files = self.own_entry().map(|entry| entry.unreviewed_files).filter(|files| *files > 0);
        words::joined([
            (running > 0).then(|| format!("{running} more running")),
            files.map(|files| format!("{} to /review", words::count(files, "file"))),
        ])
    }

    fn own_entry(&self) -> Option<&InboxEntry> {
        self.inbox.entries.iter().find(|entry| self.session.as_ref() == Some(&entry.session_id))
    }

    fn other_entries(&self) -> impl Iterator<Item = &InboxEntry> {
        self.inbox.entries.iter().filter(|entry| self.session.as_ref() != Some(&entry.session_id))
    }
}
