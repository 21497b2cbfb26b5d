//! `sidekeep attach`: a conversation that can be left and taken up again.

mod assist;
mod chat;
mod commands;
mod history;
mod interactive;
mod mentions;
mod plain;

use std::io::{self, IsTerminal};

use chat::Chat;

use super::arguments::Attach;
use super::choice::{Choice, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::show::Screen;

pub async fn attach(workspace: &Workspace, options: Attach) -> Result<Exit, Failure> {
    let choice = Choice::load(&mut workspace.reader("attach")).await?;
    let prefix = options.session.prefix.as_deref();
    let session = if options.new || (choice.latest().is_none() && prefix.is_none()) {
        None
    } else {
        Some(choice.pick(prefix, Purpose::Look)?)
    };
    let screen = Screen::new(io::stdout());
    let screen = if io::stdin().is_terminal() { screen } else { screen.without_live_rows() };
    let mut chat = Chat::new(workspace, screen, options.model);
    let others = choice.active().iter().filter(|active| Some(**active) != session).count();
    if chat.transcript.screen.is_live() {
        interactive::converse(&mut chat, session, others).await
    } else {
        plain::converse(&mut chat, session, others).await
    }
}
