//! The folder through which a recorder and a service meet.
//!
//! | Name | What it is |
//! |---|---|
//! | `bell` | A FIFO that the recorder holds open while it lives. A byte on it makes it look for a `cut-N` |
//! | `open/` | What has been touched since the last batch: the `log`, and the files that were kept |
//! | `batch-N` | A finished list of changes, which waits to be put in the journal |
//! | `cut-N` | Asks for a batch of all that was changed before event N. The recorder removes it when that is done |
//! | `question`, `answer-yes`, `answer-no` | A change that has no room, and whether it may go on |
//! | `listing` | The command has ended, and the last batch is being made |
//! | `ended` | No more batches will come |

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sidekeep_files::durable;
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::Changes;

/// A recorder that has been frozen must not hold a turn for ever.
const CUT_PATIENCE: Duration = Duration::from_secs(60);
/// The number of a cut that is for no event.
const NOW: u64 = u64::MAX;
const CUT_POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording(PathBuf);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub number: u32,
    /// The event for which it was cut, if it was.
    pub before: Option<Sequence>,
    pub changes: Changes,
}

/// A file that a command is about to change, and that cannot be kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoRoom {
    pub path: String,
    pub size: u64,
    /// Why the copy failed, if the quota is not the cause.
    pub failure: Option<String>,
}

impl NoRoom {
    /// What the model is told once the change has been refused.
    pub fn refusal(&self) -> String {
        let why = self
            .failure
            .clone()
            .unwrap_or_else(|| format!("its {} do not fit journal.undo_quota", ByteSize(self.size)));
        format!(
            "A change to {} was refused, because undo could not keep the file as it was: {why}. \
             The command saw the error \"Disk quota exceeded\".",
            self.path
        )
    }
}

impl Recording {
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// The recordings in `folder`, each with its name.
    pub fn all_in(folder: &Path) -> Vec<(String, Self)> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), Self(entry.path()))).collect()
    }

    /// Whether a recorder is at work in it.
    pub fn is_live(&self) -> bool {
        self.open_bell(OFlags::WRONLY).is_ok()
    }

    pub fn has_begun(&self) -> bool {
        self.0.exists()
    }

    pub fn has_ended(&self) -> bool {
        self.0.join("ended").exists()
    }

    /// The question on which the command is paused.
    pub fn question(&self) -> Option<NoRoom> {
        self.answer().is_none().then(|| read(&self.0.join("question")))?
    }

    /// Whether the command is paused on a question, or has been.
    pub fn has_asked(&self) -> bool {
        self.0.join("question").exists() || self.answer().is_some()
    }

    /// Whether the command has ended, and its recorder is still at work on the last batch.
    pub fn is_listing(&self) -> bool {
        self.0.join("listing").exists() && self.is_live()
    }

    pub fn give_answer(&self, may_go_on: bool) -> io::Result<()> {
        // The name alone is the answer, since a full disk may be the reason for the question.
        fs::rename(self.0.join("question"), self.0.join(answer_name(may_go_on)))
    }

    /// Asks the recorder to put all that was changed so far in a batch, which is to lie `before` an event.
    pub fn ask_for_cut(&self, before: Option<Sequence>) -> io::Result<()> {
        if !self.is_live() {
            return Ok(());
        }
        File::create(self.0.join(format!("cut-{}", before.map_or(NOW, |before| before.0))))?;
        self.ring()
    }

    pub fn wait_for_cuts(&self) -> io::Result<()> {
        let started = Instant::now();
        while self.requested_cuts().next().is_some() && self.is_live() {
            if started.elapsed() > CUT_PATIENCE {
                return Err(io::Error::new(ErrorKind::TimedOut, "its recorder does not answer"));
            }
            std::thread::sleep(CUT_POLL);
        }
        Ok(())
    }

    /// The oldest comes first.
    pub fn batches(&self) -> Vec<Batch> {
        self.numbered("batch-").into_iter().filter_map(|(_, path)| read(&path)).collect()
    }

    /// The batch must be in the journal first.
    pub fn discard_batch(&self, number: u32) {
        fs::remove_file(self.0.join(format!("batch-{number}"))).ok();
    }

    /// Moves a recording whose recorder has gone. If that fails, it gives the old place back.
    pub fn move_to(self, place: Self) -> Self {
        if self == place || !self.has_begun() {
            return place;
        }
        let moved = fs::create_dir_all(&place.0).and_then(|()| fs::rename(&self.0, &place.0));
        if moved.is_ok() { place } else { self }
    }

    /// Removes the recording of a deleted session. A recorder that still uses it ends with an error.
    pub fn discard(&self) {
        sidekeep_files::discard_spool(&self.0);
    }

    /// Removes the folder if it has nothing more to give.
    pub fn discard_if_spent(&self) {
        if self.has_ended() && self.numbered("batch-").is_empty() {
            self.discard();
        }
    }

    pub(crate) fn open_folder(&self) -> PathBuf {
        self.0.join("open")
    }

    /// Makes the folder, and gives the recorder's end of the bell.
    pub(crate) fn begin(&self) -> io::Result<File> {
        fs::create_dir_all(&self.0)?;
        match rustix::fs::mkfifoat(CWD, self.0.join("bell"), Mode::RUSR | Mode::WUSR) {
            Ok(()) | Err(Errno::EXIST) => Ok(self.open_bell(OFlags::RDWR)?),
            Err(error) => Err(error.into()),
        }
    }

    /// Writes as a reader too, so that a recorder that has just gone causes no SIGPIPE.
    pub(crate) fn ring(&self) -> io::Result<()> {
        self.open_bell(OFlags::RDWR)?.write_all(b"\n")
    }

    /// Each request, with its file. The oldest comes first.
    pub(crate) fn requested_cuts(&self) -> impl Iterator<Item = (Option<Sequence>, PathBuf)> + use<> {
        self.numbered("cut-")
            .into_iter()
            .map(|(before, path)| ((before != NOW).then_some(Sequence(before)), path))
    }

    pub(crate) fn ask(&self, question: &NoRoom) -> io::Result<()> {
        write(&self.0.join("question"), question)
    }

    pub(crate) fn answer(&self) -> Option<bool> {
        [true, false].into_iter().find(|answer| self.0.join(answer_name(*answer)).exists())
    }

    /// Stores the batch, and then drops what it was made from.
    pub(crate) fn add_batch(&self, batch: &Batch) -> io::Result<()> {
        if !batch.changes.is_empty() {
            fs::create_dir_all(&self.0)?;
            let path = self.0.join(format!("batch-{}", batch.number));
            write(&path, batch)?;
            durable::sync_name(&path)?;
        }
        fs::remove_file(self.open_folder().join("log")).ok();
        sidekeep_files::discard_spool(&self.open_folder());
        Ok(())
    }

    pub(crate) fn begin_listing(&self) {
        File::create(self.0.join("listing")).ok();
    }

    pub(crate) fn end(&self) -> io::Result<()> {
        let ended = self.0.join("ended");
        // A log that is still there lists nothing, and renaming a file is cheaper than making one.
        fs::rename(self.open_folder().join("log"), &ended)
            .or_else(|_| fs::create_dir_all(&self.0).and_then(|()| File::create(&ended).map(drop)))
    }

    fn open_bell(&self, access: OFlags) -> Result<File, Errno> {
        let flags = access | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open(self.0.join("bell"), flags, Mode::empty()).map(File::from)
    }

    fn numbered(&self, prefix: &str) -> Vec<(u64, PathBuf)> {
        let numbered = |entry: fs::DirEntry| {
            Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path()))
        };
        let mut found: Vec<_> =
            self.0.read_dir().into_iter().flatten().flatten().filter_map(numbered).collect();
        found.sort();
        found
    }
}

fn answer_name(may_go_on: bool) -> &'static str {
    if may_go_on { "answer-yes" } else { "answer-no" }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Writes durably and by way of a rename, so that no reader sees half of the file.
fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file = File::create(&draft)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.sync_all()?;
    fs::rename(draft, path)
}
