//! `sidekeep recap`.

use clap::Args;
use serde_json::json;
use sidekeep_protocol::facts::{Outcome, SessionEvent};
use sidekeep_protocol::methods::GenerateAssist;
use sidekeep_protocol::{Fact, Refusal, SessionId, SessionState, Status};

use super::arguments::{Format, Session};
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::pages::Pages;
use super::show::{output, sessions};
use super::workspace::Workspace;
use crate::client::Client;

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
        Some(fresh) => fresh,
        None => {
            workspace.worker("recap").call(&GenerateAssist { session_id: id, model: options.model }).await?
        }
    };
    if options.format.json {
        output::json(assist)?;
    } else {
        output::lines(&sessions::assist(&assist))?;
    }
    Ok(Exit::Done)
}

/// Where a session stands that has no finished answer for a model to recap.
pub async fn standing(
    client: &mut Client,
    id: &SessionId,
    state: &SessionState,
) -> Result<Option<String>, Refusal> {
    let lead = match (&state.node, state.status) {
        (Some(node), _) => format!("A subsession ({}), {}", node.role, node.status.name()),
        (_, Status::Running) => "At work".to_owned(),
        (_, Status::Waiting) => "Waits for approval".to_owned(),
        (_, Status::Interrupted) => "Interrupted".to_owned(),
        (_, Status::Idle) if state.detail.is_none() => return Ok(None),
        (_, Status::Idle) if has_failed(client, id).await? => "Failed".to_owned(),
        (_, Status::Idle) => "Unfinished".to_owned(),
    };
    Ok(Some(state.detail.as_ref().map_or_else(|| format!("{lead}."), |detail| format!("{lead}: {detail}"))))
}

async fn has_failed(client: &mut Client, id: &SessionId) -> Result<bool, Refusal> {
    let mut pages = Pages::backwards(id, None, 50).of_types(&["SessionEvent"]);
    while let Some(events) = pages.next(client).await? {
        for event in events {
            if let Ok(Fact::SessionEvent(SessionEvent::TurnEnded(ending))) = event.fact() {
                return Ok(ending.outcome == Outcome::Failed);
            }
        }
    }
    Ok(false)
}
