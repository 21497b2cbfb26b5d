//! Lists a workspace without reading a file.

use std::collections::{HashMap, VecDeque};
use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sidekeep_files::areas::Areas;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_protocol::facts::Area;
use tokio_util::sync::CancellationToken;

use super::entry::stamp;
use crate::{content, limits};

pub enum Listed {
    Folder { mode: u32 },
    Unlisted,
    File { stamp: i64, size: u64, mode: Option<u32>, area: Area },
}

pub struct Listing {
    /// The keys are relative paths, and the root's is empty.
    pub names: HashMap<Box<[u8]>, Listed>,
    /// A limit ended it early.
    pub is_cut: bool,
}

/// Whether a comparison keeps such a file, if it has the time and the room.
pub fn is_covered(path: &Path, area: Area, size: u64) -> bool {
    match area {
        Area::Source => size <= LARGEST_FILE as u64,
        Area::Ignored => size <= limits::COMPARED_IGNORED,
        Area::Git => size <= LARGEST_FILE as u64 || is_a_large_pack(path, area, size),
    }
}

/// Git never changes a pack in place, and itself shares packs between clones by hard links, so a link can keep one.
pub fn is_a_large_pack(path: &Path, area: Area, size: u64) -> bool {
    area == Area::Git
        && size > LARGEST_FILE as u64
        && path.parent().is_some_and(|it| it.ends_with("objects/pack"))
}

/// Lists at most `room` names, with source folders first. Every name in a listed folder is there, if only as
/// `Unlisted`, so a name that is missing from one does not exist.
pub fn list(root: &Path, left_out: &[PathBuf], room: usize, cancel: &CancellationToken) -> Listing {
    let deadline = Instant::now() + limits::LISTING_TIME;
    let (mut listing, mut areas) = (Listing { names: HashMap::new(), is_cut: false }, Areas::new(root));
    let left_out: Vec<_> = left_out.iter().filter_map(|path| path.strip_prefix(root).ok()).collect();
    // Folders of source, of git and of ignored files, each with its mode.
    let mut ahead = [VecDeque::from([(PathBuf::new(), 0)]), VecDeque::new(), VecDeque::new()];
    while let Some((folder, mode)) = ahead.iter_mut().find_map(VecDeque::pop_front) {
        if cancel.is_cancelled() || Instant::now() >= deadline {
            listing.is_cut = true;
            break;
        }
        let absolute = root.join(&folder);
        if areas.is_output(&folder) {
            continue;
        }
        let children = absolute.read_dir().and_then(|children| children.take(room).collect());
        let Ok::<Vec<DirEntry>, _>(children) = children else { continue };
        if listing.names.len() + children.len() >= room {
            listing.is_cut = true;
            continue;
        }
        for child in children {
            let path = folder.join(child.file_name());
            let listed = match child.metadata() {
                _ if left_out.contains(&path.as_path()) => Listed::Unlisted,
                Ok(found) if found.is_dir() => {
                    let queue = match areas.of(&path, true) {
                        Area::Source => 0,
                        Area::Git => 1,
                        Area::Ignored => 2,
                    };
                    ahead[queue].push_back((path.clone(), found.mode() & 0o7777));
                    Listed::Unlisted
                }
                Ok(found) if found.is_file() || found.is_symlink() => {
                    let (area, size) = (areas.of(&path, false), found.len());
                    let stamp = stamp(&found, is_a_large_pack(&path, area, size));
                    Listed::File { stamp, size, mode: content::mode(&found), area }
                }
                _ => Listed::Unlisted,
            };
            listing.names.insert(key(&path), listed);
        }
        listing.names.insert(key(&folder), Listed::Folder { mode });
    }
    listing
}

fn key(path: &Path) -> Box<[u8]> {
    path.as_os_str().as_encoded_bytes().into()
}
