//! Reads the user's and a workspace's settings, instructions, skills and commands, and chooses a model. Internal.
//!
//! It is told where the files are and what the environment holds, and looks for neither. It makes no
//! request, and no message of its own holds a key.

mod agents;
mod builtin;
mod catalogue;
mod choice;
mod commands;
mod consent;
mod entry;
mod exposure;
mod front_matter;
mod held;
mod init;
mod instructions;
mod loader;
mod mcp;
mod mentions;
mod permissions;
mod providers;
mod reading;
mod skills;
mod source;
mod subsessions;
mod survey;
#[cfg(test)]
mod tests;
mod trust;
mod user;
mod wording;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sidekeep_domain::{Catalog, Settings};
use sidekeep_protocol::{ErrorCode, Refusal};

pub use commands::slash_commands;
pub use consent::Consent;
pub use exposure::Exposure;
pub use init::init;
pub use instructions::{Passage, PathRule, has_instructions};
pub use loader::Loader;
use reading::{Granted, Reading};
pub use survey::{Found, Kind as FoundKind, Survey};
pub use trust::Review;

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::commands::arguments::Values;
    pub use crate::front_matter::FrontMatter;
    pub use crate::mentions::mentions;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Its providers include the built-in ones.
    pub settings: Settings,
    pub exposure: Exposure,
    /// The user's instructions, the workspace's, and the list of skills. Empty if there are none.
    pub instructions: Vec<Passage>,
    pub path_rules: Vec<PathRule>,
    /// The folders that hold the user's own skills.
    skill_folders: BTreeSet<PathBuf>,
    /// What was read and not obeyed, and why.
    pub warnings: Vec<String>,
    /// Whether the workspace has settings, and the user trusts them. Only then do programs start in it unbidden.
    pub is_trusted: bool,
    user_file: PathBuf,
    home: Option<PathBuf>,
    /// The files that `instructions` holds, which a folder's instructions need not import again.
    instruction_files: BTreeSet<sidekeep_host::FileId>,
    survey: Survey,
    /// The names of the `[mcp.NAME]` sections, including those that switch a server off.
    mcp_sections: Vec<String>,
    /// The settings may name these tools.
    tools: Catalog,
    /// What the user's file says of each provider that it names, beyond `settings`.
    declared: BTreeMap<String, providers::Declaration>,
}

impl Config {
    /// Gives the configuration that holds when there are no files.
    pub fn defaults(user_file: PathBuf, tools: Catalog) -> Self {
        let providers = builtin::providers().map(|(name, provider)| (name.to_owned(), provider));
        Self {
            settings: Settings { providers: providers.collect(), ..Settings::default() },
            exposure: Exposure::default(),
            instructions: Vec::new(),
            path_rules: Vec::new(),
            skill_folders: BTreeSet::new(),
            warnings: Vec::new(),
            is_trusted: false,
            user_file,
            home: None,
            instruction_files: BTreeSet::new(),
            survey: Survey::default(),
            tools,
            declared: BTreeMap::new(),
            mcp_sections: Vec::new(),
        }
    }

    pub fn consent(&self, root: &Path) -> Consent {
        Consent::of(&self.user_file, root)
    }

    /// Begins a pass over the files that are read only on demand. `trust` does not show those, so they are granted
    /// nothing.
    fn reading<'a>(&'a self, root: &'a Path) -> Reading<'a> {
        let mut reading =
            Reading::new(&self.user_file, self.home.as_deref(), root, Granted::Only(Vec::new()));
        reading.permissions = self.settings.permissions.clone();
        reading
    }

    /// The places outside the workspace that commands and tools may read, besides toolchains and caches.
    pub fn readable_places(&self) -> Vec<String> {
        let skills = self.skill_folders.iter().filter_map(|folder| folder.to_str().map(str::to_owned));
        self.exposure.command_reads.iter().cloned().chain(skills).collect()
    }

    /// Every variable that holds a provider's key, or a header's value. A name may come twice.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let configured = self.settings.providers.values().filter_map(|p| p.api_key_env.as_deref());
        let headers = self.settings.providers.values().flat_map(|provider| &provider.headers);
        let configured = configured.chain(headers.filter_map(|header| header.variable.as_deref()));
        configured.chain(builtin::ALL.iter().map(|builtin| builtin.key_variable))
    }
}

fn invalid(message: String) -> Refusal {
    Refusal::new(ErrorCode::ConfigInvalid, message)
}
