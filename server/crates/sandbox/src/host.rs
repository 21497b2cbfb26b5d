//! What a read-only view would still give away: sockets, which can be used without writing, and credentials.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use sidekeep_host::os;

use super::{Mount, Mounts, Variables};

/// These stay hidden where the folder that holds them is shown, as a toolchain or as the workspace.
const CREDENTIALS: [&str; 18] = [
    // Under WSL, this holds the same user's other home folder.
    "/mnt/c/Users",
    "~/.aws",
    "~/.azure",
    "~/.cache/huggingface/stored_tokens",
    "~/.cache/huggingface/token",
    "~/.cargo/credentials",
    "~/.cargo/credentials.toml",
    "~/.config/gcloud",
    "~/.config/gh",
    "~/.config/git/credentials",
    "~/.docker",
    "~/.git-credentials",
    "~/.gnupg",
    "~/.kube",
    "~/.netrc",
    "~/.pgpass",
    "~/.pypirc",
    "~/.ssh",
];

/// On macOS, the first holds each user's temporary files and caches. The others are further ways to every file.
const SHARED_ON_MACOS: [&str; 5] =
    ["/private/var/folders", "/System/Volumes/Data", "/.nofollow", "/.resolve", "/.vol"];

/// Hides where programs keep their sockets, but for the folders there that the command cannot do without.
pub fn hide_shared_folders(mounts: &mut Mounts, root: &Path, variables: Variables, temporary: &Path) {
    let shared: Vec<_> = ["/tmp", "/var/tmp"].iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    shared.iter().for_each(|folder| mounts.set(folder, Mount::Private(temporary.to_owned())));
    mounts.hide(Path::new("/run"));
    if os::IS_MACOS {
        SHARED_ON_MACOS.into_iter().for_each(|folder| mounts.set(folder, Mount::Empty));
    }
    let runtime = variables.paths("XDG_RUNTIME_DIR");
    runtime.iter().filter(|folder| !root.starts_with(folder)).for_each(|folder| mounts.hide(folder));

    // A program's files are often beside its `bin`.
    let programs = variables.paths("PATH");
    let programs =
        programs.iter().map(|folder| folder.parent().filter(|_| folder.ends_with("bin")).unwrap_or(folder));
    let home = variables.expand_home("~");
    let resolver_settings = fs::canonicalize("/etc/resolv.conf").unwrap_or_default();
    for needed in programs.chain([root, &home, &resolver_settings]).filter(|path| path.is_absolute()) {
        // With all of its folder in `/tmp`, a write beside the workspace is refused rather than lost.
        let whole = needed.ancestors().find(|path| shared.iter().any(|folder| path.parent() == Some(folder)));
        let needed = whole.unwrap_or(needed);
        let is_shared = shared.iter().any(|folder| folder == needed) || needed == Path::new("/run");
        if !mounts.is_visible(needed) && !is_shared && needed.exists() {
            mounts.set(needed, Mount::ReadOnly);
        }
    }
}

pub fn hide_credentials(mounts: &mut Mounts, root: &Path, variables: Variables, spared: &[PathBuf]) {
    let paths = CREDENTIALS
        .map(|path| variables.expand_home(path))
        .into_iter()
        .chain(super::logins::files(variables))
        .chain(os::IS_MACOS.then(|| variables.expand_home("~/Library/Keychains")))
        .filter(|path| !spared.contains(path));
    for path in paths.filter(|path| path.is_absolute() && !root.starts_with(path) && path.exists()) {
        let Ok(path) = path.canonicalize() else { continue };
        // A mount cannot be renamed. Any other folder could take the file to where the next command would see it.
        let above: Vec<_> = path.ancestors().skip(1).filter(|folder| mounts.is_writable(folder)).collect();
        above.into_iter().for_each(|folder| mounts.set(folder, Mount::Writable));
        mounts.hide(&path);
    }
}

pub fn is_among_credentials(path: &Path, variables: Variables) -> bool {
    CREDENTIALS.iter().any(|place| path.starts_with(sidekeep_host::resolved(&variables.expand_home(place))))
}

/// Hides the sockets that are bound now, wherever they are. A relative path is taken to start in the workspace.
pub fn hide_sockets(mounts: &mut Mounts) {
    // Seatbelt refuses every socket that its profile does not name.
    if os::BackEnds::current() == os::BackEnds::Portable {
        return;
    }
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    os::bound_sockets().into_iter().filter(is_socket).for_each(|path| mounts.hide(&path));
}
