//! `sidekeep recap`.

use clap::Args;
use serde_json::json;
use sidekeep_commands::standing;
use sidekeep_protocol::methods::{GenerateAssist, Tree};

use super::arguments::{Format, Session};
use super::choice::{self, Purpose};
use super::failure::{Exit, Failure};
use super::tree;
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::sessions;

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
