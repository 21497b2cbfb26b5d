//! What the shell parser can safely be given. It recurses, backtracks, and panics at a number that overflows.

use brush_parser::Token;

pub(super) const NESTING: usize = 8;
const SUBSTITUTIONS: usize = 64;
const TOKENS: usize = 5000;
const NEGATIONS: usize = 32;
/// Of a descriptor, as in `2>`, or of a place in the stack of folders, as in `~2`.
const DIGITS: usize = 9;

pub(super) fn admit_script(script: &str) -> bool {
    ["$(", "${", "$["].iter().map(|open| script.matches(open).count()).sum::<usize>() <= SUBSTITUTIONS
}

pub(super) fn admit_tokens(tokens: &[Token]) -> bool {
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
    let overflows = |pair: &[Token]| {
        matches!(pair, [Token::Word(number, at), Token::Operator(operator, next)]
            if operator.starts_with(['<', '>']) && at.end.index == next.start.index
                && digits(number) == number.len() && number.len() > DIGITS)
    };
    tokens.len() <= TOKENS
        && negations <= NEGATIONS
        && depth(tokens.iter().map(step)) <= NESTING
        && !tokens.windows(2).any(overflows)
}

pub(super) fn admit_word(word: &str) -> bool {
    let overflows = word.split('~').skip(1).any(|rest| digits(rest.trim_start_matches(['+', '-'])) > DIGITS);
    !overflows && (!word.contains('$') || depth(word.chars().map(bracket)) <= NESTING)
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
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
