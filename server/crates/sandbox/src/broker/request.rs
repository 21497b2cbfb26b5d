//! What a command asks to have run outside the sandbox. Only the calls that git itself makes are accepted.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sidekeep_domain::Environment;

use crate::git::trusted_git;
use crate::{Variables, locates_gits_files, output_of};

/// What git and its extension for large files run on a server, with whether that changes the server.
const SERVICES: [(&str, bool); 4] = [
    ("git-upload-pack", false),
    ("git-upload-archive", false),
    ("git-receive-pack", true),
    ("git-lfs-authenticate", true),
];
/// `ssh-keygen` and its like sign a file, and put the signature beside it.
const SIGN_A_FILE: &str = r#"cat > "$0" && "$@" "$0" >&2 && cat "$0.sig""#;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Program {
    Gpg,
    Gpgsm,
    SshKeygen,
    Ssh,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub(super) program: Program,
    /// For `ssh-keygen`, without the file to sign, which is the input.
    pub(super) arguments: Vec<String>,
    /// The text of the key's file, if that lies in the sandbox.
    pub(super) public_key: Option<String>,
}

impl Program {
    pub const SIGNERS: [Self; 3] = [Self::Gpg, Self::Gpgsm, Self::SshKeygen];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gpg => "gpg",
            Self::Gpgsm => "gpgsm",
            Self::SshKeygen => "ssh-keygen",
            Self::Ssh => "ssh",
        }
    }

    /// The settings by which git is told to run another program.
    pub fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Gpg => &["gpg.openpgp.program", "gpg.program"],
            Self::Gpgsm => &["gpg.x509.program"],
            Self::SshKeygen => &["gpg.ssh.program"],
            Self::Ssh => &["core.sshcommand"],
        }
    }
}

impl Request {
    /// The name of the credential that it needs, or `None` for a call that is not one of git's own.
    pub fn credential(&self) -> Option<String> {
        let arguments: Vec<_> = self.arguments.iter().map(String::as_str).collect();
        match (self.program, &arguments[..]) {
            (Program::Gpg | Program::Gpgsm, ["--status-fd=2", "-bsau", _])
            | (
                Program::SshKeygen,
                ["-Y", "sign", "-n", "git", "-f", _] | ["-Y", "sign", "-n", "git", "-f", _, "-U"],
            ) => Some("signing".to_owned()),
            (Program::Ssh, [options @ .., destination, remote]) if are_gits_options(options) => {
                let host = destination.rsplit('@').next()?.to_lowercase();
                let kind = if changes_the_server(remote)? { "ssh-push" } else { "ssh" };
                (is_plain(destination, "@.-_:") && !host.is_empty()).then(|| format!("{kind}:{host}"))
            }
            _ => None,
        }
    }

    /// The real program, as the user's own git would run it. `spare` is an empty folder, and `environment` has only
    /// [trusted variables](crate::Reach::trusted_variables). This blocks.
    pub fn command(&self, root: &Path, environment: &Environment, spare: &Path) -> io::Result<Command> {
        let (variables, mut arguments) = (Variables(environment), self.arguments.clone());
        let configured = users_setting(root, environment, self.program.settings());
        let mut command = Command::new("/bin/sh");
        if self.program == Program::Ssh {
            let named = environment.get("GIT_SSH").map(|_| "\"$GIT_SSH\"");
            let script =
                environment.get("GIT_SSH_COMMAND").or(configured.as_deref()).or(named).unwrap_or("ssh");
            command.args(["-c", &format!("exec env {script} \"$@\""), "ssh"]);
        } else if self.program == Program::SshKeygen {
            command.args(["-c", SIGN_A_FILE]).arg(spare.join("message"));
        } else {
            command.args(["-c", "exec \"$@\"", "sh"]);
        }
        if self.program != Program::Ssh {
            command.arg(variables.expand_home(configured.as_deref().unwrap_or(self.program.name())));
        }
        if let (Program::SshKeygen, Some(key), Some(file)) =
            (self.program, &self.public_key, arguments.get_mut(5))
        {
            fs::write(spare.join("key.pub"), key)?;
            *file = spare.join("key.pub").to_string_lossy().into_owned();
        }
        command.args(arguments).current_dir(spare).env_clear().envs(environment.iter());
        // A prompt must not take the person's terminal.
        command.env_remove("GPG_TTY");
        Ok(command)
    }
}

/// Whether git signs the commits in the workspace. This blocks.
pub fn signs_commits(root: &Path, environment: &Environment) -> bool {
    git_config(root, environment, &["--type=bool", "commit.gpgsign"])
        .is_some_and(|value| value.trim() == "true")
}

/// A repository's own settings do not count, since a command can have made the repository.
fn users_setting(root: &Path, environment: &Environment, keys: &[&str]) -> Option<String> {
    let listing = git_config(root, environment, &["--list", "--show-scope", "--null"])?;
    let (mut fields, mut found) = (listing.split('\0'), None);
    while let (Some(scope), Some(setting)) = (fields.next(), fields.next()) {
        let setting = setting.split_once('\n').filter(|(key, _)| keys.contains(key));
        found = setting.filter(|_| matches!(scope, "global" | "system")).map(|(_, value)| value).or(found);
    }
    found.map(str::to_owned)
}

fn git_config(root: &Path, environment: &Environment, arguments: &[&str]) -> Option<String> {
    let mut git = trusted_git(root, environment.get("PATH").map(OsStr::new))?;
    git.envs(environment.iter().filter(|(name, _)| locates_gits_files(name))).arg("config").args(arguments);
    output_of(git).map(|listing| String::from_utf8_lossy(&listing).into_owned())
}

fn are_gits_options(options: &[&str]) -> bool {
    match options {
        [] => true,
        ["-4" | "-6", rest @ ..] | ["-o", "SendEnv=GIT_PROTOCOL", rest @ ..] => are_gits_options(rest),
        ["-p", port, rest @ ..] => port.parse::<u16>().is_ok() && are_gits_options(rest),
        _ => false,
    }
}

/// `None` for anything but one of git's services with a repository's path. The server's shell reads this text.
fn changes_the_server(remote: &str) -> Option<bool> {
    let (service, rest) = remote.split_once(' ')?;
    let (_, changes) = SERVICES.iter().find(|(name, _)| *name == service)?;
    let path = match rest.strip_prefix('\'') {
        Some(quoted) => quoted.strip_suffix('\'').filter(|path| !path.contains('\''))?,
        None => Some(rest).filter(|rest| is_plain(rest, "/.-_~ "))?,
    };
    let only_downloads = service == "git-lfs-authenticate" && rest.split(' ').nth(1) == Some("download");
    (!path.starts_with('-')).then_some(*changes && !only_downloads)
}

fn is_plain(text: &str, marks: &str) -> bool {
    !text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credential(program: Program, arguments: &[&str]) -> Option<String> {
        Request {
            program,
            arguments: arguments.iter().map(|word| (*word).to_owned()).collect(),
            public_key: None,
        }
        .credential()
    }

    #[test]
    fn only_gits_own_calls_are_accepted() {
        let fetch = ["-o", "SendEnv=GIT_PROTOCOL", "-p", "22", "git@A.invalid", "git-upload-pack 'a b'"];
        assert_eq!(credential(Program::Ssh, &fetch).unwrap(), "ssh:a.invalid");
        assert_eq!(
            credential(Program::Ssh, &["a.invalid", "git-receive-pack 'a'"]).unwrap(),
            "ssh-push:a.invalid"
        );
        let refused: [&[&str]; 5] = [
            &["a.invalid", "ls"],
            &["a.invalid", "git-upload-pack 'a'; ls 'b'"],
            &["a.invalid", "git-upload-pack a; ls"],
            &["-oProxyCommand=ls", "git-upload-pack 'a'"],
            &["-o", "ProxyCommand=ls", "a.invalid", "git-upload-pack 'a'"],
        ];
        refused
            .iter()
            .for_each(|arguments| assert_eq!(credential(Program::Ssh, arguments), None, "{arguments:?}"));
        assert_eq!(credential(Program::Gpg, &["--export-secret-keys"]), None);
        assert_eq!(credential(Program::SshKeygen, &["-Y", "sign", "-n", "file", "-f", "key"]), None);
    }
}
