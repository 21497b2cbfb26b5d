//! Changes to files.

use sidekeep_protocol::methods::{Diff, FileDiff, FileStatus, ReviewFile};
use sidekeep_protocol::{Refusal, SessionId, TurnId};

use super::blocks::{WRAPPED_DIFF_LINE, diff_lines, print_diff};
use super::safe::{defuse, defuse_lines};
use super::{Line, Screen, style};
use crate::client::Client;

/// The changed files, a page at a time: first the agent's own, and in a second pass the uncertain ones.
pub struct Changes {
    pub warnings: Vec<String>,
    /// This is `None` after the last page.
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

    /// Prints a heading before the first uncertain file. It is called before each file.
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

/// Prints the hunks with line numbers, as the transcript shows an edit.
pub fn print_hunks(patch: &str, screen: &mut Screen) {
    let hunks = patch.find("\n@@").map_or(patch, |end| &patch[end + 1..]);
    print_diff(hunks, Some(usize::MAX), screen);
}

/// All of a hunk, with line numbers, in rows of `width` columns.
pub fn hunk_rows(hunk: &str, width: usize) -> Vec<Line> {
    let later = Line::of(style::DIM, WRAPPED_DIFF_LINE);
    let mut rows = Vec::new();
    for (mut lead, body) in diff_lines(hunk, usize::MAX, None) {
        let parts = body.wrap(width.saturating_sub(later.width()).max(8));
        rows.extend(parts.into_iter().map(|part| std::mem::replace(&mut lead, later.clone()).then(part)));
    }
    rows
}

/// Prints the changes whole, for a reader who cannot go through them with keys.
pub fn print_unreviewed(files: &[ReviewFile], screen: &mut Screen) {
    for file in files {
        let size = format!("+{} -{}", file.added, file.removed);
        let about = super::words::joined([Some(size), file.note.clone()]);
        screen.gap();
        screen.print(&Line::of(style::BOLD, &file.path).and(style::DIM, format!(" · {about}")));
        print_diff(&file.hunks.iter().map(|hunk| hunk.diff.as_str()).collect::<String>(), None, screen);
    }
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

/// The changes of a turn, or of the whole session, as a diff that is safe to show. It ends with the file that
/// takes it past `most_bytes`.
pub async fn patch(
    client: &mut Client,
    session_id: SessionId,
    turn_id: Option<TurnId>,
    most_bytes: usize,
) -> Result<String, Refusal> {
    let none = if turn_id.is_some() { "# No changes in the last turn.\n" } else { "# No changes.\n" };
    let mut changes = Changes::new(Diff { session_id, turn_id, paths: None, after_path: None });
    let (mut screen, mut text) = (Screen::in_memory(), String::new());
    'pages: while let Some(files) = changes.next(client).await? {
        for file in files {
            if text.len() > most_bytes {
                changes.warnings.push("There is more: `sidekeep diff` prints it all.".to_owned());
                break 'pages;
            }
            changes.head(&file, &mut screen);
            print_patch(&defuse_lines(&file.diff), &mut screen);
            text.push_str(&screen.take());
        }
    }
    if text.is_empty() {
        text.push_str(none);
    }
    text.extend(changes.warnings.iter().map(|warning| format!("# {}\n", defuse(warning))));
    Ok(text)
}
