//! The rules of delegation, as pure functions of a tree, the settings and what a child has done.

mod brief;
mod changed;
mod checks;
mod defaults;
mod gates;
mod member;
mod report;
#[cfg(test)]
mod tests;
mod tree;
mod wording;

pub(crate) use brief::{patched, read_brief};
pub(crate) use checks::checks_in;
pub(crate) use defaults::with_defaults;
pub(crate) use gates::{Parent, check_write, plan_spawn};
pub(crate) use member::Member;
pub(crate) use report::{check_report, read_checkpoint};
pub use tree::{Node, Tree};
pub use wording::handover;
pub(crate) use wording::{
    REMINDER, brief_text, children_text, other_writers_text, refusal_text, report_text, seed,
};
