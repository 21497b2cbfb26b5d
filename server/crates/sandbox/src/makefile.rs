//! Picks out the parts of a Makefile that one call of `make` runs.
//!
//! Its other rules name the project's own sources and what a build makes of them, which change all the time.

use std::collections::BTreeSet;

/// A rule with its recipe, a variable's definition, or a directive.
struct Part<'a> {
    /// The targets, or the variable. A part with none may bear on any call.
    names: Vec<&'a str>,
    is_a_rule: bool,
    text: String,
}

pub(crate) fn is_one(name: &str) -> bool {
    matches!(name, "Makefile" | "makefile")
}

/// `call` is the line with `make` in it. If it names no target, the first rule is the one that runs.
pub(crate) fn parts_run_by(call: &str, makefile: &str) -> String {
    let makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let parts = parts_of(&makefile);
    let mut wanted: BTreeSet<_> = words(call).collect();
    let mut targets = parts.iter().filter(|part| part.is_a_rule).flat_map(|part| &part.names);
    if !targets.clone().any(|target| wanted.contains(target)) {
        wanted.extend(targets.find(|target| !target.starts_with('.')));
    }
    let (mut run, mut left) = (String::new(), Vec::from_iter(&parts));
    loop {
        let is_run =
            |part: &&Part| part.names.is_empty() || part.names.iter().any(|name| wanted.contains(name));
        let (found, rest): (Vec<&Part>, _) = left.into_iter().partition(is_run);
        if found.is_empty() {
            return run;
        }
        for part in found {
            wanted.extend(words(&part.text));
            run += &part.text;
        }
        left = rest;
    }
}

fn parts_of(makefile: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::<Part>::new();
    let lines = makefile.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#'));
    for line in lines.filter(|line| !line.trim().is_empty()) {
        if let Some(last) = parts.last_mut().filter(|_| line.starts_with('\t')) {
            last.text += line;
            continue;
        }
        let (head, rest) = line.split_at(line.find([':', '=']).unwrap_or(0));
        // A pattern can stand for any target, and `$(shell …)` can run whichever target is made.
        let is_general = head.contains('%') || line.contains("(shell ") || head.contains(".DEFAULT_GOAL");
        let names = if is_general { Vec::new() } else { words(head).collect() };
        let is_a_rule = !rest.trim_start_matches(':').starts_with('=');
        parts.push(Part { names, is_a_rule, text: line.to_owned() });
    }
    parts
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"-./_".contains(letter))
        .filter(|word| !word.is_empty())
}
