//! Cuts a script into words, operators and redirects.

use std::mem;

use super::documents::Opening;
use super::require;
use super::words::{Draft, Within};
use crate::script::Word;

/// The most tokens in one script, which bounds the time that its judgement takes.
const TOKENS: usize = 5000;
/// The deepest that substitutions may nest, and likewise quotes and expansions within one word.
pub(super) const DEPTH: usize = 32;

/// An operator that starts another comes after it.
const OPERATORS: [(&str, Operator); 7] = [
    ("&&", Operator::AndOr),
    ("||", Operator::AndOr),
    ("|&", Operator::Pipe),
    ("|", Operator::Pipe),
    (";;", Operator::EndOfCase),
    (";", Operator::Semicolon),
    ("&", Operator::Background),
];
const REDIRECTS: [(&str, Redirect); 10] = [
    ("<<<", Redirect::Text),
    ("<<", Redirect::Document(0)),
    ("<&", Redirect::Descriptor),
    ("<", Redirect::Read),
    ("&>>", Redirect::Write),
    ("&>", Redirect::Write),
    (">&", Redirect::Descriptor),
    (">>", Redirect::Write),
    (">|", Redirect::Write),
    (">", Redirect::Write),
];

#[derive(Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// The source is the word as it was written, with its quotes.
    Word {
        source: &'a str,
        word: Word,
    },
    /// A whole `((…))`.
    Arithmetic,
    Operator(Operator),
    Redirect {
        redirect: Redirect,
        is_input: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Newline,
    Semicolon,
    Background,
    AndOr,
    Pipe,
    EndOfCase,
    Open,
    /// The `(` of `a=(`.
    OpenArray,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Redirect {
    Read,
    Write,
    /// A `<<<`, whose word is the input itself.
    Text,
    /// A whole `2>&1` or `<&-`.
    Descriptor,
    /// A whole `<<TAG`, with its index in `Tokenized::documents`.
    Document(usize),
}

#[derive(Default)]
pub(super) struct Tokenized<'a> {
    /// The script and each of its substitutions have a list of their own.
    pub lists: Vec<Vec<Token<'a>>>,
    /// The text of each here-document, unless it holds something to expand.
    pub documents: Vec<Option<String>>,
    /// Whether there is arithmetic on variables, or a `${…}` with more than a name in it.
    pub evaluates: bool,
    pub has_expansions: bool,
    /// The texts that were passed over, and are yet to be cut.
    pub deferred: Vec<Deferred<'a>>,
    token_count: usize,
}

pub(super) enum Deferred<'a> {
    Script(&'a str),
    /// The body of a here-document in which bash expands `$` and backquotes.
    Document(&'a str),
}

/// The state of the script itself, or of one open substitution.
#[derive(Default)]
pub(super) struct Level<'a> {
    start: usize,
    pub tokens: Vec<Token<'a>>,
    pub word: Option<Draft>,
    /// The operator of each parenthesis that is open.
    parentheses: Vec<Operator>,
}

pub(super) struct Tokenizer<'a, 'b> {
    pub text: &'a str,
    pub at: usize,
    pub level: Level<'a>,
    /// The levels around the current one, from the outermost.
    pub outer: Vec<Level<'a>>,
    /// The here-documents whose bodies start on the next line.
    pub openings: Vec<Opening<'a>>,
    pub found: &'b mut Tokenized<'a>,
}

pub(super) fn tokenize(script: &str) -> Option<Tokenized<'_>> {
    let mut found = Tokenized { deferred: vec![Deferred::Script(script)], ..Tokenized::default() };
    while let Some(deferred) = found.deferred.pop() {
        let (text, word) = match deferred {
            Deferred::Script(text) => (text, None),
            Deferred::Document(text) => (text, Some(Draft::within(0, Within::Document))),
        };
        let level = Level { word, ..Level::default() };
        Tokenizer { text, at: 0, level, outer: Vec::new(), openings: Vec::new(), found: &mut found }.run()?;
    }
    Some(found)
}

/// Whether the character ends an unquoted word.
pub(super) fn is_separator(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}

/// Whether the character has no meaning of its own to bash.
fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "_-.,:/".contains(c)
}

impl<'a> Tokenizer<'a, '_> {
    fn run(mut self) -> Option<()> {
        while let Some(c) = self.rest().chars().next() {
            match self.innermost() {
                Some(within) => self.read_within(within)?,
                None => self.read_unquoted(c)?,
            }
        }
        require(self.outer.is_empty() && self.openings.is_empty())?;
        match self.innermost() {
            Some(Within::Document) => return Some(()),
            Some(_) => return None,
            None => self.end_word()?,
        }
        self.found.lists.push(self.level.tokens);
        Some(())
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Moves past `expected` if it comes next.
    pub fn skip(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        self.at += if is_next { expected.len() } else { 0 };
        is_next
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !is_wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// Refuses text that is joined to what was just read, since bash might take both for one word.
    pub fn require_separator(&self) -> Option<()> {
        let rest = self.rest();
        let is_joined = rest.starts_with(|c| !is_separator(c) || c == '(');
        require(!is_joined && !rest.starts_with("<(") && !rest.starts_with(">("))
    }

    /// Whether a blank, a line's end or the text's start comes just before this offset.
    pub fn follows_a_blank(&self, at: usize) -> bool {
        at == 0 || self.text[..at].ends_with([' ', '\t', '\n'])
    }

    pub fn push(&mut self, token: Token<'a>) -> Option<()> {
        self.level.tokens.push(token);
        self.found.token_count += 1;
        require(self.found.token_count <= TOKENS)
    }

    fn read_unquoted(&mut self, c: char) -> Option<()> {
        let rest = self.rest();
        let is_between_words = self.level.word.is_none();
        match c {
            ' ' | '\t' => {
                self.end_word()?;
                self.at += 1;
                Some(())
            }
            // A continued line must lie between two tokens, since it could join the halves of any one.
            '\\' if rest.starts_with("\\\n") => {
                let follows_and_or = self.level.tokens.last() == Some(&Token::Operator(Operator::AndOr));
                let follows_a_token = is_between_words && (follows_and_or || self.follows_a_blank(self.at));
                self.end_word()?;
                self.at += 2;
                require(follows_a_token || self.rest().starts_with([' ', '\t']))
            }
            '\n' => {
                self.end_word()?;
                self.at += 1;
                self.push(Token::Operator(Operator::Newline))?;
                self.read_document_bodies()
            }
            '#' if is_between_words => {
                require(self.follows_a_blank(self.at))?;
                let comment = self.take_while(|c| c != '\n');
                // Not every version of bash skips comments when it looks for the end of a substitution.
                require(self.outer.is_empty() || comment[1..].chars().all(|c| c == ' ' || is_plain(c)))
            }
            '<' | '>' if rest[1..].starts_with('(') => {
                require(is_between_words)?;
                self.level.word = Some(Draft::for_process(self.at));
                self.at += 2;
                self.open_substitution()
            }
            '<' | '>' => self.read_redirect(),
            '&' if rest.starts_with("&>") => {
                self.end_word()?;
                self.read_redirect()
            }
            '(' => self.open_parenthesis(),
            ')' => self.close_parenthesis(),
            ';' | '&' | '|' => {
                self.end_word()?;
                let (_, operator) = OPERATORS.iter().find(|(text, _)| self.skip(text))?;
                // Bash reads the `;&` of a `case` as one operator, even in `;&>`.
                require(c != ';' || !self.rest().starts_with('&'))?;
                self.push(Token::Operator(*operator))
            }
            _ => self.read_word_piece(),
        }
    }

    fn read_redirect(&mut self) -> Option<()> {
        let joined = self.source_of_word();
        // In `{name}>file`, bash assigns to the variable.
        require(!joined.starts_with('{'))?;
        let is_input = if !joined.is_empty() && joined.chars().all(|c| c.is_ascii_digit()) {
            self.level.word = None;
            joined.parse::<u8>().ok()? == 0
        } else {
            self.end_word()?;
            self.rest().starts_with('<')
        };
        let redirect = match REDIRECTS.iter().find(|(text, _)| self.skip(text))?.1 {
            Redirect::Document(_) => Redirect::Document(self.open_document()?),
            // A word after `>&` that is no number names a file. Bash expands it twice, so it must be plain.
            Redirect::Descriptor if !is_input && self.is_before_a_plain_name() => Redirect::Write,
            Redirect::Descriptor => {
                require(self.skip("-") || !self.take_while(|c| c.is_ascii_digit()).is_empty())?;
                self.require_separator()?;
                Redirect::Descriptor
            }
            redirect => redirect,
        };
        self.push(Token::Redirect { redirect, is_input })
    }

    fn is_before_a_plain_name(&self) -> bool {
        let rest = self.rest().trim_start_matches(' ');
        rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
            && rest.trim_start_matches(is_plain).chars().next().is_none_or(is_separator)
    }

    fn open_parenthesis(&mut self) -> Option<()> {
        let joined = self.source_of_word();
        self.end_word()?;
        if self.rest().starts_with("((") {
            require(joined.is_empty() || joined == "for")?;
            self.level.word = Some(Draft::within(self.at, Within::Arithmetic { parentheses: 0 }));
            self.at += 2;
            return Some(());
        }
        self.at += 1;
        let operator = if joined.ends_with('=') { Operator::OpenArray } else { Operator::Open };
        // Bash loses the backslashes of an array that is in a quoted substitution.
        require(operator == Operator::Open || self.outer.is_empty())?;
        self.level.parentheses.push(operator);
        self.push(Token::Operator(operator))
    }

    fn close_parenthesis(&mut self) -> Option<()> {
        self.end_word()?;
        self.at += 1;
        match self.level.parentheses.pop() {
            None if !self.outer.is_empty() => return self.close_substitution(),
            Some(Operator::OpenArray) => self.require_separator()?,
            _ => {}
        }
        self.push(Token::Operator(Operator::Close))
    }

    /// Sets the current word aside until the substitution that starts here is closed.
    pub fn open_substitution(&mut self) -> Option<()> {
        require(self.openings.is_empty() && self.outer.len() < DEPTH)?;
        let inner = Level { start: self.at, ..Level::default() };
        self.outer.push(mem::replace(&mut self.level, inner));
        Some(())
    }

    fn close_substitution(&mut self) -> Option<()> {
        require(self.openings.is_empty())?;
        let inner = mem::replace(&mut self.level, self.outer.pop()?);
        self.found.lists.push(inner.tokens);
        if self.source_of_word().starts_with(['<', '>']) && self.innermost().is_none() {
            self.require_separator()?;
        }
        require(self.level.word.as_ref()?.may_hold(&self.text[inner.start..self.at - 1]))
    }
}
