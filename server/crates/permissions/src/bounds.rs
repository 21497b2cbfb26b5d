//! Keeps the full parser in bounds. It recurses and backtracks, and some scripts make it panic.

use std::cell::Cell;
use std::panic::{UnwindSafe, catch_unwind};

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token};

pub(super) const NESTING: usize = 8;
const OPENERS: [&str; 3] = ["$(", "${", "$["];
const SUBSTITUTIONS: usize = 64;
const TOKENS: usize = 5000;
const NEGATIONS: usize = 32;

thread_local!(static IS_PARSING: Cell<bool> = const { Cell::new(false) });

pub(super) fn parse_script(script: &str, options: &ParserOptions) -> Option<Program> {
    let substitutions: usize = OPENERS.iter().map(|open| script.matches(open).count()).sum();
    if substitutions > SUBSTITUTIONS || script.ends_with('\\') {
        return None;
    }
    // The tokenizer would loop for ever if the text ended on the line of a `<<''`.
    let script = format!("{script}\n\n");
    let tokens = attempt(|| brush_parser::uncached_tokenize_str(&script, &options.tokenizer_options()))?;
    admit_tokens(&tokens).then(|| attempt(|| brush_parser::parse_tokens(&tokens, options)))?
}

pub(super) fn parse_word(
    source: &str,
    is_document: bool,
    options: &ParserOptions,
) -> Option<Vec<WordPieceWithSource>> {
    let parse = if is_document { word::parse_heredoc } else { word::parse };
    let is_admitted = !source.contains('$') || depth(source.chars().map(bracket)) <= NESTING;
    is_admitted.then(|| attempt(|| parse(source, options)))?
}

/// Returns `None` if the parser fails or panics.
fn attempt<T, E>(parse: impl FnOnce() -> Result<T, E> + UnwindSafe) -> Option<T> {
    IS_PARSING.set(true);
    let parsed = catch_unwind(parse);
    IS_PARSING.set(false);
    parsed.ok()?.ok()
}

/// Tells a panic hook whether this thread's panic will be caught.
pub fn panic_is_expected() -> bool {
    IS_PARSING.get()
}

fn admit_tokens(tokens: &[Token]) -> bool {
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
    tokens.len() <= TOKENS
        && negations <= NEGATIONS
        && depth(tokens.iter().map(step)) <= NESTING
        && tokens.iter().all(|token| admit_subscript(token.to_str()))
}

/// Any word such as `a[…` is tried as an assignment to an array. Quotes can hide which brackets close.
fn admit_subscript(word: &str) -> bool {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    rest == word || !rest.starts_with('[') || rest.matches(['(', '[', '{']).count() <= NESTING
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
