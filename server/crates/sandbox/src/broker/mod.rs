//! Lets git sign and use SSH from inside the sandbox, while the keys stay outside.
//!
//! Git is told to run a stand-in for `gpg`, `ssh-keygen` and `ssh`. The stand-in sends a [`Request`] to the service,
//! as one line of JSON. Once a person allows it, the service runs the real program, and the two pass its streams on:
//! the input as it is, and the rest in frames of a [`Frame`] byte, a length of four bytes and the data.

mod request;
mod stand_in;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use sidekeep_host::os::calls::STAND_INS;
use sidekeep_host::os::short_name_for;

use self::request::Program;
pub use self::request::{Request, signs_commits};
pub use self::stand_in::run_if_standing_in;
use super::{Mount, Mounts, Variables};

/// Beside the stand-ins, a command finds the program behind them, and the folder with the service's socket.
const PROGRAM: &str = "sidekeep";
const SERVICE: &str = "service";
pub const SOCKET: &str = "socket";
/// Under Seatbelt, `HOME` is the sandbox's own and this variable names the user's.
pub(crate) const REAL_HOME: &str = "SIDEKEEP_REAL_HOME";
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
    let (wanted, stand_ins) = (wanted(mounts, variables), Path::new(STAND_INS));
    let has_room = matches!(mounts.over(stand_ins), Some((_, Mount::Empty)));
    let Some(program) = (!wanted.is_empty() && has_room).then(own_program).flatten() else { return };
    mounts.set(stand_ins.join(PROGRAM), Mount::StandIn(program));
    mounts.set(stand_ins.join(SERVICE), Mount::StandIn(folder.to_owned()));
    wanted.iter().for_each(|program| mounts.set(stand_ins.join(program.name()), Mount::Link(PROGRAM.into())));
    tell_git(command, variables, &wanted, stand_ins);
}

/// Adds the stand-ins under Seatbelt, where they are real links beside the socket. `folder` is canonical.
pub(crate) fn link(
    mounts: &mut Mounts,
    command: &mut Command,
    variables: Variables,
    folder: &Path,
) -> io::Result<()> {
    let wanted = wanted(mounts, variables);
    let Some(program) = (!wanted.is_empty()).then(own_program).flatten() else { return Ok(()) };
    let program = program.canonicalize()?;
    let stand_ins = wanted.iter().map(|wanted| (wanted.name(), program.as_path()));
    for (name, target) in stand_ins.chain([(SERVICE, Path::new("."))]) {
        fs::remove_file(folder.join(name)).ok();
        symlink(target, folder.join(name))?;
    }
    mounts.set(folder, Mount::ReadOnly);
    if !mounts.is_visible(&program) {
        mounts.set(program, Mount::ReadOnly);
    }
    // This name fits a socket's address, and needs no quotes in a shell.
    tell_git(command, variables, &wanted, &short_name_for(folder)?);
    Ok(())
}

fn wanted(mounts: &Mounts, variables: Variables) -> Vec<Program> {
    let has_ssh = variables.expand_home("~/.ssh").is_dir()
        || ["SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSH"].iter().any(|name| variables.0.get(name).is_some());
    let signers = settings_mention_signing(mounts).then_some(Program::SIGNERS);
    signers.into_iter().flatten().chain(has_ssh.then_some(Program::Ssh)).collect()
}

fn tell_git(command: &mut Command, variables: Variables, wanted: &[Program], stand_ins: &Path) {
    if wanted.contains(&Program::Ssh) {
        command.env("GIT_SSH_COMMAND", stand_ins.join(Program::Ssh.name()));
    }
    let given: usize = variables.0.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    for (number, program) in (given..).zip(wanted.iter().filter(|program| **program != Program::Ssh)) {
        command.env(format!("GIT_CONFIG_KEY_{number}"), program.settings()[0]);
        command.env(format!("GIT_CONFIG_VALUE_{number}"), stand_ins.join(program.name()));
        command.env("GIT_CONFIG_COUNT", (number + 1).to_string());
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
