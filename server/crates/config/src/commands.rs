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

impl Config {
    pub fn commands(&self, root: &Path) -> CommandList {
        let mut list = CommandList { commands: Vec::new(), warnings: Vec::new() };
        for (name, file) in self.command_files(root) {
            match file.map_err(invalid).and_then(|file| Source::read(&file)) {
                Ok(source) => list.commands.extend(
                    source.map(|source| SlashCommand { name, description: description(&source.text) }),
                ),
                Err(refusal) => list.warnings.push(refusal.message),
            }
        }
        list
    }

    /// `None` unless `prompt` begins with a command's name. A prompt may well begin with a path.
    pub fn expand_command(&self, root: &Path, prompt: &str) -> Result<Option<String>, Refusal> {
        let Some(line) = prompt.trim().strip_prefix('/') else { return Ok(None) };
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(file) = self.command_files(root).remove(name) else { return Ok(None) };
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
        Ok(Some(text.trim_end().to_owned()))
    }

    /// The user's own come first, so that a cloned repository cannot change what they mean.
    fn command_files(&self, root: &Path) -> BTreeMap<String, Result<PathBuf, String>> {
        let workspaces = markdown_files(&root.join(".sidekeep/commands"));
        let workspaces = workspaces.map(|(name, file)| (name, Source::inside(&file, root)));
        let users = markdown_files(&self.user_file.with_file_name("commands"));
        workspaces.chain(users.map(|(name, file)| (name, Ok(file)))).collect()
    }
}

fn markdown_files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let is_name =
        |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    folder.read_dir().into_iter().flatten().flatten().take(FILES).filter_map(move |entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".md").filter(is_name)?.to_owned();
        Some((name, entry.path()))
    })
}

fn split_front_matter(text: &str) -> (&str, &str) {
    let parts = text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
    parts.unwrap_or(("", text))
}

fn description(text: &str) -> String {
    let (front, body) = split_front_matter(text);
    let given = front.lines().find_map(|line| line.strip_prefix("description:"));
    let line = given.or(body.trim_start().lines().next()).unwrap_or_default();
    line.trim_matches([' ', '#', '"', '\'']).chars().take(DESCRIPTION_CHARACTERS).collect()
}
