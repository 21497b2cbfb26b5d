//! Whether a child may start, and where it may write.

use serde_json::{Value, json};
use sidekeep_domain::{
    Catalog, Descriptor, Effect, Offer, PathGlob, Role, RoleTools, SubsessionSettings, Tier,
};
use sidekeep_protocol::facts::{Brief, NodeStatus, Place};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, limits};

use super::brief::invalid;
use super::{Node, Tree, read_brief};
use crate::context::common_mcp_rules;

/// Whoever is to have the child, with the limits that pass down from it.
pub(crate) struct Parent<'a> {
    pub id: &'a SessionId,
    pub depth: u32,
    pub tools: &'a [String],
    /// A root has no scope, since it has the whole workspace.
    pub scope: Option<&'a [String]>,
    pub budget: u64,
    /// It may change nothing, so neither may its child.
    pub is_planning: bool,
}

pub(crate) struct Spawn {
    pub brief: Brief,
    pub tier: Tier,
    pub tools: Vec<String>,
    pub read_only: bool,
    pub overlaps: Vec<SessionId>,
}

/// Refusals come in this order, so the same brief always gets the same error.
pub(crate) fn plan_spawn(
    tree: &Tree,
    parent: &Parent,
    brief: &Value,
    rules: &SubsessionSettings,
    catalog: Catalog,
) -> Result<Spawn, Refusal> {
    let brief = read_brief(brief)?;
    check_predecessor(tree, parent, &brief)?;
    let role = find_role(rules, &brief.role)?;
    if role.read_only && !brief.verify.is_empty() {
        return Err(invalid(
            "verify",
            "cannot be run by a read-only role. Leave it out, or choose a role that writes",
        ));
    }
    check_safe(&brief.role, role, catalog)?;
    parent.check_depth(&brief, role)?;
    let tools = parent.tools_for(&brief, role, catalog)?;
    let overlaps = check_scope(tree, parent, &brief, role)?;
    check_budget(tree, parent, brief.token_cap)?;
    check_concurrency(tree, parent, rules)?;
    Ok(Spawn { brief, tier: role.tier, tools, read_only: role.read_only, overlaps })
}

/// `scope` is the writer's own, if it is a child.
pub(crate) fn check_write(
    tree: &Tree,
    writer: &SessionId,
    scope: Option<&[String]>,
    path: &str,
    place: Place,
) -> Result<(), Refusal> {
    // Every session's commands can write there, whatever its scope.
    if place == Place::Sandbox {
        return Ok(());
    }
    let holds = |scope: &[String]| place != Place::Outside && globs(scope).any(|glob| glob.matches(path));
    let violation = |message| Err(Refusal::new(ErrorCode::ScopeViolation, message));
    if let Some(scope) = scope.filter(|scope| !holds(scope)) {
        return violation(format!("{path} is outside your scope ({})", scope.join(", ")));
    }
    match tree.owners_below(writer).find(|child| holds(&child.spawned.brief.scope)) {
        Some(child) => {
            violation(format!("{path} is in the scope of subsession {}; wait for its report", child.id()))
        }
        None => Ok(()),
    }
}

impl<'a> Parent<'a> {
    pub fn root(id: &'a SessionId, tools: &'a [String], rules: &SubsessionSettings) -> Self {
        Self {
            id,
            depth: limits::TREE_DEPTH,
            tools,
            scope: None,
            budget: rules.tree_budget,
            is_planning: false,
        }
    }

    pub fn node(node: &'a Node) -> Result<Self, Refusal> {
        let (id, brief) = (node.id(), &node.spawned.brief);
        if node.status != NodeStatus::Running {
            return Err(super::member::closed(id, node.status));
        }
        Ok(Self {
            id,
            depth: brief.depth,
            tools: &node.spawned.tools,
            scope: Some(&brief.scope),
            budget: brief.token_cap,
            is_planning: node.spawned.read_only,
        })
    }

    pub fn free_budget(&self, tree: &Tree) -> u64 {
        let caps = tree.running_children(self.id).map(|child| child.spawned.brief.token_cap);
        caps.fold(self.budget, u64::saturating_sub)
    }

    fn check_depth(&self, brief: &Brief, role: &Role) -> Result<(), Refusal> {
        let (depth, cap) = (brief.depth, role.depth_cap);
        let message = match self.depth.checked_sub(1) {
            None => "this subsession is a leaf, and may have no children".to_owned(),
            Some(_) if depth > cap => format!("depth is {depth}, but the role {} allows {cap}", brief.role),
            Some(left) if depth > left => format!("depth is {depth}, but its parent leaves it {left}"),
            Some(_) => return Ok(()),
        };
        Err(Refusal::new(ErrorCode::DepthExceeded, message))
    }

    fn tools_for(&self, brief: &Brief, role: &Role, catalog: Catalog) -> Result<Vec<String>, Refusal> {
        let has = |tool: &Descriptor| {
            let is_it = |name: &String| name == tool.name() || catalog.twin_of(name) == Some(tool.name());
            let may_pass_down = !self.is_planning || role.read_only || !tool.effect.may_change_files();
            may_pass_down && self.tools.iter().any(is_it)
        };
        let is_wanted =
            |tool: &Descriptor| role.allows(tool) && (brief.depth > 0 || tool.effect != Effect::Delegates);
        // A role that goes by effect makes do with those tools of each effect that its parent has.
        let can_do_without = |tool: &Descriptor| match role.tools {
            RoleTools::ByEffect(_) if tool.effect == Effect::Fetches => true,
            RoleTools::ByEffect(_) if role.read_only && tool.effect == Effect::RunsCommands => true,
            RoleTools::ByEffect(_) => {
                catalog.iter().any(|other| other.effect == tool.effect && is_wanted(other) && has(other))
            }
            RoleTools::Named(_) => tool.effect == Effect::Reports,
        };
        let is_lacking = |tool: &&Descriptor| is_wanted(tool) && !has(tool) && !can_do_without(tool);
        let lacking: Vec<_> = catalog.iter().filter(is_lacking).map(Descriptor::name).collect();
        if lacking.is_empty() {
            let is_given = |tool: &&Descriptor| {
                tool.effect == Effect::Reports
                    || (has(tool) && (is_wanted(tool) || tool.offer == Offer::Inherited))
            };
            let tools = catalog.iter().filter(is_given).map(|tool| tool.name().to_owned());
            let own_rules = if self.is_planning { &[] } else { self.tools };
            return Ok(tools.chain(common_mcp_rules(&role.mcp_tools, own_rules)).collect());
        }
        let message =
            format!("the role {} has tools that its parent lacks: {}", brief.role, lacking.join(", "));
        Err(Refusal::new(ErrorCode::ToolFilterViolation, message).with("tools", lacking))
    }
}

fn check_predecessor(tree: &Tree, parent: &Parent, brief: &Brief) -> Result<(), Refusal> {
    let Some(id) = &brief.continues else { return Ok(()) };
    let node = tree.node(id)?;
    if tree.guardian(node) != parent.id {
        return Err(invalid("continues", &format!("names {id}, which is not this session's child")));
    }
    let why = match (&node.successor, node.status) {
        (Some(successor), _) => format!("is already continued by {successor}"),
        (None, NodeStatus::Running) => "is running".to_owned(),
        (None, NodeStatus::Done) if brief.mission == node.spawned.brief.mission => {
            "is done with this mission, and no new one was given".to_owned()
        }
        (None, _) => return Ok(()),
    };
    let message = format!("subsession {id} {why}, so it cannot have a new successor");
    Err(Refusal::new(ErrorCode::NotSucceedable, message).with("nodeId", id.0.clone()))
}

fn find_role<'a>(rules: &'a SubsessionSettings, name: &str) -> Result<&'a Role, Refusal> {
    rules.roles.get(name).ok_or_else(|| {
        let roles: Vec<_> = rules.roles.keys().map(String::as_str).collect();
        let message = format!("there is no role {name:?}; the roles are: {}", roles.join(", "));
        Refusal::new(ErrorCode::RoleUnknown, message).with("role", name)
    })
}

fn check_safe(name: &str, role: &Role, catalog: Catalog) -> Result<(), Refusal> {
    let Some(tool) = role.unsafe_tool(catalog) else { return Ok(()) };
    let message = format!("the role {name} has depth cap 0, yet has the tool {tool}");
    Err(Refusal::new(ErrorCode::RoleUnsafe, message).with("role", name))
}

/// Returns the siblings that the brief is allowed to overlap.
fn check_scope(tree: &Tree, parent: &Parent, brief: &Brief, role: &Role) -> Result<Vec<SessionId>, Refusal> {
    let those_that = |test: &dyn Fn(&PathGlob) -> bool| -> Vec<&str> {
        brief
            .scope
            .iter()
            .filter(|text| PathGlob::new(text).is_ok_and(|glob| test(&glob)))
            .map(String::as_str)
            .collect()
    };
    if let Some(outer) = parent.scope {
        let limits: Vec<_> = globs(outer).collect();
        let paths = those_that(&|glob| !glob.lies_within(&limits));
        if !paths.is_empty() {
            let message =
                format!("{} is not within its parent's scope ({})", paths.join(", "), outer.join(", "));
            return Err(Refusal::new(ErrorCode::ScopeViolation, message).with("paths", paths));
        }
    }
    let mut overlaps = Vec::new();
    for sibling in tree.owners_below(parent.id).filter(|_| !role.read_only) {
        let taken: Vec<_> = globs(&sibling.spawned.brief.scope).collect();
        let paths = those_that(&|glob| taken.iter().any(|taken| taken.overlaps(glob)));
        if !paths.is_empty() && !brief.allow_overlap {
            let message = format!(
                "{} overlaps the scope of the running subsession {}; narrow it, wait, or set allowOverlap",
                paths.join(", "),
                sibling.id()
            );
            return Err(Refusal::new(ErrorCode::ScopeOverlap, message)
                .with("sibling", json!(sibling.id()))
                .with("paths", paths));
        }
        overlaps.extend((!paths.is_empty()).then(|| sibling.id().clone()));
    }
    Ok(overlaps)
}

fn check_budget(tree: &Tree, parent: &Parent, cap: u64) -> Result<(), Refusal> {
    let left = parent.free_budget(tree);
    if cap <= left {
        return Ok(());
    }
    let message =
        format!("tokenCap is {cap}, but only {left} of its parent's budget of {} is free", parent.budget);
    Err(Refusal::new(ErrorCode::BudgetExceeded, message).with("available", left))
}

fn check_concurrency(tree: &Tree, parent: &Parent, rules: &SubsessionSettings) -> Result<(), Refusal> {
    let counts = [
        (tree.running_children(parent.id).count(), rules.max_concurrent, "its parent", "max_concurrent"),
        (tree.running().count(), rules.max_total, "this tree", "max_total"),
    ];
    if let Some((count, limit, whose, key)) =
        counts.into_iter().find(|(count, limit, ..)| *count >= *limit as usize)
    {
        let message = format!("{whose} already has {count} running (subsessions.{key}); wait for a report");
        return Err(Refusal::new(ErrorCode::ConcurrencyExceeded, message).with("limit", limit));
    }
    if tree.nodes().count() >= limits::NODES {
        let message = format!("this session has had {} subsessions; go on in a fork of it", limits::NODES);
        return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::NODES));
    }
    Ok(())
}

/// The first gate has checked the scope, so each of its globs parses.
fn globs(scope: &[String]) -> impl Iterator<Item = PathGlob> {
    scope.iter().filter_map(|text| PathGlob::new(text).ok())
}
