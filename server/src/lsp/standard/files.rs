//! The prompt and the pages: files of ours, outside the project, for the editor to open.
//!
//! A page changes only on disk, so it never counts as unsaved and never stops an editor from quitting.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use sidekeep_host::Folders;
use sidekeep_host::create_private;

use super::pages::Page;
use crate::lsp::documents::Document;

pub fn folder(folders: &Folders) -> PathBuf {
    folders.state.join("chat")
}

/// The prompt has one path for all workspaces, so that a key binding can name it. A prompt is read from the editor's
/// buffer, so editors share only an empty file.
pub fn prompt_file(folders: &Folders) -> PathBuf {
    folder(folders).join("prompt.md")
}

pub struct Files {
    pub prompt: PathBuf,
    /// The files of ours that the editor has open.
    pub open: BTreeMap<PathBuf, Document>,
    pub pages: BTreeMap<PathBuf, Page>,
    shared: PathBuf,
    own: PathBuf,
}

impl Files {
    /// Creates nothing.
    pub fn new(folders: &Folders) -> Self {
        let shared = folder(folders);
        let own = shared.join(std::process::id().to_string());
        Self { prompt: prompt_file(folders), open: BTreeMap::new(), pages: BTreeMap::new(), shared, own }
    }

    pub fn typed(&self) -> &str {
        self.open.get(&self.prompt).map_or("", |prompt| prompt.text.trim_start_matches('\u{feff}').trim())
    }

    pub fn create_prompt(&self) -> io::Result<()> {
        create_private(&self.shared)?;
        File::options().append(true).create(true).open(&self.prompt).map(drop)
    }

    /// All projects share the file, so text that was saved in it does not stay. It keeps its time of change, or the
    /// editor would refuse the next save.
    pub fn empty_prompt(&self) -> io::Result<()> {
        let Some(before) = fs::metadata(&self.prompt).ok().filter(|file| file.len() > 0) else {
            return Ok(());
        };
        File::create(&self.prompt)?.set_modified(before.modified()?)
    }

    /// An editor shows its buffer and not the file, so a page whose buffer is out of date gets a new name.
    pub fn add(&mut self, page: Page) -> io::Result<PathBuf> {
        self.sweep();
        let (stem, extension) = page.name.rsplit_once('.').unwrap_or((&page.name, ""));
        let (mut file, mut copy) = (self.own.join(&page.name), 1);
        while self.open.get(&file).is_some_and(|open| open.text != page.text) {
            copy += 1;
            file = self.own.join(format!("{stem}-{copy}.{extension}"));
        }
        self.write(&file, &page.text)?;
        self.pages.insert(file.clone(), page);
        Ok(file)
    }

    /// The file is replaced in one step, so a reload never finds half of it.
    pub fn write(&self, file: &Path, text: &str) -> io::Result<()> {
        create_private(&self.own)?;
        let mut staged = tempfile::NamedTempFile::new_in(&self.own)?;
        staged.write_all(text.as_bytes())?;
        staged.persist(file).map(drop).map_err(|failure| failure.error)
    }

    pub fn close(&mut self, file: &Path) {
        self.open.remove(file);
        if self.pages.remove(file).is_some() {
            fs::remove_file(file).ok();
        }
    }

    /// Removes the pages of fronts that were killed, as Helix does on quitting.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.shared).into_iter().flatten().flatten() {
            let owner =
                entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse::<i32>().ok()?.max(0)));
            if owner.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)) {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.own).ok();
    }
}
