//! Finds the files that a command names. Only its text is known, so this is a good guess and no more.

use sidekeep_domain::is_likely_secret;

use super::known::arguments;
use super::options::Sorted;
use super::rule::fits;
use super::script::{Part, STAR, Word};
use super::wrappers::commands_in;

/// These programs neither show nor change what is in a file.
const OPEN_NO_FILE: &str = "[ basename dirname du echo ls mkdir printf realpath stat test touch which";
/// The first operand of these programs is a pattern or a program, unless `-e` or `-f` gives that.
const PATTERN_FIRST: &str = "awk egrep fgrep grep jq rg sed";
/// The values of these options are patterns or prose.
const WITHOUT_A_FILE: [&str; 6] = ["-e", "-m", "-am", "--message", "--exclude", "--exclude-dir"];

/// The most changes of folder that are followed in one script.
const FOLDERS: usize = 16;

pub(super) fn names_a_secret(part: &Part) -> bool {
    let is_secret = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        (name.starts_with('.') && fits(name, ".env"))
            || ["", "x"].iter().any(|text| is_likely_secret(&path.replace(STAR, text)))
    };
    let words = match part {
        Part::Command(words) => opened(words),
        Part::Reads(word) | Part::Writes(word) | Part::Value(word) => vec![word],
        Part::Sets(_) | Part::Evaluates | Part::Unknown => Vec::new(),
    };
    words.into_iter().flat_map(paths_in).any(is_secret)
}

/// Returns the paths that the part may read. A bare word such as the `test` of `cargo test` is seldom a path,
/// so it counts only for programs that search files.
pub(super) fn read_by(part: &Part) -> Vec<&str> {
    match part {
        Part::Command(words) => {
            let paths = opened(words).into_iter().flat_map(paths_in);
            paths.filter(|path| path.contains(['/', '.']) || words[0].is_among(PATTERN_FIRST)).collect()
        }
        Part::Reads(file) => paths_in(file).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn changed_by(part: &Part) -> Vec<&str> {
    let words = match part {
        Part::Command(words) => commands_in(words).flat_map(targets).collect(),
        Part::Writes(file) => vec![file],
        _ => Vec::new(),
    };
    words.into_iter().flat_map(paths_in).collect()
}

/// Returns where each `cd` leads, if those before it have run.
pub(super) fn folders_entered(parts: &[Part]) -> Vec<String> {
    let mut folders: Vec<String> = Vec::new();
    for part in parts {
        if let Part::Command(words) = part
            && let [cd, .., folder] = &words[..]
            && cd.is("cd")
            && folders.len() < FOLDERS
        {
            let from = folders.last().map_or("", String::as_str);
            folders.push(joined(from, &folder.text));
        }
    }
    folders.retain(|folder| !folder.is_empty());
    folders
}

/// Joins the two by their text alone, without `.` and with as few `..` as can be.
pub(super) fn joined(folder: &str, path: &str) -> String {
    let folder = if path.starts_with('/') { "" } else { folder };
    let mut names: Vec<&str> = Vec::new();
    for name in folder.split('/').chain(path.split('/')).filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." && names.last().is_some_and(|last| *last != "..") {
            names.pop();
        } else {
            names.push(name);
        }
    }
    let root = if folder.starts_with('/') || path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", names.join("/"))
}

fn targets(words: &[Word]) -> Vec<&Word> {
    let operands = words[1..].iter().filter(|word| !word.is_option());
    match words[0].program().as_str() {
        "mv" | "rm" | "tee" | "touch" | "truncate" => operands.collect(),
        "cp" => operands.rev().take(1).collect(),
        "sed" if Sorted::new(words).options.iter().any(|option| option.starts_with("-i")) => opened(words),
        _ => Vec::new(),
    }
}

/// Returns the arguments that may be files whose content it sees or replaces.
fn opened(words: &[Word]) -> Vec<&Word> {
    let (program, rest) = (&words[0], &words[1..]);
    let only_lists = match program.program().as_str() {
        "find" => commands_in(words).count() == 1 && !rest.iter().any(|word| word.is("-delete")),
        "git" => arguments(words).first().is_some_and(|word| word.is_among("check-ignore ls-files status")),
        _ => program.is_among(OPEN_NO_FILE),
    };
    if only_lists {
        return Vec::new();
    }
    let is_text = |at: &usize| {
        let joined = words[*at].text.split_once('=').map_or("", |(option, _)| option);
        WITHOUT_A_FILE.contains(&words[at - 1].text.as_str()) || WITHOUT_A_FILE.contains(&joined)
    };
    let mut files: Vec<_> = (1..words.len()).filter(|at| !is_text(at)).map(|at| &words[at]).collect();
    let has_pattern =
        program.is_among(PATTERN_FIRST) && !rest.iter().any(|word| word.is("-e") || word.is("-f"));
    let pattern = files.iter().position(|word| !word.is_option() && word.text.parse::<u32>().is_err());
    // With only a number for its pattern, `grep 42 FILE` has its file here.
    let follows_a_number = |at: usize| at > 0 && !files[at - 1].is_option() && at + 1 == files.len();
    if let Some(at) = pattern.filter(|at| has_pattern && !follows_a_number(*at)) {
        files.remove(at);
    }
    files
}

/// Returns the paths in a word such as `HEAD:PATH`, `--file=PATH` and `{PATH,PATH}`. Code, prose and a pattern that excludes hold none.
fn paths_in(word: &Word) -> impl Iterator<Item = &str> {
    let last = word.text.rsplit([':', '=']).next().unwrap_or_default();
    let paths = last.split(|c| !word.is_literal && matches!(c, '{' | ',' | '}'));
    paths.map(|path| path.trim_start_matches('@').trim_start_matches("./").trim_end_matches('/')).filter(
        |path| {
            let name = path.rsplit('/').next().unwrap_or(path);
            !name.is_empty()
                && !path.starts_with('!')
                && !name.contains(|c: char| c.is_whitespace() || c == '(')
        },
    )
}
