//! Separates a command's options from its operands, so that a `deny` rule knows them in any order and spelling.

use std::collections::BTreeSet;

use super::script::Word;

/// The options of these programs may come anywhere, and short ones may share a dash.
const CONVENTIONAL: &str = "chmod chown cp git mv rm sed";
/// A longer word is more likely one option with its value.
const LONGEST_CLUSTER: usize = 4;
/// Each row has a command's first words, an option of it, and the short options that mean the same.
const ALIASES: [(&str, &str, &str); 12] = [
    ("chmod", "--recursive", "R"),
    ("chown", "--recursive", "R"),
    ("cp", "--force", "f"),
    ("git", "--force", "f"),
    ("git", "--delete", "d"),
    ("git branch", "-D", "df"),
    ("git commit", "--no-verify", "n"),
    ("mv", "--force", "f"),
    ("rm", "--force", "f"),
    ("rm", "--recursive", "r"),
    ("rm", "-R", "r"),
    ("sed", "--in-place", "i"),
];

pub(super) struct Sorted {
    pub options: BTreeSet<String>,
    /// The program is the first operand.
    pub operands: Vec<Word>,
    /// How many of the operands after the program may be the values of options, as in `make -C docs deploy`.
    pub values: usize,
    /// Whether the program is known to take its options this way.
    pub is_certain: bool,
}

impl Sorted {
    pub fn new(words: &[Word]) -> Self {
        let is_certain = words[0].is_among(CONVENTIONAL);
        let end = words.iter().position(|word| word.is("--")).unwrap_or(words.len());
        let is_option = |at: usize| {
            (1..end).contains(&at) && (words[at].is_option() || (at == 1 && words[at].text.starts_with('+')))
        };
        let (options, operands): (Vec<_>, Vec<_>) =
            (0..words.len()).filter(|at| *at == 0 || *at != end).partition(|at| is_option(*at));
        let values = operands[1..].iter().take_while(|at| !is_certain && is_option(*at - 1)).count();
        let operands: Vec<_> = operands.into_iter().map(|at| words[at].clone()).collect();
        let options = options.into_iter().flat_map(|at| split_option(&words[at].text, is_certain));
        let options = options.flat_map(|option| resolve_alias(&operands, option)).collect();
        Self { options, operands, values, is_certain }
    }
}

fn split_option(option: &str, may_cluster: bool) -> Vec<String> {
    let letters = &option[1..];
    if may_cluster && letters.len() <= LONGEST_CLUSTER && letters.chars().all(|c| c.is_ascii_alphabetic()) {
        return short(letters);
    }
    let name = option.split_once('=').map(|(name, _)| name);
    name.into_iter().chain([option]).map(str::to_owned).collect()
}

fn resolve_alias(operands: &[Word], option: String) -> Vec<String> {
    let starts_so = |start: &str| {
        start.split(' ').enumerate().all(|(at, name)| operands.get(at).is_some_and(|word| word.is(name)))
    };
    let alias = ALIASES.iter().find(|(start, name, _)| *name == option && starts_so(start));
    alias.map_or_else(|| vec![option.clone()], |(.., letters)| short(letters))
}

fn short(letters: &str) -> Vec<String> {
    letters.chars().map(|letter| format!("-{letter}")).collect()
}
