//! Goes through the agent's changes a hunk at a time, with the keys of `git add --patch`.

mod changes;
mod rows;

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use sidekeep_protocol::methods::{Comment, HunkComment, Keep, Reject};
use sidekeep_protocol::{Refusal, SessionId, limits};

use self::changes::Changes;
use crate::cli::attach::chat::Chat;
use crate::cli::input::Editor;
use crate::show::{Line, style, words};

pub struct Review {
    changes: Changes,
    mode: Mode,
    /// The rows of the hunk that are scrolled away, and how many fit.
    scrolled: usize,
    room: usize,
    /// The hunk's rows, with the width that they were made for.
    laid_out: Option<(usize, Vec<Line>)>,
    /// A message that is shown above the list of keys until the next key is pressed.
    flash: Option<String>,
    /// A key from before the review was on the screen was not meant for it.
    first_drawn: Option<Instant>,
    kept: usize,
    rejected: usize,
}

enum Mode {
    Deciding,
    Commenting { editor: Box<Editor>, path: String, hunk: Option<String> },
    ConfirmingRejectionOfAll,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reviewing {
    GoesOn,
    Closed,
    SentComments,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Keep,
    Reject,
}

#[derive(Clone, Copy)]
enum Scope {
    Hunk,
    File,
    All,
}

impl Review {
    pub async fn open(chat: &mut Chat<'_>, session: SessionId) -> Result<Self, Refusal> {
        let changes = Changes::read(&mut chat.client, session).await?;
        changes.page.warnings.iter().for_each(|warning| chat.transcript.note(style::WARNING, "!", warning));
        Ok(Self {
            changes,
            mode: Mode::Deciding,
            scrolled: 0,
            room: 1,
            laid_out: None,
            flash: None,
            first_drawn: None,
            kept: 0,
            rejected: 0,
        })
    }

    /// The agent or another client may have changed what there is to review.
    pub async fn refresh(&mut self, chat: &mut Chat<'_>) {
        let shown = self.shown();
        if let Err(refusal) = self.changes.refresh(&mut chat.client).await {
            self.flash = Some(words::sentence(&refusal.message));
        }
        self.laid_out = None;
        if self.shown() != shown {
            self.scrolled = 0;
            self.first_drawn = None;
        }
        chat.transcript.screen.touch();
    }

    pub fn paste(&mut self, text: &str, at: Instant) {
        if let Mode::Commenting { editor, .. } = &mut self.mode {
            editor.insert(text, at);
        }
    }

    pub async fn press(
        &mut self,
        key: KeyEvent,
        at: Instant,
        chat: &mut Chat<'_>,
        comments: &mut Vec<HunkComment>,
    ) -> Reviewing {
        self.flash = None;
        let shown = self.shown();
        let done = match &self.mode {
            Mode::Commenting { .. } => {
                self.press_in_comment(key, at, comments);
                Ok(Reviewing::GoesOn)
            }
            _ if self.first_drawn.is_none_or(|drawn| at < drawn) => Ok(Reviewing::GoesOn),
            Mode::ConfirmingRejectionOfAll => {
                self.mode = Mode::Deciding;
                match key.code {
                    KeyCode::Char('y') => self.decide(Verdict::Reject, Scope::All, chat, comments).await,
                    _ => Ok(Reviewing::GoesOn),
                }
            }
            Mode::Deciding => self.press_to_decide(key, chat, comments).await,
        };
        if self.shown() != shown {
            self.laid_out = None;
            self.scrolled = 0;
        }
        done.unwrap_or_else(|refusal| {
            self.flash = Some(words::sentence(&refusal.message));
            Reviewing::GoesOn
        })
    }

    /// A comment that is being written is kept like the others.
    pub fn close(mut self, chat: &mut Chat<'_>, comments: &mut Vec<HunkComment>) {
        self.finish_comment(comments);
        let left = self.changes.page.total_hunks;
        let outcome = words::joined([
            (self.kept > 0).then(|| format!("{} kept", self.kept)),
            (self.rejected > 0).then(|| format!("{} rejected", self.rejected)),
            Some(if left == 0 { "nothing left".to_owned() } else { format!("{left} left") }),
            (!comments.is_empty())
                .then(|| format!("{} not sent yet", words::count(comments.len(), "comment"))),
        ]);
        chat.transcript.note(style::DIM, "±", &format!("Review: {outcome}"));
    }

    fn shown(&self) -> Option<(String, Option<String>)> {
        self.changes.current().map(|change| change.name())
    }

    async fn press_to_decide(
        &mut self,
        key: KeyEvent,
        chat: &mut Chat<'_>,
        comments: &mut Vec<HunkComment>,
    ) -> Result<Reviewing, Refusal> {
        use KeyCode::*;
        let modifiers = key.modifiers - KeyModifiers::SHIFT;
        match key.code {
            Char('c' | 'd') if modifiers == KeyModifiers::CONTROL => return Ok(Reviewing::Closed),
            _ if !modifiers.is_empty() => {}
            Char('q') | Esc => return Ok(Reviewing::Closed),
            Char('y') => return self.decide(Verdict::Keep, Scope::Hunk, chat, comments).await,
            Char('n') => return self.decide(Verdict::Reject, Scope::Hunk, chat, comments).await,
            Char('a') => return self.decide(Verdict::Keep, Scope::File, chat, comments).await,
            Char('d') => return self.decide(Verdict::Reject, Scope::File, chat, comments).await,
            Char('A') => return self.decide(Verdict::Keep, Scope::All, chat, comments).await,
            Char('D') if self.shown().is_some() => self.mode = Mode::ConfirmingRejectionOfAll,
            Char('j') | Right | Tab => self.changes.next(&mut chat.client).await?,
            Char('k') | Left | BackTab => self.changes.previous(&mut chat.client).await?,
            Down => self.scrolled += 1,
            Up => self.scrolled = self.scrolled.saturating_sub(1),
            Char(' ') | PageDown => self.scrolled += self.room,
            Char('b') | PageUp => self.scrolled = self.scrolled.saturating_sub(self.room),
            Char('c') => self.begin_comment(comments),
            Char('s') if comments.is_empty() => {
                self.flash = Some("There is no comment to send. c writes one.".into())
            }
            Char('s') => {
                let session_id = self.changes.session.clone();
                let request = Comment {
                    session_id,
                    comments: comments.clone(),
                    text: None,
                    attachments: None,
                    delivery: None,
                };
                let accepted = chat.client.call(&request).await?;
                chat.promised = chat.promised.max(accepted.sequence);
                comments.clear();
                return Ok(Reviewing::SentComments);
            }
            _ => {}
        }
        Ok(Reviewing::GoesOn)
    }

    async fn decide(
        &mut self,
        verdict: Verdict,
        scope: Scope,
        chat: &mut Chat<'_>,
        comments: &mut [HunkComment],
    ) -> Result<Reviewing, Refusal> {
        let Some((path, hunk)) = self.shown() else { return Ok(Reviewing::GoesOn) };
        let (path, hunk) = match scope {
            Scope::Hunk => (Some(path), hunk),
            Scope::File => (Some(path), None),
            Scope::All => (None, None),
        };
        let is_decided = |comment: &HunkComment| {
            path.as_ref().is_none_or(|path| *path == comment.path) && (hunk.is_none() || hunk == comment.hunk)
        };
        let line_of = |comment: &HunkComment| self.changes.line_of(comment).filter(|_| is_decided(comment));
        let lines: Vec<_> = comments.iter().map(line_of).collect();
        let (session_id, before) = (self.changes.session.clone(), self.changes.page.total_hunks);
        let decided = match verdict {
            Verdict::Keep => chat.client.call(&Keep { session_id, path, hunk }).await,
            Verdict::Reject => chat.client.call(&Reject { session_id, path, hunk }).await.map(|done| {
                done.warnings.iter().for_each(|warning| chat.transcript.note(style::WARNING, "!", warning));
                if !done.uncertain.is_empty() {
                    let files = words::first_few(done.uncertain.iter());
                    let why =
                        "They changed while commands ran, perhaps by your own hand. n or d rejects each.";
                    chat.transcript.note(style::WARNING, "!", &format!("Not rejected: {files}. {why}"));
                }
            }),
        };
        // A refusal can mean that the hunk has changed, so it is read again in any case.
        self.changes.refresh(&mut chat.client).await?;
        self.laid_out = None;
        decided?;
        // A hunk that has left the review cannot be quoted, so its comment has to say where it belongs.
        for (comment, line) in comments.iter_mut().zip(lines) {
            comment.text.insert_str(0, &line.map(|line| format!("At line {line}: ")).unwrap_or_default());
        }
        let count = if verdict == Verdict::Keep { &mut self.kept } else { &mut self.rejected };
        *count += before.saturating_sub(self.changes.page.total_hunks);
        Ok(if self.shown().is_none() && comments.is_empty() { Reviewing::Closed } else { Reviewing::GoesOn })
    }

    fn begin_comment(&mut self, comments: &[HunkComment]) {
        let Some((path, hunk)) = self.shown() else { return };
        let mut editor = Box::new(Editor::new());
        match comments.iter().find(|comment| (&comment.path, &comment.hunk) == (&path, &hunk)) {
            Some(earlier) => editor.restore(&earlier.text),
            None if comments.len() >= limits::ATTACHMENTS => {
                self.flash = Some(format!("A prompt holds {} comments. s sends these.", limits::ATTACHMENTS));
                return;
            }
            None => {}
        }
        self.mode = Mode::Commenting { editor, path, hunk };
    }

    fn press_in_comment(&mut self, key: KeyEvent, at: Instant, comments: &mut Vec<HunkComment>) {
        let Mode::Commenting { editor, .. } = &mut self.mode else { return };
        match (key.modifiers, key.code) {
            (_, KeyCode::Esc) | (KeyModifiers::CONTROL, KeyCode::Char('c')) => self.mode = Mode::Deciding,
            (KeyModifiers::NONE, KeyCode::Enter) | (KeyModifiers::CONTROL, KeyCode::Char('j')) => {
                if !editor.continue_line() {
                    self.finish_comment(comments);
                }
            }
            (_, KeyCode::Enter) => drop(editor.insert("\n", at)),
            _ => editor.key(key, at),
        }
    }

    fn finish_comment(&mut self, comments: &mut Vec<HunkComment>) {
        self.add_unfinished_comment(comments);
        self.mode = Mode::Deciding;
    }

    /// The text replaces an earlier comment on the same change, so an empty one deletes that.
    pub fn add_unfinished_comment(&self, comments: &mut Vec<HunkComment>) {
        if let Mode::Commenting { editor, path, hunk } = &self.mode {
            comments.retain(|comment| (&comment.path, &comment.hunk) != (path, hunk));
            let (path, hunk, text) = (path.clone(), hunk.clone(), editor.text().trim().to_owned());
            comments.extend((!text.is_empty()).then_some(HunkComment { path, hunk, text }));
        }
    }
}
