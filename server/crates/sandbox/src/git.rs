//! The parts of a repository that make git run a program: a command that changed one would get out of the
//! sandbox the next time that the user ran git.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use parking_lot::Mutex;
use sidekeep_domain::obeyed_by;
pub(crate) use sidekeep_host::repository::Repository;
use sidekeep_host::repository::{text, values};
use sidekeep_host::resolved;

use super::hooks::Hooks;
use super::probe::find_program;
use super::{Guard, Mounts, Variables, subfolders};

/// Git gets only this long to answer, since a FIFO among its files would block it for ever.
const PATIENCE: Duration = Duration::from_secs(5);
/// Levels of folders below `modules`, and of submodules within submodules.
const DEPTH: usize = 8;
/// Repositories side by side in a workspace that is none itself.
const PROJECTS: usize = 64;

/// A command that `can_write_git` may run git, which must be able to replace what it tracks, or it would switch only
/// in part. So those files stay open, and a person is told of a change afterwards.
pub fn protect(
    mounts: &mut Mounts,
    guard: &mut Guard,
    root: &Path,
    variables: Variables,
    can_write_git: bool,
) {
    let repository = Repository::at(root);
    let mut found = Sensitive { variables, files: Vec::new(), folders: Vec::new(), elsewhere: Vec::new() };
    found.files.extend([
        variables.expand_home("~/.gitconfig"),
        variables.folder("XDG_CONFIG_HOME", "~/.config").join("git/config"),
    ]);
    if let Some(repository) = repository {
        // Asking git takes a good part of a short command's time, and most settings name nothing else.
        let own = [
            repository.common.join("config"),
            repository.git.join("config.worktree"),
            "/etc/gitconfig".into(),
        ];
        let is_moved = variables.0.iter().any(|(name, _)| name.starts_with("GIT_CONFIG"));
        if is_moved || found.files.iter().chain(&own).any(|file| leads_elsewhere(file)) {
            found.add_configured(root, root);
        }
        found.add_repository(root, &repository, DEPTH);
    } else {
        found.add_projects(root);
    }
    // Git would take a worktree that the command cannot see for deleted, and prune it.
    let unseen: Vec<_> = found.elsewhere.into_iter().filter(|(dot, _)| !mounts.is_visible(dot)).collect();
    unseen.iter().for_each(|(_, git)| guard.folder(mounts, git));
    for paths in [&mut found.files, &mut found.folders] {
        paths.retain(|path| path.is_absolute());
        paths.sort();
        paths.dedup();
    }
    let (open, closed): (Vec<_>, Vec<_>) =
        found.folders.into_iter().partition(|folder| can_write_git && may_be_checked_out(root, folder));
    closed.iter().for_each(|folder| guard.folder(mounts, folder));
    let links = open.iter().filter(|folder| folder.parent().is_some_and(|store| store.ends_with(".git")));
    links.for_each(|link| guard.link(mounts, link));
    guard.hooks = Some(Hooks::watch(root, open, &closed));
    let is_reported = |file: &Path| resolved(file).to_str().and_then(obeyed_by).is_some();
    let stays_open = |file: &Path| can_write_git && may_be_checked_out(root, file) && is_reported(file);
    found.files.iter().filter(|file| !stays_open(file)).for_each(|file| guard.file(mounts, file));
}

/// Whether `path` lies among the workspace's files, and is missing or tracked.
fn may_be_checked_out(root: &Path, path: &Path) -> bool {
    let is_among_files =
        |path: &Path| path.strip_prefix(root).is_ok_and(|name| !name.iter().any(|part| part == ".git"));
    // Most are git's own, which their names tell.
    if !is_among_files(path) && !path.iter().any(|part| part == "..") && !path.is_symlink() {
        return false;
    }
    let path = resolved(path);
    is_among_files(&path)
        && (!path.exists() || is_tracked(trusted_git(root, env::var_os("PATH").as_deref()), &path))
}

fn is_tracked(git: Option<Command>, path: &Path) -> bool {
    let Some((mut git, folder)) = git.zip(path.parent()) else { return false };
    git.args(["--literal-pathspecs", "ls-files", "--"]).arg(path).current_dir(folder);
    output_of(git).is_some_and(|listing| !listing.is_empty())
}

/// Whether git tracks the workspace's `settings`. It asks git, and so blocks, only when the index has changed.
pub fn tracks_settings(root: &Path, settings: &Path, git: impl FnOnce() -> Option<Command>) -> bool {
    type Stamp = (PathBuf, u64, u64, SystemTime);
    static KNOWN: Mutex<Option<(Stamp, bool)>> = Mutex::new(None);
    let stamp = Repository::at(root).and_then(|repository| {
        let index = repository.git.join("index").metadata().ok()?;
        Some((settings.to_owned(), index.ino(), index.len(), index.modified().ok()?))
    });
    let Some(stamp) = stamp else { return false };
    let mut known = KNOWN.lock();
    known.take_if(|(earlier, _)| *earlier != stamp);
    known.get_or_insert_with(|| (stamp, is_tracked(git(), &resolved(settings)))).1
}

struct Sensitive<'a> {
    variables: Variables<'a>,
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    /// The `.git` file and the git folder of each worktree outside the workspace.
    elsewhere: Vec<(PathBuf, PathBuf)>,
}

impl Sensitive<'_> {
    fn add_projects(&mut self, root: &Path) {
        let mut projects: Vec<_> = subfolders(root).filter_map(|folder| Repository::at(&folder)).collect();
        projects.sort_by(|a, b| a.worktree.cmp(&b.worktree));
        for project in projects.iter().take(PROJECTS) {
            if leads_elsewhere(&project.common.join("config")) {
                self.add_configured(root, &project.worktree);
            }
            self.add_repository(root, project, DEPTH);
        }
    }

    fn add_repository(
        &mut self,
        root: &Path,
        Repository { worktree, git, common }: &Repository,
        depth: usize,
    ) {
        self.files.extend(Some(worktree.join(".git")).filter(|dot| dot.is_file()));
        self.files.extend(["commondir", "config.worktree"].map(|name| git.join(name)));
        self.files.extend(Some(git.join("gitdir")).filter(|_| git != common));
        self.add_store(root, common, depth);
        let own = git.canonicalize().ok();
        let others = subfolders(&common.join("worktrees")).filter(|other| other.canonicalize().ok() != own);
        others.for_each(|other| self.add_worktree(root, other, depth));
        if git != common {
            self.add_modules(root, &git.join("modules"), depth);
        }
        // A submodule that was cloned in place has no folder under `modules`.
        for path in values(&worktree.join(".gitmodules"), "path").iter().filter(|_| depth > 0) {
            let cloned = Repository::at(&worktree.join(path)).filter(|module| module.git.ends_with(".git"));
            if let Some(module) = cloned.filter(|module| !self.has(&module.common)) {
                self.add_configured(root, &module.worktree);
                self.add_repository(root, &module, depth - 1);
            }
        }
    }

    /// Its folder stays open: commands may work in it, and `git gc` locks the `HEAD` of every worktree.
    fn add_worktree(&mut self, root: &Path, git: PathBuf, depth: usize) {
        match text(&git.join("gitdir")).and_then(|path| git.join(path.trim()).canonicalize().ok()) {
            Some(dot) if dot.starts_with(root) => {
                dot.parent().into_iter().for_each(|worktree| self.add_configured(root, worktree));
                self.files.push(dot);
            }
            Some(dot) => self.elsewhere.push((dot, git.clone())),
            None => {}
        }
        self.files.extend(["commondir", "config.worktree", "gitdir"].map(|name| git.join(name)));
        self.add_modules(root, &git.join("modules"), depth);
    }

    fn add_store(&mut self, root: &Path, store: &Path, depth: usize) {
        self.folders.push(store.join("hooks"));
        self.files.extend(["config", "config.worktree", "commondir"].map(|name| store.join(name)));
        self.add_modules(root, &store.join("modules"), depth);
    }

    /// A submodule's name may have slashes, so its store can lie deeper.
    fn add_modules(&mut self, root: &Path, folder: &Path, depth: usize) {
        for store in subfolders(folder).filter(|_| depth > 0) {
            let config = store.join("config");
            if !config.is_file() {
                self.add_modules(root, &store, depth - 1);
                continue;
            }
            self.add_store(root, &store, depth - 1);
            for worktree in
                values(&config, "worktree").iter().filter_map(|path| store.join(path).canonicalize().ok())
            {
                self.files.extend(Some(worktree.join(".git")).filter(|dot| dot.is_file()));
                if leads_elsewhere(&config) {
                    self.add_configured(root, &worktree);
                }
            }
        }
    }

    /// Each file that git reads its settings from, or would if it existed, and each `core.hooksPath`.
    fn add_configured(&mut self, root: &Path, worktree: &Path) {
        let variables = self.variables;
        let listing = settings(root, worktree).unwrap_or_default();
        let mut fields = listing.split('\0');
        while let (Some(origin), Some(setting)) = (fields.next(), fields.next()) {
            let file = origin.strip_prefix("file:").map(|file| worktree.join(file));
            let (key, value) = setting.split_once('\n').unwrap_or_default();
            if key == "core.hookspath" {
                self.folders.push(worktree.join(variables.expand_home(value)));
            } else if key.starts_with("include") && key.ends_with(".path") {
                self.files.extend(
                    file.iter().filter_map(|file| Some(file.parent()?.join(variables.expand_home(value)))),
                );
            }
            self.files.extend(file);
        }
    }

    fn has(&self, store: &Path) -> bool {
        let store = store.canonicalize().ok();
        self.folders.iter().any(|hooks| hooks.parent().and_then(|known| known.canonicalize().ok()) == store)
    }
}

/// Whether it is worth asking git which other files and hooks it names.
fn leads_elsewhere(config: &Path) -> bool {
    let settings = text(config).unwrap_or_default().to_lowercase();
    settings.contains("hookspath") || settings.contains("[include")
}

fn settings(root: &Path, worktree: &Path) -> Option<String> {
    let mut git = trusted_git(root, env::var_os("PATH").as_deref())?;
    git.args(["config", "--list", "--show-origin", "--null"]).current_dir(worktree);
    output_of(git).map(|listing| String::from_utf8_lossy(&listing).into_owned())
}

/// A git to run outside the sandbox. It starts no file monitor and fetches nothing, whatever the repository's settings
/// say. `path_variable` must be [a trusted one](crate::Reach::trusted_path).
pub(crate) fn trusted_git(root: &Path, path_variable: Option<&OsStr>) -> Option<Command> {
    let mut git = Command::new(find_program("git", root, path_variable)?);
    git.args(["-c", "core.fsmonitor="]).env("GIT_NO_LAZY_FETCH", "1").current_dir(root);
    Some(git)
}

/// Gives what git prints, unless that takes too long.
pub fn output_of(mut git: Command) -> Option<Vec<u8>> {
    let mut git = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (mut output, (sender, listing)) = (git.stdout.take()?, mpsc::channel());
    thread::spawn(move || {
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes).map(|_| sender.send(bytes))
    });
    let listing = listing.recv_timeout(PATIENCE);
    git.kill().and_then(|()| git.wait()).ok();
    listing.ok()
}
