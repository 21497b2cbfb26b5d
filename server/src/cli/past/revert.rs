//! `sidekeep revert`.

use std::path::PathBuf;

use clap::Args;
use sidekeep_protocol::{Sequence, SessionId, methods};

use super::points;
use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::output;
use crate::cli::workspace::{Workspace, quoted};
use crate::client::Client;
use crate::show::{Line, changes, style, words};

/// The points that are listed when none is named.
const OFFERED: usize = 10;

#[derive(Args)]
#[command(after_help = "With neither --to nor --last, it lists the latest points to go back to.")]
pub struct Revert {
    /// Only these files or folders; the conversation stays
    paths: Vec<PathBuf>,
    /// Go back to just after this event, or to the checkpoint with this label
    #[arg(long, value_name = "SEQ")]
    to: Option<String>,
    /// Go back to before your last prompt
    #[arg(long, short, conflicts_with = "to")]
    last: bool,
    /// Only say what would be done
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Leave the conversation as it is
    #[arg(long)]
    files_only: bool,
    /// Also revert files that changed while commands ran
    #[arg(long)]
    include_commands: bool,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

pub async fn revert(workspace: &Workspace, options: Revert) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("revert");
    let session = choice::find(&mut reader, options.session.prefix.as_deref(), Purpose::Continue).await?;
    let id = &session.session_id;
    let to_sequence = match &options.to {
        Some(point) => points::resolve(&mut reader, id, point).await?,
        None if options.last => points::last_prompt(&mut reader, id).await?.sequence,
        None => {
            let offer: String =
                offer(&mut reader, id).await?.iter().map(|row| format!("\n{}", row.render(false))).collect();
            return Err(Failure::usage(format!("say where to go back to, with --to SEQ or --last{offer}")));
        }
    };
    if !options.last {
        points::check_reached(&session, to_sequence)?;
    }
    let request = methods::Revert {
        session_id: id.clone(),
        to_sequence,
        dry_run: Some(options.dry_run),
        paths: workspace.paths(&options.paths)?,
        files_only: Some(options.files_only),
        include_commands: Some(options.include_commands),
    };
    let mut client = if options.dry_run { reader } else { workspace.worker("revert") };
    let done = client.call(&request).await?;
    if options.format.json {
        output::json(done)?;
        return Ok(Exit::Done);
    }
    let command = |request: &methods::Revert| {
        let chosen = options.paths.iter().filter(|_| request.paths.is_some());
        let paths: String = chosen.map(|path| format!(" {}", quoted(&path.to_string_lossy()))).collect();
        workspace.session_command(&format!("revert --to {}{paths}", arguments(request)), id)
    };
    output::lines(&changes::report(&request, &done, command))?;
    Ok(Exit::Done)
}

/// A revert as it is typed after `/revert SEQ`.
pub fn with_flags(
    session_id: SessionId,
    to_sequence: Sequence,
    flags: &str,
) -> Result<methods::Revert, Failure> {
    let mut request = methods::Revert {
        session_id,
        to_sequence,
        dry_run: None,
        paths: None,
        files_only: None,
        include_commands: None,
    };
    for flag in flags.split_whitespace() {
        *match flag {
            "--dry-run" => &mut request.dry_run,
            "--files-only" => &mut request.files_only,
            "--include-commands" => &mut request.include_commands,
            _ => {
                return Err(Failure::usage(format!(
                    "{flag} is none of --dry-run, --files-only and --include-commands."
                )));
            }
        } = Some(true);
    }
    Ok(request)
}

/// The point and the flags that ask for this revert.
pub fn arguments(request: &methods::Revert) -> String {
    let flags = [
        (request.dry_run, " --dry-run"),
        (request.files_only, " --files-only"),
        (request.include_commands, " --include-commands"),
    ];
    let flags: String = flags.iter().filter(|(set, _)| *set == Some(true)).map(|(_, flag)| *flag).collect();
    format!("{}{flags}", request.to_sequence)
}

/// Lists the latest points, the oldest first. The list is empty if there are none.
pub async fn offer(client: &mut Client, session: &SessionId) -> Result<Vec<Line>, Failure> {
    let points = client.call(&methods::RevertPoints { session_id: session.clone() }).await?.points;
    let rows = points.iter().take(OFFERED).rev().map(|point| {
        let flag = if point.files_only { " (with --files-only)" } else { "" };
        Line::of(style::ACCENT, format!("{:>7}", point.sequence.0))
            .and(style::DIM, format!("  {:9}  ", words::age(point.time)))
            .then(Line::start_of(style::PLAIN, &point.label).clip(59))
            .and(style::DIM, flag)
    });
    let heading = (!points.is_empty()).then(|| Line::of(style::DIM, "    SEQ  WHEN       POINT"));
    Ok(heading.into_iter().chain(rows).collect())
}
