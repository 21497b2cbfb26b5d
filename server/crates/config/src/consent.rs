//! What the user has agreed to for one workspace. It is kept beside their own settings, out of the
//! workspace's reach.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use sidekeep_domain::digest;
use sidekeep_permissions::check_rule;
use sidekeep_protocol::Refusal;
use sidekeep_protocol::methods::TrustStatus;

use crate::invalid;
use crate::source::Source;

#[derive(Clone, Debug, PartialEq)]
pub struct Consent {
    /// The workspace's settings.
    pub settings: PathBuf,
    /// A copy of them, as they were when the user trusted them.
    pub(crate) trusted: PathBuf,
    /// The rules that `always` has saved, one on each line.
    pub rules: PathBuf,
    /// What the user has trusted the workspace's other files to do.
    pub(crate) allowances: PathBuf,
    /// The folder of the copies of the settings from before commands.
    pub(crate) held: PathBuf,
}

/// Something that a project's file may do only with the user's trust.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Allowance {
    /// It is relative to the workspace's root.
    pub file: String,
    /// This is a phrase to print after "would", such as "send the model ../notes.md".
    pub what: String,
}

/// It takes one line, so that no name in it can pass for another allowance.
impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        format!("{} would {}", self.file, self.what).chars().try_for_each(|letter| {
            match letter.is_control() {
                true => write!(formatter, "{}", letter.escape_default()),
                false => write!(formatter, "{letter}"),
            }
        })
    }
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
            held: folder.join("held"),
            allowances: folder.join("trusted.json"),
        }
    }

    /// Replaces all that was trusted before.
    pub(crate) fn give_trust(&self, settings: Option<&str>, allowances: &[Allowance]) -> Result<(), Refusal> {
        let pairs: Vec<_> = allowances.iter().map(|allowance| [&allowance.file, &allowance.what]).collect();
        let list = (!pairs.is_empty()).then(|| format!("{:#}\n", serde_json::json!(pairs)));
        replace(&self.trusted, settings)?;
        replace(&self.allowances, list.as_deref())
    }

    pub fn revoke_trust(&self) -> Result<(), Refusal> {
        self.give_trust(None, &[])
    }

    pub fn save_rules(&self, rules: &[String]) -> Result<(), Refusal> {
        // An editor may have left the last line open.
        let is_open = Source::read(&self.rules)?.is_some_and(|source| !source.text.ends_with('\n'));
        let lines = format!("{}{}\n", if is_open { "\n" } else { "" }, rules.join("\n"));
        written(&self.rules, |file| {
            File::options().create(true).append(true).open(file)?.write_all(lines.as_bytes())
        })
    }

    pub(crate) fn trust_in(&self, settings: &Source) -> Result<TrustStatus, Refusal> {
        Ok(match Source::read(&self.trusted)? {
            None => TrustStatus::NotGiven,
            Some(trusted) if trusted.text == settings.text => TrustStatus::Given,
            Some(_) => TrustStatus::Outdated,
        })
    }

    /// A list that cannot be read allows nothing, and the next `trust` writes it anew.
    pub(crate) fn trusted_allowances(&self) -> Vec<Allowance> {
        let bytes = fs::read(&self.allowances).unwrap_or_default();
        let pairs: Vec<(String, String)> = serde_json::from_slice(&bytes).unwrap_or_default();
        pairs.into_iter().map(|(file, what)| Allowance { file, what }).collect()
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

/// With no text, the file is removed.
pub(crate) fn replace(file: &Path, text: Option<&str>) -> Result<(), Refusal> {
    written(file, |file| match text {
        Some(text) => fs::write(file, text),
        None => {
            fs::remove_file(file).or_else(|e| if e.kind() == ErrorKind::NotFound { Ok(()) } else { Err(e) })
        }
    })
}

fn written(file: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Refusal> {
    let done = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write(file));
    done.map_err(|error| invalid(format!("cannot write {}: {error}", file.display())))
}
