//! The first page of help, with its commands in groups, which clap cannot do.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// A command that no group names goes at the end.
const GROUPS: &[(&str, &[&str])] = &[
    ("Work", &["attach", "run", "resume", "approve", "answer", "interrupt", "review"]),
    ("Look", &["recap", "diff", "events", "context", "state", "usage", "ps"]),
    ("Subsessions", &["tree", "handover", "succeed"]),
    ("Go back", &["revert", "fork", "checkpoint", "replay"]),
    ("Keep", &["session", "compact", "pin", "unpin"]),
];
const REST: &str = "Set up and serve";

pub fn grouped(command: Command) -> Command {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let named = |name: &&str| command.find_subcommand(name);
    let groups = GROUPS.iter().map(|(title, names)| (*title, names.iter().filter_map(named).collect()));
    let is_left = |left: &&Command| GROUPS.iter().all(|(_, names)| !names.contains(&left.get_name()));
    let rest: Vec<_> = command.get_subcommands().filter(is_left).collect();

    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (title, members) in groups.chain([(REST, rest)]) {
        writeln!(template, "{header}{title}:{header:#}").ok();
        for member in members {
            let (name, about) = (member.get_name(), member.get_about().cloned().unwrap_or_default());
            writeln!(template, "  {literal}{name:11}{literal:#}  {about}").ok();
        }
        writeln!(template).ok();
    }
    write!(template, "{header}Options:{header:#}\n{{options}}{{after-help}}").ok();
    command.help_template(template)
}
