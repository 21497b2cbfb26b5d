//! `.claude/agents`, as roles for subsessions.

mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sidekeep_domain::{Catalog, Role, SubsessionSettings, Tier};

use crate::Config;
use crate::front_matter::FrontMatter;
use crate::reading::{Owner, Reading, ignored};
use crate::survey::Kind;

const FOLDER: &str = ".claude/agents";
const AGENTS: usize = 100;
const NAME_BYTES: usize = 64;
/// A child has its root's permissions, servers and workspace, whatever these say.
const UNUSED_FIELDS: [&str; 9] = [
    "permissionMode",
    "hooks",
    "mcpServers",
    "maxTurns",
    "skills",
    "memory",
    "effort",
    "isolation",
    "initialPrompt",
];

/// A role that the settings define or adjust stays as it is. A project's agent takes any other name that is in use
/// only with the user's trust.
pub(crate) fn apply(config: &mut Config, reading: &mut Reading) {
    let built_in = SubsessionSettings::default().roles;
    let users = reading.home.map(|home| (home.join(FOLDER), Owner::User));
    let mut imported: BTreeMap<String, (PathBuf, Owner)> = BTreeMap::new();
    for (folder, owner) in users.into_iter().chain([(reading.root.join(FOLDER), Owner::Project)]) {
        for file in reading.markdown_files_below(&folder, owner) {
            let Some((name, role)) = read(reading, &file, owner, config.tools) else { continue };
            let roles = &mut config.settings.subsessions.roles;
            let replaced = match (imported.get(&name), roles.get(&name)) {
                (Some((earlier, whose)), _) if *whose == owner => {
                    Err(format!("{} has that name already", earlier.display()))
                }
                (Some(_), _) => Ok(Some("your own agent")),
                (None, present) if present.is_some() && present != built_in.get(&name) => {
                    Err(format!("the settings have a role {name}"))
                }
                _ if imported.len() == AGENTS => Err(format!("it is past the limit of {AGENTS} agents")),
                (None, present) => Ok(present.map(|_| "the built-in role")),
            };
            match replaced {
                Err(why) => {
                    reading.pass_over(&file, why);
                    continue;
                }
                Ok(Some(replaced)) if owner == Owner::Project => {
                    let tools = tools::names(&role, config.tools);
                    if !reading.allows(&file, format!("replace {replaced} {name}, with {tools}")) {
                        continue;
                    }
                }
                Ok(_) => {}
            }
            reading.found(Kind::Agent, &folder, &*name);
            roles.insert(name.clone(), role);
            imported.insert(name, (file, owner));
        }
    }
}

fn read(reading: &mut Reading, file: &Path, owner: Owner, catalog: Catalog) -> Option<(String, Role)> {
    let source = reading.take(file).then(|| reading.file(file, owner)).flatten()?;
    let (front, body) = FrontMatter::split(&source.text);
    let Some(description) = front.text("description") else {
        reading.pass_over(file, "it has no description, so it is no agent");
        return None;
    };
    let name = front
        .text("name")
        .unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    if name.len() > NAME_BYTES
        || !name.chars().all(|letter| letter.is_alphanumeric() || "-_. ".contains(letter))
    {
        let why = format!("an agent's name has up to {NAME_BYTES} letters, digits, - and _");
        reading.warnings.push(ignored(file, why));
        return None;
    }
    front.unused(&UNUSED_FIELDS).into_iter().for_each(|why| reading.pass_over(file, why));
    let is_small = front.text("model").is_some_and(|model| model.to_lowercase().contains("haiku"));
    let role = Role {
        tier: if is_small { Tier::Small } else { Tier::Main },
        description,
        prompt: body.to_owned(),
        ..tools::leaf_with_tools(&front, catalog, &mut |why| reading.pass_over(file, why))
    };
    Some((name, role))
}
