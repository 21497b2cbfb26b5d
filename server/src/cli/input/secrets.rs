//! Takes secrets out of output that goes to the model without a person having chosen each line.

use std::sync::Arc;

use sidekeep_secrets::{Known, Redactor};
use sidekeep_service::SecretFiles;

use crate::cli::workspace::Workspace;

/// It hides what the service hides in the output of the agent's own commands.
pub fn redactor(workspace: &Workspace) -> Redactor {
    let mut variables = Known::default();
    for (name, value) in std::env::vars_os() {
        variables.learn_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    let home = std::env::home_dir();
    let files = SecretFiles::default().learn(&workspace.target.workspace, home.as_deref(), None);
    Redactor::new([Arc::new(variables), files])
}
