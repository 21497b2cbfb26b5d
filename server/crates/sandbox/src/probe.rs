//! Finds the program that makes the sandbox, and has it prove that the sandbox holds.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sidekeep_host::os::BackEnds;

use super::is_apart_from_the_workspace;
use super::mounts::Mounts;
use super::proof::{Failure, Proof, Trial};
use super::seatbelt::Seatbelt;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// What root needs to build in folders of other users, as it does in a container. None undoes a mount.
const FILE_CAPABILITIES: [&str; 3] = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER"];

/// The program that makes the sandbox, once it has proved that its sandbox holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Confiner {
    Bubblewrap(Bubblewrap),
    Seatbelt(Seatbelt),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bubblewrap {
    pub program: PathBuf,
    /// Root can do without a user namespace, in which it could not write the files of other users.
    as_root: bool,
}

/// The sandbox for the workspace at `root`, given the user's `PATH`. The error says why there is none, and
/// how to mend that. It blocks for a moment, once for each program that it finds.
pub fn probe(root: &Path, path_variable: Option<&str>) -> Result<Confiner, String> {
    static TRIED: Mutex<BTreeMap<PathBuf, Result<Confiner, String>>> = Mutex::new(BTreeMap::new());
    let program = match BackEnds::current() {
        BackEnds::Linux => find_program("bwrap", root, path_variable.map(OsStr::new))
            .ok_or("bubblewrap is not installed. Install your system's `bubblewrap` package")?,
        BackEnds::Portable => BackEnds::sandbox_exec(),
    };
    let mut tried = TRIED.lock();
    if let Some(verdict) = tried.get(&program) {
        return verdict.clone();
    }
    // A trial that cannot be set up, as on a full disk, says nothing of the sandbox, so the next call tries again.
    let prepare = || Proof::prepare(root, path_variable);
    let verdict = match BackEnds::current() {
        BackEnds::Linux => {
            let try_as = |as_root| {
                prepare().map(|proof| Bubblewrap { program: program.clone(), as_root }.proved(&proof))
            };
            let privileged = rustix::process::geteuid().is_root().then(|| try_as(true)).transpose()?;
            privileged.filter(Result::is_ok).map_or_else(|| try_as(false), Ok)?.map(Confiner::Bubblewrap)
        }
        BackEnds::Portable => {
            Seatbelt { program: program.clone() }.proved(&prepare()?).map(Confiner::Seatbelt)
        }
    };
    tried.entry(program).or_insert(verdict).clone()
}

/// A program to run outside the sandbox, so never one in the workspace, which a command could have written.
pub fn find_program(name: &str, root: &Path, path_variable: Option<&OsStr>) -> Option<PathBuf> {
    let folders = path_variable.into_iter().flat_map(env::split_paths).chain(env::split_paths(SYSTEM_PATH));
    let trusted =
        folders.filter(|folder| folder.join(name).is_file() && is_apart_from_the_workspace(root, folder));
    trusted
        .filter_map(|folder| folder.join(name).canonicalize().ok())
        .find(|program| program.is_file() && !program.starts_with(root))
}

impl Bubblewrap {
    /// It starts no session and does not die with its parent: the runner has no terminal, and ends it.
    pub(crate) fn command(&self, network: bool) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]);
        if self.as_root {
            command.args(FILE_CAPABILITIES.into_iter().flat_map(|name| ["--cap-add", name]));
        } else {
            command.arg("--unshare-user");
        }
        command.args((!network).then_some("--unshare-net"));
        command
    }

    /// A sandbox in which nothing can be written, as a command line to which a program is added.
    pub fn trial(&self) -> Command {
        let mut command = self.command(false);
        command.args(Mounts::new().arguments()).arg("--").env_clear().current_dir("/");
        command
    }

    fn proved(self, proof: &Proof) -> Result<Self, String> {
        let sandbox = |trial: &Trial| {
            let mut mounts = trial.mounts();
            mounts.hide(&trial.forbidden_socket());
            let mut command = self.command(trial.has_the_network);
            command.args(mounts.arguments()).arg("--");
            command
        };
        let program = self.program.display();
        match proof.run(sandbox) {
            Ok(()) => Ok(self),
            Err(Failure::NotRun(error)) => {
                Err(format!("cannot run {program}: {error}. Install bubblewrap again"))
            }
            Err(Failure::NoSandbox(cause)) => Err(format!(
                "{program} cannot make a sandbox here ({cause}). It needs unprivileged user namespaces, which a \
                 container or an AppArmor policy may forbid"
            )),
            Err(Failure::Unsound(faults)) => Err(format!(
                "the sandbox of {program} failed its trial: {faults}. Install your system's `bubblewrap` package"
            )),
        }
    }
}
