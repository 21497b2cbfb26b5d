//! What was found of a person's set-up, and what was passed over, for `doctor`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::reading::{Granted, Owner, Reading};
use crate::{Config, commands, instructions};

/// The keys of Claude Code's settings that a person may count on, each with what to do without it.
const FOREIGN_SETTINGS: [(&str, &str); 3] = [
    ("hooks", "its hooks do not run; `/verify` checks each turn, and `notify` tells of its end"),
    ("permissions", "its permissions, deny rules included, do not apply; put them in [permissions]"),
    ("enabledPlugins", "its plugins are not loaded; link their skills into a folder of skills"),
];
const FOREIGN_HOOKS: [&str; 3] = [".codex/hooks.json", ".cursor/hooks.json", ".github/hooks"];
const FOREIGN_INSTRUCTIONS: [&str; 5] =
    [".cursorrules", ".cursor/rules", ".github/copilot-instructions.md", ".windsurfrules", "GEMINI.md"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    pub found: Vec<Found>,
    /// Each names a file, and says why it or a part of it is not used.
    pub passed_over: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub kind: Kind,
    pub folder: PathBuf,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Instructions,
    Import,
    Rule,
    Skill,
    Command,
    Agent,
}

impl Kind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Import => "imports",
            Self::Rule => "rules",
            Self::Skill => "skills",
            Self::Command => "commands",
            Self::Agent => "agents",
        }
    }
}

impl Config {
    /// Adds to what loading found all that is read only on demand, for a person in `folder`. It does not repeat
    /// `warnings`.
    pub fn survey(&self, root: &Path, folder: &str, is_built_in: fn(&str) -> bool) -> Survey {
        let mut reading = self.reading(root);
        reading.survey = self.survey.clone();
        instructions::survey_down_to(self, &mut reading, folder);
        reading.granted = Granted::Only(self.consent(root).trusted_allowances());
        commands::survey(&mut reading, is_built_in);
        note_other_agents(&mut reading);

        let mut survey = reading.survey;
        survey
            .passed_over
            .extend(reading.warnings.into_iter().filter(|warning| !self.warnings.contains(warning)));
        survey.passed_over.sort();
        survey.passed_over.dedup();
        survey
    }
}

fn note_other_agents(reading: &mut Reading) {
    let root = reading.root;
    let users = reading.home.map(|home| (home.join(".claude/settings.json"), Owner::User));
    let projects = ["settings.json", "settings.local.json"]
        .map(|name| (root.join(".claude").join(name), Owner::Project));
    for (file, owner) in users.into_iter().chain(projects) {
        let Some(source) = reading.file(&file, owner) else { continue };
        let settings: Value = match serde_json::from_str(&source.text) {
            Ok(settings) => settings,
            Err(error) => {
                reading.pass_over(
                    &file,
                    format!("it is not valid JSON ({error}), and any hooks in it do not run"),
                );
                continue;
            }
        };
        for (key, why) in FOREIGN_SETTINGS {
            if settings[key].as_object().is_some_and(|entries| !entries.is_empty()) {
                reading.pass_over(&file, why);
            }
        }
    }
    let folders = reading.home.into_iter().chain([root]);
    for file in
        folders.flat_map(|folder| FOREIGN_HOOKS.map(|name| folder.join(name))).filter(|file| file.exists())
    {
        reading.pass_over(&file, "another agent's hooks do not run");
    }
    for file in FOREIGN_INSTRUCTIONS.map(|name| root.join(name)) {
        if file.exists() && reading.take(&file) {
            reading.pass_over(&file, "it is not read; import what should count from AGENTS.md, as @PATH");
        }
    }
}
