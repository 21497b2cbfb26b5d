//! The variables that a command gets: the user's, less whatever would make it wait for a person.

use std::collections::BTreeMap;
use std::path::Path;

use sidekeep_domain::Environment;
use sidekeep_sandbox::locates_gits_files;

/// Git's editors accept what they are given, so a merge or a rebase goes on. Any other editor fails.
const UNATTENDED: [(&str, &str); 15] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("EDITOR", "false"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("MANPAGER", "cat"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("SYSTEMD_PAGER", "cat"),
    ("TERM", "dumb"),
    ("VISUAL", "false"),
];

/// These lead to the terminal or the editor that the client was started in, or force colours.
const ATTENDED: [&str; 6] =
    ["CLICOLOR_FORCE", "FORCE_COLOR", "GIT_ASKPASS", "GPG_TTY", "SSH_ASKPASS", "SSH_TTY"];

pub fn for_command(environment: &Environment, root: &Path) -> BTreeMap<String, String> {
    // One variable that the system cannot pass on must not make every command fail.
    let usable = |(name, value): &(&str, &str)| {
        !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0') && !ATTENDED.contains(name)
    };
    let folder = root.to_str().map(|root| ("PWD", root));
    let variables = environment.iter().filter(usable).chain(UNATTENDED).chain(folder);
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// The runner is outside the sandbox, so for itself it gets only a trusted `path` and what it needs to ask git.
pub fn for_runner(
    of_the_command: &BTreeMap<String, String>,
    path: Option<String>,
) -> BTreeMap<String, String> {
    let mut variables = of_the_command.clone();
    variables.retain(|name, _| locates_gits_files(name));
    variables.extend(path.map(|path| ("PATH".to_owned(), path)));
    variables
}
