//! The table as clients get it, and as `/help` shows it.

use std::collections::BTreeSet;
use std::fmt::Write;

use sidekeep_protocol::methods::{BuiltInCommand, CommandList, Front};

use crate::row::{Group, Row};
use crate::table::{self, GROUPS};

/// The commands that this front offers, or with no front all of them.
pub fn built_in(front: Option<Front>) -> Vec<BuiltInCommand> {
    let strings = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let describe = |group: &Group, row: &Row| BuiltInCommand {
        name: row.name.to_owned(),
        aliases: strings(row.aliases),
        arguments: row.arguments.to_owned(),
        description: row.description.to_owned(),
        group: group.title.to_owned(),
        values: strings(row.values),
        unavailable: row.unavailable.iter().map(|(front, reason)| (*front, (*reason).to_owned())).collect(),
    };
    GROUPS.iter().flat_map(|group| offered(group, front).map(move |row| describe(group, row))).collect()
}

pub fn is_built_in(name: &str) -> bool {
    table::find(name).is_some()
}

/// The lines that `typed` may be the start of: a command's name, or its name and one of its values.
pub fn completions(list: &CommandList, typed: &str) -> Vec<String> {
    let names = list.commands.iter().map(|own| &own.name).chain(list.built_in.iter().map(|row| &row.name));
    let values =
        list.built_in.iter().flat_map(|row| row.values.iter().map(|value| format!("/{} {value}", row.name)));
    let lines: BTreeSet<_> = match typed.contains(' ') {
        true => values.collect(),
        false => names.map(|name| format!("/{name}")).collect(),
    };
    lines.into_iter().filter(|line| line.starts_with(typed)).collect()
}

pub fn help(front: Option<Front>) -> String {
    let width = table::rows().map(|row| row.usage().len()).max().unwrap_or_default();
    let mut text = String::new();
    for group in GROUPS {
        writeln!(text, "\n{}", group.title).ok();
        for row in offered(group, front) {
            writeln!(text, "  {:width$}  {}", row.usage(), row.description).ok();
        }
    }
    text.trim_start().to_owned()
}

fn offered(group: &Group, front: Option<Front>) -> impl Iterator<Item = &'static Row> + use<> {
    group.rows.iter().filter(move |row| row.reason_against(front).is_none())
}
