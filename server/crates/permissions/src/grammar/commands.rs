//! Reads a list of tokens as commands, and the blocks around them.

use std::iter::Peekable;
use std::{mem, vec};

use super::tokens::{Operator, Redirect, Token};
use super::{is_name_character, require, split_assignment, split_name};
use crate::script::{Outline, Part, Word};

/// All of bash's reserved words. Those that `read_keyword` does not know are refused.
const KEYWORDS: [&str; 22] = [
    "!", "[[", "]]", "{", "}", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
    "function", "if", "in", "select", "then", "time", "until", "while",
];
/// The commands whose arguments may assign an array.
const DECLARATIONS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

/// Where the reader stands, which decides what may come next.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// A command may start here, or the block may end.
    BetweenCommands,
    /// A command must start here, perhaps with `!` or `time`.
    BeforePipeline,
    AfterPipe,
    InCommand,
    /// A block has ended, and only its redirects may follow.
    AfterBlock,
}

/// The part of a compound command that is open.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    IfCondition,
    Then,
    Else,
    LoopCondition,
    LoopBody,
    Case,
    Group,
    Subshell,
}

struct Reader<'a, 'b> {
    tokens: Peekable<vec::IntoIter<Token<'a>>>,
    documents: &'b [Option<String>],
    outline: &'b mut Outline,
    position: Position,
    blocks: Vec<Block>,
    /// The words of the current command.
    words: Vec<Word>,
    /// The current command's standard input, if that is a document whose text is known.
    input: Option<&'b String>,
}

/// Adds what the tokens would do to `outline`.
pub(super) fn read(tokens: Vec<Token>, documents: &[Option<String>], outline: &mut Outline) -> Option<()> {
    let mut reader = Reader {
        tokens: tokens.into_iter().peekable(),
        documents,
        outline,
        position: Position::BetweenCommands,
        blocks: Vec::new(),
        words: Vec::new(),
        input: None,
    };
    while let Some(token) = reader.tokens.next() {
        reader.position = reader.read_token(token)?;
    }
    reader.end_list()?;
    require(reader.blocks.is_empty())
}

impl<'a> Reader<'a, '_> {
    /// Like the other `read_` methods that return one, it returns the position after what it has read.
    fn read_token(&mut self, token: Token<'a>) -> Option<Position> {
        let is_at_start = !matches!(self.position, Position::InCommand | Position::AfterBlock);
        match token {
            Token::Word { source, .. } if is_at_start && KEYWORDS.contains(&source) => {
                self.read_keyword(source)
            }
            Token::Word { source, .. } if is_at_start && self.skip(Operator::Open) => {
                require(self.skip(Operator::Close))?;
                self.read_function(source)
            }
            Token::Word { source, word } if self.position != Position::AfterBlock => {
                self.read_word(source, word)?;
                Some(Position::InCommand)
            }
            Token::Redirect { redirect, is_input } => {
                self.read_redirect(redirect, is_input)?;
                Some(if is_at_start { Position::InCommand } else { self.position })
            }
            Token::Arithmetic if is_at_start => Some(Position::AfterBlock),
            Token::Operator(Operator::Open) if is_at_start => self.open(Block::Subshell),
            Token::Operator(Operator::Close) => {
                self.end_list()?;
                require(self.blocks.pop()? == Block::Subshell)?;
                Some(Position::AfterBlock)
            }
            Token::Operator(Operator::EndOfCase) => {
                self.end_list()?;
                require(self.blocks.pop()? == Block::Case)?;
                self.read_case_patterns()
            }
            Token::Operator(Operator::Newline) if is_at_start => Some(self.position),
            Token::Operator(operator) if !is_at_start => {
                self.end_command();
                match operator {
                    Operator::Newline | Operator::Semicolon | Operator::Background => {
                        Some(Position::BetweenCommands)
                    }
                    Operator::AndOr => Some(Position::BeforePipeline),
                    Operator::Pipe => Some(Position::AfterPipe),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn read_keyword(&mut self, keyword: &str) -> Option<Position> {
        match keyword {
            "!" | "time" if self.position != Position::AfterPipe => Some(Position::BeforePipeline),
            "if" => self.open(Block::IfCondition),
            "while" | "until" => self.open(Block::LoopCondition),
            "{" => self.open(Block::Group),
            "for" => self.read_for(),
            "[[" => self.read_test(),
            "case" => {
                self.take_plain_word()?;
                require(self.skip_keyword("in"))?;
                self.read_case_patterns()
            }
            "function" => {
                let (name, _) = self.take_plain_word()?;
                require(!self.skip(Operator::Open) || self.skip(Operator::Close))?;
                self.read_function(name)
            }
            _ if self.position == Position::BetweenCommands => match (self.blocks.pop()?, keyword) {
                (Block::IfCondition, "then") => self.open(Block::Then),
                (Block::Then, "elif") => self.open(Block::IfCondition),
                (Block::Then, "else") => self.open(Block::Else),
                (Block::LoopCondition, "do") => self.open(Block::LoopBody),
                (Block::Then | Block::Else, "fi")
                | (Block::LoopBody, "done")
                | (Block::Case, "esac")
                | (Block::Group, "}") => Some(Position::AfterBlock),
                _ => None,
            },
            _ => None,
        }
    }

    fn read_word(&mut self, source: &str, word: Word) -> Option<()> {
        let assignment = split_assignment(source);
        if self.skip(Operator::OpenArray) {
            let is_declared = |program: &Word| DECLARATIONS.iter().any(|name| program.is(name));
            require(assignment?.1.is_empty() && self.words.first().is_none_or(is_declared))?;
            self.read_array()?;
        }
        if !self.words.is_empty() {
            self.words.push(word);
            return Some(());
        }
        let (name, rest) = split_name(source);
        let is_element = !name.is_empty() && rest.starts_with('[');
        if is_element {
            require(assigns_plain_element(rest))?;
            self.outline.parts.push(Part::Evaluates);
        }
        if is_element || assignment.is_some() {
            self.outline.parts.extend([Part::Sets(name.to_owned()), Part::Value(word)]);
        } else {
            // A word such as `-p` may be an option of `time`.
            require(!KEYWORDS.contains(&source) && !source.starts_with('-'))?;
            self.words.push(word);
        }
        Some(())
    }

    fn read_array(&mut self) -> Option<()> {
        self.outline.parts.push(Part::Evaluates);
        self.skip_newlines();
        while !self.skip(Operator::Close) {
            let (source, word) = self.take_plain_word()?;
            // Bash reads and evaluates a subscript by rules of its own.
            let subscript = split_name(source).1;
            require(!subscript.starts_with('[') || assigns_plain_element(subscript))?;
            self.outline.parts.push(Part::Value(word));
            self.skip_newlines();
        }
        Some(())
    }

    fn read_redirect(&mut self, redirect: Redirect, is_input: bool) -> Option<()> {
        if is_input {
            self.input = match redirect {
                Redirect::Document(index) => self.documents.get(index)?.as_ref(),
                _ => None,
            };
        }
        if matches!(redirect, Redirect::Descriptor | Redirect::Document(_)) {
            return Some(());
        }
        let Token::Word { source, word } = self.tokens.next()? else { return None };
        let is_process = source.starts_with(['<', '>']);
        match redirect {
            Redirect::Read if !is_process => self.outline.parts.push(Part::Reads(word)),
            Redirect::Write if !is_process => self.outline.parts.push(Part::Writes(word)),
            _ => {}
        }
        Some(())
    }

    /// Reads from after `for` to after `do`.
    fn read_for(&mut self) -> Option<Position> {
        if self.tokens.next_if_eq(&Token::Arithmetic).is_none() {
            let (name, _) = self.take_plain_word()?;
            require(split_name(name).1.is_empty())?;
            self.outline.parts.push(Part::Sets(name.to_owned()));
            if self.skip_keyword("in") {
                while matches!(self.tokens.peek()?, Token::Word { .. }) {
                    let (_, value) = self.take_plain_word()?;
                    self.outline.parts.push(Part::Value(value));
                }
            }
        }
        require(self.skip(Operator::Semicolon) || self.skip(Operator::Newline))?;
        self.skip_newlines();
        require(self.skip_keyword("do"))?;
        self.open(Block::LoopBody)
    }

    /// Reads up to the `)` that starts the next branch of a `case`, or to the `esac`.
    fn read_case_patterns(&mut self) -> Option<Position> {
        self.skip_newlines();
        if self.skip_keyword("esac") {
            return Some(Position::AfterBlock);
        }
        self.skip(Operator::Open);
        self.take_plain_word()?;
        while self.skip(Operator::Pipe) {
            self.take_plain_word()?;
        }
        require(self.skip(Operator::Close))?;
        self.blocks.push(Block::Case);
        Some(Position::BetweenCommands)
    }

    /// Reads from after `[[` to after `]]`. Only the substitutions in a test run, and they have their own lists.
    fn read_test(&mut self) -> Option<Position> {
        self.outline.parts.push(Part::Evaluates);
        let mut parentheses = 0_usize;
        loop {
            match self.tokens.next()? {
                Token::Word { source: "]]", .. } => {
                    return (parentheses == 0).then_some(Position::AfterBlock);
                }
                // An operand of `-eq` or `-v` is evaluated once more, after its quotes are gone.
                Token::Word { word, .. } => require(!word.text.contains("$(") && !word.text.contains('`'))?,
                Token::Operator(Operator::Open) => parentheses += 1,
                Token::Operator(Operator::Close) => parentheses = parentheses.checked_sub(1)?,
                // Within the parentheses of a pattern, a `#` before the line's end would start no comment.
                Token::Operator(Operator::AndOr) if parentheses == 0 => self.skip_newlines(),
                Token::Operator(Operator::AndOr | Operator::Pipe)
                | Token::Redirect { redirect: Redirect::Read | Redirect::Write, .. } => {}
                _ => return None,
            }
        }
    }

    /// Reads up to the `{` of a function's body. The body is judged as if it ran.
    fn read_function(&mut self, name: &str) -> Option<Position> {
        self.outline.parts.push(Part::Evaluates);
        self.skip_newlines();
        require(name.chars().all(|c| is_name_character(c) || c == '-') && self.skip_keyword("{"))?;
        self.open(Block::Group)
    }

    fn open(&mut self, block: Block) -> Option<Position> {
        self.blocks.push(block);
        Some(Position::BeforePipeline)
    }

    fn end_list(&mut self) -> Option<()> {
        self.end_command();
        require(!matches!(self.position, Position::BeforePipeline | Position::AfterPipe))
    }

    fn end_command(&mut self) {
        let input = self.input.take().cloned();
        if !self.words.is_empty() {
            self.outline.push_command(mem::take(&mut self.words), input);
        }
    }

    /// Takes the next token, which must be a word that bash could not mistake for a keyword.
    fn take_plain_word(&mut self) -> Option<(&'a str, Word)> {
        match self.tokens.next()? {
            Token::Word { source, word } if !KEYWORDS.contains(&source) => Some((source, word)),
            _ => None,
        }
    }

    fn skip(&mut self, operator: Operator) -> bool {
        self.tokens.next_if_eq(&Token::Operator(operator)).is_some()
    }

    fn skip_keyword(&mut self, keyword: &str) -> bool {
        self.tokens
            .next_if(|token| matches!(token, Token::Word { source, .. } if *source == keyword))
            .is_some()
    }

    fn skip_newlines(&mut self) {
        while self.skip(Operator::Newline) {}
    }
}

/// Whether the text starts as `[1]=`, `[key]=` or `["$key"]+=` does.
fn assigns_plain_element(text: &str) -> bool {
    let Some((subscript, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(']')) else {
        return false;
    };
    let subscript = subscript.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(subscript);
    let name = subscript.strip_prefix('$').unwrap_or(subscript);
    !name.is_empty()
        && name.chars().all(is_name_character)
        && (rest.starts_with('=') || rest.starts_with("+="))
}
