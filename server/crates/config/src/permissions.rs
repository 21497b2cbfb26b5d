//! The `[permissions]` section, which both the user and a workspace may have.

use sidekeep_domain::Permissions;
use sidekeep_permissions::check_rule;
use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::Policy;

use crate::Config;
use crate::entry::Entry;
use crate::wording::quoted;

const EDIT: [(&str, Policy); 3] = [("allow", Policy::Allow), ("ask", Policy::Ask), ("deny", Policy::Deny)];
const SHELL: [(&str, Policy); 4] =
    [("auto", Policy::Auto), ("allow", Policy::Allow), ("ask", Policy::Ask), ("deny", Policy::Deny)];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    User,
    /// The workspace is not trusted, so it may only tighten the permissions.
    Workspace,
}

pub(crate) fn apply(config: &mut Config, section: &Entry, author: Author) -> Result<(), Refusal> {
    let table = section.table(&[
        "edit",
        "shell",
        "allow",
        "deny",
        "command_variables",
        "mcp_variables",
        "command_reads",
    ])?;
    let Permissions { edit, shell, allow, deny } = &mut config.settings.permissions;
    let mut ignored = Vec::new();
    let mut ignore = |entry: &Entry| {
        config.warnings.push(entry.remark(
            "is ignored: a workspace may only tighten your permissions, until `sidekeep trust` or `/trust`",
        ));
    };
    for (key, policy, choices) in [("edit", edit, &EDIT[..]), ("shell", shell, &SHELL[..])] {
        let Some(entry) = table.get(key) else { continue };
        match entry.one_of(choices)? {
            looser if author == Author::Workspace && looser < *policy => ignore(entry),
            wanted => *policy = wanted,
        }
    }
    for (key, list) in config.exposure.lists() {
        let Some(entry) = table.get(key) else { continue };
        let wanted = entry.strings()?;
        if author == Author::User {
            *list = wanted;
        } else {
            ignored.push(entry.remark("is ignored: only your own config.toml can set it"));
        }
    }
    deny.extend(table.read("deny", rules)?.unwrap_or_default());
    if let Some(entry) = table.get("allow") {
        match rules(entry)? {
            looser if author == Author::Workspace && !looser.is_empty() => ignore(entry),
            wanted => allow.extend(wanted),
        }
    }
    config.warnings.append(&mut ignored);
    Ok(())
}

fn rules(list: &Entry) -> Result<Vec<String>, Refusal> {
    list.list(|entry| {
        let rule = entry.string()?;
        check_rule(rule).map_err(|problem| entry.error(format!("has {}, which {problem}", quoted(rule))))?;
        Ok(rule.to_owned())
    })
}
