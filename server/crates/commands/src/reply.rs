//! Short ways to write a command's result.

use sidekeep_protocol::methods::{Accepted, Choice, Choices, CommandResult, FrontAction};
use sidekeep_protocol::transcript::{Action, Block, BlockKind, Item, Tone, Topic};
use sidekeep_view::words;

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

/// A list for a front in which a person types the command of the option that they want. Each row is that
/// command, and what to say after it.
pub fn choice_rows(choices: &Choices) -> impl Iterator<Item = (&Choice, String)> {
    choices.options.iter().map(|option| {
        let label = Some(option.label.as_str()).filter(|label| !option.command.ends_with(label));
        let parts = [label, option.description.as_deref(), option.current.then_some("in use")];
        (option, parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    })
}
