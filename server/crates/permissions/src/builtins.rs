//! Knows which of bash's own commands take a variable's name as an argument.
//!
//! Such a command can set `PATH`, and bash runs any `$(…)` in a name's subscript, also one that was quoted. So it does
//! more than its words show, and no rule allows it.

use crate::known::is_harmless_variable;
use crate::script::Word;

pub(crate) fn may_name_a_variable(words: &[Word]) -> bool {
    let arguments = &words[1..];
    let is_harmless =
        |word: &Word| word.is_literal && word.text.split('=').next().is_some_and(is_harmless_variable);
    match words[0].text.as_str() {
        "getopts" | "let" | "mapfile" | "read" | "readarray" => true,
        "declare" | "export" | "local" | "readonly" | "typeset" | "unset" => {
            !arguments.iter().all(is_harmless)
        }
        "printf" => arguments.first().is_some_and(|first| !first.is_literal || first.text.starts_with("-v")),
        "test" | "[" => arguments.iter().any(|word| !word.is_literal || word.is("-v")),
        "wait" => arguments.iter().any(|word| !word.is_literal || word.is_option()),
        _ => false,
    }
}
