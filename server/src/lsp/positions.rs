//! Turns LSP's positions into byte offsets, and back.

use lsp_types::{Position, PositionEncodingKind};
use serde_json::Value;

/// How an editor counts lines and columns.
#[derive(Clone, Copy, Default)]
pub struct Counting {
    /// Otherwise columns count UTF-16 code units, which every editor offers.
    in_bytes: bool,
    lone_cr: LoneCr,
}

/// LSP says that a lone carriage return ends a line. Two editors disagree, and an edit must land where they mean it.
#[derive(Clone, Copy, Default, PartialEq)]
enum LoneCr {
    #[default]
    EndsLine,
    IsText,
    /// It ends a line only in a file that has no other line end.
    AsInVim,
}

impl Counting {
    /// `initialize` is that request's params.
    pub fn agreed_in(initialize: &Value) -> Self {
        let offered = initialize["capabilities"]["general"]["positionEncodings"].as_array();
        let lone_cr = match initialize["clientInfo"]["name"].as_str() {
            Some("helix") => LoneCr::IsText,
            Some("Neovim") => LoneCr::AsInVim,
            _ => LoneCr::EndsLine,
        };
        Self { in_bytes: offered.is_some_and(|offered| offered.iter().any(|name| name == "utf-8")), lone_cr }
    }

    pub fn encoding(self) -> PositionEncodingKind {
        if self.in_bytes { PositionEncodingKind::UTF8 } else { PositionEncodingKind::UTF16 }
    }

    /// A column past the line's end means that end, and the line after the last means the text's. It gives `None` for
    /// any later line.
    pub fn offset(self, text: &str, position: Position) -> Option<usize> {
        let line = position.line as usize;
        let start = self.line_starts(text).chain([text.len()]).nth(line)?;
        let end = self.line_ends(text, start).next().map_or(text.len(), |(end, _)| end);
        let mut column = 0;
        let beyond = text[start..end].char_indices().find(|(_, character)| {
            column += self.width(*character);
            column > position.character as usize
        });
        Some(beyond.map_or(end, |(at, _)| start + at))
    }

    /// The function that this gives must be called with offsets in rising order.
    pub fn positions(self, text: &str) -> impl FnMut(usize) -> Position {
        let (mut starts, mut line) = (self.line_starts(text).enumerate().peekable(), (0, 0));
        move |offset| {
            while let Some(next) = starts.next_if(|(_, start)| *start <= offset) {
                line = next;
            }
            let column: usize = text[line.1..offset].chars().map(|character| self.width(character)).sum();
            Position::new(line.0 as u32, column as u32)
        }
    }

    fn width(self, character: char) -> usize {
        if self.in_bytes { character.len_utf8() } else { character.len_utf16() }
    }

    fn line_starts(self, text: &str) -> impl Iterator<Item = usize> {
        [0].into_iter().chain(self.line_ends(text, 0).map(|(_, next)| next))
    }

    /// From `start` on, where each line's text ends and where the next line begins.
    fn line_ends(self, text: &str, start: usize) -> impl Iterator<Item = (usize, usize)> {
        let lone_cr_ends_line = match self.lone_cr {
            LoneCr::AsInVim => !text.contains('\n'),
            rule => rule == LoneCr::EndsLine,
        };
        let bytes = text.as_bytes();
        let found = memchr::memchr2_iter(b'\r', b'\n', &bytes[start..]).map(move |at| start + at);
        found.filter_map(move |at| match bytes[at..] {
            [b'\r', b'\n', ..] => None,
            [b'\r', ..] => lone_cr_ends_line.then_some((at, at + 1)),
            _ => Some((at - usize::from(bytes[..at].ends_with(b"\r")), at + 1)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "é🦀x\r\nb\rc\n";

    #[test]
    fn a_position_and_its_offset_lead_to_each_other() {
        for (in_bytes, lone_cr, offset, (line, column)) in [
            (false, LoneCr::EndsLine, 6, (0, 3)),
            (true, LoneCr::EndsLine, 6, (0, 6)),
            (false, LoneCr::EndsLine, 9, (1, 0)),
            (false, LoneCr::EndsLine, 11, (2, 0)),
            (false, LoneCr::EndsLine, 13, (3, 0)),
            (true, LoneCr::IsText, 11, (1, 2)),
            (true, LoneCr::AsInVim, 13, (2, 0)),
        ] {
            let (counting, position) = (Counting { in_bytes, lone_cr }, Position::new(line, column));
            assert_eq!(counting.offset(TEXT, position), Some(offset));
            assert_eq!(counting.positions(TEXT)(offset), position);
        }
    }

    #[test]
    fn a_position_never_splits_a_character_or_a_line_end() {
        let offset = |line, column| Counting::default().offset(TEXT, Position::new(line, column));
        assert_eq!([offset(0, 2), offset(0, 5), offset(0, u32::MAX)], [Some(2), Some(7), Some(7)]);
        assert_eq!([offset(4, 0), offset(5, 0)], [Some(TEXT.len()), None]);
    }
}
