//! Takes secrets out of output that goes to the model without a person having chosen each line.

use std::ffi::OsString;
use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_secrets::{Known, Redactor};
use sidekeep_service::SecretFiles;

use crate::cli::workspace::Workspace;

/// It hides what the service hides in the output of the agent's own commands.
pub fn redactor(workspace: &Workspace) -> Redactor {
    let mut variables = Known::default();
    let as_text = |text: OsString| text.to_string_lossy().into_owned();
    let user: Environment =
        std::env::vars_os().map(|(name, value)| (as_text(name), as_text(value))).collect();
    user.iter().for_each(|(name, value)| variables.learn_variable(name, value));
    let files = SecretFiles::default().learn(&workspace.target.workspace, Some(&user), None);
    Redactor::new([Arc::new(variables), files])
}
