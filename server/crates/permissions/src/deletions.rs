//! Finds what a command plainly deletes. This serves a question where undo is weak, and never allows anything.

use crate::known::arguments;
use crate::script::{Part, STAR, Script, Word};
use crate::wrappers::commands_in;

/// The tests with which `find` chooses only some of what is under its paths.
const NARROWING: [&str; 9] =
    ["-name", "-iname", "-path", "-ipath", "-regex", "-empty", "-size", "-mtime", "-newer"];

/// A path as the command names it, from the folder that it starts in.
#[derive(Clone, Debug, PartialEq)]
pub struct Deletion {
    path: String,
    /// Whether, of all that is under the path, only the ignored files are in question.
    pub only_ignored: bool,
}

impl Deletion {
    pub fn is_absolute(&self) -> bool {
        self.path.starts_with('/')
    }

    pub fn components(&self) -> impl Iterator<Item = NamePattern<'_>> {
        self.path.split('/').filter(|name| !name.is_empty()).map(NamePattern)
    }
}

/// One name of a path, in which an unquoted `*` stands for any characters.
pub struct NamePattern<'a>(&'a str);

impl NamePattern<'_> {
    pub fn literal(&self) -> Option<&str> {
        (!self.0.contains(STAR)).then_some(self.0)
    }

    /// As in the shell, a wildcard does not stand for a leading dot.
    pub fn matches(&self, name: &str) -> bool {
        (self.0.starts_with('.') || !name.starts_with('.')) && sidekeep_domain::fits(self.0, STAR, name)
    }
}

pub fn deletions(command: &str) -> Vec<Deletion> {
    let (mut deletions, mut folder) = (Vec::new(), ".".to_owned());
    let from = |folder: &str, path: &str| {
        if path.starts_with('/') { path.to_owned() } else { format!("{folder}/{path}") }
    };
    for part in Script::read(command).parts {
        let Part::Command(words) = part else { continue };
        for words in commands_in(&words) {
            let arguments = arguments(words);
            let has = |texts: &[&str]| arguments.iter().any(|word| texts.contains(&word.text.as_str()));
            let (paths, only_ignored) = match words[0].program().as_str() {
                "cd" if words[0].is("cd") => {
                    folder = operands(arguments).first().map_or(folder.clone(), |to| from(&folder, to));
                    continue;
                }
                "rm" | "unlink" => (operands(arguments), false),
                "find" if has(&["-delete"]) && !has(&NARROWING) => {
                    let count = arguments.iter().take_while(|word| !word.is_option()).count();
                    (or_here(operands(&arguments[..count])), false)
                }
                "git" if cleans_ignored_files(arguments) => (or_here(operands(&arguments[1..])), true),
                _ => continue,
            };
            deletions.extend(paths.iter().map(|path| Deletion { path: from(&folder, path), only_ignored }));
        }
    }
    deletions
}

fn cleans_ignored_files(arguments: &[Word]) -> bool {
    let flags = arguments.iter().filter(|word| word.is_option() && !word.text.starts_with("--"));
    let letters: String = flags.map(|word| word.text.as_str()).collect();
    let is_dry = letters.contains('n') || arguments.iter().any(|word| word.is("--dry-run"));
    arguments.first().is_some_and(|verb| verb.is("clean")) && letters.contains(['x', 'X']) && !is_dry
}

/// A word that a variable or a command supplies is not plain, and is left out.
fn operands(words: &[Word]) -> Vec<&str> {
    let is_plain = |word: &&Word| !word.is_option() && (word.is_literal || word.text.contains(STAR));
    words.iter().filter(is_plain).map(|word| word.text.as_str()).collect()
}

fn or_here(paths: Vec<&str>) -> Vec<&str> {
    if paths.is_empty() { vec!["."] } else { paths }
}
