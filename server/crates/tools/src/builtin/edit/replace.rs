//! Replaces text in a file's bytes, and touches no other byte.
//!
//! The model sees and types `\n` whatever the file has. So matches are sought in a view that has only
//! `\n`, and mapped back.

use std::borrow::Cow;

use memchr::{memchr, memmem, memrchr};
use sidekeep_files::text;

use super::Arguments;
use super::forgive::refit;
use super::nearest::nearest_lines;
use crate::limits;
use crate::revision::with_crlf;

/// The error for an ambiguous `old` names this many lines.
const NAMED_LINES: usize = 10;

/// Gives the new content, and how many places changed.
pub fn apply(file: &[u8], edit: &Arguments) -> Result<(Vec<u8>, usize), String> {
    if edit.old.is_empty() {
        return Err("old is empty. Give the text to replace, or use write".to_owned());
    }
    let body = text::without_bom(file);
    let (old, new) = (edit.old.as_bytes(), edit.new.as_bytes());
    // A model that spells out the file's carriage returns means them, and may be changing them.
    let literal = edit.old.contains('\r') && memmem::find(body, old).is_some();
    let (old, new) = match old.strip_prefix(text::BOM) {
        Some(rest) if !rest.is_empty() && memmem::find(body, text::BOM).is_none() => {
            (rest, text::without_bom(new))
        }
        _ => (old, new),
    };
    let [view, old, new] = [body, old, new].map(|bytes| if literal { bytes.into() } else { with_lf(bytes) });
    let count = count_matches(&view, &old, edit.all == Some(true))?;
    if old == new {
        return Err("old and new are the same, so there is nothing to change".to_owned());
    }

    // What both have at either end is only context, and keeps its own line ends.
    let prefix = shared(old.iter(), new.iter());
    let suffix = shared(old[prefix..].iter().rev(), new[prefix..].iter().rev());
    let inserted = &new[prefix..new.len() - suffix];
    let inserted_crlf = with_crlf(inserted);

    let mut result = file[..file.len() - body.len()].to_vec();
    let mut source = Source { body, literal, at: 0, seen: 0, line: None };
    for start in memmem::find_iter(&view, &old) {
        result.extend_from_slice(source.advance_to(start + prefix));
        let crlf = !literal && (source.is_in_crlf_line() || edit.new.contains("\r\n"));
        result.extend_from_slice(if crlf { &inserted_crlf } else { inserted });
        source.advance_to(start + old.len() - suffix);
        if result.len() > limits::FILE {
            break;
        }
    }
    result.extend_from_slice(&body[source.at..]);
    Ok((result, count))
}

/// Gives the new content, if `old` does not occur but nearly fits one place.
pub fn apply_forgivingly(file: &[u8], edit: &Arguments) -> Option<Vec<u8>> {
    let view = with_lf(text::without_bom(file));
    let [old, new] = [&edit.old, &edit.new].map(|text| text.replace("\r\n", "\n"));
    // In another encoding, the bytes of a curly quote are some other text.
    if old == new || str::from_utf8(&view).is_err() || memmem::find(&view, old.as_bytes()).is_some() {
        return None;
    }
    let (old, new) = refit(&view, &old, &new)?;
    apply(file, &Arguments { path: edit.path.clone(), old, new, all: None }).ok().map(|(bytes, _)| bytes)
}

fn count_matches(view: &[u8], old: &[u8], all: bool) -> Result<usize, String> {
    let Some(first) = memmem::find(view, old) else { return Err(not_found(view, old)) };
    let mut count = memmem::find_iter(view, old).count();
    let Some(second) = memmem::find(&view[first + 1..], old).filter(|_| !all) else { return Ok(count) };
    let mut starts: Vec<_> = memmem::find_iter(view, old).take(NAMED_LINES).collect();
    if count == 1 {
        // The two overlap, which is just as ambiguous.
        starts.push(first + 1 + second);
        count = 2;
    }
    let lines: Vec<_> =
        starts.iter().map(|at| (text::count_line_ends(&view[..*at]) + 1).to_string()).collect();
    let (lines, more) = (lines.join(", "), if count > starts.len() { ", …" } else { "" });
    Err(format!("old occurs {count} times, at lines {lines}{more}. Add the text around it, or set all"))
}

fn not_found(view: &[u8], old: &[u8]) -> String {
    if memmem::find(old, "\u{fffd}".as_bytes()).is_some() && str::from_utf8(view).is_err() {
        return "old has \u{fffd} where the file has bytes that are not UTF-8. Leave those out of old"
            .to_owned();
    }
    match nearest_lines(view, old) {
        Some((line, text)) => format!("old does not occur. The nearest text starts at line {line}:\n{text}"),
        None => "old occurs 0 times, and no line is near it. Read the file again".to_owned(),
    }
}

/// Moves through the real bytes in step with the view.
struct Source<'a> {
    body: &'a [u8],
    literal: bool,
    at: usize,
    /// This is the offset in the view that corresponds to `at`.
    seen: usize,
    /// This caches where the current line ends, and whether in CRLF, so that a long line is scanned once.
    line: Option<(usize, bool)>,
}

impl<'a> Source<'a> {
    /// Moves to this offset of the view, and gives the real bytes that it passed.
    fn advance_to(&mut self, seen: usize) -> &'a [u8] {
        let from = self.at;
        while self.seen < seen {
            let step = &self.body[self.at..self.at + seen - self.seen];
            let plain = if self.literal { None } else { memchr(b'\r', step) }.unwrap_or(step.len());
            let (real, viewed) = match plain {
                0 if self.body[self.at..].starts_with(b"\r\n") => (2, 1),
                0 => (1, 1),
                plain => (plain, plain),
            };
            self.at += real;
            self.seen += viewed;
        }
        &self.body[from..self.at]
    }

    /// A last line with no end counts as the one before it.
    fn is_in_crlf_line(&mut self) -> bool {
        let line = self.line.filter(|(end, _)| *end >= self.at).unwrap_or_else(|| {
            let next = memchr(b'\n', &self.body[self.at..]).map(|distance| self.at + distance);
            let newline = next.or_else(|| memrchr(b'\n', self.body));
            (next.unwrap_or(usize::MAX), newline.is_some_and(|at| self.body[..at].ends_with(b"\r")))
        });
        self.line.insert(line).1
    }
}

fn shared<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

fn with_lf(bytes: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\r', bytes).is_none() {
        return bytes.into();
    }
    let (mut plain, mut from) = (Vec::with_capacity(bytes.len()), 0);
    for at in memmem::find_iter(bytes, b"\r\n") {
        plain.extend_from_slice(&bytes[from..at]);
        from = at + 1;
    }
    plain.extend_from_slice(&bytes[from..]);
    plain.into()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn edit(file: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, String> {
        let edit = Arguments { path: String::new(), old: old.into(), new: new.into(), all: Some(all) };
        apply(file, &edit).map(|(bytes, _)| bytes)
    }

    #[test]
    fn new_lines_end_as_the_line_that_they_join() {
        for (file, old, new, expected) in [
            ("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a\r\nb\r\n", "\nb", "", "a\r\n"),
            ("a\nb\r\nc\n", "a\nb\nc", "a\nB\nB\nc", "a\nB\r\nB\r\nc\n"),
            ("a\nb\n", "a\r\nb", "a\nx\nb", "a\nx\nb\n"),
            ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
            ("\u{feff}a\n", "\u{feff}a", "\u{feff}b", "\u{feff}b\n"),
        ] {
            assert_eq!(
                edit(file.as_bytes(), old, new, false).unwrap(),
                expected.as_bytes(),
                "{file:?} {old:?}"
            );
        }
        assert_eq!(edit(b"x\nx\r\nx\n", "x", "y\nz", true).unwrap(), b"y\nz\ny\r\nz\r\ny\nz\n");
    }

    #[test]
    fn matches_that_overlap_or_differ_only_in_line_ends_are_ambiguous() {
        assert!(edit(b"}\n}\n}\n", "}\n}", "", false).unwrap_err().contains("2 times, at lines 1, 2"));
        assert!(edit(b"a\nb a\r\nb", "a\nb", "", false).unwrap_err().contains("2 times"));
    }

    fn bytes() -> impl Strategy<Value = Vec<u8>> {
        vec(select(b"ab\t\r\n\xff".as_slice()), 0..24)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_byte_outside_the_span_stays(before in bytes(), after in bytes(), crlf: bool, bom: bool) {
            let before = [if bom { text::BOM } else { b"" }, &before].concat();
            let file = |span: &str| {
                let span = if crlf { span.replace('\n', "\r\n") } else { span.to_owned() };
                [&before, span.as_bytes(), &after].concat()
            };
            prop_assert_eq!(edit(&file("X\nY"), "X\nY", "Z\nZ\nZ", false).unwrap(), file("Z\nZ\nZ"));
        }

        #[test]
        fn no_edit_panics_or_moves_an_invalid_byte(file in bytes(), old in "[ab\r\n]{1,3}", new in "[ab\r\n]{0,3}") {
            if let Ok(result) = edit(&file, &old, &new, true) {
                let invalid = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == 0xff).count();
                prop_assert_eq!(invalid(&result), invalid(&file));
            }
        }
    }
}
