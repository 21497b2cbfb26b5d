//! Changes a file in place, where a rename would make it another file.
//!
//! A write can be cut off halfway. So a detached copy of the program does it, which a killed service does
//! not take along. Against a power cut, the old content is in the spool first.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::fs::OFlags;
use sidekeep_host::os::own_image;
use sidekeep_host::process::detach;

use super::open;
use crate::durable;

/// The first argument that makes the binary a writer.
pub const WRITER_ARGUMENT: &str = "__overwrite";

pub struct Overwrite<'a> {
    pub path: &'a Path,
    pub spool: &'a Path,
}

impl Overwrite<'_> {
    /// Waits for a writer that outlived the last service. It holds a lock on its input.
    pub fn wait_for_writer(&self) {
        File::open(self.spool.join("after")).and_then(|input| input.lock()).ok();
    }

    pub fn back_up(&self, before: &[u8]) -> io::Result<()> {
        durable::create_folder(self.spool, 0o700)?;
        let backup = self.spool.join("before");
        fill(&File::create(&backup)?, before)?;
        durable::sync_name(&backup)
    }

    /// The old content, if an overwrite was begun.
    pub fn backup(&self) -> Option<Vec<u8>> {
        fs::read(self.spool.join("before")).ok()
    }

    pub fn perform(&self, before: &[u8], after: &[u8]) -> io::Result<()> {
        let file = open::exactly(self.path, OFlags::WRONLY)?;
        fs::write(self.spool.join("after"), after)?;
        let input = File::open(self.spool.join("after"))?;
        input.lock()?;
        let writer = detach(&mut Command::new(own_image()?))
            .arg0("sidekeep")
            .arg(WRITER_ARGUMENT)
            .stdin(input)
            .stdout(file)
            .stderr(Stdio::piped())
            .spawn()?;
        let complaint = String::from_utf8_lossy(&writer.wait_with_output()?.stderr).trim().to_owned();
        let found = fs::read(self.path)?;
        if complaint.is_empty() && found == after {
            return Ok(());
        }
        // The old content fits where it was, even on a disk that the new content has just filled.
        if is_torn(&found, before, after) {
            self.mend(before)?;
        }
        Err(io::Error::other(if complaint.is_empty() {
            "the write did not last".to_owned()
        } else {
            complaint
        }))
    }

    /// Rewrites a torn file from this process, since a second interruption could make it no worse.
    pub fn mend(&self, bytes: &[u8]) -> io::Result<()> {
        fill(&open::exactly(self.path, OFlags::WRONLY)?, bytes)
    }
}

/// This is the main function of a writer process. It replaces the content of its output with its input.
pub fn run_writer() -> io::Result<()> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    fill(&io::stdout().as_fd().try_clone_to_owned()?.into(), &bytes)
}

/// Whether `found` is what an unfinished overwrite leaves, rather than someone's later work.
pub fn is_torn(found: &[u8], before: &[u8], after: &[u8]) -> bool {
    let explained = |(at, byte): (usize, &u8)| before.get(at) == Some(byte) || after.get(at) == Some(byte);
    found.len() >= before.len().min(after.len()) && found.iter().enumerate().all(explained)
}

fn fill(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}
