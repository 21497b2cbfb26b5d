//! Colours code. A language's patterns are compiled when its first line is shown, so launching costs nothing.

use anstyle::{AnsiColor, Style};
use synoptic::{Highlighter, TokOpt};

use crate::show::{Line, style};

/// A longer line is data rather than code, and is not worth the time.
const LONGEST_LINE: usize = 1000;

/// One block of code. A line's colours can depend on all the lines before it.
pub struct Code {
    highlighter: Option<Highlighter>,
    lines_read: usize,
}

impl Code {
    pub fn new(language: &str) -> Self {
        let language = language.to_ascii_lowercase();
        let extension = match language.as_str() {
            "rust" => "rs",
            "python" | "python3" => "py",
            "javascript" | "jsx" | "mjs" | "cjs" => "js",
            "typescript" => "ts",
            "shell" | "zsh" => "sh",
            "golang" => "go",
            "csharp" | "c#" => "cs",
            "kotlin" => "kt",
            "haskell" => "hs",
            "perl" => "pm",
            "jsonc" | "jsonl" => "json",
            "patch" => "diff",
            "latex" => "tex",
            other => other,
        };
        // A tab counts as one character, so that the pieces can be cut from the line as it was written.
        Self { highlighter: synoptic::from_extension(extension, 1), lines_read: 0 }
    }

    /// Colours the last of `lines`, which are the block's from its start.
    pub fn colour_last(&mut self, lines: &[(usize, String)]) -> Line {
        let Some((_, last)) = lines.last() else { return Line::default() };
        let Some(highlighter) = &mut self.highlighter else { return Line::of(style::PLAIN, last) };
        for (_, line) in lines.iter().skip(self.lines_read) {
            highlighter.append(if line.len() > LONGEST_LINE { "" } else { line });
        }
        self.lines_read = self.lines_read.max(lines.len());
        if last.len() > LONGEST_LINE {
            return Line::of(style::PLAIN, last);
        }
        let (mut line, mut rest) = (Line::default(), last.as_str());
        for token in highlighter.line(lines.len() - 1, last) {
            let length = rest.chars().take(token.text().chars().count()).map(char::len_utf8).sum();
            let style = match &token {
                TokOpt::Some(_, kind) => style_of(kind),
                TokOpt::None(_) => style::PLAIN,
            };
            line = line.and(style, &rest[..length]);
            rest = &rest[length..];
        }
        line.and(style::PLAIN, rest)
    }
}

fn style_of(kind: &str) -> Style {
    match kind {
        "keyword" | "kw" | "tag" => AnsiColor::Magenta.on_default(),
        "function" | "macro" | "key" => AnsiColor::Blue.on_default(),
        "string" | "character" | "insertion" => style::GOOD,
        "digit" | "boolean" => style::WARNING,
        "struct" | "namespace" | "table" | "header" => style::ACCENT,
        "deletion" => style::BAD,
        "comment" => style::DIM,
        "heading" | "bold" => style::BOLD,
        _ => style::PLAIN,
    }
}
