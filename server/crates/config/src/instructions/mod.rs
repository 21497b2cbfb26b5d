//! What the user and the project tell the model: `AGENTS.md` and its kin, their imports, and rules.

mod imports;
mod passages;
mod rules;

use std::path::{Path, PathBuf};

use self::imports::Gathering;
pub use self::passages::Passage;
pub use self::rules::PathRule;
use crate::Config;
use crate::reading::{Owner, Reading};
use crate::survey::Kind;

/// Only the first of these files that a folder has is read, since they are most often copies of each other.
const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// These two files are read in addition to that one.
const SHARED: &str = ".claude/CLAUDE.md";
const LOCAL: &str = "CLAUDE.local.md";

pub(crate) fn apply(config: &mut Config, reading: &mut Reading) {
    let (root, home) = (reading.root, reading.home);
    let users: Vec<_> = NAMES
        .iter()
        .map(|name| reading.user_folder.join(name))
        .chain(home.map(|home| home.join(SHARED)))
        .collect();
    let mut gathering = Gathering::new(reading);
    add_first(&mut gathering, &users, Owner::User);
    let mut conditional = Vec::new();
    if let Some(home) = home {
        conditional.extend(rules::add(&mut gathering, &home.join(rules::FOLDER), Owner::User));
    }
    add_shared(&mut gathering, root);
    conditional.extend(rules::add(&mut gathering, &root.join(rules::FOLDER), Owner::Project));
    add(&mut gathering, &root.join(LOCAL), Owner::Project);

    config.instructions = gathering.take_passages();
    config.instruction_files = gathering.reading.taken.clone();
    config.path_rules = conditional.into_iter().map(|rule| rule.with_imports(&mut gathering)).collect();
}

fn add_shared(gathering: &mut Gathering, folder: &Path) {
    add_first(gathering, &NAMES.map(|name| folder.join(name)), Owner::Project);
    add(gathering, &folder.join(SHARED), Owner::Project);
}

fn add_first(gathering: &mut Gathering, files: &[PathBuf], owner: Owner) {
    let present: Vec<_> = files.iter().filter(|file| gathering.reading.exists(file)).collect();
    let Some((first, others)) = present.split_first() else { return };
    add(gathering, first, owner);
    for other in others {
        let reading = &mut *gathering.reading;
        if reading.watch(other).is_some_and(|stamp| !reading.taken.contains(&stamp.file)) {
            let why = format!("{} counts in its place, and can import it as @PATH", first.display());
            reading.pass_over(other, why);
        }
    }
}

fn add(gathering: &mut Gathering, file: &Path, owner: Owner) {
    if file.ends_with(LOCAL) && gathering.reading.exists(file) && gathering.reading.is_denied(file) {
        return gathering.reading.pass_over(file, "a deny rule forbids reading it");
    }
    if gathering.reading.take(file)
        && let Some(source) = gathering.reading.file(file, owner)
    {
        gathering.reading.found_file(Kind::Instructions, file);
        gathering.add(file, &source.text, owner);
    }
}

pub fn has_instructions(folder: &Path) -> bool {
    NAMES.into_iter().chain([SHARED, LOCAL]).any(|name| folder.join(name).symlink_metadata().is_ok())
}

impl Config {
    /// Reads the instructions of a folder below the root as they are now, under a heading that says where they
    /// hold. The model hears why a file cannot be read, and can tell the user.
    pub fn nested_instructions(&self, root: &Path, folder: &str) -> Vec<Passage> {
        let mut reading = self.reading(root);
        reading.taken.clone_from(&self.instruction_files);
        let mut passages = of_folder(&mut reading, folder);
        passages.extend(reading.warnings.iter().map(|warning| Passage::new(warning)));
        // Each has the heading, since two folders may well say the same.
        for passage in passages.iter_mut().filter(|passage| passage.import.is_none()) {
            *passage = Passage::new(&format!("For files under {folder}/:\n\n{}", passage.text));
        }
        passages
    }
}

fn of_folder(reading: &mut Reading, folder: &str) -> Vec<Passage> {
    let folder = reading.root.join(folder);
    let mut gathering = Gathering::new(reading);
    add_shared(&mut gathering, &folder);
    add(&mut gathering, &folder.join(LOCAL), Owner::Project);
    gathering.take_passages()
}

/// Notes the instructions of each folder below the root, down to this one.
pub(crate) fn survey_down_to(config: &Config, reading: &mut Reading, folder: &str) {
    reading.taken.clone_from(&config.instruction_files);
    let ends = folder.match_indices('/').map(|(end, _)| end).chain([folder.len()]);
    for end in ends.filter(|end| *end > 0) {
        of_folder(reading, &folder[..end]);
    }
    for allowance in
        reading.wanted.iter().filter(|(_, is_granted)| !**is_granted).map(|(allowance, _)| allowance)
    {
        let why = format!("{allowance}, which only the root's instructions can be trusted to do");
        reading.survey.passed_over.push(why);
    }
}
