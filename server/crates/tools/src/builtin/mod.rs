//! The table of Sidekeep's own tools.

mod background;
mod edit;
mod glob;
mod grep;
mod read;
mod recall;
mod shell;
mod subsession_checkpoint;
mod subsession_report;
mod subsession_spawn;
mod subsession_succeed;
mod todo;
mod write;

use crate::tool::Tool;

/// Models are offered the tools in this order.
pub const TOOLS: &[&dyn Tool] = &[
    &read::Read,
    &write::Write,
    &edit::Edit,
    &shell::Shell,
    &background::Background,
    &grep::Grep,
    &glob::Glob,
    &recall::Recall,
    &todo::SetTodos,
    &subsession_spawn::Spawn,
    &subsession_succeed::Succeed,
    &subsession_checkpoint::Checkpoint,
    &subsession_report::Report,
];

pub fn named(name: &str) -> Option<&'static dyn Tool> {
    TOOLS.iter().copied().find(|tool| tool.name() == name)
}
