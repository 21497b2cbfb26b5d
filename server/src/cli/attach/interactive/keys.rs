//! What each key does.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use sidekeep_protocol::facts::Delivery;
use sidekeep_protocol::limits;

use super::Terminal;
use super::picker::Picking;
use super::review::Reviewing;
use super::shell::Shell;
use crate::cli::attach::chat::Next;
use crate::cli::attach::history;
use crate::cli::failure::Failure;
use crate::cli::input::Stroke;
use crate::show::style;

const NONE: KeyModifiers = KeyModifiers::NONE;
const CTRL: KeyModifiers = KeyModifiers::CONTROL;

impl Terminal<'_, '_> {
    pub(super) async fn press(&mut self, Stroke { event, at }: Stroke) -> Result<Next, Failure> {
        self.flash = None;
        self.chat.transcript.screen.touch();
        let key = match event {
            Event::Key(key) => key,
            Event::Paste(text) => {
                self.paste(&text.replace("\r\n", "\n").replace('\r', "\n"), at);
                return Ok(Next::Stay);
            }
            _ => return Ok(Next::Stay),
        };
        self.chat.mark_seen_if_needed().await;
        // A command that is typed at a list is meant for the input.
        self.picker.take_if(|picker| key.code == KeyCode::Char('/') && !picker.has_filter());
        match (key.modifiers, key.code) {
            (CTRL, KeyCode::Char('q')) => return Ok(Next::Leave),
            (CTRL, KeyCode::Char('l')) => self.chat.transcript.screen.clear(),
            (CTRL, KeyCode::Char('z')) => {
                self.chat.transcript.screen.finish().ok();
                self.keyboard.suspend()?;
                self.chat.transcript.screen.touch();
            }
            _ if self.review.is_some() => return Ok(self.press_in_review(key, at).await),
            (CTRL, KeyCode::Char('g')) => {
                self.picker = None;
                let command = if self.chat.is_needed_elsewhere() { "/next" } else { "/inbox" };
                return Ok(self.chat.run_built_in(command).await);
            }
            _ if self.picker.is_some() => return Ok(self.press_in_picker(key).await),
            _ if self.press_in_menu(key) => {}
            _ => return Ok(self.press_in_input(key, at).await),
        }
        Ok(Next::Stay)
    }

    fn paste(&mut self, text: &str, at: Instant) {
        self.menu = None;
        if let Some(review) = &mut self.review {
            review.paste(text, at);
        } else if let Some(picker) = &mut self.picker {
            picker.type_text(text);
        } else if !self.editor.insert(text, at) {
            self.flash = Some(format!("Not pasted: a prompt holds at most {} bytes.", limits::PROMPT));
        }
    }

    async fn press_in_review(&mut self, key: KeyEvent, at: Instant) -> Next {
        let Some(review) = &mut self.review else { return Next::Stay };
        let progress = review.press(key, at, self.chat, &mut self.draft.comments).await;
        let Some(review) = self.review.take_if(|_| progress != Reviewing::GoesOn) else { return Next::Stay };
        review.close(self.chat, &mut self.draft.comments);
        // Whoever sends comments wants to see the answer.
        self.only_reviews &= progress == Reviewing::Closed;
        if self.only_reviews { Next::Leave } else { Next::Stay }
    }

    async fn press_in_picker(&mut self, key: KeyEvent) -> Next {
        match self.picker.as_mut().map(|picker| picker.press(key)) {
            Some(Picking::Chose { command }) => {
                self.picker = None;
                return self.chat.run_built_in(&command).await;
            }
            Some(Picking::Cancelled) => self.picker = None,
            Some(Picking::GoesOn) | None => {}
        }
        Next::Stay
    }

    /// Returns whether the key was the menu's.
    fn press_in_menu(&mut self, key: KeyEvent) -> bool {
        let Some(menu) = &mut self.menu else { return false };
        match (key.modifiers, key.code) {
            (NONE, KeyCode::Down) | (CTRL, KeyCode::Char('n')) => menu.select_next(),
            (NONE, KeyCode::Up) | (CTRL, KeyCode::Char('p')) | (_, KeyCode::BackTab) => {
                menu.select_previous()
            }
            (_, KeyCode::Esc) => self.menu = None,
            _ => return false,
        }
        true
    }

    async fn press_in_input(&mut self, key: KeyEvent, at: Instant) -> Next {
        let is_stop = matches!((key.modifiers, key.code), (CTRL, KeyCode::Char('c')) | (_, KeyCode::Esc));
        match (key.modifiers, key.code) {
            (CTRL, KeyCode::Char('d')) if self.editor.is_empty() => return Next::Leave,
            _ if is_stop && self.shell.is_some() => self.shell.iter_mut().for_each(Shell::stop),
            _ if is_stop && self.chat.is_busy() => self.chat.interrupt().await,
            (CTRL, KeyCode::Char('c')) if self.editor.is_empty() => {
                self.flash = Some("Nothing is running. Ctrl-D detaches.".to_owned());
            }
            (CTRL, KeyCode::Char('c')) => self.editor.clear(),
            (_, KeyCode::Esc) if self.suggestion().is_some() => self.chat.dismiss_suggestion().await,
            (CTRL, KeyCode::Char('s')) => {
                self.menu = None;
                return self.chat.run_built_in("/sessions").await;
            }
            // An Enter that was typed before the terminal became raw arrives as Ctrl-J.
            (NONE, KeyCode::Enter) | (CTRL, KeyCode::Char('j')) => return self.enter().await,
            (_, KeyCode::Enter) => drop(self.editor.insert("\n", at)),
            (NONE, KeyCode::Tab) => return self.tab(at).await,
            _ => {
                self.edit(key, at).await;
                return Next::Stay;
            }
        }
        self.menu = None;
        Next::Stay
    }

    async fn edit(&mut self, key: KeyEvent, at: Instant) {
        let recalls =
            matches!((key.modifiers, key.code), (NONE, KeyCode::Up) | (CTRL, KeyCode::Char('p' | 'r')));
        if recalls && !std::mem::replace(&mut self.knows_other_prompts, true) {
            let earlier = history::other_prompts(&mut self.chat.client, self.first_session.as_ref()).await;
            self.editor.remember_earlier(earlier.unwrap_or_default());
        }
        self.editor.key(key, at);
        if key.code == KeyCode::Char('@') {
            self.list_files();
        }
        // A line that is recalled opens no menu, which would take the next arrow.
        match (key.modifiers - KeyModifiers::SHIFT, key.code) {
            (NONE, KeyCode::Char(_) | KeyCode::Backspace) => self.offer_completions().await,
            _ => self.menu = None,
        }
    }

    /// A command that is selected in the menu runs at once. A file is only a part of a prompt.
    async fn enter(&mut self) -> Next {
        if let Some(menu) = self.menu.as_ref().filter(|menu| menu.has_selection()) {
            let is_command = menu.text().starts_with('/');
            self.complete().await;
            if !is_command {
                return Next::Stay;
            }
        }
        if self.editor.continue_line() { Next::Stay } else { self.submit(Delivery::Steer).await }
    }

    async fn tab(&mut self, at: Instant) -> Next {
        if self.complete().await {
            return Next::Stay;
        }
        if self.chat.is_busy() {
            return self.submit(Delivery::Queue).await;
        }
        let suggestion = self.suggestion().unwrap_or_default().to_owned();
        self.editor.insert(&suggestion, at);
        Next::Stay
    }

    /// The suggestion is on show only while the input is empty.
    pub(super) fn suggestion(&self) -> Option<&str> {
        self.chat.suggestion().filter(|_| self.editor.is_empty())
    }

    /// The command that Enter would run in the shell. Markdown's pictures begin with `![`.
    pub(super) fn shell_command(&self) -> Option<&str> {
        let command = self.editor.text().strip_prefix('!')?;
        (!command.starts_with('[') || command.starts_with("[ ") || command.starts_with("[["))
            .then_some(command)
    }

    async fn submit(&mut self, delivery: Delivery) -> Next {
        (self.menu, self.commands) = (None, None);
        let is_asked = self.chat.transcript.open_question().is_some();
        if self.shell.is_some() && (!is_asked || self.shell_command().is_some()) {
            self.flash = Some("Your command still runs. Wait for its end, or stop it with Esc.".to_owned());
            return Next::Stay;
        }
        let command = self.shell_command().map(|command| command.trim().to_owned());
        let typed = self.editor.take();
        if self.chat.answer_in(&typed).is_none() && !typed.text.trim().is_empty() {
            self.editor.remember(&typed.text);
        }
        match command {
            Some(command) if command.is_empty() => {}
            Some(command) => self.run_in_shell(&command),
            None => return self.chat.submit(typed, delivery).await,
        }
        Next::Stay
    }

    fn run_in_shell(&mut self, command: &str) {
        self.chat.transcript.note(style::BOLD, "$", command);
        match Shell::start(self.chat.workspace, command) {
            Ok(shell) => self.shell = Some(shell),
            Err(error) => self.chat.fail(Failure::failed(format!("Cannot start your shell: {error}"))),
        }
    }
}
