//! Finds the files that hold secrets, and remembers their values for as long as the service runs.
//!
//! A value is remembered because a command can print a file and remove it in one go.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::{Environment, digest, is_likely_secret};
use sidekeep_files::open;
use sidekeep_host::{Stamp, Stamps};
use sidekeep_protocol::Digest;
use sidekeep_sandbox::secret_files_of_tools;
use sidekeep_secrets::Known;

/// The search goes through this many folders, the shallowest first, and reads this many files.
const FOLDERS: usize = 256;
const FILES: usize = 128;
/// One result brings at most this many more.
const QUOTED_FILES: usize = 16;
const FILE_BYTES: usize = 64 << 10;
/// The earlier versions of secret files that are read for one session.
const VERSIONS: usize = 1024;
/// These folders hold other people's code, whose keys are samples.
const PASSED_OVER: [&str; 6] = ["node_modules", "target", "vendor", "venv", "build", "dist"];

/// A command outside the sandbox can print these, and so can one that has been given the logins of registries.
const IN_THE_HOME: [&str; 25] = [
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/config.toml",
    ".cargo/credentials",
    ".condarc",
    ".config/pip/pip.conf",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".pip/pip.conf",
    ".yarnrc",
    ".yarnrc.yml",
    ".aws/credentials",
    ".cargo/credentials.toml",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".docker/config.json",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh/id_ed25519",
    ".ssh/id_rsa",
];

#[derive(Default)]
pub struct SecretFiles {
    listings: HashMap<PathBuf, Listing>,
    /// Whose home folder was read last, and what would change if it held anything new.
    home: Option<(Environment, Stamps)>,
    learnt: HashSet<Digest>,
    known: Arc<Known>,
}

#[derive(Default)]
struct Listing {
    /// The folder's stamp, if that can be relied on.
    stamp: Option<Stamp>,
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl SecretFiles {
    /// Learns from the workspace as it is now, from the home folder of the `user`, and from the file that a call `names`.
    pub fn learn(&mut self, root: &Path, user: Option<&Environment>, names: Option<&str>) -> Arc<Known> {
        let named = names.filter(|path| holds_secrets(path)).map(|path| root.join(path));
        for file in self.search(root).into_iter().chain(named) {
            self.learn_file(&file);
        }
        user.into_iter().for_each(|user| self.learn_home(user));
        self.known.clone()
    }

    fn learn_home(&mut self, user: &Environment) {
        if self.home.as_ref().is_some_and(|(last, stamps)| last == user && stamps.are_current()) {
            return;
        }
        let (usual, mut stamps) = (IN_THE_HOME.map(|name| user.home().join(name)), Stamps::default());
        usual.iter().for_each(|file| stamps.watch(file));
        for file in usual.into_iter().chain(secret_files_of_tools(user, &mut stamps)) {
            self.learn_file(&file);
        }
        self.home = Some((user.clone(), stamps));
    }

    /// Learns the secret files whose lines `output` quotes as `grep` does, which may lie where no search goes.
    pub fn learn_those_quoted(&mut self, root: &Path, output: &str) {
        let names = output.lines().filter_map(|line| Some(line.split_once(':')?.0));
        let mut names: Vec<_> =
            names.filter(|name| holds_secrets(name) && !name.contains("node_modules/")).collect();
        names.dedup();
        names.iter().take(QUOTED_FILES).for_each(|name| self.learn_file(&root.join(name)));
    }

    /// Learns the secret files that a command names, which may lie where no search goes either.
    pub fn learn_those_named(&mut self, folder: &Path, command: &str) {
        let words = command.split(|letter: char| letter.is_whitespace() || "\"'<>|&;()=".contains(letter));
        let names = words.filter(|word| holds_secrets(word) && !word.contains("node_modules/"));
        names.take(QUOTED_FILES).for_each(|name| self.learn_file(&folder.join(name)));
    }

    /// Learns from what secret files have held, and may hold no longer.
    pub fn learn_versions(&mut self, versions: impl Iterator<Item = Vec<u8>>) {
        versions.take(VERSIONS).for_each(|bytes| self.learn_text(head(&bytes)));
    }

    fn learn_file(&mut self, file: &Path) {
        if let Some(bytes) = head_of(file) {
            self.learn_text(&bytes);
        }
    }

    /// One comment in Latin-1 does not make a file binary, and its values are secrets all the same.
    fn learn_text(&mut self, bytes: &[u8]) {
        if !bytes.contains(&0) && self.learnt.insert(digest(bytes)) {
            Arc::make_mut(&mut self.known).learn_file(&String::from_utf8_lossy(bytes));
        }
    }

    /// Only folders that have changed since the last search are listed again.
    fn search(&mut self, root: &Path) -> Vec<PathBuf> {
        let mut earlier = std::mem::take(&mut self.listings);
        let (mut due, mut files) = (VecDeque::from([root.to_owned()]), Vec::new());
        while let Some(folder) = due.pop_front().filter(|_| self.listings.len() < FOLDERS) {
            let stamp = Stamp::of(&folder).filter(Stamp::is_settled);
            let kept = earlier.remove(&folder).filter(|kept| stamp.is_some() && kept.stamp == stamp);
            let listing = kept.unwrap_or_else(|| Listing { stamp, ..list(&folder) });
            // A hidden folder can have a `.env`, as `.devcontainer` does, but what lies deeper is a tool's own.
            if folder == root
                || !folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            {
                due.extend(listing.folders.iter().cloned());
            }
            files.extend(listing.files.iter().cloned());
            self.listings.insert(folder, listing);
        }
        files.truncate(FILES);
        files
    }
}

pub fn holds_secrets(path: &str) -> bool {
    is_likely_secret(path) || path.rsplit('/').next() == Some(".npmrc")
}

fn list(folder: &Path) -> Listing {
    let mut listing = Listing::default();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            listing.files.extend(holds_secrets(&name).then(|| entry.path()));
        } else if name != ".git" && !PASSED_OVER.contains(&name.as_str()) {
            listing.folders.push(entry.path());
        }
    }
    listing.folders.sort();
    listing.folders.truncate(FOLDERS);
    listing.files.sort();
    listing
}

/// The whole lines at the start of a regular file.
fn head_of(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let (file, _) = open::regular(&path.canonicalize().ok()?).ok()?;
    let mut bytes = Vec::new();
    file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    bytes.truncate(head(&bytes).len());
    Some(bytes)
}

fn head(bytes: &[u8]) -> &[u8] {
    if bytes.len() <= FILE_BYTES {
        return bytes;
    }
    &bytes[..bytes[..FILE_BYTES].iter().rposition(|byte| *byte == b'\n').unwrap_or(0)]
}
