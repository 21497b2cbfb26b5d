//! `.claude/rules`: instructions in files of their own, which may hold only for some paths.

use std::path::{Path, PathBuf};

use sidekeep_domain::PathGlob;

use super::Passage;
use super::imports::Gathering;
use crate::front_matter::FrontMatter;
use crate::reading::Owner;
use crate::survey::Kind;
use crate::wording::quoted;

pub(super) const FOLDER: &str = ".claude/rules";
/// The most globs of one rule.
const GLOBS: usize = 100;

/// A rule that joins the instructions once the model has seen a file that it names.
#[derive(Clone, Debug, PartialEq)]
pub struct PathRule {
    pub file: PathBuf,
    /// The first begins by saying where it holds, and the others are its imports.
    pub passages: Vec<Passage>,
    globs: Vec<PathGlob>,
}

/// A rule with `paths`, whose imports have yet to be read.
pub(super) struct Conditional {
    file: PathBuf,
    text: String,
    globs: Vec<PathGlob>,
    owner: Owner,
}

impl PathRule {
    /// `path` is relative to the workspace's root.
    pub fn applies_to(&self, path: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(path))
    }
}

impl Conditional {
    /// Any such rule may join without the others, so each has all of its own imports.
    pub fn with_imports(self, gathering: &mut Gathering) -> PathRule {
        let taken = gathering.reading.taken.clone();
        gathering.add(&self.file, &self.text, self.owner);
        gathering.reading.taken = taken;
        PathRule { file: self.file, passages: gathering.take_passages(), globs: self.globs }
    }
}

/// Adds the rules that always hold, and returns the others.
pub(super) fn add(gathering: &mut Gathering, folder: &Path, owner: Owner) -> Vec<Conditional> {
    let mut conditional = Vec::new();
    for file in gathering.reading.markdown_files_below(folder, owner) {
        let reading = &mut *gathering.reading;
        let Some(source) = reading.take(&file).then(|| reading.file(&file, owner)).flatten() else {
            continue;
        };
        let (front, body) = FrontMatter::split(&source.text);
        let name = file.strip_prefix(folder).unwrap_or(&file).display().to_string();
        let Some(mut paths) = front.list("paths").filter(|paths| !paths.is_empty()) else {
            reading.found(Kind::Rule, folder, name);
            gathering.add(&file, body, owner);
            continue;
        };
        if paths.len() > GLOBS {
            paths.truncate(GLOBS);
            reading.warn(&file, format!("has more than {GLOBS} paths, and the rest are left out"));
        }
        let mut globs = Vec::new();
        for path in &paths {
            match PathGlob::new(path.trim_start_matches('/')) {
                Ok(glob) => globs.push(glob),
                Err(problem) => {
                    reading.warn(&file, format!("the path {} is ignored: it {problem}", quoted(path)))
                }
            }
        }
        let paths = paths.join(", ");
        reading.found(Kind::Rule, folder, format!("{name} (for {paths})"));
        conditional.push(Conditional {
            text: format!("For files that match {paths}:\n\n{body}"),
            file,
            globs,
            owner,
        });
    }
    conditional
}
