//! Knows the Windows Subsystem for Linux, and which of its folders are Windows's own.

use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    /// It translates Linux's calls, and has no kernel of Linux's.
    One,
    Two,
}

/// Gives `None` on any other system.
pub fn version() -> Option<Version> {
    version_in(&fs::read_to_string("/proc/sys/kernel/osrelease").ok()?)
}

/// `path` is canonical.
pub fn is_on_a_windows_drive(path: &Path) -> bool {
    is_a_drive_in(&String::from_utf8_lossy(&fs::read("/proc/self/mounts").unwrap_or_default()), path)
}

fn version_in(release: &str) -> Option<Version> {
    if release.contains("-Microsoft") {
        Some(Version::One)
    } else {
        (release.contains("microsoft") || release.contains("WSL2")).then_some(Version::Two)
    }
}

/// The format is that of fstab(5). The deepest mount decides, and of two in one place the later.
fn is_a_drive_in(mounts: &str, path: &Path) -> bool {
    let mounts = mounts.lines().filter_map(|line| {
        let [source, place, kind, options, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let place = place.replace("\\040", " ");
        let is_a_drive = kind == "drvfs" || options.contains("aname=drvfs") || source.starts_with("drvfs");
        path.starts_with(&place).then_some((place.len(), is_a_drive))
    });
    mounts.max_by_key(|(depth, _)| *depth).is_some_and(|(_, is_a_drive)| is_a_drive)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_release_tells_the_version() {
        for (release, version) in [
            ("4.4.0-19041-Microsoft\n", Some(Version::One)),
            ("4.19.128-microsoft-standard\n", Some(Version::Two)),
            ("6.6.87.2-microsoft-standard-WSL2\n", Some(Version::Two)),
            ("6.8.0-1021-azure\n", None),
        ] {
            assert_eq!(version_in(release), version, "{release}");
        }
    }

    #[test]
    fn the_deepest_mount_tells_whether_a_folder_is_on_a_windows_drive() {
        let mounts = "/dev/sdc / ext4 rw 0 0\n\
            C:\\134 /mnt/c 9p rw,noatime,aname=drvfs;path=C:\\;uid=1000 0 0\n\
            D: /my\\040drive drvfs rw,noatime 0 0\n\
            /dev/sdd /mnt/c/linux ext4 rw 0 0\n";
        let paths = ["/mnt/c/Users/me", "/my drive/a", "/home/me", "/mnt/cache", "/mnt/c/linux/a"];
        assert_eq!(paths.map(|path| is_a_drive_in(mounts, path.as_ref())), [true, true, false, false, false]);
    }
}
