//! `sidekeep tree`, `handover` and `succeed`.

mod follow;

use clap::Args;
use serde_json::{Map, Value};
use sidekeep_protocol::methods::{self, Events, Grant, NodeView, TreeView};
use sidekeep_protocol::{Refusal, Sequence, SessionId};

use super::arguments::{Format, Session};
use super::choice::{self, Choice, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::{Workspace, quoted};
use crate::cli::output::{self, Reader};
use crate::client::Client;
use crate::client::pages::Pages;
use crate::show::{Line, nodes, style, words};

#[derive(Args)]
pub struct Tree {
    #[command(flatten)]
    session: Session,
    /// Show each change, until the session stops working
    #[arg(long, short)]
    follow: bool,
    /// Print every subsession's checkpoints as JSON Lines
    #[arg(long, conflicts_with = "follow")]
    checkpoints: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Handover {
    /// The subsession's id, or the start of it
    node: String,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Succeed {
    /// The subsession's id, or the start of it
    node: String,
    /// Allow this successor a command, read:GLOB or write:GLOB; may be repeated
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    grant: Vec<String>,
    /// Fields that replace those of the old brief, such as '{"tokenCap": 400000}'
    #[arg(long, value_name = "JSON", value_parser = object)]
    patch: Option<Value>,
    #[command(flatten)]
    format: Format,
}

pub async fn tree(workspace: &Workspace, options: Tree) -> Result<Exit, Failure> {
    let mut client = workspace.reader("tree");
    let session = choice::find(&mut client, options.session.prefix.as_deref(), Purpose::Look).await?;
    let root = session.root().clone();
    if options.checkpoints {
        print_checkpoints(&mut client, &root).await?;
    } else if options.follow && workspace.service_pid().await?.is_some() {
        return follow::follow(workspace, client, root, options.format).await;
    } else {
        let snapshot = TreeSnapshot::take(&mut client, &root).await?;
        snapshot.print(workspace, options.format)?;
        if snapshot.is_moving && workspace.service_pid().await?.is_none() {
            remark_on_the_stop(workspace, &root);
        }
    }
    Ok(Exit::Done)
}

pub async fn handover(workspace: &Workspace, options: Handover) -> Result<Exit, Failure> {
    let mut client = workspace.reader("handover");
    let node_id = Choice::load(&mut client).await?.node(&options.node)?.session_id.clone();
    let note = client.call(&methods::Handover { node_id }).await?;
    if options.format.json {
        output::json(note)?;
    } else {
        output::print(|screen| screen.stream(&note.text))?;
    }
    Ok(Exit::Done)
}

/// Only the id goes to stdout, as with `run --detach`.
pub async fn succeed(workspace: &Workspace, options: Succeed) -> Result<Exit, Failure> {
    let choice = Choice::load(&mut workspace.reader("succeed")).await?;
    let old = choice.node(&options.node)?;
    let grant = (!options.grant.is_empty()).then_some(Grant::Rules(options.grant));
    let request = methods::Succeed { node_id: old.session_id.clone(), patch: options.patch, grant };
    let new = workspace.worker("succeed").call(&request).await?;
    if options.format.json {
        output::json(new)?;
        return Ok(Exit::Done);
    }
    output::line(&new.node_id.0)?;
    let root = old.root();
    let (old, resume) = (&old.session_id, workspace.session_command("resume", root));
    output::remark(Line::default(), &format!("It continues {old}. To wait for the answer: {resume}"));
    Ok(Exit::Done)
}

/// A tree, and how its root stands.
pub struct TreeSnapshot {
    pub tree: TreeView,
    heading: Line,
    /// More may happen without a person's help.
    is_moving: bool,
}

impl TreeSnapshot {
    /// `id` is any session of the tree.
    pub async fn take(client: &mut Client, id: &SessionId) -> Result<Self, Refusal> {
        let mut tree = client.call(&methods::Tree { session_id: id.clone() }).await?;
        let state = choice::state(client, &tree.root_id).await?.state;
        let is_moving = state.status == sidekeep_protocol::Status::Running;
        if !is_moving && tree.nodes.iter().any(nodes::is_running) {
            // Its last nodes may have closed between the two looks.
            tree = client.call(&methods::Tree { session_id: id.clone() }).await?;
        }
        let heading = Line::of(style::ACCENT, format!("{}  ", tree.root_id))
            .and(style::of_status(state.status), words::status(state.status))
            .and(style::BOLD, format!("  {}", state.title));
        Ok(Self { tree, heading, is_moving })
    }

    pub fn rows(&self, width: usize) -> Vec<Line> {
        let rows = [self.heading.clone()].into_iter().chain(nodes::rows(&self.tree));
        rows.map(|row| row.clip(width)).collect()
    }

    /// Gives the tree's rows and the queue, whose commands are never cut.
    pub fn lines(&self, workspace: &Workspace, width: usize) -> Vec<Line> {
        [self.rows(width), queue(workspace, &self.tree)].concat()
    }

    fn print(&self, workspace: &Workspace, format: Format) -> Result<Reader, Failure> {
        if format.json {
            output::json(&self.tree)
        } else {
            output::lines(&self.lines(workspace, output::width()))
        }
    }
}

/// The blocked nodes that wait for a person, each after an empty line.
pub fn queue(workspace: &Workspace, tree: &TreeView) -> Vec<Line> {
    blocked(tree).flat_map(|node| queue_entry(workspace, node)).collect()
}

fn blocked(tree: &TreeView) -> impl Iterator<Item = &NodeView> {
    tree.nodes.iter().filter(|node| tree.blocked.contains(&node.node_id))
}

fn queue_entry(workspace: &Workspace, node: &NodeView) -> Vec<Line> {
    nodes::blocked(node, &advice(workspace, node))
}

/// The command that continues the first blocked node.
pub fn first_advice(workspace: &Workspace, tree: &TreeView) -> Option<String> {
    blocked(tree).next().map(|node| advice(workspace, node))
}

/// A grant does not pass to a successor, which would block on what its predecessor was allowed.
fn advice(workspace: &Workspace, node: &NodeView) -> String {
    let rules = node.grant.iter().chain(&node.needs);
    let grants: String = rules.map(|rule| format!(" --grant {}", quoted(rule))).collect();
    workspace.command(&format!("succeed {}{grants}", node.node_id))
}

async fn print_checkpoints(client: &mut Client, root: &SessionId) -> Result<(), Failure> {
    for node in client.call(&methods::Tree { session_id: root.clone() }).await?.nodes {
        let all = Events::after(node.node_id, Sequence::default());
        let mut pages = Pages::new(all).of_types(&["SubsessionCheckpoint"]);
        while let Some(events) = pages.next(client).await? {
            if output::json_lines(&events)? == Reader::Gone {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn remark_on_the_stop(workspace: &Workspace, root: &SessionId) {
    let resume = workspace.session_command("resume", root);
    output::remark(Line::default(), &format!("The service is not running. To go on: {resume}"));
}

fn object(text: &str) -> Result<Value, String> {
    let fields = serde_json::from_str::<Map<String, Value>>(text);
    fields.map(Value::Object).map_err(|error| format!("it must be a JSON object: {error}"))
}
