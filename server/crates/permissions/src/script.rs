//! Takes a shell script apart into the things that it would do, so that each can be judged alone.

use brush_parser::ParserOptions;
use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
};
use brush_parser::ast::{IoFileRedirectKind, IoFileRedirectTarget, IoRedirect};
use brush_parser::word::{self, ParameterExpr, WordPiece, WordPieceWithSource};

use super::bounds::{self, NESTING};
use super::misread;
use super::wrappers::{Code, code_in, commands_in};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    /// A program and its arguments.
    Command(Vec<Word>),
    /// A variable, which may change what a program does.
    Sets(String),
    /// What a variable is given, which a later command may open.
    Value(Word),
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
    Walk::through(script, true)
}

/// For a rule, whose words are patterns even where a command's would be code, as in `eval *`.
pub(super) fn outer_parts(script: &str) -> Vec<Part> {
    Walk::through(script, false)
}

impl Word {
    pub fn is(&self, text: &str) -> bool {
        self.is_literal && self.text == text
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Whether its program is one of `names`, which spaces set apart.
    pub fn is_among(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.program())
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
    follows_code: bool,
}

impl Walk {
    fn through(script: &str, follows_code: bool) -> Vec<Part> {
        let mut walk = Self { parts: Vec::new(), depth: 0, options: ParserOptions::default(), follows_code };
        walk.script(script);
        walk.parts
    }

    fn script(&mut self, script: &str) {
        let is_admitted = self.depth < NESTING && !script.contains(STAR);
        let program = is_admitted.then(|| bounds::parse_script(script, &self.options)).flatten();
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
                for value in clause.values.iter().flatten() {
                    let value = self.word(value);
                    self.parts.push(Part::Value(value));
                }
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
        if misread::is_unclear(text) {
            self.parts.push(Part::Unknown);
        } else if text.contains("$(") || text.contains('`') {
            // Quotes hide nothing in a here-document either.
            self.expand(text, true);
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) {
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            let word = self.item(item);
            match item {
                Item::AssignmentWord(assignment, _) => {
                    self.parts.push(Part::Sets(assignment.name.to_string()));
                    self.parts.extend(word.map(Part::Value));
                    if let ast::AssignmentName::ArrayElementName(_, index) = &assignment.name {
                        self.arithmetic(index);
                    }
                    // In `v=(a)b c`, the program is `c`.
                    if matches!(assignment.value, ast::AssignmentValue::Array(_))
                        && simple.word_or_name.is_some()
                    {
                        self.parts.push(Part::Unknown);
                    }
                }
                _ => words.extend(word),
            }
        }
        words.extend(simple.word_or_name.as_ref().map(|name| self.word(name)));
        words.extend(simple.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(|item| self.item(item)));
        if words.is_empty() {
            return;
        }
        if self.follows_code {
            commands_in(&words).filter_map(code_in).for_each(|code| self.code(code, simple));
        }
        self.parts.push(Part::Command(words));
    }

    fn code(&mut self, code: Code, command: &ast::SimpleCommand) {
        let script = match code {
            Code::Words(words) => {
                let texts: Option<Vec<_>> =
                    words.iter().map(|word| word.is_literal.then_some(word.text.as_str())).collect();
                texts.map(|texts| texts.join(" "))
            }
            Code::Input => literal_input(command),
            Code::Unseen => None,
        };
        match script {
            Some(script) => self.script(&script),
            None => self.parts.push(Part::Unknown),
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
                Some(Word { text: "/dev/fd/".to_owned(), is_literal: false })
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
                self.parts.extend(misread::ends_elsewhere(document).then_some(Part::Unknown));
                return drop(self.expand(&document.doc.value, true));
            }
            IoRedirect::HereDocument(..) => return,
        };
        self.parts.push(part);
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        // The parser of words knows no documents, so a `(` or a `'` in a commit's message would mislead it.
        let substituted = word.value.strip_prefix("\"$(cat <<").and_then(|rest| rest.strip_suffix("\n)\""));
        if let Some(rest) = substituted {
            self.script(&format!("cat <<{rest}"));
            return Word { text: String::new(), is_literal: false };
        }
        self.expand(&word.value, false)
    }

    fn expand(&mut self, source: &str, is_document: bool) -> Word {
        let mut word = Word { text: String::new(), is_literal: true };
        match bounds::parse_word(source, is_document, &self.options) {
            Some(pieces) => self.pieces(&pieces, source, is_document, &mut word),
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
                WordPiece::Text(text)
                    if misread::hides_code(text, source.get(*end_index..).unwrap_or_default()) =>
                {
                    self.parts.push(Part::Unknown);
                }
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
                WordPiece::CommandSubstitution(script) if misread::ends_in_a_comment(script) => {
                    self.parts.push(Part::Unknown);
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
                WordPiece::ParameterExpansion(_) => match source.get(start_index + 1..*end_index) {
                    Some(braces) => self.arithmetic(braces),
                    None => self.parts.push(Part::Unknown),
                },
            }
            word.is_literal = false;
        }
    }
}

/// A here-document in which nothing is expanded, if no other input takes its place.
fn literal_input(command: &ast::SimpleCommand) -> Option<String> {
    let mut inputs = command.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(|item| match item {
        Item::IoRedirect(IoRedirect::HereDocument(None, document)) => Some(Some(document)),
        Item::IoRedirect(
            IoRedirect::HereString(..)
            | IoRedirect::File(_, IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput, _),
        ) => Some(None),
        _ => None,
    });
    let document = inputs.next_back()??;
    let text = &document.doc.value;
    (!document.requires_expansion || !text.contains(['$', '`', '\\'])).then(|| text.clone())
}
