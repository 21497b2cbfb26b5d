//! Carries a change from one version of a text over to another, line by line.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::memchr2;
use similar::{Algorithm, DiffTag};

use crate::{limits, text};

/// A comparison that takes longer than this is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_millis(500);
const BOM: char = '\u{feff}';

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    /// Only the last line can have an empty end.
    end: &'a str,
}

/// Lines that took the place of others.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Whether they differ at most in a BOM and in line ends, the last one included.
pub fn same_lines(one: &str, other: &str) -> bool {
    one == other || lines(one).map(|line| line.text).eq(lines(other).map(|line| line.text))
}

/// Whether a text has too many lines to be compared with another.
pub fn has_too_many_lines(bytes: &[u8]) -> bool {
    let count = |end| memchr::memchr_iter(end, bytes).count();
    bytes.len() > limits::MERGED_LINES && count(b'\n').max(count(b'\r')) > limits::MERGED_LINES
}

/// `target`, with the change from `base` to `changed` in it. `None` if both change a line, differently. In texts
/// with too many lines, any two changes collide.
///
/// Editors drop a BOM and even out line ends, so neither counts as a change, and the target keeps its own.
pub fn carry(base: &str, changed: &str, target: &str) -> Option<String> {
    if [base, changed, target].iter().any(|text| has_too_many_lines(text.as_bytes())) {
        let is_in_the_target = same_lines(base, changed) || same_lines(changed, target);
        let whole = if is_in_the_target { Some(target) } else { (base == target).then_some(changed) };
        return whole.map(str::to_owned);
    }
    let [old, new, own] = [base, changed, target].map(|text| lines(text).collect::<Vec<_>>());
    let [old_texts, new_texts, own_texts] =
        [&old, &new, &own].map(|lines| lines.iter().map(|line| line.text).collect::<Vec<_>>());
    let usual_end = usual_end(&own).or(usual_end(&new)).unwrap_or("\n");

    let (mut merged, mut copied) = (Vec::new(), 0);
    for hunk in carried_hunks(&old_texts, &new_texts, &own_texts)? {
        merged.extend(&own[copied..hunk.old.start]);
        merged.extend(new_texts[hunk.new].iter().map(|text| Line { text, end: usual_end }));
        copied = hunk.old.end;
    }
    merged.extend(&own[copied..]);

    let is_ended = |lines: &[Line]| lines.last().is_some_and(|last| !last.end.is_empty());
    let fills_empty_target = target.is_empty() && old_texts != new_texts;
    let ends = is_ended(if is_ended(&old) != is_ended(&new) || fills_empty_target { &new } else { &own });
    let mut result = String::from_iter(target.starts_with(BOM).then_some(BOM));
    for (index, Line { text, end }) in merged.iter().enumerate() {
        result.push_str(text);
        if ends || index + 1 < merged.len() {
            result.push_str(if end.is_empty() { usual_end } else { end });
        }
    }
    Some(result)
}

/// As `carry`, for text in any encoding, and for a change that may be one of line ends or of a BOM.
pub fn carry_bytes(base: &[u8], changed: &[u8], target: &[u8]) -> Option<Vec<u8>> {
    carry_exactly(base, changed, target).or_else(|| {
        // The target's editor may have changed the end of every line.
        let [base, changed, target] = [base, changed, target].map(|bytes| str::from_utf8(bytes).ok());
        let (base, changed) = (base?, changed?);
        let changes_only_text = carry(base, changed, base)? == changed;
        carry(base, changed, target?).filter(|_| changes_only_text).map(String::into_bytes)
    })
}

fn carry_exactly(base: &[u8], changed: &[u8], target: &[u8]) -> Option<Vec<u8>> {
    if [base, changed, target].into_iter().any(has_too_many_lines) {
        let is_in_the_target = base == changed || changed == target;
        let whole = if is_in_the_target { Some(target) } else { (base == target).then_some(changed) };
        return whole.map(<[u8]>::to_vec);
    }
    let [old, new, own] = [base, changed, target].map(|bytes| text::lines(bytes).collect::<Vec<_>>());
    let (mut merged, mut copied) = (Vec::<&[u8]>::new(), 0);
    for hunk in carried_hunks(&old, &new, &own)? {
        merged.extend(own[copied..hunk.old.start].iter().chain(&new[hunk.new]));
        copied = hunk.old.end;
    }
    merged.extend(&own[copied..]);
    // A last line with no end would run into one that the other side has put after it.
    merged.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| merged.concat())
}

/// The hunks from `old` to `new`, each with the lines of `own` that it replaces. Those that `own` has are left out.
fn carried_hunks<T: AsRef<[u8]> + Hash + Ord>(old: &[T], new: &[T], own: &[T]) -> Option<Vec<Hunk>> {
    let (own_hunks, mut carried) = (hunks(old, own), Vec::new());
    for hunk in hunks(old, new) {
        let added = &new[hunk.new.clone()];
        let first_near = own_hunks.partition_point(|own| own.old.end < hunk.old.start);
        let near = || own_hunks[first_near..].iter().take_while(|own| own.old.start <= hunk.old.end);
        if near().any(|near| near.old == hunk.old && own[near.new.clone()] == *added) {
            continue;
        }
        // A neighbour with one of these lines may be this very change and more, which must not come twice.
        let repeats = |line: &T| !line.as_ref().trim_ascii().is_empty() && added.contains(line);
        if near().any(|near| near.collides_with(&hunk) || own[near.new.clone()].iter().any(repeats)) {
            return None;
        }
        let above = own_hunks[..own_hunks.partition_point(|own| own.old.end <= hunk.old.start)].last();
        let start = above.map_or(hunk.old.start, |own| own.new.end + hunk.old.start - own.old.end);
        carried.push(Hunk { old: start..start + hunk.old.len(), new: hunk.new });
    }
    Some(carried)
}

/// The ranges of `old` that must be replaced to make `new`, in order. None splits a line end.
pub fn replacements<'a>(old: &str, new: &'a str) -> Vec<(Range<usize>, &'a str)> {
    let is_one_piece = has_too_many_lines(old.as_bytes()) || has_too_many_lines(new.as_bytes());
    let [old_lines, new_lines] =
        [old, new].map(|text| if is_one_piece { vec![text] } else { text.split_inclusive('\n').collect() });
    let [old_starts, new_starts] = [&old_lines, &new_lines].map(|lines| {
        let lengths = lines.iter().map(|line| line.len()).chain([0]);
        lengths.scan(0, |at, length| Some(std::mem::replace(at, *at + length))).collect::<Vec<_>>()
    });
    let narrow = |hunk: Hunk| {
        let [start, end] = [hunk.old.start, hunk.old.end].map(|line| old_starts[line]);
        // To Neovim there is no place after the last line end, so a change there is put before that.
        let ending = final_end(&old[..start]);
        let is_last = end == old.len() && final_end(old) == ending && final_end(new) == ending;
        let shift = if is_last { ending.len() } else { 0 };
        let (start, gone) = (start - shift, &old[start - shift..end - shift]);
        let added = &new[new_starts[hunk.new.start] - shift..new_starts[hunk.new.end] - shift];
        let mut head = shared(gone.chars(), added.chars());
        head -= usize::from(gone[..head].ends_with('\r'));
        let mut tail = shared(gone[head..].chars().rev(), added[head..].chars().rev());
        let cuts_line_end = |text: &str| text[..text.len() - tail].ends_with('\r');
        if gone[gone.len() - tail..].starts_with('\n') && (cuts_line_end(gone) || cuts_line_end(added)) {
            tail -= 1;
        }
        (start + head..start + gone.len() - tail, &added[head..added.len() - tail])
    };
    hunks(&old_lines, &new_lines).into_iter().map(narrow).collect()
}

impl Hunk {
    fn collides_with(&self, other: &Self) -> bool {
        self.old == other.old || (self.old.start < other.old.end && other.old.start < self.old.end)
    }
}

/// An empty text is one empty line, as it is in an editor.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut rest = Some(text.strip_prefix(BOM).unwrap_or(text));
    std::iter::from_fn(move || {
        let all = rest?;
        let (text, after) = all.split_at(memchr2(b'\r', b'\n', all.as_bytes()).unwrap_or(all.len()));
        let (end, after) = after.split_at(if after.starts_with("\r\n") { 2 } else { after.len().min(1) });
        rest = Some(after).filter(|after| !after.is_empty());
        Some(Line { text, end })
    })
}

fn final_end(text: &str) -> &'static str {
    ["\r\n", "\n"].into_iter().find(|end| text.ends_with(end)).unwrap_or_default()
}

fn usual_end(lines: &[Line]) -> Option<&'static str> {
    let counts = ["\r", "\r\n", "\n"].map(|end| (end, lines.iter().filter(|line| line.end == end).count()));
    counts.into_iter().filter(|(_, count)| *count > 0).max_by_key(|(_, count)| *count).map(|(end, _)| end)
}

/// The runs of lines that differ, with no context.
pub fn hunks<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let deadline = Some(Instant::now() + EFFORT);
    let (mut hunks, mut at) = (Vec::<Hunk>::new(), (0, 0));
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let end = (at.0 + operation.old_range().len(), at.1 + operation.new_range().len());
        if operation.tag() != DiffTag::Equal {
            let joined = hunks.pop_if(|last| last.old.end == at.0);
            let start = joined.map_or(at, |last| (last.old.start, last.new.start));
            hunks.push(Hunk { old: start.0..end.0, new: start.1..end.1 });
        }
        at = end;
    }
    hunks
}

/// Counts the bytes of the characters that both begin with.
fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(same, _)| same.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn changes_to_different_lines_both_survive_in_the_targets_form() {
        for (base, changed, target, expected) in [
            ("a\nb\n", "A\nb\n", "a\nB\n", Some("A\nB\n")),
            ("a\nb\n", "a\nx\nb\n", "\u{feff}a\r\nb\r\n", Some("\u{feff}a\r\nx\r\nb\r\n")),
            ("a\nb\nc\n", "a\nb\nC\n", "a\r\nb\nc\n", Some("a\r\nb\nC\n")),
            ("a\n", "a\nb\n", "a", Some("a\nb")),
            ("a", "a\n", "top\na", Some("top\na\n")),
            ("\n", "x\n", "", Some("x\n")),
            ("a\nb\n", "a\nx\nb\n", "A\nb\n", Some("A\nx\nb\n")),
            ("a\nb\n", "a\nB\n", "a\nx\nb\n", Some("a\nx\nB\n")),
            ("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", Some("A\nb\nC\n")),
            ("a\n", "b\n", "c\n", None),
            ("a\n", "a\nb\n", "a\nc\n", None),
            ("a\nb\n", "a\nx\nb\n", "a\nx\nB\n", None),
            ("a\nb\nc\n", "a\nx\nb\nc\n", "c\n", None),
        ] {
            assert_eq!(carry(base, changed, target).as_deref(), expected, "{changed:?} onto {target:?}");
        }
    }

    #[test]
    fn bytes_merge_in_any_encoding_and_line_ends_count_as_changes() {
        type Bytes = &'static [u8];
        let cases: [([Bytes; 3], Option<Bytes>); 7] = [
            ([b"\xe9\nb\n", b"\xe8\nb\n", b"\xe9\n\xff\n"], Some(b"\xe8\n\xff\n")),
            ([b"a\nb\n", b"a\r\nb\r\n", b"a\nb\nc\n"], Some(b"a\r\nb\r\nc\n")),
            ([b"a\nb\n", b"a\r\nb\r\n", b"a\nB\n"], None),
            ([b"a\nb\n", b"A\nb\n", b"a\r\nB\r\n"], Some(b"A\r\nB\r\n")),
            ([b"a", b"x", b"a\nb\n"], Some(b"x\nb\n")),
            ([b"a\n", b"x", b"a\nb\n"], Some(b"x\nb")),
            ([b"a\n", b"x\n", b"y\n"], None),
        ];
        for ([base, changed, target], expected) in cases {
            assert_eq!(
                carry_bytes(base, changed, target).as_deref(),
                expected,
                "{changed:?} onto {target:?}"
            );
        }
    }

    #[test]
    fn a_text_of_too_many_lines_takes_a_change_only_if_it_has_no_other() {
        let base = "\n".repeat(limits::MERGED_LINES + 1);
        let (top, bottom) = (format!("top{base}"), format!("{base}bottom\n"));
        assert!(
            carry(&base, &top, &base) == Some(top.clone()) && carry(&base, &base, &top) == Some(top.clone())
        );
        assert!(carry_bytes(base.as_bytes(), top.as_bytes(), bottom.as_bytes()).is_none());
        assert_eq!(replacements(&base, &top), [(0..0, "top")]);
    }

    #[test]
    fn a_replacement_covers_only_what_differs() {
        assert_eq!(replacements("one 🦀\r\nb\r\nc", "one 🦞\r\nb\r\nc!"), [(4..8, "🦞"), (14..14, "!")]);
        assert_eq!(replacements("a\r\n", "a\r\nb\r\n"), [(1..1, "\r\nb")]);
        assert_eq!(replacements("a\nb\n", "a\n"), [(1..3, "")]);
    }

    const TEXT: &str = "(a|b|🦀|\n|\n|\r\n){0,16}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_change_changes_no_byte_and_a_change_comes_once(base in TEXT, changed in TEXT, target in TEXT) {
            prop_assert_eq!(carry(&base, &base, &target), Some(target.clone()));
            prop_assert_eq!(carry(&base, &changed, &changed), Some(changed.clone()));
            prop_assert!(same_lines(&carry(&base, &changed, &base).unwrap(), &changed));
            prop_assert_eq!(carry(&base, &changed, &target).is_some(), carry(&base, &target, &changed).is_some());
        }

        #[test]
        fn bytes_that_are_carried_onto_their_base_are_the_change(base in TEXT, changed in TEXT) {
            let (base, changed) = (base.as_bytes(), changed.as_bytes());
            prop_assert_eq!(carry_bytes(base, changed, base), Some(changed.to_vec()));
            prop_assert_eq!(carry_bytes(base, base, changed), Some(changed.to_vec()));
        }

        #[test]
        fn replacements_make_the_new_text(old in TEXT, new in TEXT) {
            let mut made = old.clone();
            for (range, text) in replacements(&old, &new).into_iter().rev() {
                let splits = |at| old[..at].ends_with('\r') && old[at..].starts_with('\n');
                prop_assert!(!splits(range.start) && !splits(range.end));
                made.replace_range(range, text);
            }
            prop_assert_eq!(made, new);
        }
    }
}
