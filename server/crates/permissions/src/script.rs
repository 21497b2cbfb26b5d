//! Takes a shell script apart into the things that it would do, so that each can be judged alone.

use std::collections::{BTreeMap, VecDeque};

use sidekeep_domain::fold_case;

use crate::wrappers::{Code, code_in, commands_in};
use crate::{builtins, full_parser, grammar, known, mentions};

/// The deepest that shell code in the arguments of `sh -c`, `eval` and their kin is followed.
const CODE_DEPTH: usize = 8;
/// The most pieces of such code that are followed in one script.
const CODE_PIECES: usize = 256;

/// Stands for an unquoted `*` in a word's text. No command can hold this character.
pub(crate) const STAR: char = '\0';

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    /// A program and its arguments. There is at least one word.
    Command(Vec<Word>),
    /// A variable is set, which may change what a program does.
    Sets(String),
    /// A variable is given this word, which a later command may open as a file.
    Value(Word),
    Reads(Word),
    Writes(Word),
    /// The shell does something that no rule can name, such as arithmetic on variables or defining a function.
    Evaluates,
    /// Code runs that cannot be seen from here, or that cannot be parsed.
    Unknown,
}

/// A word with its quotes removed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Word {
    /// An unquoted `*` is `STAR`, and what another expansion gives is left out.
    pub text: String,
    /// Whether `text` is what the program gets. If not, the word may become any words, or none.
    pub is_literal: bool,
}

/// What a reader finds in one text, without following the code in its commands' arguments.
#[derive(Default)]
pub(crate) struct Outline {
    pub parts: Vec<Part>,
    /// The standard input of the commands for which it is known, by their index in `parts`.
    pub inputs: BTreeMap<usize, String>,
    /// Whether our grammar found a `$` or a backquote that expands.
    pub has_expansions: bool,
}

/// A script, with all the code that its commands are given to run.
pub(crate) struct Script {
    pub parts: Vec<Part>,
    /// Whether all of it is in our grammar. If not, `parts` may lack something, and can never allow it.
    pub is_understood: bool,
    /// What the texts outside our grammar mention, whether or not it would run.
    pub mentioned: Vec<Part>,
}

impl Script {
    pub fn read(text: &str) -> Self {
        let mut script = Self { parts: Vec::new(), is_understood: true, mentioned: Vec::new() };
        let mut unread = VecDeque::from([(text.to_owned(), 0)]);
        let mut pieces = 0;
        while let Some((text, depth)) = unread.pop_front() {
            let outline = grammar::read(&text).unwrap_or_else(|| {
                script.is_understood = false;
                script.mentioned.extend(mentions::read(&text, known::can_defeat_undo));
                full_parser::read(&text)
            });
            for code in outline.code() {
                pieces += 1;
                match code {
                    Some(code) if depth < CODE_DEPTH && pieces <= CODE_PIECES => {
                        unread.push_back((code, depth + 1));
                    }
                    _ => script.parts.push(Part::Unknown),
                }
            }
            if outline.parts.iter().any(names_a_variable) {
                script.parts.push(Part::Evaluates);
            }
            script.parts.extend(outline.parts);
        }
        script
    }
}

fn names_a_variable(part: &Part) -> bool {
    matches!(part, Part::Command(words) if commands_in(words).any(builtins::may_name_a_variable))
}

impl Outline {
    pub fn push_command(&mut self, words: Vec<Word>, input: Option<String>) {
        if let Some(input) = input {
            self.inputs.insert(self.parts.len(), input);
        }
        self.parts.push(Part::Command(words));
    }

    /// Returns each piece of shell code that a command is given to run, or `None` for one that cannot be seen.
    fn code(&self) -> impl Iterator<Item = Option<String>> {
        let commands = self.parts.iter().enumerate().filter_map(|(index, part)| match part {
            Part::Command(words) => Some((index, words)),
            _ => None,
        });
        commands.flat_map(move |(index, words)| {
            commands_in(words).filter_map(code_in).map(move |code| match code {
                Code::Words(words) => {
                    let texts: Option<Vec<_>> =
                        words.iter().map(|word| word.is_literal.then_some(word.text.as_str())).collect();
                    texts.map(|texts| texts.join(" "))
                }
                Code::Input => self.inputs.get(&index).cloned(),
                Code::Unseen => None,
            })
        })
    }
}

impl Word {
    pub fn is(&self, text: &str) -> bool {
        self.is_literal && self.text == text
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Whether its program is one of `names`, which are separated by spaces.
    pub fn is_among(&self, names: &str) -> bool {
        let program = self.program();
        names.split(' ').any(|name| name == program)
    }

    /// Returns the last part of the word, taken as a path.
    pub fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// Returns its file name in lower case, since on some disks `RM` runs `rm`.
    pub fn program(&self) -> String {
        fold_case(self.file_name())
    }
}
