//! `sidekeep events`.

use sidekeep_protocol::Sequence;
use sidekeep_protocol::methods::Events;

use super::arguments::Session;
use super::choice::{Choice, Purpose};
use super::failure::{Exit, Failure};
use super::show::output::{self, Reader};
use super::workspace::Workspace;

/// A page at a time, so that a journal of any size needs little memory.
pub async fn dump(workspace: &Workspace, session: Session) -> Result<Exit, Failure> {
    let mut client = workspace.reader("events");
    let choice = Choice::load(&mut client).await?;
    let session = choice.pick(session.prefix.as_deref(), Purpose::Look)?;
    let mut after = Sequence::default();
    loop {
        let page = client.call(&Events::after(session.session_id.clone(), after)).await?;
        let reader = output::json_lines(&page.events)?;
        match page.events.last() {
            Some(last) if page.has_more && reader == Reader::Listening => after = last.sequence,
            _ => return Ok(Exit::Done),
        }
    }
}
