//! How a review shows in the person's files: each hunk as a diagnostic, with code actions on its lines.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use lsp_types::{Diagnostic, DiagnosticSeverity, Position, Range, Url};
use serde::{Deserialize, Serialize};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::methods::ReviewHunk;

use super::SOURCE;
use super::chat::Chat;
use super::order::{Action, Order, Subject};
use super::review::{Placed, Review};
use crate::show::safe::defuse_lines;
use crate::show::words;

/// A diagnostic cannot scroll, so one with more of the old text is cut.
const OLD_LINES: usize = 10;

/// A hunk, a file, or with neither all that is left.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub session: SessionId,
    pub path: Option<String>,
    pub hunk: Option<String>,
}

/// The actions of a review. The front's loop reads them, since an editor's menu must not wait for the service.
#[derive(Clone, Default)]
pub struct Offers(Rc<RefCell<Offered>>);

#[derive(Default)]
struct Offered {
    on_hunks: Vec<(Url, RangeInclusive<u32>, Vec<Action>)>,
    elsewhere: Vec<Action>,
}

impl Offers {
    pub fn at(&self, uri: &Url, line: u32) -> Vec<Action> {
        let offered = self.0.borrow();
        let on_hunk = offered.on_hunks.iter().find(|(file, lines, _)| file == uri && lines.contains(&line));
        on_hunk.map_or(&offered.elsewhere, |(.., actions)| actions).clone()
    }
}

impl Chat {
    /// Gives the diagnostics of each buffer, and offers their actions.
    pub fn mark_hunks(&self) -> BTreeMap<Url, Vec<Diagnostic>> {
        let (mut marks, mut offered) = (BTreeMap::<_, Vec<_>>::new(), Offered::default());
        if let Some(review) = &self.review {
            offered.elsewhere = self.actions_anywhere(review, None, None);
            for (uri, placed) in &review.placed {
                for hunk in &placed.hunks {
                    let mark = self.mark(review, placed, hunk);
                    let lines = mark.range.start.line..=mark.range.end.line;
                    offered.on_hunks.push((
                        uri.clone(),
                        lines,
                        self.actions_on(review, &placed.path, Some(hunk), true),
                    ));
                    marks.entry(uri.clone()).or_default().push(mark);
                }
            }
        }
        self.offers.0.replace(offered);
        marks
    }

    fn mark(&self, review: &Review, placed: &Placed, hunk: &ReviewHunk) -> Diagnostic {
        let first = hunk.line.min(placed.lines).saturating_sub(1) as u32;
        let last = first + hunk.line_count.saturating_sub(1) as u32;
        // Bytes are at or past the line's end in every encoding, and LSP takes that for the end.
        let end = hunk.new_text.lines().last().map_or(0, str::len) as u32;
        let old: Vec<_> = hunk.old_text.lines().collect();
        let what = match (old.is_empty(), hunk.line_count) {
            (true, count) => format!("added {}", words::count(count, "line")),
            (false, 0) if hunk.line > placed.lines => "removed this, below:".to_owned(),
            (false, 0) => "removed this, above:".to_owned(),
            (false, _) => format!("changed this ({}) from:", hunk.label),
        };
        let mut rows = vec![format!("The agent {what}")];
        rows.extend(old.iter().take(OLD_LINES).map(|line| format!("- {}", line.replace('\t', "    "))));
        rows.extend((old.len() > OLD_LINES).then(|| format!("… and {} more", old.len() - OLD_LINES)));
        rows.extend(
            self.comment_on(&placed.path, Some(&hunk.id)).map(|it| format!("Your comment: {}", it.text)),
        );
        // What is in no hunk, such as a change of mode, goes only with the whole file.
        let note =
            review.files.iter().find(|file| file.path == placed.path).and_then(|file| file.note.as_ref());
        rows.extend(note.map(|note| format!("This file: {note}")));
        let number = review.index_of(&placed.path, Some(&hunk.id));
        let number = number.map(|index| format!("{} of {}", index + 1, review.changes().len()));
        let way = format!("→ {} keeps or rejects it", self.editor.way_to_actions());
        rows.push(words::joined([Some(way), number]));
        Diagnostic {
            range: Range::new(Position::new(first, 0), Position::new(last, end)),
            // Helix's own theme gives the next grade a colour that can hardly be read.
            severity: Some(DiagnosticSeverity::HINT),
            source: Some(SOURCE.to_owned()),
            message: defuse_lines(&rows.join("\n")),
            ..Diagnostic::default()
        }
    }

    /// What rejects the most comes last, so that a slip of one row cannot choose it.
    pub fn actions_on(
        &self,
        review: &Review,
        path: &str,
        hunk: Option<&ReviewHunk>,
        is_in_file: bool,
    ) -> Vec<Action> {
        let hunk = hunk.map(|hunk| hunk.id.as_str());
        let mut actions = vec![
            action(review, "/keep", Some(path), hunk, "keep this change"),
            action(review, "/reject", Some(path), hunk, "reject this change"),
            action(review, "/prompt", Some(path), hunk, "comment on this change"),
        ];
        actions.extend(
            is_in_file.then(|| action(review, "/diff", Some(path), hunk, "show this change as a diff")),
        );
        actions.extend(self.actions_anywhere(review, Some(path), hunk));
        actions.extend([
            action(review, "/keep", Some(path), None, "keep this file"),
            action(review, "/keep", None, None, "keep all that is left"),
            action(review, "/reject", Some(path), None, "reject this file"),
            action(review, "/reject", None, None, "reject all that is left"),
        ]);
        actions
    }

    fn actions_anywhere(&self, review: &Review, path: Option<&str>, hunk: Option<&str>) -> Vec<Action> {
        let send = format!("send {}", words::count(self.draft.comments.len(), "comment"));
        let send = (!self.draft.comments.is_empty()).then(|| action(review, "/send", None, None, &send));
        let next = action(review, "/review", path, hunk, "go to the next change");
        [next]
            .into_iter()
            .chain(send)
            .chain([action(review, "/dismiss", None, None, "leave the review")])
            .collect()
    }
}

fn action(review: &Review, command: &str, path: Option<&str>, hunk: Option<&str>, title: &str) -> Action {
    let (path, hunk) = (path.map(str::to_owned), hunk.map(str::to_owned));
    let target = Target { session: review.session.clone(), path, hunk };
    Order::new(command).about(Subject::Change(target)).titled(format!("Sidekeep: {title}"))
}
