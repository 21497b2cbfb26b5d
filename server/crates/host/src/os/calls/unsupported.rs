//! A system that cannot stop a command at its calls. No listener can be made, so undo compares instead.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use rustix::io::Errno;

use super::Operation;

pub enum Listener {}
pub enum Call {}
pub enum Beneath {}
pub enum Located {}
#[derive(Clone, Copy, PartialEq)]
pub struct Caller(std::convert::Infallible);

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "recording needs Linux"))
}

impl Listener {
    pub fn install() -> io::Result<Self> {
        unsupported()
    }

    pub fn receive(&self) -> io::Result<Option<Call>> {
        match *self {}
    }

    pub fn operation(&self, _: &Call, _: &Beneath) -> Result<Option<Operation>, Errno> {
        match *self {}
    }

    pub fn answer(&self, _: Call, _: Result<(), Errno>) {
        match *self {}
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match *self {}
    }
}

impl Call {
    pub fn caller(&self) -> Caller {
        match *self {}
    }
}

impl Caller {
    pub fn thread(self) -> u32 {
        match self.0 {}
    }

    pub fn has_moved_on(self) -> bool {
        match self.0 {}
    }
}

impl Beneath {
    pub fn open(_: &Path) -> io::Result<Self> {
        unsupported()
    }

    pub fn root(&self) -> &Path {
        match *self {}
    }

    pub fn locate(&self, _: &Path) -> io::Result<Option<Located>> {
        match *self {}
    }
}

impl Located {
    pub fn path(&self) -> &Path {
        match *self {}
    }
}
