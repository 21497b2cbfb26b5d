//! What parents, children and people are told.

use sidekeep_protocol::Refusal;
use sidekeep_protocol::facts::{Brief, NodeClosed, Report, SubsessionCheckpoint};

use super::Node;
use crate::context::excerpt;
use crate::view::title;

/// For each of the two parts of a successor's seed.
const SEED_BYTES: usize = 2000;

pub(crate) const REMINDER: &str = "You stopped without a final report. Call subsession_report with kind \"final\" now, or you will be counted as failed.";

/// A child's first message.
pub(crate) fn brief_text(brief: &Brief, grant: &[String], seed: Option<&str>) -> String {
    let Brief { role, mission, scope, token_cap, report, verify, .. } = brief;
    let parts = [
        format!(
            "{mission}\n\n---\n{}Your role is {role}, and you have {token_cap} tokens.\n",
            include_str!("brief.md")
        ),
        list("You may change only these files", scope),
        list("Before you report done, each of these must exit 0 after your last edit", verify),
        list("The user has allowed you", grant),
        list("A done report needs these sections", &report.sections),
        format!("A report may have {} tokens.\n", report.max_tokens),
        seed.map(|seed| format!("\n{seed}")).unwrap_or_default(),
    ];
    parts.concat().trim_end().to_owned()
}

/// All of a child that its parent ever sees.
pub(crate) fn report_text(node: &Node, NodeClosed { node_id, status, report, .. }: &NodeClosed) -> String {
    let Brief { role, mission, .. } = &node.spawned.brief;
    let head =
        format!("[Final report of subsession {node_id} ({role}: {}): {}]", title(mission), status.name());
    format!("{head}\n{}", report_body(report)).trim_end().to_owned()
}

fn report_body(report: &Report) -> String {
    let sections: String = report.sections.iter().map(|(name, text)| format!("{name}: {text}\n")).collect();
    format!("{}\n{sections}{}", report.summary, list("Blockers", &report.blockers))
}

/// Where a node's work stands, in bounded space and with nothing of its transcript.
pub(crate) fn seed(node: &Node, checkpoint: Option<&SubsessionCheckpoint>) -> String {
    let head = format!("This continues subsession {}, which is {}.\n", node.id(), node.status.name());
    let report = node
        .closed
        .as_ref()
        .map(|NodeClosed { report, .. }| format!("Its final report: {}", report_body(report)));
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
