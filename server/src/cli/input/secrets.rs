//! Takes secrets out of output that goes to the model without a person having chosen each line.

use std::ffi::OsString;
use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_mcp::Vault;
use sidekeep_secrets::{Known, Redactor};
use sidekeep_service::SecretFiles;

use crate::cli::workspace::Workspace;
use crate::client::Target;

/// The redactor hides what the service hides in the output of the agent's own commands.
pub fn redactor(workspace: &Workspace) -> Redactor {
    let mut variables = Known::default();
    let as_text = |text: OsString| text.to_string_lossy().into_owned();
    let user: Environment =
        std::env::vars_os().map(|(name, value)| (as_text(name), as_text(value))).collect();
    user.iter().for_each(|(name, value)| variables.learn_variable(name, value));
    // Settings that do not load refuse the prompt that this output would go with.
    let Target { folders, workspace: root, .. } = &workspace.target;
    if let Ok(config) = workspace.target.loader().load(root) {
        sidekeep_mcp::learn_secrets(&mut variables, &config.settings.mcp, &Vault::in_state(&folders.state));
    }
    let files = SecretFiles::default().learn(root, Some(&user), None);
    Redactor::new([Arc::new(variables), files])
}
