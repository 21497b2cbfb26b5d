//! The `[subsessions]` section, and its table of roles.

use sidekeep_domain::{Catalog, Role, RoleTools, SubsessionSettings, Tier};
use sidekeep_protocol::{Refusal, limits};

use crate::entry::Entry;
use crate::providers::tools;

pub(crate) fn apply(
    settings: &mut SubsessionSettings,
    section: &Entry,
    catalog: Catalog,
) -> Result<(), Refusal> {
    let table = section.table(&["max_concurrent", "max_total", "tree_budget", "retire_timeout", "roles"])?;
    table.set("max_concurrent", &mut settings.max_concurrent, Entry::count)?;
    table.set("max_total", &mut settings.max_total, Entry::count)?;
    table.set("tree_budget", &mut settings.tree_budget, |entry| entry.count().map(u64::from))?;
    table.set("retire_timeout", &mut settings.retire_timeout, Entry::duration)?;
    for entry in table.read("roles", Entry::entries)?.unwrap_or_default() {
        let role = role(&entry, settings.roles.get(entry.key).cloned(), catalog)?;
        settings.roles.insert(entry.key.to_owned(), role);
    }
    Ok(())
}

/// A built-in role keeps whatever is not set.
fn role(entry: &Entry, built_in: Option<Role>, catalog: Catalog) -> Result<Role, Refusal> {
    let table = entry.table(&["tier", "depth_cap", "tools", "read_only", "description", "prompt"])?;
    if built_in.is_none() && table.get("tools").is_none() {
        return Err(entry.error(r#"needs tools, such as ["read", "grep", "glob"]"#));
    }
    let mut role = built_in.unwrap_or_else(|| Role::leaf(RoleTools::Named(Vec::new())));
    let prose = |entry: &Entry| entry.string().map(|text| text.trim().to_owned());
    table.set("description", &mut role.description, prose)?;
    table.set("prompt", &mut role.prompt, prose)?;
    table.set("tier", &mut role.tier, |tier| tier.one_of(&[("main", Tier::Main), ("small", Tier::Small)]))?;
    table.set("depth_cap", &mut role.depth_cap, |cap| cap.number(0..=limits::TREE_DEPTH - 1))?;
    table.set("tools", &mut role.tools, |entry| tools(entry, catalog).map(RoleTools::Named))?;
    table.set("tools", &mut role.mcp_tools, crate::mcp::rules)?;
    if table.get("tools").is_some() {
        role.read_only = !role.has_a_tool_that_changes_files(catalog);
    }
    table.set("read_only", &mut role.read_only, Entry::boolean)?;
    match role.unsafe_tool(catalog) {
        Some(tool) => Err(entry.error(format!("has depth_cap 0, so it may not have the tool {tool}"))),
        None => Ok(role),
    }
}
