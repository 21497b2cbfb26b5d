//! `sidekeep revert`.

use std::path::PathBuf;

use clap::Args;
use sidekeep_commands::{
    FileOutcome, RevertReport, name_point, point_to_undo, point_to_unrevert, resolve_point, revert_flags,
};
use sidekeep_protocol::transcript::Topic;
use sidekeep_protocol::{SessionId, methods};

use super::points;
use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{self, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::lines::{confirm, person_is_there};
use crate::cli::output;
use crate::cli::workspace::{Workspace, quoted};
use crate::client::Client;
use crate::show::{Line, style, words};

/// The points that are listed when none is named.
const OFFERED: usize = 10;
const LABEL_COLUMNS: usize = 36;
const DECLINED: &str =
    "Nothing was reverted. With --exclude-commands, the rest goes back and these files stay.";

#[derive(Args)]
#[command(after_help = "With none of --to, --last and --undo, it lists the latest points to go back to.")]
pub struct Revert {
    /// Only these files or folders; the conversation stays
    paths: Vec<PathBuf>,
    /// Go back to before the prompt that begins so, to a checkpoint's label, or to an event's number
    #[arg(long, value_name = "POINT")]
    to: Option<String>,
    /// Go back to before your last prompt
    #[arg(long, short, conflicts_with = "to")]
    last: bool,
    /// Take back the last revert or rejection
    #[arg(long, conflicts_with_all = ["to", "last"])]
    undo: bool,
    /// Only say what would be done
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Leave the conversation as it is
    #[arg(long)]
    files_only: bool,
    /// Also revert the uncertain files, which someone else may have changed
    #[arg(long)]
    include_commands: bool,
    /// Revert the rest, and leave the uncertain files
    #[arg(long, conflicts_with = "include_commands")]
    exclude_commands: bool,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

pub async fn revert(workspace: &Workspace, options: Revert) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("revert");
    let session = choice::find(&mut reader, options.session.prefix.as_deref(), Purpose::Continue).await?;
    let id = &session.session_id;
    let mut files_only = options.files_only;
    let to_sequence = match &options.to {
        Some(point) => resolve_point(&mut reader, id, point).await?,
        None if options.last => point_to_undo(&mut reader, id, options.include_commands).await?,
        None if options.undo => {
            let point = point_to_unrevert(&mut reader, id).await?;
            files_only |= point.files_only;
            point.sequence
        }
        None => {
            let offer: String =
                offer(&mut reader, id).await?.iter().map(|row| format!("\n{}", row.render(false))).collect();
            return Err(Failure::usage(format!("say where to go back to, with --to POINT or --last{offer}")));
        }
    };
    if options.to.is_some() {
        points::check_reached(&session, to_sequence)?;
    }
    let mut request = methods::Revert {
        session_id: id.clone(),
        to_sequence,
        dry_run: Some(options.dry_run),
        paths: workspace.paths(&options.paths)?,
        files_only: Some(files_only),
        include_commands: (options.include_commands || options.exclude_commands)
            .then_some(options.include_commands),
    };
    let name = name_point(&mut reader, id, to_sequence).await?;
    let mut client = if options.dry_run { reader } else { workspace.worker("revert") };
    let mut done = client.call(&request).await?;
    if done.needs_answer && !options.dry_run && !options.format.json && person_is_there() {
        let report = RevertReport::new(&request, &done, &name.place);
        output::lines(&file_lines(&report))?;
        if !confirm(&format!("{} Revert them too?", RevertReport::WHY_UNCERTAIN)).await {
            return Err(Failure { exit: Exit::NeedsApproval, message: DECLINED.to_owned() });
        }
        request.include_commands = Some(true);
        done = client.call(&request).await?;
    }
    let exit = match (options.dry_run, done.needs_answer, done.incomplete) {
        (false, true, _) => Exit::NeedsApproval,
        (false, false, true) => Exit::Failed,
        (true, ..) | (false, false, false) => Exit::Done,
    };
    if options.format.json {
        output::json(done)?;
        return Ok(exit);
    }
    let command = |request: &methods::Revert| {
        let chosen = options.paths.iter().filter(|_| request.paths.is_some());
        let paths: String = chosen.map(|path| format!(" {}", quoted(&path.to_string_lossy()))).collect();
        // Once this revert is made, `--undo` means another point.
        let is_still_last = options.undo && done.undo_sequence.is_none();
        let point = if is_still_last { "--undo".to_owned() } else { format!("--to {}", quoted(&name.typed)) };
        workspace.session_command(&format!("revert {point}{}{paths}", revert_flags(request)), id)
    };
    let report = RevertReport::new(&request, &done, &name.place);
    let undo = report.undo.as_ref().map(|_| workspace.session_command("revert --undo", id));
    let mut lines = report_lines(report, command);
    lines.extend(undo.map(|undo| Line::of(style::DIM, format!("To undo this: {undo}"))));
    output::lines(&lines)?;
    Ok(exit)
}

/// `command` words a revert as the reader would type it.
fn report_lines(report: RevertReport, command: impl Fn(&methods::Revert) -> String) -> Vec<Line> {
    let mut lines = vec![Line::of(style::BOLD, &report.headline)];
    lines.extend(file_lines(&report));
    lines.extend(report.remarks().map(|remark| Line::of(style::DIM, remark)));
    let hint = |(label, revert): &(&str, _)| format!("To {}: {}", label.to_lowercase(), command(revert));
    lines.extend(report.next.iter().map(|next| Line::of(style::DIM, hint(next))));
    lines
}

fn file_lines(report: &RevertReport) -> Vec<Line> {
    let row = |(outcome, word, path): &(FileOutcome, &str, String)| {
        let colour = match outcome {
            FileOutcome::Restored => style::GOOD,
            FileOutcome::Conflict => style::BAD,
            FileOutcome::Uncertain => style::WARNING,
        };
        Line::of(colour, format!("  {word:10} ")).and(style::PLAIN, path)
    };
    let warnings = report.warnings.iter().map(|warning| Line::of(style::WARNING, format!("! {warning}")));
    report.files.iter().map(row).chain(warnings).collect()
}

/// Lists the latest points, the oldest first. The list is empty if there are none.
async fn offer(client: &mut Client, session: &SessionId) -> Result<Vec<Line>, Failure> {
    let points = client.call(&methods::RevertPoints { session_id: session.clone() }).await?.points;
    let mut rows = Vec::new();
    for (place, point) in points.iter().enumerate().take(OFFERED).rev() {
        let flag = if point.files_only { " --files-only" } else { "" };
        let way = match (place, point.topic) {
            (0, Topic::Revert) => "--undo".to_owned(),
            _ => format!("--to {}{flag}", quoted(&name_point(client, session, point.sequence).await?.typed)),
        };
        let label = Line::start_of(style::PLAIN, &point.label).clip(LABEL_COLUMNS);
        let gap = " ".repeat(LABEL_COLUMNS.saturating_sub(label.width()) + 2);
        let age = Line::of(style::DIM, format!("  {:9}  ", words::age(point.time)));
        rows.push(age.then(label).and(style::PLAIN, gap).and(style::ACCENT, way));
    }
    Ok(rows)
}
