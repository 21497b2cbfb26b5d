//! The conversation on a terminal: it waits for keys and news, and keeps the rows at the bottom of the screen.

mod completion;
mod draft;
mod files;
mod keys;
mod list;
mod menu;
mod picker;
mod review;
mod rows;
mod shell;

use std::time::Duration;

use sidekeep_protocol::SessionId;
use sidekeep_protocol::methods::CommandList;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use self::draft::Draft;
use self::files::Files;
use self::menu::Menu;
use self::picker::Picker;
use self::review::Review;
use self::shell::{Progress, Shell};
use super::chat::{Chat, Cue, Next, Past};
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::{Editor, Keyboard};
use crate::client::news::{self, News};

/// The draft is saved, and the sessions are searched, this long after a change.
const PAUSE: Duration = Duration::from_millis(200);

pub enum Start {
    /// Without a session, the first prompt begins one.
    Conversation(Option<SessionId>),
    Review(SessionId),
}

struct Terminal<'a, 'w> {
    chat: &'a mut Chat<'w>,
    keyboard: Keyboard,
    editor: Editor,
    draft: Draft,
    /// The time at which the draft is next saved and the sessions are next searched.
    pause_ends: Option<Instant>,
    /// A message that replaces the footer until the next key.
    flash: Option<String>,
    /// While one of these two is open, it stands in for the input.
    picker: Option<Picker>,
    review: Option<Review>,
    /// The end of the review is the end of the program.
    only_reviews: bool,
    menu: Option<Menu>,
    /// The list is read once for each command that is typed.
    commands: Option<CommandList>,
    files: Files,
    shell: Option<Shell>,
    /// The session whose prompts the editor was given at the start.
    first_session: Option<SessionId>,
    knows_other_prompts: bool,
}

pub async fn converse(chat: &mut Chat<'_>, start: Start) -> Result<Exit, Failure> {
    // Each of these would otherwise leave the terminal raw.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminal = Terminal {
        chat,
        keyboard: Keyboard::take()?,
        editor: Editor::new(),
        draft: Draft::default(),
        pause_ends: None,
        flash: None,
        picker: None,
        review: None,
        only_reviews: false,
        menu: None,
        commands: None,
        files: Files::default(),
        shell: None,
        first_session: None,
        knows_other_prompts: false,
    };
    let ending = tokio::select! {
        done = terminal.run(start) => done.map(|()| Exit::Done),
        _ = terminate.recv() => Ok(Exit::Interrupted),
        _ = hangup.recv() => Ok(Exit::Interrupted),
        _ = interrupt.recv() => Ok(Exit::Interrupted),
    };
    terminal.leave().await;
    ending
}

impl Terminal<'_, '_> {
    async fn run(&mut self, start: Start) -> Result<(), Failure> {
        self.open(start).await?;
        loop {
            self.follow_cues().await;
            let (transcript, pause_ends) = (&self.chat.transcript, self.pause_ends);
            tokio::select! {
                biased;
                () = transcript.screen.due(transcript.is_working()) => self.draw(),
                stroke = self.keyboard.next() => {
                    let Some(stroke) = stroke else { return Ok(()) };
                    self.begin_pause();
                    if self.press(stroke).await? == Next::Leave {
                        self.chat.mark_seen().await;
                        return Ok(());
                    }
                }
                () = sleep_until(pause_ends.unwrap_or_else(Instant::now)), if pause_ends.is_some() => {
                    self.end_pause().await;
                }
                news = news::next(&mut self.chat.client) => if self.hear(news).await == Next::Leave {
                    return Ok(());
                },
                () = self.files.listed(), if self.files.is_listing() => self.offer_listed_files().await,
                progress = progress_of(&mut self.shell) => self.take_progress(progress),
            }
        }
    }

    async fn open(&mut self, start: Start) -> Result<(), Failure> {
        match start {
            Start::Conversation(session) => {
                for prompt in self.chat.open(session.as_ref(), Past::Recent).await? {
                    self.editor.remember(&prompt);
                }
                self.first_session = session;
            }
            Start::Review(session) => {
                self.chat.open(Some(&session), Past::Hidden).await?;
                self.review = Some(Review::open(self.chat, session).await?);
                self.only_reviews = true;
            }
        }
        self.load_draft().await;
        self.chat.mark_seen_if_needed().await;
        Ok(())
    }

    /// The draft is saved first, since the service may be slow to confirm what was sent.
    async fn leave(&mut self) {
        if let Some(review) = self.review.take() {
            review.close(self.chat, &mut self.draft.comments);
        }
        self.follow_cues().await;
        self.draft.renew();
        self.save_draft().await;
        self.chat.await_confirmations().await;
        self.follow_cues().await;
        self.save_draft().await;
        self.chat.leave(self.only_reviews);
    }

    async fn hear(&mut self, news: News) -> Next {
        match (&news, &mut self.review) {
            (News::ReviewChanged(session), Some(review)) if self.chat.session.as_ref() == Some(session) => {
                review.refresh(self.chat).await;
            }
            // A prompt that has been accepted leaves the draft at once.
            (News::Answer { .. }, _) => self.pause_ends = Some(Instant::now()),
            _ => {}
        }
        self.chat.hear(news).await
    }

    async fn follow_cues(&mut self) {
        for cue in std::mem::take(&mut self.chat.cues) {
            self.begin_pause();
            self.menu = None;
            match cue {
                Cue::Restore(text) => self.editor.restore(&text),
                Cue::Pick(choices) => self.picker = Some(Picker::new(choices)),
                Cue::Review(session) => match Review::open(self.chat, session).await {
                    Ok(review) => self.review = Some(review),
                    Err(refusal) => self.chat.fail(refusal.into()),
                },
                Cue::Switched { attachments_left } => {
                    self.exchange_draft(attachments_left).await;
                    self.chat.mark_seen_if_needed().await;
                }
                Cue::Replaced => {
                    self.review = None;
                    self.picker = None;
                    self.carry_draft().await;
                }
            }
            self.chat.transcript.screen.touch();
        }
    }

    fn begin_pause(&mut self) {
        self.pause_ends.get_or_insert_with(|| Instant::now() + PAUSE);
    }

    async fn end_pause(&mut self) {
        self.pause_ends = None;
        self.save_draft().await;
        if let Some(picker) = &mut self.picker {
            picker.search(&mut self.chat.client).await;
            self.chat.transcript.screen.touch();
        }
    }

    fn take_progress(&mut self, progress: Progress) {
        let screen = &mut self.chat.transcript.screen;
        match progress {
            Progress::Wrote(bytes) => self.shell.iter_mut().for_each(|shell| shell.take(&bytes, screen)),
            Progress::Ended(status) => {
                self.chat.attachments.extend(self.shell.take().map(|shell| shell.finish(status, screen)));
                self.begin_pause();
            }
        }
    }
}

async fn progress_of(shell: &mut Option<Shell>) -> Progress {
    match shell {
        Some(shell) => shell.progress().await,
        None => std::future::pending().await,
    }
}
