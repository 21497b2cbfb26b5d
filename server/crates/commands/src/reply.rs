//! Short ways to write a command's result.

use sidekeep_protocol::SessionId;
use sidekeep_protocol::methods::{Accepted, Choice, Choices, CommandResult, FrontAction};
use sidekeep_protocol::transcript::{Action, Block, BlockKind, Item, Tone, Topic};
use sidekeep_view::words;

/// A longer command pushes the rest of its own row aside, and no other.
const COMMAND_COLUMNS: usize = 24;

pub fn item(topic: Topic, headline: impl Into<String>) -> Item {
    Item { topic, verb: headline.into(), ..Item::default() }
}

pub fn note(topic: Topic, headline: impl Into<String>) -> CommandResult {
    items(vec![item(topic, headline)])
}

pub fn items(items: Vec<Item>) -> CommandResult {
    CommandResult { items, ..CommandResult::default() }
}

pub fn warnings(warnings: Vec<String>) -> impl Iterator<Item = Item> {
    warnings.into_iter().map(|warning| Item { tone: Tone::Warning, ..item(Topic::Error, warning) })
}

pub fn text(lines: Vec<String>) -> Vec<Block> {
    if lines.is_empty() { Vec::new() } else { vec![Block::new(BlockKind::Text, lines.join("\n"))] }
}

pub fn action(action: FrontAction) -> CommandResult {
    CommandResult { action: Some(action), ..CommandResult::default() }
}

pub fn compose(text: String) -> CommandResult {
    CommandResult { compose: Some(text), ..CommandResult::default() }
}

pub fn turn(accepted: Accepted) -> CommandResult {
    CommandResult { turn: Some(accepted), ..CommandResult::default() }
}

/// A list with no options becomes a note that says `if_empty`.
pub fn choices(name: &str, title: &str, options: Vec<Choice>, if_empty: &str) -> CommandResult {
    if options.is_empty() {
        return note(Topic::Other, if_empty);
    }
    let choices = Choices { name: name.to_owned(), title: title.to_owned(), options, ..Choices::default() };
    CommandResult { choices: Some(choices), ..CommandResult::default() }
}

/// An option that can be used in one way, which `verb` names in a menu.
pub fn choice(label: &str, verb: &str, command: String) -> Choice {
    Choice {
        label: words::first_line(label),
        actions: vec![button(verb, &command)],
        command,
        ..Choice::default()
    }
}

pub fn button(label: impl Into<String>, command: impl Into<String>) -> Action {
    Action { label: label.into(), command: command.into() }
}

/// Binds a list to the session whose events its commands name.
pub fn of_session(mut result: CommandResult, session: SessionId) -> CommandResult {
    if let Some(choices) = &mut result.choices {
        choices.session_id = Some(session);
    }
    result
}

/// Words a list for a front in which a person types the command of the option that they want.
pub fn choices_as_note(choices: &Choices) -> Item {
    let width = choices.options.iter().map(|option| option.command.chars().count()).max().unwrap_or_default();
    let width = width.min(COMMAND_COLUMNS);
    let (mut lines, mut section) = (Vec::new(), None);
    for option in &choices.options {
        if let Some(heading) = option.section.as_ref().filter(|heading| section != Some(*heading)) {
            lines.push(format!("{heading}:"));
            section = Some(heading);
        }
        let label = Some(option.label.clone()).filter(|label| !option.command.ends_with(label));
        let said =
            words::joined([label, option.description.clone(), option.current.then(|| "in use".to_owned())]);
        let indent = "  ".repeat(option.depth.unwrap_or_default());
        // Markdown closes the gap, and the words of a point would then run into those of its label.
        let gap = if choices.session_id.is_some() && !said.is_empty() { " · " } else { "  " };
        lines.push(format!("{:width$}{gap}{indent}{said}", option.command).trim_end().to_owned());
        lines.extend(option.detail.iter().flat_map(|detail| detail.lines()).map(|line| format!("  {line}")));
    }
    lines.extend(choices.detail.clone());
    Item { body: text(lines), ..item(Topic::Other, format!("{}:", choices.title)) }
}
