//! Readies the places on which bubblewrap mounts, where an earlier command could have put anything.
//!
//! Bubblewrap makes missing ones itself. But it would follow a link on the way, and would give up at a file where it
//! needs a folder, for every later command too.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Mount, Mounts};

pub fn clear_the_way(mounts: &Mounts) -> io::Result<()> {
    for (path, mount) in mounts.iter() {
        let Some((above, Mount::Private(source))) = mounts.under(path) else { continue };
        let Ok(rest) = path.strip_prefix(above) else { continue };
        let (end, mut at) = (source.join(rest), source.clone());
        for name in rest {
            at.push(name);
            let Ok(found) = at.symlink_metadata() else { break };
            let fits = match mount {
                _ if at != end => found.is_dir(),
                Mount::Link(target) => at.read_link().is_ok_and(|found| found == *target),
                _ if path.is_dir() => found.is_dir(),
                _ => found.is_file(),
            };
            if !fits {
                set_aside(&at, &found)?;
                break;
            }
        }
        if let (Mount::Link(target), Some(folder), Err(_)) = (mount, end.parent(), end.symlink_metadata()) {
            fs::create_dir_all(folder)?;
            // A command that starts at the same moment makes the same link.
            symlink(target, &end).ok();
        }
    }
    Ok(())
}

/// What holds anything is renamed, never deleted.
fn set_aside(path: &Path, found: &fs::Metadata) -> io::Result<()> {
    if found.is_symlink() || (found.is_file() && found.len() == 0) {
        return fs::remove_file(path);
    }
    let mut names = (1..).map(|number| PathBuf::from(format!("{}.moved-{number}", path.display())));
    let aside = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    fs::remove_dir(path).or_else(|_| fs::rename(path, aside))
}
