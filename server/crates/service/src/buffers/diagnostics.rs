//! Tells the model what the language servers in the person's editor say of the files that it changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use sidekeep_domain::ToolOutcome;
use sidekeep_files::location::name_of;
use sidekeep_files::text::add_note;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::link::{FileProblems, Problem, ToEditor};

use super::{Buffers, Scene};

/// How long an editor may wait for its language servers, before a change and again after it.
const WAIT_MS: u64 = 1500;
/// The files of one reply that are looked at.
const FILES: usize = 20;
const NEW_ERRORS: usize = 10;
const PROBLEMS_OF_A_FILE: usize = 50;
const MESSAGE_BYTES: usize = 300;

/// What was wrong with each file before a session changed it, until the model has been told what is new.
#[derive(Default)]
pub struct Baselines(Mutex<BTreeMap<SessionId, BTreeMap<PathBuf, FileProblems>>>);

impl Buffers {
    /// Call this before the files are changed. With no editor that tells, it neither waits nor keeps anything.
    pub fn note_problems<'a>(&self, scene: Scene, names: impl Iterator<Item = &'a str>) {
        if self.editors.near(scene.root).is_empty() {
            return;
        }
        let mut known = self.baselines.0.lock().remove(scene.session).unwrap_or_default();
        let paths = names.map(|name| scene.root.join(name));
        let paths = paths.filter(|path| path.starts_with(scene.root) && !known.contains_key(path));
        let (old, new): (Vec<_>, Vec<_>) =
            paths.take(FILES.saturating_sub(known.len())).partition(|path| path.exists());
        let new = new.into_iter().map(|path| FileProblems { path, problems: Vec::new(), is_settled: true });
        known.extend(
            self.problems(scene.root, old).into_iter().chain(new).map(|file| (file.path.clone(), file)),
        );
        if !known.is_empty() {
            self.baselines.0.lock().insert(scene.session.clone(), known);
        }
    }

    /// Call this after the last change of a reply, since an error that the next edit mends is only noise.
    pub fn tell_of_new_errors(&self, scene: Scene, answer: &mut String) {
        let Some(before) = self.baselines.0.lock().remove(scene.session) else { return };
        let (mut lines, mut is_sure) = (Vec::new(), true);
        for after in self.problems(scene.root, before.keys().filter(|path| path.exists()).cloned().collect())
        {
            let Some(before) = before.get(&after.path) else { continue };
            let new = new_errors(&before.problems, &after.problems);
            is_sure &= new.is_empty() || before.is_settled || !before.problems.is_empty();
            lines.extend(new.into_iter().map(|error| line(scene.root, &after.path, error)));
        }
        if !lines.is_empty() {
            let doubt = if is_sure { "" } else { ", though some may be older" };
            let list = shortened(lines, NEW_ERRORS);
            add_note(answer, &format!("The user's editor shows new errors{doubt}:\n{}", list.trim_end()));
        }
    }

    pub fn list_problems(&self, scene: Scene, file: &Path) -> ToolOutcome {
        let Some(mut found) = self.problems(scene.root, vec![file.to_owned()]).pop() else {
            return ToolOutcome::error(
                "no editor that reports problems has this folder open. Use the project's build",
            );
        };
        found.problems.sort_by_key(|problem| (!problem.is_error, problem.line));
        let lines = found.problems.iter().map(|problem| line(scene.root, file, problem)).collect();
        let mut output = shortened(lines, PROBLEMS_OF_A_FILE);
        if found.problems.is_empty() {
            add_note(
                &mut output,
                "The editor shows no problems. It may have no language server for this file.",
            );
        }
        ToolOutcome::ok(output)
    }

    /// The first editor that tells is believed.
    fn problems(&self, root: &Path, paths: Vec<PathBuf>) -> Vec<FileProblems> {
        let editors = if paths.is_empty() { Vec::new() } else { self.editors.near(root) };
        let message = ToEditor::Diagnostics { paths, wait_ms: WAIT_MS };
        let mut answers =
            editors.iter().filter_map(|editor| self.editors.call::<FileProblems>(editor, &message).ok());
        answers.find(|files| !files.is_empty()).unwrap_or_default()
    }
}

/// An error that has only moved to another line is not new, but one more of the same kind is.
fn new_errors<'a>(before: &[Problem], after: &'a [Problem]) -> Vec<&'a Problem> {
    let mut old: Vec<_> = before.iter().filter(|problem| problem.is_error).collect();
    let mut new: Vec<_> = after.iter().filter(|problem| problem.is_error).collect();
    for must_keep_its_line in [true, false] {
        new.retain(|error| {
            let is_same = |old: &&Problem| {
                old.message == error.message && (!must_keep_its_line || old.line == error.line)
            };
            old.iter().position(is_same).map(|place| old.swap_remove(place)).is_none()
        });
    }
    new
}

fn line(root: &Path, file: &Path, problem: &Problem) -> String {
    let source = problem.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    let message = format!("{}{source}", problem.message).split_whitespace().collect::<Vec<_>>().join(" ");
    let severity = if problem.is_error { "error" } else { "warning" };
    let message = &message[..message.floor_char_boundary(MESSAGE_BYTES)];
    format!("{}:{}: {severity}: {message}\n", name_of(root, file), problem.line)
}

fn shortened(mut lines: Vec<String>, most: usize) -> String {
    let more = lines.split_off(lines.len().min(most)).len();
    lines.extend((more > 0).then(|| format!("and {more} more\n")));
    lines.concat()
}
