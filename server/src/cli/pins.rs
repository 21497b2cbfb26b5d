//! `sidekeep pin` and `sidekeep unpin`.

use serde_json::json;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::methods::Pin;

use super::arguments::{Format, Session};
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::sessions;

/// With no text, it only lists the pins.
pub async fn pin(
    workspace: &Workspace,
    words: Vec<String>,
    session: Session,
    format: Format,
) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("pin");
    let purpose = if words.is_empty() { Purpose::Look } else { Purpose::Continue };
    let id = choice::find(&mut reader, session.prefix.as_deref(), purpose).await?.session_id;
    if !words.is_empty() {
        workspace.worker("pin").call(&Pin { session_id: id.clone(), text: words.join(" ") }).await?;
    }
    print(workspace, &id, format).await
}

pub async fn unpin(
    workspace: &Workspace,
    words: Vec<String>,
    session: Session,
    format: Format,
) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("unpin");
    let id = choice::find(&mut reader, session.prefix.as_deref(), Purpose::Continue).await?.session_id;
    let request = sidekeep_commands::pin_removal(&mut reader, &id, &words.join(" ")).await?;
    workspace.worker("unpin").call(&request).await?;
    print(workspace, &id, format).await
}

async fn print(workspace: &Workspace, session: &SessionId, format: Format) -> Result<Exit, Failure> {
    let pins = choice::state(&mut workspace.reader("pin"), session).await?.state.pins;
    if format.json {
        output::json(json!({ "pins": pins }))?;
    } else {
        output::lines(&sessions::pins(&pins))?;
    }
    Ok(Exit::Done)
}
