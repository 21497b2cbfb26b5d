//! Finds the row that a line names, checks the line against it, and runs its handler.

use sidekeep_protocol::methods::{Commands, FrontAction, RunCommand, State};
use sidekeep_protocol::{Refusal, limits};

use crate::invocation::{Invocation, Outcome, first_word, usage};
use crate::row::Row;
use crate::run::Caller;
use crate::{reply, table};

/// A longer word is not quoted whole in an error.
const LONGEST_NAME: usize = 80;

pub async fn dispatch(mut invocation: Invocation, command: RunCommand) -> Outcome {
    Refusal::check_size("text", &command.text, limits::PROMPT)?;
    let (word, arguments) = first_word(&command.text);
    let as_prompt =
        || Ok(reply::action(FrontAction::Send { text: Some(command.text.clone()), delivery: None }));
    let Some(name) = word.strip_prefix('/') else {
        return if invocation.is_typed { as_prompt() } else { Err(usage("A command begins with /.")) };
    };
    let row = table::find(name);
    // A button that says `/undo` always means the built-in command.
    if let Some(row) = row.filter(|_| !invocation.is_typed) {
        return run(row, arguments, invocation).await;
    }
    // Only its server knows whether an MCP prompt exists, and that may not have been started yet.
    if name.starts_with("mcp__") {
        return as_prompt();
    }
    let own = invocation.call(&Commands::default()).await?;
    if own.commands.iter().any(|own| own.name == name) {
        return as_prompt();
    }
    // A prompt may well begin with a path, but a lone word is more likely a slip.
    let is_lone_word = arguments.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    match row {
        Some(row) => run(row, arguments, invocation).await,
        None if invocation.is_typed && !is_lone_word => as_prompt(),
        None => {
            let offered = table::rows().filter(|row| row.reason_against(invocation.front).is_none());
            let known = offered.map(|row| row.name).chain(own.commands.iter().map(|own| own.name.as_str()));
            Err(unknown(&name[..name.floor_char_boundary(LONGEST_NAME)], known))
        }
    }
}

async fn run(row: &Row, arguments: &str, mut invocation: Invocation) -> Outcome {
    let name = row.name;
    if let Some(reason) = row.reason_against(invocation.front) {
        return Err(usage(format!("/{name} is not offered here: {reason}.")));
    }
    match (row.arguments, arguments) {
        ("", "") => {}
        ("", _) => return Err(usage(format!("/{name} takes no text."))),
        (wanted, "") if !wanted.starts_with('[') => {
            return Err(usage(format!("/{name} needs more: {}", row.usage())));
        }
        _ => {}
    }
    invocation.name = name;
    invocation.arguments = arguments.to_owned();
    let before = invocation.shown.clone();
    let mut result = (row.handler)(&mut invocation).await?;
    if invocation.shown != before {
        result.session_id = invocation.shown;
    } else if let Some(session_id) = before.filter(|_| invocation.service.has_changed_something()) {
        // The change is made, so the command must not fail for want of this.
        let state = invocation.call(&State { session_id, at_sequence: None }).await;
        result.sequence = state.ok().map(|state| state.sequence);
    }
    Ok(result)
}

/// A front gives this refusal for an action that the table never sends to that front.
pub fn not_offered() -> Refusal {
    usage("That command is not offered here.")
}

fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Refusal {
    let nearest = known.map(|known| (strsim::damerau_levenshtein(name, known), known)).min();
    match nearest.filter(|(distance, _)| *distance <= name.len().div_ceil(4).min(2)) {
        Some((_, meant)) => usage(format!("There is no command /{name}. Did you mean /{meant}?")),
        None => usage(format!("There is no command /{name}; /help lists them.")),
    }
}
