//! Lists and long texts, as files to read. A list stands in for a picker: each line has its own actions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sidekeep_protocol::methods::{Choice, Choices, FileStatus, ReviewFile, ReviewHunk};
use sidekeep_protocol::transcript::{self, Item};
use sidekeep_protocol::{Refusal, Sequence, SessionId, TurnId};

use super::invalid;
use super::order::{Action, Order, Subject};
use crate::client::Client;
use crate::client::pages::{Pages, event_at};
use crate::show::changes::patch;
use crate::show::events::Rows;
use crate::show::safe::defuse;
use crate::show::{Screen, words};

const EVENTS: usize = 1000;
const DIFF_BYTES: usize = 4 << 20;

pub struct Page {
    pub name: String,
    pub text: String,
    /// The actions of each line, counted from 0.
    pub actions: BTreeMap<usize, Vec<Action>>,
    pub cursor: usize,
    lines: usize,
}

impl Page {
    pub fn new(name: &str, text: String) -> Self {
        Self { name: name.to_owned(), lines: text.lines().count(), text, actions: BTreeMap::new(), cursor: 0 }
    }

    pub fn at_end(name: String, text: String) -> Self {
        Self { cursor: text.lines().count().saturating_sub(1), ..Self::new(&name, text) }
    }

    pub fn at(self, cursor: usize) -> Self {
        Self { cursor, ..self }
    }

    fn headed(name: &str, heading: &str) -> Self {
        Self::new(name, format!("# {}\n\n", defuse(heading)))
    }

    fn row(&mut self, text: &str, actions: &[Action]) {
        if !actions.is_empty() {
            self.actions.insert(self.lines, actions.to_vec());
        }
        self.text.push_str(&defuse(text));
        self.text.push('\n');
        self.lines += 1;
    }
}

/// The command's `notes` go under the list.
pub fn list(choices: &Choices, notes: &[Item]) -> Page {
    let mut page = Page::headed(&format!("{}.md", choices.name), &choices.title);
    // What the person would agree to is read before the options.
    let (terms, remarks): (Vec<_>, Vec<_>) = choices.detail.iter().cloned().partition(|_| choices.confirm);
    terms.iter().flat_map(|terms| terms.lines().chain([""])).for_each(|line| page.row(line, &[]));
    let mut section = None;
    for option in &choices.options {
        if let Some(heading) = option.section.as_ref().filter(|heading| section != Some(*heading)) {
            let gap = (!page.actions.is_empty()).then_some("");
            gap.into_iter().chain([&*format!("## {heading}"), ""]).for_each(|row| page.row(row, &[]));
            section = Some(heading);
        }
        let only = [transcript::Action { label: "Choose this".to_owned(), command: option.command.clone() }];
        let ways = if option.actions.is_empty() { &only } else { option.actions.as_slice() };
        let actions = menu(ways, choices.session_id.as_ref());
        let indent = "  ".repeat(option.depth.unwrap_or_default());
        let current = option.current.then(|| "**current**".to_owned());
        // Points and subsessions are named in commands by numbers and ids, which mean nothing to a reader.
        let is_readable = choices.session_id.is_none() && choices.name != "subsessions";
        let is_shown = is_readable && !option.command.ends_with(&option.label);
        let command = is_shown.then(|| format!("`{}`", option.command));
        let row = words::joined([Some(option.label.clone()), option.description.clone(), command, current]);
        page.row(&format!("{indent}- {row}"), &actions);
        for line in option.detail.iter().flat_map(|detail| detail.lines()) {
            page.row(&format!("{indent}  {line}"), &actions);
        }
    }
    if choices.name == "sessions" {
        page.row("", &[]);
        page.row(
            "- Search in all sessions · `/search TEXT`",
            &[Order::new("/search").titled("Search in all sessions")],
        );
    }
    for remark in remarks.into_iter().chain(notes.iter().map(Item::headline)) {
        [""].into_iter().chain(remark.lines()).for_each(|line| page.row(line, &[]));
    }
    Page { cursor: page.actions.keys().next().copied().unwrap_or_default(), ..page }
}

fn menu(ways: &[transcript::Action], session: Option<&SessionId>) -> Vec<Action> {
    let subject = Subject::Row { session: session.cloned() };
    ways.iter().map(|way| Order::new(&way.command).about(subject.clone()).titled(&way.label)).collect()
}

pub fn folders(roots: &[PathBuf], current: &Path) -> Page {
    let option = |root: &PathBuf| Choice {
        label: root.display().to_string(),
        command: format!("/folder {}", root.display()),
        current: root == current,
        ..Choice::default()
    };
    let (name, title) = ("folders".to_owned(), "Workspace folders".to_owned());
    let detail = roots.is_empty().then(|| "The editor has none.".to_owned());
    list(
        &Choices { name, title, detail, options: roots.iter().map(option).collect(), ..Choices::default() },
        &[],
    )
}

/// Lists the latest events, or those that hold a text. With a number, it shows that event in full.
pub async fn events(client: &mut Client, id: SessionId, filter: Option<String>) -> Result<Page, Refusal> {
    let mut screen = Screen::in_memory();
    if let Some(at) = filter.as_ref().and_then(|filter| filter.parse().ok()).map(Sequence) {
        let event =
            event_at(client, &id, at).await?.ok_or_else(|| invalid(format!("there is no event {at}")))?;
        Rows::new(at).print_whole(&event, &mut screen);
        return Ok(Page::new(&format!("event-{at}.md"), screen.take()));
    }
    let (mut pages, mut events) = (Pages::backwards(&id, EVENTS), Vec::new());
    pages.query.grep = filter;
    while events.len() < EVENTS
        && let Some(more) = pages.next(client).await?
    {
        events.extend(more);
    }
    let mut page = Page::headed("events.log", "Events");
    let mut rows = Rows::new(events.first().map(|last| last.sequence).unwrap_or_default());
    for event in events.iter().take(EVENTS).rev() {
        let command = format!("/events {}", event.sequence);
        let mut ways = vec![transcript::Action { label: "Read this event".to_owned(), command }];
        ways.extend(sidekeep_commands::ways_back(event.sequence, false));
        let actions = menu(&ways, Some(&id));
        rows.print(event, &mut screen);
        screen.take().lines().for_each(|row| page.row(row, &actions));
    }
    Ok(Page { cursor: page.lines - 1, ..page })
}

/// Shows one change of a review, where the file itself cannot show it. Each line has its actions.
pub fn change(file: &ReviewFile, hunk: Option<&ReviewHunk>, actions: &[Action]) -> Page {
    let mut page = Page::new("change.diff", String::new());
    let status = match file.status {
        FileStatus::Added => "added",
        FileStatus::Modified => "changed",
        FileStatus::Deleted => "deleted",
    };
    page.row(&format!("# The agent {status} {}", file.path), actions);
    let body = hunk.map(|hunk| &hunk.diff).or(file.note.as_ref());
    body.iter().flat_map(|body| body.lines()).chain([""]).for_each(|line| page.row(line, actions));
    page
}

pub async fn diff(client: &mut Client, id: SessionId, turn: Option<TurnId>) -> Result<Page, Refusal> {
    Ok(Page::new("changes.diff", patch(client, id, turn, DIFF_BYTES).await?))
}
