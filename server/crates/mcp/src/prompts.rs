//! A server's prompts, which a person calls as commands.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use sidekeep_domain::digest;
use sidekeep_protocol::methods::SlashCommand;

use crate::masking::Masker;
use crate::{limits, vault};

/// A prompt's command is `/mcp__SERVER__PROMPT`, as in Claude Code, so it takes no other command's name.
pub const PROMPT_PREFIX: &str = "mcp__";
const DESCRIPTION_CHARACTERS: usize = 100;

pub struct Prompt {
    pub name: String,
    pub command: String,
    description: String,
    /// Each argument has its name, and whether it is required.
    arguments: Vec<(String, bool)>,
}

impl Prompt {
    pub fn read(server: &str, listed: &Value, masker: &Masker) -> Option<Self> {
        let name_in = |listed: &Value| {
            listed["name"]
                .as_str()
                .filter(|name| (1..=limits::TOOL_NAME).contains(&name.len()))
                .map(str::to_owned)
        };
        let name = name_in(listed)?;
        let arguments = listed["arguments"].as_array().into_iter().flatten().take(limits::FIELDS);
        let arguments =
            arguments.filter_map(|argument| Some((name_in(argument)?, argument["required"] == true)));
        let description = ["description", "title"].iter().find_map(|field| listed[field].as_str());
        let description = masker.cut_and_redact(description.unwrap_or(&name).to_owned(), limits::DESCRIPTION);
        Some(Self {
            command: command_prefix(server) + &as_a_word(&name),
            description: description
                .trim()
                .lines()
                .next()
                .unwrap_or_default()
                .chars()
                .take(DESCRIPTION_CHARACTERS)
                .collect(),
            arguments: arguments.collect(),
            name,
        })
    }

    /// Words fill the arguments in their order, and the last takes the rest of the line. Quotes keep words
    /// together, and `name=value` fills that argument.
    pub fn arguments_from(&self, line: &str) -> Result<Map<String, Value>, String> {
        let (mut given, mut rest) = (Map::new(), line.trim());
        while !rest.is_empty() {
            let open: Vec<_> = self
                .arguments
                .iter()
                .map(|(name, _)| name)
                .filter(|name| !given.contains_key(*name))
                .collect();
            let named = rest
                .split_once('=')
                .and_then(|(name, after)| Some((*open.iter().find(|open| **open == name)?, after)));
            let Some((name, text)) = named.or(open.first().map(|name| (*name, rest))) else {
                return Err(format!("/{} takes less text: {}", self.command, self.usage()));
            };
            let quoted = text.strip_prefix('"').and_then(|text| text.split_once('"'));
            let (value, after) = match quoted.filter(|(_, after)| open.len() > 1 || after.is_empty()) {
                Some(parts) => parts,
                None if open.len() == 1 => (text, ""),
                None => text.split_once(char::is_whitespace).unwrap_or((text, "")),
            };
            given.insert(name.clone(), value.into());
            rest = after.trim_start();
        }
        match self.arguments.iter().all(|(name, is_required)| !is_required || given.contains_key(name)) {
            true => Ok(given),
            false => Err(format!("/{} needs more: {}", self.command, self.usage())),
        }
    }

    fn usage(&self) -> String {
        format!("/{}{}", self.command, self.hint())
    }

    fn hint(&self) -> String {
        let word = |(name, is_required): &(String, bool)| match is_required {
            true => format!(" {}", as_a_word(name)),
            false => format!(" [{}]", as_a_word(name)),
        };
        self.arguments.iter().map(word).collect()
    }
}

/// The commands of a server's prompts begin with this.
pub fn command_prefix(server: &str) -> String {
    format!("{PROMPT_PREFIX}{}__", as_a_word(server))
}

fn as_a_word(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

/// The prompts that a workspace's servers listed last. Help and completion read them here, so they start nothing.
#[derive(Clone)]
pub struct PromptCache {
    folder: PathBuf,
}

impl PromptCache {
    pub fn in_state(state: &Path, root: &Path) -> Self {
        Self { folder: state.join("mcp-prompts").join(digest(root.as_os_str().as_encoded_bytes()).0) }
    }

    pub fn is_empty(&self) -> bool {
        !self.folder.exists()
    }

    pub fn commands(&self, server: &str) -> Vec<SlashCommand> {
        self.entries(server)
            .into_iter()
            .map(|(name, description)| SlashCommand { name, description })
            .collect()
    }

    /// A failure only leaves the prompts out of lists. They can still be called.
    pub(crate) fn remember(&self, server: &str, prompts: &[Prompt]) {
        let entry = |prompt: &Prompt| match prompt.hint().trim_start() {
            "" => (prompt.command.clone(), prompt.description.clone()),
            hint => (prompt.command.clone(), format!("{} ({hint})", prompt.description)),
        };
        let entries: Vec<_> = prompts.iter().map(entry).collect();
        if entries != self.entries(server) {
            vault::write_privately(&self.file(server), &entries).ok();
        }
    }

    fn entries(&self, server: &str) -> Vec<(String, String)> {
        vault::read(&self.file(server)).unwrap_or_default()
    }

    fn file(&self, server: &str) -> PathBuf {
        self.folder.join(format!("{}.json", digest(server.as_bytes())))
    }
}
