//! `sidekeep attach`: a conversation that can be left and taken up again.

mod assist;
mod chat;
mod commands;
mod history;
mod inbox;
mod interactive;
mod mentions;
mod plain;

use std::io::{self, IsTerminal};

use chat::Chat;
use interactive::Start;
use sidekeep_protocol::SessionId;

use super::arguments::Attach;
use super::choice::{Choice, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::show::Screen;

pub async fn attach(workspace: &Workspace, options: Attach) -> Result<Exit, Failure> {
    let choice = Choice::load(&mut workspace.reader("attach")).await?;
    let mut chat = Chat::new(workspace, screen(), options.model);
    chat.read_inbox().await;
    let session = match options.session.prefix.as_deref() {
        Some(prefix) => Some(choice.pick(Some(prefix), Purpose::Look)?.session_id.clone()),
        None if options.new => None,
        // A person comes back for what needs them. A script must be able to tell which session it will get.
        None => {
            let urgent = chat.inbox.next.clone().filter(|_| is_interactive());
            urgent.or_else(|| Some(choice.latest()?.session_id.clone()))
        }
    };
    if is_interactive() {
        interactive::converse(&mut chat, Start::Conversation(session)).await
    } else {
        plain::converse(&mut chat, session.as_ref()).await
    }
}

/// Opens only the review of a session. It becomes a conversation if comments are sent.
pub async fn review(workspace: &Workspace, session: SessionId) -> Result<Exit, Failure> {
    let mut chat = Chat::new(workspace, screen(), None);
    chat.read_inbox().await;
    interactive::converse(&mut chat, Start::Review(session)).await
}

pub fn is_interactive() -> bool {
    screen().is_live()
}

fn screen() -> Screen {
    let screen = Screen::new(io::stdout());
    if io::stdin().is_terminal() { screen } else { screen.without_live_rows() }
}
