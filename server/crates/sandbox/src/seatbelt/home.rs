//! Gives a command a home folder of its own, where nothing can be mounted over the real one.
//!
//! `HOME` names the layer's folder. That holds a link to each thing that the plan shows, a link to a copy of each file
//! that it cleans, and real folders where tools write. So caches start empty, and the real ones stay as they are.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use sidekeep_host::{create_private, name_for, random_id, resolved};

use crate::broker::REAL_HOME;
use crate::{Layer, Mount, Mounts, Variables, mount_points, places};

/// In the layer's home, this stands for the root, for toolchains and caches outside the real home.
const ELSEWHERE: &str = ".elsewhere";
/// A larger file holds no settings.
const SETTINGS_BYTES: u64 = 64 << 10;

pub struct OwnHome {
    /// These are canonical. There is no real one if the command sees that as it is.
    real: Option<PathBuf>,
    pub own: PathBuf,
    copies_folder: PathBuf,
    caches: Vec<PathBuf>,
    links: Mounts,
    /// The toolchains and caches, which a tool expects to find even if they are empty.
    folders: Vec<PathBuf>,
    /// The cleaned settings and the like, which the command must be allowed to read.
    pub copies: Vec<PathBuf>,
}

/// Whether a copy without the logins stands in for the file.
fn is_cleaned(mount: &Mount) -> bool {
    matches!(mount, Mount::StandIn(clean) if clean.is_file())
}

impl OwnHome {
    /// It makes only the copies.
    pub fn plan(layer: &Layer, mounts: &Mounts, variables: Variables) -> io::Result<Self> {
        let (in_the_layer, own) = (Mount::Private(layer.home()), resolved(&layer.home()));
        let real = mounts.iter().find(|(_, mount)| **mount == in_the_layer).map(|(path, _)| path.to_owned());
        let names = variables.0.iter().map(|(name, _)| name);
        let named = names.filter(|name| *name == "CARGO_TARGET_DIR" || name.to_uppercase().contains("CACHE"));
        let caches =
            places::caches(variables).into_iter().chain(named.flat_map(|name| variables.paths(name)));
        let mut home = Self {
            real,
            copies_folder: own.with_file_name("settings"),
            own,
            caches: caches.map(|cache| resolved(&cache)).collect(),
            links: Mounts::new(),
            folders: Vec::new(),
            copies: Vec::new(),
        };
        home.links.set(&home.own, Mount::Private(home.own.clone()));
        for (path, mount) in mounts.iter() {
            let is_at_the_top = match home.is_within(path) {
                true => mounts.under(path).is_some_and(|(_, under)| *under == in_the_layer),
                false => *mount == Mount::Layered || is_cleaned(mount),
            };
            if is_at_the_top {
                home.mirror(mounts, path)?;
            }
        }
        Ok(home)
    }

    pub fn make_links(&self) -> io::Result<()> {
        mount_points::clear_the_way(&self.links)?;
        // A link that a command has left must not lead out of the layer.
        let is_direct = |folder: &&PathBuf| {
            folder.ancestors().take_while(|part| *part != self.own).all(|part| !part.is_symlink())
        };
        self.folders.iter().filter(is_direct).for_each(|folder| _ = fs::create_dir_all(folder));
        // On a Mac this folder is where tools keep their caches, and the tag says so to the layer's own care.
        let library = self.own.join("Library");
        if self.real.as_ref().is_some_and(|real| real.join("Library").is_dir()) && !library.is_symlink() {
            fs::create_dir_all(&library)
                .and_then(|()| fs::File::create_new(library.join("CACHEDIR.TAG")))
                .ok();
        }
        Ok(())
    }

    /// Turns each variable that names a place which the command cannot write, or cannot read, to its own.
    pub fn redirect(&self, command: &mut Command, mounts: &Mounts, variables: Variables) {
        let paths = variables.0.iter().filter(|(name, value)| *name != "PATH" && value.starts_with('/'));
        for (name, value) in paths.filter(|(_, value)| !value.contains([':', '\n'])) {
            let path = resolved(Path::new(value));
            let is_replaced = match mounts.over(&path) {
                Some((_, Mount::Layered)) => true,
                Some((_, Mount::Private(_) | Mount::StandIn(_))) => self.is_within(&path),
                _ => false,
            };
            if is_replaced || self.has_a_copy(&path) {
                command.env(name, self.place_of(&path));
            }
        }
        if let Some(real) = &self.real {
            command.env(REAL_HOME, real);
            // Apple's libraries go by the second, and not by `HOME`.
            command.env("HOME", &self.own).env("CFFIXED_USER_HOME", &self.own);
        }
    }

    /// What the command has for its home folder, if that is not the real one.
    pub fn replacement(&self) -> Option<&Path> {
        self.real.as_ref().map(|_| self.own.as_path())
    }

    fn mirror(&mut self, mounts: &Mounts, path: &Path) -> io::Result<()> {
        let target = match mounts.over(path) {
            Some((_, Mount::Link(target))) if self.is_within(target) => self.place_of(target),
            Some((_, Mount::Link(target))) => target.clone(),
            Some((at, Mount::StandIn(clean))) if at == path && clean.is_file() => {
                self.copy(&self.adapted(&fs::read_to_string(clean)?))?
            }
            Some((_, Mount::Layered)) if self.is_written_by_tools(path) => {
                let folder = path.is_dir().then(|| self.place_of(path));
                self.folders.extend(folder);
                return Ok(());
            }
            Some((at, mount @ (Mount::Layered | Mount::ReadOnly))) if !path.is_symlink() && path.is_dir() => {
                let is_a_toolchain = at == path && *mount == Mount::Layered;
                if is_a_toolchain || self.holds_a_difference(mounts, path) {
                    self.folders.push(self.place_of(path));
                    let mut entries = path.read_dir().into_iter().flatten().flatten();
                    return entries.try_for_each(|entry| self.mirror(mounts, &entry.path()));
                }
                path.to_owned()
            }
            Some((at, Mount::ReadOnly)) if at == path => match self.adapted_settings(path) {
                Some(text) => self.copy(&text)?,
                None => path.to_owned(),
            },
            Some((_, Mount::Layered | Mount::ReadOnly | Mount::Writable)) => path.to_owned(),
            _ => return Ok(()),
        };
        self.links.set(self.place_of(path), Mount::Link(target));
        Ok(())
    }

    /// A cache, or a file beside one such as Cargo's `.package-cache`, which a tool must be able to make for itself.
    fn is_written_by_tools(&self, path: &Path) -> bool {
        let name = path.file_name().map(OsStr::to_string_lossy).unwrap_or_default().to_lowercase();
        self.caches.iter().any(|cache| cache == path)
            || (!path.is_symlink() && (name.contains("cache") || name.ends_with(".lock") || name == "tmp"))
    }

    /// Whether a link to the whole folder would show a real cache, or a file that is to be cleaned.
    fn holds_a_difference(&self, mounts: &Mounts, folder: &Path) -> bool {
        let is_layered = |cache: &PathBuf| matches!(mounts.over(cache), Some((_, Mount::Layered)));
        self.caches.iter().any(|cache| cache.starts_with(folder) && is_layered(cache))
            || mounts.iter().any(|(path, mount)| path.starts_with(folder) && is_cleaned(mount))
    }

    fn adapted_settings(&self, file: &Path) -> Option<String> {
        file.metadata().ok().filter(|found| found.is_file() && found.len() <= SETTINGS_BYTES)?;
        let text = fs::read_to_string(file).ok()?;
        Some(self.adapted(&text)).filter(|adapted| *adapted != text)
    }

    /// Git compares `gitdir:~/` with a repository's real path, and often chooses the author by that. Pnpm is told
    /// where its store is.
    fn adapted(&self, text: &str) -> String {
        let Some(real) = self.real.as_ref().map(|real| real.display()) else { return text.to_owned() };
        text.replace("\"gitdir:~/", &format!("\"gitdir:{real}/"))
            .replace("\"gitdir/i:~/", &format!("\"gitdir/i:{real}/"))
            .replace(&format!("store-dir={real}/"), &format!("store-dir={}/", self.own.display()))
    }

    /// It is named for its text, so it stays for as long as any command that runs has a link to it.
    pub fn copy(&mut self, text: &str) -> io::Result<PathBuf> {
        let copy = self.copies_folder.join(name_for(text.as_bytes()));
        if !copy.exists() {
            create_private(&self.copies_folder)?;
            let draft = self.copies_folder.join(random_id(12));
            fs::write(&draft, text).and_then(|()| fs::rename(&draft, &copy))?;
        }
        self.copies.push(copy.clone());
        Ok(copy)
    }

    fn has_a_copy(&self, path: &Path) -> bool {
        let place = self.place_of(path);
        matches!(self.links.over(&place), Some((_, Mount::Link(copy))) if copy.starts_with(&self.copies_folder))
    }

    fn is_within(&self, path: &Path) -> bool {
        self.real.as_ref().is_some_and(|real| path.starts_with(real))
    }

    fn place_of(&self, path: &Path) -> PathBuf {
        match self.real.as_ref().and_then(|real| path.strip_prefix(real).ok()) {
            // Joining an empty path would add a slash.
            Some(rest) => self.own.iter().chain(rest).collect(),
            None => self.own.join(ELSEWHERE).join(path.strip_prefix("/").unwrap_or(path)),
        }
    }
}
