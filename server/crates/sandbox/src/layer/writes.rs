//! Notices a write under home that is plainly no cache. Whoever made it takes it for a change to the real home.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use sidekeep_domain::first_few;

use super::Layer;
use crate::{Mount, Mounts, Variables};

/// These programs write to the place that their last word names.
const WRITERS: [&str; 12] =
    ["cp", "git", "install", "ln", "mkdir", "mv", "rm", "rsync", "sed", "tar", "tee", "touch"];

/// It changes whenever the file does.
type Stamp = (u64, u64, i64, i64);

pub struct Writes {
    layer: Layer,
    home: PathBuf,
    /// Each place that the command plainly writes to, as it sees it and in the layer.
    named: Vec<(PathBuf, PathBuf)>,
    before: BTreeMap<PathBuf, Stamp>,
}

impl Writes {
    /// `None` if the command has the real home folder.
    pub(crate) fn watch(layer: &Layer, mounts: &Mounts, variables: Variables, command: &str) -> Option<Self> {
        let in_the_layer = Mount::Private(layer.home());
        let home = mounts.iter().find(|(_, mount)| **mount == in_the_layer)?.0.to_owned();
        let place = |name: &str| {
            let seen: PathBuf = home.join(name).components().collect();
            let (at, mount) = mounts.over(&seen)?;
            let folder = match mount {
                Mount::Layered => layer.overlay(at).upper(),
                Mount::Private(folder) => folder.clone(),
                _ => return None,
            };
            let place = folder.join(seen.strip_prefix(at).ok()?);
            (seen != home).then_some((seen, place))
        };
        let spelled_out = variables.expand_home("~").display().to_string();
        let named = targets(command, &spelled_out).filter_map(place).collect();
        let mut writes = Self { layer: layer.clone(), home, named, before: BTreeMap::new() };
        writes.before = writes.stamps();
        Some(writes)
    }

    /// Call this once the command has ended. It gives a warning for the model and the person.
    pub fn finish(self) -> Option<String> {
        let after = self.stamps();
        let has_changed = |seen: &&PathBuf| self.before.get(*seen) != after.get(*seen);
        for (seen, place) in self.named.iter().filter(|(seen, _)| has_changed(&seen)) {
            // An overlay marks a deletion with a device, and that is nothing to keep.
            if place.symlink_metadata().is_ok_and(|found| !found.file_type().is_char_device()) {
                self.layer.keep(seen).ok();
            }
        }
        let mut changed: Vec<_> = after.keys().filter(has_changed).collect();
        changed.dedup_by(|later, earlier| later.starts_with(earlier));
        let name = |seen: &&PathBuf| Path::new("~").join(seen.strip_prefix(&self.home).unwrap_or(seen));
        let names: Vec<_> = changed.iter().map(|seen| name(seen).display().to_string()).collect();
        (!names.is_empty()).then(|| {
            format!(
                "The command changed {} only in the sandbox's layer over the home folder, where later commands \
                 see it. The real home folder is as it was, and `sidekeep layer` shows where the files are.",
                first_few(&names)
            )
        })
    }

    fn stamps(&self) -> BTreeMap<PathBuf, Stamp> {
        let parts = self.layer.parts_of_home(&self.home).into_iter().filter(|part| !part.is_cache);
        let stamp = |(seen, place): (PathBuf, PathBuf)| {
            let found = place.symlink_metadata().ok()?;
            Some((seen, (found.ino(), found.len(), found.ctime(), found.ctime_nsec())))
        };
        parts
            .map(|part| (part.seen, part.place))
            .chain(self.named.iter().cloned())
            .filter_map(stamp)
            .collect()
    }
}

pub fn names_a_cache(name: &OsStr) -> bool {
    name.to_string_lossy().to_lowercase().contains("cache")
}

/// The places that a command's text redirects to or hands to one of [`WRITERS`], relative to the home folder. No
/// tool's cache is named like that. This is a guess, which only adds to what is noticed by its place.
fn targets<'a>(command: &'a str, home: &'a str) -> impl Iterator<Item = &'a str> {
    let of_one_command = |text: &'a str| {
        let mut pieces = text.split('>').map(str::split_whitespace);
        // The digit of `2>` is no operand.
        let words = pieces.next().into_iter().flatten().filter(|word| !matches!(*word, "1" | "2"));
        let words: Vec<_> = words.collect();
        let last = words.last().copied().filter(|_| WRITERS.contains(&words[0]));
        last.into_iter().chain(pieces.filter_map(|mut words| words.next()))
    };
    let below_home = move |word: &'a str| {
        let word = word.trim_matches(['"', '\'']);
        let rest = ["~", "$HOME", "${HOME}", home].into_iter().find_map(|start| word.strip_prefix(start))?;
        rest.trim_start_matches('"').strip_prefix('/')
    };
    let is_plain = |name: &&str| !Path::new(name).iter().any(|part| part == ".." || names_a_cache(part));
    command
        .split([';', '&', '|', '\n', '(', ')'])
        .flat_map(of_one_command)
        .filter_map(below_home)
        .filter(is_plain)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_a_command_plainly_writes_to_is_a_target() {
        let command = "ls ~/.a; mv data ~/.b 2>/dev/null && echo x >>\"$HOME\"/.c | tee /h/.d; cp ~/.e .; mkdir ~/.cache/f";
        assert_eq!(super::targets(command, "/h").collect::<Vec<_>>(), [".b", ".c", ".d"]);
    }
}
