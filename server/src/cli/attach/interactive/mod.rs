//! The conversation on a terminal: it waits for keys and news, and keeps the rows at the bottom of the screen.

mod completion;
mod files;
mod keys;
mod list;
mod menu;
mod picker;
mod rows;
mod shell;

use sidekeep_protocol::methods::CommandList;
use sidekeep_protocol::{SessionId, SessionSummary};
use tokio::signal::unix::{SignalKind, signal};

use self::files::Files;
use self::menu::Menu;
use self::picker::Picker;
use self::shell::{Progress, Shell};
use super::chat::{Chat, Next};
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::{Editor, Keyboard};
use crate::client::news;

struct Terminal<'a, 'w> {
    chat: &'a mut Chat<'w>,
    keyboard: Keyboard,
    editor: Editor,
    /// Stands in for the footer until the next key.
    flash: Option<String>,
    /// While it is open, it stands in for the input.
    picker: Option<Picker>,
    menu: Option<Menu>,
    /// It is read once for each command that is typed.
    commands: Option<CommandList>,
    files: Files,
    shell: Option<Shell>,
    /// The session whose prompts the editor was given at the start.
    first_session: Option<SessionId>,
    knows_other_prompts: bool,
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
    let mut terminal = Terminal {
        chat,
        keyboard: Keyboard::take()?,
        editor: Editor::new(),
        flash: None,
        picker: None,
        menu: None,
        commands: None,
        files: Files::default(),
        shell: None,
        first_session: session.map(|session| session.session_id.clone()),
        knows_other_prompts: false,
    };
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
                () = self.files.listed(), if self.files.is_listing() => self.offer_listed_files().await,
                progress = progress_of(&mut self.shell) => self.take_progress(progress),
            }
            if let Some(text) = self.chat.returned.take() {
                self.editor.restore(&text);
                self.menu = None;
            }
            if let Some(choices) = self.chat.choices.take() {
                self.picker = Some(Picker::new(choices));
            }
        }
    }

    fn take_progress(&mut self, progress: Progress) {
        let screen = &mut self.chat.transcript.screen;
        match progress {
            Progress::Wrote(bytes) => self.shell.iter_mut().for_each(|shell| shell.take(&bytes, screen)),
            Progress::Ended(status) => {
                self.chat.attachments.extend(self.shell.take().map(|shell| shell.finish(status, screen)));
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
