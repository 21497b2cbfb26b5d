//! Going back, and saying what that did to the files.

use sidekeep_protocol::methods::{Choice, Choices, CommandResult, Restoration, Revert};
use sidekeep_protocol::transcript::{Item, Tone, Topic};
use sidekeep_protocol::{Refusal, Sequence};
use sidekeep_view::words;

use super::history::{offer_points, point_at, point_before_last_prompt, resolve_point};
use crate::invocation::{Invocation, Outcome, first_word, usage};
use crate::reply;
use crate::run::Caller;

/// A report lists this many paths of each kind, and as many warnings.
const LISTED: usize = 50;

pub async fn undo(call: &mut Invocation) -> Outcome {
    let (session, flags) = (call.session()?, call.arguments.clone());
    let to = point_before_last_prompt(call, &session).await?.sequence;
    go_back(call, to, &flags).await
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
    let prompt = match request.takes_conversation() && !is_dry {
        true => point_at(call, to).await?.and_then(|point| point.prompt),
        false => None,
    };
    if call.has_dialogs() && !is_confirmed && !is_dry {
        return ask_first(call, request, prompt).await;
    }
    let done = call.call(&request).await?;
    let mut report = RevertReport::new(&request, &done);
    // A front's transcript shows the revert itself, with the restored files and the way to undo it.
    if call.front.is_some() && done.undo_sequence.is_some() {
        report.keep_only_what_was_left();
    }
    let mut result = reply::items(report.note().into_iter().collect());
    match prompt {
        Some(prompt) if call.has_dialogs() => result.compose = Some(prompt),
        Some(prompt) => result
            .items
            .push(reply::item(Topic::Other, format!("Back to before: {}", words::first_line(&prompt)))),
        None => {}
    }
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
            "--yes" => is_confirmed = true,
            // Taken as a part of the path, a `--dry-run` would be lost.
            "--path" if rest.is_empty() || format!(" {rest}").contains(" --") => {
                return Err(usage("--path comes last, and takes a file or a folder."));
            }
            "--path" => request.paths = Some(vec![std::mem::take(&mut flags).to_owned()]),
            _ => {
                let known = "--dry-run, --files-only, --include-commands, --yes and --path";
                return Err(usage(format!("{} is none of {known}.", words::first_line(flag))));
            }
        }
    }
}

async fn ask_first(call: &mut Invocation, request: Revert, prompt: Option<String>) -> Outcome {
    let plan = call.call(&Revert { dry_run: Some(true), ..request.clone() }).await?;
    let report = RevertReport::new(&Revert { dry_run: Some(true), ..request.clone() }, &plan);
    let takes_commands = request.include_commands == Some(true);
    if !request.takes_conversation() && plan.restored.is_empty() && plan.uncertain.is_empty() {
        return Ok(reply::items(report.note().into_iter().collect()));
    }
    let way = |label: &str, request: Revert| Choice {
        label: label.to_owned(),
        command: command(&request, " --yes"),
        ..Choice::default()
    };
    let mut options = vec![way("Revert", request.clone())];
    if !plan.uncertain.is_empty() && !takes_commands {
        options.push(way("Revert those too", Revert { include_commands: Some(true), ..request.clone() }));
    }
    if !plan.restored.is_empty() && request.takes_conversation() {
        options.push(way("Revert files only", Revert { files_only: Some(true), ..request.clone() }));
    }
    let place = prompt.map_or_else(
        || format!("event {}", request.to_sequence),
        |prompt| format!("before \"{}\"", words::first_line(&prompt)),
    );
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

/// The point and the flags that ask for this revert, without its paths.
pub fn revert_arguments(request: &Revert) -> String {
    let flags = [
        (request.dry_run, " --dry-run"),
        (request.files_only, " --files-only"),
        (request.include_commands, " --include-commands"),
    ];
    let flags: String = flags.iter().filter(|(set, _)| *set == Some(true)).map(|(_, flag)| *flag).collect();
    format!("{}{flags}", request.to_sequence)
}

fn command(request: &Revert, more_flags: &str) -> String {
    let path: String = request.paths.iter().flatten().map(|path| format!(" --path {path}")).collect();
    format!("/revert {}{more_flags}{path}", revert_arguments(request))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileOutcome {
    Restored,
    Conflict,
    Uncertain,
}

/// What a revert did, or would do.
pub struct RevertReport {
    pub headline: String,
    /// Each has the word for its outcome, and a path or the count of those that are left out.
    pub files: Vec<(FileOutcome, &'static str, String)>,
    pub warnings: Vec<String>,
    /// The revert that also takes the uncertain files, and its label.
    pub with_uncertain: Option<(&'static str, Revert)>,
    /// The revert that undoes this one.
    pub undo: Option<Revert>,
}

impl RevertReport {
    pub const WHY_UNCERTAIN: &str =
        "Uncertain files stay: they changed while commands ran, perhaps by others.";

    pub fn new(request: &Revert, done: &Restoration) -> Self {
        let is_dry = request.dry_run == Some(true);
        let what = words::reverted(request.takes_conversation(), done.restored.len());
        let to = request.to_sequence;
        let headline = match (request.takes_conversation() || !done.restored.is_empty(), is_dry) {
            (true, true) => format!("Would revert {what} to event {to}."),
            (true, false) => format!("Reverted {what} to event {to}."),
            (false, _) => format!("There is no file to revert to event {to}."),
        };
        let uncertain = if request.include_commands == Some(true) { &[] } else { done.uncertain.as_slice() };
        let mut files = Vec::new();
        for (outcome, word, paths) in [
            (FileOutcome::Restored, if is_dry { "restore" } else { "restored" }, done.restored.as_slice()),
            (FileOutcome::Conflict, "conflict", done.conflicts.as_slice()),
            (FileOutcome::Uncertain, "uncertain", uncertain),
        ] {
            let more = (paths.len() > LISTED).then(|| format!("… and {} more", paths.len() - LISTED));
            files.extend(paths.iter().take(LISTED).cloned().chain(more).map(|path| (outcome, word, path)));
        }
        let with_uncertain = (!uncertain.is_empty()).then(|| {
            let files_only = if is_dry { request.files_only } else { Some(true) };
            let again = Revert { include_commands: Some(true), files_only, ..request.clone() };
            (if is_dry { "Check them too" } else { "Revert them too" }, again)
        });
        let undo = done.undo_sequence.map(|to_sequence| Revert {
            to_sequence,
            paths: None,
            files_only: Some(!request.takes_conversation()),
            include_commands: None,
            ..request.clone()
        });
        Self {
            headline,
            files,
            warnings: done.warnings.iter().take(LISTED).cloned().collect(),
            with_uncertain,
            undo,
        }
    }

    fn keep_only_what_was_left(&mut self) {
        self.files.retain(|(outcome, ..)| *outcome != FileOutcome::Restored);
        self.undo = None;
        self.headline = match (self.files.is_empty(), self.warnings.is_empty()) {
            (false, _) => "The revert left these files as they are:".to_owned(),
            (true, false) => "The revert has warnings:".to_owned(),
            (true, true) => String::new(),
        };
    }

    fn lines(&self) -> Vec<String> {
        let files = self.files.iter().map(|(_, word, path)| format!("{word:10} {path}"));
        let warnings = self.warnings.iter().map(|warning| format!("! {warning}"));
        files
            .chain(warnings)
            .chain(self.with_uncertain.as_ref().map(|_| Self::WHY_UNCERTAIN.to_owned()))
            .collect()
    }

    fn note(&self) -> Option<Item> {
        let again = self.with_uncertain.iter().map(|(label, again)| (*label, again));
        let undo = self.undo.iter().map(|undo| ("Undo this", undo));
        let is_clean =
            self.warnings.is_empty() && self.files.iter().all(|file| file.0 == FileOutcome::Restored);
        (!self.headline.is_empty()).then(|| Item {
            tone: if is_clean { Tone::Plain } else { Tone::Warning },
            body: reply::text(self.lines()),
            actions: again
                .chain(undo)
                .map(|(label, revert)| reply::button(label, command(revert, "")))
                .collect(),
            ..reply::item(Topic::Revert, &self.headline)
        })
    }
}
