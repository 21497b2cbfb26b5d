//! Judges a command: each of its parts alone, and the strictest verdict wins.

use std::collections::BTreeSet;

use sidekeep_protocol::facts::{Confinement, Permissions, Policy};

use super::paths::{self, names_a_secret};
use super::rule::{Match, PathRule, Rule, prefix};
use super::script::{Part, Script, Word};
use super::{known, wrappers};

pub(super) struct Command {
    script: Script,
    confinement: Confinement,
}

impl Command {
    pub fn new(script: &str, confinement: Confinement) -> Self {
        Self { script: Script::read(script), confinement }
    }

    pub fn is_denied_by(&self, rule: &Rule) -> Match {
        // Which arguments are files, and from which folder, is only a guess.
        let folders = paths::folders_entered(&self.script.parts);
        let any_of = |paths: Vec<&str>, rule: &PathRule| {
            let is_named =
                |path: &str| rule.matches_in_any_case(path) || rule.matches_in_any_case(&format!("{path}/*"));
            let is_named_from_a_folder =
                |path: &str| folders.iter().any(|folder| is_named(&paths::joined(folder, path)));
            if paths.into_iter().any(|path| is_named(path) || is_named_from_a_folder(path)) {
                Match::Maybe
            } else {
                Match::No
            }
        };
        // In a folder that may not be read, even a bare word is likely to be one of its files.
        if matches!(rule, Rule::Read(rule) if folders.iter().any(|folder| rule.matches_in_any_case(&format!("{folder}/*"))))
        {
            return Match::Maybe;
        }
        let judge = |part: &Part| match (part, rule) {
            (_, Rule::Read(rule)) => any_of(paths::read_by(part), rule),
            (_, Rule::Write(rule)) => any_of(paths::changed_by(part), rule),
            (Part::Command(words), _) => rule.denies(words, self.confinement),
            (Part::Unknown, _) => self.could_be_denied_by(rule),
            _ => Match::No,
        };
        let found = self.script.parts.iter().map(judge).max().unwrap_or(Match::No);
        // A script outside our grammar may do more than its parts show.
        match rule {
            _ if self.script.is_understood => found,
            Rule::Read(_) | Rule::Write(_) => Match::Maybe,
            _ => found.max(self.could_be_denied_by(rule)),
        }
    }

    /// Judges a command of which nothing is known but how it is confined.
    fn could_be_denied_by(&self, rule: &Rule) -> Match {
        rule.denies(&[Word { text: String::new(), is_literal: false }], self.confinement).min(Match::Maybe)
    }

    pub fn only_reads(&self) -> bool {
        self.script.is_understood
            && prefix(self.confinement).is_empty()
            && self.script.parts.iter().all(|part| is_harmless(part) || only_reads(part))
    }

    pub fn is_free(&self, permissions: &Permissions, allow: &[Rule]) -> bool {
        if permissions.shell == Policy::Allow {
            true
        } else if self.script.is_understood {
            self.parts_in_question(permissions, allow).next().is_none()
        } else {
            self.is_left_to_the_sandbox(permissions) && self.possible_parts().all(is_safe_in_the_sandbox)
        }
    }

    /// The sandbox leaves the workspace open, so it does not stand in for a question about a change.
    fn is_left_to_the_sandbox(&self, permissions: &Permissions) -> bool {
        permissions.shell == Policy::Auto
            && self.confinement == Confinement::Sandboxed
            && !matches!(permissions.edit, Policy::Ask | Policy::Deny)
    }

    /// Returns the parts that were found, and those that a script outside our grammar only mentions.
    fn possible_parts(&self) -> impl Iterator<Item = &Part> {
        self.script.parts.iter().chain(&self.script.mentioned)
    }

    pub fn may_defeat_undo(&self) -> bool {
        self.possible_parts().any(defeats_undo)
    }

    pub fn may_open_a_secret(&self) -> bool {
        self.possible_parts().any(names_a_secret)
    }

    /// Returns the narrowest rules under which the command would be free, if rules can say that.
    pub fn rules_to_save(&self, permissions: &Permissions, allow: &[Rule]) -> Vec<String> {
        if !self.script.is_understood {
            return Vec::new();
        }
        let rule = |part: &Part| {
            let Part::Command(words) = part else { return None };
            let is_routine =
                known::is_routine(words) && prefix(self.confinement).is_empty() && !names_a_secret(part);
            let named = if is_routine { &words[..2] } else { &words[..] };
            let quoted: Option<Vec<_>> =
                named.iter().map(|word| word.is_literal.then(|| quoted(&word.text))).collect();
            let rule = format!(
                "{}{}{}",
                prefix(self.confinement),
                quoted?.join(" "),
                if is_routine { " *" } else { "" }
            );
            let works = Rule::parse(&rule).is_ok_and(|rule| self.is_allowed(part, &[rule]));
            (works && !rule.contains(char::is_control)).then_some(rule)
        };
        let mut rules: Vec<_> =
            self.parts_in_question(permissions, allow).map(rule).collect::<Option<_>>().unwrap_or_default();
        let mut seen = BTreeSet::new();
        rules.retain(|rule| seen.insert(rule.clone()));
        rules
    }

    /// Why a person is asked, where the command alone does not say.
    pub fn caution(&self) -> Option<&'static str> {
        match self.confinement {
            Confinement::Networked => Some("with the network"),
            Confinement::Unsandboxed => Some("outside the sandbox"),
            _ if self.may_defeat_undo() => Some("beyond what undo can restore"),
            _ => self.may_open_a_secret().then_some("though it names a likely secret"),
        }
    }

    fn parts_in_question<'a>(
        &'a self,
        permissions: &Permissions,
        allow: &'a [Rule],
    ) -> impl Iterator<Item = &'a Part> {
        let is_auto = permissions.shell == Policy::Auto;
        let is_left_to_the_sandbox = self.is_left_to_the_sandbox(permissions);
        let leaves_the_root = self.script.parts.iter().any(changes_folder);
        let is_automatic = move |part: &Part| match self.confinement {
            _ if !is_auto => false,
            _ if is_left_to_the_sandbox => is_safe_in_the_sandbox(part),
            // Any folder can be made to look like a repository, whose config git then obeys.
            Confinement::Sandboxed | Confinement::Unavailable => {
                only_reads(part) && !(leaves_the_root && is_command(part, |words| words[0].is("git")))
            }
            Confinement::Networked | Confinement::Unsandboxed => is_command(part, known::is_filter),
        };
        self.script
            .parts
            .iter()
            .filter(move |part| !is_harmless(part) && !is_automatic(part) && !self.is_allowed(part, allow))
    }

    fn is_allowed(&self, part: &Part, allow: &[Rule]) -> bool {
        matches!(part, Part::Command(words) if allow.iter().any(|rule| rule.allows(words, self.confinement)))
    }
}

pub fn can_switch_branch(script: &str) -> bool {
    let can_switch = |words: &[Word]| wrappers::commands_in(words).any(known::can_switch_branch);
    Script::read(script).parts.iter().any(|part| is_command(part, can_switch))
}

fn is_safe_in_the_sandbox(part: &Part) -> bool {
    *part != Part::Unknown && !defeats_undo(part) && !names_a_secret(part)
}

/// Whether the part needs no rule, wherever the command runs.
fn is_harmless(part: &Part) -> bool {
    match part {
        Part::Command(words) => match &words[..] {
            [cd, folder] if cd.is("cd") => {
                known::stays_inside(folder) && folder.text != "-" && !names_a_secret(part)
            }
            [exit] => exit.is("exit"),
            _ => false,
        },
        Part::Sets(name) => known::is_harmless_variable(name),
        Part::Value(_) => !names_a_secret(part),
        Part::Reads(file) | Part::Writes(file) => file.is("/dev/null"),
        Part::Evaluates | Part::Unknown => false,
    }
}

fn only_reads(part: &Part) -> bool {
    is_command(part, known::only_reads) && !names_a_secret(part)
}

fn defeats_undo(part: &Part) -> bool {
    is_command(part, |words| wrappers::commands_in(words).any(known::defeats_undo))
}

fn changes_folder(part: &Part) -> bool {
    is_command(part, |words| {
        let own_options = &words[..words.len() - known::arguments(words).len()];
        words[0].is("cd") || own_options.iter().any(|option| option.is("-C"))
    })
}

fn is_command(part: &Part, test: fn(&[Word]) -> bool) -> bool {
    matches!(part, Part::Command(words) if test(words))
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=+,@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
