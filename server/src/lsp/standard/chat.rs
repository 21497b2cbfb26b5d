//! Keeps the editor's view in step with the session.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::OptionFuture;
use lsp_types::{Diagnostic, MessageType, Url};
use sidekeep_protocol::methods::{Detach, Inbox, Sessions};
use sidekeep_protocol::transcript::{Item, ItemKind, ItemStatus, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, Sequence, SessionId, SessionSummary, Status};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::commands::Source;
use super::drafts::Draft;
use super::editor::{Editor, Key};
use super::files::Files;
use super::followed::Followed;
use super::marks::Offers;
use super::panel::short;
use super::review::Review;
use super::{Input, done};
use crate::client::news::{self, News};
use crate::client::{Client, Mode, Target};
use crate::lsp::buffers::OpenFiles;
use crate::lsp::documents::Document;
use crate::show::words;

/// Changes are gathered for this long, so that a fast stream does not flood the editor.
const FRAME: Duration = Duration::from_millis(80);

/// A change to the prompt, which waits for the editor to have it open, and for the next frame: Helix's
/// key for sending empties the buffer itself, in the one way that leaves nothing unsaved.
pub enum Rewrite {
    /// It applies if the prompt still holds what was sent, or has been emptied.
    Replace { sent: String, with: String },
    /// A refused prompt goes back, once Helix has emptied the buffer.
    Restore(String),
    /// An edit is on its way. If Helix empties the buffer first, that voids it, and it is sent again.
    Sent { text: String, version: i32 },
}

pub struct Chat {
    pub editor: Editor,
    pub client: Client,
    pub files: Files,
    /// A new session is made at its first prompt, so that looking in leaves nothing behind.
    pub session: Option<Followed>,
    /// Whether it is settled which session is on show, even if that is none.
    pub has_chosen: bool,
    pub draft: Draft,
    /// This is absent until the workspace is watched.
    pub inbox: Option<Inbox>,
    pub review: Option<Review>,
    pub offers: Offers,
    pub open_files: OpenFiles,
    /// The file of a change that the editor has been asked to show.
    pub awaited_file: Option<String>,
    /// The prompt is to be opened at the next frame, unless the editor has started with it.
    pub opens_prompt: bool,
    pub is_at_panel: bool,
    /// The last event of each session when it was marked as seen, which the inbox learns a moment later.
    pub seen: BTreeMap<SessionId, Sequence>,
    /// A turn of the session on show has ended since that was last marked as seen.
    pub has_unseen_end: bool,
    /// What the person can do about the settings. It stays in view until the next order.
    pub advice: Option<String>,
    pub rewrite: Option<Rewrite>,
    /// The last failure. It stays in view until the next order, since a message is gone at the next key.
    pub trouble: Option<String>,
    /// The page that keeps up with the session.
    pub transcript: Option<PathBuf>,
    pub target: Target,
    /// The editor's workspaces.
    pub roots: Vec<PathBuf>,
    /// This is said at the next frame, after the end of progress, which would wipe it.
    news: Option<(MessageType, String)>,
    has_new_state: bool,
    /// The news is that a turn has succeeded.
    has_succeeded: bool,
    frame: Option<Instant>,
    progress: Option<String>,
    published: BTreeMap<Url, Vec<Diagnostic>>,
}

impl Chat {
    pub fn new(editor: Editor, target: Target, roots: Vec<PathBuf>, open_files: OpenFiles) -> Self {
        Self {
            editor,
            client: Client::new(target.clone(), "lsp", Mode::Work),
            files: Files::new(&target.folders),
            session: None,
            has_chosen: false,
            draft: Draft::default(),
            inbox: None,
            review: None,
            offers: Offers::default(),
            open_files,
            awaited_file: None,
            opens_prompt: false,
            is_at_panel: false,
            seen: BTreeMap::new(),
            has_unseen_end: false,
            advice: None,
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

    pub async fn run(mut self, mut inputs: UnboundedReceiver<Input>) {
        // The panel is as tall as the terminal.
        let mut resizes = signal(SignalKind::window_change()).ok();
        loop {
            tokio::select! {
                biased;
                Some(input) = inputs.recv() => {
                    let taken = self.take(input).await;
                    self.note_trouble(taken);
                }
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
        if !self.has_chosen {
            let latest = self.latest().await?;
            self.follow(latest.as_ref()).await?;
        }
        Ok(())
    }

    /// The session that is on show, or that `choose` would take up. Asking starts no service.
    pub async fn current(&mut self) -> Result<Option<SessionId>, Refusal> {
        match self.has_chosen {
            true => Ok(self.session.as_ref().map(|session| session.id.clone())),
            false => self.latest().await,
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
        self.take_up_draft().await
    }

    /// Gives the session that was shown before.
    pub fn show_session(&mut self, next: Option<Followed>) -> Option<Followed> {
        self.transcript = None;
        self.review = None;
        self.has_unseen_end = false;
        std::mem::replace(&mut self.session, next)
    }

    pub fn report(&mut self, kind: MessageType, text: impl Into<String>) {
        self.news = Some((kind, text.into()));
        self.has_succeeded = false;
    }

    async fn take(&mut self, input: Input) -> Result<(), Refusal> {
        match input {
            // A project that has never used Sidekeep is not to hear of its troubles.
            Input::Started => drop(self.greet().await),
            Input::Roots(roots) => self.set_roots(roots).await?,
            Input::Changed(file, Some(document)) => self.changed(file, document).await?,
            Input::Changed(file, None) => {
                self.files.close(&file);
                self.transcript.take_if(|transcript| *transcript == file);
                if file == self.files.prompt {
                    self.draft.put_comment_aside();
                }
            }
            Input::Quitting(_saved) => self.secure_draft().await?,
            Input::OwnFileSaved => {
                self.save_draft().await?;
                self.files.empty_prompt().map_err(|error| self.unwritable(&error))?;
            }
            Input::CodeChanged { is_saved } => {
                self.is_at_panel = false;
                self.review.iter_mut().for_each(|review| review.is_stale |= is_saved);
            }
            Input::Shown => self.check_shown_change()?,
            Input::Menu { id, file, line } => {
                self.editor.offer(&id, &self.menu(&file, line));
                self.is_at_panel = file == self.files.prompt || self.transcript == Some(file);
            }
            Input::Order(id, order) => {
                (self.trouble, self.advice) = (None, None);
                self.mark_seen().await;
                let outcome = self.run_command(order, Source::Editor).await;
                // The actions of a review must be there before the editor can ask for them.
                self.mark_hunks();
                match outcome {
                    Ok(()) => self.editor.answer(&id, &done()),
                    Err(refusal) => {
                        self.editor.refuse(&id, refusal.clone());
                        return Err(refusal);
                    }
                }
            }
        }
        Ok(())
    }

    fn note_trouble(&mut self, outcome: Result<(), Refusal>) {
        if let Err(refusal) = outcome {
            self.trouble = Some(refusal.message);
        }
    }

    /// The session that needs the person or is at work, or else the latest.
    async fn latest(&mut self) -> Result<Option<SessionId>, Refusal> {
        self.watch().await?;
        if let Some(next) = self.inbox.as_ref().and_then(|inbox| inbox.next.clone()) {
            return Ok(Some(next));
        }
        let sessions = self.client.call(&Sessions::default()).await?.sessions;
        Ok(sessions.into_iter().next().map(|latest| latest.session_id))
    }

    async fn changed(&mut self, file: PathBuf, document: Document) -> Result<(), Refusal> {
        let is_prompt = file == self.files.prompt;
        self.is_at_panel = is_prompt || self.transcript.as_ref() == Some(&file);
        let was_open = self.files.open.insert(file, document).is_some();
        if is_prompt && was_open {
            self.prompt_changed();
        } else if is_prompt {
            self.opens_prompt = false;
            self.prompt_opened();
            self.files.create_prompt().map_err(|error| self.unwritable(&error))?;
            self.choose().await?;
        }
        Ok(())
    }

    pub fn unwritable(&self, error: &std::io::Error) -> Refusal {
        let folder = super::folder(&self.target.folders);
        Refusal::new(ErrorCode::ConfigInvalid, format!("cannot write in {}: {error}", folder.display()))
    }

    /// What was on its way from a session that has been left is dropped.
    fn hear(&mut self, news: News) {
        self.has_new_state |= !matches!(news, News::Delta(_) | News::Output(_));
        match (news, self.session.as_mut()) {
            (News::Delta(delta), Some(session)) if delta.session_id == session.id => {
                session.story.tell(|transcript| transcript.delta(&delta));
            }
            (News::Assist(assist), Some(session)) if assist.session_id == session.id => {
                session.state.assist = Some(assist);
            }
            (News::Items(items), Some(session)) if items.session_id == session.id => {
                items.items.iter().for_each(|item| self.announce(item));
                if let Some(session) = &mut self.session {
                    session.take(items);
                }
            }
            (News::Output(output), Some(session)) if output.session_id == session.id => {
                session.output = Some(output);
            }
            (News::Inbox(inbox), _) => self.take_inbox(inbox),
            (News::ReviewChanged(id), Some(session)) if id == session.root() => {
                self.review.iter_mut().for_each(|review| review.is_stale = true)
            }
            (News::Notice(notice), Some(_)) => {
                if notice.code == ErrorCode::ConfigInvalid {
                    self.advice = Some(notice.message.clone());
                }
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

    /// Reports a question or the end of a turn to a person who is looking at their code.
    fn announce(&mut self, item: &Item) {
        let why = item.body.first().map(|block| format!(": {}", block.text)).unwrap_or_default();
        self.has_unseen_end |= item.kind == ItemKind::Turn;
        let said = item.verb.to_lowercase() + &why;
        match (item.kind, item.status) {
            (ItemKind::Question, ItemStatus::Waiting) => {
                let open = self.editor.way_to(Key::Prompt);
                self.report(MessageType::WARNING, format!("waiting for you · {open} shows why"));
            }
            (ItemKind::Turn, ItemStatus::Done) => {
                let (files, reload) =
                    (words::first_few(item.files.iter().map(|file| &file.path)), self.editor.way_to_reload());
                // The keys must still fit the line.
                let files = if files.len() > 24 { words::count(item.files.len(), "file") } else { files };
                let review = self.editor.way_to(Key::Review);
                let changed = (!files.is_empty())
                    .then(|| format!("changed {files} · {review} reviews · {reload} updates a buffer"));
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
            let retold = session.retell_if_outdated(&mut self.client).await;
            if let Err(refusal) = retold.and(session.count_subsessions(&mut self.client).await) {
                self.trouble = Some(refusal.message);
            }
            if let Some(Err(error)) =
                self.transcript.as_ref().map(|file| self.files.write(file, &session.story.page()))
            {
                self.trouble = Some(self.unwritable(&error).message);
            }
        }
        if std::mem::take(&mut self.opens_prompt) && self.files.create_prompt().is_ok() {
            self.editor.show_beside(&self.files.prompt);
        }
        self.rewrite_prompt();
        self.mark_seen().await;
        let saved = self.save_draft().await;
        self.note_trouble(saved);
        let updated = self.update_review().await;
        self.note_trouble(updated);
        let progress = self.session.as_ref().and_then(|session| session.story.transcript().doing());
        let last_line = self.session.as_ref().and_then(|session| session.live_lines().pop()).map(short);
        let progress = progress.map(|doing| words::joined([Some(doing.to_lowercase()), last_line]));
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
            Some(Rewrite::Restore(text)) if self.files.typed().is_empty() => text,
            Some(Rewrite::Restore(text)) if text == self.files.typed() => {
                self.rewrite = Some(Rewrite::Restore(text));
                return;
            }
            Some(sent @ Rewrite::Sent { version, .. }) if version == prompt.version => {
                self.rewrite = Some(sent);
                return;
            }
            Some(Rewrite::Sent { text, .. }) if self.files.typed().is_empty() => text,
            _ => return,
        };
        self.rewrite =
            (!text.is_empty()).then(|| Rewrite::Sent { text: text.clone(), version: prompt.version });
        self.editor.replace(&self.files.prompt, prompt, text);
    }

    fn publish(&mut self) {
        let mut marks = self.mark_hunks();
        for (file, open) in &self.files.open {
            let panel = self.editor.stack(self.panel(file, open));
            marks.extend(Url::from_file_path(file).map(|uri| (uri, panel)));
        }
        for gone in self.published.keys().filter(|uri| !marks.contains_key(*uri)) {
            self.editor.annotate(gone.clone(), Vec::new());
        }
        for (uri, notes) in marks.iter().filter(|(uri, notes)| self.published.get(*uri) != Some(notes)) {
            self.editor.annotate(uri.clone(), notes.clone());
        }
        self.published = marks;
    }
}

pub fn is_active(session: &SessionSummary) -> bool {
    matches!(session.status, Status::Running | Status::Waiting)
}
