//! Holds what we know of particular programs.

use super::rule::fits;
use super::script::Word;

/// These programs take a subcommand, which says what they do.
const WITH_SUBCOMMANDS: [&str; 8] = ["git", "cargo", "npm", "pnpm", "yarn", "go", "make", "dotnet"];
/// Subcommands that a saved rule may allow with any arguments.
const ROUTINE: [&str; 14] = [
    "test", "build", "check", "clippy", "fmt", "vet", "lint", "doc", "status", "diff", "log", "show", "add",
    "commit",
];
/// Variables that change only what a program prints.
const HARMLESS_VARIABLES: [&str; 8] =
    ["CI", "NO_COLOR", "FORCE_COLOR", "LANG", "LC_ALL", "TZ", "RUST_LOG", "RUST_BACKTRACE"];
/// git's own options that take the next word as their value.
const GIT_OPTIONS: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// Returns the arguments from the subcommand on.
pub(super) fn arguments(words: &[Word]) -> &[Word] {
    let mut rest = words.get(1..).unwrap_or_default();
    let is_git = words.first().is_some_and(|program| program.is_among("git"));
    while is_git
        && let [option, after @ ..] = rest
        && option.text.starts_with('-')
    {
        rest = after.get(usize::from(GIT_OPTIONS.contains(&option.text.as_str()))..).unwrap_or_default();
    }
    rest
}

pub(super) fn can_switch_branch(words: &[Word]) -> bool {
    let [verb, rest @ ..] = arguments(words) else { return false };
    let has = |wanted: &[&str]| rest.iter().any(|word| wanted.contains(&word.text.as_str()));
    match (words[0].program().as_str(), verb.text.as_str()) {
        ("git", "checkout" | "switch" | "rebase" | "bisect" | "init") => true,
        ("git", "branch") => has(&["-m", "-M", "--move"]),
        ("git", "symbolic-ref") => rest.iter().any(|word| word.text.starts_with("refs/heads/")),
        ("gh", "pr" | "issue") => has(&["checkout", "--checkout"]),
        _ => false,
    }
}

pub(super) fn is_harmless_variable(name: &str) -> bool {
    HARMLESS_VARIABLES.contains(&name)
}

/// Whether its first two words say all that matters about it.
pub(super) fn is_routine(words: &[Word]) -> bool {
    let is_among = |word: &Word, names: &[&str]| names.iter().any(|name| word.is(name));
    matches!(words, [program, subcommand, ..] if is_among(program, &WITH_SUBCOMMANDS) && is_among(subcommand, &ROUTINE))
}

pub(super) fn stays_inside(word: &Word) -> bool {
    let text = &word.text;
    word.is_literal
        && !text.starts_with('/')
        && !text.contains("=/")
        && !text.split(['/', '=']).any(|name| name == "..")
}

/// Whether the command shows no file's content but through git, changes nothing and runs nothing else.
pub(super) fn only_reads(words: &[Word]) -> bool {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    is_filter(words)
        || words.iter().all(stays_inside)
            && match texts[..] {
                ["ls" | "pwd" | "echo" | "true" | "false" | "which", ..] => true,
                ["git", ref rest @ ..] => git_only_reads(rest),
                _ => false,
            }
}

fn git_only_reads(mut texts: &[&str]) -> bool {
    while let ["--no-pager" | "-P", rest @ ..] | ["-C", _, rest @ ..] = texts {
        texts = rest;
    }
    // git takes any unambiguous start of a long option.
    let does_more = |text: &&str| {
        ["--ou", "--ext", "--no-i", "--he", "--con"].iter().any(|start| text.starts_with(start))
    };
    match texts {
        [
            "status" | "diff" | "log" | "show" | "blame" | "ls-files" | "rev-parse" | "merge-base",
            rest @ ..,
        ]
        | ["stash", "list", rest @ ..] => !rest.iter().any(does_more),
        ["branch", rest @ ..] => rest
            .iter()
            .all(|text| matches!(*text, "-a" | "-r" | "-v" | "-vv" | "--all" | "--list" | "--show-current")),
        _ => false,
    }
}

/// Whether the command only passes on a part of its input, as `tail -20` does, and opens no file.
pub(super) fn is_filter(words: &[Word]) -> bool {
    // The options that it may have, those of them that take a number, and how many patterns it takes.
    let (plain, counted, mut patterns) = match words[0].text.as_str() {
        "head" | "tail" => ("", "nc", 0),
        "wc" => ("lwcm", "", 0),
        "sort" => ("nruh", "", 0),
        "uniq" => ("c", "", 0),
        "cat" => ("n", "", 0),
        "grep" => ("EFcinoqvw", "ABC", 1),
        _ => return false,
    };
    let is_known = |c: char| c.is_ascii_digit() || plain.contains(c) || counted.contains(c);
    for (before, word) in words.iter().zip(&words[1..]) {
        let is_count = before.is_option()
            && before.text.ends_with(|c| counted.contains(c))
            && word.text.parse::<u32>().is_ok();
        // A lone dash is an operand. As grep's pattern, it would make the next word a file.
        if word.text == "-" || (word.is_option() && !word.text[1..].chars().all(is_known)) {
            return false;
        }
        patterns -= i32::from(!word.is_option() && !is_count);
    }
    patterns == 0 && words.iter().all(|word| word.is_literal)
}

/// Whether the word names a program of which `defeats_undo` knows.
pub(super) fn can_defeat_undo(program: &Word) -> bool {
    program.is_among("find git rm")
}

/// Whether the command may destroy ignored files or something of git's. Undo cannot be counted on for those:
/// it may be comparing, and a remote or the folder of a linked worktree is outside the workspace.
pub(super) fn defeats_undo(words: &[Word]) -> bool {
    if !can_defeat_undo(&words[0]) {
        return false;
    }
    let texts: Vec<_> = arguments(words).iter().map(|word| word.text.as_str()).collect();
    let has = |short: char, long: &str| {
        texts.iter().any(|text| match text.strip_prefix("--") {
            Some(name) => !name.is_empty() && long.starts_with(name.split('=').next().unwrap_or(name)),
            None => text.starts_with('-') && !text.contains(' ') && text.contains(short),
        })
    };
    let is_gits = |path: &&str| {
        let is_the_folder = |name: &str| name.starts_with('.') && fits(&name.to_lowercase(), ".git");
        path.split('/').any(is_the_folder) && !path.ends_with(".lock")
    };
    match (words[0].program().as_str(), &texts[..]) {
        ("rm", paths) => paths.iter().any(is_gits),
        ("find", rest) => {
            rest.iter().any(|text| *text == "-delete" || text.eq_ignore_ascii_case("rm"))
                && !rest.iter().any(|text| text.ends_with(".lock"))
                && rest.iter().take_while(|text| !text.starts_with('-')).any(is_gits)
        }
        // What follows an `e` is a pattern, as in `-enode_modules`.
        ("git", ["clean", rest @ ..]) => {
            let is_dry = |text: &&str| {
                text.starts_with('-') && text.split('e').next().is_some_and(|flags| flags.contains('n'))
            };
            !has(' ', "dry-run") && !rest.iter().filter(|text| !text.starts_with("--")).any(is_dry)
        }
        ("git", ["reset", ..]) => has(' ', "hard"),
        ("git", ["branch", ..]) => has('D', "") || has('M', "") || has('f', "force"),
        ("git", ["push", rest @ ..]) => {
            has('f', "force-with-lease")
                || has('d', "delete")
                || has(' ', "mirror")
                || has(' ', "prune")
                || rest.iter().any(|text| text.starts_with(['+', ':']))
        }
        ("git", ["worktree", "remove", ..] | ["submodule", "deinit", ..]) => has('f', "force"),
        ("git", ["tag", ..]) => has('d', "delete") || has('f', "force"),
        ("git", ["gc", ..]) => has(' ', "prune"),
        (
            "git",
            ["stash", "drop" | "clear", ..]
            | ["reflog", "expire" | "delete", ..]
            | ["update-ref" | "prune" | "filter-branch" | "filter-repo", ..],
        ) => true,
        _ => false,
    }
}
