//! Tells whether a Linux sandbox is still as it was built.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::descriptors::Inherited;

const MOUNTS: &str = "/proc/self/mountinfo";

/// The mounts that this process sees, in the format of proc_pid_mountinfo(5). The text changes when one is added or
/// detached, and when its source or its place is renamed, replaced or deleted.
#[derive(PartialEq)]
pub struct MountTable(Vec<u8>);

/// Notices a mount or an unmount among this process's mounts, of which a sandbox may hear nothing.
pub struct WatchedMounts(File);

/// What a command can leave to the next: files in `/dev` and its folders, System V objects, and the limits and
/// priorities of this process, which a child inherits.
#[derive(PartialEq)]
pub struct Residue {
    files: Vec<(OsString, [u64; 3], [i64; 2])>,
    tables: [Option<Vec<u8>>; 5],
    scheduling: Scheduling,
}

impl MountTable {
    pub fn read() -> io::Result<Self> {
        let mut table = Vec::with_capacity(16 << 10);
        File::open(MOUNTS)?.read_to_end(&mut table)?;
        Ok(Self(table))
    }

    pub fn has_a_mount_on(&self, path: &Path) -> bool {
        let escape = |byte: &u8| match byte {
            b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
            _ => vec![*byte],
        };
        let wanted: Vec<_> = path.as_os_str().as_bytes().iter().flat_map(escape).collect();
        let mut lines = self.0.split(|byte| *byte == b'\n');
        lines.any(|line| line.split(|byte| *byte == b' ').nth(4) == Some(&wanted))
    }
}

impl WatchedMounts {
    pub fn from_now() -> io::Result<Self> {
        File::open(MOUNTS).map(Self)
    }

    /// The kernel tells of each change once.
    pub fn have_changed(&self) -> bool {
        poll(&mut [PollFd::new(&self.0, PollFlags::PRI)], Some(&Timespec::default())) != Ok(0)
    }
}

impl Residue {
    /// The size of a folder in memory counts its entries, so `/dev/shm` need not be listed.
    pub fn read() -> io::Result<Self> {
        let names = fs::read_dir("/dev")?.flatten().map(|entry| entry.file_name());
        let describe = |name: OsString| {
            let found = Path::new("/dev").join(&name).symlink_metadata()?;
            Ok((name, [found.ino(), found.mode().into(), found.size()], [found.ctime(), found.ctime_nsec()]))
        };
        let files = names.chain([".".into()]).map(describe).collect::<io::Result<_>>()?;
        let tables = ["sysvipc/msg", "sysvipc/sem", "sysvipc/shm", "self/limits", "self/oom_score_adj"];
        let tables = tables.map(|name| fs::read(Path::new("/proc").join(name)).ok());
        Ok(Self { files, tables, scheduling: scheduling() })
    }
}

/// The niceness, the policy and the priority for disks, and then the set of processors.
type Scheduling = ([libc::c_long; 3], [u64; 16]);

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "rustix offers neither the policy nor the priority for disks")]
fn scheduling() -> Scheduling {
    const IOPRIO_WHO_PROCESS: libc::c_int = 1;
    let mut processors = [0; 16];
    // SAFETY: only the first call takes a pointer, which it is told the size of.
    let priorities = unsafe {
        libc::syscall(libc::SYS_sched_getaffinity, 0, size_of_val(&processors), processors.as_mut_ptr());
        [
            libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, 0),
            libc::syscall(libc::SYS_sched_getscheduler, 0),
            libc::syscall(libc::SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0),
        ]
    };
    (priorities, processors)
}

/// Only on Linux does a sandbox have a first process.
#[cfg(not(target_os = "linux"))]
fn scheduling() -> Scheduling {
    Scheduling::default()
}

/// Closes what this process has inherited, and keeps the user's other processes from tracing it and from reaching its
/// memory, its descriptors or its program's file. What it starts is not affected.
pub fn seclude() -> io::Result<()> {
    Inherited::now().close();
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_is_found_by_its_whole_place() {
        let table =
            MountTable(b"1 0 8:1 / / rw - ext4 a rw\n2 1 8:1 /source /my\\040code rw - ext4 a rw\n".into());
        let found = ["/", "/my code", "/my", "/source"].map(|path| table.has_a_mount_on(Path::new(path)));
        assert_eq!(found, [true, true, false, false]);
    }
}
