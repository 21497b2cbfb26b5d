//! Sees each system call with which a command is about to change a file, before the call has any effect.
//!
//! This is no security boundary, since a program can change a path after it has been read. The sandbox's
//! mounts are the boundary.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use linux::{Beneath, Call, Caller, Listener, Located};
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Beneath, Call, Caller, Listener, Located};

/// The folder in which a command finds what stands in for the user's programs, and the socket by which that asks the service.
pub const STAND_INS: &str = "/run/sidekeep";

/// What a call is about to do in the workspace. Paths are relative to its root, and lead through no link.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// It opens a file for writing or truncates it, and may create it.
    Write(PathBuf),
    /// It makes something of that name, unless the name is taken.
    Create(PathBuf),
    Remove(PathBuf),
    ChangeMode(PathBuf),
    /// It gives a file a second name. A side that lies outside the workspace is `None`.
    Link {
        from: Option<PathBuf>,
        to: Option<PathBuf>,
    },
    Rename {
        from: Option<PathBuf>,
        to: Option<PathBuf>,
        kind: RenameKind,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RenameKind {
    Replace,
    /// It fails if the new name is taken.
    NoReplace,
    Exchange,
}
