//! Holds a shell command until the test lets it go.

use std::fs;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::{Project, inspect, wait_for};

/// No process has this id. It stands for a shell that had ended before it was looked for.
const GONE: u32 = i32::MAX as u32;

/// For a command what a `Gate` is for a reply. It also counts how often the command ran.
pub struct Latch {
    folder: PathBuf,
    arrived: Mutex<Vec<u32>>,
}

impl Project {
    pub fn latch(&self) -> Latch {
        Latch { folder: tempfile::tempdir_in(self.latches()).unwrap().keep(), arrived: Mutex::default() }
    }

    pub(super) fn latches(&self) -> PathBuf {
        let folder = self.scratch().join("latches");
        fs::create_dir_all(&folder).unwrap();
        folder
    }
}

impl Latch {
    /// Shell text that waits for the latch to open: `format!("echo a; {}; echo b", latch.command())`.
    pub fn command(&self) -> String {
        let folder = self.folder.display();
        // The test of the folder ends a command that outlives its test.
        format!(
            "echo $$ >> '{folder}/arrivals'; \
             while [ -d '{folder}' ] && [ ! -e '{folder}/open' ]; do sleep 0.02; done"
        )
    }

    /// Gives the process id of the first shell that came.
    #[track_caller]
    pub fn wait_until_reached(&self) -> u32 {
        wait_for("a command to reach its latch", || self.arrivals().first().copied())
    }

    /// The process id of each shell that came. In a sandbox it knows itself by another, so it is looked for.
    pub fn arrivals(&self) -> Vec<u32> {
        let arrivals = fs::read_to_string(self.folder.join("arrivals")).unwrap_or_default();
        let mut arrived = self.arrived.lock();
        for own_id in arrivals.lines().skip(arrived.len()) {
            let shells = inspect::shells(self.folder.to_str().unwrap(), own_id);
            let new = shells.into_iter().find(|shell| !arrived.contains(shell));
            arrived.push(new.unwrap_or(GONE));
        }
        arrived.clone()
    }

    pub fn open(&self) {
        fs::write(self.folder.join("open"), "").unwrap();
    }
}
