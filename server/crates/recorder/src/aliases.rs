//! The other names of a file with hard links. A write or a new mode reaches all of them, so all are touched.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sidekeep_protocol::facts::EntryKind;

use crate::originals::{Custody, Inode};
use crate::touches::{Found, Touches};

#[derive(Default)]
pub struct Aliases {
    /// The names that each such file has had. Some may be gone.
    names: HashMap<Inode, Vec<PathBuf>>,
    has_searched: bool,
}

impl Aliases {
    pub fn add(&mut self, inode: Inode, name: &Path) {
        let names = self.names.entry(inode).or_default();
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
}

impl Touches {
    /// `found` is at `path`, which has been touched.
    pub fn touch_aliases(&mut self, path: &Path, found: &Found) -> io::Result<()> {
        let (inode, original) = (found.stamp.inode, self.originals.find(found.stamp.inode));
        let ours = u64::from(original.is_some_and(|(_, custody)| custody == Custody::Linked));
        if found.stamp.kind != EntryKind::File || found.metadata.nlink() <= 1 + ours {
            return Ok(());
        }
        // Every name of a file that the command made itself is known already.
        if original.is_some() && !std::mem::replace(&mut self.aliases.has_searched, true) {
            self.search_for_aliases();
        }
        for name in self.aliases.names.get(&inode).cloned().unwrap_or_default() {
            if let Some(alias) = self.look(&name)?.filter(|alias| name != path && alias.stamp.inode == inode)
            {
                self.touch(&name, Some(&alias))?;
            }
        }
        Ok(())
    }

    /// A file does not know its names, so this is the one case in which recording lists the workspace.
    fn search_for_aliases(&mut self) {
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let entries = self.workspace.root().join(&folder).read_dir().into_iter().flatten().flatten();
            for entry in entries {
                let path = folder.join(entry.file_name());
                match entry.metadata() {
                    Ok(found) if found.is_dir() && !self.coverage.is_output(&path) => folders.push(path),
                    Ok(found) if found.is_file() && found.nlink() > 1 => {
                        self.aliases.add(Inode::of(&found), &path)
                    }
                    _ => {}
                }
            }
        }
    }
}
