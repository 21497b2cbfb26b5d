//! Two texts, and the hunks between them.

use std::collections::HashMap;
use std::ops::Range;

use sidekeep_files::merge::{self, Hunk};
use sidekeep_files::text;
use sidekeep_protocol::methods::ReviewHunk;

const CONTEXT: usize = 3;
/// Two changes with no more than this many lines of only blanks and punctuation between them are one to a reader.
const BLANK_GAP: usize = 2;

pub struct Comparison<'a> {
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
    pub hunks: Vec<Hunk>,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let (old, new) = (lines(old), lines(new));
        let mut hunks = Vec::<Hunk>::new();
        for hunk in merge::hunks(&old, &new) {
            let is_near = |last: &mut Hunk| {
                let gap = &new[last.new.end..hunk.new.start];
                gap.len() <= BLANK_GAP
                    && gap.iter().all(|line| {
                        line.trim_ascii().iter().all(|byte| byte.is_ascii_punctuation() || *byte == b' ')
                    })
            };
            let joined = match hunks.pop_if(is_near) {
                Some(last) => Hunk { old: last.old.start..hunk.old.end, new: last.new.start..hunk.new.end },
                None => hunk,
            };
            hunks.push(joined);
        }
        Self { old, new, hunks }
    }

    /// The lines that differ, on both sides.
    pub fn size(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum()
    }

    /// An id is made of a hunk's own lines, so that it holds while others move or go. Twins add their line.
    pub fn ids(&self) -> Vec<String> {
        let names: Vec<_> = self.hunks.iter().map(|hunk| self.name(hunk)).collect();
        let mut counts = HashMap::<&str, usize>::new();
        names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let id = |(name, hunk): (&String, &Hunk)| match counts[name.as_str()] {
            1 => name.clone(),
            _ => format!("{name}-{}", hunk.new.start + 1),
        };
        names.iter().zip(&self.hunks).map(id).collect()
    }

    /// The place of the hunk with this id. The last of several twins still answers to the id that it had.
    pub fn find(&self, id: &str) -> Option<usize> {
        let ids = self.ids();
        let by_line = |hunk: &Hunk| format!("{}-{}", self.name(hunk), hunk.new.start + 1) == id;
        ids.iter().position(|known| known == id).or_else(|| self.hunks.iter().position(by_line))
    }

    /// The new text without the hunks whose places are `chosen`.
    pub fn without(&self, chosen: impl Fn(usize) -> bool) -> Vec<u8> {
        let taken = self.hunks.iter().enumerate().filter(|(place, _)| chosen(*place));
        splice(&self.new, taken.map(|(_, hunk)| (hunk.new.clone(), self.old[hunk.old.clone()].concat())))
    }

    /// Where each hunk's new lines are in `later`, a text that somebody else has made of the new one. A hunk that
    /// they have rewritten or taken out has no place.
    pub fn places_in(&self, later: &[&[u8]]) -> Vec<Option<Range<usize>>> {
        let (later, old) = (bare(later), bare(&self.old));
        let edits = merge::hunks(&bare(&self.new), &later);
        let mut floor = 0;
        let place = |hunk: &Hunk| {
            let Range { start, end } = hunk.new;
            let near = edits[edits.partition_point(|edit| edit.old.end < start)..].iter();
            let takes_over = |edit: &Hunk| match start == end {
                true if edit.old.start < start && start < edit.old.end => true,
                true => later[edit.new.clone()] == old[hunk.old.clone()],
                false => edit.old.start <= start && end <= edit.old.end,
            };
            if near.take_while(|edit| edit.old.start <= end).any(takes_over) {
                return None;
            }
            // An edit across a hunk's edge, or just outside it, is none of the hunk.
            let above =
                edits[..edits.partition_point(|edit| edit.old.start < start || edit.old.end == start)].last();
            let first =
                above.map_or(start, |edit| edit.new.end + start.saturating_sub(edit.old.end)).max(floor);
            let last = match edits[..edits.partition_point(|edit| edit.old.start < end)].last() {
                _ if start == end => first,
                Some(edit) if edit.old.end > end => edit.new.start,
                Some(edit) => edit.new.end + (end - edit.old.end),
                None => end,
            };
            floor = last.max(first);
            Some(first..floor)
        };
        self.hunks.iter().map(place).collect()
    }

    /// The old text, with the changes that somebody else has made from the new one to `later`.
    pub fn old_beside(&self, later: &[u8]) -> Vec<u8> {
        let later = lines(later);
        let is_crlf = |lines: &[&[u8]]| lines.first().is_some_and(|line| line.ends_with(b"\r\n"));
        // An editor may have changed the end of every line.
        let new_end: Option<&[u8]> = match (is_crlf(&self.new), is_crlf(&later)) {
            (false, true) => Some(b"\r\n"),
            (true, false) => Some(b"\n"),
            _ => None,
        };
        let old_line = |line: &&[u8]| match new_end.filter(|_| line.ends_with(b"\n")) {
            Some(end) => [text::without_line_end(line), end].concat(),
            None => line.to_vec(),
        };
        let old_text =
            |hunk: &Hunk| self.old[hunk.old.clone()].iter().flat_map(old_line).collect::<Vec<u8>>();
        let places = self.places_in(&later).into_iter().zip(&self.hunks);
        splice(&later, places.filter_map(|(place, hunk)| Some((place?, old_text(hunk)))))
    }

    /// Words a hunk whose new lines are at `place` in `file`.
    pub fn show(&self, hunk: &Hunk, id: String, file: &[&[u8]], place: Range<usize>) -> ReviewHunk {
        let (old, new) = (&self.old[hunk.old.clone()], &file[place.clone()]);
        let above = &file[place.start - CONTEXT.min(place.start).min(hunk.old.start)..place.start];
        let below = &file[place.end..file.len().min(place.end + CONTEXT)];
        let span = |start: usize, own: usize| match above.len() + own + below.len() {
            0 => "0,0".to_owned(),
            count => format!("{},{count}", start - above.len() + 1),
        };
        let mut diff =
            format!("@@ -{} +{} @@\n", span(hunk.old.start, old.len()), span(place.start, new.len()));
        for (mark, lines) in [(' ', above), ('-', old), ('+', new), (' ', below)] {
            for line in lines {
                diff += &format!("{mark}{}\n", String::from_utf8_lossy(text::without_line_end(line)));
            }
        }
        let as_text = |lines: &[&[u8]]| String::from_utf8_lossy(&lines.concat()).into_owned();
        ReviewHunk {
            id,
            line: place.start + 1,
            line_count: new.len(),
            old_text: as_text(old),
            new_text: as_text(new),
            diff,
            label: format!("+{} -{}", new.len(), old.len()),
        }
    }

    fn name(&self, hunk: &Hunk) -> String {
        let sides = [self.old[hunk.old.clone()].concat(), self.new[hunk.new.clone()].concat()];
        sidekeep_domain::digest(&sides.join(&0)).0[..12].to_owned()
    }
}

pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    text::lines(bytes).collect()
}

fn bare<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    lines.iter().map(|line| text::without_line_end(text::without_bom(line))).collect()
}

/// The replacements are in order. A last line gets an end if others come after it.
fn splice(lines: &[&[u8]], replacements: impl Iterator<Item = (Range<usize>, Vec<u8>)>) -> Vec<u8> {
    let (mut whole, mut copied) = (Vec::new(), 0);
    let mut append = |part: &[u8]| {
        if !part.is_empty() && whole.last().is_some_and(|last| *last != b'\n') {
            whole.push(b'\n');
        }
        whole.extend_from_slice(part);
    };
    for (place, replacement) in replacements {
        append(&lines[copied..place.start].concat());
        append(&replacement);
        copied = place.end;
    }
    append(&lines[copied..].concat());
    whole
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(letters: &str) -> Vec<u8> {
        letters.bytes().flat_map(|letter| [letter, b'\n']).collect()
    }

    #[test]
    fn the_edits_of_others_stay_out_of_the_hunks() {
        for (old, new, later, expected, case) in [
            ("abcde", "aBcde", "xaBcdE", "xabcdE", "edits elsewhere"),
            ("abc", "aBc", "axByc", "axbyc", "insertions at both edges"),
            ("abc", "aBc", "aXc", "aXc", "the hunk is rewritten"),
            ("abc", "aBc", "abc", "abc", "the hunk is taken out by hand"),
            ("abc", "ac", "abcx", "abcx", "a deletion is put back by hand"),
            ("abc", "ac", "axc", "axbc", "an insertion at a deletion"),
            ("ac", "aPQRc", "aPxRc", "ac", "an edit inside the hunk"),
            ("abcd", "aBCd", "aBx", "abcx", "an edit across its edge"),
        ] {
            let (old, new) = (text(old), text(new));
            assert_eq!(Comparison::new(&old, &new).old_beside(&text(later)), text(expected), "{case}");
        }
    }

    proptest! {
        #[test]
        fn any_three_texts_have_places_in_order(old in "[ab c]{0,12}", new in "[ab c]{0,12}", later in "[ab c]{0,12}") {
            let [old, new, later] = [old, new, later].map(|letters| text(&letters));
            let comparison = Comparison::new(&old, &new);
            prop_assert_eq!(&comparison.without(|_| true), &old);
            prop_assert_eq!(&comparison.old_beside(&new), &old);
            let places = comparison.places_in(&lines(&later)).into_iter().flatten();
            let bounds = places.flat_map(|place| [place.start, place.end]);
            prop_assert!(bounds.chain([lines(&later).len()]).is_sorted());
        }
    }

    #[test]
    fn only_a_line_with_a_word_in_it_parts_two_hunks() {
        for (gap, hunks) in [("};", 1), ("", 1), ("rest", 2), ("残り", 2)] {
            let [old, new] = [format!("a\n{gap}\nb\n"), format!("c\n{gap}\nd\n")];
            assert_eq!(Comparison::new(old.as_bytes(), new.as_bytes()).hunks.len(), hunks, "{gap}");
        }
    }
}
