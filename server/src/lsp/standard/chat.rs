//! Keeps the editor's view in step with the session.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::OptionFuture;
use lsp_types::{Diagnostic, MessageType};
use sidekeep_protocol::facts::Attachment;
use sidekeep_protocol::methods::{Detach, Sessions};
use sidekeep_protocol::transcript::{Item, ItemKind, ItemStatus, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, SessionSummary, Status};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::commands::Source;
use super::editor::{Editor, Key};
use super::files::Files;
use super::followed::Followed;
use super::{Input, done};
use crate::client::news::{self, News};
use crate::client::{self, Client, Mode, Target};
use crate::lsp::documents::Document;
use crate::show::words;

/// Changes are gathered for this long, so that a fast stream does not flood the editor.
const FRAME: Duration = Duration::from_millis(80);

/// A change to the prompt, which waits for the editor to have it open, and for the next frame: Helix's
/// key for sending empties the buffer itself, in the one way that leaves nothing unsaved.
pub enum Rewrite {
    /// It applies if the prompt still holds what was sent, or has been emptied.
    Replace { sent: String, with: String },
    /// If it is empty.
    Fill(String),
}

pub struct Chat {
    pub editor: Editor,
    pub client: Client,
    pub files: Files,
    /// A new session is made at its first prompt, so that looking in leaves nothing behind.
    pub session: Option<Followed>,
    /// Whether `session` is settled, be it as none.
    pub has_chosen: bool,
    /// For the next prompt.
    pub attachments: Vec<Attachment>,
    pub rewrite: Option<Rewrite>,
    /// It stays in view until the next order, since a message is gone at the next key.
    pub trouble: Option<String>,
    /// The page that keeps up with the session.
    pub transcript: Option<PathBuf>,
    pub target: Target,
    /// The editor's workspaces.
    pub roots: Vec<PathBuf>,
    /// To be said at the next frame, after the end of progress, which would wipe it.
    news: Option<(MessageType, String)>,
    has_new_state: bool,
    /// The news is that a turn has succeeded.
    has_succeeded: bool,
    frame: Option<Instant>,
    progress: Option<String>,
    published: BTreeMap<PathBuf, Vec<Diagnostic>>,
}

impl Chat {
    pub fn new(editor: Editor, target: Target, roots: Vec<PathBuf>) -> Self {
        Self {
            editor,
            client: Client::new(target.clone(), "lsp", Mode::Work),
            files: Files::new(&target.folders),
            session: None,
            has_chosen: false,
            attachments: Vec::new(),
            rewrite: None,
            trouble: None,
            transcript: None,
            target,
            roots,
            news: None,
            has_new_state: false,
            has_succeeded: false,
            frame: None,
            progress: None,
            published: BTreeMap::new(),
        }
    }

    pub async fn run(mut self, mut inbox: UnboundedReceiver<Input>) {
        // The panel is as tall as the terminal.
        let mut resizes = signal(SignalKind::window_change()).ok();
        loop {
            tokio::select! {
                biased;
                Some(input) = inbox.recv() => self.take(input).await,
                () = sleep_until(self.frame.unwrap_or_else(Instant::now)), if self.frame.is_some() => {
                    self.frame = None;
                    self.draw().await;
                    continue;
                }
                Some(Some(())) = OptionFuture::from(resizes.as_mut().map(Signal::recv)) => {}
                news = news::next(&mut self.client) => self.hear(news),
            }
            self.frame.get_or_insert_with(|| Instant::now() + FRAME);
        }
    }

    /// Takes up the session that was left, unless the person has chosen another.
    pub async fn choose(&mut self) -> Result<(), Refusal> {
        if !self.has_chosen
            && let Some(latest) = self.latest().await?
        {
            self.follow(Some(&latest.session_id)).await?;
        }
        self.has_chosen = true;
        Ok(())
    }

    /// The session that is on show, or that `choose` would take up. Asking starts no service.
    pub async fn current(&mut self) -> Result<Option<SessionId>, Refusal> {
        match self.has_chosen {
            true => Ok(self.session.as_ref().map(|session| session.id.clone())),
            false => Ok(self.latest().await?.map(|latest| latest.session_id)),
        }
    }

    pub async fn follow(&mut self, id: Option<&SessionId>) -> Result<(), Refusal> {
        if id != self.session.as_ref().map(|session| &session.id) {
            let next = match id {
                Some(id) => Some(Followed::attach(&mut self.client, id).await?),
                None => None,
            };
            if let Some(left) = self.show_session(next) {
                self.client.call(&Detach { session_id: left.id }).await.ok();
            }
        }
        self.has_chosen = true;
        Ok(())
    }

    /// Gives the one that was shown.
    pub fn show_session(&mut self, next: Option<Followed>) -> Option<Followed> {
        self.transcript = None;
        std::mem::replace(&mut self.session, next)
    }

    pub fn report(&mut self, kind: MessageType, text: impl Into<String>) {
        self.news = Some((kind, text.into()));
        self.has_succeeded = false;
    }

    async fn take(&mut self, input: Input) {
        match input {
            // A project that has never used Sidekeep is not to hear of its troubles.
            Input::Started => drop(self.greet().await),
            Input::Roots(roots) => {
                if let Err(refusal) = self.set_roots(roots).await {
                    self.trouble = Some(refusal.message);
                }
            }
            Input::Changed(file, Some(document)) => self.changed(file, document).await,
            Input::Changed(file, None) => {
                self.files.close(&file);
                self.transcript.take_if(|transcript| *transcript == file);
            }
            Input::Menu { id, file, line } => self.editor.offer(&id, &self.menu(&file, line)),
            Input::Order(id, order) => {
                self.trouble = None;
                match self.run_command(order, Source::Editor).await {
                    Ok(()) => self.editor.answer(&id, &done()),
                    Err(refusal) => {
                        self.trouble = Some(refusal.message.clone());
                        self.editor.refuse(&id, refusal);
                    }
                }
            }
        }
    }

    /// Only work that is going on is followed unasked, since attaching would start a stopped service.
    async fn greet(&mut self) -> Result<(), Refusal> {
        self.files.sweep();
        let Some((store, latest)) = self.return_to_latest().await else { return Ok(()) };
        if is_active(&latest) && client::service_pid(&store).await?.is_some() {
            self.follow(Some(&latest.session_id)).await?;
        }
        let open = self.editor.way_to(Key::Prompt);
        match (latest.status, latest.detail, latest.recap) {
            (Status::Waiting, ..) => {
                self.report(MessageType::WARNING, format!("waiting for you · {open} shows why"))
            }
            (Status::Idle, Some(detail), Some(recap)) => {
                self.report(MessageType::WARNING, format!("{detail} · {recap}"))
            }
            (_, _, Some(recap)) => self.report(MessageType::INFO, recap),
            _ => {}
        }
        Ok(())
    }

    async fn latest(&mut self) -> Result<Option<SessionSummary>, Refusal> {
        let sessions = self.client.call(&Sessions::default()).await?.sessions;
        Ok(sessions.into_iter().min_by_key(|session| !is_active(session)))
    }

    async fn changed(&mut self, file: PathBuf, document: Document) {
        let is_prompt = file == self.files.prompt;
        if self.files.open.insert(file, document).is_none() && is_prompt {
            let created = self.files.create_prompt().map_err(|error| self.unwritable(&error));
            if let Err(refusal) = created.and(self.choose().await) {
                self.trouble = Some(refusal.message);
            }
        }
    }

    pub fn unwritable(&self, error: &std::io::Error) -> Refusal {
        let folder = super::folder(&self.target.folders);
        Refusal::new(ErrorCode::ConfigInvalid, format!("cannot write in {}: {error}", folder.display()))
    }

    /// What was on its way from a session that has been left is dropped.
    fn hear(&mut self, news: News) {
        self.has_new_state |= !matches!(news, News::Delta(_));
        match (news, self.session.as_mut()) {
            (News::Delta(delta), Some(session)) if delta.session_id == session.id => {
                session.story.tell(|transcript| transcript.delta(&delta));
            }
            (News::Assist(assist), Some(session)) if assist.session_id == session.id => {
                session.state.assist = Some(assist);
            }
            (News::Items(items), Some(session)) if items.session_id == session.id => {
                items.items.iter().for_each(|item| self.announce(item));
                self.session.iter_mut().zip([items]).for_each(|(session, items)| session.take(items));
            }
            (News::Notice(notice), Some(_)) => {
                self.session.take_if(|ours| {
                    notice.code == ErrorCode::SessionNotFound && notice.session_id == ours.id
                });
                self.report(MessageType::WARNING, notice.message);
            }
            (News::Stopping, Some(_)) => {
                self.alarm(
                    "the service was stopped. Nothing is lost: it starts again when you send something",
                );
            }
            (News::Lost(refusal), _) => self.alarm(&refusal.message),
            _ => {}
        }
    }

    fn alarm(&mut self, trouble: &str) {
        self.report(MessageType::WARNING, trouble);
        self.trouble = Some(trouble.to_owned());
        self.session
            .iter_mut()
            .for_each(|session| session.story.tell(|transcript| transcript.is_disconnected = true));
    }

    /// For a person who is looking at their code.
    fn announce(&mut self, item: &Item) {
        let why = item.body.first().map(|block| format!(": {}", block.text)).unwrap_or_default();
        let said = item.verb.to_lowercase() + &why;
        match (item.kind, item.status) {
            (ItemKind::Question, ItemStatus::Waiting) => {
                let open = self.editor.way_to(Key::Prompt);
                self.report(MessageType::WARNING, format!("waiting for you · {open} shows why"));
            }
            (ItemKind::Turn, ItemStatus::Done) => {
                let (files, reload) =
                    (words::some(item.files.iter().map(|file| &file.path)), self.editor.way_to_reload());
                let changed = (!files.is_empty())
                    .then(|| format!("changed {files} · {reload} brings a buffer up to date"));
                self.report(MessageType::INFO, words::joined([Some(said), changed]));
                self.has_succeeded = true;
            }
            (ItemKind::Turn, ItemStatus::Failed) => self.report(MessageType::ERROR, said),
            _ if item.kind == ItemKind::Turn || item.topic == Topic::Pause => {
                self.report(MessageType::WARNING, said)
            }
            _ => {}
        }
    }

    async fn draw(&mut self) {
        if let Some(session) = self.session.as_mut().filter(|_| std::mem::take(&mut self.has_new_state)) {
            if let Err(refusal) = session.count_subsessions(&mut self.client).await {
                self.trouble = Some(refusal.message);
            }
            if let Some(Err(error)) =
                self.transcript.as_ref().map(|file| self.files.write(file, &session.story.page()))
            {
                self.trouble = Some(self.unwritable(&error).message);
            }
        }
        self.rewrite_prompt();
        let progress = self.session.as_ref().and_then(|session| session.story.transcript().doing());
        let progress = progress.map(str::to_lowercase);
        self.editor.progress(self.progress.as_deref(), progress.as_deref());
        self.progress = progress;
        if let Some((kind, text)) = self.news.take() {
            // A bare "done" would mislead, and only now is the tree up to date.
            match self.session.as_ref().map(|session| session.blocked).filter(|_| self.has_succeeded) {
                Some(blocked @ 1..) => {
                    let count = words::count(blocked, "subsession");
                    self.editor.say(MessageType::WARNING, &format!("{count} blocked · {text}"));
                }
                _ => self.editor.say(kind, &text),
            }
        }
        self.publish();
    }

    fn rewrite_prompt(&mut self) {
        let Some(prompt) = self.files.open.get(&self.files.prompt) else { return };
        let text = match self.rewrite.take() {
            Some(Rewrite::Replace { sent, with }) if sent == self.files.typed() => with,
            Some(Rewrite::Replace { with, .. }) if self.files.typed().is_empty() && !with.is_empty() => with,
            Some(Rewrite::Fill(text)) if self.files.typed().is_empty() => text,
            // A refused prompt, which Helix has yet to empty.
            Some(Rewrite::Fill(text)) if text == self.files.typed() => {
                self.rewrite = Some(Rewrite::Fill(text));
                return;
            }
            _ => return,
        };
        self.editor.replace(&self.files.prompt, prompt, text);
    }

    fn publish(&mut self) {
        let panels = self.files.open.iter().map(|(file, open)| (file.clone(), self.panel(file, open)));
        let panels: BTreeMap<_, _> = panels.collect();
        for closed in self.published.keys().filter(|file| !panels.contains_key(*file)) {
            self.editor.annotate(closed, Vec::new());
        }
        for (file, panel) in panels.iter().filter(|(file, panel)| self.published.get(*file) != Some(panel)) {
            self.editor.annotate(file, panel.clone());
        }
        self.published = panels;
    }
}

pub fn is_active(session: &SessionSummary) -> bool {
    matches!(session.status, Status::Running | Status::Waiting)
}
