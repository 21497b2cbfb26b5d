//! Keeps the table sound, and `docs/commands.md` equal to it. The blackbox tests run the handlers.

use std::collections::BTreeSet;
use std::fmt::Write;

use sidekeep_protocol::methods::Front;

use crate::row::Row;
use crate::table::{GROUPS, rows};

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/commands.md");
/// The page is written by hand down to this line.
const MARK: &str = "<!-- The rest is made from server/crates/commands/src/table.rs. -->\n";

fn front_name(front: Front) -> &'static str {
    match front {
        Front::Terminal => "the terminal",
        Front::Lsp => "Helix",
        Front::Acp => "ACP",
        Front::Vscode => "VS Code",
        Front::Neovim => "Neovim",
    }
}

fn table_row(row: &Row) -> String {
    let aliases: String = row.aliases.iter().map(|alias| format!(", `/{alias}`")).collect();
    let values: Vec<_> = row.values.iter().map(|value| format!("`{value}`")).collect();
    let is_named = row.values.iter().all(|value| row.arguments.contains(value) || value.starts_with('-'));
    let values = if is_named { String::new() } else { format!(": {}", values.join(", ")) };
    let exceptions = row.unavailable.chunk_by(|one, other| one.1 == other.1).map(|alike| {
        let fronts: Vec<_> = alike.iter().map(|(front, _)| front_name(*front)).collect();
        format!("{}: {}", fronts.join(", "), alike[0].1)
    });
    let does = format!("{}{values}. {}", row.description, row.details);
    let cells = [
        format!("`{}`{aliases}", row.usage()),
        does.trim_end().to_owned(),
        exceptions.collect::<Vec<_>>().join("; "),
    ];
    format!("| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

#[test]
fn the_reference_is_what_the_table_gives() {
    let published = std::fs::read_to_string(REFERENCE).unwrap();
    let mut derived = format!("{}{MARK}", published.split_once(MARK).unwrap().0);
    for group in GROUPS {
        writeln!(derived, "\n## {}\n\n| Command | Does | Not offered in |\n|---|---|---|", group.title)
            .unwrap();
        group.rows.iter().for_each(|row| writeln!(derived, "{}", table_row(row)).unwrap());
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(REFERENCE, derived).unwrap();
    }
    assert!(published == derived, "docs/commands.md is out of date: run this test with UPDATE_DOCS=1");
}

#[test]
fn no_two_commands_share_a_name_and_each_can_be_typed() {
    let mut seen = BTreeSet::new();
    for name in rows().flat_map(Row::names) {
        assert!(seen.insert(name), "two rows are called {name}");
        assert!(!name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase()), "{name:?}");
    }
}

#[test]
fn help_fits_a_terminal_of_eighty_columns() {
    for line in crate::listing::help(None).lines() {
        assert!(line.chars().count() <= 80, "{line}");
    }
}
