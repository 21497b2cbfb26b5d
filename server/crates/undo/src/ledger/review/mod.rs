//! The changes that a person has neither kept nor rejected, as hunks in the files as they are now.

mod lines;
mod pending;

use std::collections::HashSet;
use std::path::Path;

use sidekeep_files::merge::has_too_many_lines;
use sidekeep_protocol::facts::{Kept, KeptPart};
use sidekeep_protocol::limits::PAGE_BYTES;
use sidekeep_protocol::methods::{FileStatus, GetReview, Keep, ReviewFile, ReviewPage};
use sidekeep_protocol::{ErrorCode, Refusal};

pub(super) use self::lines::{Comparison, lines};
pub(super) use self::pending::{Pending, Side, Source};
use super::Ledger;
use super::choice::Choice;
use crate::{Workspace, limits};

impl Ledger {
    /// The page's `summary` and `cannot_reject` are left to the caller.
    pub fn review(&self, workspace: &Workspace, request: &GetReview) -> ReviewPage {
        let choice = Choice::new(request.paths.as_deref(), workspace.root);
        let buffer = request.buffer.as_ref().map(|buffer| (name_of(&buffer.path, workspace), &buffer.text));
        let (mut page, mut written) = (ReviewPage::default(), 0);
        for name in self.files.keys().map(|name| &**name).filter(|name| choice.includes(name)) {
            let is_due = request.after_path.as_deref().is_none_or(|after| name > after);
            let is_listed = is_due && page.files.len() < limits::PAGE_FILES && written < PAGE_BYTES;
            let mut hunks = 1;
            if is_listed || page.total_files < limits::REVIEW_COUNTED {
                let source = Source { workspace, name };
                let Some(pending) = self.pending(source) else { continue };
                let text = buffer.filter(|(path, _)| *path == name).map(|(_, text)| text.as_bytes());
                let file = describe(&pending, source, text);
                hunks = file.hunks.len().max(1);
                if is_listed {
                    written += file.hunks.iter().map(|hunk| 2 * hunk.diff.len()).sum::<usize>();
                    page.files.push(file);
                }
            } else if !self.may_be_pending(name) {
                continue;
            }
            page.has_more |= is_due && !is_listed;
            page.total_files += 1;
            page.total_hunks += hunks;
        }
        if request.after_path.is_none() && page.total_files > 0 {
            page.warnings = self.gaps(None, self.all_kept_at);
        }
        page
    }

    pub fn count_unreviewed(&self, workspace: &Workspace) -> usize {
        let names =
            self.files.keys().map(|name| &**name).filter(|name| self.may_be_pending(name)).enumerate();
        let counts = |(place, name): &(usize, &str)| {
            *place >= limits::REVIEW_COUNTED || self.pending(Source { workspace, name }).is_some()
        };
        names.filter(counts).count()
    }

    /// The stored versions of the files whose names are `wanted`, each file's latest first. A hunk may be of any.
    pub fn versions_of<'a>(
        &'a self,
        workspace: &'a Workspace<'a>,
        wanted: fn(&str) -> bool,
    ) -> impl Iterator<Item = Vec<u8>> + 'a {
        let files = self.files.iter().filter(move |(name, _)| wanted(name));
        let states =
            files.flat_map(|(_, file)| file.steps().into_iter().rev().flat_map(|it| [it.after, it.before]));
        let mut met = HashSet::new();
        let distinct = states.filter(move |state| met.insert(state.content));
        distinct.filter_map(move |state| workspace.versions.get(&state.content.digest()?).ok().flatten())
    }

    /// The event that keeps what the request names. For a hunk, it stores the two versions that the event refers to.
    pub fn plan_keep(&self, workspace: &Workspace, request: &Keep) -> Result<Kept, Refusal> {
        let Some((source, pending)) =
            self.chosen_file(workspace, request.path.as_deref(), request.hunk.as_deref())?
        else {
            return Ok(Kept::default());
        };
        let whole = Kept { path: Some(source.name.to_owned()), part: None };
        let Some(id) = &request.hunk else { return Ok(whole) };
        let [old, new] = pending.texts(source).map_err(|_| no_such_hunk(source.name))?;
        let comparison = Comparison::new(&old, &new);
        let place = comparison.find(id).ok_or_else(|| no_such_hunk(source.name))?;
        if comparison.hunks.len() == 1 {
            return Ok(whole);
        }
        let store = |bytes: &[u8]| {
            let stored = workspace.versions.put(&request.session_id, bytes);
            stored.map_err(|error| Refusal::new(ErrorCode::UndoUnavailable, error.to_string()))
        };
        let reviewed = store(&comparison.without(|other| other != place))?;
        Ok(Kept {
            part: Some(KeptPart { reviewed, current: store(&new)?, steps: pending.steps.len() }),
            ..whole
        })
    }

    /// `None` if the request is for all files.
    pub(super) fn chosen_file<'a>(
        &'a self,
        workspace: &'a Workspace<'a>,
        path: Option<&str>,
        hunk: Option<&str>,
    ) -> Result<Option<(Source<'a>, Pending)>, Refusal> {
        let invalid = |message: String| Refusal::new(ErrorCode::InvalidParams, message).with("field", "path");
        let Some(path) = path else {
            return hunk
                .map_or(Ok(None), |_| Err(invalid("a hunk is named together with its path".to_owned())));
        };
        let source =
            self.files.get_key_value(name_of(path, workspace)).map(|(name, _)| Source { workspace, name });
        let found = source.and_then(|source| Some((source, self.pending(source)?)));
        found.map(Some).ok_or_else(|| invalid(format!("{path:.200} has no change that is still to review")))
    }
}

pub(super) fn no_such_hunk(name: &str) -> Refusal {
    let message = format!("that hunk of {name} has changed, or has been reviewed; look at the file again");
    Refusal::new(ErrorCode::InvalidParams, message).with("field", "hunk")
}

/// A client may give a path that is absolute.
fn name_of<'a>(path: &'a str, workspace: &Workspace) -> &'a str {
    let inside = Path::new(path).strip_prefix(workspace.root).ok().and_then(Path::to_str);
    inside.unwrap_or(path.trim_start_matches("./"))
}

/// With a `buffer`, the hunks keep the ids that they have on disk and are placed in that text.
fn describe(pending: &Pending, source: Source, buffer: Option<&[u8]>) -> ReviewFile {
    let status = match (pending.reviewed.is_absent(), pending.current.is_absent()) {
        (true, _) => FileStatus::Added,
        (_, true) => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    let note = pending.changed_mode().map(|[old, new]| format!("Its mode changed from {old:o} to {new:o}."));
    let mut file =
        ReviewFile { path: source.name.to_owned(), status, added: 0, removed: 0, hunks: Vec::new(), note };
    let [old, new] = match pending.texts(source) {
        Ok(texts) => texts,
        Err(why) => return ReviewFile { note: Some(why.to_owned()), ..file },
    };
    if buffer.is_some_and(has_too_many_lines) {
        return ReviewFile { note: Some("It is too large to show.".to_owned()), ..file };
    }
    let comparison = Comparison::new(&old, &new);
    let shown = lines(buffer.unwrap_or(&new));
    let places = comparison.places_in(&shown);
    for ((hunk, id), place) in comparison.hunks.iter().zip(comparison.ids()).zip(places) {
        let Some(place) = place else { continue };
        file.added += place.len();
        file.removed += hunk.old.len();
        file.hunks.push(comparison.show(hunk, id, &shown, place));
    }
    if old == new && file.note.is_none() {
        file.note = Some("It is empty.".to_owned());
    }
    file
}
