//! Changes to files, and what a revert does to them.

use sidekeep_protocol::Refusal;
use sidekeep_protocol::methods::{Diff, FileDiff, FileStatus, Restoration, Revert};

use super::{Line, Screen, style, words};
use crate::client::Client;

/// Paths of one kind in a report. `--json` has them all.
const LISTED: usize = 50;

/// The changed files, a page at a time: first the agent's own, and in a second pass the uncertain ones.
pub struct Changes {
    pub warnings: Vec<String>,
    /// `None` at the end.
    query: Option<Diff>,
    in_second_pass: bool,
    has_uncertain: bool,
    has_headed: bool,
}

impl Changes {
    pub fn new(query: Diff) -> Self {
        Self {
            warnings: Vec::new(),
            query: Some(query),
            in_second_pass: false,
            has_uncertain: false,
            has_headed: false,
        }
    }

    pub async fn next(&mut self, client: &mut Client) -> Result<Option<Vec<FileDiff>>, Refusal> {
        let Some(query) = &mut self.query else { return Ok(None) };
        let mut page = client.call(query).await?;
        page.warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.append(&mut page.warnings);
        self.has_uncertain |= page.files.iter().any(|file| file.uncertain);
        query.after_path = page.files.last().filter(|_| page.has_more).map(|file| file.path.clone());
        page.files.retain(|file| file.uncertain == self.in_second_pass);
        if query.after_path.is_none()
            && (std::mem::replace(&mut self.in_second_pass, true) || !self.has_uncertain)
        {
            self.query = None;
        }
        Ok(Some(page.files))
    }

    /// Goes before each file.
    pub fn head(&mut self, file: &FileDiff, screen: &mut Screen) {
        if file.uncertain && !std::mem::replace(&mut self.has_headed, true) {
            screen.print(&uncertain_heading());
        }
    }
}

/// Leads the changes that `write` and `edit` did not make. To `patch` it is a comment.
fn uncertain_heading() -> Line {
    Line::of(style::WARNING, "# Changed while commands ran, so perhaps not by the agent:")
}

/// Line ends stay as they are, so that it applies as a patch.
pub fn print_patch(patch: &str, screen: &mut Screen) {
    let mut in_hunks = false;
    for line in patch.split_terminator('\n') {
        in_hunks |= line.starts_with("@@");
        let style = match line.as_bytes().first() {
            _ if !in_hunks => style::BOLD,
            Some(b'@') => style::ACCENT,
            Some(b'+') => style::GOOD,
            Some(b'-') => style::BAD,
            _ => style::PLAIN,
        };
        match line.strip_suffix('\r') {
            Some(line) => screen.print_with_crlf(&Line::of(style, line)),
            None => screen.print(&Line::of(style, line)),
        }
    }
}

/// With line numbers, as the transcript shows an edit.
pub fn print_hunks(patch: &str, screen: &mut Screen) {
    let hunks = patch.find("\n@@").map_or(patch, |end| &patch[end + 1..]);
    super::blocks::print_diff(hunks, Some(usize::MAX), screen);
}

pub fn stat(file: &FileDiff) -> Line {
    let status = match file.status {
        FileStatus::Added => Line::of(style::GOOD, "added     "),
        FileStatus::Modified => Line::of(style::WARNING, "modified  "),
        FileStatus::Deleted => Line::of(style::BAD, "deleted   "),
    };
    let hunks = file.diff.lines().skip_while(|line| !line.starts_with("@@"));
    let counts = match ['+', '-'].map(|sign| hunks.clone().filter(|line| line.starts_with(sign)).count()) {
        [0, 0] => String::new(),
        [added, removed] => format!(" · +{added} -{removed}"),
    };
    status.and(style::PLAIN, &file.path).and(style::DIM, counts)
}

/// What was done, or would be. `command` words a revert as the reader would type it.
pub fn report(request: &Revert, done: &Restoration, command: impl Fn(&Revert) -> String) -> Vec<Line> {
    let is_dry = request.dry_run == Some(true);
    let (what, to) =
        (words::reverted(request.takes_conversation(), done.restored.len()), request.to_sequence);
    let mut lines = vec![Line::of(
        style::BOLD,
        match (request.takes_conversation() || !done.restored.is_empty(), is_dry) {
            (true, true) => format!("Would revert {what} to event {to}."),
            (true, false) => format!("Reverted {what} to event {to}."),
            (false, _) => format!("There is no file to revert to event {to}."),
        },
    )];
    let restored = if is_dry { "restore   " } else { "restored  " };
    for (style, label, paths) in [
        (style::GOOD, restored, &done.restored),
        (style::BAD, "conflict  ", &done.conflicts),
        (
            style::WARNING,
            "uncertain ",
            &done.uncertain.iter().filter(|_| request.include_commands != Some(true)).cloned().collect(),
        ),
    ] {
        let row = |path: &String| Line::of(style, format!("  {label} ")).and(style::PLAIN, path);
        lines.extend(paths.iter().take(LISTED).map(row));
        lines.extend((paths.len() > LISTED).then(|| row(&format!("… and {} more", paths.len() - LISTED))));
    }
    lines.extend(
        done.warnings.iter().take(LISTED).map(|warning| Line::of(style::WARNING, format!("! {warning}"))),
    );

    let hint = |text: String| Line::of(style::DIM, text);
    if !done.uncertain.is_empty() && request.include_commands != Some(true) {
        let files_only = if is_dry { request.files_only } else { Some(true) };
        let again = Revert { include_commands: Some(true), files_only, ..request.clone() };
        lines.push(hint(
            "Uncertain files stay: they changed while commands ran, perhaps by others.".to_owned(),
        ));
        let verb = if is_dry { "check" } else { "revert" };
        lines.push(hint(format!("To {verb} them too: {}", command(&again))));
    }
    if let Some(to_sequence) = done.undo_sequence {
        let files_only = Some(!request.takes_conversation());
        let undo = Revert { to_sequence, paths: None, files_only, include_commands: None, ..request.clone() };
        lines.push(hint(format!("To undo this: {}", command(&undo))));
    }
    lines
}
