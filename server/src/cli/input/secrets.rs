//! Takes secrets out of output that goes to the model without a person having chosen each line.

use std::ffi::OsString;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::Environment;
use sidekeep_mcp::Vault;
use sidekeep_secrets::Redactor;
use sidekeep_service::{SecretFiles, Secrets, known_to_calls};

use crate::cli::workspace::Workspace;
use crate::client::Target;

/// The redactor hides what the service hides in the output of the agent's own commands.
pub fn redactor(workspace: &Workspace) -> Redactor {
    let as_text = |text: OsString| text.to_string_lossy().into_owned();
    let user: Environment =
        std::env::vars_os().map(|(name, value)| (as_text(name), as_text(value))).collect();
    let Target { folders, workspace: root, .. } = &workspace.target;
    // The output can wait in a draft until settings that do not load are mended.
    let defaults = |_| Arc::new(Config::defaults(folders.config_file.clone(), sidekeep_tools::catalog()));
    let config = workspace.target.loader().load(root).unwrap_or_else(defaults);
    let keys = Secrets::of(&config, &user, Vec::new());
    let variables = known_to_calls(&keys, &config, &user, &Vault::in_state(&folders.state));
    let files = SecretFiles::default().learn(root, Some(&user), None);
    Redactor::new([Arc::new(variables), files])
}
