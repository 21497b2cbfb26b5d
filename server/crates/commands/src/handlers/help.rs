//! Finding out which commands there are, and leaving.

use sidekeep_protocol::methods::{Choice, Commands, FrontAction, SlashCommand};

use crate::invocation::{Invocation, Outcome};
use crate::run::Caller;
use crate::{listing, reply};

pub async fn help(call: &mut Invocation) -> Outcome {
    Ok(reply::action(FrontAction::ShowHelp { text: listing::help(call.front) }))
}

pub async fn own_commands(call: &mut Invocation) -> Outcome {
    let list = call.call(&Commands::default()).await?;
    let option = |SlashCommand { name, description }| {
        let line = format!("/{name}");
        // A person who picks one may want to add its arguments.
        let command = if call.has_live_lists() { format!("/prompt {line}") } else { line.clone() };
        Choice { description: Some(description), ..reply::choice(&line, "Put it in the prompt", command) }
    };
    let options = list.commands.into_iter().map(option).collect();
    let mut result =
        reply::choices("commands", "Your slash commands", options, "You have written no slash command.");
    result.items.extend(reply::warnings(list.warnings));
    Ok(result)
}

pub async fn quit(_: &mut Invocation) -> Outcome {
    Ok(reply::action(FrontAction::Quit))
}
