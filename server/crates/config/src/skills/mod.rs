//! Skills: folders whose `SKILL.md` teaches the model one kind of task.

mod listing;

use std::path::{Path, PathBuf};

use crate::front_matter::FrontMatter;
use crate::reading::{Owner, Reading, ignored};
use crate::survey::Kind;
use crate::wording::without_secrets;
use crate::{Config, Passage};

pub(crate) use sidekeep_domain::SKILL_FILE;

/// These folders lie in the home folder and in the workspace. If both have a skill of one name, the first wins.
const SHARED_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
const NAME_BYTES: usize = 64;
const SKILLS: usize = 500;
/// This much of a description is kept, which is more than any listing shows.
const KEPT_DESCRIPTION_BYTES: usize = 4096;
/// These fields of Claude Code's would loosen a rule, start a program or choose who does the work.
pub(crate) const UNUSED_FIELDS: [&str; 7] =
    ["allowed-tools", "disallowed-tools", "hooks", "model", "effort", "context", "agent"];

pub(crate) struct Skill {
    /// The name of its folder.
    pub name: String,
    pub description: String,
    pub folder: PathBuf,
    pub owner: Owner,
    pub is_for_model: bool,
    pub is_for_person: bool,
}

pub(crate) fn apply(config: &mut Config, reading: &mut Reading) -> Vec<Skill> {
    let skills = find(reading);
    for skill in &skills {
        let parent = skill.folder.parent().unwrap_or(&skill.folder);
        reading.found(Kind::Skill, parent, &*skill.name);
        if skill.owner == Owner::User {
            // One mount shows all the skills of a folder, but for those that are links to other places.
            let linked = skill.folder.is_symlink().then(|| skill.folder.canonicalize().ok()).flatten();
            config.skill_folders.extend([parent.to_owned()].into_iter().chain(linked));
        }
    }
    config.instructions.extend(listing::listing(&skills, reading).as_deref().map(Passage::new));
    skills
}

/// The user's own come first, so that a cloned repository cannot change what a name means.
pub(crate) fn find(reading: &mut Reading) -> Vec<Skill> {
    let (root, home) = (reading.root, reading.home);
    let at_home = home.into_iter().flat_map(|home| SHARED_FOLDERS.map(|folder| home.join(folder)));
    let users =
        [reading.user_folder.join("skills")].into_iter().chain(at_home).map(|folder| (folder, Owner::User));
    let projects = [".sidekeep/skills"]
        .into_iter()
        .chain(SHARED_FOLDERS)
        .map(|folder| (root.join(folder), Owner::Project));

    let mut skills: Vec<Skill> = Vec::new();
    for (parent, owner) in users.chain(projects) {
        for folder in reading.entries(&parent, owner) {
            let Some(skill) = read(reading, &folder, owner) else { continue };
            if let Some(earlier) = skills.iter().find(|earlier| earlier.name == skill.name) {
                reading.pass_over(&folder, format!("{} has that name already", earlier.folder.display()));
            } else if skills.len() == SKILLS {
                reading.pass_over(&folder, format!("it is past the limit of {SKILLS} skills"));
            } else {
                skills.push(skill);
            }
        }
    }
    skills
}

fn read(reading: &mut Reading, folder: &Path, owner: Owner) -> Option<Skill> {
    let file = folder.join(SKILL_FILE);
    if !reading.exists(&file) {
        if folder.is_dir() || folder.is_symlink() {
            reading.pass_over(folder, format!("it has no {SKILL_FILE}"));
        }
        return None;
    }
    // Installers link one skill into the folder of each agent.
    let source = reading.take(&file).then(|| reading.file(&file, owner)).flatten()?;
    let name = folder
        .file_name()?
        .to_str()
        .filter(|name| name.len() <= NAME_BYTES && !name.contains(char::is_control));
    let Some(name) = name else {
        let why = format!("a skill's folder needs a plain name of at most {NAME_BYTES} bytes");
        reading.warnings.push(ignored(folder, why));
        return None;
    };
    let (front, body) = FrontMatter::split(&source.text);
    if body.is_empty() && !front.has("description") {
        reading.pass_over(&file, "it is empty");
        return None;
    }
    if front.text("name").is_some_and(|given| given != name) {
        reading.pass_over(&file, format!("its name is not its folder's, so it is called {name}"));
    }
    front.unused(&UNUSED_FIELDS).into_iter().for_each(|why| reading.pass_over(&file, why));
    let description = [front.description(body)].into_iter().chain(front.text("when_to_use"));
    let description = description.collect::<Vec<_>>().join(" ");
    Some(Skill {
        name: name.to_owned(),
        // The listing may cut it, and a part of a token could no longer be known by its shape.
        description: without_secrets(&description[..description.floor_char_boundary(KEPT_DESCRIPTION_BYTES)]),
        folder: folder.to_owned(),
        owner,
        is_for_model: front.flag("disable-model-invocation") != Some(true),
        is_for_person: front.flag("user-invocable") != Some(false),
    })
}
