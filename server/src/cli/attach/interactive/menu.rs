//! The ways to complete a command or a mention, which show under the input while it is typed.

use sidekeep_protocol::methods::CommandList;

use super::files::Files;
use super::list;
use crate::cli::attach::mentions;
use crate::show::{Line, style};

const ROWS: usize = 6;
/// The everyday commands come before the others, which are in alphabetical order.
const USUAL: [&str; 6] = ["/new", "/sessions", "/review", "/undo", "/model", "/help"];
const MOST_FILES: usize = 100;

pub struct Menu {
    /// Where the text begins that an entry replaces. It ends at the cursor.
    pub start: usize,
    entries: Vec<Entry>,
    /// Nothing is selected until an arrow is pressed, so that Enter sends what was typed.
    selected: Option<usize>,
}

struct Entry {
    label: String,
    description: String,
    text: String,
}

impl Menu {
    /// `typed` is all of the input before the cursor.
    pub fn of_commands(list: &CommandList, typed: &str) -> Option<Self> {
        let entry = |text: String| {
            let name = text.trim_start_matches('/');
            let own = list.commands.iter().find(|own| own.name == name).map(|own| ("", &own.description));
            let built_in = list.built_in.iter().find(|row| row.name == name);
            let about = own.or(built_in.map(|row| (row.arguments.as_str(), &row.description)));
            let label =
                format!("{text} {}", about.map_or("", |(arguments, _)| arguments)).trim_end().to_owned();
            Entry { label, description: about.map(|(_, about)| about.clone()).unwrap_or_default(), text }
        };
        let mut lines = sidekeep_commands::completions(list, typed);
        lines.sort_by_key(|line| {
            (line != typed, USUAL.iter().position(|usual| usual == line).unwrap_or(USUAL.len()))
        });
        Self::new(0, lines.into_iter().map(entry).collect())
    }

    /// The mention begins at `start`, and `typed` is what follows its `@`.
    pub fn of_files(files: &Files, start: usize, typed: &str) -> Option<Self> {
        let entry = |path: &str| Entry {
            label: path.to_owned(),
            description: String::new(),
            // After a folder, the menu goes on with what is in it.
            text: mentions::written(path) + if path.ends_with('/') { "" } else { " " },
        };
        Self::new(start, files.matching(typed, MOST_FILES).into_iter().map(entry).collect())
    }

    fn new(start: usize, entries: Vec<Entry>) -> Option<Self> {
        (!entries.is_empty()).then_some(Self { start, entries, selected: None })
    }

    pub fn has_selection(&self) -> bool {
        self.selected.is_some()
    }

    pub fn select_next(&mut self) {
        self.selected = Some(self.selected.map_or(0, |place| (place + 1) % self.entries.len()));
    }

    pub fn select_previous(&mut self) {
        let previous = self.selected.and_then(|place| place.checked_sub(1));
        self.selected = Some(previous.unwrap_or(self.entries.len() - 1));
    }

    /// The text of the selected entry, or else of the first.
    pub fn text(&self) -> &str {
        &self.entries[self.selected.unwrap_or_default()].text
    }

    pub fn rows(&self, width: usize) -> Vec<Line> {
        let window = list::window(self.entries.len(), self.selected.unwrap_or_default(), ROWS);
        let labels = self.entries[window.clone()].iter().map(|entry| entry.label.as_str());
        let label_width = list::widest(labels).min(width / 3);
        let more = match self.entries.len() - window.end {
            0 => String::new(),
            more => format!("{more} more · "),
        };
        let row = |place: usize| {
            let Entry { label, description, .. } = &self.entries[place];
            list::row(self.selected == Some(place), label, label_width, description)
        };
        let keys = Line::of(style::DIM, format!("  {more}Tab completes · ↑ ↓ select · Esc closes"));
        window.map(row).chain([keys]).collect()
    }
}

/// Finds the mention that `typed` ends in: where its `@` is, and what follows that.
pub fn open_mention(typed: &str) -> Option<(usize, &str)> {
    let word = typed.rsplit(char::is_whitespace).next()?;
    Some((typed.len() - word.len(), word.strip_prefix('@')?))
}
