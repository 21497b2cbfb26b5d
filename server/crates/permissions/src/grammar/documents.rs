//! Reads here-documents, whose bodies start on the line after their `<<`.

use std::mem;

use super::tokens::{Deferred, Operator, Token, Tokenizer};
use super::{is_name_character, require};

/// A `<<TAG` whose body has not been reached.
pub(super) struct Opening<'a> {
    /// Its place in `Tokenized::documents`.
    index: usize,
    tag: &'a str,
    /// Bash expands nothing in the body if the tag is quoted.
    is_quoted: bool,
    strips_tabs: bool,
}

impl Tokenizer<'_, '_> {
    /// Reads what follows a `<<`, and returns the index that the document's text will have.
    pub fn open_document(&mut self) -> Option<usize> {
        let strips_tabs = self.skip("-");
        self.take_while(|c| c == ' ');
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote));
        let is_quoted = quote.is_some() || self.skip("\\");
        let tag = self
            .take_while(|c| is_name_character(c) || matches!(c, '-' | '.') || (c == ' ' && quote.is_some()));
        require(tag.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))?;
        require(quote.is_none_or(|quote| self.skip(quote)))?;
        self.require_separator()?;
        let index = self.found.documents.len();
        self.found.documents.push(None);
        self.openings.push(Opening { index, tag, is_quoted, strips_tabs });
        Some(index)
    }

    /// Reads the bodies of the documents that the line just ended has opened.
    pub fn read_document_bodies(&mut self) -> Option<()> {
        for opening in mem::take(&mut self.openings) {
            self.read_body(&opening)?;
            require(self.outer.is_empty() || self.ends_a_simple_substitution())?;
        }
        Some(())
    }

    /// Bash prints a substitution's commands and parses them again, and some versions lose a separator near
    /// a document on the way. So a document must be the last thing in a substitution that has none.
    fn ends_a_simple_substitution(&self) -> bool {
        let is_simple = |token: &Token| match token {
            Token::Operator(operator) => {
                matches!(operator, Operator::Pipe | Operator::AndOr | Operator::Newline)
            }
            _ => true,
        };
        self.rest().trim_start_matches([' ', '\t', '\n']).starts_with(')')
            && self.level.tokens.iter().all(is_simple)
    }

    fn read_body(&mut self, opening: &Opening) -> Option<()> {
        let start = self.at;
        let mut text = String::new();
        let mut is_continued = false;
        let end = loop {
            let line_start = self.at;
            let line = self.take_while(|c| c != '\n');
            let line = if opening.strips_tabs { line.trim_start_matches('\t') } else { line };
            let has_newline = self.skip("\n");
            if line == opening.tag {
                require(!is_continued)?;
                break line_start;
            }
            require(has_newline)?;
            // In a substitution, a line such as `TAG)` ends the document too.
            require(self.outer.is_empty() || !(line.starts_with(opening.tag) && line.contains(')')))?;
            // Bash joins continued lines before it looks for the tag. With a space in them, they cannot make one.
            is_continued = !opening.is_quoted && line.ends_with('\\');
            require(!is_continued || (line.contains(' ') && self.outer.is_empty()))?;
            text.push_str(line);
            text.push('\n');
        };
        if opening.is_quoted || !text.contains(['$', '`', '\\']) {
            self.found.documents[opening.index] = Some(text);
        } else {
            self.found.deferred.push(Deferred::Document(&self.text[start..end]));
        }
        Some(())
    }
}
