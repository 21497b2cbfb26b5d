//! The logins of private registries that the proxy cannot add. Commands get them only once a person allows it.

use std::path::{Path, PathBuf};

use sidekeep_domain::{Environment, ToolOutcome, fits};
use sidekeep_network::{LOGIN_WITHHELD, variables_with_logins, without_logins_in_addresses};

use super::{Mount, Mounts, Sandbox, Variables, open_whole_workspace};

/// The package managers' own variables for logins. A `*` stands for any text.
pub const LOGIN_VARIABLES: [&str; 12] = [
    "BUNDLE_*",
    "CARGO_REGISTRIES_*",
    "CARGO_REGISTRY_TOKEN",
    "NODE_AUTH_TOKEN",
    "NPM_AUTH_TOKEN",
    "NPM_CONFIG_*",
    "NPM_TOKEN",
    "ORG_GRADLE_PROJECT_*",
    "POETRY_HTTP_BASIC_*",
    "UV_INDEX_*",
    "YARN_NPM_AUTH_*",
    "npm_config_*",
];
/// How package managers say that a registry wants a login. A bare "401" would be any failing test of a web server.
const REFUSED: [&[&str]; 17] = [
    &["code e401"],
    &["code e403"],
    &["code eneedauth"],
    &["err_pnpm_fetch_40"],
    &["yn0033"],
    &["yn0041"],
    // Yarn and pnpm give up on settings that name a variable which they lack.
    &["failed to replace env in config"],
    &["environment variable not found", "yarnrc"],
    &["authentication is required for", "bundle config"],
    &["looking in indexes", "user for "],
    &["looking in indexes", "401"],
    &["valid authentication credentials"],
    &["no token found for"],
    &["authenticated registries require"],
    &["received status code 401"],
    &["could not transfer", "401"],
    &["go: ", "401 unauthorized"],
];

/// The files that hold nothing but logins.
pub(crate) fn files(variables: Variables) -> [PathBuf; 3] {
    let cargo = variables.folder("CARGO_HOME", "~/.cargo");
    [variables.expand_home("~/.netrc"), cargo.join("credentials.toml"), cargo.join("credentials")]
}

/// Cargo gives up at a file of logins that it may not open. With an empty one, it says that it wants a login.
pub(crate) fn empty_cargos(mounts: &mut Mounts, variables: Variables) {
    let [_, cargos @ ..] = files(variables);
    for file in cargos.iter().filter_map(|file| file.canonicalize().ok()) {
        if matches!(mounts.over(&file), Some((at, Mount::StandIn(_))) if at == file) {
            mounts.set(file, Mount::Text(String::new()));
        }
    }
}

impl Sandbox {
    /// Whether a registry refused the command, while the user has logins that it did not get.
    pub fn lacked_a_login(&self, root: &Path, environment: &Environment, outcome: &ToolOutcome) -> bool {
        let (output, variables) = (outcome.output.to_lowercase(), Variables(environment));
        let is_a_login = |(name, value): (&str, &str)| {
            LOGIN_VARIABLES.iter().any(|pattern| fits(pattern, '*', name))
                && sidekeep_secrets::is_credential(name, value)
        };
        let has_cleaned_settings = || {
            let mounts = self.plan(root, variables, |mounts| open_whole_workspace(mounts, root));
            mounts.iter().any(|(_, mount)| matches!(mount, Mount::Text(_)))
        };
        // A program words the proxy's refusal as it would the registry's, and the person has answered already.
        let was_refused_here =
            [LOGIN_WITHHELD, " was refused: "].iter().any(|note| outcome.output.contains(note));
        !self.logins
            && !was_refused_here
            && REFUSED.iter().any(|signs| signs.iter().all(|sign| output.contains(sign)))
            && (files(variables).iter().any(|file| file.exists())
                || environment.iter().any(is_a_login)
                || !variables_with_logins(environment).is_empty()
                || without_logins_in_addresses(environment, &[]) != *environment
                || has_cleaned_settings())
    }
}
