//! Copies of a workspace's settings from before a command that could change them, as `git stash` can.
//!
//! What a copy restricts holds until the user trusts the workspace as it then is. The copy is made first, so that
//! neither a command that still runs nor a crash leaves a moment without it.

use std::fs;
use std::path::{Path, PathBuf};

use sidekeep_domain::digest;
use sidekeep_protocol::Refusal;

use crate::consent::replace;
use crate::source::Source;
use crate::{Consent, invalid};

/// The extensions of a copy whose command runs, or has changed the settings.
const RUNNING: &str = "running";
const CHANGED: &str = "changed";
/// The extension of an empty file that says that a command brought the settings of its name.
const MADE: &str = "made";
const COPIES: usize = 256;

impl Consent {
    /// Copies the settings before a command runs. `call` is a path that no other call has, and that stays the same
    /// after a restart.
    pub fn hold_settings(&self, call: &Path) -> Result<(), Refusal> {
        self.hold(&self.copy(call.as_os_str().as_encoded_bytes(), RUNNING))
    }

    /// Settles the copy once its command has ended. If the settings are as they were, the user's own edits count at
    /// once again.
    pub fn release_settings(&self, call: &Path) -> Result<(), Refusal> {
        let running = self.copy(call.as_os_str().as_encoded_bytes(), RUNNING);
        let now = Source::read(&self.settings).ok().flatten().map(|source| source.text);
        let Some(before) = Source::read(&running)? else { return Ok(()) };
        if now.as_ref() == Some(&before.text) {
            return replace(&running, None);
        }
        replace(&self.copy(before.text.as_bytes(), CHANGED), Some(&before.text))?;
        let is_put_back = now.as_ref().is_some_and(|now| self.copy(now.as_bytes(), CHANGED).exists());
        if let Some(now) = now.as_ref().filter(|_| !is_put_back) {
            replace(&self.copy(now.as_bytes(), MADE), Some(""))?;
        }
        replace(&running, None)?;
        // After `git stash pop`, all is as if no command had changed anything.
        if let Some(now) = now.filter(|_| is_put_back && self.files(&[RUNNING]).is_empty()) {
            for mark in self.files(&[MADE]) {
                replace(&mark.with_extension(CHANGED), None)?;
                replace(&mark, None)?;
            }
            replace(&self.copy(now.as_bytes(), CHANGED), None)?;
        }
        Ok(())
    }

    /// Says whether a command found these settings in place, and no command wrote them. Otherwise a command could
    /// bring back trust that had lapsed.
    pub(crate) fn were_left_by_the_user(&self, settings: &Source) -> Result<bool, Refusal> {
        let was_found = self.held_settings(None)?.iter().any(|copy| copy.text == settings.text);
        Ok(was_found && !self.copy(settings.text.as_bytes(), MADE).exists())
    }

    /// The copies that differ from `now`, each once.
    pub(crate) fn held_settings(&self, now: Option<&str>) -> Result<Vec<Source>, Refusal> {
        let read = || self.copies().iter().map(|copy| Source::read(copy)).collect::<Result<Vec<_>, _>>();
        let mut copies = read()?;
        // A copy that has gone since it was listed may have a new name.
        if copies.iter().any(Option::is_none) {
            copies.extend(read()?);
        }
        let mut texts: Vec<_> = copies.into_iter().flatten().map(|copy| copy.text).collect();
        texts.retain(|text| Some(text.as_str()) != now);
        texts.sort();
        texts.dedup();
        Ok(texts.into_iter().map(|text| Source { path: self.settings.clone(), text }).collect())
    }

    /// Removes the copies that the user has been shown.
    pub(crate) fn give_up_held(&self, shown: &[Source]) -> Result<(), Refusal> {
        for copy in self.copies() {
            if Source::read(&copy)?.is_some_and(|copy| shown.iter().any(|source| source.text == copy.text)) {
                replace(&copy, None)?;
            }
        }
        self.files(&[MADE]).iter().try_for_each(|mark| replace(mark, None))
    }

    fn hold(&self, copy: &Path) -> Result<(), Refusal> {
        // Settings that cannot be read restrict nothing that could be kept.
        let Ok(Some(settings)) = Source::read(&self.settings) else { return Ok(()) };
        if copy.exists() {
            return Ok(());
        }
        if self.copies().len() >= COPIES {
            let file = self.settings.display();
            return Err(invalid(format!(
                "commands have changed {file} too often; the user must run `sidekeep trust`"
            )));
        }
        replace(copy, Some(&settings.text))
    }

    fn copy(&self, key: &[u8], extension: &str) -> PathBuf {
        self.held.join(format!("{}.{extension}", digest(key)))
    }

    fn copies(&self) -> Vec<PathBuf> {
        self.files(&[RUNNING, CHANGED])
    }

    fn files(&self, extensions: &[&str]) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.held).into_iter().flatten().flatten().map(|entry| entry.path());
        files
            .filter(|file| extensions.iter().any(|wanted| file.extension() == Some(wanted.as_ref())))
            .collect()
    }
}
