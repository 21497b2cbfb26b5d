//! Reads the user's and a workspace's settings and instructions, and chooses a model. Internal.
//!
//! It is told where the files are and what the environment holds, and looks for neither. It makes no
//! request, and no message of its own holds a key.

mod builtin;
mod catalogue;
mod choice;
mod commands;
mod consent;
mod entry;
mod exposure;
mod init;
mod instructions;
mod loader;
mod mcp;
mod permissions;
mod providers;
mod source;
mod subsessions;
#[cfg(test)]
mod tests;
mod user;
mod wording;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sidekeep_domain::{Catalog, Settings};
use sidekeep_protocol::{ErrorCode, Refusal};

pub use commands::slash_commands;
pub use consent::{Consent, Trust};
pub use exposure::Exposure;
pub use init::init;
pub use instructions::{instructions_file, nested_instructions};
pub use loader::Loader;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Its providers include the built-in ones.
    pub settings: Settings,
    pub exposure: Exposure,
    /// The user's `AGENTS.md`, then the workspace's. Empty if there is neither.
    pub instructions: String,
    /// What was read and not obeyed, and why.
    pub warnings: Vec<String>,
    /// Whether the workspace has settings, and the user trusts them. Only then do programs start in it unbidden.
    pub is_trusted: bool,
    user_file: PathBuf,
    /// The names of the `[mcp.NAME]` sections, including those that switch a server off.
    mcp_sections: Vec<String>,
    /// The settings may name these tools.
    tools: Catalog,
    /// What the user's file says of each provider that it names, beyond `settings`.
    declared: BTreeMap<String, providers::Declaration>,
}

impl Config {
    /// As if there were no files.
    pub fn defaults(user_file: PathBuf, tools: Catalog) -> Self {
        let providers = builtin::providers().map(|(name, provider)| (name.to_owned(), provider));
        Self {
            settings: Settings { providers: providers.collect(), ..Settings::default() },
            exposure: Exposure::default(),
            instructions: String::new(),
            warnings: Vec::new(),
            is_trusted: false,
            user_file,
            tools,
            declared: BTreeMap::new(),
            mcp_sections: Vec::new(),
        }
    }

    pub fn consent(&self, root: &Path) -> Consent {
        Consent::of(&self.user_file, root)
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
