//! Holds a shell command until the test lets it go.

use std::fs;
use std::path::PathBuf;

use super::{Project, wait_for};

/// For a command what a `Gate` is for a reply. It also counts how often the command ran.
pub struct Latch {
    folder: PathBuf,
}

impl Project {
    pub fn latch(&self) -> Latch {
        Latch { folder: tempfile::tempdir_in(self.scratch()).unwrap().keep() }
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

    /// The process id of each shell that came.
    pub fn arrivals(&self) -> Vec<u32> {
        let arrivals = fs::read_to_string(self.folder.join("arrivals")).unwrap_or_default();
        arrivals.lines().map(|pid| pid.parse().unwrap()).collect()
    }

    pub fn open(&self) {
        fs::write(self.folder.join("open"), "").unwrap();
    }
}
