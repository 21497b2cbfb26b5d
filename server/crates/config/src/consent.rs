//! What the user has agreed to for one workspace. It is kept beside their own settings, out of the
//! workspace's reach.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use sidekeep_domain::{Catalog, digest};
use sidekeep_permissions::check_rule;
use sidekeep_protocol::Refusal;

use crate::source::Source;
use crate::{Config, invalid, user};

#[derive(Clone, Debug, PartialEq)]
pub struct Consent {
    /// The workspace's settings.
    pub settings: PathBuf,
    /// A copy of them, as they were when the user trusted them.
    pub(crate) trusted: PathBuf,
    /// The rules that `always` has saved, one on each line.
    pub rules: PathBuf,
    user_file: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The workspace has no settings of its own.
    NotNeeded,
    NotGiven,
    /// It was given to an earlier text.
    Outdated,
    Given,
}

impl Consent {
    pub fn of(user_file: &Path, root: &Path) -> Self {
        let name: String = root.file_name().unwrap_or_default().to_string_lossy().chars().take(40).collect();
        let hash = digest(root.as_os_str().as_encoded_bytes());
        let folder = user_file.with_file_name("workspaces").join(format!("{name}-{hash}"));
        Self {
            settings: root.join(".sidekeep/config.toml"),
            trusted: folder.join("trusted.toml"),
            rules: folder.join("allow.txt"),
            user_file: user_file.to_owned(),
        }
    }

    pub fn trust(&self) -> Result<Trust, Refusal> {
        Source::read(&self.settings)?.map_or(Ok(Trust::NotNeeded), |source| self.trust_in(&source))
    }

    /// Returns the text that is now trusted. Settings that would not load are refused.
    pub fn give_trust(&self, tools: Catalog) -> Result<Option<String>, Refusal> {
        let Some(source) = Source::read(&self.settings)? else { return Ok(None) };
        let mut config = Config::defaults(self.user_file.clone(), tools);
        Source::read(&self.user_file)?
            .iter()
            .chain([&source])
            .try_for_each(|source| user::apply(&mut config, source))?;
        written(&self.trusted, |file| fs::write(file, &source.text)).map(|()| Some(source.text))
    }

    pub fn revoke_trust(&self) -> Result<(), Refusal> {
        written(&self.trusted, |file| {
            fs::remove_file(file).or_else(|e| if e.kind() == ErrorKind::NotFound { Ok(()) } else { Err(e) })
        })
    }

    pub fn save_rules(&self, rules: &[String]) -> Result<(), Refusal> {
        // An editor may have left the last line open.
        let is_open = Source::read(&self.rules)?.is_some_and(|source| !source.text.ends_with('\n'));
        let lines = format!("{}{}\n", if is_open { "\n" } else { "" }, rules.join("\n"));
        written(&self.rules, |file| {
            File::options().create(true).append(true).open(file)?.write_all(lines.as_bytes())
        })
    }

    pub(crate) fn trust_in(&self, settings: &Source) -> Result<Trust, Refusal> {
        Ok(match Source::read(&self.trusted)? {
            None => Trust::NotGiven,
            Some(trusted) if trusted.text == settings.text => Trust::Given,
            Some(_) => Trust::Outdated,
        })
    }

    pub(crate) fn saved_rules(&self) -> Result<Vec<String>, Refusal> {
        let text = Source::read(&self.rules)?.map(|source| source.text).unwrap_or_default();
        let lines = text
            .lines()
            .map(str::trim)
            .zip(1..)
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let rule = |(line, number): (&str, usize)| match check_rule(line) {
            Ok(()) => Ok(line.to_owned()),
            Err(problem) => Err(invalid(format!("{}:{number}: this rule {problem}", self.rules.display()))),
        };
        lines.map(rule).collect()
    }
}

fn written(file: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Refusal> {
    let done = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write(file));
    done.map_err(|error| invalid(format!("cannot write {}: {error}", file.display())))
}
