//! Finds what a comparison could not bring back, among the things that a command is about to delete.

use std::path::{Path, PathBuf};

use sidekeep_files::areas::Areas;
use sidekeep_protocol::facts::Area;

use super::listing::is_covered;
use crate::{Versions, limits, name};

impl Versions {
    /// Up to `most` of the files that the latest scan has listed and not kept, with their sizes. It fails if a
    /// listing was cut short, since any file may then be among them.
    pub fn unkept_files(&self, root: &Path, most: usize) -> std::io::Result<Vec<(String, u64)>> {
        let paths: Vec<Vec<u8>> = self.read(|db| {
            let mut select =
                db.prepare_cached("SELECT path FROM tree WHERE digest IS NULL AND kind > 1 LIMIT ?")?;
            let rows = select.query_map([most as i64], |row| row.get(0))?;
            Ok(rows.collect::<Result<_, _>>()?)
        })?;
        let is_cut = "SELECT EXISTS (SELECT 1 FROM watchers WHERE is_cut AND turn IS NOT NULL)";
        if self.read(|db| Ok(db.query_row(is_cut, [], |row| row.get::<_, bool>(0))?))? {
            return Err(std::io::Error::other("the workspace was too large to list"));
        }
        let sized =
            |name: String| Some((root.join(name::decode(&name)).symlink_metadata().ok()?.len(), name));
        Ok(paths
            .iter()
            .filter_map(|path| sized(name::encode(path)))
            .map(|(size, name)| (name, size))
            .collect())
    }

    /// The first file at or under one of `targets` that would be lost, with its size. They are absolute paths.
    pub fn first_uncovered(
        &self,
        root: &Path,
        targets: Vec<PathBuf>,
        only_ignored: bool,
    ) -> Option<(String, u64)> {
        let (mut areas, mut ahead) = (Areas::new(root), targets);
        let (mut room, mut names) = (self.quota() / 2, 0);
        while let Some(path) = ahead.pop() {
            let (Ok(inside), Ok(found)) = (path.strip_prefix(root), path.symlink_metadata()) else {
                continue;
            };
            names += 1;
            if found.is_dir() {
                let is_within_output = inside.ancestors().any(|folder| areas.is_output(folder));
                let children = path.read_dir().into_iter().flatten().flatten().filter(|_| !is_within_output);
                ahead.extend(children.map(|child| child.path()));
                continue;
            }
            let (area, size) = (areas.of(inside, false), found.len());
            if only_ignored && area != Area::Ignored {
                continue;
            }
            match room.checked_sub(size).filter(|_| is_covered(inside, area, size) && names < limits::NAMES) {
                Some(left) => room = left,
                None if inside.ancestors().skip(1).any(|folder| areas.is_output(folder)) => {}
                None => return Some((name::encode(inside.as_os_str().as_encoded_bytes()), size)),
            }
        }
        None
    }
}
