//! `AGENTS.md`: what the user and the project tell the model.

use std::path::{Path, PathBuf};

use sidekeep_protocol::Refusal;

use crate::Config;
use crate::source::Source;

/// The first that a folder has counts.
pub(crate) const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

pub(crate) fn apply(config: &mut Config, users_folder: &Path, root: &Path) -> Result<(), Refusal> {
    let mut sources =
        vec![instructions_file(users_folder).map(|file| Source::read(&file)).transpose()?.flatten()];
    if let Some(file) = instructions_file(root) {
        match Source::inside(&file, root) {
            Ok(target) => sources.push(Source::read(&target)?),
            Err(warning) => config.warnings.push(warning),
        }
    }
    let mut texts: Vec<_> = sources.iter().flatten().map(|source| source.text.trim()).collect();
    texts.retain(|text| !text.is_empty());
    texts.dedup();
    config.instructions = texts.join("\n\n");
    Ok(())
}

pub fn instructions_file(folder: &Path) -> Option<PathBuf> {
    NAMES.into_iter().map(|name| folder.join(name)).find(|file| file.symlink_metadata().is_ok())
}

/// Those of a folder below the root, under a heading that says where they hold. The error is a warning.
pub fn nested_instructions(root: &Path, folder: &str) -> Result<Option<String>, String> {
    let Some(file) = instructions_file(&root.join(folder)) else { return Ok(None) };
    let source = Source::read(&Source::inside(&file, root)?).map_err(|refusal| refusal.message)?;
    let text = source.as_ref().map(|source| source.text.trim()).filter(|text| !text.is_empty());
    Ok(text.map(|text| format!("For files under {folder}/:\n\n{text}")))
}
