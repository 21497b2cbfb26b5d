//! `sidekeep interrupt`.

use sidekeep_protocol::methods::{Front, RunCommand};

use super::arguments::Session;
use super::choice::{self, Choice, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::{Line, style, words};

pub async fn interrupt(workspace: &Workspace, session: Session) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("interrupt");
    let choice = Choice::load(&mut reader).await?;
    let id = &choice.pick(session.prefix.as_deref(), Purpose::Control)?.session_id;
    if choice::state(&mut reader, id).await?.state.turn_id.is_none() {
        output::line(format!("Nothing is running in session {id}."))?;
        return Ok(Exit::Done);
    }
    let (session_id, front) = (Some(id.clone()), Some(Front::Terminal));
    let command = RunCommand { session_id, front, text: "/interrupt".to_owned(), ..RunCommand::default() };
    let result = workspace.worker("interrupt").call(&command).await?;
    output::line(format!("Interrupted. To continue: {}", workspace.session_command("resume", id)))?;
    let text = result.returned.unwrap_or_default();
    if !text.is_empty() || !result.returned_attachments.is_empty() {
        let heading = Line::of(style::WARNING, "These prompts had not reached the model:");
        let attached = result.returned_attachments.iter().map(words::attachment);
        let attached = attached.map(|name| Line::of(style::DIM, format!("  + {name}")));
        let lines = text.lines().map(|line| Line::of(style::PLAIN, line)).chain(attached);
        output::lines(&[heading].into_iter().chain(lines).collect::<Vec<_>>())?;
    }
    Ok(Exit::Done)
}
