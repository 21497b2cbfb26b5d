//! One pass over the files that people write for an agent. It keeps a project's files from reaching beyond the
//! project, and notes what was looked at, what was passed over, and what needs trust.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use sidekeep_domain::{Permissions, is_likely_secret};
use sidekeep_host::{FileId, Stamp};
use sidekeep_permissions::denies_reading;

use crate::consent::Allowance;
use crate::source::Source;
use crate::survey::{Found, Kind, Survey};

/// The most entries that are looked at in one folder, with those of the folders below it.
const ENTRIES: usize = 500;
/// The levels of folders below one of rules, commands or agents.
const DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    User,
    /// The file came with the code.
    Project,
}

/// The allowances that a project's files are granted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Granted {
    Only(Vec<Allowance>),
    /// Every allowance is granted, in order to find out all that trust would allow.
    Everything,
}

pub(crate) struct Reading<'a> {
    pub root: &'a Path,
    pub home: Option<&'a Path>,
    /// The folder of the user's `config.toml`.
    pub user_folder: &'a Path,
    pub granted: Granted,
    /// No import, attachment or link brings in a file that these forbid reading.
    pub permissions: Permissions,
    /// Each allowance that was asked for, and whether it was granted.
    pub wanted: BTreeMap<Allowance, bool>,
    /// The result is out of date once one of these paths has another stamp.
    pub watched: BTreeMap<PathBuf, Option<Stamp>>,
    /// The files that have been taken. Links often give one file two names.
    pub taken: BTreeSet<FileId>,
    pub warnings: Vec<String>,
    pub survey: Survey,
    real_root: PathBuf,
}

impl<'a> Reading<'a> {
    pub fn new(user_file: &'a Path, home: Option<&'a Path>, root: &'a Path, granted: Granted) -> Self {
        Self {
            root,
            home,
            user_folder: user_file.parent().unwrap_or(user_file),
            granted,
            permissions: Permissions::default(),
            wanted: BTreeMap::new(),
            watched: BTreeMap::new(),
            taken: BTreeSet::new(),
            warnings: Vec::new(),
            survey: Survey::default(),
            real_root: root.canonicalize().unwrap_or_else(|_| root.to_owned()),
        }
    }

    /// Call this before reading the file, so that no change can fall between the two.
    pub fn watch(&mut self, path: &Path) -> Option<Stamp> {
        *self.watched.entry(path.to_owned()).or_insert_with(|| Stamp::of(path))
    }

    /// A link that leads nowhere counts, so that it is reported.
    pub fn exists(&mut self, path: &Path) -> bool {
        self.watch(path).is_some() || path.is_symlink()
    }

    /// Says whether this is the first time that the file is taken, under any name.
    pub fn take(&mut self, path: &Path) -> bool {
        self.watch(path).is_none_or(|stamp| self.taken.insert(stamp.file))
    }

    /// The path from the workspace's root to a canonical path, if that lies inside.
    pub fn within<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        real.strip_prefix(&self.real_root).ok()
    }

    /// A path as the model and the person should read it.
    pub fn name(&self, path: &Path) -> String {
        path.strip_prefix(self.root).ok().or(self.within(path)).unwrap_or(path).display().to_string()
    }

    pub fn is_denied(&self, real: &Path) -> bool {
        denies_reading(&self.permissions, &self.name(real))
    }

    /// Gives `None` if there is no such file. The error names the file.
    pub fn try_file(&mut self, path: &Path, owner: Owner) -> Result<Option<Source>, String> {
        if !self.exists(path) {
            return Ok(None);
        }
        let real = match owner {
            Owner::User => path.to_owned(),
            Owner::Project => self.kept_inside(path)?,
        };
        if owner == Owner::Project && !real.is_file() {
            return Err(ignored(path, "it is not a regular file"));
        }
        let Some((text, is_garbled)) = Source::read_any_unicode(&real, path)? else { return Ok(None) };
        if is_garbled {
            self.warn(path, "is not UTF-8 text, so some letters were lost; save the file as UTF-8");
        }
        Ok(Some(Source { path: path.to_owned(), text }))
    }

    /// A file that cannot be read is a warning, since one bad file must not block a prompt.
    pub fn file(&mut self, path: &Path, owner: Owner) -> Option<Source> {
        self.try_file(path, owner).unwrap_or_else(|warning| {
            self.warnings.push(warning);
            None
        })
    }

    pub fn project_file(&mut self, path: &Path) -> Option<Source> {
        self.file(path, Owner::Project)
    }

    pub fn personal_file(&mut self, path: &Path) -> Option<Source> {
        self.file(path, Owner::User)
    }

    /// Finds where a project's file really is. Its text goes to a provider, so a cloned link must not choose a file
    /// of the user's.
    fn kept_inside(&self, path: &Path) -> Result<PathBuf, String> {
        let real = path.canonicalize().map_err(|_| ignored(path, "it is a link that leads nowhere"))?;
        match self.within(&real) {
            None => Err(ignored(path, "it is a link that leads out of the workspace")),
            Some(inside) if is_private(inside) => {
                Err(ignored(path, "it leads to a file that may hold secrets"))
            }
            Some(inside) if path != self.root.join(inside) && self.is_denied(&real) => {
                Err(ignored(path, "it leads to a file that a deny rule forbids reading"))
            }
            Some(_) => Ok(real),
        }
    }

    /// Lists what a folder holds, in the order of the names. Hidden entries are left out: editors and macOS put
    /// their own beside a person's.
    pub fn entries(&mut self, folder: &Path, owner: Owner) -> Vec<PathBuf> {
        if !self.watch(folder).is_some_and(|stamp| stamp.is_folder) || !self.take(folder) {
            return Vec::new();
        }
        if owner == Owner::Project
            && let Err(warning) = self.kept_inside(folder)
        {
            self.warnings.push(warning);
            return Vec::new();
        }
        let listing =
            folder.read_dir().inspect_err(|error| self.warn(folder, format!("cannot be read: {error}")));
        let mut names: Vec<_> = listing
            .into_iter()
            .flatten()
            .flatten()
            .take(ENTRIES + 1)
            .map(|entry| entry.file_name())
            .collect();
        if names.len() > ENTRIES {
            names.pop();
            self.warn(folder, format!("has more than {ENTRIES} entries, and the rest are left out"));
        }
        names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
        names.sort();
        names.into_iter().map(|name| folder.join(name)).collect()
    }

    /// The Markdown files in a folder and in those below it.
    pub fn markdown_files_below(&mut self, folder: &Path, owner: Owner) -> Vec<PathBuf> {
        let mut entries = self.entries(folder, owner);
        let mut next = 0;
        while let Some(entry) = entries.get(next).cloned() {
            next += 1;
            if entries.len() > ENTRIES {
                entries.truncate(ENTRIES);
                self.warn(folder, format!("has more than {ENTRIES} entries, and the rest are left out"));
                break;
            }
            if !is_markdown(&entry) && entry.components().count() <= folder.components().count() + DEPTH {
                entries.extend(self.entries(&entry, owner));
            }
        }
        entries.retain(|entry| is_markdown(entry));
        entries
    }

    /// Whether the user trusts a project's `file` to do `what`, which is a phrase such as "import ../notes.md". Trust
    /// lapses when the phrase changes, so it must hold all that matters and no prose.
    pub fn allows(&mut self, file: &Path, what: String) -> bool {
        let allowance = Allowance { file: self.name(file), what };
        let is_granted = match &self.granted {
            Granted::Only(trusted) => trusted.contains(&allowance),
            Granted::Everything => true,
        };
        self.wanted.insert(allowance, is_granted);
        is_granted
    }

    /// Notes a fault, which the person hears of at a prompt.
    pub fn warn(&mut self, path: &Path, problem: impl Display) {
        self.warnings.push(format!("{}: {problem}", path.display()));
    }

    /// Notes what is left out by design, which only `doctor` shows.
    pub fn pass_over(&mut self, path: &Path, why: impl Display) {
        self.survey.passed_over.push(format!("{}: {why}", path.display()));
    }

    pub fn found(&mut self, kind: Kind, folder: &Path, name: impl Into<String>) {
        self.survey.found.push(Found { kind, folder: folder.to_owned(), name: name.into() });
    }

    pub fn found_file(&mut self, kind: Kind, file: &Path) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.found(kind, file.parent().unwrap_or(file), name);
    }
}

/// Whether a file in the workspace may hold secrets. Git's folder has the passwords of remotes, and Claude Code's local
/// settings have a person's variables.
pub(crate) fn is_private(inside: &Path) -> bool {
    is_likely_secret(&inside.to_string_lossy())
        || inside.ends_with(".claude/settings.local.json")
        || inside.iter().any(|name| name.eq_ignore_ascii_case(".git"))
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

pub(crate) fn ignored(path: &Path, why: impl Display) -> String {
    format!("{} is ignored: {why}", path.display())
}
