//! Knows the programs that run another command, or shell code, from among their arguments.

use super::known::arguments;
use super::script::Word;

/// These programs run the command that follows their own options.
const WRAPPERS: &str = "bunx builtin busybox chronic command cross-env doas dotenv env exec flock ionice nice \
                        nohup npx parallel script setsid stdbuf strace su sudo taskset time timeout unbuffer \
                        uvx watch xargs xvfb-run";
/// These wrappers take a file, a folder or a user before the command.
const WITH_AN_OPERAND: &str = "direnv flock su";
/// These programs may be given their command as one word of shell code.
const TAKE_CODE: &str = "flock git parallel script su watch";
const SHELLS: &str = "bash dash ksh sh zsh";

/// Shell code that a command runs.
pub(super) enum Code<'a> {
    Words(&'a [Word]),
    /// The code is whatever the command's standard input holds.
    Input,
    Unseen,
}

/// Returns the command itself, and every one that it could run in its turn.
pub(super) fn commands_in(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let mut is_start = vec![false; words.len()];
    is_start[0] = true;
    for start in 0..words.len() {
        if is_start[start] {
            wrapped(&words[start..]).into_iter().for_each(|offset| is_start[start + offset] = true);
        }
    }
    (0..words.len()).filter(move |start| is_start[*start]).map(|start| &words[start..])
}

/// Whether it is there only to run another command, so that its name alone says nothing.
pub(super) fn is_wrapper(words: &[Word]) -> bool {
    (words[0].is_among(WRAPPERS) || words[0].is_among("find")) && !wrapped(words).is_empty()
}

pub(super) fn code_in(words: &[Word]) -> Option<Code<'_>> {
    let (program, rest) = words.split_first()?;
    match program.program().as_str() {
        "eval" => Some(Code::Words(rest)),
        "trap" => rest.iter().position(|word| !word.is_option()).map(|at| Code::Words(&rest[at..=at])),
        "source" | "." => rest.first().filter(|file| is_stream(file)).map(|_| Code::Unseen),
        _ if program.is_among(SHELLS) => code_of_shell(rest),
        _ if program.is_among(TAKE_CODE) => {
            let at = wrapped(words).into_iter().find(|at| words[*at].text.contains(char::is_whitespace))?;
            Some(Code::Words(&words[at..=at]))
        }
        _ => None,
    }
}

fn code_of_shell(mut rest: &[Word]) -> Option<Code<'_>> {
    let mut letters = String::new();
    while let [option, after @ ..] = rest
        && option.text.starts_with(['-', '+'])
    {
        let values = match option.text.as_str() {
            "--version" | "--help" => return None,
            "--rcfile" | "--init-file" => 1,
            long if long.starts_with("--") => 0,
            short => {
                letters.extend(short.strip_prefix('-'));
                short.matches(['o', 'O']).count()
            }
        };
        rest = after.get(values..).unwrap_or_default();
    }
    match rest.first() {
        _ if letters.contains('c') => Some(rest.get(..1).map_or(Code::Unseen, Code::Words)),
        Some(file) if is_stream(file) => Some(Code::Unseen),
        Some(_) if !letters.contains('s') => None,
        _ => Some(Code::Input),
    }
}

fn is_stream(file: &Word) -> bool {
    file.text.to_ascii_lowercase().starts_with("/dev/")
}

/// Returns the offsets at which a command that this one runs could begin.
fn wrapped(words: &[Word]) -> Vec<usize> {
    let after_each = |marks: &str| -> Vec<_> {
        (2..words.len()).filter(|at| marks.split(' ').any(|mark| words[at - 1].is(mark))).collect()
    };
    let behind = |marks: &str| after_each(marks).first().map(|at| after_options(words, *at));
    let found = match words[0].program().as_str() {
        "command" if words.get(1).is_some_and(|option| option.is("-v") || option.is("-V")) => None,
        _ if words[0].is_among(WRAPPERS) => Some(after_options(words, 1)),
        "find" => Some(after_each("-exec -execdir -ok -okdir")),
        "fd" | "fdfind" => Some(after_each("-x -X --exec --exec-batch")),
        "git" => match arguments(words).first().map(|subcommand| subcommand.text.as_str()) {
            Some("submodule") => behind("foreach"),
            Some("bisect") => behind("run"),
            Some("rebase") => Some(after_each("-x --exec")),
            _ => None,
        },
        "conda" | "hatch" | "pdm" | "pipenv" | "pipx" | "pixi" | "poetry" | "uv" => behind("run"),
        "bun" | "bundle" | "direnv" | "mise" | "npm" | "pnpm" | "yarn" => behind("exec x dlx"),
        python if python.starts_with("python") => Some(after_each("-m").into_iter().take(1).collect()),
        _ => None,
    };
    found.unwrap_or_default()
}

/// Which options take a value is not known, so any word counts until one can only be the program.
fn after_options(words: &[Word], from: usize) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut operands = usize::from(words[0].is_among(WITH_AN_OPERAND));
    for (at, word) in words.iter().enumerate().skip(from).filter(|(_, word)| !word.is_option()) {
        starts.push(at);
        let may_be_its_own = (words[at - 1].is_option() && !words[at - 1].is("--"))
            || !word.is_literal
            || word.text.contains(['=', '@'])
            || word.text.starts_with(|c: char| c.is_ascii_digit());
        match (may_be_its_own, operands) {
            (true, _) => {}
            (false, 0) => break,
            (false, _) => operands -= 1,
        }
    }
    starts
}
