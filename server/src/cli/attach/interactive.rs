//! The conversation on a terminal: keys, and the rows at the bottom of the screen.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyModifiers};
use sidekeep_protocol::facts::Delivery;
use sidekeep_protocol::methods::{Commands, Front};
use sidekeep_protocol::{SessionSummary, limits};
use tokio::signal::unix::{SignalKind, signal};

use super::chat::{Chat, Next};
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::{Editor, Keyboard, Stroke, answer};
use crate::client::news;
use crate::show::{Cursor, Line, style};

const MARK_WIDTH: usize = 2;

struct Terminal<'a, 'w> {
    chat: &'a mut Chat<'w>,
    keyboard: Keyboard,
    editor: Editor,
    /// Stands in for the footer until the next key.
    flash: Option<String>,
}

pub async fn converse(
    chat: &mut Chat<'_>,
    session: Option<&SessionSummary>,
    others: usize,
) -> Result<Exit, Failure> {
    // Each of these would otherwise leave the terminal raw.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminal = Terminal { chat, keyboard: Keyboard::take()?, editor: Editor::new(), flash: None };
    let exit = tokio::select! {
        done = terminal.run(session, others) => done.map(|()| Exit::Done)?,
        _ = terminate.recv() => Exit::Interrupted,
        _ = hangup.recv() => Exit::Interrupted,
        _ = interrupt.recv() => Exit::Interrupted,
    };
    terminal.chat.leave().await;
    Ok(exit)
}

impl Terminal<'_, '_> {
    async fn run(&mut self, session: Option<&SessionSummary>, others: usize) -> Result<(), Failure> {
        for prompt in self.chat.open(session, others).await? {
            self.editor.remember(&prompt);
        }
        loop {
            let transcript = &self.chat.transcript;
            tokio::select! {
                biased;
                () = transcript.screen.due(transcript.is_working()) => self.draw(),
                stroke = self.keyboard.next() => {
                    let Some(stroke) = stroke else { return Ok(()) };
                    if self.press(stroke).await? == Next::Leave {
                        return Ok(());
                    }
                }
                news = news::next(&mut self.chat.client) => if self.chat.hear(news).await == Next::Leave {
                    return Ok(());
                },
            }
            if let Some(text) = self.chat.returned.take() {
                self.editor.restore(&text);
            }
        }
    }

    async fn press(&mut self, Stroke { event, at }: Stroke) -> Result<Next, Failure> {
        const CTRL: KeyModifiers = KeyModifiers::CONTROL;
        self.flash = None;
        self.chat.transcript.screen.touch();
        let key = match event {
            Event::Key(key) => key,
            Event::Paste(text) => {
                if !self.editor.insert(&text.replace("\r\n", "\n").replace('\r', "\n"), at) {
                    self.flash =
                        Some(format!("Not pasted: a prompt holds at most {} bytes.", limits::PROMPT));
                }
                return Ok(Next::Stay);
            }
            _ => return Ok(Next::Stay),
        };
        match (key.modifiers, key.code) {
            (CTRL, KeyCode::Char('q')) => return Ok(Next::Leave),
            (CTRL, KeyCode::Char('d')) if self.editor.is_empty() => return Ok(Next::Leave),
            (CTRL, KeyCode::Char('c')) if self.chat.is_busy() => self.chat.interrupt().await,
            (CTRL, KeyCode::Char('c')) if self.editor.is_empty() => {
                self.flash = Some("Nothing is running. Ctrl-D detaches.".to_owned());
            }
            (CTRL, KeyCode::Char('c')) => self.editor.clear(),
            (CTRL, KeyCode::Char('l')) => self.chat.transcript.screen.clear(),
            (CTRL, KeyCode::Char('z')) => {
                self.chat.transcript.screen.finish().ok();
                self.keyboard.suspend()?;
                self.chat.transcript.screen.touch();
            }
            // An Enter that was typed before the terminal became raw arrives as Ctrl-J.
            (KeyModifiers::NONE, KeyCode::Enter) | (CTRL, KeyCode::Char('j')) => {
                if !self.editor.continue_line() {
                    return Ok(self.submit(Delivery::Steer).await);
                }
            }
            (_, KeyCode::Enter) => drop(self.editor.insert("\n", at)),
            (KeyModifiers::NONE, KeyCode::Tab) if self.complete(at).await => {}
            (KeyModifiers::NONE, KeyCode::Tab) if self.chat.is_busy() => {
                return Ok(self.submit(Delivery::Queue).await);
            }
            (KeyModifiers::NONE, KeyCode::Tab) => {
                let suggestion = self.suggestion().unwrap_or_default().to_owned();
                self.editor.insert(&suggestion, at);
            }
            (_, KeyCode::Esc) if self.suggestion().is_some() => self.chat.dismiss_suggestion().await,
            _ => self.editor.key(key, at),
        }
        Ok(Next::Stay)
    }

    /// Completes a command as far as it is certain, and lists the ways on. Returns whether there was any.
    async fn complete(&mut self, at: Instant) -> bool {
        let typed = self.editor.text().to_owned();
        let request = Commands { front: Some(Front::Terminal) };
        let list = if typed.starts_with('/') { self.chat.client.call(&request).await.ok() } else { None };
        let lines = list.map(|list| sidekeep_commands::completions(&list, &typed)).unwrap_or_default();
        // A whole name leaves Tab to queue the line.
        let Some(first) = lines.first().filter(|_| lines != [typed.clone()]) else { return false };
        let is_shared = |start: &&str| lines.iter().all(|line| line.starts_with(start));
        let certain = (0..=first.len()).rev().filter_map(|end| first.get(..end)).find(is_shared);
        self.editor.clear();
        self.editor.insert(certain.unwrap_or(&typed), at);
        self.flash = (lines.len() > 1).then(|| lines.join("  "));
        true
    }

    /// The one on show.
    fn suggestion(&self) -> Option<&str> {
        self.chat.suggestion().filter(|_| self.editor.is_empty())
    }

    async fn submit(&mut self, delivery: Delivery) -> Next {
        let typed = self.editor.take();
        if self.chat.answer_in(&typed).is_none() && !typed.text.trim().is_empty() {
            self.editor.remember(&typed.text);
        }
        self.chat.submit(typed, delivery).await
    }

    fn draw(&mut self) {
        let transcript = &self.chat.transcript;
        let width = transcript.screen.size().0;
        let mut rows = transcript.rows();
        rows.extend(self.chat.recap_rows(width));
        let running = self.chat.commands.iter().map(|command| format!("Running {}…", command.line.trim()));
        rows.extend(running.map(|row| Line::start_of(style::DIM.italic(), &row).clip(width)));
        let question = transcript.open_question();
        rows.extend(question.iter().flat_map(|question| answer::choices(&question.question).wrap(width)));

        let rule = Line::of(style::DIM, "─".repeat(width));
        rows.push(rule.clone());
        let room = width.saturating_sub(MARK_WIDTH);
        let (typed, cursor) = self.editor.rows(room);
        let typed =
            self.suggestion().map_or(typed, |text| Line::of(style::DIM, text.replace('\n', " ")).wrap(room));
        let cursor = Cursor { row: rows.len() + cursor.row, column: MARK_WIDTH + cursor.column };
        let colour = if question.is_some() { style::WARNING } else { style::ACCENT };
        let mark = |row| Line::of(colour.bold(), if row == 0 { "› " } else { "  " });
        rows.extend(typed.into_iter().enumerate().map(|(number, row)| mark(number).then(row)));
        rows.extend([rule, self.footer()]);
        self.chat.transcript.screen.draw(&rows, Some(cursor));
    }

    fn footer(&self) -> Line {
        let hint = match (&self.flash, self.chat.transcript.open_question()) {
            (Some(flash), _) => return Line::of(style::WARNING, format!("  {flash}")),
            (_, Some(question)) if self.editor.began_before(question.shown) => {
                "This text goes to the agent. To answer, send it first or clear it (Ctrl-U).".to_owned()
            }
            (_, Some(_)) => "Type your answer, then Enter.".to_owned(),
            _ if self.chat.transcript.is_working() && !self.editor.is_empty() => {
                "Enter steers this turn · Tab queues for the next".to_owned()
            }
            _ if self.suggestion().is_some() => "Tab takes the suggestion · Esc dismisses it".to_owned(),
            _ => [self.chat.names(), vec!["/help".to_owned(), "Ctrl-D detaches".to_owned()]]
                .concat()
                .join(" · "),
        };
        Line::of(style::DIM, format!("  {hint}"))
    }
}
