//! The variables that a command gets: the user's, less whatever would make it wait for a person.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use sidekeep_domain::Environment;
use sidekeep_sandbox::locates_gits_files;

/// Before the name of each of a sandboxed command's variables, this keeps it from having any effect on the runner.
const CARRIED: &str = "__SIDEKEEP_INSIDE_";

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

pub fn for_command<'a>(environment: &'a Environment, root: &'a Path) -> BTreeMap<&'a str, &'a OsStr> {
    // One variable that the system cannot pass on must not make every command fail.
    let usable = |(name, value): &(&str, &str)| {
        !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0') && !ATTENDED.contains(name)
    };
    let variables = environment.iter().filter(usable).chain(UNATTENDED);
    variables.map(|(name, value)| (name, value.as_ref())).chain([("PWD", root.as_os_str())]).collect()
}

/// The runner is outside the sandbox, so for itself it gets only a trusted `path` and what it needs to ask git.
pub fn send_for_the_sandbox(runner: &mut Command, variables: &BTreeMap<&str, &OsStr>, path: Option<&str>) {
    runner.envs(variables.iter().map(|(name, value)| (format!("{CARRIED}{name}"), value)));
    runner.envs(variables.iter().filter(|(name, _)| locates_gits_files(name)));
    runner.envs(path.map(|path| ("PATH", path)));
}

pub fn receive_for_the_sandbox() -> Environment {
    let carried = |(name, value): (OsString, OsString)| {
        Some((name.to_str()?.strip_prefix(CARRIED)?.to_owned(), value.into_string().ok()?))
    };
    env::vars_os().filter_map(carried).collect()
}
