//! Going back.

use sidekeep_protocol::methods::{Choice, Choices, CommandResult, Revert};
use sidekeep_protocol::{Refusal, Sequence};
use sidekeep_view::words;

use super::history::{offer_points, point_to_undo};
use super::points::{PointName, name_point, point_at, point_to_unrevert, resolve_point};
use super::revert_report::{RevertReport, command};
use crate::invocation::{Invocation, Outcome, first_word, usage};
use crate::reply;
use crate::run::Caller;

pub async fn undo(call: &mut Invocation) -> Outcome {
    let (session, flags) = (call.session()?, call.arguments.clone());
    let includes_commands = read_flags(call, Sequence(0), &flags)?.0.include_commands == Some(true);
    let to = point_to_undo(call, &session, includes_commands).await?;
    go_back(call, to, &flags).await
}

pub async fn unrevert(call: &mut Invocation) -> Outcome {
    let session = call.session()?;
    let point = point_to_unrevert(call, &session).await?;
    let flags = format!("{}{}", if point.files_only { "--files-only " } else { "" }, call.arguments);
    go_back(call, point.sequence, &flags).await
}

pub async fn revert(call: &mut Invocation) -> Outcome {
    let (session, line) = (call.session()?, format!(" {}", call.arguments));
    let (point, flags) = line.split_at(line.find(" --").unwrap_or(line.len()));
    if point.trim().is_empty() {
        // A point that was picked from the list would be reverted to without them.
        return match flags {
            "" => offer_points(call, "Points to revert to", "revert", None).await,
            _ => Err(usage("/revert takes a point before its flags; alone, it lists the points.")),
        };
    }
    let to = resolve_point(call, &session, point.trim()).await?;
    go_back(call, to, flags).await
}

async fn go_back(call: &mut Invocation, to: Sequence, flags: &str) -> Outcome {
    let (request, is_confirmed) = read_flags(call, to, flags)?;
    let is_dry = request.dry_run == Some(true);
    let point = point_at(call, &request.session_id, to).await?;
    let PointName { place, typed } = name_point(call, &request.session_id, to).await?;
    let prompt = point.and_then(|point| point.prompt).filter(|_| request.takes_conversation() && !is_dry);
    if call.has_dialogs() && !is_confirmed && !is_dry {
        return ask_first(call, request, &place).await;
    }
    let done = call.call(&request).await?;
    let mut report = RevertReport::new(&request, &done, &place);
    // A front's transcript shows the revert itself, with the restored files and the way to undo it.
    if call.front.is_some() && done.undo_sequence.is_some() {
        report.keep_only_what_was_left();
    }
    // A button may be pressed after later prompts, when only the number still leads to the same point.
    let point_in_actions = if call.has_dialogs() || call.front.is_none() { to.to_string() } else { typed };
    let mut result = reply::items(report.note(&point_in_actions).into_iter().collect());
    result.compose = prompt.filter(|_| call.has_dialogs() && !done.needs_answer);
    Ok(result)
}

/// Gives the request, and whether the person has agreed to it already.
fn read_flags(call: &Invocation, to_sequence: Sequence, mut flags: &str) -> Result<(Revert, bool), Refusal> {
    let mut request = Revert {
        session_id: call.session()?,
        to_sequence,
        dry_run: None,
        paths: None,
        files_only: None,
        include_commands: None,
    };
    let mut is_confirmed = false;
    loop {
        let (flag, rest) = first_word(flags);
        flags = rest;
        match flag {
            "" => return Ok((request, is_confirmed)),
            "--dry-run" => request.dry_run = Some(true),
            "--files-only" => request.files_only = Some(true),
            "--include-commands" => request.include_commands = Some(true),
            "--exclude-commands" => request.include_commands = Some(false),
            "--yes" => is_confirmed = true,
            // Taken as a part of the path, a `--dry-run` would be lost.
            "--path" if rest.is_empty() || format!(" {rest}").contains(" --") => {
                return Err(usage("--path comes last, and takes a file or a folder."));
            }
            "--path" => request.paths = Some(vec![std::mem::take(&mut flags).to_owned()]),
            _ => {
                let known =
                    "--dry-run, --files-only, --include-commands, --exclude-commands, --yes and --path";
                return Err(usage(format!("{} is none of {known}.", words::first_line(flag))));
            }
        }
    }
}

async fn ask_first(call: &mut Invocation, request: Revert, place: &str) -> Outcome {
    let plan = call.call(&Revert { dry_run: Some(true), ..request.clone() }).await?;
    let report = RevertReport::new(&Revert { dry_run: Some(true), ..request.clone() }, &plan, place);
    let changes_files = !plan.restored.is_empty() || !plan.git.is_empty();
    if !request.takes_conversation() && !changes_files && plan.uncertain.is_empty() {
        return Ok(reply::items(report.note(&request.to_sequence.to_string()).into_iter().collect()));
    }
    let way = |label: &str, request: Revert| Choice {
        label: label.to_owned(),
        command: command(&request.to_sequence.to_string(), &request, " --yes"),
        ..Choice::default()
    };
    // The dialog lists the uncertain files, so each of its options answers for them.
    let request = Revert {
        include_commands: request.include_commands.or(plan.needs_answer.then_some(false)),
        ..request
    };
    let mut options = vec![way("Revert", request.clone())];
    if !plan.uncertain.is_empty() {
        options.push(way("Revert those too", Revert { include_commands: Some(true), ..request.clone() }));
    }
    if changes_files && request.takes_conversation() {
        options.push(way("Revert files only", Revert { files_only: Some(true), ..request.clone() }));
    }
    let title = match &request.paths {
        Some(paths) => format!("Take {} back to {place}?", paths.join(", ")),
        None if request.takes_conversation() => {
            format!("Take the conversation and the files back to {place}?")
        }
        None => format!("Take the files back to {place}?"),
    };
    let detail = Some(report.lines().join("\n")).filter(|detail| !detail.is_empty());
    let detail = detail.or_else(|| Some("No file goes back.".to_owned()));
    let choices = Choices {
        name: "confirm".to_owned(),
        title,
        detail,
        confirm: true,
        session_id: Some(request.session_id),
        options,
    };
    Ok(CommandResult { choices: Some(choices), ..CommandResult::default() })
}
