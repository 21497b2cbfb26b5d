//! Lets git sign and use SSH from inside the sandbox, while the keys stay outside.
//!
//! Git is told to run a stand-in for `gpg`, `ssh-keygen` and `ssh`. The stand-in sends a [`Request`] to the service,
//! as one line of JSON. Once a person allows it, the service runs the real program, and the two pass its streams on:
//! the input as it is, and the rest in frames of a [`Frame`] byte, a length of four bytes and the data.

mod request;
mod stand_in;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use self::request::Program;
pub use self::request::{Request, signs_commits};
pub use self::stand_in::run_if_standing_in;
use super::{Mount, Mounts, Variables};

/// Where a command finds the stand-ins, the program behind them, and the folder with the service's socket.
const STAND_INS: &str = "/run/sidekeep";
const PROGRAM: &str = "sidekeep";
const SERVICE: &str = "service";
pub const SOCKET: &str = "socket";
/// A larger file holds no settings.
const SETTINGS_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub enum Frame {
    /// The request has its answer, so the input may come.
    Begin,
    Output,
    Errors,
    /// Its one byte of data is the exit status.
    Exit,
}

/// Adds the stand-ins that the user has a use for. `folder` holds the service's socket.
pub(crate) fn offer(mounts: &mut Mounts, command: &mut Command, variables: Variables, folder: &Path) {
    let has_ssh = variables.expand_home("~/.ssh").is_dir()
        || ["SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSH"].iter().any(|name| variables.0.get(name).is_some());
    let (signs, stand_ins) = (settings_mention_signing(mounts), Path::new(STAND_INS));
    let has_room = matches!(mounts.over(stand_ins), Some((_, Mount::Empty)));
    let Some(program) = ((has_ssh || signs) && has_room).then(own_program).flatten() else { return };
    mounts.set(stand_ins.join(PROGRAM), Mount::StandIn(program));
    mounts.set(stand_ins.join(SERVICE), Mount::StandIn(folder.to_owned()));
    let mut stand_in = |program: Program| {
        let path = stand_ins.join(program.name());
        mounts.set(&path, Mount::Link(PROGRAM.into()));
        path
    };
    if has_ssh {
        command.env("GIT_SSH_COMMAND", stand_in(Program::Ssh));
    }
    if signs {
        let given: usize =
            variables.0.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for (number, program) in (given..).zip(Program::SIGNERS) {
            command.env(format!("GIT_CONFIG_KEY_{number}"), program.settings()[0]);
            command.env(format!("GIT_CONFIG_VALUE_{number}"), stand_in(program));
            command.env("GIT_CONFIG_COUNT", (number + 1).to_string());
        }
    }
}

/// Each file of git's settings is a mount of its own, whether it is the user's or the repository's.
fn settings_mention_signing(mounts: &Mounts) -> bool {
    let is_small =
        |file: &Path| file.metadata().is_ok_and(|found| found.is_file() && found.len() < SETTINGS_BYTES);
    let mut files = mounts.iter().filter_map(|(path, mount)| match mount {
        Mount::ReadOnly => Some(path),
        Mount::StandIn(copy) => Some(copy.as_path()),
        _ => None,
    });
    files.any(|file| {
        let text = is_small(file).then(|| fs::read(file).ok()).flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(&text).to_lowercase();
        text.contains("gpgsign") || text.contains("signingkey")
    })
}

/// After an upgrade this is the new release, since a deleted file cannot be mounted.
fn own_program() -> Option<PathBuf> {
    let path = env::current_exe().ok()?;
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    Some(replaced.unwrap_or(path)).filter(|path| path.is_file())
}
