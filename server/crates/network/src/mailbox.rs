//! The folder in which proxies ask about hosts, and the service answers. Either side can die and come back.
//!
//! | File | What it is |
//! |---|---|
//! | `bell` | A FIFO that the service holds open. A byte on it makes the service look for slips |
//! | `ID.slip` | A `Request`. The service removes it once it has written the answer |
//! | `ID.answer` | The verdict, which the proxy removes |

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use sidekeep_host::{create_private, random_id};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::Host;

const SHORTEST_POLL: Duration = Duration::from_millis(1);
const LONGEST_POLL: Duration = Duration::from_millis(100);
/// An answer that has lain for so long was for a proxy that has died.
const UNCLAIMED: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mailbox(PathBuf);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub session: SessionId,
    /// The id of the command.
    pub id: String,
    #[serde(flatten)]
    pub wish: Wish,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    Host(Host),
    /// A background command has no call through which to ask for its keys.
    Credential(String),
}

/// A request that waits for its answer.
pub struct Slip {
    path: PathBuf,
    pub request: Request,
}

impl Mailbox {
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Waits for the verdict, for as long as `is_wanted`. That is called again and again.
    pub fn ask(&self, request: &Request, mut is_wanted: impl FnMut() -> bool) -> Result<(), String> {
        let slip = self.0.join(format!("{}.slip", random_id(12)));
        let cannot_ask =
            |error| format!("Sidekeep cannot use its state folder {}: {error}", self.0.display());
        create_private(&self.0).and_then(|()| write(&slip, request)).map_err(cannot_ask)?;
        // With no service there is no bell to hear, and the next one looks for slips as it starts.
        self.bell().and_then(|mut bell| bell.write_all(b"\n")).ok();
        let started = Instant::now();
        while slip.exists() {
            if !is_wanted() {
                fs::remove_file(&slip).ok();
                return Err("the call was stopped before the user answered".to_owned());
            }
            thread::sleep((started.elapsed() / 8).clamp(SHORTEST_POLL, LONGEST_POLL));
        }
        let path = slip.with_extension("answer");
        let answer = fs::read(&path).map_err(cannot_ask)?;
        fs::remove_file(path).ok();
        serde_json::from_slice(&answer).map_err(|error| cannot_ask(error.into()))?
    }

    /// The service's end of the bell.
    pub fn open_bell(&self) -> io::Result<File> {
        create_private(&self.0)?;
        let is_unclaimed = |path: &PathBuf| {
            let age =
                path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            age.is_some_and(|age| age > UNCLAIMED)
        };
        self.files("answer").filter(is_unclaimed).for_each(|path| _ = fs::remove_file(path));
        match rustix::fs::mkfifoat(CWD, self.0.join("bell"), Mode::RUSR | Mode::WUSR) {
            Ok(()) | Err(Errno::EXIST) => self.bell(),
            Err(error) => Err(error.into()),
        }
    }

    /// The oldest comes first.
    pub fn slips(&self) -> Vec<Slip> {
        let read = |path: PathBuf| {
            Some(Slip { request: serde_json::from_slice(&fs::read(&path).ok()?).ok()?, path })
        };
        let mut slips: Vec<_> = self.files("slip").filter_map(read).collect();
        slips.sort_by_cached_key(|slip| slip.path.metadata().and_then(|file| file.modified()).ok());
        slips
    }

    fn files(&self, extension: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
        let paths = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
    }

    /// Being both reader and writer, neither side sees an end of file or a SIGPIPE when the other goes.
    fn bell(&self) -> io::Result<File> {
        let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(self.0.join("bell"), flags, Mode::empty())?.into())
    }
}

impl Slip {
    /// If the verdict cannot be written, the proxy finds none and refuses.
    pub fn answer(self, verdict: &Result<(), String>) {
        write(&self.path.with_extension("answer"), verdict).ok();
        self.discard();
    }

    pub fn discard(self) {
        fs::remove_file(self.path).ok();
    }
}

/// Writes by way of a rename, so that no reader sees half of the file.
fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let written = fs::write(&draft, serde_json::to_vec(value)?).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}
