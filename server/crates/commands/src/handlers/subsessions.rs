//! Looking at the subsessions, and letting a blocked one go on.

use sidekeep_protocol::facts::NodeStatus;
use sidekeep_protocol::methods::{
    Choice, Front, FrontAction, Grant, Handover, NodeView, Succeed, Tree, TreeView,
};
use sidekeep_protocol::transcript::{Action, Item, Topic};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};
use sidekeep_view::safe::reveal;
use sidekeep_view::words;

use super::sessions::find;
use crate::invocation::{Invocation, Outcome, first_word, usage};
use crate::reply;
use crate::run::Caller;

pub async fn tree(call: &mut Invocation) -> Outcome {
    let session_id = call.session()?;
    if matches!(call.front, Some(Front::Terminal | Front::Vscode | Front::Neovim)) {
        return Ok(reply::action(FrontAction::ShowTree));
    }
    let tree = call.call(&Tree { session_id }).await?;
    let mut options: Vec<_> =
        tree.nodes.iter().filter(|node| tree.blocked.contains(&node.node_id)).map(blocked).collect();
    let section = (!options.is_empty()).then(|| "All of them".to_owned());
    let mut all = Vec::new();
    add_children(&tree, &tree.root_id, 0, &mut all);
    options.extend(all.into_iter().map(|option| Choice { section: section.clone(), ..option }));
    Ok(reply::choices("subsessions", "Subsessions", options, "This session has delegated nothing."))
}

fn add_children(tree: &TreeView, parent: &SessionId, depth: usize, options: &mut Vec<Choice>) {
    let mission = |id: &SessionId| {
        let node = tree.nodes.iter().find(|node| node.node_id == *id);
        node.map_or("another".to_owned(), |node| words::quoted(&node.title))
    };
    for node in tree.nodes.iter().filter(|node| node.parent_id == *parent) {
        let status = words::node_status(node.status, node.held);
        options.push(Choice {
            label: format!("{status} · {}: {}", node.role, words::first_line(&node.title)),
            command: format!("/handover {}", node.node_id),
            description: Some(words::node_facts(node, mission)),
            detail: node.report.as_ref().map(|report| words::first_line(&report.summary)),
            depth: Some(depth),
            actions: actions(node),
            ..Choice::default()
        });
        add_children(tree, &node.node_id, depth + 1, options);
    }
}

fn blocked(node: &NodeView) -> Choice {
    let blockers = node.report.iter().flat_map(|report| &report.blockers);
    // The prefix keeps a model's words from passing for a grant.
    let blockers = blockers.map(|blocker| format!("blocker: {}", words::first_line(blocker)));
    let granted = node.grant.iter().map(|rule| format!("was granted `{}`", reveal(rule)));
    let needed = node.needs.iter().map(|rule| format!("needs the grant `{}`", reveal(rule)));
    let lines: Vec<_> = blockers.chain(granted).chain(needed).collect();
    Choice {
        label: words::first_line(&node.title),
        command: format!("/succeed {} --needed", node.node_id),
        detail: Some(lines.join("\n")).filter(|lines| !lines.is_empty()),
        section: Some("Blocked, and waiting for you".to_owned()),
        actions: actions(node),
        ..Choice::default()
    }
}

fn actions(node: &NodeView) -> Vec<Action> {
    let id = &node.node_id;
    let mut actions = vec![
        reply::button("Read its transcript", format!("/transcript {id}")),
        reply::button("Open its handover, to copy", format!("/handover {id}")),
    ];
    if node.successor.is_none() && !matches!(node.status, NodeStatus::Running | NodeStatus::Done) {
        let rules: Vec<_> =
            node.grant.iter().chain(&node.needs).map(|rule| format!("`{}`", reveal(rule))).collect();
        if !rules.is_empty() {
            let label = format!("Start a successor, and grant it {}", rules.join(", "));
            actions.push(reply::button(label, format!("/succeed {id} --needed")));
        }
        actions.push(reply::button("Start a successor with no grant", format!("/succeed {id} --no-grant")));
    }
    actions
}

pub async fn handover(call: &mut Invocation) -> Outcome {
    let name = match call.given() {
        Some(name) => name,
        None if call.has_dialogs() => return offer_handovers(call).await,
        None => return tree(call).await,
    };
    let node_id = find(call, &name).await?.session_id;
    let name = format!("handover-{node_id}.md");
    Ok(reply::action(FrontAction::ShowText { name, text: call.call(&Handover { node_id }).await?.text }))
}

async fn offer_handovers(call: &mut Invocation) -> Outcome {
    let tree = call.call(&Tree { session_id: call.session()? }).await?;
    let mut options = Vec::new();
    add_children(&tree, &tree.root_id, 0, &mut options);
    Ok(reply::choices("subsessions", "Whose handover?", options, "This session has delegated nothing."))
}

/// A grant does not pass to a successor by itself, which would then block on what its predecessor was allowed.
pub async fn succeed(call: &mut Invocation) -> Outcome {
    let Some(line) = call.given() else { return tree(call).await };
    let (name, rule) = first_word(&line);
    let node_id = find(call, name).await?.session_id;
    let nodes = call.call(&Tree { session_id: node_id.clone() }).await?.nodes;
    let node = nodes.into_iter().find(|node| node.node_id == node_id);
    let node =
        node.ok_or_else(|| Refusal::new(ErrorCode::NodeNotFound, format!("{node_id} is no subsession.")))?;
    let mission = words::quoted(&node.title);
    let rules = match rule {
        "" => node.grant,
        "--no-grant" => Vec::new(),
        "--needed" => node.grant.into_iter().chain(node.needs).collect(),
        _ if rule.starts_with("--") => return Err(usage("/succeed takes a rule, --needed or --no-grant.")),
        _ => node.grant.into_iter().chain([rule.to_owned()]).collect(),
    };
    let grant = (!rules.is_empty()).then_some(Grant::Rules(rules));
    let successor = call.call(&Succeed { node_id, patch: None, grant }).await?.node_id;
    let note = reply::item(Topic::Subsession, format!("A successor continues {mission}."));
    Ok(reply::items(vec![Item { linked_session: Some(successor), ..note }]))
}
