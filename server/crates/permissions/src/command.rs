//! Judges a command: each of its parts alone, and the strictest verdict wins.

use std::collections::BTreeSet;

use sidekeep_protocol::facts::{Confinement, Permissions, Policy};

use super::paths::{self, names_a_secret};
use super::rule::{Match, PathRule, Rule, prefix};
use super::script::{Part, Word, parts};
use super::{known, wrappers};

pub(super) struct Command {
    parts: Vec<Part>,
    confinement: Confinement,
}

impl Command {
    pub fn new(script: &str, confinement: Confinement) -> Self {
        Self { parts: parts(script), confinement }
    }

    pub fn is_denied_by(&self, rule: &Rule) -> Match {
        // Which arguments are files, and from which folder, is only a guess.
        let any_of = |paths: Vec<&str>, rule: &PathRule| {
            let is_named = |path: &&str| rule.matches(path) || rule.matches(&format!("{path}/*"));
            if paths.iter().any(is_named) { Match::Maybe } else { Match::No }
        };
        let judge = |part: &Part| match (part, rule) {
            (_, Rule::Read(rule)) => any_of(paths::read_by(part), rule),
            (_, Rule::Write(rule)) => any_of(paths::changed_by(part), rule),
            (Part::Command(words), _) => rule.denies(words, self.confinement),
            (Part::Unknown, _) => rule
                .denies(&[Word { text: String::new(), is_literal: false }], self.confinement)
                .min(Match::Maybe),
            _ => Match::No,
        };
        self.parts.iter().map(judge).max().unwrap_or(Match::No)
    }

    pub fn only_reads(&self) -> bool {
        prefix(self.confinement).is_empty()
            && self.parts.iter().all(|part| is_harmless(part) || only_reads(part))
    }

    pub fn is_free(&self, permissions: &Permissions, allow: &[Rule]) -> bool {
        permissions.shell == Policy::Allow || self.in_question(permissions, allow).next().is_none()
    }

    /// The narrowest rules under which it would be free, if rules can say that.
    pub fn rules_to_save(&self, permissions: &Permissions, allow: &[Rule]) -> Vec<String> {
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
            self.in_question(permissions, allow).map(rule).collect::<Option<_>>().unwrap_or_default();
        let mut seen = BTreeSet::new();
        rules.retain(|rule| seen.insert(rule.clone()));
        rules
    }

    /// Why a person is asked, where the command alone does not say.
    pub fn caution(&self) -> Option<&'static str> {
        match self.confinement {
            Confinement::Networked => Some("with the network"),
            Confinement::Unsandboxed => Some("outside the sandbox"),
            _ if self.parts.iter().any(defeats_undo) => Some("beyond what undo can restore"),
            _ => self.parts.iter().any(names_a_secret).then_some("though it names a likely secret"),
        }
    }

    fn in_question<'a>(
        &'a self,
        permissions: &Permissions,
        allow: &'a [Rule],
    ) -> impl Iterator<Item = &'a Part> {
        let is_auto = permissions.shell == Policy::Auto;
        // The sandbox leaves the workspace open, so it does not stand in for a question about a change.
        let may_edit = !matches!(permissions.edit, Policy::Ask | Policy::Deny);
        let leaves_the_root = self.parts.iter().any(changes_folder);
        let is_automatic = move |part: &Part| match self.confinement {
            _ if !is_auto => false,
            Confinement::Sandboxed if may_edit => {
                *part != Part::Unknown && !defeats_undo(part) && !names_a_secret(part)
            }
            // Any folder can be made to look like a repository, whose config git then obeys.
            Confinement::Sandboxed | Confinement::Unavailable => {
                only_reads(part) && !(leaves_the_root && is_command(part, |words| words[0].is("git")))
            }
            Confinement::Networked | Confinement::Unsandboxed => is_command(part, known::is_filter),
        };
        self.parts
            .iter()
            .filter(move |part| !is_harmless(part) && !is_automatic(part) && !self.is_allowed(part, allow))
    }

    fn is_allowed(&self, part: &Part, allow: &[Rule]) -> bool {
        matches!(part, Part::Command(words) if allow.iter().any(|rule| rule.allows(words, self.confinement)))
    }
}

pub fn can_switch_branch(script: &str) -> bool {
    let can_switch = |words: &[Word]| wrappers::commands_in(words).any(known::can_switch_branch);
    parts(script).iter().any(|part| is_command(part, can_switch))
}

/// It needs no rule, wherever the command runs.
fn is_harmless(part: &Part) -> bool {
    match part {
        Part::Command(words) => {
            matches!(&words[..], [cd, folder] if cd.is("cd") && known::stays_inside(folder) && folder.text != "-")
        }
        Part::Sets(name) => known::is_harmless_variable(name),
        Part::Value(_) => !names_a_secret(part),
        Part::Reads(file) | Part::Writes(file) => file.is("/dev/null"),
        Part::Unknown => false,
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
