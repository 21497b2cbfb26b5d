//! Takes apart a script that lies outside our grammar, with a library that knows nearly all of bash.
//!
//! The library reads some scripts otherwise than bash does, and may then overlook a command. So what it finds
//! can deny a script or add a caution, but never lets a rule allow one.

use brush_parser::ParserOptions;
use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
};
use brush_parser::ast::{IoFileRedirectKind, IoFileRedirectTarget, IoRedirect};
use brush_parser::word::{self, ParameterExpr, WordPiece, WordPieceWithSource};

use crate::bounds::{self, NESTING};
use crate::script::{Outline, Part, STAR, Word};

pub(crate) fn read(script: &str) -> Outline {
    let mut walk = Walk { outline: Outline::default(), depth: 0, options: ParserOptions::default() };
    walk.script(script);
    walk.outline
}

struct Walk {
    outline: Outline,
    /// How many substitutions lie around the script that is being walked.
    depth: usize,
    options: ParserOptions,
}

impl Walk {
    fn script(&mut self, script: &str) {
        let is_admitted = self.depth < NESTING && !script.contains(STAR);
        let program = is_admitted.then(|| bounds::parse_script(script, &self.options)).flatten();
        let Some(program) = program else { return self.outline.parts.push(Part::Unknown) };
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
                self.outline.parts.push(Part::Sets(clause.variable_name.clone()));
                for value in clause.values.iter().flatten() {
                    let value = self.word(value);
                    self.outline.parts.push(Part::Value(value));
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

    /// Walks text that bash may evaluate as arithmetic, which can assign variables and, even in quotes, run commands.
    fn arithmetic(&mut self, text: &str) {
        let is_plain = text.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c));
        self.outline.parts.extend((!is_plain).then_some(Part::Evaluates));
        if text.contains("$(") || text.contains('`') {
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
                    self.outline.parts.push(Part::Sets(assignment.name.to_string()));
                    self.outline.parts.extend(word.map(Part::Value));
                    if let ast::AssignmentName::ArrayElementName(_, index) = &assignment.name {
                        self.arithmetic(index);
                    }
                }
                _ => words.extend(word),
            }
        }
        words.extend(simple.word_or_name.as_ref().map(|name| self.word(name)));
        words.extend(simple.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(|item| self.item(item)));
        if !words.is_empty() {
            self.outline.push_command(words, literal_input(simple));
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
                return drop(self.expand(&document.doc.value, true));
            }
            IoRedirect::HereDocument(..) => return,
        };
        self.outline.parts.push(part);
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
                self.outline.parts.push(Part::Unknown);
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
                WordPiece::ParameterExpansion(_) => match source.get(start_index + 1..*end_index) {
                    Some(braces) => self.arithmetic(braces),
                    None => self.outline.parts.push(Part::Unknown),
                },
            }
            word.is_literal = false;
        }
    }
}

/// Returns the text of the command's here-document, if nothing in it is expanded and no other input replaces it.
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
