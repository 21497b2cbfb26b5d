//! Running text, in which each character knows where it stood in the source.

use std::ops::Range;

use anstyle::Style;
use unicode_segmentation::UnicodeSegmentation;

use crate::show::{Line, style};

#[derive(Default)]
pub struct Text {
    characters: String,
    glyphs: Vec<Glyph>,
}

/// What a terminal draws as one character.
struct Glyph {
    style: Style,
    /// Its bytes in `characters`.
    bytes: Range<usize>,
    width: usize,
    source: usize,
}

impl Text {
    /// Adds `text`, which stood at `source`, but for the part that stood before `shown`.
    pub fn push(&mut self, style: Style, text: &str, source: Range<usize>, shown: usize) {
        let last = source.end.saturating_sub(1).max(source.start);
        let skipped = text.floor_char_boundary(shown.saturating_sub(source.start));
        for (offset, glyph) in text[skipped..].grapheme_indices(true) {
            let source = (source.start + skipped + offset).min(last);
            if source < shown {
                continue;
            }
            let glyph = if glyph == "\t" { " " } else { glyph };
            let width = match glyph.as_bytes() {
                [b'\n'] => 0,
                [b' '..=b'~'] => 1,
                _ => Line::of(style::PLAIN, glyph).width(),
            };
            let start = self.characters.len();
            self.characters.push_str(glyph);
            self.glyphs.push(Glyph { style, bytes: start..self.characters.len(), width, source });
        }
    }

    /// The columns of its longest line.
    pub fn width(&self) -> usize {
        self.widest(|glyph| glyph == "\n")
    }

    pub fn widest_word(&self) -> usize {
        self.widest(|glyph| matches!(glyph, "\n" | " "))
    }

    /// Gives rows of at most `width` columns, each with the place in the source that it ends before.
    /// With `keeps_addresses`, a web address is left for the terminal to wrap, so that it can still be clicked.
    pub fn wrap(&self, width: usize, keeps_addresses: bool) -> Vec<(Line, usize)> {
        let (mut rows, mut rest) = (Vec::new(), self.glyphs.as_slice());
        while !rest.is_empty() {
            let end = self.row_end(rest, width, keeps_addresses);
            let mut next = end + rest[end..].iter().take_while(|glyph| self.of(glyph) == " ").count();
            next += usize::from(rest.get(next).is_some_and(|glyph| self.of(glyph) == "\n"));
            rows.push((self.line(&rest[..end]), rest[next - 1].source + 1));
            rest = &rest[next..];
        }
        rows
    }

    /// How many of `glyphs` go in the next row. It is 0 only if the first is a line break.
    fn row_end(&self, glyphs: &[Glyph], width: usize, keeps_addresses: bool) -> usize {
        let (mut used, mut space) = (0, None);
        for (place, glyph) in glyphs.iter().enumerate() {
            match self.of(glyph) {
                "\n" => return place,
                " " if place > 0 && self.of(&glyphs[place - 1]) != " " => space = Some(place),
                _ => {}
            }
            used += glyph.width;
            if used > width && place > 0 {
                let row = &self.characters[glyphs[0].bytes.start..glyph.bytes.start];
                if space.is_none() && keeps_addresses && row.contains("://") {
                    let length =
                        glyphs[place..].iter().position(|glyph| matches!(self.of(glyph), " " | "\n"));
                    return length.map_or(glyphs.len(), |length| place + length);
                }
                return space.unwrap_or(place);
            }
        }
        glyphs.len()
    }

    fn line(&self, glyphs: &[Glyph]) -> Line {
        glyphs.chunk_by(|one, next| one.style == next.style).fold(Line::default(), |line, run| {
            line.and(run[0].style, &self.characters[run[0].bytes.start..run[run.len() - 1].bytes.end])
        })
    }

    fn widest(&self, is_break: fn(&str) -> bool) -> usize {
        let parts = self.glyphs.split(|glyph| is_break(self.of(glyph)));
        parts.map(|part| part.iter().map(|glyph| glyph.width).sum()).max().unwrap_or_default()
    }

    fn of(&self, glyph: &Glyph) -> &str {
        &self.characters[glyph.bytes.clone()]
    }
}
