//! Judges a command: each of its parts alone, and the strictest verdict wins.

use sidekeep_domain::is_likely_secret;
use sidekeep_protocol::facts::{Confinement, Policy};

use super::known;
use super::rule::{Match, Rule, prefix};
use super::script::{Part, STAR, Word, parts};

pub(super) struct Command {
    parts: Vec<Part>,
    confinement: Confinement,
}

impl Command {
    pub fn new(script: &str, confinement: Confinement) -> Self {
        Self { parts: parts(script), confinement }
    }

    pub fn is_denied_by(&self, rule: &Rule) -> Match {
        let judge = |part: &Part| match part {
            Part::Command(words) => rule.denies(words, self.confinement),
            Part::Unknown => rule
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

    pub fn is_free(&self, policy: Policy, allow: &[Rule]) -> bool {
        policy == Policy::Allow || self.in_question(policy, allow).next().is_none()
    }

    /// The narrowest rules under which it would be free, if rules can say that.
    pub fn rules_to_save(&self, policy: Policy, allow: &[Rule]) -> Vec<String> {
        let rule = |part: &Part| {
            let Part::Command(words) = part else { return None };
            let is_routine = known::is_routine(words) && prefix(self.confinement).is_empty();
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
            self.in_question(policy, allow).map(rule).collect::<Option<_>>().unwrap_or_default();
        rules.dedup();
        rules
    }

    /// Why a person is asked, where the command alone does not say.
    pub fn caution(&self) -> Option<&'static str> {
        match self.confinement {
            Confinement::Networked => Some("with the network"),
            Confinement::Unsandboxed => Some("outside the sandbox"),
            _ => self.parts.iter().any(defeats_undo).then_some("beyond what undo can restore"),
        }
    }

    fn in_question<'a>(&'a self, policy: Policy, allow: &'a [Rule]) -> impl Iterator<Item = &'a Part> {
        let is_automatic = move |part: &Part| match self.confinement {
            _ if policy != Policy::Auto => false,
            Confinement::Sandboxed => *part != Part::Unknown && !defeats_undo(part) && !names_a_secret(part),
            Confinement::Unavailable => only_reads(part),
            Confinement::Networked | Confinement::Unsandboxed => false,
        };
        self.parts
            .iter()
            .filter(move |part| !is_harmless(part) && !is_automatic(part) && !self.is_allowed(part, allow))
    }

    fn is_allowed(&self, part: &Part, allow: &[Rule]) -> bool {
        matches!(part, Part::Command(words) if allow.iter().any(|rule| rule.allows(words, self.confinement)))
    }
}

/// It needs no rule, wherever the command runs.
fn is_harmless(part: &Part) -> bool {
    match part {
        Part::Command(words) => {
            matches!(&words[..], [cd, folder] if cd.is("cd") && known::stays_inside(folder) && folder.text != "-")
        }
        Part::Sets(name) => known::is_harmless_variable(name),
        Part::Reads(file) | Part::Writes(file) => file.is("/dev/null"),
        Part::Unknown => false,
    }
}

fn only_reads(part: &Part) -> bool {
    matches!(part, Part::Command(words) if known::only_reads(words)) && !names_a_secret(part)
}

fn defeats_undo(part: &Part) -> bool {
    matches!(part, Part::Command(words) if known::commands_in(words).any(known::defeats_undo))
}

fn names_a_secret(part: &Part) -> bool {
    let is_secret =
        |word: &Word| word.text.replace(STAR, "").rsplit([':', '=']).next().is_some_and(is_likely_secret);
    match part {
        Part::Command(words) => !words[0].is("echo") && words.iter().any(is_secret),
        Part::Reads(file) => is_secret(file),
        _ => false,
    }
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=+,@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
