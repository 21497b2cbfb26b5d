//! The files as they were before the command, each kept only when something is about to destroy it.
//!
//! A file that is merely renamed is left alone: a copy would cost room, and a second link would show, as to
//! `gzip`. So each is known by its inode, under whatever name it has come to have.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sidekeep_files::open;
use sidekeep_undo::content;

/// A device, an inode and any time of birth. The time is needed because a freed inode is soon used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inode(u64, u64, u64);

impl Inode {
    pub fn of(metadata: &Metadata) -> Self {
        let born = metadata.created().ok().and_then(|born| born.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self(metadata.dev(), metadata.ino(), born.map_or(0, |born| born.as_nanos() as u64))
    }
}

/// The name under which some content is kept, or would be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot(u32);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Custody {
    /// It is still in the workspace, and nowhere else.
    InPlace,
    Linked,
    /// It was copied or given up, so nothing more needs doing.
    Done,
}

pub struct Originals {
    folder: PathBuf,
    slots: u32,
    by_inode: HashMap<Inode, (Slot, Custody)>,
}

impl Originals {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, slots: 0, by_inode: HashMap::new() }
    }

    /// Adds the file under a name that had not been touched. Only a hard link can lead to one that is known.
    pub fn add(&mut self, metadata: &Metadata) -> Slot {
        let inode = Inode::of(metadata);
        if let Some((slot, _)) = self.find(inode).filter(|_| metadata.nlink() > 1) {
            return slot;
        }
        let slot = self.new_slot();
        self.by_inode.insert(inode, (slot, Custody::InPlace));
        slot
    }

    /// Adds a file that the log of a killed recorder names.
    pub fn recall(&mut self, inode: Inode, slot: Slot) {
        let custody = match self.path(slot).metadata() {
            Ok(kept) if Inode::of(&kept) == inode => Custody::Linked,
            Err(_) if !self.is_given_up(slot) => Custody::InPlace,
            _ => Custody::Done,
        };
        self.slots = self.slots.max(slot.0);
        self.by_inode.insert(inode, (slot, custody));
    }

    /// `None` for a file that the command made itself.
    pub fn find(&self, inode: Inode) -> Option<(Slot, Custody)> {
        self.by_inode.get(&inode).copied()
    }

    /// Someone else has changed the file, so it no longer is what was known of it.
    pub fn forget(&mut self, inode: Inode) {
        self.by_inode.remove(&inode);
    }

    pub fn link(&mut self, inode: Inode, slot: Slot, file: &Path) -> io::Result<()> {
        fs::hard_link(file, self.path(slot))?;
        self.by_inode.insert(inode, (slot, Custody::Linked));
        Ok(())
    }

    pub fn copy(&mut self, inode: Inode, slot: Slot, file: &Path) -> io::Result<()> {
        self.copy_to(slot, file)?;
        self.by_inode.insert(inode, (slot, Custody::Done));
        Ok(())
    }

    pub fn give_up(&mut self, inode: Inode, slot: Slot) {
        fs::remove_file(self.path(slot)).ok();
        File::create(self.path(slot).with_extension("lost")).ok();
        self.by_inode.insert(inode, (slot, Custody::Done));
    }

    pub fn is_given_up(&self, slot: Slot) -> bool {
        self.path(slot).with_extension("lost").exists()
    }

    /// Keeps some content other than an original's.
    pub fn add_bytes(&mut self, bytes: &[u8]) -> io::Result<Slot> {
        let slot = self.new_slot();
        fs::write(self.path(slot), bytes).map(|()| slot)
    }

    pub fn path(&self, slot: Slot) -> PathBuf {
        self.folder.join(slot.0.to_string())
    }

    /// The copy gets its name only when it is whole, and so takes the place of a link without writing through it.
    fn copy_to(&self, slot: Slot, file: &Path) -> io::Result<()> {
        let draft = self.folder.join("draft");
        let copy = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let copied = open::regular(file).and_then(|(file, _)| content::copy(&file, &copy));
        copied.and_then(|()| fs::rename(&draft, self.path(slot))).inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        Slot(self.slots)
    }
}
