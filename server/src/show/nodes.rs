//! Subsessions: a tree's rows, and its blocked queue.

use anstyle::Style;
use sidekeep_protocol::facts::NodeStatus;
use sidekeep_protocol::methods::{NodeView, TreeView};
use sidekeep_protocol::{SessionId, TokenTotals};
pub use sidekeep_view::words::node_status as status;

use super::safe::reveal;
use super::{Line, style, words};

/// A node, and the tree's lines that come before its own row and before the rows under that.
struct Placed<'a> {
    node: &'a NodeView,
    branch: String,
    margin: String,
}

pub fn is_running(node: &NodeView) -> bool {
    node.status == NodeStatus::Running
}

/// These rows have the ids, which the commands for subsessions take.
pub fn facts(node: &NodeView) -> String {
    words::node_facts(node, SessionId::to_string)
}

pub fn colour(status: NodeStatus) -> Style {
    match status {
        NodeStatus::Running => style::ACCENT,
        NodeStatus::Done => style::GOOD,
        NodeStatus::Failed => style::BAD,
        NodeStatus::Blocked => style::WARNING,
        NodeStatus::Retired | NodeStatus::Orphaned => style::DIM,
    }
}

/// Gives for each node a row of facts, its mission, and what it last recorded.
pub fn rows(tree: &TreeView) -> Vec<Line> {
    if tree.nodes.is_empty() {
        return vec![Line::of(style::DIM, "No subsessions.")];
    }
    let mut rows = Vec::new();
    for Placed { node, branch, margin } in place(tree) {
        rows.push(
            Line::of(style::DIM, branch)
                .and(style::ACCENT, format!("{}  ", node.node_id))
                .and(colour(node.status), status(node.status, node.held))
                .and(style::BOLD, format!("  {}: ", node.role))
                .and(style::PLAIN, &node.title),
        );
        let margin = Line::of(style::DIM, margin);
        rows.push(margin.clone().then(Line::start_of(style::DIM, &facts(node))));
        rows.extend(
            node.report
                .iter()
                .map(|report| margin.clone().then(Line::start_of(style::PLAIN, &report.summary))),
        );
    }
    if tree.usage != TokenTotals::default() {
        rows.push(Line::of(style::DIM, format!("In all: {}", words::usage(tree.usage))));
    }
    rows
}

/// The entry begins with an empty line. `command` starts the successor.
pub fn blocked(node: &NodeView, command: &str) -> Vec<Line> {
    let heading = Line::of(style::WARNING.bold(), "Blocked: ")
        .and(style::ACCENT, &node.node_id.0)
        .and(style::PLAIN, format!(" ({}: {})", node.role, node.title));
    let reasons = node.report.iter().flat_map(|report| match report.blockers.as_slice() {
        [] => std::slice::from_ref(&report.summary),
        blockers => blockers,
    });
    // The margin keeps a model's words from passing for our advice.
    let reason = |text: &String| Line::of(style::WARNING, "  │ ").and(style::PLAIN, reveal(text));
    let lead = if node.needs.is_some() { "To allow that and go on" } else { "Once that is settled" };
    let advice = Line::of(style::DIM, format!("  {lead}: ")).and(style::BOLD, command);
    [Line::default(), heading].into_iter().chain(reasons.map(reason)).chain([advice]).collect()
}

/// Each node comes before its children, and those before its next sibling.
fn place(tree: &TreeView) -> Vec<Placed<'_>> {
    let below = |parent: &SessionId, margin: &str| -> Vec<Placed> {
        let last_first = tree.nodes.iter().rev().filter(|node| node.parent_id == *parent);
        let placed = last_first.enumerate().map(|(from_end, node)| {
            let (branch, trunk) = if from_end == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            Placed { node, branch: format!("{margin}{branch}"), margin: format!("{margin}{trunk}") }
        });
        placed.collect()
    };
    let (mut placed, mut left) = (Vec::new(), below(&tree.root_id, ""));
    while let Some(mut next) = left.pop() {
        let children = below(&next.node.node_id, &next.margin);
        next.margin.push_str(if children.is_empty() { "  " } else { "│ " });
        left.extend(children);
        placed.push(next);
    }
    placed
}
