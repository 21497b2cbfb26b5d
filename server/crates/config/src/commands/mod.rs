//! Slash commands: prompts that are kept as Markdown files, and skills that a person calls by name.

pub(crate) mod arguments;
mod expand;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sidekeep_protocol::methods::{CommandList, SlashCommand};

use crate::Consent;
use crate::front_matter::FrontMatter;
use crate::reading::{Granted, Owner, Reading, ignored, is_markdown};
use crate::skills::{self, SKILL_FILE, Skill, UNUSED_FIELDS};
use crate::survey::Kind;

const CLAUDE_FOLDER: &str = ".claude/commands";
const DESCRIPTION_CHARACTERS: usize = 100;
/// A trusted project may replace these built-in commands, which only show something. Many have a `/review` of their own.
const REPLACEABLE: [&str; 4] = ["inbox", "next", "review", "search"];

/// Of two commands with one owner and one name, the earlier form wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// It is in one of Sidekeep's own folders, and only `$ARGUMENTS` has a meaning in it.
    Plain,
    Skill,
    Claude,
}

struct Command {
    name: String,
    file: PathBuf,
    /// The folder of commands or skills in which it was found.
    folder: PathBuf,
    owner: Owner,
    form: Form,
}

/// Lists the person's own commands. A workspace's file cannot take a name that `is_built_in`, or a cloned
/// repository could turn `/deny` into a prompt of its choice.
pub fn slash_commands(
    user_file: &Path,
    home: Option<&Path>,
    root: &Path,
    is_built_in: fn(&str) -> bool,
) -> CommandList {
    let trusted = Consent::of(user_file, root).trusted_allowances();
    let mut reading = Reading::new(user_file, home, root, Granted::Only(trusted));
    let commands = list(&mut reading, is_built_in);
    reading.warnings.dedup();
    CommandList { commands, warnings: reading.warnings, ..CommandList::default() }
}

/// Notes, for `trust`, each built-in command that the project would replace.
pub(crate) fn ask_for_built_in_names(reading: &mut Reading, skills: Vec<Skill>) {
    // A fault in a command's file is told when the commands are listed, and not at every prompt.
    let warnings = reading.warnings.len();
    for command in find_with(reading, skills).into_values() {
        if command.owner == Owner::Project && REPLACEABLE.contains(&command.name.as_str()) {
            may_replace(reading, &command.file, &command.name);
        }
    }
    reading.warnings.truncate(warnings);
}

fn may_replace(reading: &mut Reading, file: &Path, name: &str) -> bool {
    reading.allows(file, format!("replace the built-in command /{name}"))
}

pub(crate) fn survey(reading: &mut Reading, is_built_in: fn(&str) -> bool) {
    // A file may be both imported and a command.
    let taken = std::mem::take(&mut reading.taken);
    list(reading, is_built_in);
    reading.taken = taken;
}

fn list(reading: &mut Reading, is_built_in: fn(&str) -> bool) -> Vec<SlashCommand> {
    let mut listed = Vec::new();
    for Command { name, file, folder, owner, form } in find(reading).into_values() {
        if owner == Owner::Project && is_built_in(&name) {
            let is_replaceable = REPLACEABLE.contains(&name.as_str());
            if !(is_replaceable && may_replace(reading, &file, &name)) {
                let cure = if is_replaceable { "run `sidekeep trust`" } else { "rename it" };
                reading.warnings.push(format!(
                    "the workspace's command {name} has the name of a built-in one; {cure}, or use `/send /{name}`"
                ));
                continue;
            }
        }
        if let Err(warning) = check_name(&name, &file) {
            reading.warnings.push(warning);
            continue;
        }
        let Some(source) = reading.file(&file, owner) else { continue };
        let (front, body) = FrontMatter::split(&source.text);
        if form != Form::Skill {
            reading.found(Kind::Command, &folder, format!("/{name}"));
            front.unused(&UNUSED_FIELDS).into_iter().for_each(|why| reading.pass_over(&file, why));
        }
        let description = front.description(body).chars().take(DESCRIPTION_CHARACTERS).collect();
        listed.push(SlashCommand { name, description });
    }
    listed
}

fn find(reading: &mut Reading) -> BTreeMap<String, Command> {
    let skills = skills::find(reading);
    find_with(reading, skills)
}

/// The user's own win, so that a cloned repository cannot change what they mean.
fn find_with(reading: &mut Reading, skills: Vec<Skill>) -> BTreeMap<String, Command> {
    let (root, home) = (reading.root, reading.home);
    let folders = [
        Some((reading.user_folder.join("commands"), Owner::User, Form::Plain)),
        home.map(|home| (home.join(CLAUDE_FOLDER), Owner::User, Form::Claude)),
        Some((root.join(".sidekeep/commands"), Owner::Project, Form::Plain)),
        Some((root.join(CLAUDE_FOLDER), Owner::Project, Form::Claude)),
    ];
    let mut all = Vec::new();
    for (folder, owner, form) in folders.into_iter().flatten() {
        let files = match form {
            Form::Claude => reading.markdown_files_below(&folder, owner),
            Form::Plain | Form::Skill => reading.entries(&folder, owner),
        };
        for file in files.into_iter().filter(|file| is_markdown(file)) {
            let name = file
                .strip_prefix(&folder)
                .unwrap_or(&file)
                .with_extension("")
                .to_string_lossy()
                .replace('/', ":");
            all.push(Command { name, file, folder: folder.clone(), owner, form });
        }
    }
    for skill in skills.into_iter().filter(|skill| skill.is_for_person) {
        let (file, folder) = (skill.folder.join(SKILL_FILE), skill.folder.with_file_name(""));
        all.push(Command { name: skill.name, file, folder, owner: skill.owner, form: Form::Skill });
    }
    all.sort_by_key(|command| (command.owner == Owner::Project, command.form));

    let mut by_name: BTreeMap<String, Command> = BTreeMap::new();
    for command in all {
        if let Some(winner) = by_name.get(&command.name) {
            reading.pass_over(&command.file, format!("/{} means {}", command.name, winner.file.display()));
        } else {
            by_name.insert(command.name.clone(), command);
        }
    }
    by_name
}

fn check_name(name: &str, file: &Path) -> Result<(), String> {
    match name.chars().find(|letter| !(letter.is_alphanumeric() || "-_:.".contains(*letter))) {
        None => Ok(()),
        Some(odd) => {
            Err(ignored(file, format!("a command's name has letters, digits, - and _, but no {odd:?}")))
        }
    }
}
