//! What parents, children and people are told.

use sidekeep_protocol::facts::{Brief, NodeClosed, NodeSpawned, NodeStatus, SubsessionCheckpoint};
use sidekeep_protocol::{Refusal, SessionId};

use super::{Node, Tree};
use crate::context::excerpt;
use crate::view::title;

/// The limit on each part of what a successor is told of its predecessor.
const SEED_BYTES: usize = 2000;
const LISTED_NODES: usize = 20;
const SCOPE_BYTES: usize = 200;

pub(crate) const REMINDER: &str = "You stopped without a final report. Call subsession_report with kind \"final\" now, or you will be counted as failed.";

/// A child's first message.
pub(crate) fn brief_text(
    NodeSpawned { brief, grant, read_only, .. }: &NodeSpawned,
    seed: Option<&str>,
) -> String {
    let Brief { role, mission, scope, token_cap, report, verify, .. } = brief;
    let parts = [
        format!(
            "{mission}\n\n---\n{}Your role is {role}, and you have {token_cap} tokens.\n",
            include_str!("brief.md")
        ),
        match read_only {
            true => {
                "You may change nothing, and run only commands that read, such as `git diff`.\n".to_owned()
            }
            false => list("You may change only these files", scope),
        },
        list("Before you report done, each of these must exit 0 after your last edit", verify),
        list("The user has allowed you", grant),
        list("A done report needs these sections", &report.sections),
        format!("A report may have {} tokens.\n", report.max_tokens),
        seed.map(|seed| format!("\n{seed}")).unwrap_or_default(),
    ];
    parts.concat().trim_end().to_owned()
}

/// All of a child that its parent ever sees.
pub(crate) fn report_text(node: &Node, closed @ NodeClosed { node_id, status, .. }: &NodeClosed) -> String {
    let Brief { role, mission, .. } = &node.spawned.brief;
    let head =
        format!("[Final report of subsession {node_id} ({role}: {}): {}]", title(mission), status.name());
    format!("{head}\n{}", report_body(closed)).trim_end().to_owned()
}

fn report_body(NodeClosed { report, files, has_more_files, .. }: &NodeClosed) -> String {
    let names: Vec<_> = files
        .iter()
        .map(String::as_str)
        .chain(has_more_files.then_some("perhaps others, which `git status` shows"))
        .collect();
    let files =
        if names.is_empty() { String::new() } else { format!("Changed files: {}\n", names.join(", ")) };
    let sections: String = report.sections.iter().map(|(name, text)| format!("{name}: {text}\n")).collect();
    format!("{}\n{sections}{}{files}", report.summary, list("Blockers", &report.blockers))
}

/// Lists a parent's running children and its latest closed ones, with nothing that they wrote but a phase.
pub(crate) fn children_text(tree: &Tree, parent: &SessionId) -> String {
    let mut children: Vec<_> = tree.children(parent).collect();
    children.reverse();
    children.sort_by_key(|node| node.status != NodeStatus::Running);
    let line = |node: &&Node| {
        let Brief { role, mission, .. } = &node.spawned.brief;
        let phase = node.checkpoint.as_ref().map(|pointer| format!(", in the phase {:?}", pointer.phase));
        format!(
            "{} ({role}: {}): {}{}\n",
            node.id(),
            title(mission),
            node.status.name(),
            phase.unwrap_or_default()
        )
    };
    let lines: String = children.iter().take(LISTED_NODES).map(line).collect();
    match children.first().map(|node| node.status) {
        None => "[You have no children.]".to_owned(),
        Some(NodeStatus::Running) => lines + "[To wait for a report, reply without calls.]",
        Some(_) => lines,
    }
}

/// Tells a child whose check has failed who else may be the cause.
pub(crate) fn other_writers_text(tree: &Tree, child: &SessionId) -> Option<String> {
    let describe = |node: &Node| {
        let Brief { mission, scope, .. } = &node.spawned.brief;
        format!("{} ({}) in {}", node.id(), title(mission), excerpt(&scope.join(", "), SCOPE_BYTES))
    };
    let writers: Vec<_> = tree.other_writers(child).take(LISTED_NODES).map(describe).collect();
    (!writers.is_empty()).then(|| {
        let heading =
            "These subsessions are changing files too, so a failure in theirs may pass if you run it again";
        list(heading, &writers).trim_end().to_owned()
    })
}

/// Where a node's work stands, in bounded space and with nothing of its transcript.
pub(crate) fn seed(node: &Node, checkpoint: Option<&SubsessionCheckpoint>) -> String {
    let mut head = format!("This continues subsession {}, which is {}.\n", node.id(), node.status.name());
    if node.status == NodeStatus::Done {
        head += &format!("Its mission was: {}\n", excerpt(&node.spawned.brief.mission, SEED_BYTES));
    }
    let report = node.closed.as_ref().map(|closed| format!("Its final report: {}", report_body(closed)));
    let checkpoint = node.checkpoint.as_ref().zip(checkpoint).map(|(pointer, checkpoint)| {
        let SubsessionCheckpoint { phase, status, decisions, next } = checkpoint;
        let head = format!("Its last checkpoint ({}), in the phase {phase:?}: {status}\n", pointer.event_id);
        [head, list("Decisions", decisions), list("Next", next)].concat()
    });
    let parts = report.into_iter().chain(checkpoint).map(|part| excerpt(&part, SEED_BYTES).into_owned());
    [head].into_iter().chain(parts).collect()
}

/// A note that a person can paste into any session.
pub fn handover(node: &Node, checkpoint: Option<&SubsessionCheckpoint>) -> String {
    let Brief { mission, scope, verify, .. } = &node.spawned.brief;
    format!(
        "Mission: {mission}\n{}{}\n{}",
        list("Scope", scope),
        list("Verify", verify),
        seed(node, checkpoint)
    )
}

/// A tool's error holds the same code as a method's.
pub(crate) fn refusal_text(refusal: &Refusal) -> String {
    format!("{}: {}", refusal.code.name(), refusal.message)
}

fn list(heading: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("{heading}:\n- {}\n", items.join("\n- ")) }
}
