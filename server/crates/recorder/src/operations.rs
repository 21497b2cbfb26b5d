//! What must be noted and kept before each kind of operation may go on.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use sidekeep_host::os::calls::{Operation, RenameKind};
use sidekeep_protocol::facts::{Area, EntryKind};
use sidekeep_undo::name;

use crate::NoRoom;
use crate::originals::Custody;
use crate::touches::{Found, Touches};

/// Decides whether a copy may be made, and what happens without one.
pub trait Room {
    /// Takes this many bytes, if they are to be had.
    fn take(&mut self, size: u64) -> bool;
    /// Whether the file may be changed though it cannot be kept. It may pause for long.
    fn may_lose(&mut self, file: NoRoom) -> bool;
}

/// What is about to become of a file's content.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// It loses a name, so a link is enough to keep it.
    Unlinked,
    /// It may be written, here or out of sight.
    Exposed,
}

impl Touches {
    /// After an error, the operation must not happen.
    pub fn prepare(&mut self, operation: &Operation, room: &mut impl Room) -> io::Result<()> {
        match operation {
            Operation::Write(path) if self.covers(path) => match self.look(path)? {
                Some(found) if found.stamp.kind != EntryKind::File => Ok(()),
                found => self.touch_and_keep(path, found.as_ref(), Fate::Exposed, room),
            },
            Operation::Create(path) if self.covers(path) => self.create(path),
            Operation::Remove(path) if self.covers(path) => self.remove(path, room),
            Operation::ChangeMode(path) if self.covers(path) => match self.look(path)? {
                Some(found) => {
                    self.touch(path, Some(&found))?;
                    self.touch_aliases(path, &found)
                }
                None => Ok(()),
            },
            Operation::Link { from, to } => self.link(from.as_deref(), to.as_deref(), room),
            Operation::Rename { from, to, kind } => self.rename(from.as_deref(), to.as_deref(), *kind, room),
            _ => Ok(()),
        }
    }

    fn covers(&mut self, path: &Path) -> bool {
        self.has(path) || (path.parent().is_some() && !self.coverage.is_within_output(path))
    }

    fn create(&mut self, path: &Path) -> io::Result<()> {
        // A name that has been touched may be on its way out in another thread.
        match self.look(path)? {
            Some(_) if !self.has(path) => Ok(()),
            found => self.touch(path, found.as_ref()).map(drop),
        }
    }

    fn remove(&mut self, path: &Path, room: &mut impl Room) -> io::Result<()> {
        let found = self.look(path)?;
        if is_folder(&found) && !self.has(path) && self.coverage.is_output(path) {
            self.coverage.forget(path);
            return Ok(());
        }
        if found.is_none() && !self.has(path) {
            return Ok(());
        }
        self.touch_and_keep(path, found.as_ref(), Fate::Unlinked, room)
    }

    fn link(&mut self, from: Option<&Path>, to: Option<&Path>, room: &mut impl Room) -> io::Result<()> {
        let to = to.filter(|to| self.covers(to));
        if let Some(from) = from.filter(|from| self.covers(from))
            && let Some(found) = self.look(from)?
        {
            // It is noted, so that a write through its new name finds it to be an original.
            self.touch(from, Some(&found))?;
            [from].into_iter().chain(to).for_each(|name| self.aliases.add(found.stamp.inode, name));
            if to.is_none() {
                self.keep(from, &found, Fate::Exposed, room)?;
            }
        }
        to.map_or(Ok(()), |to| self.create(to))
    }

    fn rename(
        &mut self,
        from: Option<&Path>,
        to: Option<&Path>,
        kind: RenameKind,
        room: &mut impl Room,
    ) -> io::Result<()> {
        let [from_is_covered, to_is_covered] =
            [from, to].map(|path| path.is_some_and(|path| self.covers(path)));
        if !from_is_covered && !to_is_covered {
            return Ok(());
        }
        let replaced = to.map(|to| self.look(to)).transpose()?.flatten();
        match (kind, to) {
            // `mv` tries this first, also when it is to move something into a folder.
            (RenameKind::NoReplace, _) if replaced.is_some() => return Err(Errno::EXIST.into()),
            (RenameKind::Exchange, Some(to)) => self.carry(to, from, room)?,
            (_, Some(to)) if to_is_covered => {
                self.touch_and_keep(to, replaced.as_ref(), Fate::Unlinked, room)?
            }
            _ => {}
        }
        from.map_or(Ok(()), |from| self.carry(from, to, room))
    }

    /// Notes both ends for `from` and all that is in it. What goes out of sight is kept, as if it were deleted.
    fn carry(&mut self, from: &Path, to: Option<&Path>, room: &mut impl Room) -> io::Result<()> {
        let moves_a_folder = is_folder(&self.look(from)?);
        let to = to.filter(|to| self.covers(to) && !(moves_a_folder && self.coverage.is_output(to)));
        // A tool that finishes a file in its own folder has only made a new one.
        if !self.covers(from) && (to.is_none() || !moves_a_folder) {
            return Ok(());
        }
        let mut ahead = vec![(from.to_owned(), to.map(Path::to_owned))];
        while let Some((from, to)) = ahead.pop() {
            let found = self.look(&from)?;
            let source = self.touch(&from, found.as_ref())?;
            let is_old = source.before.is_some() || source.is_a_destination;
            // A move does not make source of an ignored file, which an export would then hold.
            let least_area =
                if is_old && source.area == Area::Ignored { Area::Ignored } else { Area::Source };
            match (&to, &found) {
                (Some(to), _) => {
                    if let Some(linked) =
                        found.as_ref().filter(|it| it.metadata.is_file() && it.metadata.nlink() > 1)
                    {
                        self.aliases.add(linked.stamp.inode, to);
                    }
                    let replaced = self.look(to)?;
                    let destination = self.touch(to, replaced.as_ref())?;
                    destination.is_a_destination |= is_old;
                    destination.area = destination.area.max(least_area);
                }
                (None, Some(found)) => self.keep(&from, found, Fate::Exposed, room)?,
                (None, None) => {}
            }
            if let Some(folder) = found.filter(|found| found.stamp.kind == EntryKind::Folder) {
                for name in names_in(folder.place.path())? {
                    ahead.push((from.join(&name), to.as_ref().map(|to| to.join(&name))));
                }
            }
        }
        if moves_a_folder {
            self.coverage.forget(from);
        }
        Ok(())
    }

    fn touch_and_keep(
        &mut self,
        path: &Path,
        found: Option<&Found>,
        fate: Fate,
        room: &mut impl Room,
    ) -> io::Result<()> {
        self.touch(path, found)?;
        if let Some(found) = found.filter(|_| fate == Fate::Exposed) {
            self.touch_aliases(path, found)?;
        }
        found.map_or(Ok(()), |found| self.keep(path, found, fate, room))
    }

    fn keep(&mut self, path: &Path, found: &Found, fate: Fate, room: &mut impl Room) -> io::Result<()> {
        let (inode, size, file) = (found.stamp.inode, found.stamp.size, found.place.path());
        let slot = match self.originals.find(inode).filter(|_| found.stamp.kind == EntryKind::File) {
            None | Some((_, Custody::Done)) => return Ok(()),
            Some((_, Custody::Linked)) if fate == Fate::Unlinked => return Ok(()),
            Some((slot, _)) => slot,
        };
        if fate == Fate::Unlinked && self.originals.link(inode, slot, file).is_ok() {
            return Ok(());
        }
        let failure = match room.take(size).then(|| self.originals.copy(inode, slot, file)) {
            Some(Ok(())) => return Ok(()),
            // Another thread of the command has just removed it.
            Some(Err(error)) if error.kind() == ErrorKind::NotFound && file.symlink_metadata().is_err() => {
                return Ok(());
            }
            Some(Err(error)) => Some(error.to_string()),
            None => None,
        };
        let path = name::encode(path.as_os_str().as_encoded_bytes());
        if !room.may_lose(NoRoom { path, size, failure }) {
            return Err(Errno::DQUOT.into());
        }
        self.originals.give_up(inode, slot);
        Ok(())
    }
}

fn is_folder(found: &Option<Found>) -> bool {
    found.as_ref().is_some_and(|found| found.stamp.kind == EntryKind::Folder)
}

fn names_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    folder.read_dir()?.map(|entry| Ok(entry?.file_name().into())).collect()
}
