//! `sidekeep fork`.

use clap::Args;
use sidekeep_commands::name_point;
use sidekeep_protocol::methods;

use super::points::At;
use crate::cli::arguments::Format;
use crate::cli::choice::Purpose;
use crate::cli::failure::{Exit, Failure};
use crate::cli::output;
use crate::cli::workspace::Workspace;
use crate::show::{Line, words};

#[derive(Args)]
pub struct Fork {
    #[command(flatten)]
    at: At,
    /// The new session's title [default: the old one, with "(fork)"]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Only the id goes to stdout, as with `run --detach`.
pub async fn fork(workspace: &Workspace, options: Fork) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("fork");
    let (session, at_sequence) = options.at.find(&mut reader, Purpose::Continue).await?;
    // A fork is also the way out of a damaged journal, so it goes ahead even if its point cannot be named.
    let name = match at_sequence {
        Some(at) => name_point(&mut reader, &session.session_id, at).await.ok(),
        None => None,
    };
    drop(reader);
    let origin = words::quoted(&words::title(&session.title));
    let request = methods::Fork { session_id: session.session_id, at_sequence, title: options.title };
    let created = workspace.worker("fork").call(&request).await?;
    if options.format.json {
        output::json(created)?;
        return Ok(Exit::Done);
    }
    output::line(&created.session_id.0)?;
    let attach = workspace.session_command("attach", &created.session_id);
    let place = name.map(|name| format!(" from {}", name.place)).unwrap_or_default();
    let done = format!("Forked {origin}{place}. The files stay as they are now.");
    output::remark(Line::default(), &format!("{done}\nTo go on in the fork: {attach}"));
    Ok(Exit::Done)
}
