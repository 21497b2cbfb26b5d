//! `sidekeep context`.

use clap::Args;
use serde_json::Value;
use sidekeep_protocol::methods::{self, ContextAt};

use super::points::At;
use super::request;
use crate::cli::arguments::Format;
use crate::cli::choice::Purpose;
use crate::cli::failure::{Exit, Failure};
use crate::cli::output;
use crate::cli::workspace::Workspace;
use crate::show::{Line, style};

const INEXACT: &str =
    "this request differs from the one that was sent: it lacks the hash that the reply recorded";

#[derive(Args)]
pub struct Context {
    #[command(flatten)]
    at: At,
    /// Print the request's body, byte for byte
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn context(workspace: &Workspace, options: Context) -> Result<Exit, Failure> {
    let mut client = workspace.reader("context");
    let (session, at_sequence) = options.at.find(&mut client, Purpose::Look).await?;
    let found = client.call(&methods::Context { session_id: session.session_id, at_sequence }).await?;
    if options.raw {
        output::exact(&found.request)?;
        return if found.exact { Ok(Exit::Done) } else { Err(Failure::failed(INEXACT)) };
    }
    if options.format.json {
        output::json(&found)?;
    } else {
        print(&found)?;
    }
    if !found.exact {
        output::warn(&[INEXACT]);
    }
    Ok(Exit::Done)
}

fn print(ContextAt { request, exact, sequence }: &ContextAt) -> Result<output::Reader, Failure> {
    let body: Value = serde_json::from_str(request.get())
        .map_err(|error| Failure::failed(format!("cannot set out the request ({error}); --raw prints it")))?;
    let verdict = if *exact { Line::of(style::GOOD, "as sent") } else { Line::of(style::BAD, "not as sent") };
    let heading = Line::of(style::BOLD, format!("The request for the reply at event {sequence}"))
        .and(style::DIM, format!(" · {} bytes · ", request.get().len()));
    output::print(|screen| {
        screen.print(&heading.then(verdict));
        request::print(&body, screen);
    })
}
