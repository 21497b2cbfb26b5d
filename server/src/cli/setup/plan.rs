//! The files that a setup would change, and what the person must still do.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sidekeep_editors::Folder;
use similar::TextDiff;

use crate::cli::failure::Failure;
use crate::cli::output;
use crate::cli::workspace::quoted;
use crate::show::{Line, changes, style, words};

#[derive(Default)]
pub struct Plan {
    changes: Vec<Change>,
    /// Programs and their arguments, which run once the files are written.
    commands: Vec<(&'static str, Vec<String>)>,
    advice: Vec<String>,
}

enum Change {
    /// A change in a folder that is all ours.
    Mirror { folder: PathBuf, new: Vec<(PathBuf, &'static [u8])>, obsolete: Vec<PathBuf> },
    /// A change in a file of the person's, which is backed up.
    Edit { file: PathBuf, old: Option<String>, new: String },
}

impl Plan {
    /// Makes `folder` hold `files`, and nothing else but what is `spared`.
    pub fn mirror(&mut self, folder: &Path, files: Folder, spared: &[&str]) -> Result<(), Failure> {
        let files: Vec<_> = files.iter().map(|(path, content)| (folder.join(path), *content)).collect();
        let differs = |(file, content): &&(PathBuf, &[u8])| fs::read(file).ok().as_deref() != Some(content);
        let new: Vec<_> = files.iter().filter(differs).cloned().collect();
        let mut obsolete = Vec::new();
        list(folder, spared, &mut obsolete).map_err(cannot("read", folder))?;
        obsolete.retain(|found| files.iter().all(|(file, _)| file != found));
        if new.is_empty() && obsolete.is_empty() {
            return Ok(());
        }
        if folder.is_symlink() || folder.join(".git").exists() {
            let folder = folder.display();
            return Err(Failure::failed(format!(
                "{folder} is a link or a checkout of yours; move it away first"
            )));
        }
        self.changes.push(Change::Mirror { folder: folder.to_owned(), new, obsolete });
        Ok(())
    }

    pub fn edit(&mut self, file: PathBuf, old: Option<String>, new: String) {
        if old.as_ref() != Some(&new) {
            self.changes.push(Change::Edit { file, old, new });
        }
    }

    pub fn run<'a>(&mut self, program: &'static str, arguments: impl IntoIterator<Item = &'a str>) {
        self.commands.push((program, arguments.into_iter().map(str::to_owned).collect()));
    }

    pub fn advise(&mut self, text: impl Into<String>) {
        self.advice.push(text.into());
    }

    pub fn advise_on_path(&mut self) {
        if super::on_path("sidekeep").is_none() {
            self.advise("`sidekeep` is not on your PATH, where the editor will look for it.");
        }
    }

    pub fn show(self) -> Result<(), Failure> {
        for change in &self.changes {
            output::line(format!("Would write {}", change.summary()))?;
            if let Change::Edit { old, new, .. } = change {
                let old = old.as_deref().unwrap_or_default();
                let patch = TextDiff::from_lines(old, new.as_str()).unified_diff().to_string();
                output::print(|screen| changes::print_patch(&patch, screen))?;
            }
        }
        for (program, arguments) in &self.commands {
            output::line(format!("Would run {}", command_line(program, arguments)))?;
        }
        if !self.is_empty() {
            output::line("Nothing was written. After a run without --dry-run:")?;
        }
        self.finish()
    }

    pub fn apply(self) -> Result<(), Failure> {
        for change in &self.changes {
            if let Change::Edit { file, .. } = change
                && fs::metadata(file).is_ok_and(|found| found.permissions().readonly())
            {
                let advice = "`--dry-run` shows the changes to make by hand";
                return Err(Failure::failed(format!("{} is read-only; {advice}", file.display())));
            }
        }
        for change in &self.changes {
            let backup = change.apply()?.map(|backup| format!(" (it was: {})", backup.display()));
            let done = Line::of(style::GOOD, "Wrote ").and(style::PLAIN, change.summary());
            output::lines(&[done.and(style::DIM, backup.unwrap_or_default())])?;
        }
        for (program, arguments) in &self.commands {
            run(program, arguments)?;
            output::lines(&[
                Line::of(style::GOOD, "Ran ").and(style::PLAIN, command_line(program, arguments))
            ])?;
        }
        self.finish()
    }

    fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.commands.is_empty()
    }

    fn finish(self) -> Result<(), Failure> {
        if self.is_empty() {
            output::line("Everything is in place already.")?;
        }
        self.advice.iter().try_for_each(|text| output::line(text).map(drop))
    }
}

impl Change {
    fn summary(&self) -> String {
        match self {
            Self::Edit { file, .. } => file.display().to_string(),
            Self::Mirror { folder, new, obsolete } => {
                let written = format!("{} in {}", words::count(new.len(), "file"), folder.display());
                if obsolete.is_empty() {
                    written
                } else {
                    format!("{written}, less {}", words::count(obsolete.len(), "obsolete file"))
                }
            }
        }
    }

    /// Returns the backup.
    fn apply(&self) -> Result<Option<PathBuf>, Failure> {
        match self {
            Self::Mirror { new, obsolete, .. } => {
                obsolete.iter().try_for_each(|file| fs::remove_file(file).map_err(cannot("remove", file)))?;
                new.iter().try_for_each(|(file, content)| write(file, content)).map(|()| None)
            }
            Self::Edit { file, old, new } => {
                let backup = old.as_ref().map(|_| back_up(file)).transpose()?;
                write(file, new.as_bytes()).map(|()| backup)
            }
        }
    }
}

fn run(program: &str, arguments: &[String]) -> Result<(), Failure> {
    let ran = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let ran = ran.map_err(cannot("run", Path::new(program)))?;
    if ran.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(if ran.stderr.is_empty() { &ran.stdout } else { &ran.stderr });
    Err(Failure::failed(format!("`{}` failed ({}):\n{said}", command_line(program, arguments), ran.status)))
}

fn command_line(program: &str, arguments: &[String]) -> String {
    arguments.iter().fold(program.to_owned(), |line, argument| format!("{line} {}", quoted(argument)))
}

/// Gives `None` if there is no such file.
pub fn read(file: &Path) -> Result<Option<String>, Failure> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(cannot("read", file)),
    }
}

/// Writes in place, which follows a link and keeps the permissions.
fn write(file: &Path, content: &[u8]) -> Result<(), Failure> {
    file.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(file, content))
        .map_err(cannot("write", file))
}

/// The backup goes beside the file, and never over an earlier backup.
fn back_up(file: &Path) -> Result<PathBuf, Failure> {
    let (mut backup, mut number) = (file.with_added_extension("before-sidekeep"), 1);
    while backup.symlink_metadata().is_ok() {
        number += 1;
        backup = file.with_added_extension(format!("before-sidekeep-{number}"));
    }
    fs::copy(file, &backup).map_err(cannot("write", &backup))?;
    Ok(backup)
}

fn list(folder: &Path, spared: &[&str], files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        match entry? {
            entry if spared.iter().any(|name| entry.file_name() == *name) => {}
            entry if entry.file_type()?.is_dir() => list(&entry.path(), &[], files)?,
            entry => files.push(entry.path()),
        }
    }
    Ok(())
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::failed(format!("cannot {verb} {}: {error}", path.display()))
}
