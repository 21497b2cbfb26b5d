//! The names that a command has touched since the last batch, each with what it held before.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use sidekeep_host::os::calls::{Beneath, Located};
use sidekeep_host::repository::Names;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::{Area, EntryKind};
use sidekeep_undo::{content, name};

use crate::Order;
use crate::aliases::Aliases;
use crate::coverage::Coverage;
use crate::originals::{Custody, Inode, Originals, Slot};

/// What can be known of a name without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub kind: EntryKind,
    pub mode: u32,
    pub inode: Inode,
    pub size: u64,
    modified: i64,
}

/// What has a name now.
pub struct Found {
    pub place: Located,
    pub metadata: Metadata,
    pub stamp: Stamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub stamp: Stamp,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// It has none, or that has not been read.
    Unread,
    Slot(Slot),
    Known(Digest),
}

/// What the command left under a name.
pub struct Left {
    pub snapshot: Snapshot,
    /// The original that this is, if the command only moved it here or changed its mode.
    pub original: Option<Slot>,
}

pub enum Progress {
    Changing,
    /// At the last look, nothing had it open for writing.
    Quiet(Option<Box<Stamp>>),
    /// The command is done with it, so any further change that is not announced is someone else's.
    Settled(Option<Box<Left>>),
}

pub struct Touch {
    pub path: Rc<Path>,
    pub area: Area,
    pub before: Option<Snapshot>,
    pub progress: Progress,
    /// Something that was there before the command was moved here.
    pub is_a_destination: bool,
    /// The number of the last call that touched it.
    pub call: u64,
}

/// A line of the log, from which a batch can be made if the recorder is killed.
#[derive(Serialize, Deserialize)]
enum Line {
    Order(Order),
    Touched(String, Area, Option<Snapshot>),
}

pub struct Touches {
    pub workspace: Beneath,
    pub names: Names,
    pub coverage: Coverage,
    pub originals: Originals,
    pub aliases: Aliases,
    pub all: Vec<Touch>,
    /// Places in `all`. The one that was looked at longest ago comes first.
    pub unsettled: VecDeque<usize>,
    /// The number of the call that is being handled.
    pub call: u64,
    /// The number of the last call that touched anything.
    pub last_touching_call: u64,
    latest: HashMap<Rc<Path>, usize>,
    log: Option<File>,
}

impl Touches {
    pub fn begin(order: &Order) -> io::Result<Self> {
        let folder = order.recording.open_folder();
        fs::create_dir_all(&folder)?;
        let mut touches = Self::new(order, &folder, Some(File::create(folder.join("log"))?))?;
        touches.write(&Line::Order(order.clone()));
        Ok(touches)
    }

    /// What a recorder that was killed had touched, with its order. `None` if none began.
    pub fn recover(folder: &Path) -> io::Result<Option<(Order, Self)>> {
        let log = match File::open(folder.join("log")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            log => BufReader::new(log?),
        };
        let mut lines =
            log.split(b'\n').map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok());
        let Some(Line::Order(order)) = lines.next() else { return Ok(None) };
        // The recording may have been moved since.
        let mut touches = Self::new(&order, folder, None)?;
        for line in lines {
            let Line::Touched(path, area, before) = line else { continue };
            let path = name::decode(&path);
            if let Some(Snapshot { stamp, content: Content::Slot(slot) }) = &before {
                touches.originals.recall(stamp.inode, *slot);
            }
            // Someone else came between, and what the command had left by then is not known.
            if let Some(earlier) = touches.latest.get(path.as_path()) {
                let left = before.clone().map(|snapshot| Left { snapshot, original: None }.into());
                touches.all[*earlier].progress = Progress::Settled(left);
            }
            touches.add(&path, area, before);
        }
        Ok(Some((order, touches)))
    }

    fn new(order: &Order, folder: &Path, log: Option<File>) -> io::Result<Self> {
        Ok(Self {
            workspace: Beneath::open(&order.root)?,
            names: Names::of(&order.root),
            coverage: Coverage::new(&order.root),
            originals: Originals::new(folder.to_owned()),
            aliases: Aliases::default(),
            all: Vec::new(),
            unsettled: VecDeque::new(),
            call: 0,
            last_touching_call: 0,
            latest: HashMap::new(),
            log,
        })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.latest.contains_key(path)
    }

    /// A socket or a device counts as nothing, since neither can be brought back.
    pub fn look(&self, path: &Path) -> io::Result<Option<Found>> {
        let Some(place) = self.workspace.locate(path)? else { return Ok(None) };
        let metadata = match place.path().symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            metadata => metadata?,
        };
        let Some(kind) = content::kind_of(&metadata) else { return Ok(None) };
        // A folder's size and time change with what is in it.
        let (size, modified) = match kind {
            EntryKind::File | EntryKind::Link => (
                metadata.len(),
                metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec()),
            ),
            EntryKind::Folder | EntryKind::Pipe => (0, 0),
        };
        let stamp = Stamp { kind, mode: metadata.mode(), inode: Inode::of(&metadata), size, modified };
        Ok(Some(Found { place, metadata, stamp }))
    }

    /// Notes that `path`, which holds `found`, is about to change.
    pub fn touch(&mut self, path: &Path, found: Option<&Found>) -> io::Result<&mut Touch> {
        self.last_touching_call = self.call;
        let now = found.map(|found| found.stamp);
        if let Some(place) = self.latest.get(path).copied() {
            let touch = &mut self.all[place];
            let is_as_left = match &touch.progress {
                Progress::Settled(left) => left.as_ref().map(|left| left.snapshot.stamp) == now,
                _ => true,
            };
            if is_as_left {
                touch.call = self.call;
                if let Progress::Settled(left) = std::mem::replace(&mut touch.progress, Progress::Changing) {
                    self.unsettled.push_back(place);
                    if let Some(Content::Slot(slot)) = left.map(|left| left.snapshot.content) {
                        fs::remove_file(self.originals.path(slot)).ok();
                    }
                }
                return Ok(&mut self.all[place]);
            }
            now.into_iter().for_each(|now| self.originals.forget(now.inode));
        }
        let before = found.map(|found| self.first_snapshot(found)).transpose()?;
        Ok(self.touch_afresh(path, before))
    }

    /// Notes a name whose earlier state is already known.
    pub fn touch_afresh(&mut self, path: &Path, before: Option<Snapshot>) -> &mut Touch {
        let is_folder = before.as_ref().is_some_and(|before| before.stamp.kind == EntryKind::Folder);
        let area = self.coverage.area_before(path, is_folder);
        self.write(&Line::Touched(name::encode(path.as_os_str().as_encoded_bytes()), area, before.clone()));
        self.add(path, area, before)
    }

    /// Describes `found` as what the command finally left under its name.
    pub fn left(&self, found: &Found, content: Content) -> Box<Left> {
        let original =
            self.originals.find(found.stamp.inode).filter(|(_, custody)| *custody != Custody::Done);
        let snapshot = Snapshot { stamp: found.stamp, content };
        Box::new(Left { snapshot, original: original.map(|(slot, _)| slot) })
    }

    fn first_snapshot(&mut self, found: &Found) -> io::Result<Snapshot> {
        let content = match found.stamp.kind {
            EntryKind::File => Content::Slot(self.originals.add(&found.metadata)),
            EntryKind::Link => Content::Slot(
                self.originals.add_bytes(&content::link_version(&found.place.path().read_link()?))?,
            ),
            EntryKind::Folder | EntryKind::Pipe => Content::Unread,
        };
        Ok(Snapshot { stamp: found.stamp, content })
    }

    fn add(&mut self, path: &Path, area: Area, before: Option<Snapshot>) -> &mut Touch {
        let (path, place): (Rc<Path>, _) = (path.into(), self.all.len());
        self.latest.insert(path.clone(), place);
        self.unsettled.push_back(place);
        let progress = Progress::Changing;
        self.all.push(Touch { path, area, before, progress, is_a_destination: false, call: self.call });
        &mut self.all[place]
    }

    /// A full disk must not stop the very command that would make room on it.
    fn write(&mut self, line: &Line) {
        if let (Some(log), Ok(mut text)) = (&mut self.log, serde_json::to_vec(line)) {
            text.push(b'\n');
            log.write_all(&text).ok();
        }
    }
}
