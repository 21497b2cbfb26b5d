//! The instructions, skills, commands and agents that were found, and what was passed over.

use std::collections::BTreeMap;

use sidekeep_config::{Config, Found};

use super::finding::{Check, Finding};
use crate::cli::workspace::Workspace;

pub fn check(workspace: &Workspace, config: &Config) -> Vec<Finding> {
    let target = &workspace.target;
    let survey = config.survey(&target.workspace, target.persons_folder(), sidekeep_commands::is_built_in);
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Found { kind, folder, name } in &survey.found {
        groups.entry((*kind, folder)).or_default().push(name);
    }
    let found = groups.into_iter().map(|((kind, folder), names)| {
        Check::Found.ok(format!("{} in {}: {}", kind.plural(), folder.display(), names.join(", ")))
    });
    found.chain(survey.passed_over.iter().map(|why| Check::Skipped.warning(why))).collect()
}
