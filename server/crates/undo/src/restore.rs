//! Carries out an announced revert. Each file itself tells whether it has been restored already.

use std::fs;
use std::io;
use std::path::Path;

use sidekeep_domain::digest;
use sidekeep_files::discard_spool;
use sidekeep_files::open::Version;
use sidekeep_files::replace::Replacement;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::{Area, FileDelta, FilesRestored, Unrestored};

use crate::workspace::{Found, Workspace};
use crate::{Holder, Versions, content};

struct Restorer<'a> {
    versions: &'a Versions,
    session: &'a SessionId,
    workspace: Workspace<'a>,
}

impl Versions {
    /// Takes each file from `before` to `after`, and keeps what it replaces. It is safe to repeat after a crash.
    pub fn restore(&self, session: &SessionId, root: &Path, files: &[FileDelta]) -> FilesRestored {
        let restorer = Restorer { versions: self, session, workspace: Workspace::new(root, self) };
        // A file that goes may have the name of a folder that comes back, and the other way round.
        let (deletions, others): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.after.is_none());
        let failure = |file: &FileDelta| {
            restorer.restore(file).err().map(|reason| Unrestored { path: file.path.clone(), reason })
        };
        let failed = deletions.into_iter().chain(others).filter_map(failure).collect();
        // Only now, or it could drop a version that this revert needs.
        if let Err(error) = self.enforce_quota() {
            tracing::warn!("the undo quota is exceeded: {error}");
        }
        FilesRestored { failed }
    }
}

impl Restorer<'_> {
    fn restore(&self, file: &FileDelta) -> Result<(), String> {
        let path = self.workspace.locate(&file.path)?;
        if let Some(obstacle) = self.workspace.obstacle_above(&path) {
            return file.after.as_ref().map_or(Ok(()), |_| Err(self.workspace.in_the_way(&obstacle)));
        }
        let attempt = digest(format!("{} {}", self.session, file.path).as_bytes());
        let spool = self.versions.folder().join(format!("spool-{attempt}"));
        let outcome = self.settle(file, &path, &Replacement::new(&path, &spool));
        discard_spool(&spool);
        outcome?;
        if file.after.is_none() {
            self.remove_emptied_folders(&path);
        }
        Ok(())
    }

    fn settle(&self, file: &FileDelta, path: &Path, replacement: &Replacement) -> Result<(), String> {
        replacement.recover();
        let found = self.workspace.look(path)?;
        if found.digest() == file.after {
            return Ok(());
        }
        let failed = |error: io::Error| format!("it cannot be written: {error}");
        let wanted = file.after.as_ref().map(|digest| self.versions.require(digest)).transpose()?;
        if found.digest() != file.before {
            return match (&found, &wanted) {
                (Found::Version(torn, _), Some(bytes))
                    if replacement.mend(&torn.bytes, bytes).map_err(failed)? =>
                {
                    Ok(())
                }
                _ => Err("something else changed it during the revert".to_owned()),
            };
        }
        let (old, kept) = match &found {
            Found::Version(old, _) => {
                let holder = Holder::outside_turns(self.session);
                let mut keeper = self.versions.keeper(&holder);
                (Some(&**old), keeper.keep_bytes(&old.bytes, Area::Source).and_then(|_| keeper.flush()))
            }
            Found::Obstacle(folder) => {
                (None, Ok(remove_if_bare(folder).map_err(|_| self.workspace.in_the_way(folder))?))
            }
            Found::Nothing => {
                (None, self.versions.note_missing_folders(self.session, self.workspace.root, path))
            }
        };
        kept.map_err(|error| format!("the revert could not have been undone: {error}"))?;
        // No set-id bit: the mode may come from an imported file.
        put(replacement, old, wanted.as_deref(), file.mode.map(|mode| mode & 0o777)).map_err(failed)
    }

    fn remove_emptied_folders(&self, path: &Path) {
        for folder in self.workspace.folders_above(path) {
            let is_ours = self.versions.made_folder(self.session, self.workspace.relative(folder));
            if !is_ours || fs::remove_dir(folder).is_err_and(|error| error.kind() != io::ErrorKind::NotFound)
            {
                break;
            }
        }
    }
}

/// Removes a folder that holds nothing but folders.
fn remove_if_bare(folder: &Path) -> io::Result<()> {
    for child in folder.read_dir()? {
        let child = child?;
        if child.file_type()?.is_dir() {
            remove_if_bare(&child.path())?;
        }
    }
    fs::remove_dir(folder)
}

fn put(
    replacement: &Replacement,
    old: Option<&Version>,
    new: Option<&[u8]>,
    mode: Option<u32>,
) -> io::Result<()> {
    match (old, new, new.and_then(content::link_target)) {
        (_, _, Some(target)) => replacement.link(old.map(|old| &old.metadata), target),
        (Some(old), Some(bytes), _) if old.metadata.is_symlink() => {
            replacement.put(Some(&old.metadata), &|mut file| io::Write::write_all(&mut file, bytes), mode)
        }
        (Some(old), Some(bytes), _) => replacement.replace(old, bytes),
        (None, Some(bytes), _) => replacement.create(bytes, mode),
        (Some(old), None, _) => replacement.remove(&old.metadata),
        (None, None, _) => Ok(()),
    }
}
