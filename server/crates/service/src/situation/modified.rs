//! Asks git which files have uncommitted changes, and lets it run nothing that the repository names.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use sidekeep_domain::Environment;
use sidekeep_protocol::facts::ModifiedFiles;
use sidekeep_sandbox::Reach;
use tokio::process::Command;

/// A session's first prompt waits no longer than this. The model can still ask git itself.
const PATIENCE: Duration = Duration::from_millis(250);
/// The most that the names may take of a request, with the marks around each.
const BYTES: usize = 400;
const MARK_BYTES: usize = 4;
/// With these, git finds the user's own list of files to ignore.
const VARIABLES: [&str; 3] = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];

/// Untracked files count. The result is `None` if git is missing, fails or is slow.
pub async fn modified_files(root: &Path, reach: &Reach, environment: &Environment) -> Option<ModifiedFiles> {
    let listing = tokio::time::timeout(PATIENCE, status(root, reach, environment)).await.ok()??;
    let (mut files, mut bytes) = (ModifiedFiles::default(), 0);
    // Each entry has two letters and a space before its path.
    for path in listing.split(|byte| *byte == 0).filter_map(|entry| entry.get(3..)) {
        bytes += path.len() + MARK_BYTES;
        if bytes <= BYTES {
            files.paths.push(String::from_utf8_lossy(path).into_owned());
        } else {
            files.more += 1;
        }
    }
    Some(files)
}

/// Git would run a filter to compare a file, a hook if it wrote the index, and whatever a submodule names if it
/// looked inside one.
async fn status(root: &Path, reach: &Reach, environment: &Environment) -> Option<Vec<u8>> {
    let settings =
        git(root, reach, environment)?.args(["config", "--list", "--name-only", "--null"]).output().await;
    let keys = String::from_utf8(settings.ok().filter(|output| output.status.success())?.stdout).ok()?;
    let filters = keys.split('\0').filter_map(|key| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0));
    let mut command = git(root, reach, environment)?;
    for filter in filters.collect::<BTreeSet<_>>() {
        // `-c` cannot name such a filter.
        if filter.contains('=') {
            return None;
        }
        for setting in ["clean=", "process=", "required=false"] {
            command.arg("-c").arg(format!("filter.{filter}.{setting}"));
        }
    }
    command.args(["--no-optional-locks", "--work-tree=.", "status", "--porcelain", "-z", "--no-renames"]);
    command.args(["--ignore-submodules=dirty", "--untracked-files=normal"]);
    command.output().await.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

fn git(root: &Path, reach: &Reach, environment: &Environment) -> Option<Command> {
    let mut git = Command::from(reach.git(root, environment)?);
    git.envs(VARIABLES.into_iter().filter_map(|name| Some((name, environment.get(name)?))));
    // A git that is too old to heed `GIT_NO_LAZY_FETCH` then finds no way to fetch.
    git.env("GIT_ALLOW_PROTOCOL", "none").stdin(Stdio::null()).kill_on_drop(true);
    Some(git)
}
