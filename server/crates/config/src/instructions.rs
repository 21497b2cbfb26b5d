//! `AGENTS.md`: what the user and the project tell the model.

use std::path::Path;

use sidekeep_protocol::Refusal;

use crate::Config;
use crate::source::Source;

pub(crate) fn apply(
    config: &mut Config,
    users: &Path,
    workspaces: &Path,
    root: &Path,
) -> Result<(), Refusal> {
    let mut sources = vec![Source::read(users)?];
    // The text goes to a provider unasked, so a cloned link must not choose a file of the user's.
    let inside = |target: &Path| root.canonicalize().is_ok_and(|root| target.starts_with(root));
    let mut ignore = |why| config.warnings.push(format!("{} is ignored: {why}", workspaces.display()));
    match workspaces.canonicalize() {
        Ok(target) if !inside(&target) => ignore("it is a link that leads out of the workspace"),
        Ok(target) if !target.is_file() => ignore("it is not a regular file"),
        Ok(target) => sources.push(Source::read(&target)?),
        Err(_) if workspaces.is_symlink() => ignore("it is a link that leads nowhere"),
        Err(_) => {}
    }
    let mut texts: Vec<_> = sources.iter().flatten().map(|source| source.text.trim()).collect();
    texts.retain(|text| !text.is_empty());
    texts.dedup();
    config.instructions = texts.join("\n\n");
    Ok(())
}
