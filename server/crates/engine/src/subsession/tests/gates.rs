use ErrorCode::*;
use sidekeep_domain::{Role, RoleTools, SubsessionSettings, Tier};
use sidekeep_protocol::facts::{self, NodeReported, Place};
use sidekeep_protocol::{SessionId, limits};

use super::*;
use crate::subsession::{Parent, Tree, check_write, plan_spawn};

/// The tree of the session `root`. Its nodes are `n1`, `n2` and so on.
struct Family {
    tree: Tree,
    rules: SubsessionSettings,
    root_tools: Vec<String>,
}

impl Family {
    fn new() -> Self {
        let root_tools = sidekeep_tools::catalog().names().map(str::to_owned).collect();
        Self { tree: Tree::default(), rules: SubsessionSettings::default(), root_tools }
    }

    fn spawn(&mut self, parent: &str, changes: Value) -> Result<NodeSpawned, Refusal> {
        let parent_id = SessionId::from(parent);
        let limits = match parent {
            "root" => Parent::root(&parent_id, &self.root_tools, &self.rules),
            _ => Parent::node(self.tree.node(&parent_id)?)?,
        };
        let plan = plan_spawn(&self.tree, &limits, &brief(changes), &self.rules, sidekeep_tools::catalog())?;
        let node_id = SessionId(format!("n{}", self.tree.nodes().count() + 1));
        let (brief, tools, overlaps) = (plan.brief, plan.tools, plan.overlaps);
        let node =
            NodeSpawned { node_id, parent_id, brief, tools, read_only: false, overlaps, grant: Vec::new() };
        self.tree.apply(&record(1, node.clone()));
        Ok(node)
    }

    #[track_caller]
    fn expect(&mut self, parent: &str, changes: Value, refusal: Option<ErrorCode>) {
        assert_eq!(code(self.spawn(parent, changes.clone())), refusal, "{changes}");
    }

    fn close(&mut self, node: &str, status: &str) {
        let report = json!({ "kind": "final", "summary": "x" });
        let closed: facts::NodeClosed =
            payload(json!({ "node_id": node, "status": status, "report": report }));
        self.tree.apply(&record(1, closed));
    }

    fn add_role(&mut self, name: &str, depth_cap: u32, tools: &[&str]) {
        let tools = RoleTools::Named(tools.iter().map(|name| (*name).to_owned()).collect());
        self.rules.roles.insert(name.into(), Role { tier: Tier::Main, depth_cap, ..Role::leaf(tools) });
    }
}

fn lead(scope: &str) -> Value {
    json!({ "role": "lead", "depth": 1, "scope": [scope] })
}

#[test]
fn a_brief_with_every_fault_meets_the_gates_in_their_order() {
    let mut family = Family::new();
    family.expect("root", json!({}), None);
    (family.rules.max_concurrent, family.rules.tree_budget) = (1, 1500);
    family.root_tools.retain(|tool| tool != "shell");
    family.add_role("rogue", 0, &["shell", "subsession_spawn"]);
    family.add_role("scribe", 0, &["write"]);

    let mut changes = json!({ "mission": "", "role": "nobody", "depth": 1 });
    for (refusal, mend) in [
        (BriefInvalid, json!({ "mission": "x" })),
        (RoleUnknown, json!({ "role": "rogue" })),
        (RoleUnsafe, json!({ "role": "worker" })),
        (DepthExceeded, json!({ "depth": 0 })),
        (ToolFilterViolation, json!({ "role": "scribe" })),
        (ScopeOverlap, json!({ "scope": ["docs/**"] })),
        (BudgetExceeded, json!({ "tokenCap": 500 })),
        (ConcurrencyExceeded, json!({})),
    ] {
        family.expect("root", changes.clone(), Some(refusal));
        changes = with(changes, mend);
    }
    family.rules.max_concurrent = 2;
    family.expect("root", changes, None);
}

#[test]
fn depth_is_bounded_by_the_role_and_by_what_the_parent_has_left() {
    let mut family = Family::new();
    family.expect("root", with(lead("**"), json!({ "depth": 2 })), Some(DepthExceeded));
    family.expect("root", lead("src/**"), None);
    family.expect("n1", lead("src/**"), Some(DepthExceeded));
    family.expect("n1", json!({ "role": "lead" }), None);
    family.expect("n2", json!({}), Some(DepthExceeded));
}

#[test]
fn a_leaf_gets_no_tool_that_starts_children_and_no_child_one_that_its_parent_lacks() {
    let mut family = Family::new();
    let starts =
        |node: NodeSpawned| node.tools.iter().filter(|name| name.starts_with("subsession_s")).count();
    assert_eq!(starts(family.spawn("root", lead("a")).unwrap()), 2);
    assert_eq!(starts(family.spawn("root", with(lead("b"), json!({ "depth": 0 }))).unwrap()), 0);

    family.add_role("planner", 1, &["read", "grep", "glob", "subsession_spawn"]);
    family.expect("root", json!({ "role": "planner", "depth": 1 }), None);
    let refusal = family.spawn("n3", json!({})).unwrap_err();
    assert_eq!(refusal.code, ToolFilterViolation);
    assert_eq!(refusal.details["tools"], json!(["write", "edit", "shell"]));
    family.expect("n3", json!({ "role": "reviewer" }), None);
}

#[test]
fn an_overlap_names_the_sibling_and_the_globs_and_is_recorded_if_allowed() {
    let mut family = Family::new();
    family.expect("root", json!({}), None);
    let scope = json!({ "scope": ["docs/**", "**/*.rs", "src/a.md"] });
    let refusal = family.spawn("root", scope.clone()).unwrap_err();
    assert_eq!(json!(refusal.details), json!({ "sibling": "n1", "paths": ["**/*.rs", "src/a.md"] }));

    let allowed = family.spawn("root", with(scope, json!({ "allowOverlap": true }))).unwrap();
    assert_eq!(allowed.overlaps, ["n1".into()]);
    family.close("n1", "done");
    family.close("n2", "failed");
    family.expect("root", json!({}), None);
}

#[test]
fn a_scope_lies_within_its_parents_even_with_allow_overlap() {
    let mut family = Family::new();
    family.expect("root", lead("src/**/*.rs"), None);
    family.expect("n1", json!({ "scope": ["src/**"], "allowOverlap": true }), Some(ScopeViolation));
    family.expect("n1", json!({ "scope": ["src/main.rs", "src/a/*.rs"] }), None);
}

#[test]
fn the_caps_of_running_children_must_fit_the_budget_to_the_token() {
    let mut family = Family::new();
    let capped = |scope: &str, cap: u64| json!({ "scope": [scope], "tokenCap": cap });
    family.expect("root", lead("src/**"), None);
    family.expect("n1", capped("src/a", 600), None);
    family.expect("n1", capped("src/b", 401), Some(BudgetExceeded));
    family.expect("n1", capped("src/b", 400), None);
    family.close("n2", "done");
    family.expect("n1", capped("src/c", 600), None);
    family.expect("root", capped("b", u64::MAX), Some(BudgetExceeded));
    family.expect("root", capped("b", 1_999_001), Some(BudgetExceeded));
    family.expect("root", capped("b", 1_999_000), None);
}

#[test]
fn slots_are_counted_for_each_parent_and_for_the_tree_and_closing_frees_one() {
    let mut family = Family::new();
    (family.rules.max_concurrent, family.rules.max_total) = (2, 3);
    let small = |scope: &str| json!({ "scope": [scope], "tokenCap": 1 });
    family.expect("root", lead("src/**"), None);
    family.expect("root", small("a"), None);
    family.expect("root", small("b"), Some(ConcurrencyExceeded));
    family.expect("n1", small("src/a"), None);
    family.expect("n1", small("src/b"), Some(ConcurrencyExceeded));
    family.close("n2", "blocked");
    family.expect("n1", small("src/b"), None);
}

#[test]
fn a_tree_has_a_last_node() {
    let mut family = Family::new();
    for number in 1..=limits::NODES {
        family.expect("root", json!({}), None);
        family.close(&format!("n{number}"), "done");
    }
    family.expect("root", json!({}), Some(LimitExceeded));
}

#[test]
fn only_unfinished_work_is_continued_once_and_by_its_nearest_running_ancestor() {
    let mut family = Family::new();
    let continuing = |node: &str| json!({ "continues": node });
    family.expect("root", continuing("n1"), Some(NodeNotFound));
    family.expect("root", lead("**"), None);
    family.expect("n1", json!({}), None);
    for (number, status) in (2..).zip(["failed", "blocked", "retired", "orphaned"]) {
        let node = format!("n{number}");
        family.expect("n1", continuing(&node), Some(NotSucceedable));
        family.close(&node, status);
        assert_eq!(family.tree.blocked().count(), usize::from(status == "blocked"));
        family.expect("root", continuing(&node), Some(BriefInvalid));
        family.expect("n1", continuing(&node), None);
        family.expect("n1", continuing(&node), Some(NotSucceedable));
        assert_eq!(family.tree.blocked().count(), 0);
    }
    family.close("n6", "orphaned");
    family.close("n1", "done");
    family.expect("n1", json!({}), Some(NodeClosed));
    family.expect("root", continuing("n1"), Some(NotSucceedable));
    family.expect("root", continuing("n6"), None);
}

#[test]
fn a_write_stays_in_its_own_scope_and_out_of_a_running_childs() {
    let mut family = Family::new();
    family.expect("root", lead("src/**"), None);
    family.expect("n1", json!({ "scope": ["src/a/**"] }), None);
    let may = |family: &Family, writer: &str, path, place| {
        let scope = family.tree.node(&writer.into()).ok().map(|node| &node.spawned.brief.scope[..]);
        check_write(&family.tree, &writer.into(), scope, path, place).is_ok()
    };
    for (path, owner) in [("README.md", "root"), ("src/lib.rs", "n1"), ("src/a/b.rs", "n2")] {
        for writer in ["root", "n1", "n2"] {
            assert_eq!(may(&family, writer, path, Place::Workspace), writer == owner, "{writer}: {path}");
        }
    }
    family.close("n2", "done");
    assert!(may(&family, "n1", "src/a/b.rs", Place::Workspace));
    family.expect("root", json!({ "scope": ["**"], "allowOverlap": true }), None);
    assert!(!may(&family, "n3", "/elsewhere/a", Place::Outside));
    assert!(may(&family, "root", "/elsewhere/a", Place::Outside));
}

#[test]
fn a_node_shows_its_last_fifty_reports() {
    let mut family = Family::new();
    family.expect("root", json!({}), None);
    let reported: NodeReported =
        payload(json!({ "node_id": "n1", "report": { "kind": "progress", "summary": "x" } }));
    (1..=60).for_each(|sequence| family.tree.apply(&record(sequence, reported.clone())));
    assert!(family.tree.node(&"n1".into()).unwrap().reports.iter().map(|report| report.0).eq(11..=60));
}
