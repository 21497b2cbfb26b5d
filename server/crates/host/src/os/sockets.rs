//! Sockets: finding them, reaching them and shutting them off.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

/// A path to an open folder that fits a socket's address, however long the real one is.
pub fn short_path(folder: &File) -> PathBuf {
    Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string())
}

/// The paths to which Unix sockets are bound now, once each. One that was bound by a relative path is given so.
/// The format is that of proc_net(5), where the path follows seven fields.
pub fn bound_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let path_in = |line: &str| {
        let path = (0..7).try_fold(line, |rest, _| Some(rest.trim_start().split_once(' ')?.1))?;
        (!path.starts_with('@')).then(|| PathBuf::from(path))
    };
    let mut paths: Vec<_> = table.lines().skip(1).filter_map(path_in).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// Sockets with no path, such as X11's, come with the host's network. From Linux 6.12, this keeps the
/// calling thread and all that it starts from them. Before, it does nothing.
pub fn shut_abstract_sockets() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use landlock::{Ruleset, RulesetAttr, Scope};
        let rules = Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create);
        rules.and_then(|rules| rules.restrict_self()).map_err(io::Error::other)?;
    }
    Ok(())
}

/// A busy local server can leave a long request unread for minutes, and on Linux reqwest would give up.
pub fn wait_for_slow_readers(client: reqwest::ClientBuilder) -> reqwest::ClientBuilder {
    #[cfg(target_os = "linux")]
    let client = client.tcp_user_timeout(None);
    client
}
