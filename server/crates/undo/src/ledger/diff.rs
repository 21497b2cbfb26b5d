//! Shows what a session or a turn changed, a page at a time.

use std::borrow::Cow;
use std::ops::Bound;
use std::path::Path;

use sidekeep_files::diff;
use sidekeep_protocol::limits::PAGE_BYTES;
use sidekeep_protocol::methods::{Diff, DiffPage, FileDiff, FileStatus};
use sidekeep_protocol::{ErrorCode, Refusal, TurnId};

use super::choice::Choice;
use super::hunk_id::HunkId;
use super::steps::{Author, Step, Stretch, stretches};
use super::{Ledger, Moment};
use crate::git::GitPath;
use crate::state::{Content, State};
use crate::{Versions, content, limits};

const NOT_STORED: &str = "a version of it is not kept: it is bulk that no revert needs, or was dropped to stay within journal.undo_quota";

impl Ledger {
    /// It reads stored versions alone, so what others have done to the files since is not in it. `turn` may be
    /// a subsession's, and takes in the subsessions below it.
    pub fn diff(
        &self,
        versions: &Versions,
        root: &Path,
        request: &Diff,
        turn: Option<&TurnId>,
    ) -> Result<DiffPage, Refusal> {
        let place = |id: &TurnId| {
            let message = format!("session {} has not run a turn {id}", request.session_id);
            self.turns
                .iter()
                .position(|turn| turn.id == *id)
                .ok_or(Refusal::new(ErrorCode::TurnNotFound, message))
        };
        let whole = turn.map(place).transpose()?;
        let is_shown =
            |step: &Step| whole.is_none() || step.turns.iter().any(|turn| self.is_part(*turn, whole));
        let choice = Choice::new(request.paths.as_deref(), root);
        let start = request.after_path.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        let mut page = DiffPage::default();
        if request.after_path.is_none() {
            page.warnings = self.gaps(whole, Moment::default());
        }
        let (mut printer, mut written) = (Printer { versions, read: 0 }, 0);
        let is_listed = |name: &str| choice.includes(name) && GitPath::of(name).is_none();
        for (name, file) in
            self.files.range::<str, _>((start, Bound::Unbounded)).filter(|(name, _)| is_listed(name))
        {
            let steps: Vec<_> = file.steps().into_iter().filter(is_shown).map(without_folders).collect();
            let stretches: Vec<_> = stretches(&steps)
                .filter(|stretch| !stretch.is_round_trip() || stretch.changed_mode().is_some())
                .collect();
            let (Some(first), Some(last)) = (stretches.first(), stretches.last()) else { continue };
            if page.files.len() >= limits::PAGE_FILES
                || written >= PAGE_BYTES
                || printer.read >= limits::PAGE_INPUT
            {
                page.has_more = true;
                break;
            }
            let (before, after) = (first.before().content, last.after().content);
            let status = match (before, after) {
                (_, Content::Absent) => FileStatus::Deleted,
                (Content::Absent, _) => FileStatus::Added,
                _ => FileStatus::Modified,
            };
            let uncertain = stretches.iter().any(|stretch| is_uncertain(*stretch));
            let Printed { diff, hunks, .. } = printer.file(name, &stretches);
            written += diff.len() + hunks.iter().map(String::len).sum::<usize>();
            let (path, before, after) = (name.to_string(), before.digest(), after.digest());
            page.files.push(FileDiff { path, status, uncertain, diff, hunks, before, after });
        }
        Ok(page)
    }
}

/// A diff is of files, so a folder counts as nothing.
fn without_folders(step: Step) -> Step {
    let [before, after] = [step.before, step.after]
        .map(|state| if state.content == Content::Folder { Content::Absent.into() } else { state });
    Step { before, after, ..step }
}

fn is_uncertain(stretch: Stretch) -> bool {
    match stretch.is_round_trip() {
        true => stretch.0.iter().any(|step| step.author == Author::Command),
        false => stretch.is_uncertain(stretch.after().content) == Some(true),
    }
}

struct Printer<'a> {
    versions: &'a Versions,
    /// Bytes of versions so far.
    read: usize,
}

#[derive(Default)]
struct Printed {
    diff: String,
    hunks: Vec<String>,
    has_cut_hunk: bool,
}

impl Printer<'_> {
    fn file(&mut self, name: &str, stretches: &[Stretch]) -> Printed {
        let (mut printed, read_before) = (Printed::default(), self.read);
        for stretch in stretches {
            if printed.diff.len() >= limits::DIFF || self.read - read_before >= limits::PAGE_INPUT {
                printed.diff += "[Later changes to this file are not shown. Ask for them by turn.]\n";
                break;
            }
            if let Some([old, new]) = stretch.changed_mode() {
                printed.diff +=
                    &format!("The mode of {} changed from {old:o} to {new:o}\n", on_one_line(name));
            }
            if !stretch.is_round_trip()
                && let Err(cause) = self.stretch(name, *stretch, &mut printed)
            {
                printed.diff += &format!("No diff of {}: {cause}\n", on_one_line(name));
            }
        }
        printed
    }

    fn stretch(&mut self, name: &str, stretch: Stretch, printed: &mut Printed) -> Result<(), String> {
        let (before, after) = (stretch.before(), stretch.after());
        let patch = diff::patch(&self.text(before)?, &self.text(after)?, limits::DIFF);
        let header = |side: &str, state: State| match state.content {
            Content::Absent => "/dev/null".to_owned(),
            _ => on_one_line(&format!("{side}/{}", name.trim_start_matches('/'))).into_owned(),
        };
        printed.diff += &format!("--- {}\n+++ {}\n{}", header("a", before), header("b", after), patch.text);
        let id = |lines| HunkId::new(before.content, after.content, lines).to_string();
        // After a hunk that is cut, an id would be taken for that one's.
        let is_in_step = !printed.has_cut_hunk;
        printed.has_cut_hunk |= patch.is_cut;
        printed.hunks.extend(patch.hunks.into_iter().map(id).filter(|_| is_in_step));
        Ok(())
    }

    fn text(&mut self, state: State) -> Result<Vec<u8>, String> {
        let bytes = match state.content {
            Content::Absent | Content::Folder => return Ok(Vec::new()),
            Content::Pipe => return Err("it is a FIFO".to_owned()),
            Content::Unknown => return Err("its content was not kept".to_owned()),
            Content::Version(hash) => {
                self.versions.get(&hash.digest()).map_err(|error| error.to_string())?.ok_or(NOT_STORED)?
            }
        };
        self.read += bytes.len();
        content::shown(bytes).ok_or_else(|| "it is a binary file".to_owned())
    }
}

fn on_one_line(name: &str) -> Cow<'_, str> {
    if name.contains(char::is_control) { format!("{name:?}").into() } else { name.into() }
}
