//! `sidekeep interrupt`.

use sidekeep_protocol::methods::Interrupt;

use super::arguments::Session;
use super::choice::{self, Choice, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;

pub async fn interrupt(workspace: &Workspace, session: Session) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("interrupt");
    let choice = Choice::load(&mut reader).await?;
    let id = &choice.pick(session.prefix.as_deref(), Purpose::Control)?.session_id;
    if choice::state(&mut reader, id).await?.state.turn_id.is_none() {
        output::line(format!("Nothing is running in session {id}."))?;
        return Ok(Exit::Done);
    }
    workspace.worker("interrupt").call(&Interrupt { session_id: id.clone(), turn_id: None }).await?;
    output::line(format!("Interrupted. To continue: {}", workspace.session_command("resume", id)))?;
    Ok(Exit::Done)
}
