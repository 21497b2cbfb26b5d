//! Reads and matches the rules in `permissions.allow` and `permissions.deny`, and in grants.

use std::sync::OnceLock;

use sidekeep_domain::{McpRule, PathGlob, fold_case};
use sidekeep_protocol::facts::{Access, Confinement};
use sidekeep_protocol::{ErrorCode, Refusal, limits};

use super::hosts::{self, HostRule};
use super::options::Sorted;
use super::script::{Outline, Part, STAR, Word};
use super::{credentials, full_parser, grammar, known, wrappers};

const RULE_BYTES: usize = 4096;
/// How many options with a value are looked past for a subcommand.
const LEADING_VALUES: usize = 4;

pub(super) enum Rule {
    Read(PathRule),
    Write(PathRule),
    Command(CommandRule),
    /// The name of a credential, in which `*` stands for any text.
    Credential(String),
    /// The text of an `McpRule`.
    Mcp(String),
    Host(HostRule),
}

pub(super) struct PathRule {
    is_absolute: bool,
    glob: PathGlob,
    text: String,
    /// Most rules are never asked about another case.
    in_lower_case: OnceLock<Option<PathGlob>>,
}

pub(super) struct CommandRule {
    /// The way of leaving the sandbox that the rule names, if it names one.
    reach: Option<Confinement>,
    /// `STAR` stands for any characters, and alone for any words.
    words: Vec<String>,
    /// Whether our grammar read the rule, and found no variable in it. Any other rule can only deny.
    is_understood: bool,
}

/// How sure it is that a command is one that a rule names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    /// It depends on what an expansion gives, or on what a program makes of its arguments.
    Maybe,
    Yes,
}

/// The error is a phrase to print after the rule's text.
pub fn check_rule(text: &str) -> Result<(), &'static str> {
    Rule::parse(text).map(drop)
}

/// A grant may also be a whole script, word for word.
pub fn check_grant(text: &str) -> Result<(), Refusal> {
    Refusal::check_size("grant", text, limits::MISSION)?;
    let is_script = !text.trim().is_empty()
        && !matches!(
            text.split_once(':'),
            Some(("credential" | "read" | "write" | "mcp" | "host" | "private", _))
        );
    check_rule(text).or_else(|problem| if is_script { Ok(()) } else { Err(problem) }).map_err(|problem| {
        Refusal::new(ErrorCode::InvalidParams, format!("the grant {text:?} {problem}")).with("field", "grant")
    })
}

/// Returns the grant that allows the access and nothing more. A command such as `rm *` has none, since as a rule it
/// says more.
pub fn grant_for(access: &Access) -> Option<String> {
    let grant = match access {
        Access::Read { path, .. } => format!("read:{}", PathGlob::escape(path)),
        Access::Write { path, .. } => format!("write:{}", PathGlob::escape(path)),
        Access::Command { command, confinement } => format!("{}{}", prefix(*confinement), command.trim()),
        Access::Mcp { server, tool, .. } => McpRule::text_for(server, tool),
        Access::Credential { name } => format!("{}{name}", credentials::PREFIX),
        Access::Unkept { path, .. } => format!("unkept:{path}"),
        Access::Host { host } => hosts::rule_for(host),
        Access::Branch { .. } | Access::Fetch { .. } | Access::Other { .. } => return None,
    };
    let says_more = match (access, Rule::parse(&grant)) {
        (Access::Command { confinement, .. }, Ok(Rule::Command(rule))) => {
            rule.words.iter().any(|word| word.contains(STAR))
                || rule.reach.is_some_and(|reach| reach != *confinement)
        }
        (Access::Command { .. }, Ok(_)) => true,
        _ => false,
    };
    (!says_more && check_grant(&grant).is_ok()).then_some(grant)
}

pub(super) fn prefix(confinement: Confinement) -> &'static str {
    match confinement {
        Confinement::Networked => "network:",
        Confinement::Unsandboxed => "unsandboxed:",
        Confinement::Sandboxed | Confinement::Unavailable => "",
    }
}

impl Rule {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let command = |reach, text| {
            let rule = CommandRule::parse(reach, text).map(Self::Command);
            rule.ok_or("must be one command, with `*` as its only wildcard and no redirect or variable")
        };
        match text.split_once(':') {
            _ if text.len() > RULE_BYTES => Err("is longer than 4,096 bytes"),
            Some(("credential", name)) => {
                credentials::check(name).map(|()| Self::Credential(name.to_lowercase()))
            }
            Some(("read", glob)) => PathRule::new(glob).map(Self::Read),
            Some(("write", glob)) => PathRule::new(glob).map(Self::Write),
            Some(("mcp", _)) => {
                McpRule::parse(text).map(|_| Self::Mcp(text.to_owned())).ok_or(McpRule::MALFORMED)
            }
            Some((kind @ ("host" | "private"), name)) => {
                HostRule::parse(kind == "private", name).map(Self::Host)
            }
            Some(("network", rest)) => command(Some(Confinement::Networked), rest),
            Some(("unsandboxed", rest)) => command(Some(Confinement::Unsandboxed), rest),
            _ => command(None, text),
        }
    }

    /// Whether the rule `text` could be about `access`, which is far cheaper to tell than to parse it.
    pub fn may_concern(text: &str, access: &Access) -> bool {
        match access {
            Access::Credential { .. } => text.starts_with(credentials::PREFIX) || text.starts_with("host:"),
            Access::Read { .. } => text.starts_with("read:"),
            Access::Write { .. } => text.starts_with("write:"),
            Access::Mcp { .. } => text.starts_with(McpRule::PREFIX),
            Access::Host { .. } => {
                ["host:", "private:", credentials::PREFIX].iter().any(|prefix| text.starts_with(prefix))
            }
            Access::Command { .. } => true,
            Access::Branch { .. } | Access::Fetch { .. } | Access::Unkept { .. } | Access::Other { .. } => {
                false
            }
        }
    }

    /// Whether the rule names the access. A command is matched by `allows` or `denies` instead.
    pub fn names(&self, access: &Access) -> bool {
        match (self, access) {
            (Self::Credential(pattern), Access::Credential { name }) => {
                sidekeep_domain::fits(pattern, '*', name)
            }
            (Self::Read(rule), Access::Read { path, .. })
            | (Self::Write(rule), Access::Write { path, .. }) => rule.matches(path),
            (Self::Host(rule), Access::Host { host }) => rule.allows(host),
            (Self::Credential(pattern), Access::Host { host }) => credentials::names_the_login(pattern, host),
            (Self::Mcp(text), Access::Mcp { server, tool, .. }) => {
                McpRule::parse(text).is_some_and(|rule| rule.matches(server, tool))
            }
            _ => false,
        }
    }

    /// Whether the rule names the file, or would where case is ignored.
    pub fn may_name(&self, access: &Access) -> bool {
        match (self, access) {
            (Self::Read(rule), Access::Read { path, .. })
            | (Self::Write(rule), Access::Write { path, .. }) => rule.matches_in_any_case(path),
            _ => false,
        }
    }

    /// Only what is written counts: no other path to the program, and no option that the rule leaves out.
    pub fn allows(&self, words: &[Word], confinement: Confinement) -> bool {
        let Self::Command(rule) = self else { return false };
        let reaches = prefix(confinement).is_empty()
            || rule.reach == Some(confinement)
            || rule.reach == Some(Confinement::Unsandboxed);
        // `env *` would allow everything.
        let names_what_runs =
            !wrappers::is_wrapper(words) || rule.words.iter().filter(|word| !is_star(word)).count() > 1;
        rule.is_understood && reaches && names_what_runs && rule.matches(words) == Match::Yes
    }

    /// It sees through a path to the program, a wrapper, the order and spelling of options, and case.
    pub fn denies(&self, words: &[Word], confinement: Confinement) -> Match {
        let Self::Command(rule) = self else { return Match::No };
        if rule.reach.is_some_and(|reach| reach != confinement && confinement != Confinement::Unsandboxed) {
            return Match::No;
        }
        let matches = wrappers::commands_in(words).enumerate().map(|(skipped, command)| {
            // After a leading `*`, any word of the rule may be the program, and none of those is folded.
            let as_written = rule.denies(command, str::to_owned, str::to_owned);
            let by_its_program = rule.denies(command, fold_case, str::to_owned);
            // Whether an argument in another case is the same one depends on the program and on the disk.
            let in_any_case = rule.denies(command, fold_case, fold_argument).min(Match::Maybe);
            match as_written.max(by_its_program).max(in_any_case) {
                // Any argument of a wrapper could be the program, but few are.
                Match::Maybe if skipped > 0 && !command[0].text.is_empty() && !command[0].is_literal => {
                    Match::No
                }
                found => found,
            }
        });
        matches.max().unwrap_or(Match::No)
    }
}

impl PathRule {
    fn new(glob: &str) -> Result<Self, &'static str> {
        let (is_absolute, text) = (glob.starts_with('/'), glob.trim_start_matches('/').to_owned());
        Ok(Self { is_absolute, glob: PathGlob::new(&text)?, text, in_lower_case: OnceLock::new() })
    }

    /// Some file systems ignore case, so a rule that denies must take such a path for a possible match.
    pub fn matches_in_any_case(&self, path: &str) -> bool {
        let matches_in_lower_case = || {
            let glob = self.in_lower_case.get_or_init(|| PathGlob::new(&fold_case(&self.text)).ok());
            glob.as_ref().is_none_or(|glob| glob.matches(&fold_case(path.trim_start_matches('/'))))
        };
        let may_fold = |text: &str| text.contains(|c: char| c.is_ascii_uppercase() || !c.is_ascii());
        self.matches(path)
            || ((may_fold(path) || may_fold(&self.text))
                && self.is_absolute == path.starts_with('/')
                && matches_in_lower_case())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.is_absolute == path.starts_with('/') && self.glob.matches(path.trim_start_matches('/'))
    }
}

impl CommandRule {
    /// The words are patterns even where a command's would be code, as in `eval *`.
    fn parse(reach: Option<Confinement>, text: &str) -> Option<Self> {
        let from_outline = |outline: Outline, is_in_grammar: bool| match &outline.parts[..] {
            [Part::Command(words)] if words.iter().all(is_pattern) => Some(Self {
                reach,
                words: words.iter().map(|word| word.text.clone()).collect(),
                is_understood: is_in_grammar && !outline.has_expansions,
            }),
            _ => None,
        };
        let rule = grammar::read(text).and_then(|outline| from_outline(outline, true));
        rule.or_else(|| from_outline(full_parser::read(text), false))
    }

    /// The first word of each is compared as `first` spells it, and the others as `later` does.
    fn denies(&self, command: &[Word], first: fn(&str) -> String, later: fn(&str) -> String) -> Match {
        let spelled = |at: usize, text: &str| if at == 0 { first(text) } else { later(text) };
        let words = self.words.iter().enumerate().map(|(at, text)| spelled(at, text)).collect();
        let rule = Self { words, ..*self };
        let word = |(at, word): (usize, &Word)| Word { text: spelled(at, &word.text), ..*word };
        let command: Vec<_> = command.iter().enumerate().map(word).collect();
        let program = Word { text: command[0].file_name().to_owned(), ..command[0] };
        let plain: Vec<_> = [program].into_iter().chain(known::arguments(&command).iter().cloned()).collect();
        rule.matches(&command).max(rule.matches(&plain)).max(rule.resembles(&plain))
    }

    /// Matches options in any order and spelling, so that `rm -rf *` names `rm x -f -R`. A `*` also stands for further options, wherever they are.
    fn resembles(&self, words: &[Word]) -> Match {
        let own: Vec<_> =
            self.words.iter().map(|text| Word { text: text.clone(), is_literal: true }).collect();
        let (own, found) = (Sorted::new(&own), Sorted::new(words));
        let has = |wanted: &String| found.options.iter().any(|option| fits(wanted, option));
        let is_open = self.words.iter().any(|word| is_star(word));
        if !own.options.iter().all(has) || (!is_open && own.options.len() < found.options.len()) {
            return Match::No;
        }
        let rule = Self { words: own.operands.into_iter().map(|word| word.text).collect(), ..*self };
        let without = |values: usize| [&found.operands[..1], &found.operands[1 + values..]].concat();
        let best = (0..=found.values.min(LEADING_VALUES)).map(|values| rule.matches(&without(values))).max();
        best.unwrap_or(Match::No).min(if found.is_certain { Match::Yes } else { Match::Maybe })
    }

    fn matches(&self, words: &[Word]) -> Match {
        // `row[j]` is for the rule's words from here on, against `words[j..]`.
        let mut row = vec![Match::No; words.len() + 1];
        row[words.len()] = Match::Yes;
        for pattern in [None].into_iter().chain(self.words.iter().rev().map(Some)) {
            let below = row.clone();
            row[words.len()] =
                if pattern.is_none_or(|pattern| is_star(pattern)) { below[words.len()] } else { Match::No };
            for (j, word) in words.iter().enumerate().rev() {
                row[j] = match pattern {
                    Some(pattern) if is_star(pattern) => below[j].max(row[j + 1]),
                    _ if !word.is_literal => below[j].max(row[j + 1]).min(Match::Maybe),
                    Some(pattern) if fits(pattern, &word.text) => below[j + 1],
                    _ => Match::No,
                };
            }
        }
        row[0]
    }
}

/// An option's name keeps its case, since `-d` and `-D` differ on any disk.
fn fold_argument(text: &str) -> String {
    match text.split_once('=') {
        _ if !text.starts_with('-') => fold_case(text),
        Some((option, value)) => format!("{option}={}", fold_case(value)),
        None => text.to_owned(),
    }
}

fn is_pattern(word: &Word) -> bool {
    word.is_literal || (word.text.contains(STAR) && !word.text.contains(['?', '[', '{', '~']))
}

fn is_star(pattern: &str) -> bool {
    pattern.chars().eq([STAR])
}

pub(super) fn fits(pattern: &str, text: &str) -> bool {
    sidekeep_domain::fits(pattern, STAR, text)
}
