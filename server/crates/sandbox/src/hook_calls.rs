//! Finds what git's hooks call among the workspace's files, by following the names in their text.
//!
//! A word can name a script, a script in `package.json`, or a tool whose settings are named after it, as those of the
//! managers of hooks are. Shell scripts and settings are read in turn. A program in another language is not, since its
//! imports would lead to all of the project.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use sidekeep_domain::fits;
use sidekeep_host::{Stamp, Stamps, resolved};

use crate::makefile;

/// The most texts that are read, what is read of each, and the most paths that are tried.
const TEXTS: usize = 128;
const TEXT_BYTES: u64 = 256 << 10;
const PATHS: usize = 8192;
const SHELL_EXTENSIONS: [&str; 4] = ["bash", "mk", "sh", "zsh"];
const SCRIPT_EXTENSIONS: [&str; 10] = ["cjs", "js", "lua", "mjs", "mts", "php", "pl", "py", "rb", "ts"];
/// The name of a tool's settings is its own with one of these after it, as in `Makefile` or `.lintstagedrc`.
const ENDS_OF_SETTINGS: [&str; 4] = ["config", "file", "local", "rc"];
const NODES_RUNNERS: [&str; 4] = ["bun", "npm", "pnpm", "yarn"];
const BEFORE_A_FOLDER: [&str; 5] = ["cd", "-C", "--cwd", "--dir", "--prefix"];
/// Every install changes what is in these.
const INSTALLED: [&str; 2] = ["node_modules", "site-packages"];

pub(crate) struct HookCalls {
    root: PathBuf,
    hooks: Vec<PathBuf>,
    /// What the search depended on.
    stamps: Stamps,
    called: BTreeMap<PathBuf, Version>,
}

#[derive(PartialEq)]
enum Version {
    File(Stamp),
    /// The entries of a `package.json` that are called. The rest of it changes with every new dependency.
    Entries(BTreeMap<String, Value>),
}

struct Search {
    found: HookCalls,
    due: Vec<Text>,
    tried: BTreeSet<PathBuf>,
    /// The words that have been tried as tools, each with the folder.
    tools: BTreeSet<(PathBuf, String)>,
    /// The lines that call `make`, each with the Makefile that has been read for it.
    makes: BTreeSet<(PathBuf, String)>,
    listings: BTreeMap<PathBuf, Vec<String>>,
    manifests: BTreeMap<PathBuf, Value>,
}

/// Words that may name something, with the folders in which they may mean it.
struct Text {
    words: String,
    own_folder: PathBuf,
    working_folder: PathBuf,
}

impl HookCalls {
    /// The last search is used again while nothing that it depended on has changed.
    pub fn of(root: &Path, hooks: &[PathBuf]) -> Arc<Self> {
        static LAST: Mutex<Option<Arc<HookCalls>>> = Mutex::new(None);
        let mut last = LAST.lock();
        last.take_if(|last| last.root != root || last.hooks != hooks || !last.stamps.are_current());
        last.get_or_insert_with(|| Arc::new(Search::run(root, hooks))).clone()
    }

    /// The called files that have changed since this search, or else those that have come to be called.
    pub fn changed(&self) -> Vec<PathBuf> {
        let now = Self::of(&self.root, &self.hooks);
        let different = now.called.iter().filter(|(path, version)| self.called.get(*path) != Some(version));
        let (old, new): (Vec<_>, Vec<_>) =
            different.map(|(path, _)| path.clone()).partition(|path| self.called.contains_key(path));
        if old.is_empty() { new } else { old }
    }
}

impl Search {
    fn run(root: &Path, hooks: &[PathBuf]) -> HookCalls {
        let (root, stamps, called) = (root.to_owned(), Stamps::default(), BTreeMap::new());
        let mut search = Self {
            found: HookCalls { root, hooks: hooks.to_vec(), stamps, called },
            due: Vec::new(),
            tried: BTreeSet::new(),
            tools: BTreeSet::new(),
            makes: BTreeSet::new(),
            listings: BTreeMap::new(),
            manifests: BTreeMap::new(),
        };
        hooks.iter().for_each(|hook| search.start_at(hook));
        for _ in 0..TEXTS {
            let Some(text) = search.due.pop() else { break };
            search.follow(&text);
        }
        search.found
    }

    fn start_at(&mut self, hook: &Path) {
        let root = self.found.root.clone();
        let within = hook.ancestors().skip(1).take_while(|folder| folder.starts_with(&root));
        let top = { within }.find(|folder| folder.join(".git").exists()).unwrap_or(&root);
        self.found.stamps.watch(hook);
        // A command could have made a link that leads out of the workspace, to learn what is said there.
        if !hook.starts_with(&root) || resolved(hook).starts_with(&root) {
            self.read_later(&resolved(hook), top);
        }
        // Husky's hooks are all alike, and each runs the script of its own name in the folder above.
        let above = hook.parent().and_then(Path::parent).filter(|above| !above.ends_with(".git"));
        if let Some((above, name)) = above.zip(hook.file_name()) {
            self.add(&above.join(name), top, |_| Some(true));
        }
    }

    fn follow(&mut self, text: &Text) {
        let mut folders = vec![text.working_folder.clone()];
        for line in text.words.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let is_in_a_word = |c: char| c.is_alphanumeric() || "$*+-./@_:".contains(c);
            let words = line.split(" #").next().unwrap_or_default().split(|c| !is_in_a_word(c));
            let words: Vec<_> =
                words.map(|word| word.trim_end_matches(':')).filter(|it| !it.is_empty()).collect();
            let named = words.windows(2).filter(|pair| BEFORE_A_FOLDER.contains(&pair[0]));
            let named = named.map(|pair| resolved(&text.working_folder.join(without_variable(pair[1]))));
            for folder in named.filter(|folder| folder.starts_with(&self.found.root) && folder.is_dir()) {
                folders.retain(|known| *known != folder);
                folders.push(folder);
            }
            let runs_a_script = words.iter().any(|word| NODES_RUNNERS.contains(word));
            for (word, folder) in words.iter().flat_map(|word| folders.iter().map(move |it| (*word, it))) {
                self.try_as_a_path(word, &[folder, &text.own_folder]);
                self.try_as_a_tool(word.rsplit('/').next().unwrap_or_default(), folder);
                self.try_as_an_entry(word, folder, runs_a_script);
                if word.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case("make")) {
                    self.follow_make(line, folder);
                }
            }
        }
    }

    fn follow_make(&mut self, call: &str, folder: &Path) {
        for name in self.names_in(folder).iter().filter(|name| makefile::is_one(name)) {
            let path = folder.join(name);
            let is_new = self.makes.len() < TEXTS && self.makes.insert((path.clone(), call.to_owned()));
            if is_new && resolved(&path).starts_with(&self.found.root) {
                let words = makefile::parts_run_by(call, &text_of(&path));
                self.due.push(Text {
                    words,
                    own_folder: folder.to_owned(),
                    working_folder: folder.to_owned(),
                });
            }
        }
    }

    /// The first of the folders is the one in which the script would run.
    fn try_as_a_path(&mut self, word: &str, folders: &[&Path; 2]) {
        if !word.contains(['/', '.']) || word.contains("://") {
            return;
        }
        let is_absolute = Path::new(word).starts_with(&self.found.root);
        for folder in folders {
            let path = folder.join(if is_absolute { word } else { without_variable(word) });
            let pattern = path.file_name().unwrap_or_default().to_string_lossy();
            let Some(above) = path.parent().filter(|_| pattern.contains('*')) else {
                self.add(&path, folders[0], |file| is_a_script(file).then(|| is_for_a_shell(file)));
                continue;
            };
            // Any other pattern gives the files that a linter is to read.
            for name in self.names_in(above).iter().filter(|name| fits(&pattern, '*', name)) {
                self.add(&above.join(name), folders[0], |file| {
                    (is_for_a_shell(file) || is_executable(file)).then(|| is_for_a_shell(file))
                });
            }
        }
    }

    fn try_as_a_tool(&mut self, word: &str, folder: &Path) {
        let letters = |text: &str| text.replace(['-', '_'], "").to_lowercase();
        let tool = letters(word);
        if tool.len() < 3
            || self.tools.len() >= PATHS
            || !self.tools.insert((folder.to_owned(), tool.clone()))
        {
            return;
        }
        // With no mark of settings, a name such as `Cargo.toml` is a build's, which people run on purpose.
        let is_for_hooks = tool.contains("hook");
        for place in [folder.to_owned(), folder.join(".config")] {
            for name in self.names_in(&place) {
                let mut parts = name.trim_start_matches('.').split('.');
                let (stem, next) = (letters(parts.next().unwrap_or_default()), parts.next());
                let is_marked = is_for_hooks || name.starts_with('.') || next == Some("config");
                let end = stem.strip_prefix(&tool);
                if end.is_some_and(|end| ENDS_OF_SETTINGS.contains(&end) || (end.is_empty() && is_marked)) {
                    self.add_settings(&place.join(&name), folder, if is_for_hooks { 2 } else { 0 });
                }
            }
        }
    }

    fn add_settings(&mut self, path: &Path, working_folder: &Path, levels: usize) {
        let is_a_makefile = path.file_name().is_some_and(|name| makefile::is_one(&name.to_string_lossy()));
        self.add(path, working_folder, |_| Some(!is_a_makefile));
        for name in if levels > 0 { self.names_in(path) } else { Vec::new() } {
            self.add_settings(&path.join(name), working_folder, levels - 1);
        }
    }

    fn try_as_an_entry(&mut self, word: &str, folder: &Path, runs_a_script: bool) {
        let path = folder.join("package.json");
        let manifest = self.manifests.entry(path.clone()).or_insert_with(|| {
            self.found.stamps.watch(&path);
            let text = resolved(&path).starts_with(&self.found.root).then(|| text_of(&path));
            serde_json::from_str(text.unwrap_or_default().trim_start_matches('\u{feff}')).unwrap_or_default()
        });
        let scripts =
            ["", "pre", "post"].into_iter().filter(|_| runs_a_script).map(|when| format!("{when}{word}"));
        let scripts = scripts.map(|name| (format!("scripts.{name}"), &manifest["scripts"][&name]));
        let is_a_tools = word != "scripts" && !word.ends_with("ependencies") && !manifest[word].is_string();
        let settings = is_a_tools.then(|| (word.to_owned(), &manifest[word]));
        for (key, value) in scripts.chain(settings).filter(|(_, value)| !value.is_null()) {
            let version = self.found.called.entry(path.clone()).or_insert(Version::Entries(BTreeMap::new()));
            if let Version::Entries(entries) = version
                && entries.insert(key, value.clone()).is_none()
            {
                let (words, own_folder) = (value.to_string(), folder.to_owned());
                self.due.push(Text { words, own_folder, working_folder: folder.to_owned() });
            }
        }
    }

    /// `judge` says whether the file counts as called, and then whether it is read in turn.
    fn add(&mut self, path: &Path, working_folder: &Path, judge: impl Fn(&Path) -> Option<bool>) {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return };
        if self.tried.len() >= PATHS || !self.tried.insert(path.to_owned()) {
            return;
        }
        let path = resolved(folder).join(name);
        let Ok(inside) = path.strip_prefix(&self.found.root) else { return };
        if INSTALLED.iter().any(|installed| inside.iter().any(|part| part == *installed)) {
            return;
        }
        self.found.stamps.watch(&path);
        let Some(stamp) = Stamp::of(&path).filter(|_| path.is_file()) else { return };
        let Some(is_read) = judge(&path) else {
            // Another word may yet name it as a tool's settings.
            self.tried.remove(&path);
            return;
        };
        let is_new = self.found.called.insert(path.clone(), Version::File(stamp)).is_none();
        if is_new && is_read && resolved(&path).starts_with(&self.found.root) {
            self.read_later(&path, working_folder);
        }
    }

    fn read_later(&mut self, file: &Path, working_folder: &Path) {
        let own_folder = file.parent().unwrap_or(working_folder).to_owned();
        self.due.push(Text { words: text_of(file), own_folder, working_folder: working_folder.to_owned() });
    }

    fn names_in(&mut self, folder: &Path) -> Vec<String> {
        let list = || {
            if !resolved(folder).starts_with(&self.found.root) {
                return Vec::new();
            }
            self.found.stamps.watch(folder);
            let entries = folder.read_dir().into_iter().flatten().flatten().take(PATHS);
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        };
        self.listings.entry(folder.to_owned()).or_insert_with(list).clone()
    }
}

/// What comes before the path, such as `$ROOT` or `$(dirname "$0")`, is taken for one of the folders that are tried.
fn without_variable(word: &str) -> &str {
    if word.starts_with(['$', '/']) { word.split_once('/').map_or("", |(_, rest)| rest) } else { word }
}

fn is_a_script(file: &Path) -> bool {
    has_one_of(file, &SCRIPT_EXTENSIONS) || is_executable(file) || is_for_a_shell(file)
}

/// A file with no extension that names no program is one that a shell is given to read.
fn is_for_a_shell(file: &Path) -> bool {
    let names_no_other_program = || {
        let text = text_of(file);
        let first = text.lines().next().unwrap_or_default();
        if first.starts_with("#!") { first.contains("sh") } else { !text.contains('\0') }
    };
    has_one_of(file, &SHELL_EXTENSIONS) || (file.extension().is_none() && names_no_other_program())
}

fn has_one_of(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0)
}

/// Opening a FIFO would wait for ever.
fn text_of(file: &Path) -> String {
    let mut bytes = Vec::new();
    if file.is_file() {
        File::open(file).and_then(|file| file.take(TEXT_BYTES).read_to_end(&mut bytes)).ok();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
