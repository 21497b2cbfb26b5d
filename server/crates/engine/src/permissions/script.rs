//! Takes a shell script apart into the things that it would do, so that each can be judged alone.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
};
use brush_parser::ast::{IoFileRedirectKind, IoFileRedirectTarget, IoRedirect};
use brush_parser::word::{self, ParameterExpr, WordPiece, WordPieceWithSource};
use brush_parser::{ParserOptions, Token};

/// The parser recurses and backtracks, so what is nested deeper than this is not given to it.
const NESTING: usize = 8;
const SUBSTITUTIONS: usize = 64;
const TOKENS: usize = 5000;
const NEGATIONS: usize = 32;
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "su"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    /// A program and its arguments.
    Command(Vec<Word>),
    /// A variable, which may change what a program does.
    Sets(String),
    Reads(Word),
    Writes(Word),
    /// Code that cannot be seen from here, or cannot be parsed.
    Unknown,
}

/// With its quotes removed.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word {
    /// An unquoted `*` is `STAR`, and what another expansion gives is left out.
    pub text: String,
    /// Whether `text` is what the program gets. If not, the word may become any words, or none.
    pub is_literal: bool,
}

/// No command holds it.
pub(super) const STAR: char = '\0';

pub(super) fn parts(script: &str) -> Vec<Part> {
    let mut walk = Walk { parts: Vec::new(), depth: 0, options: ParserOptions::default() };
    walk.script(script);
    walk.parts
}

impl Word {
    pub fn is(&self, text: &str) -> bool {
        self.is_literal && self.text == text
    }

    /// The last part of a path.
    pub fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

struct Walk {
    parts: Vec<Part>,
    depth: usize,
    options: ParserOptions,
}

impl Walk {
    fn script(&mut self, script: &str) {
        let substitutions = script.matches("$(").count() + script.matches("${").count();
        let program = (self.depth < NESTING && substitutions <= SUBSTITUTIONS && !script.contains(STAR))
            .then(|| brush_parser::uncached_tokenize_str(script, &self.options.tokenizer_options()).ok())
            .flatten()
            .filter(|tokens| is_modest(tokens))
            .and_then(|tokens| brush_parser::parse_tokens(&tokens, &self.options).ok());
        let Some(program) = program else { return self.parts.push(Part::Unknown) };
        self.depth += 1;
        program.complete_commands.iter().for_each(|list| self.list(list));
        self.depth -= 1;
    }

    fn list(&mut self, CompoundList(items): &CompoundList) {
        let pipelines = items.iter().flat_map(|item| item.0.iter()).map(|(_, pipeline)| pipeline);
        pipelines.flat_map(|pipeline| &pipeline.seq).for_each(|command| self.command(command));
    }

    fn command(&mut self, command: &ast::Command) {
        let redirects = match command {
            ast::Command::Simple(simple) => return self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects
            }
            // A function can take the name of an allowed program, but its body is judged too.
            ast::Command::Function(ast::FunctionDefinition {
                body: ast::FunctionBody(compound, redirects),
                ..
            }) => {
                self.compound(compound);
                redirects
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr);
                redirects
            }
        };
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::ForClause(clause) => {
                self.parts.push(Part::Sets(clause.variable_name.clone()));
                clause.values.iter().flatten().for_each(|value| drop(self.word(value)));
                self.list(&clause.body.list);
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                patterns.chain([&clause.value]).for_each(|word| drop(self.word(word)));
                clause.cases.iter().flat_map(|case| &case.cmd).for_each(|list| self.list(list));
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
            CompoundCommand::Arithmetic(arithmetic) => self.arithmetic(&arithmetic.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                let steps = [&clause.initializer, &clause.condition, &clause.updater];
                steps.into_iter().flatten().for_each(|step| self.arithmetic(&step.value));
                self.list(&clause.body.list);
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(a, b) | ExtendedTestExpr::Or(a, b) => {
                [a, b].into_iter().for_each(|e| self.test(e))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => self.arithmetic(&word.value),
            ExtendedTestExpr::BinaryTest(_, a, b) => {
                [a, b].into_iter().for_each(|word| self.arithmetic(&word.value))
            }
        }
    }

    /// For text that bash may evaluate as arithmetic, which can assign variables and, even in quotes, run commands.
    fn arithmetic(&mut self, text: &str) {
        let is_plain = text.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c));
        self.parts.extend((!is_plain).then(|| Part::Sets(String::new())));
        self.parts.extend((text.contains("$(") || text.contains('`')).then_some(Part::Unknown));
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) {
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            let word = self.item(item);
            match item {
                Item::AssignmentWord(assignment, _) => {
                    self.parts.push(Part::Sets(assignment.name.to_string()))
                }
                _ => words.extend(word),
            }
        }
        words.extend(simple.word_or_name.as_ref().map(|name| self.word(name)));
        words.extend(simple.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(|item| self.item(item)));
        self.scripts_in(&words);
        self.parts.extend((!words.is_empty()).then_some(Part::Command(words)));
    }

    /// The arguments that are shell code in their turn, also behind a program such as `env` or `xargs`.
    fn scripts_in(&mut self, words: &[Word]) {
        let mut commands = super::known::commands_in(words);
        let Some([program, arguments @ ..]) = commands.find(|words| {
            SHELLS.contains(&words[0].program()) || matches!(words[0].program(), "eval" | "trap")
        }) else {
            return;
        };
        let is_option = |word: &&Word| word.text.starts_with(['-', '+']);
        let takes_code = |word: &Word| {
            word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c')
        };
        let code = match arguments.iter().position(takes_code) {
            _ if !SHELLS.contains(&program.program()) => arguments,
            Some(option) => &arguments[option + 1..],
            // With no file to run, it runs what is piped to it.
            None => {
                return self
                    .parts
                    .extend(arguments.iter().all(|word| is_option(&word)).then_some(Part::Unknown));
            }
        };
        let code: Vec<_> =
            code.iter().skip_while(is_option).take(if program.is("eval") { usize::MAX } else { 1 }).collect();
        if code.iter().all(|word| word.is_literal) {
            self.script(&code.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "));
        } else {
            self.parts.push(Part::Unknown);
        }
    }

    fn item(&mut self, item: &Item) -> Option<Word> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(self.word(word)),
            Item::IoRedirect(redirect) => {
                self.redirect(redirect);
                None
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list);
                Some(Word { text: String::new(), is_literal: false })
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        let part = match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return,
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return self.list(&subshell.list);
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(target))
                if target.value.chars().all(|c| c.is_ascii_digit() || c == '-') =>
            {
                return;
            }
            IoRedirect::File(_, IoFileRedirectKind::Read, IoFileRedirectTarget::Filename(file)) => {
                Part::Reads(self.word(file))
            }
            IoRedirect::File(
                _,
                _,
                IoFileRedirectTarget::Filename(file) | IoFileRedirectTarget::Duplicate(file),
            )
            | IoRedirect::OutputAndError(file, _) => Part::Writes(self.word(file)),
            IoRedirect::HereString(_, word) => return drop(self.word(word)),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                return drop(self.expand(&document.doc.value, true));
            }
            IoRedirect::HereDocument(..) => return,
        };
        self.parts.push(part);
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        self.expand(&word.value, false)
    }

    fn expand(&mut self, source: &str, is_document: bool) -> Word {
        let mut word = Word { text: String::new(), is_literal: true };
        let parse = if is_document { word::parse_heredoc } else { word::parse };
        let is_modest = !source.contains('$') || depth(source.chars().map(bracket)) <= NESTING;
        match is_modest.then(|| parse(source, &self.options)) {
            Some(Ok(pieces)) => self.pieces(&pieces, source, is_document, &mut word),
            _ => {
                word.is_literal = false;
                self.parts.push(Part::Unknown);
            }
        }
        word
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], source: &str, is_quoted: bool, word: &mut Word) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            match piece {
                WordPiece::Text(text) if !is_quoted => {
                    word.is_literal &=
                        text == "[" || text == "{}" || !text.contains(['*', '?', '[', '{', '(']);
                    word.text.extend(text.chars().map(|c| if c == '*' { STAR } else { c }));
                    continue;
                }
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => {
                    word.text.push_str(text);
                    continue;
                }
                WordPiece::EscapeSequence(escaped) => {
                    word.text.extend(escaped.chars().skip(1).filter(|c| *c != '\n'));
                    continue;
                }
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(inner, source, true, word);
                    continue;
                }
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.script(script)
                }
                WordPiece::ArithmeticExpression(expression) => self.arithmetic(&expression.value),
                WordPiece::TildeExpansion(_) => word.text.push('~'),
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter:
                        word::Parameter::Named(_) | word::Parameter::Positional(_) | word::Parameter::Special(_),
                    indirect: false,
                })
                | WordPiece::AnsiCQuotedText(_) => {}
                WordPiece::ParameterExpansion(_) => {
                    self.arithmetic(source.get(*start_index..*end_index).unwrap_or("`"))
                }
            }
            word.is_literal = false;
        }
    }
}

fn is_modest(tokens: &[Token]) -> bool {
    let mut starts_a_command = true;
    let step = |token: &Token| {
        let is_operator = matches!(token, Token::Operator(..));
        let is_keyword = std::mem::replace(&mut starts_a_command, is_operator);
        starts_a_command |= is_keyword
            && matches!(
                token.to_str(),
                "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "{" | "!" | "time" | "coproc"
            );
        match token.to_str() {
            "(" if is_operator => 1,
            ")" if is_operator => -1,
            "{" | "coproc" | "if" | "while" | "until" | "for" | "case" if is_keyword => 1,
            "}" | "fi" | "done" | "esac" if is_keyword => -1,
            _ => 0,
        }
    };
    let negations = tokens.iter().filter(|token| token.to_str() == "!").count();
    tokens.len() <= TOKENS && negations <= NEGATIONS && depth(tokens.iter().map(step)) <= NESTING
}

fn bracket(c: char) -> isize {
    isize::from(matches!(c, '(' | '{' | '[')) - isize::from(matches!(c, ')' | '}' | ']'))
}

fn depth(steps: impl Iterator<Item = isize>) -> usize {
    let levels = steps.scan(0_usize, |level, step| {
        *level = level.saturating_add_signed(step);
        Some(*level)
    });
    levels.max().unwrap_or(0)
}
