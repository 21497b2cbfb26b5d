//! Reads one word: its quotes, its wildcards and its expansions.

use super::tokens::{DEPTH, Deferred, Token, Tokenizer, is_separator};
use super::{is_name_character, require, split_assignment, split_name};
use crate::script::{STAR, Word};

/// The variables whose name is one sign or one digit.
const SPECIAL_VARIABLES: &str = "@*#?-$!0123456789";
/// What a `${…}` may hold besides letters, digits, brackets, expansions and quotes around these same signs.
const SIGNS_IN_BRACES: &str = " _-+=?:#%/^,.*@!~;|&";
/// What arithmetic may hold besides letters, digits, parentheses and expansions.
const SIGNS_IN_ARITHMETIC: &str = " \t_+-*/%<>=!&|^~?:,.[]";

/// A word whose end has not been reached.
#[derive(Default)]
pub(super) struct Draft {
    start: usize,
    text: String,
    /// Whether bash is sure to replace some of it.
    expands: bool,
    /// The unquoted signs in it that expand only in some words.
    has_bracket: bool,
    has_brace: bool,
    has_comma: bool,
    has_tilde: bool,
    /// What is open at this point, from the outermost.
    open: Vec<Within>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Within {
    DoubleQuotes,
    /// The body of a here-document is read as one word.
    Document,
    Braces {
        brackets: usize,
    },
    Arithmetic {
        parentheses: usize,
    },
}

impl Draft {
    pub fn within(start: usize, within: Within) -> Self {
        Self { start, open: vec![within], ..Self::default() }
    }

    /// Starts a `<(…)` or `>(…)`, in whose place the program is given the name of a pipe.
    pub fn for_process(start: usize) -> Self {
        Self { start, text: "/dev/fd/".to_owned(), expands: true, ..Self::default() }
    }

    /// Whether a substitution with this script may stand here. Bash finds the end of a document, a `${…}`
    /// and a `$((…))` by other means than its parser, so the script must hold nothing that they look for.
    pub fn may_hold(&self, script: &str) -> bool {
        self.open.iter().all(|within| match within {
            Within::DoubleQuotes => true,
            Within::Document => !script.contains('\n'),
            Within::Braces { .. } | Within::Arithmetic { .. } => {
                !script.contains(|c| "(){}[]`#\\\n".contains(c))
            }
        })
    }

    fn finish(self, source: &str) -> Word {
        let expands = self.expands
            || (self.has_bracket && source.contains(']'))
            || (self.has_brace && (self.has_comma || source.contains("..")))
            || (self.has_tilde && (source.starts_with('~') || split_assignment(source).is_some()));
        Word { text: self.text, is_literal: !expands }
    }
}

impl<'a> Tokenizer<'a, '_> {
    pub fn innermost(&self) -> Option<Within> {
        self.level.word.as_ref()?.open.last().copied()
    }

    /// Returns what has been read of the current word, which is nothing between words.
    pub fn source_of_word(&self) -> &'a str {
        self.level.word.as_ref().map_or("", |draft| &self.text[draft.start..self.at])
    }

    pub fn end_word(&mut self) -> Option<()> {
        let source = self.source_of_word();
        let Some(draft) = self.level.word.take() else { return Some(()) };
        // After `=~`, bash takes a `]]` that is joined to an operator for a part of the pattern.
        require(source != "]]" || self.follows_a_blank(draft.start))?;
        self.push(Token::Word { source, word: draft.finish(source) })
    }

    /// Reads one unquoted character of a word, or the quotes or the expansion that it opens.
    pub fn read_word_piece(&mut self) -> Option<()> {
        let before = self.source_of_word();
        let start = self.at;
        self.level.word.get_or_insert_with(|| Draft { start, ..Draft::default() });
        match self.take_character()? {
            '\\' => {
                let escaped = self.take_character()?;
                self.draft()?.text.push(escaped);
            }
            '\'' => {
                let quoted = self.take_while(|c| c != '\'');
                require(self.skip("'"))?;
                self.draft()?.text.push_str(quoted);
            }
            '"' => self.enter(Within::DoubleQuotes)?,
            '`' => self.read_backquotes()?,
            '$' => self.read_dollar()?,
            c => {
                require(c != '{' || !is_range_across_cases(self.rest()))?;
                let draft = self.draft()?;
                draft.expands |= matches!(c, '*' | '?');
                draft.has_bracket |= c == '[';
                draft.has_brace |= c == '{';
                draft.has_comma |= c == ',';
                draft.has_tilde |= c == '~' && (before.is_empty() || before.ends_with(['=', ':']));
                draft.text.push(if c == '*' { STAR } else { c });
            }
        }
        Some(())
    }

    pub fn read_within(&mut self, within: Within) -> Option<()> {
        match (self.take_character()?, within) {
            ('$', _) => self.read_dollar(),
            (c, Within::Braces { brackets }) => self.read_in_braces(c, brackets),
            (c, Within::Arithmetic { parentheses }) => self.read_in_arithmetic(c, parentheses),
            ('`', _) => self.read_backquotes(),
            ('"', Within::DoubleQuotes) => self.leave(),
            ('\\', _) => {
                let escaped = self.take_character()?;
                let text = &mut self.draft()?.text;
                match escaped {
                    '\n' => {}
                    '$' | '`' | '"' | '\\' => text.push(escaped),
                    _ => text.extend(['\\', escaped]),
                }
                Some(())
            }
            (c, _) => {
                self.draft()?.text.push(c);
                Some(())
            }
        }
    }

    fn read_dollar(&mut self) -> Option<()> {
        let rest = self.rest();
        let (name, _) = split_name(rest);
        // Arithmetic evaluates whatever an expansion in it gives.
        self.found.evaluates |= matches!(self.innermost(), Some(Within::Arithmetic { .. }));
        if self.skip("((") {
            self.enter(Within::Arithmetic { parentheses: 0 })?;
        } else if self.skip("(") {
            self.note_expansion()?;
            return self.open_substitution();
        } else if self.skip("{") {
            self.open_braces()?;
        } else if !name.is_empty() {
            self.at += name.len();
        } else if rest.starts_with(|c| SPECIAL_VARIABLES.contains(c)) {
            // Bash's readers disagree on whether the second sign of `$$` can open something.
            require(!rest.starts_with('$') || !rest[1..].starts_with(['(', '{', '[', '\\', '\'']))?;
            self.at += 1;
        } else if self.innermost().is_none() && self.skip("'") {
            self.read_escaped_string()?;
        } else {
            return self.read_lone_dollar();
        }
        self.note_expansion()
    }

    /// Accepts a `$` that stands for itself, where nothing could come to follow it and make it an expansion.
    /// Braces would do that in `{$,}{a}`.
    fn read_lone_dollar(&mut self) -> Option<()> {
        let rest = self.rest();
        require(match self.innermost() {
            None => rest.chars().next().is_none_or(|c| is_separator(c) || c == '/'),
            Some(Within::DoubleQuotes | Within::Document) => {
                !rest.starts_with(|c: char| c == '[' || !c.is_ascii()) && !rest.starts_with("\\\n")
            }
            Some(_) => false,
        })?;
        self.draft()?.text.push('$');
        Some(())
    }

    /// Reads the rest of a `$'…'`. Its text is not worked out, so it counts as an expansion.
    fn read_escaped_string(&mut self) -> Option<()> {
        loop {
            match self.take_character()? {
                '\'' => return Some(()),
                '\\' => require(!matches!(self.take_character()?, '\n' | '$' | '`'))?,
                c => require(!matches!(c, '$' | '`'))?,
            }
        }
    }

    /// Accepts only a script that bash passes on unchanged, and that ends at the next backquote for certain.
    fn read_backquotes(&mut self) -> Option<()> {
        let script = self.take_while(|c| !"`\\\n#{".contains(c));
        require(self.skip("`"))?;
        self.found.deferred.push(Deferred::Script(script));
        self.note_expansion()
    }

    fn open_braces(&mut self) -> Option<()> {
        let name = self.take_while(is_name_character);
        if !name.is_empty() && self.skip("}") {
            return Some(());
        }
        require(!name.is_empty() || self.rest().starts_with(['#', '!', '@', '*', '?']))?;
        self.found.evaluates = true;
        self.enter(Within::Braces { brackets: 0 })
    }

    fn read_in_braces(&mut self, c: char, brackets: usize) -> Option<()> {
        let is_plain = |c: char| c.is_alphanumeric() || SIGNS_IN_BRACES.contains(c);
        match c {
            '}' if brackets == 0 => self.leave(),
            '[' => self.change_innermost(Within::Braces { brackets: brackets + 1 }),
            ']' => self.change_innermost(Within::Braces { brackets: brackets.checked_sub(1)? }),
            '\\' => self.take_character().and_then(|escaped| require(is_plain(escaped) || escaped == '\\')),
            '"' => self.read_quotes_in_braces(is_plain),
            '\'' => {
                self.take_while(is_plain);
                require(self.skip("'"))
            }
            _ => require(is_plain(c)),
        }
    }

    /// Reads the rest of a `"…"` in a `${…}`, which may hold plain text and variables such as `$HOME`.
    fn read_quotes_in_braces(&mut self, is_plain: impl Fn(char) -> bool) -> Option<()> {
        loop {
            self.take_while(&is_plain);
            if self.skip("\"") {
                return Some(());
            }
            require(self.skip("$") && self.rest().starts_with(is_name_character))?;
        }
    }

    fn read_in_arithmetic(&mut self, c: char, parentheses: usize) -> Option<()> {
        let source = self.source_of_word();
        let is_command = source.starts_with("((");
        match c {
            '(' => self.change_innermost(Within::Arithmetic { parentheses: parentheses + 1 }),
            ')' if parentheses > 0 => {
                self.change_innermost(Within::Arithmetic { parentheses: parentheses - 1 })
            }
            // With one `)` alone, bash would start again and read the text as commands.
            ')' => {
                require(self.skip(")"))?;
                self.leave()?;
                if !is_command || self.innermost().is_some() {
                    return Some(());
                }
                self.level.word = None;
                self.require_separator()?;
                self.push(Token::Arithmetic)
            }
            '<' | '>' => require(!self.rest().starts_with('(')),
            ';' => require(is_command),
            '#' => require(source.ends_with("10#")),
            _ if c.is_ascii_alphabetic() || c == '_' => {
                self.found.evaluates = true;
                Some(())
            }
            _ => require(c.is_ascii_digit() || SIGNS_IN_ARITHMETIC.contains(c)),
        }
    }

    fn note_expansion(&mut self) -> Option<()> {
        self.draft()?.expands = true;
        self.found.has_expansions = true;
        Some(())
    }

    fn take_character(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn draft(&mut self) -> Option<&mut Draft> {
        self.level.word.as_mut()
    }

    fn enter(&mut self, within: Within) -> Option<()> {
        let open = &mut self.draft()?.open;
        open.push(within);
        require(open.len() <= DEPTH)
    }

    fn leave(&mut self) -> Option<()> {
        self.draft()?.open.pop().map(drop)
    }

    fn change_innermost(&mut self, within: Within) -> Option<()> {
        self.leave()?;
        self.enter(within)
    }
}

/// Whether the text after a `{` is a range such as `Z..a`. That yields a backslash and a backquote, which
/// bash then obeys.
fn is_range_across_cases(text: &str) -> bool {
    matches!(text.as_bytes(), [first, b'.', b'.', last, ..] if first.is_ascii_lowercase() != last.is_ascii_lowercase())
}
