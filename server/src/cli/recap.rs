//! `sidekeep recap`.

use clap::Args;
use serde_json::json;
use sidekeep_protocol::facts::Outcome;
use sidekeep_protocol::methods::{GenerateAssist, Tree};
use sidekeep_protocol::{Refusal, SessionId, SessionState, Status};

use super::arguments::{Format, Session};
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::tree;
use super::workspace::Workspace;
use crate::cli::output;
use crate::client::Client;
use crate::client::pages;
use crate::show::{nodes, sessions};

#[derive(Args)]
pub struct Recap {
    #[command(flatten)]
    session: Session,
    /// Ask the model, even if there is a fresh recap
    #[arg(long)]
    new: bool,
    /// Ask this model; implies --new
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn recap(workspace: &Workspace, options: Recap) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("recap");
    let id = choice::find(&mut reader, options.session.prefix.as_deref(), Purpose::Look).await?.session_id;
    let state = choice::state(&mut reader, &id).await?.state;
    if let Some(line) = standing(&mut reader, &id, &state).await? {
        if options.format.json {
            output::json(json!({"sessionId": id, "recap": line, "suggestion": ""}))?;
        } else {
            output::line(line)?;
        }
        return Ok(Exit::Done);
    }
    let wants_new = options.new || options.model.is_some();
    let assist = match state.assist.filter(|fresh| !wants_new && !fresh.recap.is_empty()) {
        Some(fresh) => Ok(fresh),
        None => {
            let request = GenerateAssist { session_id: id.clone(), model: options.model };
            workspace.worker("recap").call(&request).await
        }
    };
    if options.format.json {
        output::json(assist?)?;
        return Ok(Exit::Done);
    }
    // What is blocked is known without a model, so it is shown even if there is no recap.
    let queue = tree::queue(workspace, &reader.call(&Tree { session_id: id }).await?);
    output::lines(&[assist.as_ref().map(sessions::assist).unwrap_or_default(), queue].concat())?;
    Ok(assist.map(|_| Exit::Done)?)
}

/// Where a session stands that has no finished answer for a model to recap.
pub async fn standing(
    client: &mut Client,
    id: &SessionId,
    state: &SessionState,
) -> Result<Option<String>, Refusal> {
    let lead = match (&state.node, state.status) {
        (Some(node), _) => format!("A subsession ({}), {}", node.role, nodes::status(node.status, node.held)),
        (_, Status::Running) => "At work".to_owned(),
        (_, Status::Waiting) => "Waits for approval".to_owned(),
        (_, Status::Interrupted) => "Interrupted".to_owned(),
        (_, Status::Idle) if state.detail.is_none() => return Ok(None),
        (_, Status::Idle) => match last_outcome(client, id).await? {
            Some(Outcome::Failed) => "Failed".to_owned(),
            Some(Outcome::Succeeded) if has_blocked_nodes(client, id).await? => return Ok(None),
            _ => "Unfinished".to_owned(),
        },
    };
    Ok(Some(state.detail.as_ref().map_or_else(|| format!("{lead}."), |detail| format!("{lead}: {detail}"))))
}

async fn has_blocked_nodes(client: &mut Client, id: &SessionId) -> Result<bool, Refusal> {
    Ok(!client.call(&Tree { session_id: id.clone() }).await?.blocked.is_empty())
}

async fn last_outcome(client: &mut Client, id: &SessionId) -> Result<Option<Outcome>, Refusal> {
    let last = pages::last_item(client, id, |item| item.turn.is_some()).await?;
    Ok(last.and_then(|item| item.turn).map(|turn| turn.outcome))
}
