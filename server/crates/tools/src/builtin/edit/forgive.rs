//! Finds the one place that `old` fits if curly quotes and blanks at the ends of lines are disregarded.

use std::collections::BTreeMap;

use memchr::memmem;
use sidekeep_files::text;

/// Text with straight quotes and no trailing blanks.
struct Plain<'a> {
    original: &'a [u8],
    bytes: Vec<u8>,
}

/// Gives the file's own text at that place, and `new` with the file's spelling of all that it leaves unchanged.
pub fn refit(file: &[u8], old: &str, new: &str) -> Option<(String, String)> {
    let file = Plain::of(file);
    let [short_old, short_new] = [old, new].map(|text| text.trim_end_matches([' ', '\t']));
    let (found, new) = match file.only_place(old, false) {
        Some(found) => (found, new),
        None => (file.only_place(short_old, true).filter(|_| short_old.len() < old.len())?, short_new),
    };
    let respelled = respell(&Plain::of(found), &Plain::of(new.as_bytes()));
    Some((String::from_utf8(found.to_vec()).ok()?, String::from_utf8(respelled).ok()?))
}

fn respell(found: &Plain, new: &Plain) -> Vec<u8> {
    // Such an edit is about the quotes or the blanks themselves.
    if found.bytes == new.bytes {
        return new.original.to_vec();
    }
    let (before, after) = (&found.bytes, &new.bytes);
    let prefix = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let suffix =
        before[prefix..].iter().rev().zip(after[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let known: BTreeMap<_, _> =
        text::lines(found.original).map(|line| (Plain::of(line).bytes, line)).collect();
    let mut respelled = found.part(0, prefix).to_vec();
    for line in text::lines(new.part(prefix, after.len() - suffix)) {
        respelled.extend_from_slice(known.get(&Plain::of(line).bytes).copied().unwrap_or(line));
    }
    respelled.extend_from_slice(found.part(before.len() - suffix, before.len()));
    respelled
}

impl<'a> Plain<'a> {
    fn of(original: &'a [u8]) -> Self {
        Self { original, bytes: units(original).map(|(_, byte)| byte).collect() }
    }

    /// Gives the original text of a range of the plain one.
    fn part(&self, start: usize, end: usize) -> &'a [u8] {
        let original = self.original;
        let offset = |index| units(original).nth(index).map_or(original.len(), |(offset, _)| offset);
        &original[offset(start)..offset(end)]
    }

    fn only_place(&self, wanted: &str, must_end_a_line: bool) -> Option<&'a [u8]> {
        let wanted = Plain::of(wanted.as_bytes()).bytes;
        if wanted.trim_ascii().is_empty() {
            return None;
        }
        let start = memmem::find(&self.bytes, &wanted)?;
        let end = start + wanted.len();
        let is_alone = memmem::find(&self.bytes[start + 1..], &wanted).is_none();
        let ends_a_line = self.bytes.get(end).is_none_or(|next| *next == b'\n');
        (is_alone && (ends_a_line || !must_end_a_line)).then(|| self.part(start, end))
    }
}

/// Gives each byte of the plain text, with the offset of what it stands for. A line's end stands for the blanks
/// before it too.
fn units(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let (mut offset, mut blanks_end) = (0, 0);
    std::iter::from_fn(move || {
        let rest = &text[offset..];
        let (length, byte) = match rest {
            [] => return None,
            [0xe2, 0x80, 0x98 | 0x99, ..] => (3, b'\''),
            [0xe2, 0x80, 0x9c | 0x9d, ..] => (3, b'"'),
            [blank @ (b' ' | b'\t'), ..] if offset >= blanks_end => {
                let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                blanks_end = offset + blanks;
                if rest.get(blanks) == Some(&b'\n') { (blanks + 1, b'\n') } else { (1, *blank) }
            }
            [byte, ..] => (1, *byte),
        };
        offset += length;
        Some((offset - length, byte))
    })
}
