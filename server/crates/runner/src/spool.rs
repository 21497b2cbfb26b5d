//! The folder through which a runner and a service meet, even across a crash or an upgrade.
//!
//! | File | What it is |
//! |---|---|
//! | `line` | A FIFO, and the runner's lock. A byte on it means "stop" |
//! | `claim` | Created exclusively, and synced, before the command starts. One `Entry` a line |
//! | `output` | See `output` |
//! | `hosts` | See `hosts` |
//! | `log` | See `log` |
//! | `waited` | See `waiting` |
//! | `shown` | For a background command, how many bytes it had printed at the model's last look |
//!
//! The line's reading end comes in one message with the task, so there is no moment at which a runner could
//! claim, or has claimed, and the line is free. The runner closes it once the result is written, or the kernel
//! does however the runner ends, which wakes whoever holds a writing end. A held line means "running". A free
//! one means "never started" without a claim, and "read the result" with one. This much, and the claim's first
//! line, is the same in every version.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use sidekeep_files::durable;
use sidekeep_host::create_private;
use sidekeep_host::os::processes::Identity;
use sidekeep_recorder::NoRoom;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Version(u32),
    /// The runner itself, of which all the command's processes are descendants.
    Runner(Identity),
    /// The shell or its sandbox, by which the command is found if its runner dies.
    Started(Identity),
    Ended(Ended),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ended {
    pub how: Ending,
    pub leftovers: Leftovers,
    /// All that the command wrote. `output` has seen fewer if the disk was full.
    pub output_bytes: u64,
    /// Paths that the sandbox forbids it to change, but could only put back afterwards.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub put_back: Vec<String>,
    /// What the model and the person should know of what it did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The first change that was refused because undo could not keep the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<NoRoom>,
}

impl Ended {
    /// An end with no output, and nothing to tell of.
    pub fn plain(how: Ending) -> Self {
        let leftovers = Leftovers::None;
        Self { how, leftovers, output_bytes: 0, put_back: Vec::new(), warnings: Vec::new(), refused: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// It would have used up the machine's processes, memory or disk, as the text says.
    TooLarge(String),
    Stopped,
    /// The shell could not be started.
    Failed(String),
}

/// What became of the processes that were still there at the end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leftovers {
    None,
    Ended,
    Survived,
}

#[derive(Clone)]
pub struct Spool(PathBuf);

impl Spool {
    pub fn at(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Names the folder, or the fault would seem to lie with the workspace.
    pub fn unwritable(&self, error: &io::Error) -> io::Error {
        io::Error::new(
            error.kind(),
            format!("cannot write in Sidekeep's state folder {}: {error}", self.0.display()),
        )
    }

    pub fn waited(&self) -> PathBuf {
        self.0.join("waited")
    }

    pub fn output(&self) -> PathBuf {
        self.0.join("output")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    pub fn hosts(&self) -> PathBuf {
        self.0.join("hosts")
    }

    pub fn shown(&self) -> PathBuf {
        self.0.join("shown")
    }

    /// A runner's end of the line, and the service's.
    pub fn open_line(&self) -> io::Result<(File, File)> {
        // The folder's own name is synced with the claim.
        durable::create_folder(self.0.parent().unwrap_or(&self.0), 0o700)?;
        create_private(&self.0)?;
        match rustix::fs::mkfifoat(CWD, self.line(), Mode::RUSR | Mode::WUSR) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => return Err(error.into()),
        }
        // Being a writer too, the runner sees no end of file when the service dies.
        Ok((self.open(OFlags::RDWR)?, self.open(OFlags::WRONLY | OFlags::NONBLOCK)?))
    }

    /// The service's end, if a runner holds the other.
    pub fn line_to_runner(&self) -> io::Result<Option<File>> {
        match self.open(OFlags::WRONLY | OFlags::NONBLOCK) {
            Err(Errno::NXIO | Errno::NOENT) => Ok(None),
            line => Ok(Some(line?)),
        }
    }

    pub fn has_runner(&self) -> bool {
        self.line_to_runner().is_ok_and(|line| line.is_some())
    }

    /// Writes as a reader too, so that a runner that has just gone causes no SIGPIPE.
    pub fn ask_to_stop(&self) -> io::Result<()> {
        self.open(OFlags::RDWR | OFlags::NONBLOCK)?.write_all(b"\n")
    }

    pub fn is_claimed(&self) -> bool {
        self.claim_file().exists()
    }

    /// Wins the right to run the command. `None` if another has had it.
    pub fn claim(&self) -> io::Result<Option<Claim>> {
        let path = self.claim_file();
        let claim = match File::options().append(true).create_new(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            file => Claim { file: file?, syncing: Cell::new(None) },
        };
        let begin = || {
            claim.add(&Entry::Version(VERSION))?;
            let (file, names) = (claim.file.try_clone()?, [path.clone(), self.0.clone()]);
            let sync = move || {
                file.sync_all().and_then(|()| names.iter().try_for_each(|name| durable::sync_name(name)))
            };
            thread::Builder::new().spawn(sync)
        };
        claim.syncing.set(Some(begin().inspect_err(|_| _ = fs::remove_file(&path))?));
        Ok(Some(claim))
    }

    /// A line that was cut off, or that a later release added, is passed over.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let claim = fs::read(self.claim_file())?;
        Ok(claim.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    fn open(&self, flags: OFlags) -> Result<File, Errno> {
        rustix::fs::open(self.line(), flags | OFlags::CLOEXEC, Mode::empty()).map(File::from)
    }

    fn line(&self) -> PathBuf {
        self.0.join("line")
    }

    fn claim_file(&self) -> PathBuf {
        self.0.join("claim")
    }
}

pub struct Claim {
    file: File,
    /// The sandbox is prepared while the disk does its work.
    syncing: Cell<Option<JoinHandle<io::Result<()>>>>,
}

impl Claim {
    /// Must come before the command starts, so that not even a power cut lets it run twice.
    pub fn wait_until_durable(&self) -> io::Result<()> {
        let lost = |_| Err(io::Error::other("the claim was not synced"));
        self.syncing.take().map_or(Ok(()), |syncing| syncing.join().unwrap_or_else(lost))
    }

    pub fn add(&self, entry: &Entry) -> io::Result<()> {
        (&self.file).write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }
}
