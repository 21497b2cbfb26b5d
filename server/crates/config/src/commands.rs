//! Slash commands: prompts that are kept as Markdown files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sidekeep_protocol::Refusal;
use sidekeep_protocol::methods::{CommandList, SlashCommand};

use crate::source::Source;
use crate::{Config, invalid};

const PLACEHOLDER: &str = "$ARGUMENTS";
/// In one folder.
const FILES: usize = 500;
const DESCRIPTION_CHARACTERS: usize = 100;

/// Lists the person's own commands. A workspace's file cannot take a name that `is_built_in`, or a cloned
/// repository could turn `/deny` into a prompt of its choice.
pub fn slash_commands(user_file: &Path, root: &Path, is_built_in: fn(&str) -> bool) -> CommandList {
    let mut list = CommandList::default();
    let users: Vec<_> = markdown_files(&user_folder(user_file)).map(|(name, _)| name).collect();
    for (name, file) in command_files(user_file, root) {
        if is_built_in(&name) && !users.contains(&name) {
            list.warnings.push(format!(
                "the workspace's command {name} has the name of a built-in one; rename it, or use `/send /{name}`"
            ));
            continue;
        }
        match file.map_err(invalid).and_then(|file| Source::read(&file)) {
            Ok(source) => list
                .commands
                .extend(source.map(|source| SlashCommand { name, description: description(&source.text) })),
            Err(refusal) => list.warnings.push(refusal.message),
        }
    }
    list
}

impl Config {
    /// `None` unless `prompt` begins with a command's name. A prompt may well begin with a path.
    pub fn expand_command(&self, root: &Path, prompt: &str) -> Result<Option<String>, Refusal> {
        let Some(line) = prompt.trim().strip_prefix('/') else { return Ok(None) };
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(file) = command_files(&self.user_file, root).remove(name) else { return Ok(None) };
        let Some(source) = Source::read(&file.map_err(invalid)?)? else { return Ok(None) };
        let (body, arguments) = (split_front_matter(&source.text).1.trim(), arguments.trim());
        let places = body.matches(PLACEHOLDER).count();
        if places.saturating_mul(arguments.len()) > sidekeep_protocol::limits::PROMPT {
            return Err(invalid(format!(
                "{}: with these arguments it is longer than a prompt may be",
                source.path.display()
            )));
        }
        let text =
            if places > 0 { body.replace(PLACEHOLDER, arguments) } else { format!("{body}\n\n{arguments}") };
        Ok(Some(text.trim().to_owned()))
    }
}

/// The user's own come first, so that a cloned repository cannot change what they mean.
fn command_files(user_file: &Path, root: &Path) -> BTreeMap<String, Result<PathBuf, String>> {
    let workspaces = markdown_files(&root.join(".sidekeep/commands"));
    let workspaces = workspaces.map(|(name, file)| (name, Source::inside(&file, root)));
    let users = markdown_files(&user_folder(user_file));
    let files = workspaces.chain(users.map(|(name, file)| (name, Ok(file))));
    files.map(|(name, file)| (name.clone(), file.and_then(|file| check_name(&name, file)))).collect()
}

fn user_folder(user_file: &Path) -> PathBuf {
    user_file.with_file_name("commands")
}

/// Hidden files are left out: editors and macOS put their own beside a person's.
fn markdown_files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    folder.read_dir().into_iter().flatten().flatten().take(FILES).filter_map(|entry| {
        let file_name = entry.file_name();
        let (name, extension) = file_name.to_str()?.rsplit_once('.')?;
        let is_hidden = name.is_empty() || name.starts_with('.');
        (extension.eq_ignore_ascii_case("md") && !is_hidden).then(|| (name.to_owned(), entry.path()))
    })
}

fn check_name(name: &str, file: PathBuf) -> Result<PathBuf, String> {
    let Some(odd) = name.chars().find(|c| !(c.is_alphanumeric() || "-_".contains(*c))) else {
        return Ok(file);
    };
    Err(format!(
        "{} is ignored: a command's name has letters, digits, - and _, but no {odd:?}",
        file.display()
    ))
}

fn split_front_matter(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end, line.trim_end() == "---"))
    });
    match (lines.next(), lines.find(|(_, is_fence)| *is_fence)) {
        (Some((_, true)), Some((end, _))) => text.split_at(end),
        _ => ("", text),
    }
}

fn description(text: &str) -> String {
    let (front, body) = split_front_matter(text);
    let given = front.lines().find_map(|line| line.strip_prefix("description:"));
    let line = given.or(body.trim_start().lines().next()).unwrap_or_default();
    line.trim_matches([' ', '\t', '#', '"', '\'']).chars().take(DESCRIPTION_CHARACTERS).collect()
}
