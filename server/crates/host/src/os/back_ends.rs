//! Chooses between what only Linux offers and what any Unix does.
//!
//! | For | Linux | Portable |
//! |---|---|---|
//! | A command's processes | The runner adopts orphans | They are found by their session and a mark |
//! | Files that are being written | `/proc` | `lsof` |
//! | Waiting for a runner | epoll | Looking again and again |
//! | A long path to a socket | `/proc/self/fd` | A link with a short name |
//! | Inherited descriptors | `close_range` | One at a time |
//! | The running program | `/proc/self/exe` | A hard link |
//! | The sandbox | bubblewrap | Seatbelt |
//! | Undo | Recording | Comparing |

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BackEnds {
    Linux,
    /// The back ends that work on any Unix, which macOS uses.
    Portable,
}

impl BackEnds {
    /// With this, Linux runs the code that a Mac runs, so that it can be tested. It names the program that stands in
    /// for `sandbox-exec`.
    pub const VARIABLE: &str = "SIDEKEEP_PORTABLE";

    pub fn current() -> Self {
        static CURRENT: OnceLock<BackEnds> = OnceLock::new();
        *CURRENT.get_or_init(|| {
            if cfg!(target_os = "linux") && stand_in().is_none() { Self::Linux } else { Self::Portable }
        })
    }

    /// The program that applies a Seatbelt profile. On a Mac it is Apple's, whatever any variable says.
    pub fn sandbox_exec() -> PathBuf {
        stand_in().unwrap_or_else(|| "/usr/bin/sandbox-exec".into())
    }

    /// Has another process of Sidekeep's make the same choice. This must come after its variables are set.
    pub fn pass_on(command: &mut Command) {
        match stand_in() {
            Some(program) => command.env(Self::VARIABLE, program),
            None => command.env_remove(Self::VARIABLE),
        };
    }
}

fn stand_in() -> Option<PathBuf> {
    let named = env::var_os(BackEnds::VARIABLE).filter(|_| cfg!(target_os = "linux"));
    named.map(PathBuf::from).filter(|program| program.is_absolute())
}
