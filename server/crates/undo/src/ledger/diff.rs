//! Shows what a session or a turn changed, a page at a time.

use std::borrow::Cow;
use std::ops::Bound;
use std::path::Path;

use sidekeep_files::diff;
use sidekeep_protocol::limits::PAGE_BYTES;
use sidekeep_protocol::methods::{Diff, DiffPage, FileDiff, FileStatus};
use sidekeep_protocol::{Digest, ErrorCode, Refusal, TurnId};

use super::choice::Choice;
use super::steps::{Blame, Step, blame};
use super::{Ledger, Moment};
use crate::{Versions, content, limits};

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
            |step: &&Step| whole.is_none() || step.turns.iter().any(|turn| self.is_part(*turn, whole));
        let choice = Choice::new(request.paths.as_deref(), root);
        let start = request.after_path.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        let mut page = DiffPage::default();
        if request.after_path.is_none() {
            page.warnings = self.gaps(whole, Moment::default());
        }
        let (mut printer, mut written) = (Printer { versions, read: 0 }, 0);
        for (name, file) in
            self.files.range::<str, _>((start, Bound::Unbounded)).filter(|(name, _)| choice.includes(name))
        {
            let steps = file.steps();
            let stretches = stretches(&steps.iter().filter(is_shown).collect::<Vec<_>>());
            let (Some(first), Some(last)) = (stretches.first(), stretches.last()) else { continue };
            if page.files.len() >= limits::PAGE_FILES
                || written >= PAGE_BYTES
                || printer.read >= limits::PAGE_INPUT
            {
                page.has_more = true;
                break;
            }
            let status = match (first.before, last.after) {
                (_, None) => FileStatus::Deleted,
                (None, _) => FileStatus::Added,
                _ => FileStatus::Modified,
            };
            let uncertain = stretches.iter().any(|stretch| stretch.is_uncertain);
            let diff = printer.file(name, &stretches);
            written += diff.len();
            let (before, after) = (first.before.clone(), last.after.clone());
            page.files.push(FileDiff { path: name.clone(), status, uncertain, diff, before, after });
        }
        Ok(page)
    }
}

/// Steps that follow each other with nobody else's change between.
struct Stretch<'a> {
    before: &'a Option<Digest>,
    after: &'a Option<Digest>,
    is_uncertain: bool,
}

/// Those that end as they began are left out.
fn stretches<'a>(steps: &[&'a Step]) -> Vec<Stretch<'a>> {
    let stretch = |steps: &[&'a Step]| {
        let (before, after) = (&steps.first()?.before, &steps.last()?.after);
        (before != after).then(|| Stretch {
            before,
            after,
            is_uncertain: blame(steps, after) != Blame::Agent,
        })
    };
    steps.chunk_by(|step, next| step.after == next.before).filter_map(stretch).collect()
}

struct Printer<'a> {
    versions: &'a Versions,
    /// Bytes of versions so far.
    read: usize,
}

impl Printer<'_> {
    fn file(&mut self, name: &str, stretches: &[Stretch]) -> String {
        let (mut text, read_before) = (String::new(), self.read);
        for stretch in stretches {
            if text.len() >= limits::DIFF || self.read - read_before >= limits::PAGE_INPUT {
                return text + "[Later changes to this file are not shown. Ask for them by turn.]\n";
            }
            text += &self
                .stretch(name, stretch)
                .unwrap_or_else(|cause| format!("No diff of {}: {cause}\n", on_one_line(name)));
        }
        text
    }

    fn stretch(&mut self, name: &str, stretch: &Stretch) -> Result<String, String> {
        let (before, after) = (self.text(stretch.before)?, self.text(stretch.after)?);
        let header = |side: &str, version: &Option<Digest>| match version {
            Some(_) => on_one_line(&format!("{side}/{}", name.trim_start_matches('/'))).into_owned(),
            None => "/dev/null".to_owned(),
        };
        let (old, new) = (header("a", stretch.before), header("b", stretch.after));
        Ok(format!("--- {old}\n+++ {new}\n{}", diff::patch(&before, &after, limits::DIFF).text))
    }

    fn text(&mut self, version: &Option<Digest>) -> Result<Vec<u8>, String> {
        let Some(digest) = version else { return Ok(Vec::new()) };
        let bytes = self.versions.require(digest)?;
        self.read += bytes.len();
        content::shown(bytes).ok_or_else(|| "it is a binary file".to_owned())
    }
}

fn on_one_line(name: &str) -> Cow<'_, str> {
    if name.contains(char::is_control) { format!("{name:?}").into() } else { name.into() }
}
