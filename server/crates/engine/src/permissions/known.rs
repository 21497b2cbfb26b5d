//! What is known of particular programs.

use super::script::Word;

/// Each runs the command among its arguments.
const WRAPPERS: [&str; 20] = [
    "env", "sudo", "doas", "timeout", "nice", "ionice", "nohup", "setsid", "stdbuf", "time", "command",
    "builtin", "exec", "xargs", "find", "watch", "flock", "npx", "busybox", "chronic",
];
/// Their first argument says what they do.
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

/// The command itself, and behind a wrapper every one that its arguments could be.
pub(super) fn commands_in(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let starts = if is_wrapper(words) { words.len() } else { words.len().min(1) };
    (0..starts).map(|start| &words[start..])
}

pub(super) fn is_wrapper(words: &[Word]) -> bool {
    words.first().is_some_and(|first| WRAPPERS.contains(&first.program()))
}

/// The arguments from the subcommand on.
pub(super) fn arguments(words: &[Word]) -> &[Word] {
    let mut rest = words.get(1..).unwrap_or_default();
    while words[0].program() == "git"
        && let [option, after @ ..] = rest
        && option.text.starts_with('-')
    {
        rest = after.get(usize::from(GIT_OPTIONS.contains(&option.text.as_str()))..).unwrap_or_default();
    }
    rest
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

/// A program that shows no file's content but through git, changes nothing and runs nothing else.
pub(super) fn only_reads(words: &[Word]) -> bool {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    // git takes any unambiguous start of a long option.
    let does_more =
        |text: &&str| ["--ou", "--ex", "--no-i", "--he"].iter().any(|start| text.starts_with(start));
    words.iter().all(stays_inside)
        && match texts[..] {
            ["ls" | "pwd" | "echo" | "true" | "false" | "which", ..] => true,
            ["git", "status" | "diff" | "log" | "show" | "ls-files" | "rev-parse", ref rest @ ..] => {
                !rest.iter().any(does_more)
            }
            ["git", "branch", ref rest @ ..] => {
                rest.iter().all(|text| matches!(*text, "-a" | "-r" | "-v" | "--show-current"))
            }
            _ => false,
        }
}

/// Undo keeps neither ignored files nor anything of git's.
pub(super) fn defeats_undo(words: &[Word]) -> bool {
    let texts: Vec<_> = arguments(words).iter().map(|word| word.text.as_str()).collect();
    let has = |short: char, long: &str| {
        texts.iter().any(|text| match text.strip_prefix("--") {
            Some(name) => !name.is_empty() && long.starts_with(name.split('=').next().unwrap_or(name)),
            None => text.starts_with('-') && text.contains(short),
        })
    };
    match (words[0].program(), &texts[..]) {
        ("rm", paths) => {
            paths.iter().any(|path| path.split('/').any(|name| name == ".git") && !path.ends_with(".lock"))
        }
        ("git", ["clean", ..]) => !has('n', "dry-run"),
        ("git", ["reset", ..]) => has(' ', "hard"),
        ("git", ["branch", ..]) => has('D', "") || has('M', "") || has('f', "force"),
        ("git", ["push", rest @ ..]) => {
            has('f', "force-with-lease")
                || has('d', "delete")
                || has(' ', "mirror")
                || rest.iter().any(|text| text.starts_with(['+', ':']))
        }
        ("git", ["worktree", "remove", ..]) => has('f', "force"),
        ("git", ["gc", ..]) => has(' ', "prune"),
        (
            "git",
            ["stash", "drop" | "clear", ..]
            | ["reflog", "expire" | "delete", ..]
            | ["update-ref" | "prune" | "filter-branch", ..],
        ) => true,
        _ => false,
    }
}
