//! Colours code. The grammars are loaded when the first block is shown, so launching costs nothing.

use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, ScopeStack, SyntaxSet};

use crate::show::{Line, style};

/// A longer line is data rather than code, and is not worth the time.
const LONGEST_LINE: usize = 1000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// One block of code. A line's colours can depend on all the lines before it.
pub struct Code {
    reader: Option<Reader>,
    coloured: Vec<Line>,
}

struct Reader {
    state: ParseState,
    scopes: ScopeStack,
}

impl Code {
    pub fn new(language: &str) -> Self {
        let language = language.to_ascii_lowercase();
        // A language that has no grammar here takes that of its nearest kin.
        let name = match language.as_str() {
            "python3" => "py",
            "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "typescript" => "js",
            "shell" => "sh",
            "golang" => "go",
            "csharp" => "cs",
            "kotlin" | "kt" => "scala",
            "jsonc" | "jsonl" => "json",
            other => other,
        };
        let grammar = if name.is_empty() { None } else { GRAMMARS.find_syntax_by_token(name) };
        let reader =
            grammar.map(|grammar| Reader { state: ParseState::new(grammar), scopes: ScopeStack::new() });
        Self { reader, coloured: Vec::new() }
    }

    /// Colours the last of `lines`, which are the block's from its start. Any line may be asked for again.
    pub fn colour_last(&mut self, lines: &[(usize, String)]) -> Line {
        for (_, text) in lines.iter().skip(self.coloured.len()) {
            let line = self.reader.as_mut().and_then(|reader| reader.read(text));
            self.coloured.push(line.unwrap_or_else(|| Line::of(style::PLAIN, text)));
        }
        self.coloured[..lines.len()].last().cloned().unwrap_or_default()
    }
}

impl Reader {
    fn read(&mut self, text: &str) -> Option<Line> {
        let text = (text.len() <= LONGEST_LINE).then(|| format!("{text}\n"))?;
        let changes = self.state.parse_line(&text, &GRAMMARS).ok()?;
        let mut pieces: Vec<(Style, String)> = Vec::new();
        for (piece, change) in ScopeRegionIterator::new(&changes, &text) {
            self.scopes.apply(change).ok()?;
            let mut innermost_first = self.scopes.as_slice().iter().rev();
            let style =
                innermost_first.find_map(|scope| style_of(&scope.build_string())).unwrap_or(style::PLAIN);
            let piece = piece.trim_end_matches('\n');
            match pieces.last_mut() {
                Some((last, text)) if *last == style || piece.is_empty() => text.push_str(piece),
                _ => pieces.push((style, piece.to_owned())),
            }
        }
        let pieces = pieces.iter().filter(|(_, piece)| !piece.is_empty());
        Some(pieces.fold(Line::default(), |line, (style, piece)| line.and(*style, piece)))
    }
}

/// The names are those of TextMate's scopes, and the first that fits counts.
fn style_of(scope: &str) -> Option<Style> {
    let (keyword, function) = (AnsiColor::Magenta.on_default(), AnsiColor::Blue.on_default());
    let styles = [
        (&["keyword.operator"][..], style::PLAIN),
        (&["keyword", "storage", "entity.name.tag"], keyword),
        (&["entity.name.function", "support.function", "support.macro", "variable.function"], function),
        (&["string", "markup.inserted"], style::GOOD),
        (&["constant.numeric", "constant.language"], style::WARNING),
        (&["entity.name", "support.type", "support.class", "meta.diff"], style::ACCENT),
        (&["markup.deleted"], style::BAD),
        (&["comment"], style::DIM),
        (&["markup.heading", "markup.bold"], style::BOLD),
    ];
    styles
        .into_iter()
        .find(|(names, _)| names.iter().any(|name| scope.starts_with(name)))
        .map(|(_, style)| style)
}
