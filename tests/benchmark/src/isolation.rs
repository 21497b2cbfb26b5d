//! The benchmark runs in namespaces of its own. Their network is loopback alone, so no peer can reach
//! anything but the mock. Their processes are all the benchmark's, and none outlives it.

use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;
use std::{env, fs};

use crate::Result;

/// Names the network namespace that was left.
const OUTER: &str = "SIDEKEEP_BENCHMARK_OUTER";
/// The shell stays as the first process, which must collect orphans. It also removes the scratch folders
/// of a run that is interrupted, which can hold gigabytes.
const INIT: &str = r#"
ip link set lo up && scratch=$(mktemp --directory) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'exit 2' INT TERM
TMPDIR=$scratch "$@"
"#;

/// Returns in the namespaces. Outside them, it starts this program anew.
pub fn enter() -> Result<()> {
    let network = fs::read_link("/proc/self/ns/net")?;
    if env::var_os(OUTER).is_some_and(|outer| outer != network) && parent_id() == 1 {
        return Ok(());
    }
    let mut unshare = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.arg("--map-root-user");
    }
    unshare.args(["--net", "--pid", "--mount-proc", "--kill-child", "bash", "-c", INIT, "bash"]);
    let error = unshare.arg(env::current_exe()?).args(env::args_os().skip(1)).env(OUTER, network).exec();
    Err(format!("cannot run unshare: {error}").into())
}
