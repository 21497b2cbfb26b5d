//! A list to choose from, which typing narrows.

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use sidekeep_protocol::limits;
use sidekeep_protocol::methods::{Choice, Choices, Search, SearchHit};

use super::list;
use crate::client::Client;
use crate::show::{Cursor, Line, style, words};

const ROWS: usize = 8;
const SESSIONS: &str = "sessions";
const HITS_READ: usize = 100;
const DETAIL_ROWS: usize = 2;
/// The rows that are not options: the title, the filter, two rules, the keys and the detail.
const FRAME_ROWS: usize = 6 + DETAIL_ROWS;

pub struct Picker {
    choices: Choices,
    filter: String,
    /// A place among the options that pass the filter.
    selected: usize,
    /// The list of sessions keeps the filter that it last searched for, and what was found.
    searched: String,
    hits: Vec<Choice>,
}

pub enum Picking {
    GoesOn,
    Cancelled,
    Chose { command: String },
}

impl Picker {
    pub fn new(choices: Choices) -> Self {
        // Nobody opens a list of sessions to choose the one that is on show.
        let is_wanted =
            |option: &Choice| option.current != (choices.name == SESSIONS || choices.name == "inbox");
        let selected = choices.options.iter().position(is_wanted).unwrap_or_default();
        Self { choices, filter: String::new(), selected, searched: String::new(), hits: Vec::new() }
    }

    pub fn has_filter(&self) -> bool {
        !self.filter.is_empty()
    }

    pub fn type_text(&mut self, text: &str) {
        if self.filter.len() + text.len() <= limits::LABEL {
            self.filter.push_str(&text.replace(['\n', '\r', '\t'], " "));
            self.selected = 0;
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Picking {
        use KeyCode::*;
        const NONE: KeyModifiers = KeyModifiers::NONE;
        const CTRL: KeyModifiers = KeyModifiers::CONTROL;
        let last = self.options().len().saturating_sub(1);
        match (key.modifiers - KeyModifiers::SHIFT, key.code) {
            (_, Esc) | (CTRL, Char('c' | 'd')) => return Picking::Cancelled,
            (_, Enter) | (CTRL, Char('j')) => {
                if let Some(option) = self.options().get(self.selected) {
                    return Picking::Chose { command: option.command.clone() };
                }
            }
            (_, Up | BackTab) | (CTRL, Char('p')) => {
                self.selected = self.selected.checked_sub(1).unwrap_or(last)
            }
            (_, Down | Tab) | (CTRL, Char('n')) => self.selected = (self.selected + 1) % (last + 1),
            (_, PageUp) => self.selected = self.selected.saturating_sub(ROWS),
            (_, PageDown) => self.selected = last.min(self.selected + ROWS),
            (_, Backspace) | (CTRL, Char('h')) => {
                self.filter.pop();
                self.selected = 0;
            }
            (CTRL, Char('u' | 'w')) => {
                self.filter.clear();
                self.selected = 0;
            }
            (NONE, Char(typed)) => self.type_text(typed.encode_utf8(&mut [0; 4])),
            _ => {}
        }
        Picking::GoesOn
    }

    /// Looks for the filter in all that was said and done, unless that search was the last one. Each session gives
    /// its latest hit.
    pub async fn search(&mut self, client: &mut Client) {
        if !self.has_to_search() {
            return;
        }
        self.searched.clone_from(&self.filter);
        let request = Search { text: self.filter.clone(), limit: Some(HITS_READ), cursor: None };
        let mut hits = client.call(&request).await.map(|page| page.hits).unwrap_or_default();
        let mut known = BTreeSet::new();
        hits.retain(|hit| known.insert(hit.session_id.clone()));
        let option = |SearchHit { session_id, title, position, time, label, snippet, .. }| Choice {
            label: words::title(&title),
            command: format!("/switch {session_id} {position}"),
            detail: Some(format!("{label}, {}: {snippet}", words::age(time))),
            description: Some(snippet),
            section: Some("Found in the conversation".to_owned()),
            ..Choice::default()
        };
        self.hits = hits.into_iter().map(option).collect();
    }

    fn has_to_search(&self) -> bool {
        self.choices.name == SESSIONS && self.searched != self.filter && !self.filter.trim().is_empty()
    }

    /// The options in which each word of the filter occurs, and after them the hits in other sessions.
    fn options(&self) -> Vec<&Choice> {
        let filter = self.filter.to_lowercase();
        let passes = |option: &&Choice| {
            let parts = [&option.description, &option.detail, &option.section].into_iter().flatten();
            let text = parts.fold(option.label.clone(), |text, part| text + " " + part).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        let listed: Vec<_> = self.choices.options.iter().filter(passes).collect();
        let is_new = |hit: &&Choice| {
            let session = hit.command.rsplit_once(' ').map(|(switch, _)| switch);
            self.searched == self.filter
                && listed.iter().all(|option| Some(option.command.as_str()) != session)
        };
        let hits: Vec<_> = self.hits.iter().filter(is_new).collect();
        [listed, hits].concat()
    }

    pub fn rows(&self, width: usize, height: usize) -> (Vec<Line>, Cursor) {
        let rule = Line::of(style::DIM, "─".repeat(width));
        let options = self.options();
        let place = match options.len() {
            0 => String::new(),
            count => format!(" · {} of {count}", self.selected + 1),
        };
        let mut rows = vec![rule.clone(), Line::of(style::BOLD, &self.choices.title).and(style::DIM, place)];
        let preface = self.choices.detail.iter().flat_map(|detail| detail.lines());
        rows.extend(preface.flat_map(|line| Line::of(style::DIM, line).wrap(width)));
        let typed = Line::of(style::ACCENT.bold(), "› ").and(style::PLAIN, &self.filter);
        let cursor = Cursor { row: rows.len(), column: typed.width().min(width) };
        rows.push(typed);
        rows.extend(self.option_rows(&options, width, height.saturating_sub(FRAME_ROWS).clamp(1, ROWS)));
        let detail = options.get(self.selected).and_then(|option| option.detail.as_deref());
        let detail =
            detail.map(|detail| Line::start_of(style::DIM.italic(), detail).wrap(width.saturating_sub(2)));
        let detail = detail.into_iter().flatten().take(DETAIL_ROWS);
        rows.extend(detail.map(|row| Line::of(style::PLAIN, "  ").then(row)));
        rows.extend([rule, Line::of(style::DIM, "  Type to search · ↑ ↓ move · Enter chooses · Esc closes")]);
        (rows, cursor)
    }

    fn option_rows(&self, options: &[&Choice], width: usize, room: usize) -> Vec<Line> {
        if options.is_empty() {
            return vec![Line::of(
                style::DIM,
                if self.has_to_search() { "  Searching…" } else { "  Nothing matches." },
            )];
        }
        let window = list::window(options.len(), self.selected, room);
        let label =
            |option: &&Choice| format!("{}{}", "  ".repeat(option.depth.unwrap_or_default()), option.label);
        let labels: Vec<_> = options[window.clone()].iter().map(label).collect();
        let label_width = list::widest(labels.iter().map(String::as_str)).min(width * 3 / 5);
        let (mut rows, mut section) = (Vec::new(), None);
        for (place, label) in window.zip(&labels) {
            let option = options[place];
            if let Some(heading) = option.section.as_ref().filter(|heading| section != Some(*heading)) {
                rows.push(Line::of(style::DIM.bold(), heading));
                section = Some(heading);
            }
            let current = option.current.then(|| "current".to_owned());
            let description = words::joined([current, option.description.clone()]);
            rows.push(list::row(place == self.selected, label, label_width, &description));
        }
        rows
    }
}
