//! `sidekeep diff`.

use std::path::PathBuf;

use clap::Args;
use sidekeep_protocol::methods;
use sidekeep_protocol::{Sequence, SessionSummary, TurnId};

use super::points;
use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::output::{self, JsonList, Reader};
use crate::cli::workspace::Workspace;
use crate::client::Client;
use crate::show::changes::Changes;
use crate::show::{Line, Screen, changes};

#[derive(Args)]
pub struct Diff {
    /// Only these files or folders
    paths: Vec<PathBuf>,
    /// Only the last turn
    #[arg(long, short, conflicts_with = "turn")]
    last: bool,
    /// Only the turn of this event, or the turn with this id
    #[arg(long, value_name = "SEQ")]
    turn: Option<String>,
    /// Only list the files
    #[arg(long, conflicts_with = "json")]
    stat: bool,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

pub async fn diff(workspace: &Workspace, options: Diff) -> Result<Exit, Failure> {
    let mut client = workspace.reader("diff");
    let session = choice::find(&mut client, options.session.prefix.as_deref(), Purpose::Look).await?;
    let turn_id = turn(&mut client, &session, &options).await?;
    let paths = workspace.paths(&options.paths)?;
    let mut changes =
        Changes::new(methods::Diff { session_id: session.session_id, turn_id, paths, after_path: None });
    let (mut list, mut count) = (JsonList::new("files"), 0);
    while let Some(files) = changes.next(&mut client).await? {
        count += files.len();
        let print = |screen: &mut Screen| {
            for file in &files {
                changes.head(file, screen);
                if options.stat {
                    screen.print(&changes::stat(file))
                } else {
                    changes::print_patch(&file.diff, screen)
                }
            }
        };
        if (if options.format.json { list.extend(&files) } else { output::print(print) })? == Reader::Gone {
            return Ok(Exit::Done);
        }
    }
    if options.format.json {
        list.finish("warnings", &changes.warnings)?;
    } else if count == 0 {
        output::remark(Line::default(), "No changes.");
    }
    output::warn(&changes.warnings);
    Ok(Exit::Done)
}

async fn turn(
    client: &mut Client,
    session: &SessionSummary,
    options: &Diff,
) -> Result<Option<TurnId>, Failure> {
    if options.last {
        return Ok(Some(sidekeep_commands::last_turn(client, &session.session_id).await?));
    }
    let Some(turn) = &options.turn else { return Ok(None) };
    let Ok(number) = turn.parse() else { return Ok(Some(TurnId(turn.clone()))) };
    let turn = points::event(client, session, Sequence(number)).await?.turn_id;
    let advice = "`sidekeep events query --type UserInput` lists the prompts";
    turn.map(Some).ok_or_else(|| Failure::usage(format!("event {number} is part of no turn; {advice}")))
}
