//! Lists and long texts, as files to read. A list stands in for a picker: each line has its own actions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sidekeep_protocol::facts::{Effort, NodeStatus};
use sidekeep_protocol::methods::{
    Commands, Diff, Handover, Models, NodeView, RevertPoints, Sessions, SlashCommand, Tree, TreeView,
};
use sidekeep_protocol::{Refusal, Sequence, SessionId, SessionState};

use super::invalid;
use super::order::{Action, Order, Subject, Verb};
use crate::client::Client;
use crate::client::pages::{NO_TURN, Pages, event_at, last_turn};
use crate::show::changes::Changes;
use crate::show::events::Rows;
use crate::show::safe::{defuse, defuse_lines, reveal};
use crate::show::{Line, Screen, changes, gist, nodes, style, words};

const EVENTS: usize = 1000;
const DIFF_BYTES: usize = 4 << 20;

pub struct Page {
    pub name: String,
    pub text: String,
    /// By line, counted from 0.
    pub actions: BTreeMap<usize, Vec<Action>>,
    pub cursor: usize,
    lines: usize,
}

impl Page {
    fn new(name: &str, text: String) -> Self {
        Self { name: name.to_owned(), lines: text.lines().count(), text, actions: BTreeMap::new(), cursor: 0 }
    }

    pub fn at_end(name: String, text: String) -> Self {
        Self { cursor: text.lines().count().saturating_sub(1), ..Self::new(&name, text) }
    }

    fn list(name: &str, heading: &str) -> Self {
        Self { cursor: 2, ..Self::new(name, format!("# {heading}\n\n")) }
    }

    fn row(&mut self, text: &str, actions: &[Action]) {
        if !actions.is_empty() {
            self.actions.insert(self.lines, actions.to_vec());
        }
        self.text.push_str(&defuse(text));
        self.text.push('\n');
        self.lines += 1;
    }

    fn section(&mut self, heading: &str) {
        ["", &format!("## {heading}"), ""].iter().for_each(|row| self.row(row, &[]));
    }

    fn choices(&mut self, verb: Verb, names: &[impl AsRef<str>], current: Option<&str>) {
        for name in names.iter().map(AsRef::as_ref) {
            let mark = if current == Some(name) { " · **current**" } else { "" };
            let choose = Order::new(verb, name).titled(format!("Use this {}", verb.name()));
            self.row(&format!("- {name}{mark}"), &[choose]);
        }
    }

    fn or_say(mut self, nothing: &str) -> Self {
        if self.actions.is_empty() {
            self.row(nothing, &[]);
        }
        self
    }
}

pub async fn sessions(client: &mut Client, current: Option<&SessionId>) -> Result<Page, Refusal> {
    let mut page = Page::list("sessions.md", "Sessions");
    for session in client.call(&Sessions::default()).await?.sessions {
        let id = &session.session_id;
        let actions = [
            Order::new(Verb::Switch, id).titled("Switch to this session"),
            Order::new(Verb::Transcript, id).titled("Read its transcript"),
        ];
        let title = if session.title.is_empty() { "untitled".to_owned() } else { brief(&session.title) };
        let (status, age) = (words::status(session.status), words::age(session.updated_at));
        let mark = if current == Some(id) { " · **current**" } else { "" };
        page.row(&format!("- {title} · {status} · {age} · `{id}`{mark}"), &actions);
        for more in session.detail.iter().chain(&session.recap) {
            page.row(&format!("  {}", brief(more)), &actions);
        }
    }
    Ok(page.or_say("There is none yet. Your first prompt begins one."))
}

pub fn folders(roots: &[PathBuf], current: &Path) -> Page {
    let mut page = Page::list("folders.md", "Workspace folders");
    let names: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
    page.choices(Verb::Folder, &names, current.to_str());
    page.or_say("The editor has none.")
}

pub async fn models(client: &mut Client, state: Option<&SessionState>) -> Result<Page, Refusal> {
    let list = client.call(&Models {}).await?;
    let mut page = Page::list("models.md", "Models");
    let model = state.and_then(|state| state.model.clone()).or(list.default);
    page.choices(Verb::Model, &list.models, model.as_deref());
    list.warnings.iter().for_each(|warning| page.row(&format!("- ! {warning}"), &[]));
    page.row("- For any other, send `/model PROVIDER/MODEL`.", &[]);
    page.section("Effort");
    let effort = state.and_then(|state| state.effort).map(gist::name);
    let efforts: Vec<_> = ["default"].into_iter().chain(Effort::NAMED.map(|(name, _)| name)).collect();
    page.choices(Verb::Effort, &efforts, effort.as_deref().or(Some("default")));
    Ok(page)
}

pub async fn commands(client: &mut Client) -> Result<Page, Refusal> {
    let list = client.call(&Commands::default()).await?;
    let mut page = Page::list("commands.md", "Your slash commands");
    for SlashCommand { name, description } in list.commands {
        let fill = Order::new(Verb::Prompt, format!("/{name}")).titled("Put it in the prompt");
        page.row(&format!("- `/{name}` {description}"), &[fill]);
    }
    list.warnings.iter().for_each(|warning| page.row(&format!("- ! {warning}"), &[]));
    Ok(page.or_say("You have written none."))
}

/// The newest first.
pub async fn history(client: &mut Client, id: SessionId) -> Result<Page, Refusal> {
    let mut page = Page::list("history.md", "Checkpoints and turns");
    for point in client.call(&RevertPoints { session_id: id.clone() }).await?.points {
        let row = format!("- `{}` · {} · {}", point.sequence, words::age(point.time), brief(&point.label));
        page.row(&row, &ways_back(&id, point.sequence));
    }
    Ok(page.or_say("There is none yet."))
}

/// The latest events, or with a number that one in full.
pub async fn events(client: &mut Client, id: SessionId, number: &str) -> Result<Page, Refusal> {
    let mut screen = Screen::in_memory();
    if !number.is_empty() {
        let missing = || invalid(format!("there is no event {number}"));
        let at = Sequence(number.parse().map_err(|_| missing())?);
        Rows::new(at).print_whole(&event_at(client, &id, at).await?.ok_or_else(missing)?, &mut screen);
        return Ok(Page::new(&format!("event-{at}.md"), screen.take()));
    }
    let (mut pages, mut events) = (Pages::backwards(&id, None, EVENTS), Vec::new());
    while events.len() < EVENTS
        && let Some(more) = pages.next(client).await?
    {
        events.extend(more);
    }
    let mut page = Page::list("events.log", "Events");
    let mut rows = Rows::new(events.first().map(|last| last.sequence).unwrap_or_default());
    for event in events.iter().take(EVENTS).rev() {
        let whole = Order::new(Verb::Events, event.sequence)
            .about(Subject::Session(id.clone()))
            .titled("Read this event");
        let actions: Vec<_> = [whole].into_iter().chain(ways_back(&id, event.sequence)).collect();
        rows.print(event, &mut screen);
        screen.take().lines().for_each(|row| page.row(row, &actions));
    }
    Ok(Page { cursor: page.lines - 1, ..page })
}

pub async fn diff(client: &mut Client, session_id: SessionId, all: bool) -> Result<Page, Refusal> {
    let turn_id =
        if all { None } else { Some(last_turn(client, &session_id).await?.ok_or_else(|| invalid(NO_TURN))?) };
    let mut files = Changes::new(Diff { session_id, turn_id, paths: None, after_path: None });
    let (mut screen, mut text) = (Screen::in_memory(), String::new());
    while let Some(page) = files.next(client).await? {
        if text.len() > DIFF_BYTES {
            files.warnings.push("There is more: `sidekeep diff` prints it all.".to_owned());
            break;
        }
        for file in page {
            files.head(&file, &mut screen);
            changes::print_patch(&defuse_lines(&file.diff), &mut screen);
        }
        text.push_str(&screen.take());
    }
    if text.is_empty() {
        text = if all { "# No changes.\n" } else { "# No changes in the last turn.\n" }.to_owned();
    }
    text.extend(files.warnings.iter().map(|warning| format!("# {}\n", defuse(warning))));
    Ok(Page::new("changes.diff", text))
}

pub async fn tree(client: &mut Client, session_id: SessionId) -> Result<Page, Refusal> {
    let tree = client.call(&Tree { session_id }).await?;
    let mut page = Page::list("subsessions.md", "Subsessions");
    branches(&tree, &tree.root_id, 0, &mut page);
    let blocked = tree.nodes.iter().filter(|node| tree.blocked.contains(&node.node_id));
    for (place, node) in blocked.enumerate() {
        if place == 0 {
            page.section("Blocked, and waiting for you");
            page.cursor = page.lines;
        }
        let actions = node_actions(node);
        page.row(&format!("- {} · `{}`", brief(&node.title), node.node_id), &actions);
        for blocker in node.report.iter().flat_map(|report| &report.blockers) {
            page.row(&format!("  - {}", brief(blocker)), &actions);
        }
        for (lead, rules) in [("was granted", &node.grant[..]), ("needs the grant", node.needs.as_slice())] {
            rules.iter().for_each(|rule| page.row(&format!("  - {lead} `{}`", reveal(rule)), &actions));
        }
    }
    Ok(page.or_say("This session has delegated nothing."))
}

pub async fn handover(client: &mut Client, node_id: SessionId) -> Result<Page, Refusal> {
    let note = client.call(&Handover { node_id: node_id.clone() }).await?;
    Ok(Page::new(&format!("handover-{node_id}.md"), defuse_lines(&note.text)))
}

fn branches(tree: &TreeView, parent: &SessionId, depth: usize, page: &mut Page) {
    for node in tree.nodes.iter().filter(|node| node.parent_id == *parent) {
        let (indent, actions) = ("  ".repeat(depth), node_actions(node));
        let (status, title, id) = (nodes::status(node.status, node.held), brief(&node.title), &node.node_id);
        let row =
            format!("{indent}- **{status}** · {}: {title} · {} · `{id}`", node.role, nodes::facts(node));
        page.row(&row, &actions);
        if let Some(report) = &node.report {
            page.row(&format!("{indent}  {}", brief(&report.summary)), &actions);
        }
        branches(tree, &node.node_id, depth + 1, page);
    }
}

fn node_actions(node: &NodeView) -> Vec<Action> {
    let id = &node.node_id;
    let mut actions = vec![
        Order::new(Verb::Transcript, id).titled("Read its transcript"),
        Order::new(Verb::Handover, id).titled("Open its handover, to copy"),
    ];
    if node.successor.is_none() && !matches!(node.status, NodeStatus::Running | NodeStatus::Done) {
        let succeed = |rules| Order::new(Verb::Succeed, id).about(Subject::Grant(rules));
        // A grant does not pass to a successor, which would block on what its predecessor was allowed.
        let rules: Vec<_> = node.grant.iter().chain(&node.needs).cloned().collect();
        if !rules.is_empty() {
            let shown: Vec<_> = rules.iter().map(|rule| format!("`{}`", reveal(rule))).collect();
            actions
                .push(succeed(rules).titled(format!("Start a successor, and grant it {}", shown.join(", "))));
        }
        actions.push(succeed(Vec::new()).titled("Start a successor with no grant"));
    }
    actions
}

fn ways_back(id: &SessionId, at: Sequence) -> Vec<Action> {
    let way = |verb, flag: &str, title: &str| {
        Order::new(verb, format!("{at} {flag}")).about(Subject::Session(id.clone())).titled(title)
    };
    vec![
        way(Verb::Revert, "--dry-run", "See what a revert to here would do"),
        way(Verb::Revert, "", "Revert the conversation and the files to here"),
        way(Verb::Revert, "--files-only", "Revert only the files to here"),
        way(Verb::Fork, "", "Fork from here"),
    ]
}

fn brief(text: &str) -> String {
    Line::start_of(style::PLAIN, text).clip(200).render(false)
}
