//! The `[permissions]` section, which both the user and a workspace may have.

use sidekeep_domain::Permissions;
use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::Policy;

use crate::Config;
use crate::entry::Entry;

const EDIT: [(&str, Policy); 3] = [("allow", Policy::Allow), ("ask", Policy::Ask), ("deny", Policy::Deny)];
const SHELL: [(&str, Policy); 4] =
    [("auto", Policy::Auto), ("allow", Policy::Allow), ("ask", Policy::Ask), ("deny", Policy::Deny)];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    User,
    /// It may only tighten.
    Workspace,
}

pub(crate) fn apply(config: &mut Config, section: &Entry, author: Author) -> Result<(), Refusal> {
    let table = section.table(&["edit", "shell", "allow", "deny"])?;
    let Permissions { edit, shell } = &mut config.settings.permissions;
    let mut ignore = |entry: &Entry| {
        config.warnings.push(entry.remark("is ignored: a workspace may only tighten your permissions"));
    };
    for (key, policy, choices) in [("edit", edit, &EDIT[..]), ("shell", &mut *shell, &SHELL[..])] {
        let Some(entry) = table.get(key) else { continue };
        match entry.one_of(choices)? {
            looser if author == Author::Workspace && looser < *policy => ignore(entry),
            wanted => *policy = wanted,
        }
    }
    if let Some(entry) = table.get("allow")
        && !entry.list(Entry::string)?.is_empty()
        && author == Author::Workspace
    {
        ignore(entry);
    }
    if let Some(entry) = table.get("deny")
        && !entry.list(Entry::string)?.is_empty()
        && *shell != Policy::Deny
    {
        *shell = Policy::Ask;
        config
            .warnings
            .push(entry.remark("is not enforced by this version, so every command needs approval"));
    }
    Ok(())
}
